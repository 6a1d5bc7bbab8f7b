"""The CLI command that opens the board."""
