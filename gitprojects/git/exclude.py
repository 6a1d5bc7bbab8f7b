"""Access to the repository's info/exclude, to which both streams and hooks add patterns."""

import os
from collections.abc import Callable
from contextlib import suppress

from gitprojects.files import replace_file
from gitprojects.git.state_directory import lock_state


def build_exclude_pattern(relative_path: str) -> str:
    """Return a pattern that matches only `relative_path`, anchored at the worktree root."""
    escaped = "".join(f"\\{c}" if c in "[]*?\\" else c for c in relative_path)
    return "/" + escaped.replace("\n", "?")  # a line break would begin another pattern


def read_excludes(common_dir: str) -> str:
    with suppress(FileNotFoundError), open(_get_exclude_path(common_dir), "rb") as file:
        return os.fsdecode(file.read())
    return ""


def edit_excludes(common_dir: str, edit: Callable[[str], str]) -> None:
    with lock_state(common_dir, "exclude"):
        os.makedirs(os.path.dirname(path := _get_exclude_path(common_dir)), exist_ok=True)
        replace_file(path, os.fsencode(edit(read_excludes(common_dir))), mode=0o644)


def _get_exclude_path(common_dir: str) -> str:
    return os.path.join(common_dir, "info", "exclude")
