"""Command classes and terminal output shared by the frontends."""
