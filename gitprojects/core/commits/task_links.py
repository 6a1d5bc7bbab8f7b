"""Link a new commit to its tasks, and log the tasks that it finished."""

from typing import Any

from gitprojects.core.commits.new_entries import CommitWithEntry, increment_time
from gitprojects.core.hooks.missed_ticks import record_missed_ticks
from gitprojects.core.model import settings
from gitprojects.core.tasks.file import MAX_TASK_FILE_BYTES
from gitprojects.core.tasks.history import (
    find_declared_task_at,
    is_task_done_at,
    is_task_file,
    link_ticks_to_commit,
    log_ticks,
)
from gitprojects.core.tasks.parse import NamedTask, Task, pair_ticked_tasks
from gitprojects.core.tasks.state import save_previous_marks
from gitprojects.core.tasks.trailers import resolve_message_tasks
from gitprojects.errors import ProjectsError
from gitprojects.git.commit_graph import BlobChange, CommitGraph

_MAX_LINKED_TASKS = 500


def log_and_link_commit_tasks(graph: CommitGraph, logged_commit: CommitWithEntry) -> dict[str, Any]:
    """Log the tasks that `logged_commit` finished. Return the fields that link its entry to tasks."""
    scope, commit = logged_commit.scope, logged_commit.local.commit
    declared_task = find_declared_task_at(scope, logged_commit.time)
    is_tick_enabled = scope.project.settings.get(settings.TICK) != "off"
    named_tasks = resolve_message_tasks(scope, commit.message)[0] if is_tick_enabled else []
    ticked: list[NamedTask] = []
    # The ticks in a merge's diff belong to the merged commits.
    for change in logged_commit.changes if len(commit.parents) < 2 else ():
        if change.new_blob and is_task_file(scope, change.path):
            pairs = _diff_ticked_tasks(graph, change)
            marks = {item: old.mark for item, old in pairs if old and not old.done}
            ticked += marks
            save_previous_marks(scope, {item: mark for item, mark in marks.items() if mark != " "})
            link_ticks_to_commit(scope, [item for item, old in pairs if not old], commit.hash)
    keys = {(item.file, item.task.key) for item in ticked}
    other_tasks = [item for item in named_tasks if (item.file, item.task.key) not in keys]
    missed_ticks = [item for item in other_tasks if not item.task.done]
    if missed_ticks and not logged_commit.local.spool_record and len(commit.parents) < 2:
        record_missed_ticks(scope, missed_ticks)
    uncommitted_ticks = [n for n in other_tasks if n.task.done and not is_task_done_at(scope, n, f"{commit.hash}^")]
    finished = [*ticked, *uncommitted_ticks]
    time = increment_time(logged_commit.time)
    log_ticks(scope, finished, commit.hash, time, branch=logged_commit.local.branch, timeout=None)
    names = [item.task.name for item in (*named_tasks, *ticked)]
    tasks = list(dict.fromkeys([*names, *filter(None, [declared_task])]))[:_MAX_LINKED_TASKS]
    return {"task": tasks[0], "tasks": tasks if len(tasks) > 1 else None} if tasks else {}


def _diff_ticked_tasks(graph: CommitGraph, change: BlobChange) -> list[tuple[NamedTask, Task | None]]:
    """Return each task that is ticked after `change`, paired with its previous version or None."""
    before, after = (
        graph.read_blob(blob, MAX_TASK_FILE_BYTES) if blob else b"" for blob in (change.old_blob, change.new_blob)
    )
    if before is None or after is None:
        return []
    try:
        pairs = pair_ticked_tasks(before, after, change.path)
    except ProjectsError:  # not UTF-8; every task command reports that
        return []
    return [(NamedTask(change.path, new), old) for new, old in pairs]
