"""Receive, query, retrieve and send."""
