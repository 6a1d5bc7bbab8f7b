"""Sync: exchanging the shared files with other machines through a git remote."""
