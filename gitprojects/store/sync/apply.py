"""Applying a remote's changes to the store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from gitprojects.i18n import _
from gitprojects.store.entries import Query, delete_entries, find_entries, update_entries
from gitprojects.store.entry import Entry
from gitprojects.store.entry_index import ProgressCounter, refresh_entries
from gitprojects.store.frontmatter import Fields
from gitprojects.store.plan_files import write_and_move
from gitprojects.store.purge import purge_entries
from gitprojects.store.store import Store
from gitprojects.store.sync.layout import ENTRY, PLAN, RECORD, TOMBSTONE, classify_path, get_plan_locations
from gitprojects.store.sync.objects import ObjectStore, TreeChanges

_BATCH_SIZE = 100


def write_changes(store: Store, objects: ObjectStore, changes: TreeChanges) -> None:
    """Write `changes` in an order that is safe to interrupt: no file ever exists without its stream's record."""
    written_paths = sorted(filter(changes.get, changes), key=lambda p: classify_path(p) not in (RECORD, TOMBSTONE))
    entries = [path for path in written_paths if classify_path(path) == ENTRY]
    for path in (path for path in written_paths if classify_path(path) != ENTRY):
        data = objects.read(changes[path] or "")
        locations = get_plan_locations(path) if classify_path(path) == PLAN else ()
        if old_path := next((p for p in locations if p in changes and not changes[p]), None):
            write_and_move(store, old_path, path, data)
        else:
            store.write(path, data)
    progress = ProgressCounter(lambda: _("Writing the worklog"))
    for start in range(0, len(entries), _BATCH_SIZE):
        batch = entries[start : start + _BATCH_SIZE]
        store.write_all({path: objects.read(changes[path] or "") for path in batch})
        progress.add(len(batch))
    progress.finish()
    for path in sorted(changes.keys() - written_paths, key=lambda path: classify_path(path) == RECORD):
        store.remove(path)
        with suppress(OSError):  # `rmdir` fails at the first non-empty directory
            while path := os.path.dirname(path):
                os.rmdir(store.get_path(path))


def purge_tombstoned_entries(store: Store, has_tombstones: bool) -> None:
    """Purge every entry that has a local or remote tombstone, including its text in the index."""
    ids = [name.removesuffix(".md") for name in store.list_names("removed")]
    entries = find_entries(store, Query(ids=ids)) if ids else []
    if entries or has_tombstones:
        purge_entries(store, entries)


def merge_duplicate_entries(store: Store, after_row: int) -> None:
    """Merge the entries that two machines logged under one id into the earliest. Check rows above `after_row`."""
    query = (
        "SELECT DISTINCT new.id FROM entries AS new JOIN entries AS old INDEXED BY entries_by_id"
        " ON old.id = new.id AND old.scope = new.scope AND old.row_id != new.row_id WHERE new.row_id > ?"
    )
    store.index.run_operation(lambda db: refresh_entries(store, db, None))
    ids = store.index.run_operation(lambda db: [row[0] for row in db.execute(query, (after_row,))])
    for original, fields, duplicates in find_duplicates(find_entries(store, Query(ids=ids))):
        update_entries(store, [(original, fields)] if fields else [])
        delete_entries(store, duplicates)


def find_duplicates(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Fields, list[Entry]]]:
    """Yield, for each duplicated id in a scope, the earliest entry, the fields that it lacks, and its duplicates."""
    entries = sorted(entries, key=lambda e: (e.scope or "", e.id, e.path))
    for _key, group in groupby(entries, key=lambda entry: (entry.scope, entry.id)):
        original, *candidates = group
        # A manual copy with different text is a separate entry.
        duplicates = [other for other in candidates if "commit" in other.fields or other[2:4] == original[2:4]]
        duplicates = [other for other in duplicates if other.body == original.body]
        missing_fields = {k: v for other in duplicates for k, v in other.fields.items() if k not in original.fields}
        if duplicates:
            yield original, missing_fields, duplicates
