"""Classifying a worktree's ignored files as caches, which expire, or as files to preserve."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gitprojects.core.packaging.caches import (
    has_file_prefix,
    is_cache_directory,
    is_virtual_environment,
    list_generated_paths,
)


class IgnoredFiles(NamedTuple):
    sizes: dict[str, int]  # bytes, by the path of each file to preserve
    repositories: list[str]  # nested repositories and worktrees, even inside a cache
    directories: list[str]  # ignored directories outside caches, including empty ones
    caches: Mapping[str, Sequence[str]] = {}  # the paths to rename, by cache directory

    @property
    def total_bytes(self) -> int:
        return sum(self.sizes.values())

    def list_largest_paths(self) -> list[str]:
        """Return the top-level files and directories that contain the files to preserve, largest first."""
        totals: dict[str, int] = {}
        for path, size in self.sizes.items():
            name = "".join(path.partition("/")[:2])
            totals[name] = totals.get(name, 0) + size
        return sorted(totals, key=lambda name: (-totals[name], name))


def classify_ignored_files(
    worktree_root: str, ignored_paths: Iterable[str], tracked_paths: Iterable[str]
) -> IgnoredFiles:
    """Classify `ignored_paths`, the files and directories that `git status --ignored=matching` lists."""
    tracked_directories = {""}
    for path in tracked_paths:
        while (path := os.path.dirname(path)) not in tracked_directories:
            tracked_directories.add(path)

    @cache
    def find_environment(directory: str) -> tuple[str, set[str]] | None:
        """Return the nearest virtual environment around `directory`, and its generated paths."""
        if directory in tracked_directories:
            return None
        if is_virtual_environment(absolute_path := os.path.join(worktree_root, directory)):
            paths = list_generated_paths(absolute_path)
            return directory, {f"{directory}/{path}" for path in paths}
        return find_environment(os.path.dirname(directory))

    # A cache that ignores itself is listed file by file, so its parent directories are checked too.
    # A directory with tracked files is not a cache, even after `python -m venv .` in it.
    @cache
    def find_cache(path: str) -> tuple[str, str] | None:
        """Return the cache directory of `path`, and the outermost path to rename with it."""
        if path in tracked_directories:
            return None
        if outer_cache := find_cache(parent := os.path.dirname(path)):
            return outer_cache
        environment = find_environment(parent)
        if environment and path in environment[1]:
            return environment[0], path
        return (path, path) if is_cache_directory(os.path.join(worktree_root, path)) else None

    cache_paths: set[tuple[str, str]] = set()
    repositories = [
        directory for directory in tracked_directories if directory and _is_repository(worktree_root, directory)
    ]
    result = IgnoredFiles({}, repositories, [])
    stack = [path.rstrip("/") for path in ignored_paths]
    while stack:
        path = stack.pop()
        status = os.lstat(os.path.join(worktree_root, path))
        if cache_path := find_cache(path):
            cache_paths.add(cache_path)
        if not stat.S_ISDIR(status.st_mode):
            has_content = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
            if has_content and not cache_path:
                result.sizes[path] = status.st_size
        elif _is_repository(worktree_root, path):
            result.repositories.append(path)
        else:
            if not cache_path:
                result.directories.append(path)
            with os.scandir(os.path.join(worktree_root, path)) as children:
                entries = (child for child in children if not cache_path or child.is_dir())
                stack += [f"{path}/{child.name}" for child in entries]
    result.repositories.sort()
    return _group_caches(result, cache_paths)


def _group_caches(ignored: IgnoredFiles, cache_paths: set[tuple[str, str]]) -> IgnoredFiles:
    """Add `cache_paths` to `ignored`. A virtual environment without user files is one cache, with its .gitignore."""
    environments = {directory for directory, path in cache_paths if directory != path}
    generated_environments = {
        environment
        for environment in environments
        if not any(name.startswith(f"{environment}/") and name != f"{environment}/.gitignore" for name in ignored.sizes)
    }
    prefixes = tuple(f"{environment}/" for environment in generated_environments)
    caches = {name: [name] for name in generated_environments if not name.startswith(prefixes)}
    for directory, path in sorted(cache_paths):
        if not path.startswith(prefixes):
            caches.setdefault(directory, []).append(path)
    return ignored._replace(
        sizes={name: size for name, size in ignored.sizes.items() if not name.startswith(prefixes)},
        directories=[name for name in ignored.directories if not f"{name}/".startswith(prefixes)],
        caches=caches,
    )


def _is_repository(worktree_root: str, directory: str) -> bool:
    # Some tools leave an empty `.git` file in their caches, to stop git from searching parent directories.
    marker = os.path.join(worktree_root, directory, ".git")
    return os.path.exists(os.path.join(marker, "HEAD")) or has_file_prefix(marker, b"gitdir:")
