"""Streams: lines of work, each with its own worklog, plans and workspace."""
