"""Accounts, roles and logins."""
