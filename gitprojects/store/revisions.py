"""The queue of plan revisions that are not yet committed to the history.

Loading libgit2 would double a command's run time, so a revision is first a durable file under local/, and
`history.commit_pending_revisions` commits it when the history is next needed.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects import notices
from gitprojects.i18n import _
from gitprojects.store.store import MAX_DOCUMENT_BYTES, Store

HISTORY_DIRECTORY = ".git"
_PENDING_DIRECTORY = "local/revisions"

PathMapping = Mapping[str, str | None]  # the new path of a file or directory; None deletes it


class PendingRevision(NamedTuple):
    path: str  # of the plan, relative to the store
    time: str
    action: str
    entry: str | None = None  # the log entry with the reason, which `log remove` can still purge
    moved_from: str | None = None


def enqueue_revision(store: Store, revision: PendingRevision, data: bytes) -> None:
    with store.lock():
        sequence_number = max(map(int, _list_pending_names(store)), default=0) + 1
        # The order of this array is part of the storage format.
        header = [revision.path, revision.time, revision.action, revision.entry, revision.moved_from]
        store.write(f"{_PENDING_DIRECTORY}/{sequence_number:09}", json.dumps(header).encode() + b"\n" + data)


def _decode_header(header: list[Any]) -> PendingRevision:
    path, time, action, entry, moved_from = header
    return PendingRevision(path=path, time=time, action=action, entry=entry, moved_from=moved_from)


def has_pending_revisions(store: Store) -> bool:
    return bool(_list_pending_names(store))


def consume_pending_revisions(store: Store) -> Iterator[tuple[PendingRevision, bytes]]:
    """Yield each pending revision and its content, oldest first. Delete each when the caller requests the next."""
    for name in _list_pending_names(store):
        path = f"{_PENDING_DIRECTORY}/{name}"
        header, _newline, data = store.read(path, 2 * MAX_DOCUMENT_BYTES).partition(b"\n")
        try:
            revision = _decode_header(json.loads(header))
        except ValueError, TypeError:
            notices.post_warning(_("{path} is corrupt and was skipped").format(path=store.get_path(path)))
            continue
        yield revision, data
        store.remove(path)


def discard_pending_revisions(store: Store, mapping: PathMapping) -> None:
    """Delete the uncommitted revisions that `mapping` deletes."""
    for name in _list_pending_names(store):
        path = f"{_PENDING_DIRECTORY}/{name}"
        with suppress(ValueError, TypeError):
            header = json.loads(store.read(path, 2 * MAX_DOCUMENT_BYTES).partition(b"\n")[0])
            if map_path(mapping, _decode_header(header).path) is None:
                store.remove(path)


def map_path(mapping: PathMapping, path: str) -> str | None:
    for source, target in mapping.items():
        if path == source or path.startswith(f"{source}/"):
            return target and target + path.removeprefix(source)
    return path


def _list_pending_names(store: Store) -> list[str]:
    return [name for name in store.list_names(_PENDING_DIRECTORY) if name.isdecimal()]
