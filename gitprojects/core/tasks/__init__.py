"""Tasks: the checkboxes in the user's tasks.md, which is the single source of truth for progress."""
