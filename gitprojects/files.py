"""Atomic, durable file writes, size-limited reads and path helpers."""

import errno
import os
from collections.abc import Mapping
from contextlib import suppress

import gitprojects
from gitprojects import posix
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _

MEGABYTE = 1024 * 1024


class SizeLimitError(ProjectsError):
    def __init__(self, subject: str, limit: int) -> None:
        super().__init__(
            _("{what} is larger than the limit of {limit} MB").format(what=subject, limit=limit // MEGABYTE),
            hint=_("split it, or move most of the text to another file and reference it"),
        )


def read_file(path: str, limit: int) -> bytes:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise SizeLimitError(f"'{path}'", limit)
        return file.read()


def replace_file(path: str, data: bytes, *, mode: int = 0o600, temp_directory: str | None = None) -> None:
    replace_files({path: data}, mode=mode, temp_directory=temp_directory)


def replace_files(contents: Mapping[str, bytes], *, mode: int = 0o600, temp_directory: str | None = None) -> None:
    """Atomically write each path in `contents`, through a temporary file in `temp_directory` or beside it.

    Existing modes and symlinks are preserved; `mode` is for new files. Steps are batched so that flushes coalesce.
    """
    temp_paths: dict[str, str] = {}
    path = ""
    try:
        for name, data in contents.items():
            path = os.path.realpath(name)
            directory = temp_directory or os.path.dirname(path)
            temp_path = os.path.join(directory, f".{os.urandom(8).hex()}.tmp")
            temp_paths[temp_path] = path
            with open(temp_path, "xb") as file:
                os.chmod(temp_path, _get_mode(path, mode))
                file.write(data)
        last_by_directory = {os.path.dirname(name): name for name in temp_paths}
        for temp_path, path in temp_paths.items():  # noqa: B007 - an error names `path`
            is_last = last_by_directory[os.path.dirname(temp_path)] == temp_path
            sync_file(temp_path, flush_drive_cache=is_last)
        for temp_path, path in temp_paths.items():
            os.replace(temp_path, path)
    except BaseException as error:
        for temp_path in temp_paths:
            with suppress(OSError):
                os.unlink(temp_path)
        if isinstance(error, OSError):
            if temp_directory and error.errno == errno.EXDEV:  # another file system
                return replace_files(contents, mode=mode)
            error.filename = path
        raise
    for directory in set(map(os.path.dirname, temp_paths.values())):
        posix.sync_directory(directory)
    return None


def _get_mode(path: str, default: int) -> int:
    try:
        return os.stat(path).st_mode & 0o7777
    except FileNotFoundError:
        return default


def sync_file(path: str, *, flush_drive_cache: bool = True) -> None:
    with open(path, "rb") as file:
        posix.sync_descriptor(file.fileno(), flush_drive_cache=flush_drive_cache)


def read_signature(path: str) -> str | None:
    """Return a value that changes whenever the file at `path` does, or None if it is missing."""
    try:
        return format_signature(os.stat(path))
    except FileNotFoundError, NotADirectoryError:
        return None


def format_signature(stat_result: os.stat_result) -> str:
    return f"{stat_result.st_ino}:{stat_result.st_mtime_ns}:{stat_result.st_size}"


def list_visible_names(directory: str) -> list[str]:
    """Return the sorted names in `directory` without dotfiles, or an empty list if it is missing."""
    try:
        return sorted(name for name in os.listdir(directory) if not name.startswith("."))
    except FileNotFoundError, NotADirectoryError:
        return []


def get_resource_path(relative_path: str) -> str:
    """Return the absolute path of a file or directory installed with the package."""
    return os.path.join(gitprojects.__path__[0], relative_path)


def read_resource(relative_path: str) -> str:
    with open(get_resource_path(relative_path), encoding="utf-8") as file:
        return file.read()


def abbreviate_home(path: str) -> str:
    """Return `path` with the user's home directory replaced by `~`."""
    home = os.path.expanduser("~").rstrip(os.sep)
    return f"~{path.removeprefix(home)}" if home and is_within(path, home) else path


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip(os.sep) + os.sep)
