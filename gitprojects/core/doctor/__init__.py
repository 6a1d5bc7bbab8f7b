"""Diagnosis and repair of a project's store, worktrees and hooks."""
