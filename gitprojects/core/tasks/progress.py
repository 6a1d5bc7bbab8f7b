"""Compute the task progress of a scope, and cache which task file to display."""

import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects import files, notices
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.file import TaskFile, get_bound_task_file, read_task_file, require_scope_directory
from gitprojects.core.tasks.parse import Task
from gitprojects.core.tasks.phase import find_phase_task_file, get_phase
from gitprojects.core.tasks.state import get_declaration
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.store.store import get_task_file_cache_key
lazy from gitprojects.core.tasks.discovery import build_no_task_file_error, discover_display_file

# An untracked file in a new nested directory changes no path that the cache watches.
_CACHE_TTL_SECONDS = 300


class TaskProgress(NamedTuple):
    file: str  # relative to the worktree root
    tasks: list[Task]
    done: int
    total: int
    current: Task | None
    is_declared: bool  # whether `current` was started, or is only the first open task

    def list_upcoming(self, count: int) -> list[Task]:
        """Return up to `count` open tasks: those after the current one, then those skipped before it."""
        position = self.current.position if self.current else 0
        ordered_tasks = self.tasks[position:] + self.tasks[: max(0, position - 1)]
        return [task for task in ordered_tasks if not task.done][:count]

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "done": self.done,
            "total": self.total,
            "current": self.current.name if self.current else None,
            "current_title": self.current.title if self.current else None,
            "declared": self.is_declared,
        }


def get_progress(scope: Scope, file: str | None = None, *, ignore_ttl: bool = False) -> TaskProgress | None:
    """Return the progress for display, or None if no file matches. Post a warning if the file is unreadable."""
    try:
        file = file or find_display_file(scope, ignore_ttl=ignore_ttl)
        return compute_progress(scope, read_task_file(scope, file, use_cache=True)) if file else None
    except (ProjectsError, OSError) as error:
        notices.post_warning(_("{error}; its tasks are not shown").format(error=convert_to_projects_error(error)))
        return None


def require_progress(scope: Scope) -> TaskProgress:
    """Return the progress for display, or raise an error that explains why there is none."""
    return compute_progress(scope, read_task_file(scope, require_display_file(scope), use_cache=True))


def compute_progress(scope: Scope, task_file: TaskFile) -> TaskProgress:
    tasks = task_file.tasks
    open_tasks = [task for task in tasks if not task.done]
    declaration = get_declaration(scope.state)
    key = declaration["key"] if declaration.get("file") == task_file.file else None
    declared_task = next((task for task in open_tasks if task.key == key), None)
    current = declared_task or next(iter(open_tasks), None)
    return TaskProgress(task_file.file, tasks, len(tasks) - len(open_tasks), len(tasks), current, bool(declared_task))


def find_display_file(scope: Scope, *, ignore_ttl: bool = False) -> str | None:
    """Return the file to display, or None. With `ignore_ttl`, a dirty checkout needs `refresh_display_file`."""
    directory = scope.directory
    if not directory:
        return None
    bound_file = get_bound_task_file(scope)
    if bound_file and os.path.lexists(os.path.join(directory, bound_file)):
        return bound_file
    if not scope.project.is_registered:
        return _discover_and_cache(scope, directory)
    cached = scope.store.index.get_cached(*_build_cache_key(scope, directory))
    is_fresh = cached and (ignore_ttl or 0 <= time.time() - cached["time"] < _CACHE_TTL_SECONDS)
    is_valid = is_fresh and _has_same_signatures(cached, directory)
    file = cached["file"] if is_valid else _discover_and_cache(scope, directory)
    return file or find_phase_task_file(scope, get_phase(scope))


def refresh_display_file(scope: Scope) -> bool:
    """Refresh an expired cache record, and return whether the file to display changed."""
    with suppress(ProjectsError, OSError):  # displaying the tasks reports the error
        return find_display_file(scope, ignore_ttl=True) != find_display_file(scope)
    return False


def require_display_file(scope: Scope) -> str:
    directory = require_scope_directory(scope)
    if file := find_display_file(scope) or _discover_and_cache(scope, directory):
        return file
    raise build_no_task_file_error(scope, directory)


def _has_same_signatures(cached: dict[str, Any], directory: str) -> bool:
    if cached["file"] and not os.path.exists(os.path.join(directory, cached["file"])):
        return False
    return all(files.read_signature(path) == signature for path, signature in cached["watched"].items())


def _build_cache_key(scope: Scope, directory: str) -> tuple[str, str]:
    if stream := scope.stream:
        return get_task_file_cache_key(stream.id), f"{stream.name}:{stream.base}:{directory}"
    return get_task_file_cache_key(directory), ""


def _discover_and_cache(scope: Scope, directory: str) -> str | None:
    result = discover_display_file(scope, directory)
    if scope.project.is_registered:
        scope.store.index.set_cached(*_build_cache_key(scope, directory), result)
    file: str | None = result["file"]
    return file
