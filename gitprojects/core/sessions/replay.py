"""Replay the events whose hook timed out, was killed, or could not write to the store."""

import time
from contextlib import suppress

from gitprojects.core.model.project import Project
from gitprojects.core.sessions.event_handler import complete_event
from gitprojects.core.sessions.ownership import build_owner_scope
from gitprojects.core.sessions.pending_events import PendingEvents, find_pending_events
from gitprojects.core.sessions.spooled_event import read_spooled_event
from gitprojects.errors import ProjectsError
from gitprojects.store import spool

# Events left after this limit stay in the spool, where readers see them too.
_TIME_LIMIT_SECONDS = 0.25


def replay_events(project: Project, before_id: str | None = None) -> PendingEvents:
    """Apply abandoned events without waiting for a lock. Return those that remain in the spool."""
    pending = find_pending_events(project, before_id)
    remaining = pending._replace(events=[])
    deadline = time.monotonic() + _TIME_LIMIT_SECONDS
    for spooled in pending.events:
        if time.monotonic() > deadline or not _replay_record(project, spooled.path, remaining):
            remaining.events.append(spooled)
    return remaining


def _replay_record(project: Project, path: str | None, pending: PendingEvents) -> bool:
    """Replay the spool record at `path`, and return whether it is complete."""
    assert path
    with suppress(ProjectsError, OSError), spool.lock_abandoned_record(path) as is_locked:
        # Read again: its hook may have extended it before it ended.
        if is_locked and (spooled := read_spooled_event(path)):
            session_id = spooled.event.session
            scope = build_owner_scope(project, session_id, pending.owners[session_id])
            earlier_events = pending.list_session_events(scope.session)
            try:
                return complete_event(scope, spooled, earlier_events, is_replay=True).is_complete
            except ValueError, TypeError, LookupError, AttributeError:
                spool.remove_record(path)  # an invalid event must not fail every later command
                return True
    return False
