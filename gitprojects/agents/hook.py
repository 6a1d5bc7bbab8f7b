"""`agent hook HOST`: reads one event and prints at most one response. It never fails or blocks a turn."""

import os
import sys
from collections.abc import Callable
from typing import Any, Protocol
lazy import json

from gitprojects import posix
from gitprojects.core.sessions.event import (
    HOSTS,
    LAUNCH_VARIABLE,
    SELECTION_VARIABLE,
    EventKind,
    HookResponse,
    HostEvent,
)
from gitprojects.git.checkout import prefetch_repository
from gitprojects.text import is_file_name
lazy from gitprojects.agents.adapters import claude, codex, opencode
lazy from gitprojects.agents.context import build_hook_response
lazy from gitprojects.core.model.project_probe import is_outside_project
lazy from gitprojects.core.sessions.event_handler import complete_event
lazy from gitprojects.core.sessions.registry import route_event
lazy from gitprojects.core.sessions.spooled_event import SpooledEvent, discard_session_events, spool_events

_MAX_INPUT_BYTES = 64 * 1024 * 1024
_TIMEOUT_SECONDS = 5
_DEBUG_VARIABLE = "GIT_PROJECTS_DEBUG"
# The lambdas defer each lazy import until its host is selected.
_ADAPTERS: frozendict[str, Callable[[], _Adapter]] = frozendict(
    claude=lambda: claude, codex=lambda: codex, opencode=lambda: opencode
)


class _Adapter(Protocol):
    def parse_events(self, payload: dict[str, Any]) -> list[HostEvent]: ...
    def build_reply(self, payload: dict[str, Any], response: HookResponse) -> dict[str, Any]: ...


def main(arguments: list[str]) -> int | None:
    """Handle stdin and return 0. Return None if `arguments` is not one host name, for click to report."""
    if len(arguments) != 1 or arguments[0] not in HOSTS:
        return None
    if arguments != ["opencode"]:  # its plugin runs this outside the session's directory
        prefetch_repository()
    # Exiting on a timeout is safe: the event is already spooled, and exit releases every lock.
    posix.schedule_exit(_TIMEOUT_SECONDS)
    try:
        if output := handle_payload(arguments[0], json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))):
            sys.stdout.write(f"{json.dumps(output)}\n")
    except Exception:  # the host would display the failure on every tool call
        if os.environ.get(_DEBUG_VARIABLE):
            raise
    return 0


def handle_payload(host: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Record the events in `payload` and return the JSON output for `host`, which may be empty."""
    adapter = _ADAPTERS[host]()
    for queued_payload in payload.get("backlog", ()):
        with spool_events(_parse_events(adapter, queued_payload), _get_sent_ns(queued_payload)):
            pass
    if not (events := _parse_events(adapter, payload)):
        return {}
    with spool_events(events, _get_sent_ns(payload)) as spooled_events:
        is_untracked = is_outside_project(events[0].directory, events[0].session)
        response = None if is_untracked else _process_events(spooled_events)
        if response is None:
            discard_session_events(events[0])
            return {}
    return adapter.build_reply(payload, response)


def _parse_events(adapter: _Adapter, payload: dict[str, Any]) -> list[HostEvent]:
    """Parse `payload` and add the terminal's stream selection, because a replay runs in another environment."""
    events = adapter.parse_events(payload)
    if not events or not is_file_name(events[0].session):
        return []
    selection = os.environ.get(LAUNCH_VARIABLE if events[0].host == "codex" else SELECTION_VARIABLE)
    return [event._replace(selection=selection) if event.selection is None else event for event in events]


def _get_sent_ns(payload: dict[str, Any]) -> int | None:
    microseconds = payload.get("sent")
    return microseconds * 1000 if isinstance(microseconds, int) and microseconds > 0 else None


def _process_events(spooled_events: list[SpooledEvent]) -> HookResponse | None:
    """Apply `spooled_events` and return the response, or None if no project records their session."""
    if not (route := route_event(spooled_events[0])):
        return None
    response, (scope, previous_events) = HookResponse(), route
    for record in spooled_events:
        event, effect = record.event, complete_event(scope, record, previous_events)
        previous_events.append(record)
        needs_context = event.kind in (EventKind.START, EventKind.CONTEXT, EventKind.PROMPT)
        if needs_context or effect.needs_instructions or effect.tick_count > 1:
            response = build_hook_response(scope, event, effect)
        if event.kind == EventKind.TOOL_START and event.tool and event.tool.is_projects_tool:
            response = response._replace(session=scope.session or "")
    return response
