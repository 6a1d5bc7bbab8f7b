"""Discover the task file of a scope. Display may use a heuristic; a write requires an unambiguous match."""

import json
import os
import re
import time
from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects import files
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.candidates import filter_files_with_tasks, list_task_files
from gitprojects.core.tasks.file import get_bound_task_file, require_scope_directory
from gitprojects.core.tasks.paths import get_change_name, is_change_named_after, list_archived_siblings
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git.checkout import get_current_branch
from gitprojects.git.task_files import (
    filter_changed_since_fork,
    find_latest_task_file_edits,
    is_in_history,
    list_head_and_index_paths,
)
from gitprojects.i18n import _
lazy from gitprojects.core.model.repository import resolve_base_commit

_SPEC_KIT_FEATURE_FILE = ".specify/feature.json"
_CHANGE_ROOTS = ("openspec/changes", "specs", ".specify/specs", ".kiro/specs")


class AmbiguousTaskFileError(ProjectsError):
    """Several task files of the checkout match equally well."""


class TaskFileSearch(NamedTuple):
    files: list[str]  # every file with a task file's name
    candidates: dict[str, bool]  # those with tasks, and whether any is open
    match: str | None
    branch: str | None = None


def require_writable_task_file(scope: Scope) -> str:
    directory = require_scope_directory(scope)
    if bound_file := get_bound_task_file(scope):
        if not os.path.lexists(os.path.join(directory, bound_file)):
            raise build_missing_task_file_error(bound_file)
        return bound_file
    search = _search_task_files(scope, directory)
    if not search.match:
        raise _build_search_error(scope, directory, search)
    _raise_if_previous_file_removed(scope, directory, search.match)
    return search.match


def discover_display_file(scope: Scope, directory: str) -> dict[str, Any]:
    """Return a cache record: the file to display, and signatures of the paths that could invalidate it."""
    search = _search_task_files(scope, directory)
    file = _guess_task_file(directory, search)
    roots = {*_CHANGE_ROOTS, *(os.path.dirname(os.path.dirname(name)) for name in search.files)} - {""}
    watched_files = {"tasks.md", "TODO.md", "todo.md", "tasks/todo.md", _SPEC_KIT_FEATURE_FILE, *roots, *search.files}
    for root in _CHANGE_ROOTS + tuple(root for root in roots if root.endswith(_CHANGE_ROOTS)):
        changes = files.list_visible_names(os.path.join(directory, root))
        watched_files.update(f"{root}/{change}/tasks.md" for change in changes)
    if len(search.candidates) == 1:
        watched_files.discard(file or "")  # a tick cannot change the result if there is one candidate
    paths = [os.path.join(directory, name) for name in watched_files] + list_head_and_index_paths(directory)
    return {"file": file, "time": time.time(), "watched": {p: files.read_signature(p) for p in paths}}


def build_no_task_file_error(scope: Scope, directory: str) -> ProjectsError:
    """Return the error that explains why `directory` has no task file to display."""
    return _build_search_error(scope, directory, _search_task_files(scope, directory))


def _search_task_files(scope: Scope, directory: str) -> TaskFileSearch:
    task_files = list_task_files(scope, directory)
    candidates = filter_files_with_tasks(scope, directory, list(task_files))
    if len(candidates) < 2:
        return TaskFileSearch(list(task_files), candidates, next(iter(candidates), None))
    stream = scope.stream
    changed_files = []
    if stream and stream.workspace == Workspace.WORKTREE:
        base = resolve_base_commit(scope.project, stream) if stream.base else "HEAD"
        diff_files = filter_changed_since_fork(directory, base, list(candidates)) if base else []
        changed_files = [file for file in candidates if task_files.get(file) or file in diff_files]
    if len(changed_files) == 1:
        return TaskFileSearch(list(task_files), candidates, changed_files[0])
    branch = get_current_branch(directory) if scope.project.git_dir else None
    for name in (stream and stream.id, stream and stream.name, branch):
        matches = [file for file in candidates if name and is_change_named_after(get_change_name(file), name)]
        if match := _get_single_item(matches):
            return TaskFileSearch(list(task_files), candidates, match, branch)
    return TaskFileSearch(list(task_files), candidates, None, branch)


