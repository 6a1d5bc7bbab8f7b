"""Host installation: reversible edits to a host's user-level configuration."""
