"""Installation, status and repair of the git hooks that run the recording script."""
