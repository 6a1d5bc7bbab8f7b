"""The catch-up's read position in one repository.

It is stored in the git directory, so that it is moved and copied with the reflogs that it points into. Its file name
contains a random id of the store, so a new store starts without a checkpoint.
"""

import json
import os
from contextlib import suppress
from typing import Any

from gitprojects.files import replace_file
from gitprojects.store.store import Store

_STATE_NAME = "commits"


class Checkpoint:
    def __init__(self, store: Store, directory: str) -> None:
        self._store = store
        self._directory = directory

    def read_signatures(self) -> Any:
        """Return the repository's file signatures at the last read, without loading the state."""
        return self._read_line("seen", 0)

    def read_state(self) -> Any:
        return self._read_line("seen", 1)

    def save(self, signatures: Any, state: Any) -> None:
        self._write_lines("seen", signatures, state)

    def read_rewrites(self) -> Any:
        return self._read_line("rewrites", 0) or []

    def save_rewrites(self, rewrites: Any) -> None:
        self._write_lines("rewrites", rewrites)

    def _read_line(self, name: str, index: int) -> Any:
        try:
            with open(self._get_path(name), "rb") as file:
                return json.loads([file.readline() for _ in range(index + 1)][-1])
        except FileNotFoundError, ValueError:
            return None

    def _write_lines(self, name: str, *values: Any) -> None:
        with self._store.edit_state(_STATE_NAME) as state:
            state.setdefault("mark", os.urandom(6).hex())
        replace_file(self._get_path(name), "".join(f"{json.dumps(v)}\n" for v in values).encode())

    def _get_path(self, name: str) -> str:
        return f"{self._directory}/{name}-{self._store.read_state(_STATE_NAME).get('mark')}.jsonl"


def read_catch_up_error(directory: str) -> str | None:
    try:
        with open(f"{directory}/failure", errors="replace") as file:
            return file.read() or None
    except OSError:
        return None


def set_catch_up_error(directory: str, text: str | None) -> None:
    """Save `text` as the last catch-up's error, or clear it if None. Ignore I/O errors such as a full disk."""
    with suppress(OSError):
        if text is None:
            os.unlink(f"{directory}/failure")
        else:
            replace_file(f"{directory}/failure", text.encode(errors="replace"))
