"""Removing a plan permanently, with its revisions and the entries that quote its title."""

from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.model.names import resolve_name
from gitprojects.core.model.plan import PLAN_STATUSES, find_plan, get_plan_names, is_plan_id, list_plans
from gitprojects.core.model.scope import Scope
from gitprojects.core.plans.history import list_revisions_by_id, read_revision_document
from gitprojects.core.plans.purge import prune_history, purge_revisions
from gitprojects.core.worklog.record import derive_entry_id, derive_rollup_id, record_entries
from gitprojects.i18n import _
from gitprojects.store import frontmatter, history
from gitprojects.store.entries import Query, delete_entries, find_entries, update_entries
from gitprojects.store.entry import Entry, get_tombstone_path
from gitprojects.store.frontmatter import Fields, InvalidDocumentError
from gitprojects.store.plan_files import get_plan_path
from gitprojects.store.purge import purge_entries, purge_plan_drafts
from gitprojects.store.record_identity import list_plan_tombstones
from gitprojects.store.store import Store, get_record_path
from gitprojects.store.sync.state import PUSHING_KEY, SYNC_STATE
from gitprojects.store.synced_commits import has_synced_path

_PENDING_REMOVAL = "plan-removal"  # lets an interrupted removal be repeated after the file is deleted
# The type and summary prefix of each entry that a plan command logs.
_AUTOMATIC_ENTRIES = (
    ("start", "Created plan: "),
    ("decision", "Updated plan: "),
    ("decision", "Restored plan: "),
    ("finish", "Finished plan: "),
)


class PlanRemoval(NamedTuple):
    id: str
    stream: str | None
    revision_count: int
    entry_ids: list[str]  # the ids of its automatic entries and their rollups
    is_synced: bool = False  # the remote's history has its text
    may_be_synced: bool = False  # a push was interrupted

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "stream": self.stream,
            "revisions": self.revision_count,
            "entries": self.entry_ids,
            "synced": self.is_synced,
            "in_doubt": self.may_be_synced,
        }

    def format_prompt(self) -> str:
        return _("Remove plan '{id}' permanently?").format(id=self.id)

    def format_counts(self) -> str:
        return _("Revisions: {revisions}; automatic entries: {entries}").format(
            revisions=self.revision_count, entries=len(self.entry_ids)
        )


def preview_plan_removal(scope: Scope, name: str) -> PlanRemoval:
    """Return what `remove_plan` would delete. `name` must not be a prefix; a deleted plan needs its id."""
    plan_id = _resolve_plan_id(scope, name)
    entries = find_automatic_entries(scope.store, scope.id, plan_id)
    revision_count = len(list_revisions_by_id(scope, plan_id))
    return PlanRemoval(plan_id, scope.id, revision_count, [entry.id for entry in entries])


def remove_plan(scope: Scope, name: str) -> PlanRemoval:
    store = scope.store
    with history.open_history(store) as repository, store.lock():
        removal = preview_plan_removal(scope, name)
        with store.edit_state(_PENDING_REMOVAL) as pending:
            pending.update({"stream": scope.id, "id": removal.id})
        for tombstone in list_plan_tombstones(scope.id, removal.id, _read_fields(scope, removal.id)):
            fields = {"id": tombstone, "removed": clock.generate_timestamp()}
            store.write(get_tombstone_path(tombstone), frontmatter.render_document(fields))
        paths = list_plan_paths(scope.id, removal.id)
        is_synced = has_synced_path(repository, paths, search_ancestors=True)
        purge_plan(store, scope.id, removal.id, prune=True)
        store.remove_state(_PENDING_REMOVAL)
        return removal._replace(is_synced=is_synced, may_be_synced=PUSHING_KEY in store.read_state(SYNC_STATE))


