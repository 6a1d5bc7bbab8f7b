"""Log finished tasks: one entry for each finish, however many sources report it."""

import os
from collections.abc import Sequence

from gitprojects import clock
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.blocker_links import get_task_title
from gitprojects.core.tasks.blockers import match_blockers, reconcile_blockers, reopen_blockers, track_closing_ticks
from gitprojects.core.tasks.file import MAX_TASK_FILE_BYTES, get_bound_task_file
from gitprojects.core.tasks.parse import NamedTask, parse_tasks
from gitprojects.core.tasks.paths import has_task_file_name, is_archived_path
from gitprojects.core.tasks.phase import enter_apply_phase
from gitprojects.core.tasks.state import end_declaration, find_declaration_at, is_task_declared, set_last_task_file
from gitprojects.core.worklog.record import build_entry, derive_entry_id, record_entries
from gitprojects.errors import ProjectsError
from gitprojects.store.entries import Query, find_entries, update_entries
from gitprojects.store.entry import Entry, get_tombstone_path
lazy from gitprojects.git.branches import is_ancestor
lazy from gitprojects.git.commit_graph import CommitGraph

_LOCK_TIMEOUT_SECONDS = 0.5


def is_task_file(scope: Scope, path: str) -> bool:
    """Return whether ticks in `path`, a file of a commit, count as finished tasks."""
    return has_task_file_name(path) or (path == get_bound_task_file(scope) and not is_archived_path(path))


def find_declared_task_at(scope: Scope, time: str) -> str | None:
    """Return the name of the task that was started and not finished at `time`, or None."""
    declaration = find_declaration_at(scope.state, time)
    directory, is_open = scope.directory, declaration and "until" not in declaration
    if is_open and directory and not os.path.exists(f"{directory}/{declaration['file']}"):
        return None  # archived with the task still declared
    return declaration.get("task")


def log_ticks(
    scope: Scope,
    ticks: Sequence[NamedTask],
    commit: str | None = None,
    time: str | None = None,
    *,
    branch: str | None = None,
    was_open: bool = False,
    timeout: float | None = _LOCK_TIMEOUT_SECONDS,
) -> list[Entry]:
    """Log the `ticks` that have no entry yet, link the others to `commit`, and return the new entries.

    `branch` is the one that `commit` was created on.
    `was_open` means that the caller has just ticked the boxes, so existing entries are for earlier
    finishes. Raise LockTimeoutError after `timeout` seconds; a retry is safe.
    """
    if not ticks:
        return []
    with scope.store.lock(timeout=timeout):
        new_entries = []
        blocker_ids = match_blockers(scope, ticks, time)
        for tick, (history, next_id) in _load_histories(scope, ticks).items():
            if was_open or _is_new_finish(scope, tick, history, next_id, commit):
                resolves = blocker_ids.get(tick)
                fields = {"task": tick.task.name, "file": tick.file, "commit": commit, "resolves": resolves}
                title = get_task_title(tick.task) or tick.task.name
                entry = build_entry(scope, "task", title, fields, entry_id=next_id, time=time)
                new_entries.append((tick, entry))
            elif commit:
                _link_entry_to_commit(scope, history, commit)
        track_closing_ticks(scope, [entry for _, entry in new_entries], branch)
        stored_entries = record_entries(scope.store, [entry for _, entry in new_entries]) if new_entries else []
        if not commit:  # the catch-up does it once, after all of its commits
            reconcile_blockers(scope.project)
        with scope.edit_state() as state:
            if any(is_task_declared(state, tick) for tick in ticks):
                end_declaration(state, time or clock.generate_timestamp())
            if new_entries:
                enter_apply_phase(state, new_entries[-1][0].file)
                set_last_task_file(state, new_entries[-1][0].file)
    return stored_entries


def link_ticks_to_commit(scope: Scope, ticks: Sequence[NamedTask], commit: str) -> None:
    """Link the existing entries of `ticks` to `commit`, which adds their boxes already ticked."""
    if ticks:
        with scope.store.lock():
            for history, _ in _load_histories(scope, ticks).values():
                _link_entry_to_commit(scope, history, commit)


