"""Commit tracking: log each commit once, and tick the tasks that it names."""
