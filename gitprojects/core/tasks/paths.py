"""Classify task files by path. Hooks load this module, so it must not import the parser."""

import os
import re

from gitprojects import files
from gitprojects.text import slugify

TASK_FILE_NAMES = ("tasks.md", "todo.md")


def get_change_name(file: str) -> str | None:
    """Return the change, feature or spec that `file` belongs to, which is the name of its directory."""
    return os.path.basename(os.path.dirname(file)) or None


def is_change_named_after(change: str | None, name: str) -> bool:
    """Return whether `change` matches the stream or branch `name`, ignoring prefixes like `001-` and `feature/`."""
    slug = slugify(change or "", "")
    expected_slugs = {slugify(name, "/"), slugify(name.rpartition("/")[2], "/")}
    return slug in expected_slugs or re.sub(r"^\d{3,}-", "", slug) in expected_slugs


def list_archived_changes(changes_root: str) -> list[str]:
    """Return the names in the archive of `changes_root`, with and without OpenSpec's date prefix."""
    names = files.list_visible_names(os.path.join(changes_root, "archive"))
    return [*(re.sub(r"^\d{4}-\d\d-\d\d-", "", name) for name in names), *names]


def list_archived_siblings(directory: str, file: str) -> list[str]:
    changes_root = os.path.dirname(os.path.dirname(file))
    return list_archived_changes(os.path.join(directory, changes_root)) if get_change_name(file) else []


def is_archived_path(file: str) -> bool:
    return "archive" in file.lower().split("/")[:-1]


def has_task_file_name(file: str) -> bool:
    """Return whether the path `file` qualifies as a task file without being bound."""
    *directories, name = file.lower().split("/")
    # The tools keep a template and a slash command under the same name.
    is_tooling = directories[-2:-1] not in (["changes"], ["specs"]) and (
        directories[-1:] == ["templates"] or ("commands" in directories and directories[0].startswith("."))
    )
    is_vendored = "node_modules" in directories
    return name in TASK_FILE_NAMES and not (is_archived_path(file) or is_tooling or is_vendored)
