"""Read access to the build configuration at the root of a checkout."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple
lazy import json
lazy import tomllib


class Exposure(NamedTuple):
    """A build that would package a directory."""

    tool: str
    config_file: str  # the file that defines the build or selects the directory


class SourceTree:
    """A directory in which a missing, unreadable or malformed file reads as empty: no build can use it either."""

    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def file_names(self) -> list[str]:
        return self._list_names(os.DirEntry.is_file)

    @cached_property
    def directory_names(self) -> list[str]:
        return self._list_names(lambda entry: entry.is_dir(follow_symlinks=False))

    def _list_names(self, predicate: Callable[[os.DirEntry[str]], bool]) -> list[str]:
        try:
            with os.scandir(self.root) as entries:
                return sorted(entry.name for entry in entries if predicate(entry))
        except OSError:
            return []

    def read_text(self, name: str) -> str:
        path = os.path.join(self.root, name)
        if not os.path.isfile(path):  # opening a FIFO would block
            return ""
        try:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read()
        except OSError:
            return ""

    def read_lines(self, name: str) -> list[str]:
        return self.read_text(name).splitlines()

    def read_table(self, name: str) -> dict[str, Any]:
        """Parse the JSON or TOML file `name`."""
        if not (text := self.read_text(name)):
            return {}
        parse = json.loads if name.endswith(".json") else tomllib.loads
        try:
            return get_table(parse(text))
        except ValueError, RecursionError:
            return {}


def get_table(table: object, *keys: str) -> dict[str, Any]:
    """Return the nested table at `keys`, or an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def get_strings(table: dict[str, Any], key: str) -> list[str]:
    """Return the list at `key`. An item that is a table contributes its `path` value."""
    value = table.get(key)
    items = value if isinstance(value, list) else [value]
    paths = (item.get("path") if isinstance(item, dict) else item for item in items)
    return [path for path in paths if isinstance(path, str)]
