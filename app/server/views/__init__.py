"""What the page is told. Users' text goes as JSON values, which the page only ever shows as text."""
