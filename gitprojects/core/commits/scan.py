"""Scan a repository's refs, reflogs and spool records for changes."""

import os
import time
from collections.abc import Container
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.git import ref_signatures, reflogs
from gitprojects.git.commit_graph import CommitGraph
from gitprojects.git.ref_signatures import RefSignatures, get_rebasing_branch
from gitprojects.git.reflogs import ReflogEntry
from gitprojects.git.spool import SpoolRecord, read_spool_records
from gitprojects.git.state_directory import get_state_directory

# Seconds, for a command and for the background catch-up.
_HOOK_DELAYS = frozendict({False: 0.1, True: 3})  # from a commit to the start of its hook
_SCAN_TIMEOUTS = frozendict({False: 1, True: 5})


class HeadState(NamedTuple):
    commit: str | None = None
    branch: str | None = None
    reflog_cursor: list[str] = []  # noqa: RUF012 - never changed in place


class RefSnapshot(NamedTuple):
    """The state of the repository's refs at the end of a catch-up."""

    since: int  # commits older than this are not logged
    branches: dict[str, str]
    heads: dict[str, HeadState]
    orphans: dict[str, float]  # when each became unreachable; its successor may still be fetched
    pending_squashes: dict[str, list[str]]  # by the commit that `merge --squash` was run on

    @classmethod
    def from_json(cls, state: Any) -> RefSnapshot:
        snapshot = cls(*state)
        return snapshot._replace(heads={name: HeadState(*head) for name, head in snapshot.heads.items()})

    @property
    def tips(self) -> set[str]:
        """The tips that keep commits reachable: the branches and each detached HEAD."""
        detached_heads = (head.commit for head in self.heads.values() if not head.branch)
        return {*self.branches.values(), *filter(None, detached_heads)}


class ReflogSegment(NamedTuple):
    """The new moves of one worktree's HEAD, or of one branch."""

    worktree: str | None
    branch: str | None  # after the last move
    moves: list[ReflogEntry]
    updated_at: float = 0

    def list_branches(self) -> list[str | None]:
        """Return the branch that HEAD was on after each move."""
        branches = [self.branch]
        for move in self.moves[:0:-1]:
            branches.append(move.get_previous_branch(branches[-1]))
        return branches[::-1]


class RepositoryScan(NamedTuple):
    signatures: RefSignatures
    before: RefSnapshot
    after: RefSnapshot
    reflogs: list[ReflogSegment]  # worktrees first
    spool_records: list[SpoolRecord]  # those that this catch-up consumes
    deferred_worktrees: set[str]  # worktrees with unread changes, such as one in a rebase

    @property
    def checkpoint_signatures(self) -> RefSignatures:
        return self.signatures._replace(heads=self.signatures.heads | dict.fromkeys(self.deferred_worktrees, "unread"))


def read_baseline(git_dir: str) -> tuple[RefSignatures, RefSnapshot]:
    signatures = ref_signatures.read_ref_signatures(git_dir)
    branches = CommitGraph(git_dir).read_branches()
    graphs = {name: CommitGraph(ref_signatures.get_worktree_git_dir(git_dir, name)) for name in signatures.heads}
    heads = {name: HeadState(*graph.read_head(), reflogs.read_head_cursor(graph)) for name, graph in graphs.items()}
    return signatures, RefSnapshot(int(clock.get_time()), branches, heads, {}, {})


def scan_repository(
    git_dir: str, signatures: RefSignatures, snapshot: RefSnapshot, is_background: bool
) -> RepositoryScan:
    """Return the changes since `snapshot`. Defer a worktree where git or a hook is still busy at the timeout."""
    deadline = time.monotonic() + _SCAN_TIMEOUTS[is_background]
    while True:
        scan = _scan_once(git_dir, signatures, snapshot)
        busy_worktrees = _find_busy_worktrees(git_dir, scan)
        if time.monotonic() > deadline or not (busy_worktrees or _is_awaiting_hook(git_dir, scan, is_background)):
            return _defer_worktrees(scan, busy_worktrees)
        time.sleep(0.2 if is_background else 0.02)


def _scan_once(git_dir: str, old_signatures: RefSignatures, snapshot: RefSnapshot) -> RepositoryScan:
    signatures = ref_signatures.read_ref_signatures(git_dir)
    graph = CommitGraph(git_dir)
    branches = graph.read_branches()
    heads, logs, rebasing, finishing = {}, [], set(), set()
    for name, signature in signatures.heads.items():
        head = heads[name] = snapshot.heads.get(name, HeadState())
        if signature == old_signatures.heads.get(name) and head.reflog_cursor:
            continue
        worktree_git_dir = ref_signatures.get_worktree_git_dir(git_dir, name)
        if ref_signatures.is_rebasing(worktree_git_dir):
            rebasing.add(name)
        moves = reflogs.read_head_reflog(CommitGraph(worktree_git_dir), head.reflog_cursor)
        if name in rebasing and _has_rebase_ended(moves):
            finishing.add(name)
        heads[name], moves = _read_head(CommitGraph(worktree_git_dir), head, moves, name in rebasing)
        logs.append(ReflogSegment(name, heads[name].branch, moves, ref_signatures.get_signature_timestamp(signature)))
    logs += _read_branch_reflogs(graph, snapshot, branches)
    records = [r for r in read_spool_records(git_dir) if not (r.worktree in rebasing and r.is_from_rebase)]
    after = snapshot._replace(branches=branches, heads=heads)
    return _defer_worktrees(RepositoryScan(signatures, snapshot, after, logs, records, rebasing), finishing)


