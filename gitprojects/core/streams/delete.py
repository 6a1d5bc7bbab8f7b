"""Deleting the stored data of an archived stream. Its branch is never deleted."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gitprojects import notices
from gitprojects.core.model.checkouts import require_stream_owner
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project, list_roots_with_worktree
from gitprojects.core.model.scope import Scope, get_session_stream_id
from gitprojects.core.model.stream import Stream, list_streams, load_stream, reload_stream
from gitprojects.core.plans.purge import purge_stream_revisions
from gitprojects.core.plans.remove import purge_plan_rollups
from gitprojects.core.streams import caches, task_return
from gitprojects.core.streams.archive import lock_stream
from gitprojects.core.streams.preserved_files import list_preserved_files
from gitprojects.core.streams.snapshots import list_saved_repositories
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.i18n import _
from gitprojects.store import maintenance
from gitprojects.store.activity import list_session_ids
from gitprojects.store.data_directory import get_owner_path
from gitprojects.store.purge import purge_entries
from gitprojects.store.store import get_local_directory, get_scope_prefix


class DeletionSummary(NamedTuple):
    """The data that a deletion would remove."""

    entry_count: int
    plan_count: int
    session_count: int
    preserved_files: list[str]
    caches: Mapping[str, int] = {}  # bytes, by path


def preview_stream_deletion(project: Project, stream: Stream) -> DeletionSummary:
    """Return what `delete_stream` would remove. Raise the same errors, so that they precede the confirmation."""
    _check_deletable(project, stream)
    return build_deletion_summary(project, stream.id)


def build_deletion_summary(project: Project, stream_id: str | None) -> DeletionSummary:
    directory = get_scope_prefix(stream_id)
    stream = load_stream(project, stream_id) if stream_id else None
    returnable_files = task_return.list_returnable_files(project, stream) if stream and not stream.is_active else ()
    saved_files: set[str] = set()
    if stream_id:
        saved_files = {*list_preserved_files(project, stream_id), *list_saved_repositories(project, stream_id)}
    return DeletionSummary(
        maintenance.count_documents(project.store, f"{directory}worklog"),
        maintenance.count_documents(project.store, f"{directory}plans"),
        len(_list_session_ids(project, stream_id)),
        sorted(saved_files.difference(returnable_files)),
        caches.get_cache_sizes(project, stream_id),
    )


def delete_stream(project: Project, stream: Stream) -> None:
    """Delete the data of `stream`. Its start, finish and mistake rollups remain, except those of its plans."""
    store = project.store
    with lock_stream(project, stream):
        _check_deletable(project, reload_stream(project, stream))
        _return_preserved_task_files(project, stream)
        caches.delete_caches(project, stream.id)
    # The history lock comes first, as it does in a sync.
    with store.lock("history"), lock_stream(project, stream), store.lock():
        _check_deletable(project, reload_stream(project, stream))
        purge_stream_revisions(store, stream.id)
        purge_plan_rollups(store, stream.id)
        for session in _list_session_ids(project, stream.id):
            store.remove(get_owner_path(session))
        maintenance.delete_directory(store, get_local_directory(stream.id))
        # Last, and atomically: the command can be rerun as long as this directory exists.
        maintenance.delete_directory(store, f"streams/{stream.id}")
        maintenance.refresh_index(store, [stream.id])
        purge_entries(store, [])  # the search index still contains their text


def release_archived_files(project: Project) -> None:
    """Return task files to the main checkout and delete the caches outside the store, before the store is deleted."""
    for stream in list_streams(project):
        is_worktree_deleted = stream.path and not os.path.lexists(stream.path)
        if is_worktree_deleted:
            task_return.release_task_backups(project, stream)
        if is_worktree_deleted or not stream.is_active:
            _return_preserved_task_files(project, stream)
    caches.delete_caches(project, None)


def _return_preserved_task_files(project: Project, stream: Stream) -> None:
    """Move back the task files that are still preserved after a conflict, or after archiving by release 0.2.0."""
    if names := task_return.return_task_files(project, stream):
        notices.post_info(_("Returned to the main checkout: {files}").format(files=format_name_list(names)))


def _check_deletable(project: Project, stream: Stream) -> None:
    hint = CommandHint(_("archive it first with {command}"), "stream archive", stream.id)
    if stream.is_active:
        raise ProjectsError(_("stream '{name}' is not archived").format(name=stream.name), hint=hint)
    worktree_root = Scope(project, stream).state.get("former_folder", {}).get("root")
    require_stream_owner(project, stream.id, worktree_root)
    if roots := list_roots_with_worktree(project.store, stream.id):
        message = _("stream '{name}' still has a worktree of {root}").format(name=stream.name, root=roots[0])
        raise ProjectsError(message, hint=hint)


def _list_session_ids(project: Project, stream_id: str | None) -> list[str]:
    sessions = list_session_ids(project.store)
    return [session for session in sessions if get_session_stream_id(project, session) == stream_id]
