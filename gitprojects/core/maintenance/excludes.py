"""Exclusion of worktrees inside the main checkout from `git status`, `git add -A` and packages."""

import os
from collections.abc import Iterable

from gitprojects import files
from gitprojects.core.model.project import Project
from gitprojects.git.checkout import PLACEHOLDER_GIT_DIR
from gitprojects.git.exclude import build_exclude_pattern, edit_excludes, read_excludes
lazy from gitprojects.core.packaging.javascript import depends_on_nested_ignore

DEFAULT_EXCLUDE_ENTRY = ".worktrees/"


def list_missing_excludes(project: Project) -> list[str]:
    """Return the patterns for this checkout's worktrees that are missing from info/exclude."""
    return _list_missing_entries(project, project.worktrees.values())


def add_excludes(project: Project, paths: Iterable[str] | None = None) -> None:
    """Add the missing info/exclude patterns for the worktrees at `paths`, by default all of this checkout's."""
    paths = list(project.worktrees.values() if paths is None else paths)

    def append_entries(text: str) -> str:
        separator = "\n" if text and not text.endswith("\n") else ""
        return text + separator + "".join(f"{entry}\n" for entry in _list_missing_entries(project, paths))

    if project.git_dir and _list_missing_entries(project, paths):
        edit_excludes(project.git_dir, append_entries)
    write_ignore_file(project, paths)
    _protect_ignore_file(project)


def write_ignore_file(project: Project, paths: Iterable[str] | None = None) -> None:
    """Make .worktrees/ ignore itself, for tools such as npm that do not read info/exclude.

    Does nothing unless the directory contains one of `paths`, by default this checkout's worktrees.
    """
    directory = os.path.join(project.root or "/", DEFAULT_EXCLUDE_ENTRY)
    ignore_file = os.path.join(directory, ".gitignore")
    if os.path.isdir(directory) and not os.path.lexists(ignore_file):
        paths = project.worktrees.values() if paths is None else paths
        if any(files.is_within(path, directory) for path in paths):
            files.replace_file(ignore_file, b"*\n", mode=0o644)
            _protect_ignore_file(project)


def _protect_ignore_file(project: Project) -> None:
    """Make `git clean -x` skip .worktrees/, if only its ignore file keeps it out of a package."""
    root = project.root or "/"
    git_dir = os.path.join(root, PLACEHOLDER_GIT_DIR)
    required_files = ("package.json", f"{DEFAULT_EXCLUDE_ENTRY}.gitignore")
    if not all(os.path.isfile(os.path.join(root, name)) for name in required_files):
        return
    if not os.path.lexists(f"{git_dir}/HEAD") and depends_on_nested_ignore(root):
        for name in ("objects", "refs"):
            os.makedirs(os.path.join(git_dir, name), exist_ok=True)
        # Bare, so that git refuses to commit there. HEAD comes last: it completes the repository.
        config = b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n"
        files.replace_file(f"{git_dir}/config", config, mode=0o644)
        files.replace_file(f"{git_dir}/HEAD", b"ref: refs/heads/placeholder\n", mode=0o644)


def _list_missing_entries(project: Project, paths: Iterable[str]) -> list[str]:
    root = project.root
    if not root or not project.git_dir:
        return []
    relative_paths = (os.path.relpath(path, root) for path in paths if files.is_within(path, root))
    existing_entries = {line.rstrip() for line in read_excludes(project.git_dir).split("\n")}
    return sorted(
        entry
        for entry in set(map(_format_entry, relative_paths))
        if not existing_entries & {entry, f"/{entry}", entry.removesuffix("/")}
    )


def _format_entry(relative_path: str) -> str:
    if relative_path.startswith(DEFAULT_EXCLUDE_ENTRY):
        return DEFAULT_EXCLUDE_ENTRY
    # Any other parent directory may contain user files, so only the worktree is excluded.
    return f"{build_exclude_pattern(relative_path)}/"
