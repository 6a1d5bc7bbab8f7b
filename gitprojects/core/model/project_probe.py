"""A fast check that lets hooks and `line`, which run in any directory, exit before loading a project."""

import os

from gitprojects.errors import ProjectsError
from gitprojects.git.checkout import ID_KEY, cache_discovery, discover_repository, get_main_directory
from gitprojects.store.data_directory import find_plain_directory_stores, find_stores_with_file, get_owner_path
from gitprojects.text import is_file_name


def is_outside_project(directory: str, session: str | None) -> bool:
    """Return True only if it is certain that no project contains `directory` or owns `session`."""
    try:
        directory = os.path.realpath(directory)
        checkout, config = discover_repository(directory)
    except ProjectsError, OSError, ValueError:
        return False
    if (
        ID_KEY in config.local
        or find_plain_directory_stores(get_main_directory(checkout, config) if checkout else directory)
        or (session and is_file_name(session) and find_stores_with_file(get_owner_path(session)))
    ):
        cache_discovery(directory, checkout, config)
        return False
    return True
