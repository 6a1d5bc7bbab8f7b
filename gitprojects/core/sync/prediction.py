"""The post-merge changes of `SyncRound.receive`, simulated on trees for the counts of a dry run."""

from collections.abc import Iterator
from contextlib import suppress

from gitprojects.core.plans.remove import find_automatic_entries, find_plan_entries
from gitprojects.core.sync.alignment import Alignment
from gitprojects.core.sync.merge import TreeMergeResult
from gitprojects.core.sync.project_matching import ProjectIdentity
from gitprojects.store import frontmatter
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry, get_tombstone_path, parse_entry
from gitprojects.store.frontmatter import Fields, InvalidDocumentError
from gitprojects.store.record_identity import parse_document_leniently
from gitprojects.store.store import PROJECT_FILE, Store, get_record_path
from gitprojects.store.sync.apply import find_duplicates
from gitprojects.store.sync.layout import ENTRY, classify_path, get_file_id, has_conflict_markers, parse_stream_id
from gitprojects.store.sync.objects import ObjectStore, TreeChanges


class SyncPrediction:
    """A simulated sync. `tree` is the tree that it would push."""

    def __init__(
        self,
        store: Store,
        objects: ObjectStore,
        identity: ProjectIdentity,
        alignment: Alignment,
        merge: TreeMergeResult,
    ) -> None:
        self._store, self._objects, self._alignment = store, objects, alignment
        self.tree = objects.update_tree(alignment.trees.ours, merge.changes)
        self._purge_plans()
        self._purge_entries(merge.changes)
        recorded = self._read_fields(PROJECT_FILE).get("conflicts")
        paths = dict.fromkeys([*(recorded if isinstance(recorded, list) else []), *merge.content_merges])
        conflicts = [p for p in map(str, paths) if classify_path(p) and has_conflict_markers(self._read_file(p))]
        fields = {"id": identity.id, "root_commit": identity.root_commit}
        self._update_fields(PROJECT_FILE, {**fields, "conflicts": conflicts or None})

    def _purge_plans(self) -> None:
        for stream_id, plan_id in self._alignment.removed_plans:
            automatic_entries = find_automatic_entries(self._store, stream_id, plan_id)
            for entry in find_plan_entries(self._store, stream_id, plan_id):
                path = self._map_path(entry.path)
                if entry in automatic_entries:
                    tombstone = self._objects.write(frontmatter.render_document({"id": entry.id}))
                    self._apply_changes({path: None, get_tombstone_path(entry.id): tombstone})
                else:
                    self._update_fields(path, {"plan": None})
            # The merge may have selected a new plan with the same id.
            record = self._map_path(get_record_path(stream_id))
            theirs = self._objects.find_blob(self._alignment.trees.theirs, record)
            their_fields = parse_document_leniently(self._objects.read(theirs)).fields if theirs else {}
            if self._read_fields(record).get("current_plan") == plan_id:
                self._update_fields(record, {"current_plan": their_fields.get("current_plan")})

    def _purge_entries(self, incoming: TreeChanges) -> None:
        """Drop the entries that have a tombstone, and the duplicates of incoming entries."""
        removed_ids = set(map(get_file_id, self._objects.list_names(self.tree, "removed")))
        incoming_ids = {
            path: get_file_id(path).rpartition("-")[2]
            for path, blob in incoming.items()
            if blob and classify_path(path) == ENTRY
        }
        ids = list(removed_ids.union(incoming_ids.values()))
        local_entries = find_entries(self._store, Query(ids=ids)) if ids else []
        existing_ids = removed_ids.union(entry.id for entry in local_entries)
        paths = {self._map_path(entry.path) for entry in local_entries}
        paths.update(path for path, entry_id in incoming_ids.items() if entry_id in existing_ids)
        entries = list(self._parse_entries(paths))
        self._apply_changes({entry.path: None for entry in entries if entry.id in removed_ids})
        retained = [entry for entry in entries if entry.id not in removed_ids]
        for original, fields, duplicates in find_duplicates(retained):
            self._update_fields(original.path, fields)
            self._apply_changes({entry.path: None for entry in duplicates})

    def _parse_entries(self, paths: set[str]) -> Iterator[Entry]:
        for path in paths:
            with suppress(InvalidDocumentError):
                if data := self._read_file(path):
                    yield parse_entry(data, path, parse_stream_id(path), path)

    def _map_path(self, path: str) -> str:
        for rename in self._alignment.renames:
            path = rename.map_path(path)
        return path

    def _read_file(self, path: str) -> bytes:
        blob = self._objects.find_blob(self.tree, path)
        return self._objects.read(blob) if blob else b""

    def _read_fields(self, path: str) -> Fields:
        return parse_document_leniently(self._read_file(path)).fields

    def _update_fields(self, path: str, fields: Fields) -> None:
        if fields and (data := self._read_file(path)):
            self._apply_changes({path: self._objects.write(frontmatter.rewrite_document(data, path, fields))})

    def _apply_changes(self, changes: TreeChanges) -> None:
        self.tree = self._objects.update_tree(self.tree, changes)
