"""Access to one project's store directory. Path arguments are relative to that directory."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from gitprojects import files, notices, posix
from gitprojects.i18n import _
from gitprojects.store import frontmatter
from gitprojects.store.frontmatter import Document, Fields
from gitprojects.store.index import Index

STORE_FORMAT = 1
MAX_DOCUMENT_BYTES = 10 * files.MEGABYTE
PROJECT_FILE = "project.md"
TEMP_DIRECTORY = "local/tmp"


def get_scope_prefix(stream_id: str | None) -> str:
    """Return the path prefix of a scope's record, `worklog/` and `plans/`."""
    return f"streams/{stream_id}/" if stream_id else ""


def get_local_directory(stream_id: str) -> str:
    """Return the directory for the data of `stream_id` that is not synced."""
    return f"local/streams/{stream_id}"


def get_record_path(stream_id: str | None) -> str:
    return f"{get_scope_prefix(stream_id)}stream.md" if stream_id else PROJECT_FILE


def get_task_file_cache_key(stream_or_directory: str) -> str:
    """Return the cache key for the task file discovered in `stream_or_directory`."""
    return f"tasks:{stream_or_directory}"


def get_fields_cache_key(relative_path: str) -> str:
    return f"fields:{relative_path}"


class Store:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.index = Index(self.get_path("cache"), self.lock)

    def get_path(self, relative_path: str) -> str:
        return os.path.join(self.directory, relative_path)

    def exists(self, relative_path: str) -> bool:
        return os.path.exists(self.get_path(relative_path))

    def list_names(self, relative_path: str) -> list[str]:
        return files.list_visible_names(self.get_path(relative_path))

    def list_stream_ids(self) -> list[str]:
        return [name for name in self.list_names("streams") if self.exists(get_record_path(name))]

    def create(self) -> None:
        os.makedirs(self.directory, mode=0o700, exist_ok=True)
        posix.sync_directory(os.path.dirname(self.directory))

    def lock(self, name: str = "store", *, timeout: float | None = None) -> AbstractContextManager[None]:
        """Return the exclusive lock `name`. Acquire any other lock before "store", never after it."""
        self.create_directory("local")
        return posix.lock_file(self.get_path(f"local/{name}.lock"), timeout=timeout)

    def create_directory(self, relative_path: str) -> None:
        """Create `relative_path` and its parents, but never recreate a deleted store directory."""
        if not relative_path or os.path.isdir(self.get_path(relative_path)):
            return
        parent = os.path.dirname(relative_path)
        self.create_directory(parent)
        with suppress(FileExistsError):
            os.mkdir(self.get_path(relative_path))
        posix.sync_directory(self.get_path(parent))

    def read(self, relative_path: str, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
        return files.read_file(self.get_path(relative_path), limit)

    def write(self, relative_path: str, data: bytes) -> None:
        self.write_all({relative_path: data})

    def write_all(self, contents: Mapping[str, bytes]) -> None:
        """Write the files in `contents` in order, each atomically."""
        for directory in {TEMP_DIRECTORY, *map(os.path.dirname, contents)}:
            self.create_directory(directory)
        contents_by_path = {self.get_path(relative_path): data for relative_path, data in contents.items()}
        files.replace_files(contents_by_path, temp_directory=self.get_path(TEMP_DIRECTORY))

    def remove(self, relative_path: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.get_path(relative_path))
            posix.sync_directory(os.path.dirname(self.get_path(relative_path)))

    def remove_if_empty(self, relative_path: str) -> None:
        with suppress(OSError):
            os.rmdir(self.get_path(relative_path))

    def read_document(self, relative_path: str) -> Document:
        return frontmatter.parse_document(self.read(relative_path), self.get_path(relative_path))

    def read_fields(self, relative_path: str) -> Fields | None:
        """Return the frontmatter of `relative_path`, cached until the file changes, or None if it is missing."""
        signature = files.read_signature(self.get_path(relative_path))
        if signature is None:
            return None
        fields: Fields = self.index.get_or_compute(
            get_fields_cache_key(relative_path), signature, lambda: self.read_document(relative_path).fields
        )
        return fields

    def update(self, relative_path: str, changes: Mapping[str, Any], body: str | None = None) -> None:
        """Apply `changes` (None removes a field) and `body` to the document `relative_path`, creating it if needed."""
        path = self.get_path(relative_path)
        with self.lock():
            old_data = self.read(relative_path) if self.exists(relative_path) else b""
            new_data = frontmatter.rewrite_document(old_data, path, changes, body)
            if len(new_data) > MAX_DOCUMENT_BYTES:
                raise files.SizeLimitError(f"'{path}'", MAX_DOCUMENT_BYTES)
            fields = frontmatter.parse_document(new_data, path).fields
            if new_data != old_data:
                self.write(relative_path, new_data)
                self.index.set_cached(get_fields_cache_key(relative_path), files.read_signature(path) or "", fields)

    def read_state(self, name: str) -> Fields:
        """Return the contents of `local/<name>.json`; empty if it is missing or corrupt."""
        path = self.get_path(f"local/{name}.json")
        try:
            with open(path, "rb") as file:
                state = json.load(file)
        except FileNotFoundError:
            return {}
        except ValueError:
            state = None
        if not isinstance(state, dict):
            notices.post_warning(_("{path} is corrupt and was skipped; run 'git projects doctor'").format(path=path))
            return {}
        return state

    def remove_state(self, name: str) -> None:
        self.remove(f"local/{name}.json")

    @contextmanager
    def edit_state(self, name: str, *, timeout: float | None = None) -> Iterator[Fields]:
        """Yield the state `name` for modification under the store lock, and save it if it changed."""
        with self.lock(timeout=timeout):
            state = self.read_state(name)
            old_json = json.dumps(state, indent=1)
            yield state
            if (new_json := json.dumps(state, indent=1)) != old_json:
                self.write(f"local/{name}.json", f"{new_json}\n".encode())
