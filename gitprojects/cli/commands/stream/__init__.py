"""The `stream` commands."""

import os

# Removed from the environment, so that no hook or child process can write to the file.
SHELL_STATE_FILE = os.environ.pop("GIT_PROJECTS_SHELL_FILE", None)
