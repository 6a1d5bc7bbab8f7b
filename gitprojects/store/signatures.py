"""Detecting file changes without reading the files."""

import os
import time
from collections.abc import Iterable

from gitprojects.store.store import Store, get_local_directory, get_record_path, get_scope_prefix

# File timestamps lag the system clock by up to one kernel tick.
_CLOCK_RESOLUTION_NS = 20_000_000

_Signature = tuple[int, int, int] | None


class FileSignatures:
    """The signatures of `paths`. Create it after reading the files; `start_ns` is the time when reading began."""

    def __init__(self, paths: Iterable[str], start_ns: int) -> None:
        self._signatures = [(path, _read_signature(path)) for path in paths]
        now_ns = time.time_ns()
        self._changed_during_read = any(
            signature and start_ns - _CLOCK_RESOLUTION_NS <= signature[0] <= now_ns for _, signature in self._signatures
        )

    def are_current(self) -> bool:
        return not self._changed_during_read and all(
            _read_signature(path) == signature for path, signature in self._signatures
        )


def list_project_watch_paths(store: Store) -> list[str]:
    """Return the paths that change with the project's checkouts and its set of streams."""
    return [store.get_path(name) for name in ("local/checkouts.json", "streams")]


def list_scope_watch_paths(store: Store, stream_id: str | None, *, include_all: bool) -> list[str]:
    """Return the paths of a scope's record, state, sessions and latest entries; `include_all` adds the rest."""
    prefix = get_scope_prefix(stream_id)
    months = store.list_names(f"{prefix}worklog")
    names = [
        get_record_path(stream_id),
        get_local_directory(stream_id) if stream_id else "local/project.json",
        f"local/{prefix}activity",
        f"{prefix}worklog",
        *(f"{prefix}worklog/{month}" for month in (months if include_all else months[-1:])),
    ]
    if include_all:
        plans_directory = f"{prefix}plans/active"
        names += [plans_directory, *(f"{plans_directory}/{name}" for name in store.list_names(plans_directory))]
    return [store.get_path(name) for name in names]


def _read_signature(path: str) -> _Signature:
    # Uses ctime, because the index and the sessions backdate mtime.
    try:
        stat_result = os.stat(path)
    except OSError:
        return None
    return stat_result.st_ctime_ns, stat_result.st_ino, stat_result.st_size
