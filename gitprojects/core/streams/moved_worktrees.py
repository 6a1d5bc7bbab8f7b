"""Finding a worktree that was moved without git's knowledge, alone or with its repository."""

import os
from collections.abc import Iterator

from gitprojects import files
from gitprojects.core.model.project import Project, list_checkout_records
from gitprojects.git.worktree_files import resolve_linked_git_dir


def find_moved_worktree(project: Project, listed_path: str, git_dir: str) -> str | None:
    """Return the current path of the worktree that git lists at `listed_path` with `git_dir`, or None."""
    # Only a path that no other checkout records can belong to this one: a copy lists the original's too.
    other_records = [c for c in list_checkout_records(project.store) if c.get("git_dir") != project.git_dir]
    copies = [Project(project.store, c.get("root"), c.get("git_dir")) for c in other_records]
    foreign_paths = {path for copy in copies for path in copy.worktrees.values()}
    paths = (path for path in _iter_candidate_paths(project, listed_path) if path not in foreign_paths)
    # A worktree of a checkout that is not mounted would otherwise look moved, stream or not.
    foreign_dirs = tuple(f"{copy.git_dir}{os.sep}" for copy in copies if copy.git_dir)
    paths = (path for path in paths if not (resolve_linked_git_dir(path) or "").startswith(foreign_dirs))
    return next((path for path in paths if _points_to_git_dir(path, git_dir)), None)


def _iter_candidate_paths(project: Project, listed_path: str) -> Iterator[str]:
    """Yield `listed_path`, then the paths that result from moving the repository or renaming the worktree."""
    yield listed_path
    root, parts = project.require_root(), listed_path.split(os.sep)
    for start in range(1, len(parts)):
        for directory in (root, os.path.dirname(root)):
            yield os.path.join(directory, *parts[start:])
    parent = os.path.dirname(listed_path)
    yield from (os.path.join(parent, name) for name in files.list_visible_names(parent))


def _points_to_git_dir(path: str, git_dir: str) -> bool:
    """Return whether the .git file in `path` points to `git_dir`, or to a former path of it that no longer exists."""
    linked_git_dir = resolve_linked_git_dir(path)
    if linked_git_dir is None:
        return False
    has_same_name = linked_git_dir.split(os.sep)[-2:] == git_dir.split(os.sep)[-2:]
    return linked_git_dir == git_dir or (has_same_name and not os.path.isdir(linked_git_dir))
