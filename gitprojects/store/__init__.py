"""The store: the only package that reads or writes a project's store directory."""
