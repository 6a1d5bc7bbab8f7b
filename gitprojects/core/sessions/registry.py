"""Look up and list sessions, including their events that are still in the spool."""

import os

from gitprojects import clock
from gitprojects.core.model.names import resolve_name
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope, resolve_scope
from gitprojects.core.sessions.enums import SessionState
from gitprojects.core.sessions.ownership import (
    build_owner_scope,
    find_session_scope,
    find_stored_session_scope,
    locate_session,
)
from gitprojects.core.sessions.session import STALE_TIMEOUTS, Session, build_agent, build_session
from gitprojects.store import activity as activity_store
from gitprojects.store import spool
lazy from gitprojects.core.sessions.event import EventKind
lazy from gitprojects.core.sessions.pending_events import PendingEvents
lazy from gitprojects.core.sessions.replay import replay_events
lazy from gitprojects.core.sessions.spooled_event import SpooledEvent
lazy from gitprojects.core.sessions.state import record_earlier_events


def replay_spool(project: Project, before_id: str | None = None) -> PendingEvents | None:
    """Apply the abandoned events of `project`. Return the remaining events, or None for an empty spool."""
    record_ids = spool.list_records(os.path.dirname(project.store.directory))
    if not any(not before_id or record_id < before_id for record_id in record_ids):
        return None
    return replay_events(project, before_id)


def route_event(spooled: SpooledEvent) -> tuple[Scope, list[SpooledEvent]] | None:
    """Return the owner of `spooled`'s session and its earlier spooled events; None if no active project has it.

    A new session belongs to the scope of its directory.
    """
    event = spooled.event
    project, scope = locate_session(event.directory, event.session)
    project = scope.project if scope else project
    if project is None or project.paused:
        return None
    # An earlier event may have begun the session, or made it a sub-agent's.
    pending = replay_spool(project, spooled.id)
    scope = scope or find_session_scope(project, event.session, pending)
    if scope is None and event.kind == EventKind.END:
        return None  # `claude mcp list` ends a session that never began
    scope = scope or resolve_scope(project, project.current_worktree, event.session, event.selection)
    return scope, pending.list_session_events(scope.session) if pending else []


def resolve_session(directory: str, session_id: str) -> tuple[Project | None, Scope | None]:
    """Return the result of `locate_session`, including for a session whose first event is still in the spool."""
    project, scope = locate_session(directory, session_id)
    if project and session_id and not scope:
        scope = find_session_scope(project, session_id, replay_spool(project))
    return project, scope


def load_session(scope: Scope, session_id: str) -> Session:
    return _load_with_pending(scope, session_id, replay_spool(scope.project))


def list_sessions(scope: Scope, limit: int | None = None) -> list[Session]:
    """Return up to `limit` sessions of `scope`, most recent event first."""
    pending = replay_spool(scope.project)
    recent = _list_recent_sessions(scope, pending)[:limit]
    return [_load_with_pending(scope, session_id, pending) for _, session_id in recent]


def list_active_sessions(scope: Scope) -> list[Session]:
    """Return the sessions of `scope` that are running, waiting or stalled, or have an unfinished sub-agent."""
    since = clock.get_time() - max(STALE_TIMEOUTS.values())
    pending = replay_spool(scope.project)
    session_ids = [session_id for event_time, session_id in _list_recent_sessions(scope, pending) if event_time > since]
    sessions = (_load_with_pending(scope, session_id, pending) for session_id in session_ids)
    return [session for session in sessions if session.is_active]


def _list_recent_sessions(scope: Scope, pending: PendingEvents | None) -> list[tuple[float, str]]:
    recent = activity_store.list_recent_sessions(scope.store, scope.id)
    if not pending:
        return recent
    last_seen = {session_id: event_time for event_time, session_id in recent}
    for spooled in pending.events:
        if pending.get_stream_id(spooled) == scope.id:
            session_id = pending.get_session_id(spooled)
            last_seen[session_id] = max(last_seen.get(session_id, 0.0), spooled.time)
    return sorted(((event_time, session_id) for session_id, event_time in last_seen.items()), reverse=True)


def _load_with_pending(scope: Scope, session_id: str, pending: PendingEvents | None) -> Session:
    """Load `session_id`, and apply its `pending` events in memory."""
    activity = activity_store.read_activity(scope.store, scope.id, session_id)
    owner = activity_store.read_owner(scope.store, session_id)
    if pending:
        events = pending.list_session_events(session_id)
        record_earlier_events(scope._replace(session=session_id), activity, events)
        owner = owner or pending.owners.get(session_id, {})
    return build_session(session_id, owner, activity)


def find_primary_session(scope: Scope) -> Session | None:
    """Return the latest active session of `scope`, or else its latest session."""
    sessions = list_sessions(scope, 4)
    return next((session for session in sessions if session.is_active), sessions[0] if sessions else None)


def find_session_by_prefix(project: Project, id_prefix: str) -> Scope:
    """Return the owner of the session with the id or unique prefix `id_prefix`. Its `session` is the full id."""
    replay_spool(project)
    if scope := find_stored_session_scope(project, id_prefix):
        return scope
    ids = activity_store.list_session_ids(project.store)
    session_id = resolve_name("session", id_prefix, ids, lambda candidate: (candidate,))
    return build_owner_scope(project, session_id, activity_store.read_owner(project.store, session_id))


def clear_finished_agents(scope: Scope) -> int:
    """Remove the finished sub-agents from the sessions of `scope`, and return their count."""
    removed_count, now = 0, clock.get_time()
    for session in list_sessions(scope):
        if session.totals.done:
            with activity_store.edit_activity(scope.store, scope.id, session.id) as activity:
                rows = activity.get("agents", {})
                for key in [key for key in rows if build_agent(key, rows[key], now).state == SessionState.DONE]:
                    del rows[key]
                    removed_count += 1
    return removed_count
