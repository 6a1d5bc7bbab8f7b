"""Start, finish and reopen tasks."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.file import lock_task_files, read_task_file, require_scope_directory, write_task_file
from gitprojects.core.tasks.history import is_task_done_at, log_reopened_tasks, log_ticks
from gitprojects.core.tasks.parse import NamedTask, replace_checkbox_marks
from gitprojects.core.tasks.phase import enter_apply_phase
from gitprojects.core.tasks.progress import TaskProgress, compute_progress
from gitprojects.core.tasks.resolver import TaskResolver
from gitprojects.core.tasks.state import (
    build_mark_key,
    declare_task,
    is_task_declared,
    save_previous_marks,
    set_last_task_file,
)
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.git.branches import resolve_commit
from gitprojects.i18n import _


class TaskUpdate(NamedTuple):
    changed: list[NamedTask]
    unchanged: list[NamedTask]  # their boxes were already in the requested state
    progress: TaskProgress  # afterwards, in the file of the last task named

    def to_json(self) -> dict[str, Any]:
        lists = {"changed": self.changed, "unchanged": self.unchanged}
        return self.progress.to_json() | {
            key: [{"file": file, "id": t.id, "name": t.name, "title": t.title} for file, t in named]
            for key, named in lists.items()
        }


def start_task(scope: Scope, name: str | NamedTask) -> TaskProgress:
    """Declare `name` as the current task of `scope`, without changing the file. Return the progress."""
    resolver = TaskResolver(scope)
    named, *others = resolver.resolve(name)
    if others:
        raise UsageError(_("'{name}' is several tasks").format(name=name), hint=_("start one at a time"))
    if named.task.done:
        message = _("task {name} in {file} is already done").format(name=named.task.name, file=named.file)
        hint = CommandHint(_("open it again with {command}"), "task undo", resolver.get_name(name))
        raise ProjectsError(message, hint=hint)
    with scope.edit_state() as state:
        if not is_task_declared(state, named):
            declare_task(state, named, clock.generate_timestamp())
        enter_apply_phase(state, named.file)
        set_last_task_file(state, named.file)
    return compute_progress(scope, resolver.files[named.file])


def finish_tasks(scope: Scope, names: Sequence[str | NamedTask]) -> TaskUpdate:
    """Tick and log the tasks `names`. If any name is invalid, nothing changes."""
    with lock_task_files(scope):
        resolver, named = _resolve_names(scope, names)
        changed = [item for item in named if not item.task.done]
        unchanged = [item for item in named if item.task.done]
        save_previous_marks(scope, {item: item.task.mark for item in changed})
        _write_marks(resolver, dict.fromkeys(changed, "x"))
        log_ticks(scope, changed, was_open=True, timeout=None)
        # Ticked manually, or by a run that was killed before it could log.
        unlogged_ticks = [item for item in unchanged if _is_uncommitted_tick(scope, item)]
        log_ticks(scope, unlogged_ticks, timeout=None)
        with scope.edit_state() as state:
            set_last_task_file(state, named[-1].file)
        return TaskUpdate(changed, unchanged, _reload_progress(scope, named))


def reopen_tasks(scope: Scope, names: Sequence[str | NamedTask]) -> TaskUpdate:
    """Restore the mark that each of the tasks `names` had before it was ticked."""
    with lock_task_files(scope):
        resolver, named = _resolve_names(scope, names)
        changed = [item for item in named if item.task.done]
        log_reopened_tasks(scope, changed)
        with scope.edit_state() as state:
            marks = state.get("marks", {})
            _write_marks(resolver, {item: marks.pop(build_mark_key(item), " ") for item in changed})
        return TaskUpdate(changed, [i for i in named if not i.task.done], _reload_progress(scope, named))


def _resolve_names(scope: Scope, names: Sequence[str | NamedTask]) -> tuple[TaskResolver, list[NamedTask]]:
    resolver = TaskResolver(scope)
    named = resolver.resolve_all(names)
    if not named:
        raise UsageError(_("no task was named"), hint=CommandHint(_("{command} shows their ids"), "task list"))
    return resolver, list(dict.fromkeys(named))


def _write_marks(resolver: TaskResolver, marks: Mapping[NamedTask, str]) -> None:
    for file, task_file in resolver.files.items():
        file_marks = {item.task: mark for item, mark in marks.items() if item.file == file}
        write_task_file(resolver.scope, task_file, replace_checkbox_marks(task_file.data, file_marks))


def _is_uncommitted_tick(scope: Scope, item: NamedTask) -> bool:
    if is_task_declared(scope.state, item):
        return True
    head = resolve_commit(require_scope_directory(scope), "HEAD") if scope.project.git_dir else None
    return head is not None and is_task_done_at(scope, item, head) is False


def _reload_progress(scope: Scope, named: list[NamedTask]) -> TaskProgress:
    return compute_progress(scope, read_task_file(scope, named[-1].file))
