"""Bind a task file to a scope."""

import os

from gitprojects import files
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.candidates import find_change_task_file, list_task_files
from gitprojects.core.tasks.file import read_task_file, resolve_checkout_path
from gitprojects.core.tasks.paths import TASK_FILE_NAMES, is_archived_path
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _


def bind_task_file(scope: Scope, file_or_change: str) -> str:
    """Bind `file_or_change` to `scope`, and return the file's path relative to the worktree root."""
    file = locate_task_file(scope, file_or_change)
    scope.update({"tasks": file})
    return file


def unbind_task_file(scope: Scope) -> None:
    """Remove the binding of `scope`, so that its task file is discovered again."""
    scope.update({"tasks": None})
    with scope.edit_state() as state:
        state.pop("worked_on", None)


def locate_task_file(scope: Scope, file_or_change: str) -> str:
    """Return the readable task file for `file_or_change`: a file path, a directory or a change name.

    For a stream that has no worktree yet, search the project root.
    """
    directory = scope.directory or scope.project.require_root()
    file = _resolve_path_argument(scope, directory, file_or_change)
    file = file or find_change_task_file(scope, directory, file_or_change)
    if not file:
        choices = format_name_list(list(list_task_files(scope, directory)))
        hint = (
            _("choose from {choices}").format(choices=choices) if choices else _("specify the path of a Markdown file")
        )
        raise ProjectsError(_("no task file or change is named '{name}'").format(name=file_or_change), hint=hint)
    if is_archived_path(file):
        raise ProjectsError(_("'{file}' is archived").format(file=file), hint=_("choose a change that is still open"))
    return read_task_file(scope, file, directory).file


def _resolve_path_argument(scope: Scope, directory: str, argument: str) -> str | None:
    """Resolve `argument` against the current directory if that is in the checkout, then against `directory`."""
    cwd = os.getcwd()
    try:
        resolve_checkout_path(scope, directory, cwd)
        bases = [cwd, directory]
    except ProjectsError:
        bases = [directory]
    for base in bases if argument else ():
        path = os.path.join(base, argument)
        if os.path.isdir(path):
            file_names = [name for name in files.list_visible_names(path) if name.lower() in TASK_FILE_NAMES]
            path = os.path.join(path, min(file_names, key=str.lower)) if file_names else ""
        if os.path.lexists(path):
            return resolve_checkout_path(scope, directory, os.path.relpath(path, directory))
    return None