def log_reopened_tasks(scope: Scope, tasks: Sequence[NamedTask]) -> None:
    """Mark the entries of `tasks` as `undone`, so that their blockers reopen and a new finish is logged."""
    with scope.store.lock():
        latest_entries = [_get_latest_entry(scope, history) for history, _ in _load_histories(scope, tasks).values()]
        changes = {"undone": clock.generate_timestamp()}
        update_entries(scope.store, [(e, changes) for e in latest_entries if e and not e.get("undone")])
        reopen_blockers(scope, tasks)


def is_task_done_at(scope: Scope, named: NamedTask, commit: str) -> bool | None:
    """Return whether `named` is ticked in `commit`, or None if `commit` does not contain the task."""
    assert scope.project.git_dir
    data = CommitGraph(scope.project.git_dir).read_blob(f"{commit}:{named.file}", MAX_TASK_FILE_BYTES)
    try:
        tasks = parse_tasks(data or b"", named.file)
    except ProjectsError:
        return None
    return next((task.done for task in tasks if task.key == named.task.key), None)


def _derive_entry_id(named: NamedTask, finish_count: int) -> str:
    return derive_entry_id("task", named.file, named.task.key, str(finish_count))


def _load_histories(scope: Scope, tasks: Sequence[NamedTask]) -> dict[NamedTask, tuple[list[Entry], str]]:
    """Map each of `tasks` to its entries in any scope, oldest first, and the id of its next entry."""
    histories: dict[NamedTask, tuple[list[Entry], str]] = {}
    pending: dict[NamedTask, list[Entry]] = {named: [] for named in tasks}
    finish_count = 0
    while pending:
        ids = {_derive_entry_id(named, finish_count): named for named in pending}
        entries = {e.id: e for e in find_entries(scope.store, Query(ids=list(ids)))}
        for entry_id, named in ids.items():
            if entry_id in entries:
                pending[named].append(entries[entry_id])
            elif not scope.store.exists(get_tombstone_path(entry_id)):
                histories[named] = (pending[named], entry_id)
        pending = {named: pending[named] for named in ids.values() if named not in histories}
        finish_count += 1
    return {named: histories[named] for named in tasks if named in histories}


def _get_latest_entry(scope: Scope, history: list[Entry]) -> Entry | None:
    scope_entries = [entry for entry in history if entry.scope == scope.id]
    return (scope_entries or history)[-1] if history else None


def _is_new_finish(scope: Scope, tick: NamedTask, history: list[Entry], next_id: str, commit: str | None) -> bool:
    if not history:
        return next_id == _derive_entry_id(tick, 0)  # otherwise the user removed its entry
    if any(commit in entry.hashes for entry in history):
        return False
    if history[-1].get("undone"):
        return True
    # Reopened manually: an earlier commit has the box ticked, and this one's parent does not.
    earlier_commit = history[-1].get("commit")
    return bool(
        commit
        and earlier_commit
        and _is_ancestor(scope, earlier_commit, f"{commit}^")
        and is_task_done_at(scope, tick, earlier_commit)
        and not is_task_done_at(scope, tick, f"{commit}^")
    )


def _link_entry_to_commit(scope: Scope, history: list[Entry], commit: str) -> None:
    entry = _get_latest_entry(scope, history)
    if not entry or entry.get("undone") or any(commit in other.hashes for other in history):
        return
    if not (old_hash := entry.get("commit")):
        update_entries(scope.store, [(entry, {"commit": commit})])
    elif entry.scope == scope.id and not _is_ancestor(scope, old_hash, "HEAD") and _is_ancestor(scope, commit, "HEAD"):
        changes = {"commit": commit, "old_commits": entry.hashes, "dropped": None}
        update_entries(scope.store, [(entry, changes)])


def _is_ancestor(scope: Scope, commit: str, descendant: str) -> bool:
    return is_ancestor(scope.directory or scope.project.require_root(), commit, descendant)
