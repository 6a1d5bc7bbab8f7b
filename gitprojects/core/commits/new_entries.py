"""Build worklog entries for new commits, with their scope and time."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.commits.classify import LocalCommit
from gitprojects.core.commits.rewrites import RewriteGraph
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope, resolve_scope
from gitprojects.core.model.stream import Stream, list_streams
from gitprojects.core.worklog.record import build_entry, derive_entry_id
from gitprojects.git import ref_signatures
from gitprojects.git.checkout import Checkout
from gitprojects.git.commit_graph import BlobChange, CommitGraph, GraphCommit
from gitprojects.git.worktree_files import read_registered_path
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry, get_tombstone_path
from gitprojects.store.store import Store
from gitprojects.text import replace_surrogates

_MAX_FILES = 1000
_MAX_PATH_BYTES = 200_000
_MAX_SUBJECT_LENGTH = 1000
_TIME_STEP_SECONDS = 0.001
_MAX_HOOK_DELAY_SECONDS = 60  # from a commit's date to its hook; a longer delay means an overridden date
_MAX_TIMESTAMP = 253_000_000_000  # within the year 9998


class CommitWithEntry(NamedTuple):
    """A new commit and its worklog entry."""

    local: LocalCommit
    scope: Scope
    time: str
    changes: list[BlobChange]
    entry: Entry


class CommitEntryBuilder:
    def __init__(self, project: Project, graph: CommitGraph, rewrites: RewriteGraph, branches: dict[str, str]) -> None:
        self._project, self._graph = project, graph
        self._rewrites, self._branches = rewrites, branches
        self._scope_resolver = CommitScopeResolver(project, graph.git_dir)
        self._time_allocator = CommitTimeAllocator(project.store)
        self._entries_by_hash: dict[str, Entry] = {}
        self.logged_commits: list[CommitWithEntry] = []
        self.new_entries: list[Entry] = []
        self.premature_entries: list[Entry] = []  # written before their commit's hook wrote its spool record

    def add_commits(self, commits: Sequence[LocalCommit], *, paused: bool) -> None:
        if not commits:
            return
        related = ((c.commit.hash, c.amended_hash, c.spool_record and c.spool_record.replaced_commit) for c in commits)
        hashes = [oid for versions in related for oid in versions if oid]
        query = Query(types=["commit"], commits=self._rewrites.list_sources(hashes))
        for entry in find_entries(self._project.store, query):
            self._entries_by_hash.update(dict.fromkeys(entry.hashes, entry))
        changes = self._graph.read_changes([local.commit.hash for local in commits])
        for local in commits:
            if local.amended_hash and not self._is_forking_amend(local, local.amended_hash):
                self._rewrites.add_replacement(local.amended_hash, local.commit.hash)
            if not paused:
                self._add_commit(local, changes[local.commit.hash])

    def _add_commit(self, local: LocalCommit, changes: list[BlobChange]) -> None:
        oid = local.commit.hash
        old_hashes = self._rewrites.list_earlier_versions(oid)
        ids = [derive_entry_id("commit", version) for version in (*old_hashes, oid)]
        if any(self._project.store.exists(get_tombstone_path(entry_id)) for entry_id in ids):
            return
        scope, time = self._scope_resolver.resolve_scope(local), self._time_allocator.allocate_time(local)
        self._discard_premature_entry(local, scope)
        entry = self._find_entry([oid, *old_hashes])
        if not entry:
            fields: dict[str, Any] = {"commit": oid, "branch": local.branch, "old_commits": old_hashes}
            fields |= build_file_fields(changes)
            summary = format_commit_summary(local.commit)
            entry = build_entry(scope, "commit", summary, fields, entry_id=ids[0], time=time)
            self.new_entries.append(entry)
        self._entries_by_hash[oid] = entry
        self.logged_commits.append(CommitWithEntry(local, scope, time, changes, entry))

    def _find_entry(self, versions: Sequence[str]) -> Entry | None:
        return next((self._entries_by_hash[oid] for oid in versions if oid in self._entries_by_hash), None)

    def _is_forking_amend(self, local: LocalCommit, old_hash: str) -> bool:
        """Return whether the amended commit `old_hash` is still on its entry's branch, which is not `local`'s."""
        entry = self._find_entry([old_hash, *self._rewrites.list_earlier_versions(old_hash)])
        entry_branch = entry and entry.get("branch")
        if not entry_branch or entry_branch == local.branch or entry_branch not in self._branches:
            return False
        return bool(self._graph.filter_reachable([self._branches[entry_branch]], [old_hash]))

    def _discard_premature_entry(self, local: LocalCommit, scope: Scope) -> None:
        """Discard an entry of `local` built from the reflog alone, without its tick, session or selected stream."""
        record = local.spool_record
        entry = record and self._entries_by_hash.get(record.replaced_commit or record.commit)
        if not record or not entry or not entry.path or entry.get("session") or len(entry.hashes) > 1:
            return
        if record.replaced_commit or record.session or entry.scope != scope.id:
            self.premature_entries.append(self._entries_by_hash.pop(entry.hashes[0]))


def format_commit_summary(commit: GraphCommit) -> str:
    return commit.subject[:_MAX_SUBJECT_LENGTH].strip() or "(no message)"


def build_file_fields(changes: Sequence[BlobChange]) -> dict[str, Any]:
    """Return as many paths of `changes` as fit in an entry, and the count of the rest."""
    paths = [replace_surrogates(change.path) for change in changes[:_MAX_FILES]]
    while len(ascii(paths)) > _MAX_PATH_BYTES:
        del paths[len(paths) // 2 :]
    return {"files": paths or None, "more_files": len(changes) - len(paths) or None}


class CommitTimeAllocator:
    """An allocator of sub-second commit times, since git's have a resolution of one second."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest_by_second: dict[int, float] = {}

    def allocate_time(self, local: LocalCommit) -> str:
        second = min(local.commit.commit_time, _MAX_TIMESTAMP)
        if 0 <= local.timestamp - second < _MAX_HOOK_DELAY_SECONDS:
            timestamp = local.timestamp
        else:
            timestamp = self._get_next_timestamp(second)
        # The last step of a second is reserved for the tasks that the commit finished.
        timestamp = min(timestamp, second + 1 - 2 * _TIME_STEP_SECONDS)
        self._latest_by_second[second] = max(timestamp, self._latest_by_second.get(second, 0))
        return clock.format_iso(timestamp)

    def _get_next_timestamp(self, second: int) -> float:
        """Return a time after all entries in `second`; a later entry's catch-up would have logged this commit."""
        if second not in self._latest_by_second:
            query = Query(since=clock.format_iso(second), until=clock.format_iso(second + 1))
            latest_entries = find_entries(self._store, query, 1)
            if not latest_entries:
                return second
            self._latest_by_second[second] = clock.parse_iso(latest_entries[0].time)
        return self._latest_by_second[second] + 2 * _TIME_STEP_SECONDS