def _has_rebase_ended(moves: list[ReflogEntry]) -> bool:
    """Return whether the last rebase in `moves` ended. Its branch moves before the hook spools the rewrites."""
    kinds = (move.kind for move in reversed(moves))
    return next((k for k in kinds if k in ("start", "finish", "abort")), "start") != "start"


def _read_head(
    graph: CommitGraph, previous: HeadState, moves: list[ReflogEntry], is_rebasing: bool
) -> tuple[HeadState, list[ReflogEntry]]:
    commit, branch = graph.read_head()
    if is_rebasing:
        # A rebase is read after it ends, since it may yet be aborted.
        start = max((index for index, move in enumerate(moves) if move.kind == "start"), default=None)
        if start is not None:
            commit, moves = moves[start].old, moves[:start]
            name = get_rebasing_branch(graph.git_dir)
            branch = None if name == "detached HEAD" else name
        elif not moves:
            return previous, []
    head = HeadState(commit, branch, reflogs.build_reflog_cursor(moves, previous.reflog_cursor))
    if commit and commit != previous.commit and not moves and _has_no_reflog(graph):
        return head, [ReflogEntry(previous.commit, commit, 0, reflogs.NO_REFLOG_MESSAGE)]
    return head, moves


def _has_no_reflog(graph: CommitGraph) -> bool:
    return not reflogs.read_head_cursor(graph) and not graph.is_bare()


def _read_branch_reflogs(graph: CommitGraph, snapshot: RefSnapshot, branches: dict[str, str]) -> list[ReflogSegment]:
    """Return the new moves of `branches`, which cover removed worktrees and tools that do not move HEAD."""
    tips = snapshot.tips
    logs = []
    for branch, tip in branches.items():
        previous_tips = {snapshot.branches[branch]} if branch in snapshot.branches else tips
        if tip not in previous_tips:
            logs.append(ReflogSegment(None, branch, reflogs.read_branch_reflog(graph, branch, previous_tips)))
    return logs


def _is_awaiting_hook(git_dir: str, scan: RepositoryScan, is_background: bool) -> bool:
    """Return whether a commit is so recent that its hook may still record its session or replace it."""
    spooled_hashes = {record.commit for record in scan.spool_records}
    return os.path.exists(f"{get_state_directory(git_dir)}/hook") and any(
        move.kind in ("commit", "amend")
        and move.new not in spooled_hashes
        and 0 <= time.time() - log.updated_at < _HOOK_DELAYS[is_background]
        for log in scan.reflogs
        for move in log.moves[-1:]
    )


def _find_busy_worktrees(git_dir: str, scan: RepositoryScan) -> set[str]:
    """Return the worktrees that changed during `scan`, or whose hook is still ticking."""
    current_signatures = ref_signatures.read_ref_signatures(git_dir).heads
    changed = {name for name, signature in current_signatures.items() if signature != scan.signatures.heads.get(name)}
    return changed | {record.worktree for record in scan.spool_records if record.is_being_written}


def _defer_worktrees(scan: RepositoryScan, worktrees: set[str]) -> RepositoryScan:
    """Return `scan` without the changes of `worktrees` and their branches."""
    if not worktrees:
        return scan
    before, after = scan.before, scan.after
    # A busy worktree may have been on any branch, and a branch's own reflog omits rebase steps.
    idle_worktrees = {*before.heads, *after.heads, *(record.worktree for record in scan.spool_records)} - worktrees
    branches = {*before.branches, *after.branches} - _collect_branches(scan, idle_worktrees)
    branches |= _collect_branches(scan, worktrees)
    heads = _restore_keys(before.heads, after.heads, worktrees)
    return scan._replace(
        after=after._replace(heads=heads, branches=_restore_keys(before.branches, after.branches, branches)),
        reflogs=[
            log
            for log in scan.reflogs
            if log.worktree not in worktrees and (log.worktree is not None or log.branch not in branches)
        ],
        spool_records=[record for record in scan.spool_records if record.worktree not in worktrees],
        deferred_worktrees=scan.deferred_worktrees | worktrees,
    )


def _collect_branches(scan: RepositoryScan, worktrees: set[str]) -> set[str]:
    """Return the branches that `scan` shows as checked out in `worktrees` at any time."""
    snapshots = (scan.before, scan.after)
    names = [snapshot.heads[name].branch for snapshot in snapshots for name in worktrees & snapshot.heads.keys()]
    names += [record.branch for record in scan.spool_records if record.worktree in worktrees]
    for log in scan.reflogs:
        if log.worktree in worktrees:
            names += log.list_branches()
    return set(filter(None, names))


def _restore_keys[T](old: dict[str, T], new: dict[str, T], keys: Container[str]) -> dict[str, T]:
    updated = {key: value for key, value in new.items() if key not in keys}
    return updated | {key: value for key, value in old.items() if key in keys}
