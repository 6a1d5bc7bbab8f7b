"""The commands that connect and serve coding agents."""
