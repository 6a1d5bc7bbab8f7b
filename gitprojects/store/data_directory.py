"""The data directory, which contains one store for each project.

Every prompt and tool call outside a project runs this module, so it never opens a project.
"""

import os
from contextlib import suppress

lazy import platformdirs

from gitprojects import files

# The store file with the root path of a non-git project, which has no git config for an id.
PLAIN_DIRECTORY_FILE = "local/plain-folder"

_APP_NAME = "git-projects"


def get_data_directory() -> str:
    if override := os.environ.get("GIT_PROJECTS_HOME"):
        return os.path.abspath(os.path.expanduser(override))
    return platformdirs.user_data_dir(_APP_NAME)


def find_stores_with_file(relative_path: str) -> list[str]:
    """Return the store directories that contain `relative_path`."""
    data_directory = get_data_directory()
    stores = (f"{data_directory}/{name}" for name in files.list_visible_names(data_directory))
    return [store for store in stores if os.access(f"{store}/{relative_path}", os.F_OK)]


def find_plain_directory_stores(directory: str) -> list[str]:
    """Return the stores of the non-git projects whose recorded root contains `directory`."""
    return [
        store
        for store in find_stores_with_file(PLAIN_DIRECTORY_FILE)
        if files.is_within(directory, os.fsdecode(_read_optional_file(f"{store}/{PLAIN_DIRECTORY_FILE}") or b"\0"))
    ]


def get_owner_path(session: str) -> str:
    """Return the store-relative path of the file that records which scope owns `session`."""
    return f"local/sessions/{session}.json"


def _read_optional_file(path: str) -> bytes | None:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return None
