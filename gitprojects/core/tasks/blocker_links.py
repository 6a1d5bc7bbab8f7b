"""Link a blocker to its task, and resolve that link later."""

from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects import notices
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.file import get_bound_task_file, read_task_file
from gitprojects.core.tasks.parse import NamedTask, Task
from gitprojects.core.tasks.state import get_declaration
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _
from gitprojects.store.entry import Entry
from gitprojects.text import truncate_text
lazy from gitprojects.core.tasks.candidates import list_task_files
lazy from gitprojects.core.tasks.discovery import AmbiguousTaskFileError
lazy from gitprojects.core.tasks.phase import find_applied_task_file
lazy from gitprojects.core.tasks.resolver import TaskResolver

_TITLE_COLUMNS = 1000


class _TaskIndex(NamedTuple):
    by_title: dict[str, list[NamedTask]]
    by_id: dict[str | None, list[NamedTask]]


class TaskFinder:
    """A lookup of blockers' tasks in the checkout of `scope`, which parses each linked file once."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._indexes: dict[str, _TaskIndex] = {}
        self._by_name: dict[str, NamedTask | None] = {}

    def find_task(self, blocker: Entry) -> NamedTask | None:
        name = blocker.get("task") or ""
        if not (file := blocker.get("task_file")):
            return self._find_by_name(name) if name else None
        index, task_id = self._get_index(file), blocker.get("task_id")
        same_title = index.by_title.get(blocker.get("task_title") or "", [])
        same_id = index.by_id.get(task_id, []) if task_id else []
        # In order: unchanged, renumbered, reworded.
        matches = [named for named in same_title if named.task.id == task_id]
        matches = matches or same_title or same_id
        if len(matches) > 1:
            return self._find_by_name(f"{file}/{name.rpartition('/')[2]}")
        return matches[0] if matches else None

    def _get_index(self, file: str) -> _TaskIndex:
        if file not in self._indexes:
            index = self._indexes[file] = _TaskIndex({}, {})
            with suppress(ProjectsError, OSError):
                task_file = read_task_file(self.scope, file)
                for task in task_file.tasks:
                    named = NamedTask(task_file.file, task)
                    index.by_title.setdefault(get_task_title(task), []).append(named)
                    index.by_id.setdefault(task.id, []).append(named)
        return self._indexes[file]

    def _find_by_name(self, name: str) -> NamedTask | None:
        if name not in self._by_name:
            self._by_name[name] = None
            with suppress(ProjectsError, OSError):
                self._by_name[name] = _resolve_name(self.scope, name)
        return self._by_name[name]


def build_task_link(scope: Scope, name: str) -> dict[str, Any]:
    """Return the fields that identify task `name` in a new blocker; empty if it is not one task.

    They keep the link valid after a renumbering, or when the scope selects another task file.
    """
    try:
        named = _resolve_user_task_name(scope, name)
    except (ProjectsError, OSError) as error:
        # Without a task file, `name` is free text, such as a ticket number.
        if scope.directory and (get_bound_task_file(scope) or list_task_files(scope, scope.directory)):
            warning = _("the blocker is not linked to task '{name}': {error}")
            notices.post_warning(warning.format(name=truncate_text(name, 60), error=error))
        return {}
    return {
        "task_file": named.file,
        "task_id": named.task.id,
        "task_title": get_task_title(named.task),
        "task_was_done": named.task.done,
    }


def select_blockers_of_task(scope: Scope, blockers: list[Entry], name: str) -> list[Entry]:
    """Return those of `blockers` that are about the task that the user typed as `name`."""
    finder, named = TaskFinder(scope), None
    with suppress(ProjectsError, OSError):
        named = _resolve_user_task_name(scope, name)

    def has_same_task(blocker: Entry) -> bool:
        if named and (task := finder.find_task(blocker)):
            return task == named
        return (blocker.get("task") or "").casefold() == name.casefold()

    return list(filter(has_same_task, blockers))


def _resolve_user_task_name(scope: Scope, name: str) -> NamedTask:
    """Resolve `name`. Among several task files, the file of the work in progress decides."""
    if "/" not in name and (applied_file := find_applied_task_file(scope)):
        return _resolve_name(scope, f"{applied_file}/{name}")
    try:
        return _resolve_name(scope, name)
    except AmbiguousTaskFileError:
        if not (declared_file := get_declaration(scope.state).get("file")):
            raise
        return _resolve_name(scope, f"{declared_file}/{name}")


def _resolve_name(scope: Scope, name: str) -> NamedTask:
    named, *others = TaskResolver(scope).resolve(name)
    if others:
        raise ProjectsError(_("'{name}' is several tasks").format(name=name))
    return named


def get_task_title(task: Task) -> str:
    return truncate_text(task.title, _TITLE_COLUMNS)
