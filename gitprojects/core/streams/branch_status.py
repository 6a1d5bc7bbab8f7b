"""The status of a stream's branch relative to its base: ahead, behind, merged or conflicting."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import Repository, open_repository
from gitprojects.core.model.stream import Stream
from gitprojects.core.streams.conflicts import BranchDiff
from gitprojects.git import branches
from gitprojects.git.branches import resolve_commit
from gitprojects.git.merge_tree import (
    TrialMerge,
    find_outdated_paths,
    list_commit_paths,
    read_path_statuses,
    read_path_statuses_batch,
    resolve_tree,
    try_merges,
)
from gitprojects.git.parallel import map_in_background
from gitprojects.git.run import GitError
from gitprojects.store.index import Index

# The maximum number of base commits that are tested for being the squash or rebase of a stream.
_MAX_MERGE_CANDIDATES = 100
# Reflog subjects under which a branch only follows commits that were created elsewhere.
_UPSTREAM_UPDATE_PATTERN = re.compile(r"(?i)rebase|pull|fetch|branch:|merge .*: fast-forward")
_STATUS_CACHE = "stream-standings"
_PATHS_CACHE = "stream-paths"


class BranchStatus(NamedTuple):
    ahead: int
    behind: int
    is_merged: bool
    has_conflicts: bool | None  # with the base; None if the trial merge failed
    paths: dict[str, str]  # what the stream changes: git's status letter by path


class StreamBranch(NamedTuple):
    tip: str
    status: BranchStatus | None  # None if its base does not exist


class _StatusQuery(NamedTuple):
    stream: Stream
    base: str
    tip: str

    @property
    def key(self) -> str:
        return f"{self.base} {self.tip} {self.stream.start}"


def get_branch_status(project: Project, stream: Stream) -> BranchStatus | None:
    """Return the uncached status of `stream`, or None if its branch or base does not exist."""
    if not stream.branch or not project.git_dir:
        return None
    repository = open_repository(project)
    tip, base = repository.get_tip(stream.branch), repository.resolve_base(stream.base_ref)
    return compute_branch_status(repository, stream, base, tip.commit) if tip and base else None


def is_stream_merged(project: Project, stream: Stream) -> bool:
    """Return whether `stream` has commits, and its base received all of them by merge, squash or rebase."""
    status = get_branch_status(project, stream)
    return bool(status and status.is_merged)


def compute_branch_status(repository: Repository, stream: Stream, base: str, tip: str) -> BranchStatus:
    directory = repository.directory
    ahead, behind = (0, 0) if base == tip else branches.count_ahead_behind(directory, base, tip)
    if not ahead:
        return BranchStatus(0, behind, _has_local_commits(repository, stream, tip), False, {})
    paths = read_path_statuses(directory, base, tip)
    if not paths:
        # After a squash, merging the base back in leaves commits that change nothing.
        local_tip = branches.find_last_branch_commit(directory, base, tip)
        is_merged = bool(
            local_tip and local_tip != tip and compute_branch_status(repository, stream, base, local_tip).is_merged
        )
        return BranchStatus(ahead, behind, is_merged, False, {})
    if not behind:
        return BranchStatus(ahead, 0, False, False, paths)
    candidates = {base: resolve_tree(directory, base), **_find_merge_candidates(directory, base, tip, set(paths))}
    results = try_merges(directory, repository.git_dir, [(commit, tip) for commit in candidates])
    # A file that was added before a squash and removed after it is in no trial's result.
    if any(map(_is_noop_merge, results, candidates.values(), strict=True)) and (
        find_outdated_paths(directory, base, tip) <= paths.keys()
    ):
        return BranchStatus(ahead, behind, True, False, {})
    return BranchStatus(ahead, behind, False, None if not results[0] else not results[0].is_clean, paths)


def _is_noop_merge(result: TrialMerge | None, tree: str) -> bool:
    return result is not None and result.is_clean and result.tree == tree


def _find_merge_candidates(directory: str, base: str, tip: str, paths: set[str]) -> dict[str, str]:
    """Return the trees, by commit, of the commits of `base` at which it had changed every one of `paths`.

    If the stream was squashed or rebased in, merging it into one of them changes nothing,
    whatever the base did to those files later.
    """
    remaining_paths = set(paths)
    candidates = []
    for change in list_commit_paths(directory, tip, base):
        remaining_paths -= change.paths
        if not remaining_paths and change.paths & paths:
            candidates.append(change)
    # A squash touches exactly the stream's paths, and a rebased commit no others.
    candidates.sort(key=lambda change: (change.paths != paths, not change.paths <= paths))
    return {change.commit: change.tree for change in candidates[:_MAX_MERGE_CANDIDATES]}


def _has_local_commits(repository: Repository, stream: Stream, tip: str) -> bool:
    """Return whether the reflog of a branch that its base contains shows commits, rather than only updates."""
    directory = repository.directory
    reflog = branches.read_ref_updates(repository.git_dir, branches.HEADS + (stream.branch or ""))
    first_commit, start = reflog[0].commit if reflog else tip, stream.start
    # The branch may have started with commits from a remote, or with commits older than the reflog.
    has_local = bool(
        start and first_commit != start and branches.get_merge_base(directory, first_commit, start) == start
    )
    by_commit: dict[str, bool] = {}
    for commit, subject in reflog:
        if commit in by_commit:
            has_local = by_commit[commit]
        elif subject.startswith(("reset:", "branch: Reset")):
            has_local = False
        elif not _UPSTREAM_UPDATE_PATTERN.match(subject) and (by_commit or subject.startswith("commit")):
            has_local = True
        by_commit[commit] = has_local
    return has_local


def read_stream_branches(index: Index, repository: Repository, streams: Sequence[Stream]) -> dict[str, StreamBranch]:
    """Return the tip and status of each of `streams` that has a branch, by stream id."""
    tips = _get_branch_tips(repository, streams)
    queries = _build_queries(repository, streams, tips)
    statuses = _run_queries(index, repository, queries) if queries else {}
    return {stream_id: StreamBranch(tip, statuses.get(stream_id)) for stream_id, tip in tips.items()}


def list_branch_diffs(index: Index, repository: Repository, streams: Sequence[Stream]) -> list[BranchDiff]:
    """Return the changed paths of `streams`, even merged ones. Much cheaper than a status after a base has moved."""
    queries = _build_queries(repository, streams, _get_branch_tips(repository, streams))
    cached_values: dict[str, list[Any]] = index.get_cached(_PATHS_CACHE, "", {})
    if uncached_queries := [q for q in queries if cached_values.get(q.stream.id, [None])[0] != q.key]:
        results = read_path_statuses_batch(repository.directory, [(q.base, q.tip) for q in uncached_queries])
        cached_values |= {q.stream.id: [q.key, paths] for q, paths in zip(uncached_queries, results, strict=True)}
        index.set_cached(_PATHS_CACHE, "", cached_values)
    return [BranchDiff(q.stream.id, q.tip, paths) for q in queries if (paths := cached_values[q.stream.id][1])]


def _build_queries(repository: Repository, streams: Sequence[Stream], tips: dict[str, str]) -> list[_StatusQuery]:
    resolve_base = cache(repository.resolve_base)
    return [
        _StatusQuery(stream, base, tips[stream.id])
        for stream in streams
        if stream.id in tips and (base := resolve_base(stream.base_ref))
    ]


def _get_branch_tips(repository: Repository, streams: Sequence[Stream]) -> dict[str, str]:
    return {stream.id: tip for stream in streams if (tip := _get_tip(repository, stream))}


def _get_tip(repository: Repository, stream: Stream) -> str | None:
    if stream.branch:
        tip = repository.get_tip(stream.branch)
        if not tip and not stream.path:
            tip = repository.get_remote_tip(stream.branch)
        return tip.commit if tip else None
    if stream.workspace == Workspace.WORKTREE and stream.directory:  # adopted on a detached HEAD
        return resolve_commit(stream.directory, "HEAD")
    return None


def _run_queries(index: Index, repository: Repository, queries: Sequence[_StatusQuery]) -> dict[str, BranchStatus]:
    cached_values: dict[str, list[Any]] = index.get_or_compute(_STATUS_CACHE, "", dict)
    statuses, uncached_queries = {}, []
    for query in queries:
        key, *status = cached_values.get(query.stream.id, [None])
        if key == query.key:
            statuses[query.stream.id] = BranchStatus(*status)
        else:
            uncached_queries.append(query)
    results = map_in_background(partial(_run_query, repository), uncached_queries)
    for query, result in zip(uncached_queries, results, strict=True):
        if result:
            statuses[query.stream.id] = result
            if result.has_conflicts is not None:
                cached_values[query.stream.id] = [query.key, *result]
    if uncached_queries:
        index.set_cached(_STATUS_CACHE, "", cached_values)
    return statuses


def _run_query(repository: Repository, query: _StatusQuery) -> BranchStatus | None:
    try:
        return compute_branch_status(repository, *query)
    except GitError:  # a corrupt branch must not hide the others
        return None
