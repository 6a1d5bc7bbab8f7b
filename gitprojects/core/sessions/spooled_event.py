"""Write and read host events in the spool. This module loads no project, since it runs before one is resolved."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.sessions.event import AgentReport, EventKind, FileEdit, HostEvent, ToolCall
from gitprojects.core.sessions.redaction import redact_event
from gitprojects.store import spool
from gitprojects.store.data_directory import get_data_directory

# These are frequent, and the next event of the session restores the state that they set.
_EVICTABLE_KINDS = (EventKind.TOOL_START, EventKind.TOOL_END, EventKind.STEP, EventKind.OUTPUT, EventKind.UPDATED)


class SpooledEvent(NamedTuple):
    id: str  # sorts by time
    path: str | None  # None if the spool could not be written
    time: float
    event: HostEvent  # redacted, except in the hook that received it
    ticks: Sequence[list[str]] = ()  # the `[file, task key]` pairs that its edit ticks


@contextmanager
def spool_events(events: list[HostEvent], sent_ns: int | None) -> Iterator[list[SpooledEvent]]:
    """Write `events` to the spool, and lock their records. `sent_ns` is their time, if known."""
    data_directory, now_ns = get_data_directory(), time.time_ns()
    time_ns = min(sent_ns or now_ns, now_ns)
    event_time = clock.get_time() - (now_ns - time_ns) / 1e9
    with ExitStack() as locks:
        spooled_events = []
        for index, event in enumerate(events):
            is_evictable = event.kind in _EVICTABLE_KINDS
            record_id = spool.build_record_id(time_ns, index, is_evictable=is_evictable)
            fields = {"time": event_time, "event": _encode_event(redact_event(event))}
            path = spool.write_record(data_directory, record_id, fields, locks)
            spooled_events.append(SpooledEvent(record_id, path, event_time, event))
        yield spooled_events


def read_spooled_event(path: str) -> SpooledEvent | None:
    """Return the event at `path`, or None if the record is missing, incomplete or corrupt."""
    fields = spool.read_record(path)
    try:
        event_time, event = float(fields["time"]), _decode_event(fields["event"])
    except KeyError, TypeError, ValueError:
        return None
    return SpooledEvent(os.path.basename(path), path, event_time, event, fields.get("ticks", ()))


def replace_selection(spooled: SpooledEvent, selection: str) -> None:
    """Set the `selection` of `spooled`, unless its hook is still running and will store the owner itself."""
    if path := spooled.path:
        with spool.lock_abandoned_record(path) as is_locked:
            if is_locked:
                event = spooled.event._replace(selection=selection)
                spool.extend_record(path, {"event": _encode_event(event)})


def discard_session_events(event: HostEvent) -> None:
    """Delete the records from the session and directory of `event`, which belong to no project."""
    data_directory = get_data_directory()
    for spooled in filter(None, map(read_spooled_event, spool.list_records(data_directory).values())):
        if (spooled.event.session, spooled.event.directory) == (event.session, event.directory):
            spool.remove_record(spooled.path)


def _encode_event(event: HostEvent) -> dict[str, Any]:
    return {
        "kind": event.kind,
        "host": event.host,
        "session": event.session,
        "folder": event.directory,
        "agent": event.agent and _encode_agent(event.agent),
        "text": event.text,
        "tool": event.tool and _encode_tool(event.tool),
        "outcome": event.outcome,
        "usage": event.usage,
        "transcript": event.transcript,
        "own_session": event.has_child_session,
        "selection": event.selection,
    }


def _encode_agent(agent: AgentReport) -> dict[str, Any]:
    return {
        "id": agent.id,
        "name": agent.name,
        "type": agent.type,
        "model": agent.model,
        "effort": agent.effort,
        "transcript": agent.transcript,
        "background": agent.background,
    }


def _encode_tool(tool: ToolCall) -> dict[str, Any]:
    return {
        "name": tool.name,
        "call": tool.call_id,
        "path": tool.path,
        "shell": tool.shell,
        "skill": tool.skill,
        "edits": [edit.path for edit in tool.edits],
        "is_ours": tool.is_projects_tool,
        "succeeded": tool.succeeded,
    }


def _decode_event(fields: dict[str, Any]) -> HostEvent:
    return HostEvent(
        kind=fields["kind"],
        host=fields["host"],
        session=fields["session"],
        directory=fields["folder"],
        agent=fields["agent"] and _decode_agent(fields["agent"]),
        text=fields["text"],
        tool=fields["tool"] and _decode_tool(fields["tool"]),
        outcome=fields["outcome"],
        usage=fields["usage"],
        transcript=fields["transcript"],
        has_child_session=fields["own_session"],
        selection=fields["selection"],
    )


def _decode_agent(fields: dict[str, Any]) -> AgentReport:
    return AgentReport(
        id=fields["id"],
        name=fields["name"],
        type=fields["type"],
        model=fields["model"],
        effort=fields["effort"],
        transcript=fields["transcript"],
        background=fields["background"],
    )


def _decode_tool(fields: dict[str, Any]) -> ToolCall:
    return ToolCall(
        name=fields["name"],
        call_id=fields["call"],
        path=fields["path"],
        shell=fields["shell"],
        skill=fields["skill"],
        edits=tuple(map(FileEdit, fields["edits"])),
        is_projects_tool=fields["is_ours"],
        succeeded=fields["succeeded"],
    )
