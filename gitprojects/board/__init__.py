"""The board: a Textual dashboard of projects, streams and sessions."""
