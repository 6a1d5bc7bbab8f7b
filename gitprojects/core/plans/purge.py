"""Deleting plan revisions from this machine."""

from collections.abc import Iterable

from gitprojects.git.prune import prune_unreachable_objects
from gitprojects.store.revisions import HISTORY_DIRECTORY, discard_pending_revisions
from gitprojects.store.store import Store, get_scope_prefix
lazy from gitprojects.store.history_rewrite import rewrite_revisions


def purge_revisions(store: Store, paths: Iterable[str]) -> bool:
    """Drop the revisions of the files or directories in `paths`. Requires the history lock.

    Return whether commits became unreachable; `prune_history` deletes their objects.
    """
    mapping = dict.fromkeys(paths)
    discard_pending_revisions(store, mapping)
    if not mapping or not store.exists(HISTORY_DIRECTORY):
        return False
    return rewrite_revisions(store, mapping)


def purge_stream_revisions(store: Store, stream_id: str) -> None:
    """Drop and prune the plan revisions of `stream_id`. Requires the history lock."""
    directory = get_plans_directory(stream_id)
    # While `directory` exists, an interrupted run may have rewritten the branch without pruning.
    if purge_revisions(store, [directory]) or store.exists(directory):
        prune_history(store)


def prune_history(store: Store) -> None:
    if store.exists(HISTORY_DIRECTORY):
        prune_unreachable_objects(store.get_path(HISTORY_DIRECTORY))


def get_plans_directory(stream_id: str | None) -> str:
    return f"{get_scope_prefix(stream_id)}plans"
