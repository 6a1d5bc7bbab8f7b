"""The `projects` directory in the git directory, which is writable wherever a commit is possible."""

import os
import time
from contextlib import AbstractContextManager, suppress

from gitprojects import posix

_MAX_WAIT_SECONDS = 300


def get_state_directory(common_dir: str) -> str:
    return os.path.join(common_dir, "projects")


def get_state_path(common_dir: str, name: str) -> str:
    return os.path.join(get_state_directory(common_dir), name)


def create_state_directory(common_dir: str) -> None:
    with suppress(FileExistsError):
        os.mkdir(get_state_directory(common_dir))


def lock_state(common_dir: str, name: str, *, timeout: float | None = None) -> AbstractContextManager[None]:
    """Return the lock `name` in the state directory, which also works when the store is read-only."""
    create_state_directory(common_dir)
    return posix.lock_file(get_state_path(common_dir, f"{name}.lock"), timeout=timeout)


def list_spool_paths(common_dir: str) -> list[str]:
    """Return the paths of the spool records that await a catch-up."""
    directory = get_state_path(common_dir, "spool")
    try:
        return [os.path.join(directory, name) for name in os.listdir(directory)]
    except FileNotFoundError, NotADirectoryError:
        return []


def clear_waiting_marker(common_dir: str, *, only_if_stale: bool = False) -> None:
    """Remove the `waiting` marker, so that the next hook starts another catch-up.

    A killed catch-up may remain as a zombie process, which a hook treats as still waiting.
    """
    path = get_state_path(common_dir, "waiting")
    with suppress(OSError):
        if not only_if_stale or time.time() - os.stat(path).st_mtime > _MAX_WAIT_SECONDS:
            os.unlink(path)
