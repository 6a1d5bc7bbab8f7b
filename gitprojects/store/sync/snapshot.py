"""Incremental snapshots of the synced files as git trees."""

import os
from collections.abc import Callable, Iterable, Iterator
from sqlite3 import Connection
from typing import NamedTuple

from gitprojects import files, notices
from gitprojects.i18n import _
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry_index import BATCH_SIZE, ProgressCounter, refresh_entries
from gitprojects.store.store import Store, get_record_path, get_scope_prefix
from gitprojects.store.sync.layout import classify_path
from gitprojects.store.sync.objects import ObjectStore, TreeChanges, hash_blob

Packer = Callable[[str, Iterable[bytes]], None]

_CACHE_KEY = "sync-snapshot"
_EDIT_CHECK_COUNT = 1000  # the latest entries; a search detects edits to older ones
_MIN_PACK_BLOBS = 200


class StoreSnapshot(NamedTuple):
    tree: str | None = None
    last_row: int = 0  # of the index: later rows are entries that are new or were changed
    directory_mtimes: dict[str, int] = {}  # noqa: RUF012 - never changed in place
    documents: list[str] = []  # noqa: RUF012 - the files that are not entries


def load_store_snapshot(store: Store, objects: ObjectStore) -> StoreSnapshot:
    """Return the cached snapshot, or an empty one. It is in the index, so it expires with the row ids that it uses."""
    snapshot = StoreSnapshot(*(store.index.get_cached(_CACHE_KEY, "") or ()))
    return snapshot if snapshot.tree and objects.has_object(snapshot.tree) else StoreSnapshot()


def save_store_snapshot(store: Store, snapshot: StoreSnapshot) -> None:
    """Cache `snapshot`. Its tree must be committed, because an unreachable tree may be pruned."""
    store.index.set_cached(_CACHE_KEY, "", snapshot)


def create_snapshot(store: Store, objects: ObjectStore, previous: StoreSnapshot, pack: Packer) -> StoreSnapshot:
    """Return `previous` updated with the changed files. Requires the store lock."""
    find_entries(store, Query(), _EDIT_CHECK_COUNT)
    previous, entries, last_row, mtimes = store.index.run_operation(
        lambda db: _find_changed_entries(store, db, objects, previous)
    )
    documents = list(filter(classify_path, _iter_document_paths(store)))
    paths = list(dict.fromkeys([*filter(classify_path, entries), *previous.documents, *documents]))
    tree = _add_files_to_tree(store, objects, previous.tree, paths, pack)
    return StoreSnapshot(tree, last_row, mtimes, documents)


def refresh_snapshot(
    store: Store, objects: ObjectStore, snapshot: StoreSnapshot, paths: Iterable[str], pack: Packer
) -> StoreSnapshot:
    """Return `snapshot` with the current contents of `paths`, bypassing the index."""
    existing_paths = list(filter(store.exists, paths))
    return snapshot._replace(tree=_add_files_to_tree(store, objects, snapshot.tree, existing_paths, pack))


def _add_files_to_tree(store: Store, objects: ObjectStore, tree: str | None, paths: list[str], pack: Packer) -> str:
    changes: TreeChanges = {}
    progress = ProgressCounter(lambda: _("Reading the worklog"))
    for start in range(0, len(paths), BATCH_SIZE):
        batch = paths[start : start + BATCH_SIZE]
        changes |= _write_blobs(store, objects, batch, pack)
        progress.add(len(batch))
    progress.finish()
    return objects.update_tree(tree, changes)


def _find_changed_entries(
    store: Store, db: Connection, objects: ObjectStore, previous: StoreSnapshot
) -> tuple[StoreSnapshot, list[str], int, dict[str, int]]:
    """Return `previous` (reset if the index was rebuilt), the possibly changed paths, the last row and the mtimes."""
    refresh_entries(store, db, None)
    mtimes = dict(db.execute("SELECT path, mtime_ns FROM directories"))
    if previous.tree and not db.execute("SELECT 1 FROM cache WHERE key = ?", (ascii(_CACHE_KEY),)).fetchone():
        previous = StoreSnapshot()
    query = "SELECT directory || '/' || name FROM entries WHERE row_id > ?"
    paths = [path for (path,) in db.execute(query, (previous.last_row,))]
    for directory, mtime_ns in previous.directory_mtimes.items():
        if mtimes.get(directory) != mtime_ns:
            deleted_names = set(objects.list_names(previous.tree, directory)).difference(store.list_names(directory))
            paths += [f"{directory}/{name}" for name in deleted_names]
    (last_row,) = db.execute("SELECT coalesce(max(row_id), 0) FROM entries").fetchone()
    db.execute("INSERT OR IGNORE INTO cache VALUES (?, ?, '[]')", (ascii(_CACHE_KEY), ascii("")))
    return previous, paths, last_row, mtimes


def _iter_document_paths(store: Store) -> Iterator[str]:
    yield from (f"removed/{name}" for name in store.list_names("removed"))
    for scope in (None, *store.list_names("streams")):
        yield get_record_path(scope)
        for status in ("active", "archive"):
            directory = f"{get_scope_prefix(scope)}plans/{status}"
            yield from (f"{directory}/{name}" for name in store.list_names(directory))


def _write_blobs(store: Store, objects: ObjectStore, paths: list[str], pack: Packer) -> TreeChanges:
    changes: TreeChanges = {}
    new_blobs = {}
    for path in paths:
        try:
            data = store.read(path) if os.path.isfile(store.get_path(path)) else None
        except files.SizeLimitError as error:
            notices.post_warning(_("{error}, and is not synced").format(error=error))
            continue
        changes[path] = blob = None if data is None else hash_blob(data)
        if data is not None and blob and not objects.has_object(blob):
            new_blobs[blob] = data
    if len(new_blobs) >= _MIN_PACK_BLOBS:
        pack(objects.directory, new_blobs.values())
    else:
        for data in new_blobs.values():
            objects.write(data)
    return changes
