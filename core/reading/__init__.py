"""One reader's work on one study: edits, drafts, sign-off and replay."""
