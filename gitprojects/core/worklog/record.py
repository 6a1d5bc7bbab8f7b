"""Build and store worklog entries and their rollups."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
lazy from hashlib import sha256

from gitprojects import clock
from gitprojects.core.model.scope import Scope
from gitprojects.store.entries import add_entries
from gitprojects.store.entry import Entry
from gitprojects.store.plan_files import get_plan_path
from gitprojects.store.store import Store

ID_LENGTH = 12
ROLLED_UP_TYPES = ("start", "finish", "mistake")
# These always store `resolves`, even if empty: without it the index applies the rule of 0.2.0.
_TYPES_WITH_RESOLVES = ("stuck", "progress", "finish")


def derive_entry_id(*parts: str) -> str:
    """Return an id that depends only on `parts`, so that recording an event is idempotent across machines."""
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:ID_LENGTH]


def build_entry(
    scope: Scope,
    kind: str,
    summary: str,
    fields: Mapping[str, Any] | None = None,
    *,
    body: str = "",
    entry_id: str | None = None,
    time: str | None = None,
) -> Entry:
    """Return an unsaved entry, linked to the current plan and session of `scope`. Empty `fields` are omitted."""
    entry_fields = {key: value for key, value in (fields or {}).items() if value}
    if kind in _TYPES_WITH_RESOLVES:
        entry_fields["resolves"] = list(entry_fields.get("resolves", ()))
    for key, value in (("plan", _get_current_plan_id(scope)), ("session", scope.session)):
        if value:
            entry_fields.setdefault(key, value)
    entry_id = entry_id or os.urandom(ID_LENGTH // 2).hex()
    return Entry(entry_id, time or clock.generate_timestamp(), kind, summary, scope.id, entry_fields, body)


def record_entries(store: Store, entries: Sequence[Entry]) -> list[Entry]:
    """Store `entries` with their rollups. Return those of `entries` that were not stored before."""
    rollups = [build_rollup(entry) for entry in entries if needs_rollup(entry)]
    stored_entries = add_entries(store, [*entries, *rollups])
    entry_ids = {entry.id for entry in entries}
    return [entry for entry in stored_entries if entry.id in entry_ids]


def needs_rollup(entry: Entry) -> bool:
    return bool(entry.scope and (entry.type in ROLLED_UP_TYPES or entry.fields.get("project_impact")))


def derive_rollup_id(entry_id: str) -> str:
    return derive_entry_id("rollup", entry_id)


def build_rollup(entry: Entry) -> Entry:
    """Return the project-level copy of a stream's `entry`, which outlives the stream."""
    fields = {**entry.fields, "stream": entry.scope, "rollup_of": entry.id}
    return entry._replace(id=derive_rollup_id(entry.id), scope=None, fields=fields, path="")


def _get_current_plan_id(scope: Scope) -> str | None:
    """Return the id of the current plan; None if there is none, or if its file was moved or deleted manually."""
    plan_id = scope.current_plan_id
    return plan_id if plan_id and scope.store.exists(get_plan_path(scope.id, "active", plan_id)) else None
