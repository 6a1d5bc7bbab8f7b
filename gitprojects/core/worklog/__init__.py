"""The worklog: the chronological entries of each scope."""
