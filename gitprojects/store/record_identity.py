"""The identity of a plan or stream, independent of its id, which can collide between machines."""

import os
import re
from contextlib import suppress
lazy from hashlib import sha256

from gitprojects.store import frontmatter
from gitprojects.store.frontmatter import Document, Fields, InvalidDocumentError, get_text_field

UID_FIELD = "uid"
IMPORT_FIELD = "imported"
PLAN_TOMBSTONE_PREFIX = "plan-"

_GENERATED_TIME_PATTERN = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


def generate_uid() -> str:
    return os.urandom(8).hex()


def parse_document_leniently(data: bytes) -> Document:
    """Parse `data`. If it is invalid, return a document with no fields and all of `data` as its body."""
    with suppress(InvalidDocumentError):
        return frontmatter.parse_document(data, "")
    return Document({}, data.decode(errors="replace"))


def compare_identities(first: Fields, second: Fields) -> bool | None:
    """Return whether `first` and `second` are versions of one record, or None if their fields do not determine it."""
    first_keys, second_keys = _get_import_keys(first), _get_import_keys(second)
    if first_keys & second_keys:
        return True
    if get_text_field(first, UID_FIELD) and get_text_field(second, UID_FIELD):
        return bool(first[UID_FIELD] == second[UID_FIELD])
    if first_keys and second_keys:
        return False
    first_time, second_time = _get_creation_time(first), _get_creation_time(second)
    return first_time == second_time if first_time and second_time else None


def has_identity(fields: Fields) -> bool:
    return compare_identities(fields, fields) is not None


def list_plan_tombstones(stream_id: str | None, plan_id: str, fields: Fields) -> list[str]:
    """Return the tombstone ids of a plan. They are hashes, because `plan_id` contains its title."""
    origin = get_text_field(fields, UID_FIELD) or _get_creation_time(fields) or ""
    tombstones = [_hash_tombstone(stream_id or "", plan_id, origin)]
    if fields.get("id") == plan_id:  # these also match the plan after a sync has renamed it
        tombstones += map(get_import_tombstone, sorted(_get_import_keys(fields)))
        if uid := get_text_field(fields, UID_FIELD):
            tombstones.append(_hash_tombstone(uid))
    return tombstones


def get_import_tombstone(import_key: str) -> str:
    """Return the tombstone id of the plan that was imported with `import_key`."""
    return _hash_tombstone(import_key)


def _hash_tombstone(*parts: str) -> str:
    digest = sha256("\0".join(parts).encode(errors="replace")).hexdigest()
    return PLAN_TOMBSTONE_PREFIX + digest[:16]


def _get_import_keys(fields: Fields) -> set[str]:
    keys = fields.get(IMPORT_FIELD)
    return set(map(str, keys)) if isinstance(keys, list) else set()


def _get_creation_time(fields: Fields) -> str | None:
    """Return `created` only if it is a generated timestamp: two users can enter the same date manually."""
    created = get_text_field(fields, "created")
    return created if created and re.fullmatch(_GENERATED_TIME_PATTERN, created) else None
