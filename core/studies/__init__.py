"""Intake, patients, triage and the worklist."""
