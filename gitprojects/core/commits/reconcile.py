"""Update the commit fields of entries after rewrites, squashes and resets."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gitprojects.core.commits.new_entries import build_file_fields, format_commit_summary
from gitprojects.core.commits.rewrites import RewriteGraph
from gitprojects.core.commits.scan import RefSnapshot
from gitprojects.core.commits.successors import GetLogTimes, find_successors
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import load_stream
from gitprojects.git.commit_graph import CommitGraph
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry

FieldUpdates = dict[str, Any]  # None removes a field


class CommitResolution(NamedTuple):
    commit: str
    squash_target: str | None = None
    is_unreachable: bool = False

    @property
    def final_hash(self) -> str:
        return self.squash_target or self.commit


class EntryReconciler:
    def __init__(
        self, project: Project, graph: CommitGraph, rewrites: RewriteGraph, snapshot: RefSnapshot, extra_tips: set[str]
    ) -> None:
        """Treat the commits that `extra_tips` reach as not dropped, although no git ref reaches them."""
        self._project, self._graph, self._rewrites = project, graph, rewrites
        self._snapshot, self._extra_tips = snapshot, extra_tips
        self.orphans: set[str] = set()

    def compute_updates(self, entries: Sequence[Entry]) -> list[FieldUpdates]:
        """Return the field updates for each of `entries`, which need not be stored yet."""
        resolver = CommitResolver(self._graph, self._rewrites, self._snapshot.tips, self._snapshot.branches)
        resolutions = resolver.resolve_entries(entries)
        dropped_ids: set[str] = set()
        if any(resolution.is_unreachable for resolution in resolutions):
            refs = self._graph.read_refs("refs/remotes", "refs/tags")
            remote_tips = [tip for ref, tip in refs.items() if ref.startswith("refs/remotes/")]
            unreachable = [resolution.final_hash for resolution in resolutions if resolution.is_unreachable]
            resolver.search_successors(unreachable, remote_tips, lambda hashes: self._get_log_times(entries, hashes))
            resolutions = resolver.resolve_entries(entries)
            dropped_ids = self._find_dropped_ids(entries, resolutions, refs)
        self.orphans = {resolution.final_hash for resolution in resolutions if resolution.is_unreachable}
        pairs = list(zip(entries, resolutions, strict=True))
        new_hashes = [resolution.commit for entry, resolution in pairs if resolution.commit != entry.get("commit")]
        files = {oid: build_file_fields(changes) for oid, changes in self._graph.read_changes(new_hashes).items()}
        updates = []
        for entry, resolution in pairs:
            fields = self._build_fields(entry, resolution, entry.id in dropped_ids, files)
            updates.append({key: value for key, value in fields.items() if value != entry.fields.get(key)})
        return updates

    def _get_log_times(self, entries: Sequence[Entry], hashes: Sequence[str]) -> dict[str, str]:
        stored_entries = find_entries(self._project.store, Query(types=["commit"], commits=hashes))
        return {
            oid: entry.time
            for entry in (*stored_entries, *entries)
            if entry.type == "commit"
            for oid in self._rewrites.list_later_versions(entry.hashes)
        }

    def _find_dropped_ids(
        self, entries: Sequence[Entry], resolutions: Sequence[CommitResolution], refs: dict[str, str]
    ) -> set[str]:
        """Return the ids of the `entries` whose unreachable commits no tag, remote branch or extra tip retains."""
        by_branch: dict[str | None, list[tuple[str, str]]] = {}
        for entry, resolution in zip(entries, resolutions, strict=True):
            if resolution.is_unreachable and entry.type == "commit" and not self._is_in_archived_stream(entry):
                by_branch.setdefault(entry.get("branch"), []).append((entry.id, resolution.final_hash))
        dropped_ids = set()
        for branch, unreachable in by_branch.items():
            # A branch's pushed copy only lags behind it; once the branch is deleted, it counts.
            upstream_suffix = f"/{branch}" if branch in self._snapshot.branches else "\0"
            retaining_tips = [
                tip
                for ref, tip in refs.items()
                if ref.startswith("refs/tags/") or not ref.endswith((upstream_suffix, "/HEAD"))
            ]
            # The branches reach none of them, but end the walk long before the root.
            tips = [*self._snapshot.tips, *self._extra_tips, *retaining_tips]
            reachable = self._graph.filter_reachable(tips, [oid for _, oid in unreachable])
            dropped_ids |= {entry_id for entry_id, oid in unreachable if oid not in reachable}
        return dropped_ids

    def _is_in_archived_stream(self, entry: Entry) -> bool:
        stream = load_stream(self._project, entry.scope) if entry.scope else None
        return bool(stream and not stream.is_active and not entry.fields.get("dropped"))

    def _build_fields(
        self, entry: Entry, resolution: CommitResolution, is_dropped: bool, files: dict[str, FieldUpdates]
    ) -> FieldUpdates:
        # Another kind of entry only links to a commit, so it also follows a squash.
        current_hash = resolution.commit if entry.type == "commit" else resolution.final_hash
        all_hashes = [*entry.hashes[1:], entry.hashes[0], *self._rewrites.list_earlier_versions(current_hash)]
        old_hashes = [oid for oid in dict.fromkeys(all_hashes) if oid != current_hash]
        fields: FieldUpdates = {"commit": current_hash, "old_commits": old_hashes or None}
        if entry.type != "commit":
            return fields
        fields |= {"squashed_into": resolution.squash_target, "dropped": is_dropped or None}
        old, new = self._graph.get_commit(entry.get("commit")), self._graph.get_commit(current_hash)
        if new and new != old:
            fields |= files[current_hash]
            if not old or old.subject != new.subject:
                fields["summary"] = format_commit_summary(new)
        return fields


class CommitResolver:
    def __init__(self, graph: CommitGraph, rewrites: RewriteGraph, tips: set[str], branches: dict[str, str]) -> None:
        self._graph, self._rewrites, self._tips, self._branches = graph, rewrites, tips, branches
        self._reachable: set[str] = set()
        self._reachable_by_branch: dict[str, set[str]] = {}

    def resolve_entries(self, entries: Sequence[Entry]) -> list[CommitResolution]:
        self._reachable |= self._graph.filter_reachable(self._tips, self._collect_related_hashes(entries))
        return [self._resolve_entry(entry) for entry in entries]

    def search_successors(self, unreachable: Iterable[str], remote_tips: Iterable[str], get_times: GetLogTimes) -> None:
        """Find successors of the `unreachable` commits by content, in the local history and under `remote_tips`."""
        self._reachable |= find_successors(self._graph, unreachable, self._tips, remote_tips, self._rewrites, get_times)

    def _collect_related_hashes(self, entries: Sequence[Entry]) -> set[str]:
        related: set[str] = set()
        queue = [oid for entry in entries for oid in (*entry.hashes, *_list_squash_targets(entry))]
        while queue:
            versions = set(self._rewrites.list_later_versions(queue)) - related
            related |= versions
            queue = self._rewrites.list_squash_targets(versions)
        return related

    def _resolve_entry(self, entry: Entry) -> CommitResolution:
        current_hash, *old_hashes = entry.hashes
        versions = self._rewrites.list_later_versions([*old_hashes, current_hash])
        if reachable := [oid for oid in versions if oid in self._reachable]:
            return CommitResolution(self._select_version(reachable, entry.get("branch")))
        latest_hash = self._get_latest_version(current_hash)
        targets = [*_list_squash_targets(entry), *self._rewrites.list_squash_targets(versions)]
        visited, last_target = set(versions), None
        while targets := [oid for oid in targets if oid not in visited]:
            versions = self._rewrites.list_later_versions(targets)
            if reachable := [oid for oid in versions if oid in self._reachable]:
                return CommitResolution(latest_hash, self._select_version(reachable, entry.get("branch")))
            visited.update(versions)
            last_target, targets = versions[-1], self._rewrites.list_squash_targets(versions)
        return CommitResolution(latest_hash, last_target, is_unreachable=True)

    def _get_latest_version(self, oid: str) -> str:
        """Return the last version of the unreachable `oid`, ignoring a rewrite that was undone earlier."""
        changed = self._rewrites.changed
        return self._rewrites.list_later_versions([oid])[-1] if oid in changed else oid

    def _select_version(self, reachable: list[str], branch: str | None) -> str:
        """Return the latest of `reachable`, preferring `branch` so that a copy on another does not get the entry."""
        if len(reachable) == 1 or not branch or branch not in self._branches:
            return reachable[-1]
        if branch not in self._reachable_by_branch:
            self._reachable_by_branch[branch] = self._graph.filter_reachable([self._branches[branch]], self._reachable)
        return ([oid for oid in reachable if oid in self._reachable_by_branch[branch]] or reachable)[-1]


def _list_squash_targets(entry: Entry) -> list[str]:
    target = entry.get("squashed_into")
    return [target] if target else []
