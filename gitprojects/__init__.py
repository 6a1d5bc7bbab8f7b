"""Streams, plans and a self-filling worklog beside a git repository."""

__version__ = "0.2.0"
