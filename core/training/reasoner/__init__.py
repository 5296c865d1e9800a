"""Fit and validate all that follows the signs."""
