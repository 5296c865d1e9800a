"""Fit the gate, which tells adult chests from other pictures."""
