"""The overview of streams: task progress, blockers, worktree state and branch status."""

import os
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import Repository, open_repository
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, list_streams, load_stream
from gitprojects.core.streams.branch_status import StreamBranch, list_branch_diffs, read_stream_branches
from gitprojects.core.streams.conflicts import BranchDiff, find_stream_conflicts
from gitprojects.core.streams.creation_state import is_creation_interrupted
from gitprojects.core.streams.order import get_activity_time, get_stream_sort_key
from gitprojects.core.tasks.progress import TaskProgress, get_progress, refresh_display_file
from gitprojects.core.worklog.read import list_open_blockers
from gitprojects.git.parallel import map_in_background
from gitprojects.git.worktree_files import resolve_linked_git_dir
from gitprojects.git.worktrees import is_dirty
from gitprojects.store.entry import Entry


class StreamState(StrEnum):
    ARCHIVED = "archived"
    HALF_MADE = "half-made"
    MISSING = "missing"
    BROKEN = "broken"
    NO_BRANCH = "no branch"
    NO_BASE = "no base"
    SHARED = "shared"
    PENDING = "pending"
    DIRTY = "dirty"
    MERGED = "merged"
    CLEAN = "clean"


REPAIRABLE_STATES = (StreamState.HALF_MADE, StreamState.MISSING, StreamState.BROKEN)


class StreamOverview(NamedTuple):
    stream: Stream
    progress: TaskProgress | None
    blocker: Entry | None  # the newest that is open
    last_activity: str | None
    problem: StreamState | None  # one of REPAIRABLE_STATES, NO_BRANCH or NO_BASE
    dirty: bool = False
    ahead: int | None = 0  # None if its branch or base does not exist
    behind: int | None = 0
    merged: bool = False
    conflicts_with_base: bool = False
    conflicting_streams: Sequence[Stream] = ()  # the streams it would conflict with

    @property
    def conflicts(self) -> list[str]:
        """The names of the base and the streams that it would conflict with."""
        base = [self.stream.base] if self.conflicts_with_base and self.stream.base else []
        return [*base, *(other.name for other in self.conflicting_streams)]

    @property
    def states(self) -> list[StreamState]:
        """Every state that applies, the most significant first. Never empty."""
        workspace = None if self.stream.workspace == Workspace.WORKTREE else self.stream.workspace
        states = (
            (self.problem or workspace) if self.stream.is_active else StreamState.ARCHIVED,
            StreamState.DIRTY if self.dirty else None,
            StreamState.MERGED if self.merged else None,
        )
        return [StreamState(state) for state in states if state] or [StreamState.CLEAN]

    def to_json(self) -> dict[str, Any]:
        return {
            **self.stream.to_json(),
            "dirty": self.dirty,
            "ahead": self.ahead,
            "behind": self.behind,
            "merged": self.merged,
            "conflicts": self.conflicts,
            "tasks": self.progress and self.progress.to_json(),
            "blocker": self.blocker and self.blocker.blocker_text,
            "blocker_id": self.blocker and self.blocker.id,
            "last_activity": self.last_activity,
            "problem": self.problem,
        }


def list_stream_overviews(project: Project, include_archived: bool = False) -> list[StreamOverview]:
    """Return active streams before archived ones; in each group pinned first, then by last activity.

    While no branch has moved, this takes one git process, and one `status` for each worktree.
    """
    streams = [stream for stream in list_streams(project) if include_archived or stream.is_active]
    return sort_stream_overviews(_build_overviews(project, streams))


def sort_stream_overviews(rows: Iterable[StreamOverview]) -> list[StreamOverview]:
    return sorted(rows, key=lambda row: get_stream_sort_key(row.stream, row.last_activity), reverse=True)


def get_stream_overview(project: Project, stream: Stream) -> StreamOverview:
    """Return the overview of `stream`. Of other streams, read only the branches, and only if necessary."""
    return _build_overviews(project, [stream], is_single=True)[0]


def _build_overviews(project: Project, streams: list[Stream], *, is_single: bool = False) -> list[StreamOverview]:
    directories = {s.id: s.directory for s in streams if s.workspace == Workspace.WORKTREE and s.directory}
    dirty_flags = map_in_background(is_dirty, list(directories.values()))
    rows = add_branch_statuses(project, [read_stored_overview(project, s) for s in streams], is_single=is_single)
    dirty_by_id = dict(zip(directories, dirty_flags, strict=True))
    for index, row in enumerate(rows):
        if dirty_by_id.get(row.stream.id) and refresh_display_file(scope := Scope(project, row.stream)):
            rows[index] = row._replace(progress=get_progress(scope))
    return [add_dirty_state(row, dirty_by_id.get(row.stream.id, False)) for row in rows]


