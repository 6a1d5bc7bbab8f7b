"""Moving and purging plan revisions, by rewriting the local branch."""

import pygit2
from pygit2.enums import SortMode

from gitprojects.store import history
from gitprojects.store.revisions import PathMapping, map_path
from gitprojects.store.store import Store
from gitprojects.store.synced_commits import migrate_synced_heads


def rewrite_revisions(store: Store, mapping: PathMapping) -> bool:
    """Apply `mapping` to every committed revision. Return whether any commit changed."""
    with history.open_history(store) as repository:
        head = history.get_head_commit(repository)
        if head is None:
            return False
        migrate_synced_heads(repository)
        rewritten: dict[pygit2.Oid, pygit2.Oid | None] = {}
        for commit in repository.walk(head.id, SortMode.TOPOLOGICAL | SortMode.REVERSE):
            parents = [new for old in commit.parent_ids if (new := rewritten[old]) is not None]
            rewritten[commit.id] = _rewrite_commit(repository, commit, parents, mapping)
        new_head = rewritten[head.id]
        if new_head is None:
            repository.references.delete(history.HISTORY_BRANCH)
        elif new_head != head.id:
            repository.references.create(history.HISTORY_BRANCH, new_head, force=True)
        return new_head != head.id


def _rewrite_commit(
    repository: pygit2.Repository, commit: pygit2.Commit, parents: list[pygit2.Oid], mapping: PathMapping
) -> pygit2.Oid | None:
    """Return the id that replaces `commit`. If it becomes empty, return its parent, or None for a root commit."""
    blobs = {path: blob for source in mapping for path, blob in history.list_blobs(commit.tree, source)}
    if not blobs and parents == commit.parent_ids:
        return commit.id
    changes: dict[str, pygit2.Oid | None] = dict.fromkeys(blobs)
    changes |= {new: blob for path, blob in blobs.items() if (new := map_path(mapping, path))}
    tree = history.write_updated_tree(repository, commit.tree, changes)
    if not parents and not len(repository[tree].peel(pygit2.Tree)):
        return None
    if len(parents) == 1 and repository[parents[0]].peel(pygit2.Tree).id == tree:
        return parents[0]
    message = commit.message
    if path := history.get_revision_path(commit):
        message = message.replace(path, map_path(mapping, path) or "", 1)
    return repository.create_commit(None, commit.author, commit.committer, message, tree, parents)
