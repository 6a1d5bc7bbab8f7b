"""Agent sessions: their owners, their state, and the status line."""
