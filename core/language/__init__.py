"""Text to findings, and findings to text."""
