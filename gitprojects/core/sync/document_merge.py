"""Merging one file that both sides changed: frontmatter by field, the body by line."""

from typing import Any

from gitprojects.store import frontmatter
from gitprojects.store.frontmatter import Document, Fields, InvalidDocumentError, is_true
from gitprojects.store.sync.layout import CONFLICT_KEY_PREFIX
from gitprojects.store.sync.objects import ObjectStore

# Generated fields. No user text is lost when one side's value overrides the other's.
_INTERNAL_KEYS = (
    *("id", "uid", "format", "root_commit", "conflicts", "status", "workspace", "current_plan"),
    *("created", "updated", "archived", "time", "undone"),
    *("commit", "squashed_into", "start", "tip", "method", "plan", "session"),
)


def merge_document(
    objects: ObjectStore, base: bytes | None, ours: bytes, theirs: bytes, *, is_project: bool = False
) -> bytes:
    versions = (base or b"", ours, theirs)
    try:
        base_doc, our_doc, their_doc = (frontmatter.parse_document(version, "") for version in versions)
        if our_doc.fields or their_doc.fields:
            if is_project and base is None:  # two `init`s: the name that is already shared wins
                base_doc = Document({"name": our_doc.fields.get("name")}, "")
            changes = _merge_fields(base_doc.fields, our_doc.fields, their_doc.fields)
            body = _merge_text(objects, base_doc.body, our_doc.body, their_doc.body)
            merged_doc = Document(_apply_field_changes(our_doc.fields, changes), body)
            if base is None and merged_doc == their_doc:
                return theirs
            return frontmatter.rewrite_document(ours, "", changes, body)
    except InvalidDocumentError:
        pass  # its lines can still be merged
    texts = (version.decode("utf-8-sig", "replace").removesuffix("\n") for version in versions)
    return f"{_merge_text(objects, *texts)}\n".encode()


def _merge_text(objects: ObjectStore, base: str, ours: str, theirs: str) -> str:
    if theirs in (base, ours):
        return ours
    return theirs if ours == base else objects.merge_text(base, ours, theirs)


def _merge_fields(base: Fields, ours: Fields, theirs: Fields) -> Fields:
    changes: Fields = {}
    for key in {**base, **theirs}:
        base_value, our_value, their_value = base.get(key), ours.get(key), theirs.get(key)
        if their_value in (base_value, our_value):
            continue
        if our_value in (base_value, None):
            changes[key] = their_value
        elif isinstance(our_value, list) and isinstance(their_value, list):
            changes[key] = _merge_lists(base_value if isinstance(base_value, list) else [], our_value, their_value)
        elif their_value is not None:
            changes[key] = their_value
            if key not in _INTERNAL_KEYS:
                changes[_allocate_conflict_key(key, {**ours, **theirs, **changes})] = our_value
    if ours.get("commit") and theirs.get("commit") and ours["commit"] != theirs["commit"]:
        changes |= _merge_commit_fields(ours, theirs, _apply_field_changes(ours, changes))
    return changes


def _merge_commit_fields(ours: Fields, theirs: Fields, merged: Fields) -> Fields:
    """Return the commit fields after one side's rewrite. The old hash's `dropped` does not apply to the new hash."""
    selected, superseded = (ours, theirs) if merged["commit"] == ours["commit"] else (theirs, ours)
    recorded = merged.get("old_commits")
    old_commits = _merge_lists([], [superseded["commit"]], recorded if isinstance(recorded, list) else [])
    return {
        "old_commits": [name for name in old_commits if name != selected["commit"]],
        "dropped": is_true(selected.get("dropped")) or None,
        "squashed_into": selected.get("squashed_into"),
    }


def _merge_lists(base: list[Any], ours: list[Any], theirs: list[Any]) -> list[Any]:
    retained_items = [item for item in theirs if item in ours or item not in base]
    return retained_items + [item for item in ours if item not in theirs and item not in base]


def _allocate_conflict_key(key: str, fields: Fields) -> str:
    key = CONFLICT_KEY_PREFIX + key
    return _allocate_conflict_key(key, fields) if key in fields else key


def _apply_field_changes(fields: Fields, changes: Fields) -> Fields:
    return {key: value for key, value in {**fields, **changes}.items() if value is not None}
