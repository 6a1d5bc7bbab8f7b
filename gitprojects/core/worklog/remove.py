"""Permanently remove a worklog entry, such as one that contains a secret."""

from typing import NamedTuple, Protocol

from gitprojects import notices
from gitprojects.core.model.scope import Scope
from gitprojects.core.worklog.read import find_entry
from gitprojects.core.worklog.record import derive_rollup_id
from gitprojects.errors import ProjectsError
from gitprojects.git.prune import prune_unreachable_objects
from gitprojects.i18n import _
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry, get_tombstone_path
from gitprojects.store.purge import purge_entries
from gitprojects.store.revisions import HISTORY_DIRECTORY
from gitprojects.store.sync.state import PUSHING_KEY, SYNC_STATE
from gitprojects.text import is_file_name
lazy from gitprojects.store import history
lazy from gitprojects.store.synced_commits import has_synced_path


class SyncStatus(Protocol):
    @property
    def is_synced(self) -> bool: ...
    @property
    def may_be_synced(self) -> bool: ...


class EntryRemoval(NamedTuple):
    entries: list[Entry]  # with its rollup or source; empty if it had been removed before
    is_synced: bool  # the history, here and on the remote, still contains the text
    may_be_synced: bool = False  # a sync was interrupted during its push


def warn_if_synced(removal: SyncStatus) -> None:
    if removal.is_synced:
        message = _("it was synced, so the remote's history keeps it, as does the copy of that history on each machine")
        notices.post_warning(message)
    elif removal.may_be_synced:
        notices.post_warning(_("the last sync was interrupted, so the remote's history may keep it"))
    if removal.is_synced or removal.may_be_synced:
        notices.post_info(notices.format_hint(_("if it contained a secret, change that secret")))


def find_entries_to_remove(scope: Scope, name: str) -> list[Entry]:
    """Return the entry whose full id or hash is `name`, and its rollup or source."""
    if is_file_name(name) and scope.store.exists(get_tombstone_path(name)):
        source_id = next((e.get("rollup_of") for e in find_entries(scope.store, Query(ids=[name]))), None)
    else:
        entry = find_entry(scope, name)
        if name.lower() not in (entry.id.lower(), *entry.hashes):
            raise ProjectsError(_("this needs the entry's full id"), hint=_("did you mean {id}?").format(id=entry.id))
        name, source_id = entry.id, entry.get("rollup_of")
    ids = [name, derive_rollup_id(name), *([source_id] if source_id else [])]
    # The named entry is removed last, so that a rerun after SIGKILL still finds the other.
    return sorted(find_entries(scope.store, Query(ids=ids)), key=lambda entry: entry.id == name)


def remove_entry(scope: Scope, name: str) -> EntryRemoval:
    store = scope.store
    with store.lock("history"):
        entries = find_entries_to_remove(scope, name)
        purge_entries(store, entries)
        if not store.exists(HISTORY_DIRECTORY):
            return EntryRemoval(entries, is_synced=False)
        # A sync that did not get as far as pushing may have left objects with the text.
        prune_unreachable_objects(store.get_path(HISTORY_DIRECTORY))
        with history.open_history(store) as repository:
            is_synced = has_synced_path(repository, [entry.path for entry in entries])
        return EntryRemoval(entries, is_synced, may_be_synced=PUSHING_KEY in store.read_state(SYNC_STATE))
