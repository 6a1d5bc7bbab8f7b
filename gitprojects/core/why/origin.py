"""Find the logged commits that a commit originates from, even if a merge gave it a new hash."""

from collections.abc import Sequence
from typing import NamedTuple

from gitprojects import clock
from gitprojects.git import blame
from gitprojects.git.blame import BlameLine, CommitSummary, LineChange
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry
from gitprojects.store.store import Store
lazy from gitprojects.core.model.enums import MergeMethod

_MAX_FILES = 200
_MAX_CANDIDATES = 300
# Tolerates changes from conflict resolution or a reviewer's suggestions.
_MIN_OVERLAP_RATIO = 0.6


class CommitOrigin(NamedTuple):
    found_by: str  # how it was found: hash, merge, content or message
    entries: list[Entry]  # newest first, all of one stream


def find_commit_origin(store: Store, directory: str, commit: CommitSummary) -> CommitOrigin | None:
    origin = _find_logged_commits(store, directory, commit)
    return origin and _add_squashed_commits(store, origin)


def _find_logged_commits(store: Store, directory: str, commit: CommitSummary) -> CommitOrigin | None:
    entries = find_entries(store, Query(commits=[commit.hash], deduplicate_rollups=True))
    commit_entries = [entry for entry in entries if entry.type == "commit"]
    if stream_entries := [entry for entry in commit_entries if entry.scope]:
        return CommitOrigin("hash", [entry for entry in stream_entries if entry.scope == stream_entries[0].scope])
    return (
        _find_stream_merge(store, entries)
        or _find_external_merge(store, directory, commit, commit_entries[-1].time if commit_entries else None)
        or (CommitOrigin("hash", commit_entries) if commit_entries else None)
    )


def narrow_origin(directory: str, origin: CommitOrigin, path: str, line: BlameLine | None) -> CommitOrigin:
    """Return `origin` with only the squashed commits that changed `path` or added `line`, if any did."""
    entries = [e for e in origin.entries if path in e.fields.get("files", ())] or origin.entries
    if line and len(entries) > 1:
        hashes = blame.filter_existing_commits(directory, [oid for entry in entries for oid in entry.hashes])
        changes = blame.read_line_changes(directory, hashes, [path])
        line_hashes = {oid for oid in changes if blame.has_added_line(changes[oid], line.text)}
        line_entries = [entry for entry in entries if not line_hashes.isdisjoint(entry.hashes)]
        entries = line_entries[:1] or entries
    return origin._replace(entries=entries)


def _add_squashed_commits(store: Store, origin: CommitOrigin) -> CommitOrigin:
    """Return `origin` with the commits that a rebase squashed into its entries."""
    hashes = [oid for entry in origin.entries for oid in entry.hashes]
    query = Query([origin.entries[0].scope], ("commit",), squashed_into=hashes)
    entries = {entry.id: entry for entry in (*origin.entries, *find_entries(store, query))}
    return origin._replace(entries=sorted(entries.values(), key=lambda e: e.time, reverse=True))


def _find_stream_merge(store: Store, entries: Sequence[Entry]) -> CommitOrigin | None:
    for finish in entries:
        has_own_commit = finish.get("method") in (MergeMethod.SQUASH, MergeMethod.MERGE)
        if finish.type == "finish" and has_own_commit:
            hashes = finish.fields.get("commits", [])
            commits = find_entries(store, Query([finish.stream], ("commit",), commits=hashes))
            return CommitOrigin("merge", commits or [finish])  # a deleted stream leaves only its rollups
    return None


def _find_external_merge(
    store: Store, directory: str, commit: CommitSummary, log_time: str | None
) -> CommitOrigin | None:
    """Match `commit` by content or message, as needed after a squash or rebase by plain git or on a forge."""
    paths = blame.list_commit_files(directory, commit.hash)[:_MAX_FILES]
    if not paths:
        return None
    # A later cherry-pick into a stream is not a source. The margin allows for a forge's clock skew.
    until = log_time or clock.format_iso(min(commit.commit_time, clock.get_time()) + 5 * clock.MINUTE)
    query = Query(store.list_stream_ids(), ("commit",), until=until, files=paths)
    candidates = find_entries(store, query, _MAX_CANDIDATES)
    existing_hashes = blame.filter_existing_commits(directory, [entry.get("commit") or "" for entry in candidates])
    unmerged_hashes = blame.filter_unreachable_commits(directory, commit.hash, existing_hashes)
    if unmerged_hashes:
        changes = blame.read_line_changes(directory, [commit.hash, *unmerged_hashes], paths)
        if entries := _match_by_content(changes.pop(commit.hash), candidates, changes):
            return CommitOrigin("content", entries)
    pruned_entries = [entry for entry in candidates if entry.get("commit") not in existing_hashes]
    entries = _match_by_message(commit, pruned_entries)
    return CommitOrigin("message", entries) if entries else None


def _match_by_content(
    expected: set[LineChange], candidates: Sequence[Entry], changes: dict[str, set[LineChange]]
) -> list[Entry]:
    by_stream: dict[str | None, list[tuple[Entry, set[LineChange]]]] = {}
    for entry in candidates:
        entry_changes = changes.get(entry.get("commit") or "", set())
        if entry_changes and entry_changes == expected:
            return [entry]
        if entry_changes & expected:
            by_stream.setdefault(entry.scope, []).append((entry, entry_changes))
    best_entries: list[Entry] = []
    best_ratio = 0.0
    for pairs in by_stream.values():
        ratio = len(expected & set().union(*(entry_changes for _, entry_changes in pairs))) / len(expected)
        # One common line in a large commit of the stream is chance, not a merge.
        is_merged = any(len(entry_changes & expected) >= len(entry_changes) / 2 for _, entry_changes in pairs)
        if is_merged and ratio >= _MIN_OVERLAP_RATIO and ratio > best_ratio:
            best_entries, best_ratio = [entry for entry, _ in pairs], ratio
    return best_entries


def _match_by_message(commit: CommitSummary, candidates: Sequence[Entry]) -> list[Entry]:
    """Return the pruned `candidates` whose hash or subject the message of the squash `commit` lists."""
    lines = {line.strip().removeprefix("* ").removeprefix("commit ") for line in commit.message.split("\n")}
    lines.add(commit.subject.rpartition(" (#")[0])
    matches = [entry for entry in candidates if lines.intersection((entry.summary, *entry.hashes))]
    return [entry for entry in matches if entry.scope == matches[0].scope]
