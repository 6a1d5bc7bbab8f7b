"""Matching the records of one directory across the sides of a merge, by identity and not by id."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from gitprojects.core.model.names import iter_numbered_names
from gitprojects.store.frontmatter import Document
from gitprojects.store.record_identity import IMPORT_FIELD, UID_FIELD, compare_identities

Records = dict[str, Document]  # by id


class MergeSides[T](NamedTuple):
    base: T
    ours: T
    theirs: T


class RecordMatching(NamedTuple):
    renames: MergeSides[list[tuple[str, str]]]  # the old and new ids, in the order of application
    replaced_ids: list[str]  # the ids of unmodified local records that the remote deleted and reused


def match_records(
    records: MergeSides[Records],
    used_ids: Collection[str],
    is_used_locally: Callable[[str], bool],
    is_modified_remotely: Callable[[str], bool],
) -> RecordMatching:
    """Return the renames after which each id in `records` denotes one record on all sides.

    On a collision the remote's record keeps the id, because other machines refer to it by that id.
    """
    base, ours, theirs = records
    matched_ids = {
        record_id
        for record_id in ours.keys() & theirs.keys()
        if _is_same_record(base.get(record_id), ours[record_id], theirs[record_id])
    }
    unmatched_theirs = _exclude_records(theirs, matched_ids)
    our_moves, their_moves, unmatched_ours, replaced = {}, {}, [], []
    for our_id in sorted(ours.keys() - matched_ids):
        their_id = _find_renamed_id(our_id, ours[our_id], unmatched_theirs)
        if their_id is None:
            unmatched_ours.append(our_id)
            continue
        del unmatched_theirs[their_id]
        if our_id not in theirs and _has_same_identity(base.get(their_id), ours[our_id]):
            their_moves[their_id] = our_id
        else:
            our_moves[our_id] = their_id

    reserved_ids = {name.lower() for name in used_ids}

    def allocate_id(record_id: str) -> str:
        new_id = next(name for name in iter_numbered_names(record_id) if name.lower() not in reserved_ids)
        reserved_ids.add(new_id.lower())
        return new_id

    for record_id in unmatched_ours:
        if record_id in unmatched_theirs:
            original = base.get(record_id)
            if _has_same_identity(original, theirs[record_id]) and not is_modified_remotely(record_id):
                continue
            if _has_same_identity(original, ours[record_id]) and not is_used_locally(record_id):
                replaced.append(record_id)
                continue
        elif record_id not in our_moves.values():
            continue
        our_moves[record_id] = allocate_id(record_id)

    final_records = {our_moves.get(key, key): record for key, record in ours.items()}
    base_moves = {
        base_id: new_id
        for base_id, record in base.items()
        if not _has_same_identity(final_records.get(base_id), record)
        and (new_id := _find_renamed_id(base_id, record, _exclude_records(final_records, matched_ids), our_moves))
    }
    moves = zip((base_moves, our_moves, their_moves), records, strict=True)
    return RecordMatching(MergeSides(*(_order_moves(m, ids, allocate_id) for m, ids in moves)), replaced)


def _is_same_record(base: Document | None, ours: Document, theirs: Document) -> bool:
    is_same = compare_identities(ours.fields, theirs.fields)
    if is_same is not None:
        return is_same
    # Handwritten files have no identity. Without a common ancestor, only their text can match.
    titles = {str(s.fields.get("title") or s.fields.get("name") or "") for s in (ours, theirs)}
    return base is not None or (ours.body == theirs.body and len(titles - {""}) < 2)


def _has_same_identity(first: Document | None, second: Document) -> bool:
    return first is not None and bool(compare_identities(first.fields, second.fields))


def _exclude_records(records: Records, ids: Collection[str]) -> Records:
    return {key: record for key, record in records.items() if key not in ids}


def _find_renamed_id(
    record_id: str, record: Document, candidates: Records, moves: dict[str, str] | None = None
) -> str | None:
    """Return the other id under which `candidates` has `record`, or None. A manual copy keeps the old `id` field."""
    if record.fields.get("id") != record_id:
        return None
    original_ids = {new: old for old, new in (moves or {}).items()}
    has_unique_key = UID_FIELD in record.fields or IMPORT_FIELD in record.fields
    for candidate_id, candidate in candidates.items():
        if (
            candidate_id != record_id
            and candidate.fields.get("id") == original_ids.get(candidate_id, candidate_id)
            and (has_unique_key or _strip_suffixes(candidate_id) == _strip_suffixes(record_id))
            and _has_same_identity(candidate, record)
        ):
            return candidate_id
    return None


def _strip_suffixes(record_id: str) -> str:
    return re.sub(r"(-\d{1,4}){1,4}$", "", record_id)


def _order_moves(
    moves: dict[str, str], existing_ids: Collection[str], allocate_id: Callable[[str], str]
) -> list[tuple[str, str]]:
    """Return `moves` in application order. A move to an existing id uses a temporary id, so that cycles resolve."""
    initial_moves, deferred_moves = [], []
    for old_id, new_id in moves.items():
        if new_id in existing_ids:
            temporary_id = allocate_id(old_id)
            initial_moves.append((old_id, temporary_id))
            deferred_moves.append((temporary_id, new_id))
        else:
            initial_moves.append((old_id, new_id))
    return initial_moves + deferred_moves
