"""A project's events that are still in the spool, and the sessions that they belong to."""

import os
from typing import NamedTuple

from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import resolve_scope
from gitprojects.core.sessions.event import EventKind, HostEvent
from gitprojects.core.sessions.spooled_event import SpooledEvent, read_spooled_event
from gitprojects.files import is_within
from gitprojects.store import spool
from gitprojects.store.activity import find_store_by_session, read_owner
from gitprojects.store.data_directory import find_plain_directory_stores
lazy from gitprojects.git.worktree_files import is_worktree_of
lazy from gitprojects.store.state_types import SessionOwner


class PendingEvents(NamedTuple):
    events: list[SpooledEvent]  # oldest first
    owners: dict[str, SessionOwner]  # by session id, including owners that are not stored yet

    def get_session_id(self, spooled: SpooledEvent) -> str:
        """Return the session id of `spooled`; for a sub-agent's session, its parent's id."""
        session_id = spooled.event.session
        return self.owners[session_id].get("parent") or session_id

    def list_session_events(self, session_id: str | None) -> list[SpooledEvent]:
        return [spooled for spooled in self.events if self.get_session_id(spooled) == session_id]

    def get_stream_id(self, spooled: SpooledEvent) -> str | None:
        return self.owners[spooled.event.session].get("stream")


def find_pending_events(project: Project, before_id: str | None = None) -> PendingEvents:
    """Return the spooled events of `project` before `before_id`, without running git, which may have hung."""
    pending = PendingEvents([], {})
    for record_id, path in spool.list_records(os.path.dirname(project.store.directory)).items():
        if before_id and record_id >= before_id:
            break
        if not (spooled := read_spooled_event(path)):
            continue
        event = spooled.event
        existing_owner = pending.owners.get(event.session) or read_owner(project.store, event.session)
        owner = existing_owner or _infer_owner(project, spooled)
        if not owner:
            continue
        if project.paused:
            spool.remove_record(path)
            continue
        pending.owners[event.session] = owner
        pending.events.append(spooled)
        if event.has_child_session and event.agent:
            stream_id, parent_id = owner.get("stream"), pending.get_session_id(spooled)
            child: SessionOwner = {"stream": stream_id, "host": event.host, "parent": parent_id}
            pending.owners.setdefault(event.agent.id, child)
    return pending


def _infer_owner(project: Project, spooled: SpooledEvent) -> SessionOwner | None:
    """Return the owner that the hook would have stored for a session that began with `spooled`."""
    event = spooled.event
    root = _find_checkout(project, event)
    if not root or event.kind == EventKind.END or find_store_by_session(event.session):
        return None
    scope = resolve_scope(project, root if project.git_dir else None, event.session, event.selection)
    directory = os.path.realpath(event.directory)
    return {"stream": scope.id, "host": event.host, "folder": directory, "started": spooled.time}


def _find_checkout(project: Project, event: HostEvent) -> str | None:
    """Return the root of the checkout of `project` that contains the directory of `event`, or None."""
    if not project.root or not os.path.isdir(event.directory):
        return None
    root = directory = os.path.realpath(event.directory)
    while root != os.sep and root != project.root and not os.path.lexists(f"{root}/.git"):
        root = os.path.dirname(root)
    if project.git_dir:
        return root if root == project.root or is_worktree_of(root, project.git_dir) else None
    if not is_within(directory, project.root) or root != project.root:
        return None
    # Plain directories can be nested, and the innermost project owns the session.
    nested_stores = set(find_plain_directory_stores(directory)) - set(find_plain_directory_stores(project.root))
    return None if nested_stores else root