def increment_time(time: str) -> str:
    return clock.format_iso(clock.parse_iso(time) + _TIME_STEP_SECONDS)


class CommitScopeResolver:
    def __init__(self, project: Project, git_dir: str) -> None:
        self._project, self._git_dir = project, git_dir
        self._projects_by_worktree: dict[str | None, Project] = {}

    def resolve_scope(self, local: LocalCommit) -> Scope:
        project = self._get_project(local.worktree)
        record = local.spool_record
        session, selection = (record.session, record.selection) if record else (None, None)
        worktree_root = project.current_worktree
        has_worktree = worktree_root and (worktree_root in project.worktrees.values() or os.path.isdir(worktree_root))
        if not has_worktree and (stream := self._streams_by_branch.get(local.branch)):
            return Scope(project, stream, session)
        return resolve_scope(project, worktree_root, session, selection)

    def _get_project(self, worktree: str | None) -> Project:
        """Return the project with `worktree` as its current checkout, which is None for an unknown worktree."""
        if worktree not in self._projects_by_worktree:
            project, git_dir, checkout = self._project, self._git_dir, None
            if worktree is not None:
                worktree_git_dir = ref_signatures.get_worktree_git_dir(git_dir, worktree)
                worktree_root = read_registered_path(worktree_git_dir) if worktree else project.root
                checkout = Checkout(worktree_root, worktree_git_dir, git_dir)
            self._projects_by_worktree[worktree] = Project(
                project.store, project.root, git_dir, current_checkout=checkout, settings=project.settings
            )
        return self._projects_by_worktree[worktree]

    @cached_property
    def _streams_by_branch(self) -> dict[str | None, Stream]:
        streams = sorted(list_streams(self._project), key=lambda stream: stream.is_active)
        return {s.branch: s for s in streams if s.branch and s.workspace != Workspace.SHARED}
