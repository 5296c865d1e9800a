"""Films to signs, and a reader's edits to diagnoses, flags and explanations."""
