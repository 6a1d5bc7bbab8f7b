"""Summaries of the changes that a sync transfers."""

from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects.store.entry import Entry, parse_entry
from gitprojects.store.frontmatter import InvalidDocumentError
from gitprojects.store.store import PROJECT_FILE
from gitprojects.store.sync.layout import ENTRY, PLAN, RECORD, TOMBSTONE, classify_path, parse_stream_id
from gitprojects.store.sync.objects import ObjectStore, TreeChanges


class SyncSummary(NamedTuple):
    """The changes transferred in one direction."""

    changes: TreeChanges
    revision_count: int = 0

    @classmethod
    def from_push(cls, changes: TreeChanges) -> SyncSummary:
        """Return the summary of pushing `changes`. A push contains one revision of each changed plan."""
        return cls(changes, sum(classify_path(path) == PLAN for path, blob in changes.items() if blob))

    def combine(self, other: SyncSummary) -> SyncSummary:
        return SyncSummary(self.changes | other.changes, self.revision_count + other.revision_count)

    def count_by_kind(self) -> dict[str, int]:
        kinds = Counter(classify_path(path) for path, blob in self.changes.items() if blob)
        has_project = int(PROJECT_FILE in self.changes)
        written_files = {(parse_stream_id(p), p.rpartition("/")[2]) for p, b in self.changes.items() if b}
        removed_paths = [
            path
            for path, blob in self.changes.items()
            if not blob and (parse_stream_id(path), path.rpartition("/")[2]) not in written_files
        ]
        return {
            "project": has_project,
            "streams": kinds[RECORD] - has_project,
            "plans": kinds[PLAN],
            "revisions": self.revision_count,
            "entries": kinds[ENTRY],
            "removals": len(removed_paths),
            "tombstones": kinds[TOMBSTONE],
        }

    def list_latest_entries(self, objects: ObjectStore, count: int) -> list[Entry]:
        paths = [path for path, blob in self.changes.items() if blob and classify_path(path) == ENTRY]
        entries = []
        for path in sorted(paths, key=lambda path: path.rpartition("/")[2], reverse=True)[:count]:
            with suppress(InvalidDocumentError):
                data = objects.read(self.changes[path] or "")
                entries.append(parse_entry(data, path, parse_stream_id(path), path))
        entry_ids = {entry.id for entry in entries}
        return [entry for entry in entries if entry.get("rollup_of") not in entry_ids]


class SyncResult(NamedTuple):
    address: str
    project_id: str  # on the remote
    received: SyncSummary
    sent: SyncSummary
    conflicts: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "remote": self.address,
            "id": self.project_id,
            "received": self.received.count_by_kind(),
            "sent": self.sent.count_by_kind(),
            "conflicts": self.conflicts,
        }
