"""Build a catalogue of concepts from reports, with a language model."""