def _guess_task_file(directory: str, search: TaskFileSearch) -> str | None:
    if search.match:
        return search.match
    feature_directory = _read_spec_kit_directory(directory)
    number_prefix = re.match(r"\d{3,}-", (search.branch or "").rpartition("/")[2])
    candidates = search.candidates
    by_feature = [f for f in candidates if f"/{feature_directory}".endswith(f"/{os.path.dirname(f) or '/'}")]
    by_number = [f for f in candidates if number_prefix and (get_change_name(f) or "").startswith(number_prefix[0])]
    with_open_tasks = [file for file in candidates if candidates[file]]
    return _get_single_item(by_feature) or _get_single_item(by_number) or _get_single_item(with_open_tasks)


def _read_spec_kit_directory(directory: str) -> str:
    path = os.path.join(directory, _SPEC_KIT_FEATURE_FILE)
    if os.path.isfile(path):
        with suppress(OSError, ProjectsError, ValueError, KeyError, TypeError, RecursionError):
            feature_directory = json.loads(files.read_file(path, files.MEGABYTE))["feature_directory"]
            return str(feature_directory).replace("\\", "/").rstrip("/")
    return ""


def _get_single_item(choices: list[str]) -> str | None:
    return choices[0] if len(choices) == 1 else None


def _build_search_error(scope: Scope, directory: str, search: TaskFileSearch) -> ProjectsError:
    if not search.candidates:
        hint = _build_no_file_hint(scope, directory)
        return ProjectsError(_("no tasks.md or TODO.md with tasks was found"), hint=hint)
    return AmbiguousTaskFileError(
        _("several task files could be meant: {choices}").format(choices=format_name_list(list(search.candidates))),
        hint=CommandHint(_("choose one with {command}, or write <change>/<id>"), "task use FILE-OR-CHANGE"),
    )


def _build_no_file_hint(scope: Scope, directory: str) -> str:
    root = scope.project.root
    if root and root != directory:
        with suppress(ProjectsError, OSError):  # it may be bare or missing
            if main_files := filter_files_with_tasks(scope, root, list(list_task_files(scope, root))):
                hint = _("the main checkout has {files}; once that is committed, merge its branch into this one")
                return hint.format(files=format_name_list(list(main_files)))
    template = _("write one with lines like '- [ ] 1.1 First task', or name another file with {command}")
    return CommandHint(template, "task use FILE")


def build_missing_task_file_error(file: str) -> ProjectsError:
    hint = CommandHint(_("choose the next file with {command}, or write <change>/<id>"), "task use CHANGE")
    return ProjectsError(_("'{file}' was archived or removed, so a bare id names no task").format(file=file), hint=hint)


def _raise_if_previous_file_removed(scope: Scope, directory: str, candidate: str) -> None:
    """Raise if `candidate` matches only because the previously used task file was archived or removed."""
    last_file = scope.state.get("worked_on")
    if last_file == candidate:
        return
    removed_file = _check_file_removed(scope, directory, last_file) if last_file else None
    if removed_file := removed_file or _find_unrecorded_archived_change(scope, directory, candidate):
        raise build_missing_task_file_error(removed_file)


def _check_file_removed(scope: Scope, directory: str, file: str) -> str | None:
    """Return `file` if it was archived or removed; None if it exists here or only on another branch."""
    if os.path.lexists(os.path.join(directory, file)):
        return None
    is_archived = get_change_name(file) in list_archived_siblings(directory, file)
    is_removed = is_archived or not scope.project.git_dir or is_in_history(directory, file)
    return file if is_removed else None


def _find_unrecorded_archived_change(scope: Scope, directory: str, candidate: str) -> str | None:
    """Return the path of an archived change that was ticked manually or by commits not logged yet, or None."""
    archived_changes = list_archived_siblings(directory, candidate)
    changes_root = os.path.dirname(os.path.dirname(candidate))
    stream = scope.stream
    if not archived_changes or (stream and is_change_named_after(get_change_name(candidate), stream.id)):
        return None
    for change in archived_changes if stream else ():
        path = os.path.join(changes_root, change)
        if is_change_named_after(change, scope.id or "") and not os.path.isdir(f"{directory}/{path}"):
            return path
    base = None
    if stream and stream.base and stream.workspace == Workspace.WORKTREE and scope.project.git_dir:
        base = resolve_base_commit(scope.project, stream)
        if not base:
            return None
    edits = find_latest_task_file_edits(directory, changes_root, base) if scope.project.git_dir else {}
    for file, is_new in () if candidate in edits else edits.items():
        if not is_new and get_change_name(file) in archived_changes and _check_file_removed(scope, directory, file):
            return file
    return None
