"""Reading and writing plan files. Both also record a revision of any new content."""

import os
import re
from typing import Any, NamedTuple

from gitprojects import clock, files
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _, get_language
from gitprojects.store import frontmatter
from gitprojects.store.frontmatter import InvalidDocumentError, get_text_field
from gitprojects.store.store import MAX_DOCUMENT_BYTES, Store, get_scope_prefix
lazy from gitprojects import filesystem
lazy from gitprojects.store.revisions import PendingRevision, enqueue_revision

PLAN_DIRECTORIES = frozendict({"active": "plans/active", "archived": "plans/archive"})
MANUAL_EDIT_ACTION = "edited by hand"
DRAFTS_DIRECTORY = "local/drafts"
DRAFT_NAME_LENGTH = 60  # of the plan id in a draft's file name


class PlanMetadata(NamedTuple):
    """The fields that a plan list displays."""

    title: str | None
    created: str
    updated: str


def get_plan_path(scope: str | None, status: str, plan_id: str) -> str:
    return f"{get_scope_prefix(scope)}{PLAN_DIRECTORIES[status]}/{plan_id}.md"


def list_plan_ids(store: Store, scope: str | None, status: str) -> list[str]:
    names = store.list_names(get_scope_prefix(scope) + PLAN_DIRECTORIES[status])
    return [name[:-3] for name in names if name.endswith(".md") and name.isprintable()]


def read_plan_metadata(store: Store, path: str) -> PlanMetadata | None:
    """Return the metadata of the plan at `path`, or None if missing. Record a revision if it is not yet indexed."""
    signature = files.read_signature(store.get_path(path))
    if signature is None:
        return None
    metadata = store.index.get_cached(f"plan:{path}", signature) or _record_manual_edit(store, path)
    if "problem" in metadata and metadata.get("language") != get_language():
        metadata = _read_metadata(store, path)
    if "problem" in metadata:
        raise ProjectsError(metadata["problem"], hint=_("fix that line in an editor"))
    return PlanMetadata(title=metadata["title"], created=metadata["created"], updated=metadata["updated"])


def write_plan(store: Store, revision: PendingRevision, data: bytes) -> None:
    """Write `data` to `revision.path` and enqueue `revision`."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise files.SizeLimitError(_("the plan"), MAX_DOCUMENT_BYTES)
    path = store.get_path(revision.path)
    with store.lock():
        if revision.moved_from:
            write_and_move(store, revision.moved_from, revision.path, data)
        else:
            store.write(revision.path, data)
        # The mtime is the plan's `updated` value, which must survive an index rebuild.
        os.utime(path, (max(0, clock.parse_iso(revision.time)),) * 2)
        signature = files.read_signature(path) or ""
        # An interruption before this line loses only the action: the next read records a manual edit.
        enqueue_revision(store, revision, data)
        store.index.set_cached(f"plan:{revision.path}", signature, _parse_metadata(data, path, revision.time))


def write_and_move(store: Store, source: str, target: str, data: bytes) -> None:
    """Write `data` to `source`, then rename it to `target`, so that an interruption never leaves both files."""
    store.write(source, data)
    store.create_directory(os.path.dirname(target))
    filesystem.rename_durably(store.get_path(source), store.get_path(target))


def _record_manual_edit(store: Store, path: str) -> dict[str, Any]:
    try:
        with store.lock():
            signature, time, data = _read_snapshot(store, path)
            if metadata := store.index.get_cached(f"plan:{path}", signature):
                return dict(metadata)  # a concurrent writer has recorded it
            revision = PendingRevision(path, time, MANUAL_EDIT_ACTION, None, _find_vacated_path(store, path))
            enqueue_revision(store, revision, data)
            metadata = _parse_metadata(data, store.get_path(path), time)
            store.index.set_cached(f"plan:{path}", signature, metadata)
            return metadata
    except OSError:
        # A full or read-only store stays readable; the next read retries recording the revision.
        return _read_metadata(store, path)


def _read_metadata(store: Store, path: str) -> dict[str, Any]:
    _signature, time, data = _read_snapshot(store, path)
    return _parse_metadata(data, store.get_path(path), time)


def _find_vacated_path(store: Store, path: str) -> str | None:
    """Return the plan's path for the other status if no file is there: the user may have moved it from there."""
    directory, name = os.path.split(path)
    sibling = "archive" if directory.endswith("active") else "active"
    other_path = f"{os.path.dirname(directory)}/{sibling}/{name}"
    return None if store.exists(other_path) else other_path


def _read_snapshot(store: Store, path: str) -> tuple[str, str, bytes]:
    stat_result = os.stat(store.get_path(path))
    time = clock.format_iso(max(0, min(stat_result.st_mtime, clock.get_time())))
    return files.format_signature(stat_result), time, store.read(path)


def _parse_metadata(data: bytes, name: str, modified: str) -> dict[str, Any]:
    try:
        fields, body = frontmatter.parse_document(data, name)
    except InvalidDocumentError as error:
        return {"problem": str(error), "language": get_language()}
    heading = re.search(r"^# +(\S.{0,200})", body, re.MULTILINE)
    title = get_text_field(fields, "title") or (heading[1].strip() if heading else None)
    created = clock.normalize_timestamp(fields.get("created")) or modified
    return {"title": title, "created": created, "updated": max(created, modified)}
