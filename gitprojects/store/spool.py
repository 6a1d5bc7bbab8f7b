"""The write-ahead spool of host events: one file of JSON lines for each event.

It is shared by all projects, because finding an event's project takes git, which may be slow.
The process that handles a record holds its `flock`, so an unlocked record has been abandoned.
"""

import fcntl
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

MAX_RECORDS = 500
MAX_RECORD_BYTES = 16 * 1024
_MAX_AGE_NS = 7 * 86400 * 10**9
_EVICTABLE_SUFFIX = "-evictable"


def build_record_id(time_ns: int, index: int, *, is_evictable: bool) -> str:
    """Return an id that sorts by `time_ns`, then `index`. A full spool drops its evictable records first."""
    return f"{time_ns:020}-{index:04}-{os.getpid()}{_EVICTABLE_SUFFIX if is_evictable else ''}"


def get_spool_directories(data_directory: str) -> tuple[str, str]:
    """Return the spool directory in `data_directory`, and the fallback for when that is unwritable."""
    digest = int.from_bytes(os.fsencode(data_directory)) % (2**61 - 1)  # avoids importing hashlib in each hook
    # Not TMPDIR: a host and a terminal can have different ones.
    return f"{data_directory}/.spool", f"/tmp/git-projects-spool-{os.getuid()}-{digest:x}"


def list_records(data_directory: str) -> dict[str, str]:
    """Return each record's path by its id, oldest first. Delete expired records."""
    paths = {}
    oldest_id = f"{time.time_ns() - _MAX_AGE_NS:020}"
    for directory in get_spool_directories(data_directory):
        with suppress(OSError):
            names = os.listdir(directory)
            for name in names if names and _is_private(directory) else ():
                if name < oldest_id:
                    remove_record(f"{directory}/{name}")
                else:
                    paths[name] = f"{directory}/{name}"
    return dict(sorted(paths.items()))


def write_record(data_directory: str, record_id: str, fields: dict[str, Any], locks: ExitStack) -> str | None:
    """Write `fields` as a record that is locked until `locks` closes. Return its path, or None on failure."""
    data = _encode_line(fields)
    # Without a data directory there is no project.
    if len(data) > MAX_RECORD_BYTES or not os.path.isdir(data_directory):
        return None
    for directory in get_spool_directories(data_directory):
        path = f"{directory}/{record_id}"
        with suppress(OSError):
            locks.callback(os.close, _create_locked_file(path, data))
            _evict_records(data_directory)
            return path
    return None


def extend_record(path: str, fields: dict[str, Any]) -> None:
    """Add `fields` to a record whose lock the caller holds, unless that exceeds the size limit."""
    data = _encode_line(fields)
    with suppress(OSError), open(path, "r+b") as file:
        if file.seek(0, os.SEEK_END) + len(data) <= MAX_RECORD_BYTES:
            file.write(data)


def read_record(path: str) -> dict[str, Any]:
    """Return the fields of the complete lines at `path`; empty if the file is missing or still being written."""
    fields: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
        for line in file.read(MAX_RECORD_BYTES).splitlines():
            fields.update(json.loads(line))
    return fields


@contextmanager
def lock_abandoned_record(path: str) -> Iterator[bool]:
    """Try to lock the record at `path`. Yield False if it is missing or another process holds the lock."""
    descriptor, is_locked = None, False
    try:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_locked = os.path.exists(path)
        yield is_locked
    finally:
        if descriptor is not None:
            os.close(descriptor)


def remove_record(path: str | None) -> None:
    if path:
        with suppress(OSError):
            os.unlink(path)


def create_spool(data_directory: str) -> None:
    """Create the spool directory in advance, because the disk may be full at the first event."""
    with suppress(OSError):
        os.mkdir(get_spool_directories(data_directory)[0], 0o700)


def _create_locked_file(path: str, data: bytes) -> int:
    directory = os.path.dirname(path)
    with suppress(FileExistsError):
        os.mkdir(directory, 0o700)
    if not _is_private(directory):
        raise PermissionError(directory)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        # Locked before it has content, so no reader treats it as abandoned.
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)
    except OSError:
        remove_record(path)
        os.close(descriptor)
        raise
    return descriptor


def _evict_records(data_directory: str) -> None:
    paths = list(list_records(data_directory).values())
    paths.sort(key=lambda path: not path.endswith(_EVICTABLE_SUFFIX))
    for path in paths[:-MAX_RECORDS]:
        remove_record(path)


def _is_private(directory: str) -> bool:
    """Return whether `directory` is a real directory of this user. Another user could create the fallback path."""
    stat_result = os.lstat(directory)
    return stat.S_ISDIR(stat_result.st_mode) and stat_result.st_uid == os.getuid()


def _encode_line(fields: dict[str, Any]) -> bytes:
    return f"{json.dumps(fields)}\n".encode()
