"""Assign a session to the scope that owns it, and look up that owner."""

import os

from gitprojects import clock
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import find_registered_project, open_project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import load_stream
from gitprojects.errors import ProjectsError, UsageError
from gitprojects.i18n import _
from gitprojects.store import activity as activity_store
from gitprojects.text import is_file_name
lazy from gitprojects.core.sessions.pending_events import PendingEvents
lazy from gitprojects.store.state_types import SessionOwner

# Listing them is part of `line`, whose cost must not grow.
MAX_SESSIONS = 200


def claim_session(
    scope: Scope,
    session_id: str,
    host: str,
    directory: str | None = None,
    *,
    started: float | None = None,
    timeout: float = activity_store.LOCK_TIMEOUT_SECONDS,
) -> Scope:
    """Assign `session_id` to `scope` permanently. Return the owning scope; an earlier claim takes precedence."""
    if not is_file_name(session_id):
        raise UsageError(
            _("'{id}' cannot be a session's id").format(id=session_id), hint=_("specify the host's session id")
        )
    directory, started = directory or scope.directory, started or clock.get_time()
    claim: SessionOwner = {"stream": scope.id, "host": host, "folder": directory, "started": started}
    owner = activity_store.write_owner(scope.store, session_id, claim, timeout)
    if owner is claim:
        with activity_store.edit_activity(scope.store, scope.id, session_id, timeout) as activity:
            activity.setdefault("seen", claim["started"])
        for _time, old_id in activity_store.list_recent_sessions(scope.store, scope.id)[MAX_SESSIONS:]:
            activity_store.remove_activity(scope.store, scope.id, old_id)
    return build_owner_scope(scope.project, session_id, owner)


def claim_child_session(scope: Scope, child_id: str, host: str, timeout: float) -> None:
    """Record that the sub-agent session `child_id` belongs to `scope.session`."""
    if is_file_name(child_id):
        owner: SessionOwner = {"stream": scope.id, "host": host, "parent": scope.session}
        activity_store.write_owner(scope.store, child_id, owner, timeout)


def locate_session(directory: str, session_id: str) -> tuple[Project | None, Scope | None]:
    """Return the registered project at `directory`, and the owner of `session_id`, which may be in another."""
    try:
        project = find_registered_project(directory) if os.path.isdir(directory) else None
    except ProjectsError:
        project = None
    if not is_file_name(session_id):
        return project, None
    if project and (scope := find_stored_session_scope(project, session_id)):
        return project, scope
    store = activity_store.find_store_by_session(session_id)
    if store is None:
        return project, None
    start_directory = activity_store.read_owner(store, session_id).get("folder") or ""
    owner_project = find_registered_project(start_directory) if os.path.isdir(start_directory) else None
    if owner_project is None or owner_project.store.directory != store.directory:
        owner_project = open_project(store)
    return project, find_stored_session_scope(owner_project, session_id)


def find_session_scope(project: Project, session_id: str, pending: PendingEvents | None) -> Scope | None:
    """Return the scope that owns `session_id` according to `pending` or the store, or None."""
    if pending and (owner := pending.owners.get(session_id)):
        return build_owner_scope(project, session_id, owner)
    return find_stored_session_scope(project, session_id)


def find_stored_session_scope(project: Project, session_id: str) -> Scope | None:
    """Return the scope that owns `session_id`, or None. A sub-agent's id resolves to its parent session."""
    owner = activity_store.read_owner(project.store, session_id) if is_file_name(session_id) else {}
    return build_owner_scope(project, session_id, owner) if owner else None


def build_owner_scope(project: Project, session_id: str, owner: SessionOwner) -> Scope:
    # The sessions of a deleted stream fall back to the project.
    stream = load_stream(project, stream_id) if (stream_id := owner.get("stream")) else None
    return Scope(project, stream, owner.get("parent") or session_id)
