"""State of the agent sessions on this machine.

A session's owner is written once and fsynced. Its activity changes on every tool call, so that file has its own lock
and is not fsynced: a power failure may lose a timestamp.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from gitprojects import posix
from gitprojects.store.data_directory import find_stores_with_file, get_owner_path
from gitprojects.store.store import Store, get_scope_prefix
lazy from gitprojects.store.state_types import SessionActivity, SessionOwner

LOCK_TIMEOUT_SECONDS = 2.0


def read_owner(store: Store, session: str) -> SessionOwner:
    return cast("SessionOwner", store.read_state(f"sessions/{session}"))


def write_owner(store: Store, session: str, owner: SessionOwner, timeout: float = LOCK_TIMEOUT_SECONDS) -> SessionOwner:
    """Record `owner` for `session` unless it already has one. Return the effective owner."""
    with store.lock("sessions", timeout=timeout):
        if existing_owner := read_owner(store, session):
            return existing_owner
        store.write(get_owner_path(session), json.dumps(owner).encode())
    return owner


def list_session_ids(store: Store) -> list[str]:
    """Return the id of every session that has an owner in this project."""
    names = store.list_names("local/sessions")
    return [name.removesuffix(".json") for name in names if name.endswith(".json")]


def find_store_by_session(session: str) -> Store | None:
    """Return the store, of any project, that has an owner record for `session`, or None."""
    return next(map(Store, find_stores_with_file(get_owner_path(session))), None)


def read_activity(store: Store, stream_id: str | None, session: str) -> SessionActivity:
    with suppress(FileNotFoundError, ValueError):
        with open(store.get_path(f"{_get_activity_directory(stream_id)}/{session}.json"), "rb") as file:
            activity = json.load(file)
        if isinstance(activity, dict):
            return cast("SessionActivity", activity)
    return {}


@contextmanager
def edit_activity(
    store: Store, stream_id: str | None, session: str, timeout: float = LOCK_TIMEOUT_SECONDS
) -> Iterator[SessionActivity]:
    """Yield the activity of `session` for modification, then save it with its `seen` value as the file's mtime."""
    store.create_directory(_get_activity_directory(stream_id))
    stem = store.get_path(f"{_get_activity_directory(stream_id)}/{session}")
    with posix.lock_file(f"{stem}.lock", timeout=timeout):
        activity = read_activity(store, stream_id, session)
        yield activity
        with open(f"{stem}.new", "wb") as file:
            file.write(json.dumps(activity).encode())
        if last_event_time := activity.get("seen"):
            os.utime(f"{stem}.new", (last_event_time, last_event_time))
        os.replace(f"{stem}.new", f"{stem}.json")


def list_recent_sessions(store: Store, stream_id: str | None) -> list[tuple[float, str]]:
    """Return the last event time and id of each session in the scope `stream_id`, newest first."""
    sessions = []
    with suppress(FileNotFoundError), os.scandir(store.get_path(_get_activity_directory(stream_id))) as children:
        for child in children:
            if child.name.endswith(".json"):
                with suppress(FileNotFoundError):
                    sessions.append((child.stat().st_mtime, child.name.removesuffix(".json")))
    return sorted(sessions, reverse=True)


def remove_activity(store: Store, stream_id: str | None, session: str) -> None:
    for suffix in ("json", "new", "lock"):
        with suppress(FileNotFoundError):
            os.unlink(store.get_path(f"{_get_activity_directory(stream_id)}/{session}.{suffix}"))


def _get_activity_directory(stream_id: str | None) -> str:
    return f"local/{get_scope_prefix(stream_id)}activity"
