"""Purging entries and plan drafts, so that no file in the store retains their text."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from gitprojects.files import SizeLimitError
from gitprojects.store import frontmatter
from gitprojects.store.entries import delete_entries
from gitprojects.store.entry import MAX_ENTRY_BYTES, Entry, get_tombstone_path
from gitprojects.store.plan_files import DRAFT_NAME_LENGTH, DRAFTS_DIRECTORY
from gitprojects.store.search_index import purge_search_index
from gitprojects.store.store import (
    MAX_DOCUMENT_BYTES,
    TEMP_DIRECTORY,
    Store,
    get_fields_cache_key,
    get_record_path,
    get_task_file_cache_key,
)


def purge_entries(store: Store, entries: Sequence[Entry]) -> None:
    """Replace `entries` with tombstones. With an empty list, complete an interrupted purge."""
    with store.lock():
        for entry in entries:
            if not store.exists(get_tombstone_path(entry.id)):
                store.write(get_tombstone_path(entry.id), frontmatter.render_document({"id": entry.id}))
        _delete_temporary_copies(store, [entry.id for entry in entries], MAX_ENTRY_BYTES)
        delete_entries(store, entries)
        streams = store.list_stream_ids()
        retained_keys = [get_fields_cache_key(get_record_path(scope)) for scope in (None, *streams)]
        retained_keys += map(get_task_file_cache_key, streams)
        store.index.purge(partial(purge_search_index, store), retained_keys=retained_keys)


def purge_plan_drafts(store: Store, plan_id: str) -> None:
    """Delete the editor drafts of `plan_id`, and the temporary copies left by interrupted writes."""
    for name in store.list_names(DRAFTS_DIRECTORY):
        if name.rpartition("-")[0] == plan_id[:DRAFT_NAME_LENGTH]:
            store.remove(f"{DRAFTS_DIRECTORY}/{name}")
    _delete_temporary_copies(store, [plan_id], 2 * MAX_DOCUMENT_BYTES)


def _delete_temporary_copies(store: Store, ids: Sequence[str], size_limit: int) -> None:
    """Delete the temporary files that contain any of `ids`, which an interrupted write may have left."""
    with suppress(FileNotFoundError):
        for name in os.listdir(store.get_path(TEMP_DIRECTORY)):
            with suppress(OSError, SizeLimitError):
                data = store.read(f"{TEMP_DIRECTORY}/{name}", size_limit)
                if any(record_id.encode() in data for record_id in ids):
                    store.remove(f"{TEMP_DIRECTORY}/{name}")
