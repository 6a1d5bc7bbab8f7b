"""Projects: a repository with all its worktrees, or a non-git directory."""
