"""Counting, checking and deleting a store's directories and files."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from sqlite3 import Connection

from gitprojects import clock, files, filesystem
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.store import entry_index
from gitprojects.store.entry_index import Scopes
from gitprojects.store.store import TEMP_DIRECTORY, Store, get_local_directory

_DELETION_PREFIX = ".deleting-"


def count_documents(store: Store, directory: str) -> int:
    return sum(name.endswith(".md") for name in filesystem.iter_files(store.get_path(directory)))


def delete_directory(store: Store, relative_path: str) -> None:
    """Delete the directory `relative_path` atomically. An interruption leaves only a temporary directory."""
    if store.exists(relative_path):
        store.create_directory(TEMP_DIRECTORY)
        staging_path = store.get_path(f"{TEMP_DIRECTORY}/{_DELETION_PREFIX}{os.urandom(8).hex()}")
        filesystem.rename_durably(store.get_path(relative_path), staging_path)
        filesystem.remove_tree(staging_path)


def delete_store(store: Store) -> None:
    """Delete the directory of `store` atomically."""
    data_directory, name = os.path.split(store.directory)
    staging_path = os.path.join(data_directory, f"{_DELETION_PREFIX}{name}")
    store.index.close()
    filesystem.remove_tree(staging_path)
    filesystem.rename_durably(store.directory, staging_path)
    filesystem.remove_tree(staging_path)


def list_partially_deleted_stores(data_directory: str) -> list[str]:
    names = os.listdir(data_directory) if os.path.isdir(data_directory) else []
    return [os.path.join(data_directory, name) for name in sorted(names) if name.startswith(_DELETION_PREFIX)]


def list_stale_temporary_files(store: Store) -> list[str]:
    """Return the temporary files of interrupted processes. Skip recent files, which may still be in use."""
    stale_paths = []
    with store.lock(), suppress(FileNotFoundError), os.scandir(store.get_path(TEMP_DIRECTORY)) as children:
        for child in children:
            with suppress(FileNotFoundError):
                age_seconds = time.time() - child.stat(follow_symlinks=False).st_mtime
                if child.name.startswith(_DELETION_PREFIX) or age_seconds > clock.MINUTE:
                    stale_paths.append(child.path)
    return sorted(stale_paths)


def refresh_index(store: Store, scopes: Scopes = None) -> None:
    """Index every change in `scopes`, including files edited in place."""
    store.index.run_operation(lambda db: entry_index.refresh_entries(store, db, scopes, check_edits=True))


def collect_entry_errors(store: Store) -> list[str]:
    def read_errors(db: Connection) -> list[str]:
        entry_index.refresh_entries(store, db, None, check_edits=True)
        return entry_index.list_entry_errors(store, db, None)

    return sorted(store.index.run_operation(read_errors))


def iter_document_errors(store: Store) -> Iterator[str]:
    """Yield the error message of each unreadable stream record and plan."""
    for scope in ("", *(f"streams/{name}/" for name in store.list_stream_ids())):
        plans = sorted(filesystem.iter_files(store.get_path(f"{scope}plans")))
        record = [f"{scope}stream.md"] if scope else []
        for path in (*record, *(f"{scope}plans/{name}" for name in plans)):
            if path.endswith(".md") and not os.path.basename(path).startswith("."):
                try:
                    store.read_fields(path)
                except (ProjectsError, OSError) as error:
                    yield str(convert_to_projects_error(error))


def iter_corrupt_state_files(store: Store) -> Iterator[str]:
    """Yield the absolute path of each local state file that is not a JSON object."""
    directories = map(get_local_directory, store.list_names("local/streams"))
    for directory in ("local", "local/sessions", *directories):
        for name in store.list_names(directory):
            if name.endswith(".json") and not _is_json_object(store.get_path(f"{directory}/{name}")):
                yield store.get_path(f"{directory}/{name}")


def _is_json_object(path: str) -> bool:
    try:
        return isinstance(json.loads(files.read_file(path, 100 * files.MEGABYTE)), dict)
    except FileNotFoundError:
        return True  # removed since it was listed
    except ValueError:
        return False