def read_stored_overview(project: Project, stream: Stream) -> StreamOverview:
    """Return the part of the overview of `stream` that needs neither its branch nor `git status`.

    The worktree is assumed to be clean, which avoids a search for its task file.
    """
    scope = Scope(project, stream)
    blocker = next(iter(list_open_blockers(scope, 1)), None)
    problem = _detect_problem(project, stream) if stream.is_active else None
    is_worktree = stream.workspace == Workspace.WORKTREE
    progress = None if problem else get_progress(scope, ignore_ttl=is_worktree)
    return StreamOverview(stream, progress, blocker, get_activity_time(project, stream), problem)


def _detect_problem(project: Project, stream: Stream) -> StreamState | None:
    if is_creation_interrupted(project, stream.id):
        return StreamState.HALF_MADE
    if stream.workspace != Workspace.WORKTREE:
        return None
    if not stream.directory:
        return StreamState.MISSING
    # Without a valid .git file, git would report the status of the enclosing checkout.
    return None if os.path.isdir(resolve_linked_git_dir(stream.directory) or "") else StreamState.BROKEN


def add_dirty_state(row: StreamOverview, dirty: bool | None) -> StreamOverview:
    if dirty is None or row.problem in REPAIRABLE_STATES:
        return row._replace(problem=row.problem or StreamState.BROKEN)
    return row._replace(dirty=dirty)


def add_branch_statuses(
    project: Project, rows: list[StreamOverview], *, is_single: bool = False
) -> list[StreamOverview]:
    """Return `rows` with branch statuses and conflicts. `rows` has every active stream, or one if `is_single`."""
    streams = [row.stream for row in rows]
    if not project.git_dir or not project.is_present or all(s.workspace == Workspace.SHARED for s in streams):
        return rows
    repository, index = open_repository(project), project.store.index
    branches = read_stream_branches(index, repository, streams)
    diffs = _list_unmerged_diffs(streams, branches)
    conflicts: dict[str, list[Stream]] = {}
    if diffs and is_single:
        conflicts[diffs[0].stream_id] = _list_conflicting_streams(project, repository, diffs[0])
    elif diffs:
        by_id = {stream.id: stream for stream in streams}
        conflict_ids = find_stream_conflicts(index, repository, diffs)
        conflicts = {key: [by_id[other] for other in ids] for key, ids in conflict_ids.items()}
    return [_add_branch_status(row, branches.get(row.stream.id), conflicts.get(row.stream.id, [])) for row in rows]


def _list_conflicting_streams(project: Project, repository: Repository, diff: BranchDiff) -> list[Stream]:
    """Return the unmerged streams that conflict with `diff`. Compute a branch status only for conflicting ones."""
    index, stream_id = project.store.index, diff.stream_id
    other_streams = [s for s in list_streams(project, for_branch=True) if s.is_active and s.id != stream_id]
    diffs = [diff, *list_branch_diffs(index, repository, other_streams)]
    ids = find_stream_conflicts(index, repository, diffs, only_id=stream_id).get(stream_id, [])
    candidates = {stream.id: stream for key in ids if (stream := load_stream(project, key))}
    streams = list(candidates.values())
    unmerged_diffs = _list_unmerged_diffs(streams, read_stream_branches(index, repository, streams))
    return [candidates[other.stream_id] for other in unmerged_diffs]


def _list_unmerged_diffs(streams: list[Stream], branches: dict[str, StreamBranch]) -> list[BranchDiff]:
    active_ids = {stream.id for stream in streams if stream.is_active}
    return [
        BranchDiff(stream_id, tip, status.paths)
        for stream_id, (tip, status) in sorted(branches.items())
        if stream_id in active_ids and status and status.paths
    ]


def _add_branch_status(row: StreamOverview, branch: StreamBranch | None, conflicts: list[Stream]) -> StreamOverview:
    stream, status = row.stream, branch and branch.status
    if not branch and stream.workspace != Workspace.WORKTREE:
        return row
    if not status:
        missing_ref = StreamState.NO_BASE if branch else StreamState.NO_BRANCH
        problem = missing_ref if stream.is_active else None
        return row._replace(ahead=None, behind=None, problem=row.problem or problem)
    return row._replace(
        ahead=status.ahead,
        behind=status.behind,
        merged=status.is_merged,
        conflicts_with_base=bool(status.has_conflicts and stream.is_active),
        conflicting_streams=[other for other in conflicts if other.branch != stream.base],
    )
