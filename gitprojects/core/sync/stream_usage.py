"""Detecting local use of a stream, which protects it from another machine's deletion."""

import os

from gitprojects import filesystem
from gitprojects.core.model.project import Project, list_checkout_records
from gitprojects.core.model.scope import SELECTION_VARIABLE, get_session_stream_id, resolve_selection
from gitprojects.core.streams.caches import get_cache_sizes
from gitprojects.git.worktree_files import find_worktree_by_label
from gitprojects.store.activity import list_session_ids
from gitprojects.store.store import get_local_directory
from gitprojects.store.sync.state import RENAMING_KEY, SYNC_STATE


def is_stream_in_use(project: Project, stream_id: str) -> bool:
    selection = resolve_selection(project, os.environ.get(SELECTION_VARIABLE))
    return (
        selection == stream_id
        or bool(list_stream_worktrees(project, stream_id))
        or project.store.read_state(SYNC_STATE).get(RENAMING_KEY) == stream_id
        or bool(get_cache_sizes(project, stream_id))
        or _has_local_data(project, stream_id)
        or bool(list_stream_sessions(project, stream_id))
    )


def list_stream_worktrees(project: Project, stream_id: str) -> list[str]:
    """Return the worktree path of `stream_id` in each checkout, even if it was moved or its disk is unmounted."""
    paths = []
    for checkout in list_checkout_records(project.store):
        if recorded_path := checkout.get("worktrees", {}).get(stream_id):
            moved_path = find_worktree_by_label(checkout.get("git_dir") or "", stream_id)
            paths.append(moved_path or os.path.join(checkout.get("root") or "", recorded_path))
    return paths


def list_stream_sessions(project: Project, stream_id: str) -> list[str]:
    sessions = list_session_ids(project.store)
    return [session for session in sessions if get_session_stream_id(project, session) == stream_id]


def _has_local_data(project: Project, stream_id: str) -> bool:
    """Return whether the stream has preserved files, activity or an unfinished operation. Ignore locks and state."""
    names = filesystem.iter_files(project.store.get_path(get_local_directory(stream_id)))
    return any("/" in name or not name.endswith((".lock", "state.json")) for name in names)
