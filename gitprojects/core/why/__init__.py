"""Trace a line, a file or a commit to the decisions behind it."""
