"""Maintenance that runs with every command: exclude patterns and cache purges."""
