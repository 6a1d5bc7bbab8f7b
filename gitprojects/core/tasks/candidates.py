"""List the files of a checkout that could be its task file."""

import os
from collections import deque

from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.file import get_bound_task_file, read_task_file, resolve_checkout_path
from gitprojects.core.tasks.paths import TASK_FILE_NAMES, has_task_file_name
from gitprojects.errors import ProjectsError
from gitprojects.git.task_files import find_files_by_name, prefetch_files_by_name
from gitprojects.i18n import _
lazy from gitprojects.core.tasks.uncommitted import start_candidate_search

# Outside git there are no ignore rules, and the project root may be a home directory.
_MAX_DIRECTORIES = 5000
_TOOL_DIRECTORIES = (".kiro", ".specify")
_SKIPPED_DIRECTORIES = ("node_modules", "venv", "__pycache__", "archive")


def prefetch_task_files(scope: Scope) -> None:
    """Start the git query of `list_task_files` in the background, unless `scope` has a bound file."""
    if scope.directory and not get_bound_task_file(scope):
        prefetch_files_by_name(scope.directory, TASK_FILE_NAMES)


def list_task_files(scope: Scope, directory: str) -> dict[str, bool]:
    """Map each file in `directory` that has a task file name to whether it is new to git."""
    is_git = scope.project.git_dir
    matches = find_files_by_name(directory, TASK_FILE_NAMES) if is_git else _scan_directory_tree(directory)
    return {
        file: is_new
        for file, is_new in sorted(matches.items())
        if has_task_file_name(file) and os.path.isfile(os.path.join(directory, file))
    }


def filter_files_with_tasks(scope: Scope, directory: str, files: list[str]) -> dict[str, bool]:
    """Map each of `files` that contains tasks to whether any of them is open."""
    has_open_tasks = {}
    for file in files:
        try:
            task_file = read_task_file(scope, file, directory)
        except ProjectsError, OSError:
            has_open_tasks[file] = True  # it may be the intended file; using it reports the error
            continue
        if task_file.tasks:
            has_open_tasks[task_file.file] = not all(task.done for task in task_file.tasks)
    return has_open_tasks


def find_change_task_file(scope: Scope, directory: str, change: str) -> str | None:
    """Return the task file in the directory whose path ends with `change`, or None. Raise if several match."""
    matches = _match_change(change, list(list_task_files(scope, directory)))
    if not matches and scope.project.git_dir:  # the change may be in an ignored directory
        with start_candidate_search(scope.project, directory) as get_candidates:
            names = {name for name, _status in get_candidates() if os.path.isfile(f"{directory}/{name}")}
        matches = _match_change(change, sorted(names))
    if len(matches) > 1:
        message = _("'{change}' could be several task files: {choices}")
        hint = _("give more of its path")
        raise ProjectsError(message.format(change=change, choices=format_name_list(matches)), hint=hint)
    return resolve_checkout_path(scope, directory, matches[0]) if matches else None


def _match_change(change: str, files: list[str]) -> list[str]:
    suffix = f"/{change.strip('/').casefold()}"
    return [file for file in files if suffix == f"/{file.casefold()}"] or [
        file for file in files if f"/{os.path.dirname(file).casefold()}".endswith(suffix)
    ]


def _scan_directory_tree(root: str) -> dict[str, bool]:
    matches = {}
    queue = deque([""])
    for _step in range(_MAX_DIRECTORIES):
        if not queue:
            break
        prefix = queue.popleft()
        try:
            children = list(os.scandir(os.path.join(root, prefix)))
        except OSError:
            continue
        if prefix and any(child.name == ".git" for child in children):
            continue
        for child in children:
            name = child.name
            if name.lower() in TASK_FILE_NAMES:
                matches[prefix + name] = False
            elif child.is_dir(follow_symlinks=False) and (
                name in _TOOL_DIRECTORIES or not (name.startswith(".") or name in _SKIPPED_DIRECTORIES)
            ):
                queue.append(f"{prefix}{name}/")
    return matches
