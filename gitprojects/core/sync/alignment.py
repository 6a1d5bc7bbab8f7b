"""Preparing the trees of a merge, so that each path denotes one record in all of them.

This module changes only trees. `Alignment` lists the changes that the store needs in order to match.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress

from gitprojects.core.model.names import iter_numbered_names
from gitprojects.core.plans.purge import get_plans_directory
from gitprojects.core.plans.remove import list_plan_paths
from gitprojects.core.sync.merge import MergeTrees
from gitprojects.core.sync.record_matching import MergeSides, RecordMatching, Records, match_records
from gitprojects.core.sync.renames import RecordRename
from gitprojects.store import frontmatter, record_identity
from gitprojects.store.entry import get_tombstone_path
from gitprojects.store.frontmatter import Document, InvalidDocumentError
from gitprojects.store.record_identity import PLAN_TOMBSTONE_PREFIX, compare_identities, parse_document_leniently
from gitprojects.store.store import get_record_path
from gitprojects.store.sync.layout import ENTRY, PLAN, RECORD, classify_path, get_file_id, parse_stream_id
from gitprojects.store.sync.objects import ObjectStore, TreeChanges


class Alignment:
    def __init__(self, objects: ObjectStore, trees: MergeTrees, is_in_use: Callable[[str], bool]) -> None:
        self._objects, self._is_in_use = objects, is_in_use
        self.trees = trees
        self.removed_plans: list[tuple[str | None, str]] = []  # our plans: stream id and plan id
        self.renames: list[RecordRename] = []  # of our records, in order
        self.replaced_paths: list[str] = []  # where our revisions belong to a deleted record
        self._compute_differences()
        if self._incoming:
            self._drop_removed_plans()
            self._align_streams()
            for stream_id in {parse_stream_id(p) for p in self._incoming if classify_path(p) == PLAN}:
                self._align_plans(stream_id)
            self._align_entries()

    def _compute_differences(self) -> None:
        base, ours, theirs = self.trees
        self._incoming = self._objects.diff_trees(base, theirs)
        self._local = self._objects.diff_trees(base, ours) if self._incoming else {}

    def _drop_removed_plans(self) -> None:
        """Drop the removed plans from all trees: `plan remove` on one side overrides the other side's edits."""
        base, ours, theirs = self.trees
        if our_paths := self._find_removed_plans(ours, theirs, self._incoming):
            self.removed_plans = [(parse_stream_id(path), get_file_id(path)) for path in our_paths]
            ours = self._drop_plans(ours, our_paths)
        if their_paths := self._find_removed_plans(theirs, self.trees.ours, self._local):
            theirs = self._drop_plans(theirs, their_paths)
        if our_paths or their_paths:
            self.trees = MergeTrees(self._drop_plans(base, our_paths + their_paths), ours, theirs)
            self._compute_differences()

    def _find_removed_plans(self, tree: str | None, other_tree: str | None, other_changes: TreeChanges) -> list[str]:
        """Return the paths of the plans in `tree` for which `other_changes` adds a tombstone."""
        prefix = get_tombstone_path(PLAN_TOMBSTONE_PREFIX).removesuffix(".md")
        tombstones = {p for p, blob in other_changes.items() if blob and p.startswith(prefix)}
        removed_paths = []
        for path in sorted({*self._local, *self._incoming}) if tombstones else ():
            if classify_path(path) == PLAN and (current := self._read_document(tree, [path])):
                stream_id, plan_id = parse_stream_id(path), get_file_id(path)
                original = self._read_document(self.trees.base, list_plan_paths(stream_id, plan_id))
                plan = current if record_identity.has_identity(current.fields) else original
                ids = record_identity.list_plan_tombstones(stream_id, plan_id, plan.fields) if plan else []
                # A manual copy has the identity of its original, and outlives its removal.
                copy = self._read_document(other_tree, list_plan_paths(stream_id, plan_id))
                is_copy = copy is not None and compare_identities(copy.fields, current.fields)
                if not is_copy and tombstones.intersection(map(get_tombstone_path, ids)):
                    removed_paths.append(path)
        return removed_paths

    def _drop_plans(self, tree: str | None, paths: list[str]) -> str:
        locations = (p for path in paths for p in list_plan_paths(parse_stream_id(path), get_file_id(path)))
        return self._objects.update_tree(tree, dict.fromkeys(locations))

    def _align_streams(self) -> None:
        if not any(classify_path(p) == RECORD and parse_stream_id(p) for p in (*self._local, *self._incoming)):
            return
        local_ids, incoming_ids = (
            {stream_id for path in changes if (stream_id := parse_stream_id(path))}
            for changes in (self._local, self._incoming)
        )
        written_locally, written_remotely = (
            {parse_stream_id(path) for path, blob in changes.items() if blob}
            for changes in (self._local, self._incoming)
        )
        matching = match_records(
            self._read_records(local_ids | incoming_ids, lambda name: [get_record_path(name)]),
            [name for tree in self.trees for name in self._objects.list_names(tree, "streams")],
            lambda stream_id: stream_id in written_locally or self._is_in_use(stream_id),
            written_remotely.__contains__,
        )
        self.replaced_paths += map(get_plans_directory, matching.replaced_ids)
        self._apply_matching(matching, lambda old, new: RecordRename(RECORD, None, old, new))

    def _align_plans(self, stream_id: str | None) -> None:
        local, incoming = (
            {p: blob for p, blob in changes.items() if parse_stream_id(p) == stream_id}
            for changes in (self._local, self._incoming)
        )
        plan_ids = {get_file_id(path) for path in (*local, *incoming) if classify_path(path) == PLAN}
        directories = [path.rpartition("/")[0] for path in list_plan_paths(stream_id, "")]
        names = [n for t in self.trees for d in directories for n in self._objects.list_names(t, d)]
        matching = match_records(
            self._read_records(plan_ids, lambda name: list_plan_paths(stream_id, name)),
            list(map(get_file_id, names)),
            lambda plan_id: any(map(local.get, list_plan_paths(stream_id, plan_id))),
            lambda plan_id: any(map(incoming.get, list_plan_paths(stream_id, plan_id))),
        )
        for plan_id in matching.replaced_ids:
            self.replaced_paths += list_plan_paths(stream_id, plan_id)
        self._apply_matching(matching, lambda old, new: RecordRename(PLAN, stream_id, old, new))

    def _align_entries(self) -> None:
        """Rename colliding local entries. Only manual entries collide: a generated file name has a time and an id."""
        objects, (base, ours, theirs) = self._objects, self.trees
        for path in sorted(self._local.keys() & self._incoming.keys()):
            our_blob, their_blob = self._local[path], self._incoming[path]
            if classify_path(path) != ENTRY or not our_blob or not their_blob or our_blob == their_blob:
                continue
            documents = [parse_document_leniently(objects.read(blob)) for blob in (our_blob, their_blob)]
            if objects.find_blob(base, path) or _is_same_entry(*documents):
                continue
            candidates = (f"{stem}.md" for stem in iter_numbered_names(path.removesuffix(".md")))
            target = next(p for p in candidates if not objects.find_blob(ours, p) and not objects.find_blob(theirs, p))
            ours = objects.update_tree(ours, {path: None, target: our_blob})
            self.renames.append(RecordRename(ENTRY, parse_stream_id(path), path, target))
        self.trees = self.trees._replace(ours=ours)

    def _apply_matching(self, matching: RecordMatching, create_rename: Callable[[str, str], RecordRename]) -> None:
        if not any(matching.renames):
            return
        trees = []
        # Entries that neither side changed get their references from the side that renamed.
        changed_paths = (TreeChanges(), self._local, self._incoming)
        for tree, moves, changes in zip(self.trees, matching.renames, changed_paths, strict=True):
            paths = list(changes)
            for move in moves:
                rename = create_rename(*move)
                tree = self._rename_in_tree(tree, rename, paths)
                paths = list(map(rename.map_path, paths))
            trees.append(tree)
        self.renames += [create_rename(*move) for move in matching.renames.ours]
        self.trees = MergeTrees(*trees)
        self._compute_differences()

    def _rename_in_tree(self, tree: str | None, rename: RecordRename, changed_paths: list[str]) -> str:
        objects = self._objects
        moved_blobs = {p: b for source in rename.mapping for p, b in objects.list_files(tree, source)}
        changes: TreeChanges = dict.fromkeys(moved_blobs)
        changes |= {rename.map_path(path): blob for path, blob in moved_blobs.items()}
        documents = [path for path in moved_blobs if classify_path(path) != ENTRY]
        for path in {*documents, *changed_paths, get_record_path(rename.stream_id)}:
            if rename.can_affect(path) and (blob := objects.find_blob(tree, path)):
                with suppress(InvalidDocumentError):
                    data = objects.read(blob)
                    if fields := rename.map_fields(path, frontmatter.parse_document(data, path).fields):
                        data = frontmatter.rewrite_document(data, path, fields)
                        changes[rename.map_path(path)] = objects.write(data)
        return objects.update_tree(tree, changes)

    def _read_records(self, ids: Iterable[str], list_paths: Callable[[str], list[str]]) -> MergeSides[Records]:
        records = MergeSides[Records]({}, {}, {})
        for record_id in ids:
            for tree, side in zip(self.trees, records, strict=True):
                if document := self._read_document(tree, list_paths(record_id)):
                    side[record_id] = document
        return records

    def _read_document(self, tree: str | None, paths: list[str]) -> Document | None:
        blob = next(filter(None, (self._objects.find_blob(tree, path) for path in paths)), None)
        return parse_document_leniently(self._objects.read(blob)) if blob else None


def _is_same_entry(ours: Document, theirs: Document) -> bool:
    def is_equal(key: str) -> bool:
        return key in ours.fields and ours.fields[key] == theirs.fields.get(key)

    return is_equal("time") and (is_equal("id") or is_equal("summary"))
