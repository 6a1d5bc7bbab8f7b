"""Normalize paths for entries: relative to the worktree root, so that they are valid on any machine."""

import os

from gitprojects.core.model.scope import Scope
from gitprojects.errors import UsageError
from gitprojects.files import is_within
from gitprojects.i18n import _


def normalize_repository_path(scope: Scope, path: str) -> str:
    """Return `path`, absolute or relative to the worktree root, as a relative path. The file need not exist."""
    if path and "\0" not in path:
        if os.path.isabs(path):
            # The last component is not resolved: git tracks a symlink, not its target.
            directory, name = os.path.split(os.path.normpath(path))
            for real_path in (os.path.join(os.path.realpath(directory), name), os.path.realpath(path)):
                if root := _find_enclosing_checkout(scope, real_path):
                    return os.path.relpath(real_path, root)
        elif (relative_path := os.path.normpath(path)).split(os.sep)[0] != os.pardir:
            return relative_path
    raise UsageError(_("'{path}' is outside the project").format(path=path), hint=_("name a file in its checkout"))


def resolve_path_argument(scope: Scope, path: str) -> str:
    """Return the command-line `path`, which is relative to the current directory, relative to the worktree root."""
    if path and not os.path.isabs(path) and _find_enclosing_checkout(scope, directory := os.getcwd()):
        path = os.path.join(directory, path)
    return normalize_repository_path(scope, path)


def _find_enclosing_checkout(scope: Scope, path: str) -> str | None:
    project = scope.project
    roots = (project.root, project.current_worktree, *project.worktrees.values())
    return max((root for root in roots if root and is_within(path, root)), key=len, default=None)
