"""The commits that this machine has pushed or merged, stored under `refs/synced/`.

They are separate from the local branch of plan revisions, which is never pushed.
"""

from collections.abc import Sequence

import pygit2

from gitprojects.store import history
from gitprojects.store.store import PROJECT_FILE

SYNC_MESSAGE = "synced\n"

_REF_PREFIX = "refs/synced/"


def list_synced_heads(repository: pygit2.Repository) -> list[str]:
    names = (name for name in repository.references if name.startswith(_REF_PREFIX))
    return [name.removeprefix(_REF_PREFIX) for name in names]


def add_synced_head(repository: pygit2.Repository, commit: str) -> None:
    """Record `commit`, and drop the heads that are its ancestors. Requires the history lock."""
    heads = list_synced_heads(repository)
    if any(head == commit or repository.descendant_of(head, commit) for head in heads):
        return
    repository.references.create(_REF_PREFIX + commit, commit)
    for head in heads:
        if repository.descendant_of(commit, head):
            repository.references.delete(_REF_PREFIX + head)


def migrate_synced_heads(repository: pygit2.Repository, remote_tip: str | None = None) -> None:
    """Create refs for the synced commits that release 0.2.0 stored on the local branch."""
    commit = history.get_head_commit(repository)
    if commit is None or PROJECT_FILE not in commit.tree:
        return
    is_migrated = bool(list_synced_heads(repository))
    if remote_tip and (base := repository.merge_base(commit.id, remote_tip)):
        add_synced_head(repository, str(base))
    while commit is not None and not is_migrated:
        if len(commit.parents) > 1:  # a local merge, whose second parent was fetched
            add_synced_head(repository, str(commit.parent_ids[1]))
        elif commit.message == SYNC_MESSAGE:
            add_synced_head(repository, str(commit.id))
            return
        commit = commit.parents[0] if commit.parents else None


def has_synced_path(repository: pygit2.Repository, paths: Sequence[str], *, search_ancestors: bool = False) -> bool:
    """Return whether a synced head, or with `search_ancestors` any synced commit, contains one of `paths`."""
    migrate_synced_heads(repository)
    for head in list_synced_heads(repository):
        for commit in repository.walk(head):
            if any(path in commit.tree for path in paths):
                return True
            if not search_ancestors:
                break
    return False
