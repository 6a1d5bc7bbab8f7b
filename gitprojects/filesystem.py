"""Copying, moving and deleting directory trees. Symbolic links are never followed."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
lazy import filecmp
lazy import shutil

from gitprojects import posix
from gitprojects.files import sync_file


def iter_files(directory: str) -> Iterator[str]:
    """Yield the relative path of every file and symlink below `directory`, which may be missing."""
    pending = [""] if os.path.isdir(directory) else []
    while pending:
        relative_path = pending.pop()
        with os.scandir(os.path.join(directory, relative_path)) as children:
            for child in children:
                if child.is_dir(follow_symlinks=False):
                    pending.append(os.path.join(relative_path, child.name))
                else:
                    yield os.path.join(relative_path, child.name)


def iter_directories(directory: str) -> Iterator[str]:
    """Yield the relative path of every directory below `directory`."""
    return (os.path.relpath(path, directory) for path, _, _ in os.walk(directory) if path != directory)


def copy_files(source: str, target: str, names: Sequence[str], directories: Iterable[str]) -> None:
    """Durably copy the files `names` and the `directories` from `source` to `target`, with their modes."""
    ancestors = _list_ancestors([*directories, *map(os.path.dirname, names)])
    os.makedirs(target, exist_ok=True)
    copy_directories(source, target, ancestors)
    for name in names:
        _copy_file(os.path.join(source, name), os.path.join(target, name))
    for directory in ancestors:
        posix.sync_directory(os.path.join(target, directory))


def copy_directories(source: str, root: str, names: Iterable[str]) -> None:
    """Create the directories `names` missing in `root` with their modes in `source`: databases check both."""
    for name in sorted(names):
        target = os.path.join(root, name)
        can_create = not os.path.lexists(target) and os.path.isdir(os.path.dirname(target))
        if can_create and is_contained_path(root, name):
            mode = stat.S_IMODE(os.stat(os.path.join(source, name)).st_mode) | stat.S_IRWXU
            os.mkdir(target, mode)
            os.chmod(target, mode)  # whatever the umask


def move_file_into(source: str, root: str, name: str) -> bool:
    """Move `source` to `name` under `root`, unless different content is there. Return whether it moved."""
    if is_copied := copy_file_into(source, root, name):
        os.unlink(source)
    return is_copied


def copy_file_into(source: str, root: str, name: str) -> bool:
    """Copy `source` to `name` under `root`, overwriting nothing. Return whether `root` now contains it."""
    target = os.path.join(root, name)
    directory = os.path.dirname(target)
    if not is_contained_path(root, name):
        return False
    if not os.path.lexists(target):
        try:
            os.makedirs(directory, exist_ok=True)
        except FileExistsError, NotADirectoryError:
            return False
        copy_file_atomically(source, target, durable=True)
        posix.sync_directory(directory)
        return True
    return is_same_content(source, target)


def copy_file_atomically(source: str, target: str, *, durable: bool) -> None:
    """Copy `source` so that `target` is either complete or absent if the process is killed."""
    # The name is fixed so that a rerun removes the temporary file of a killed process.
    temp_path = os.path.join(os.path.dirname(target), ".git-projects-copying")
    remove_tree(temp_path)
    try:
        _copy_file(source, temp_path, durable=durable)
        os.rename(temp_path, target)
    finally:
        remove_tree(temp_path)  # git does not ignore this name, and the file may contain a secret


def remove_tree(path: str) -> None:
    """Delete the file or directory at `path`, including read-only directories. It may be missing."""
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    os.chmod(path, stat.S_IRWXU)
    for parent, directories, _ in os.walk(path):
        for directory in (os.path.join(parent, name) for name in directories):
            if not os.path.islink(directory) and not os.access(directory, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(directory, stat.S_IRWXU)
    shutil.rmtree(path)


def rename_durably(source: str, target: str) -> None:
    """Rename `source` to `target` and fsync both parent directories."""
    os.rename(source, target)
    for directory in {os.path.dirname(source), os.path.dirname(target)}:
        posix.sync_directory(directory)


def is_contained_path(root: str, name: str) -> bool:
    """Return whether no symlink redirects a parent directory of `name` under `root`."""
    directory = os.path.realpath(os.path.dirname(os.path.join(root, name)))
    return directory == os.path.normpath(os.path.join(os.path.realpath(root), name, ".."))


def is_same_content(first: str, second: str) -> bool:
    if os.path.islink(first) and os.path.islink(second):
        return os.readlink(first) == os.readlink(second)
    return not (os.path.islink(first) or os.path.islink(second)) and filecmp.cmp(first, second, False)


def measure_tree(path: str) -> int:
    """Return the total size in bytes of the readable files at or below `path`."""
    if not _is_directory(path):
        return os.lstat(path).st_size
    size, pending = 0, [path]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                else:
                    size += entry.stat(follow_symlinks=False).st_size
    return size


def rename_paths(source: str, target: str, paths: Sequence[str]) -> None:
    """Rename each of `paths` from below `source` to below `target`, creating its parents."""
    parents = _list_ancestors(map(os.path.dirname, paths))
    os.makedirs(target, exist_ok=True)
    copy_directories(source, target, parents)
    for path in paths:
        _rename_entry(os.path.join(source, path), os.path.join(target, path))
    posix.sync_directory(target)


def merge_tree(source: str, target: str) -> list[str]:
    """Move the contents of directory `source` into `target`, overwriting nothing. Idempotent.

    Returns the relative paths that stay in `source` because `target` has different content.
    Files are copied only if the directories are on different file systems.
    """
    conflicts = []
    with _allow_writes(source, target):
        for name in sorted(os.listdir(source)):
            old_path, new_path = os.path.join(source, name), os.path.join(target, name)
            if not os.path.lexists(new_path):
                try:
                    _rename_entry(old_path, new_path)
                    continue
                except OSError as error:
                    if error.errno != errno.EXDEV:
                        raise
            if _is_directory(old_path):
                copy_directories(source, target, [name])
                if _is_directory(new_path):
                    conflicts += [f"{name}/{path}" for path in merge_tree(old_path, new_path)]
                else:
                    conflicts.append(name)
            elif os.path.islink(old_path) or os.path.isfile(old_path):
                conflicts += [] if move_file_into(old_path, target, name) else [name]
    posix.sync_directory(target)
    return conflicts


def remove_files(root: str, names: Iterable[str]) -> None:
    """Delete the files `names` below `root`, including those in read-only directories."""
    for name in names:
        path = os.path.join(root, name)
        with _allow_writes(os.path.dirname(path)), suppress(FileNotFoundError):
            os.unlink(path)


def remove_empty_parents(root: str, names: Iterable[str]) -> None:
    """Delete the empty ancestor directories of `names`, excluding `root` itself."""
    for directory in sorted(_list_ancestors(map(os.path.dirname, names)) - {""}, reverse=True):
        with suppress(OSError):
            os.rmdir(os.path.join(root, directory))


def _copy_file(source: str, target: str, *, durable: bool = True) -> None:
    shutil.copy2(source, target, follow_symlinks=False)
    if durable and not os.path.islink(target):
        sync_file(target)


def _list_ancestors(directories: Iterable[str]) -> set[str]:
    """Return the relative `directories` and all their ancestors, including the empty path."""
    ancestors = {""}
    for directory in directories:
        while directory not in ancestors:
            ancestors.add(directory)
            directory = os.path.dirname(directory)
    return ancestors


def _is_directory(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _rename_entry(source: str, target: str) -> None:
    # Renaming a directory updates its `..` entry, so the directory itself must be writable.
    mode = os.lstat(source).st_mode
    is_read_only = stat.S_ISDIR(mode) and not os.access(source, os.W_OK)
    with _allow_writes(os.path.dirname(source), source):
        os.rename(source, target)
    if is_read_only:
        os.chmod(target, stat.S_IMODE(mode))


@contextmanager
def _allow_writes(*paths: str) -> Iterator[None]:
    """Make the read-only directories among `paths` writable for the duration of the block."""
    modes = {
        path: stat.S_IMODE(os.lstat(path).st_mode)
        for path in paths
        if not os.access(path, os.W_OK) and _is_directory(path)
    }
    try:
        for path, mode in modes.items():
            os.chmod(path, mode | stat.S_IRWXU)
        yield
    finally:
        for path, mode in modes.items():
            with suppress(OSError):  # it may have been renamed
                os.chmod(path, mode)
