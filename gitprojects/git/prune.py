"""Deletion of unreachable objects, which libgit2 does not support."""

import os

from gitprojects.git.run import run_git


def prune_unreachable_objects(git_dir: str) -> None:
    """Delete the unreachable objects of `git_dir`, a repository of the store with no concurrent writer."""
    isolated_env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": git_dir}
    run_git(git_dir, "reflog", "expire", "--expire=now", "--all", env=isolated_env)
    run_git(git_dir, "repack", "-a", "-d", "-q", env=isolated_env)
    run_git(git_dir, "prune", "--expire=now", env=isolated_env)
