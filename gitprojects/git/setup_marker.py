"""The file in a worktree's git directory that exists until its setup command has ended.

The command holds a lock on it, so a rerun waits for a command that outlived its caller.
Git moves and removes it with the worktree.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from gitprojects import files
from gitprojects.git.worktree_files import get_git_dir


def create_marker(worktree: str, content: str) -> None:
    if not has_marker(worktree):  # replacing the file would detach its lock
        files.replace_file(_get_marker_path(worktree), os.fsencode(content))


def has_marker(worktree: str) -> bool:
    return os.path.exists(_get_marker_path(worktree))


def read_marker(worktree: str) -> str | None:
    try:
        with open(_get_marker_path(worktree), "rb") as file:
            return os.fsdecode(file.read())
    except FileNotFoundError, NotADirectoryError:
        return None


def remove_marker(worktree: str) -> None:
    if has_marker(worktree):
        os.unlink(_get_marker_path(worktree))


@contextmanager
def lock_marker(worktree: str) -> Iterator[int | None]:
    """Wait for the lock and yield its descriptor, or None if no marker exists by then."""
    try:
        descriptor = os.open(_get_marker_path(worktree), os.O_RDONLY)
    except FileNotFoundError, NotADirectoryError:
        yield None
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor if has_marker(worktree) else None
    finally:
        os.close(descriptor)


def _get_marker_path(worktree: str) -> str:
    return os.path.join(get_git_dir(worktree), "projects-setup")
