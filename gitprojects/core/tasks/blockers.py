"""Close a blocker when its task is finished, and reopen it when the checkbox is cleared."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count

from gitprojects import clock
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import load_stream
from gitprojects.core.tasks.blocker_links import TaskFinder, get_task_title
from gitprojects.core.tasks.parse import NamedTask
from gitprojects.core.tasks.state import SECOND_PRECISION
from gitprojects.core.worklog.record import build_entry, derive_entry_id, record_entries
from gitprojects.git.checkout import get_current_branch
from gitprojects.store.blocker_index import find_open_blocker_ids
from gitprojects.store.entries import Query, find_entries, update_entries
from gitprojects.store.entry import Entry, get_tombstone_path
from gitprojects.store.store import Store

# Local state: for each blocker that a tick closed, the closing entry, directory and branch. An open
# box on another branch or machine may only be an older version, so it reopens nothing.
_CLOSING_TICKS_KEY = "closing-ticks"

type _GetFinder = Callable[[str | None], TaskFinder | None]
type _GetBranch = Callable[[str | None], str | None]


def match_blockers(scope: Scope, ticks: Sequence[NamedTask], time: str | None) -> dict[NamedTask, list[str]]:
    """Map each of `ticks` to the ids of the open blockers of `scope` that it closes at `time`."""
    by_key = {(tick.file, tick.task.key): tick for tick in ticks}
    by_title = {(tick.file, tick.task.id, get_task_title(tick.task)): tick for tick in ticks}
    matches: dict[NamedTask, list[str]] = {}
    finder = TaskFinder(scope)
    for blocker in _read_entries(scope.store, find_open_blocker_ids(scope.store, [scope.id])):
        if time and blocker.time[:SECOND_PRECISION] > time[:SECOND_PRECISION]:
            continue
        if named := finder.find_task(blocker):
            tick = by_key.get((named.file, named.task.key))
        else:  # a later commit may have moved the task file
            link = (blocker.get("task_file") or "", blocker.get("task_id"))
            tick = by_title.get((*link, blocker.get("task_title") or ""))
        if tick:
            matches.setdefault(tick, []).append(blocker.id)
    return matches


def track_closing_ticks(scope: Scope, entries: Sequence[Entry], branch: str | None = None) -> None:
    """Save where the ticks of `entries` were made. `branch` defaults to the checked-out one."""
    if any(entry.resolves for entry in entries):
        location = [scope.directory, branch or _read_branch(scope.project, scope.directory)]
        with scope.store.edit_state(_CLOSING_TICKS_KEY) as state:
            for entry in entries:
                for blocker_id in entry.resolves:
                    state[blocker_id] = {"entry": entry.id, "location": location}


def rename_closing_tick_branches(store: Store, new_names: Mapping[str, str]) -> None:
    """Apply `new_names` to the saved branches, so that clearing a box there still reopens its blocker."""
    with store.edit_state(_CLOSING_TICKS_KEY) as state:
        for row in state.values():
            directory, branch = row["location"]
            row["location"] = [directory, new_names.get(branch, branch)]


def reconcile_blockers(project: Project) -> None:
    """Close or reopen each blocker to match its task's box in the checkout of the blocker's scope.

    This covers changes that get no `task` entry in that scope: a merge, a revert, a reset, and a
    tick by another scope that shares the checkout.
    """

    @cache
    def get_finder(stream_id: str | None) -> TaskFinder | None:
        stream = load_stream(project, stream_id) if stream_id else None
        is_active = not stream_id or (stream and stream.is_active)
        return TaskFinder(Scope(project, stream)) if is_active else None

    @cache
    def get_branch(directory: str | None) -> str | None:
        return _read_branch(project, directory)

    if project.store.read_state(_CLOSING_TICKS_KEY):
        _reopen_cleared_blockers(project.store, get_finder, get_branch)
    _close_ticked_blockers(project.store, get_finder, get_branch)


def reopen_blockers(scope: Scope, tasks: Sequence[NamedTask]) -> None:
    """Mark `undone` what `reconcile_blockers` logged for `tasks` in this checkout."""
    for named in tasks:
        notes = find_entries(scope.store, Query(types=("note",), task=named.task.name))
        notes = [note for note in notes if note.resolves and note.get("file") == named.file and not note.get("undone")]
        changes = [(n, {"undone": clock.generate_timestamp()}) for n in notes if _has_same_checkout(scope, n.scope)]
        if changes:
            update_entries(scope.store, changes)


def _has_same_checkout(scope: Scope, stream_id: str | None) -> bool:
    stream = load_stream(scope.project, stream_id) if stream_id else None
    return Scope(scope.project, stream).directory == scope.directory


def _reopen_cleared_blockers(store: Store, get_finder: _GetFinder, get_branch: _GetBranch) -> None:
    with store.edit_state(_CLOSING_TICKS_KEY) as state:
        retained, undone_ids = {}, []
        for blocker in _read_entries(store, list(state)):
            if not (finder := get_finder(blocker.scope)):
                continue
            row, directory = state[blocker.id], finder.scope.directory
            named = finder.find_task(blocker)
            if (named and named.task.done) or row["location"] != [directory, get_branch(directory)]:
                retained[blocker.id] = row
            elif named:
                undone_ids.append(row["entry"])
        entries = [entry for entry in _read_entries(store, undone_ids) if not entry.get("undone")]
        update_entries(store, [(entry, {"undone": clock.generate_timestamp()}) for entry in entries])
        state.clear()
        state |= retained


def _close_ticked_blockers(store: Store, get_finder: _GetFinder, get_branch: _GetBranch) -> None:
    notes: dict[TaskFinder, list[Entry]] = {}
    blockers = _read_entries(store, find_open_blocker_ids(store, None))
    finish_times = _read_finish_times(store, blockers)
    for blocker in blockers:
        if not (_was_task_open(blocker, finish_times) and (finder := get_finder(blocker.scope))):
            continue
        named = finder.find_task(blocker)
        # A detached HEAD is temporary: a bisect, a rebase, or the review of another branch.
        if named and named.task.done and get_branch(finder.scope.directory) is not None:
            notes.setdefault(finder, []).append(_build_note(finder.scope, blocker, named))
    for finder, entries in notes.items():
        track_closing_ticks(finder.scope, entries, get_branch(finder.scope.directory))
        record_entries(store, entries)


def _read_finish_times(store: Store, blockers: Sequence[Entry]) -> dict[str, str]:
    """Return the latest finish of each task name since the oldest legacy blocker with a task."""
    times = [entry.time for entry in blockers if "resolves" not in entry.fields and entry.tasks]
    finishes = find_entries(store, Query(types=("task",), since=min(times))) if times else []
    return {(entry.get("task") or "").casefold(): entry.time for entry in reversed(finishes)}


def _was_task_open(blocker: Entry, finish_times: Mapping[str, str]) -> bool:
    """Return whether `blocker` names a task that was open when `blocker` was logged."""
    if blocker.get("task_file"):
        return not blocker.fields.get("task_was_done")
    # A legacy blocker does not record that, but a later `task` entry implies it.
    name = (blocker.get("task") or "").rpartition("/")[2].casefold()
    return "resolves" not in blocker.fields and finish_times.get(name, "") > blocker.time


def _read_branch(project: Project, directory: str | None) -> str | None:
    """Return the branch in `directory`: None if HEAD is detached, and "" outside git."""
    return get_current_branch(directory) if project.git_dir and directory else ""


def _read_entries(store: Store, ids: Sequence[str]) -> list[Entry]:
    return find_entries(store, Query(ids=ids)) if ids else []


def _build_note(scope: Scope, blocker: Entry, named: NamedTask) -> Entry:
    # The id is derived, so that two machines log one entry. Earlier ones have been undone.
    ids = (derive_entry_id("blocker resolved", blocker.id, str(attempt)) for attempt in count())
    entry_id = next(
        candidate
        for candidate in ids
        if not scope.store.exists(get_tombstone_path(candidate))
        and not find_entries(scope.store, Query([scope.id], ids=[candidate]))
    )
    fields = {"task": named.task.name, "file": named.file, "resolves": [blocker.id]}
    summary = f"Unblocked: task {named.task.name} is done"
    return build_entry(scope, "note", summary, fields, entry_id=entry_id)