def purge_plan(store: Store, stream_id: str | None, plan_id: str, *, prune: bool) -> None:
    """Delete all data of the plan `plan_id` on this machine. Requires the history lock."""
    paths = list_plan_paths(stream_id, plan_id)
    with store.lock():
        automatic_entries = find_automatic_entries(store, stream_id, plan_id)
        _preserve_resolutions(store, automatic_entries)
        purge_entries(store, automatic_entries)
        replace_plan_references(store, stream_id, plan_id, None)
        purge_plan_drafts(store, plan_id)
        purge_revisions(store, paths)
        if prune:
            prune_history(store)
        for path in paths:  # last, so that an interrupted command finds the plan again
            store.remove(path)
        purge_entries(store, [])


def _preserve_resolutions(store: Store, entries: list[Entry]) -> None:
    """Add notes that keep the blockers resolved by `entries` closed. Each machine derives the same notes."""
    summary = "Resolved by a plan that was removed"
    for entry in entries:
        if entry.resolves and not entry.get("rollup_of"):
            note_id, fields = derive_entry_id("plan removed", entry.id), {"resolves": entry.resolves}
            record_entries(store, [Entry(note_id, entry.time, "note", summary, entry.scope, fields)])


def replace_plan_references(store: Store, stream_id: str | None, plan_id: str, new_id: str | None) -> None:
    """Point entries, rollups and the current plan at `new_id`; None clears them."""
    entries = find_plan_entries(store, stream_id, plan_id)
    update_entries(store, [(entry, {"plan": new_id}) for entry in entries])
    with suppress(InvalidDocumentError):
        if (store.read_fields(get_record_path(stream_id)) or {}).get("current_plan") == plan_id:
            store.update(get_record_path(stream_id), {"current_plan": new_id})


def find_plan_entries(store: Store, stream_id: str | None, plan_id: str) -> list[Entry]:
    """Return the entries that refer to the plan `plan_id`, and their rollups."""
    return [e for e in find_entries(store, Query(plan=plan_id)) if e.stream == stream_id]


def find_automatic_entries(store: Store, stream_id: str | None, plan_id: str) -> list[Entry]:
    return list(filter(_is_automatic, find_plan_entries(store, stream_id, plan_id)))


def purge_plan_rollups(store: Store, stream_id: str) -> None:
    """Delete the titles, results and ids of the plans of `stream_id` from the project's worklog.

    No tombstone is written, because sync restores the stream if another machine uses it.
    """
    entries = find_entries(store, Query([stream_id]))
    ids = [derive_rollup_id(entry.id) for entry in entries if entry.get("plan")]
    rollups = find_entries(store, Query([None], ids=ids)) if ids else []
    update_entries(store, [(e, {"plan": None}) for e in rollups if not _is_automatic(e)])
    delete_entries(store, list(filter(_is_automatic, rollups)))


def _is_automatic(entry: Entry) -> bool:
    return any(entry.type == t and entry.summary.startswith(p) for t, p in _AUTOMATIC_ENTRIES)


def list_plan_paths(stream_id: str | None, plan_id: str) -> list[str]:
    return [get_plan_path(stream_id, status, plan_id) for status in PLAN_STATUSES]


def _resolve_plan_id(scope: Scope, name: str) -> str:
    store = scope.store
    if is_plan_id(name) and (
        any(map(store.exists, list_plan_paths(scope.id, name)))
        or store.read_state(_PENDING_REMOVAL) == {"stream": scope.id, "id": name}
        or list_revisions_by_id(scope, name)
        or find_automatic_entries(store, scope.id, name)
    ):
        return name
    if name.endswith(".md"):
        return find_plan(scope, name).id
    return resolve_name("plan", name, list_plans(scope, PLAN_STATUSES), get_plan_names, exact=True).id


def _read_fields(scope: Scope, plan_id: str) -> Fields:
    """Return the frontmatter of the plan's latest parsable revision, even if its file is invalid or deleted."""
    for revision in reversed(list_revisions_by_id(scope, plan_id)):
        if fields := read_revision_document(scope, revision).fields:
            return fields
    return {}
