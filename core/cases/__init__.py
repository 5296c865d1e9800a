"""Case sets: studies with an answer key, kept apart from clinical work. docs/cases.md describes their uses."""
