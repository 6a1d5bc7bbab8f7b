"""The plan revisions that a sync transfers. A push carries only the latest of each plan."""

import re
from collections.abc import Collection, Iterator

import pygit2
from pygit2.enums import SortMode

from gitprojects import clock
from gitprojects.store import history
from gitprojects.store.revisions import PendingRevision
from gitprojects.store.sync.layout import get_plan_locations
from gitprojects.store.synced_commits import list_synced_heads

SYNCED_ACTION = "synced"

_REVISION_TRAILER = re.compile(r"(?m)^Revision: (\S+) ([\w-]+) ([a-z ]+): (.+)$")
_NO_ENTRY = "-"


def format_revision_trailers(repository: pygit2.Repository, blobs: dict[str, str]) -> list[str]:
    """Return a trailer with the time, entry id and action of the local revision of each plan path in `blobs`."""
    head, remaining, trailers = history.get_head_commit(repository), dict(blobs), []
    for commit in repository.walk(head.id) if head and remaining else ():
        path = history.get_revision_path(commit)
        if path in remaining and path in commit.tree:
            blob = remaining.pop(path)
            if str(commit.tree[path].id) == blob:
                revision = history.parse_revision(commit, blob)
                entry_id = revision.entry or _NO_ENTRY
                trailers.append(f"Revision: {revision.time} {entry_id} {revision.action}: {path}")
        if not remaining:
            break
    return trailers


def list_incoming_revisions(
    repository: pygit2.Repository, tip: str, paths: Collection[str]
) -> Iterator[tuple[PendingRevision, str]]:
    """Yield each revision of `paths`, with its blob, from the unmerged ancestors of `tip`, oldest first."""
    if not paths:
        return
    locations = {location for path in paths for location in get_plan_locations(path)}
    directories = {location.rpartition("/")[0] for location in locations}
    walker = repository.walk(tip, SortMode.TOPOLOGICAL | SortMode.TIME | SortMode.REVERSE)
    for head in list_synced_heads(repository):
        walker.hide(head)
    for commit in walker:
        trailers = {
            path: (time, action, None if entry_id == _NO_ENTRY else entry_id)
            for time, entry_id, action, path in _REVISION_TRAILER.findall(commit.message)
            if clock.normalize_timestamp(time) == time
        }
        for path, blob in _list_changed_files(commit, directories):
            if path in locations:
                default = history.parse_revision(commit, blob)
                details = trailers.get(path, (default.time, default.action, default.entry))
                yield create_revision(path, *details), blob


def create_revision(path: str, time: str, action: str, entry_id: str | None = None) -> PendingRevision:
    """Return a revision at `path` that also deletes the plan's path for the other status."""
    active, archived = get_plan_locations(path)
    return PendingRevision(path, time, action, entry_id, archived if path == active else active)


def _list_changed_files(commit: pygit2.Commit, directories: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the path and blob of each file in `directories` that differs from every parent of `commit`."""
    tree, parents = commit.tree, [parent.tree for parent in commit.parents]

    def is_changed(path: str, node: pygit2.Object) -> bool:
        return all(path not in parent or parent[path].id != node.id for parent in parents)

    for directory in directories:
        if directory not in tree:
            continue
        node = tree[directory]
        if isinstance(node, pygit2.Tree) and is_changed(directory, node):
            for child in node:
                path = f"{directory}/{child.name}"
                if isinstance(child, pygit2.Blob) and is_changed(path, child):
                    yield path, str(child.id)
