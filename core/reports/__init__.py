"""Signed readings as PDF, DICOM SR and training data."""
