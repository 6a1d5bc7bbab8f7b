"""Apply events to a session's activity, each exactly once."""

import os
from collections.abc import Iterable

from gitprojects.core.model import settings
from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.activity import advance_clock, finalize_failed_turn
from gitprojects.core.sessions.event import AgentReport, EventKind, HostEvent
from gitprojects.core.sessions.spooled_event import SpooledEvent
from gitprojects.core.sessions.subagents import apply_agent_event, finalize_agents
from gitprojects.core.sessions.turns import apply_turn_event, find_gap_start, update_clocks
lazy from gitprojects.store.state_types import EventResult, SessionActivity


def resolve_event_agent(scope: Scope, event: HostEvent) -> HostEvent:
    """Return `event` with `agent` set for a sub-agent's own session, and unset if it names `scope.session`."""
    if event.session != scope.session:
        return event._replace(agent=event.agent or AgentReport(event.session))
    return event._replace(agent=None) if event.agent and event.agent.id == event.session else event


def record_earlier_events(scope: Scope, activity: SessionActivity, events: Iterable[SpooledEvent]) -> None:
    """Apply those of other processes' `events` that are still in the spool."""
    for spooled in events:
        if spooled.path and os.path.exists(spooled.path):
            record_event(scope, activity, spooled)


def record_event(scope: Scope, activity: SessionActivity, spooled: SpooledEvent) -> EventResult:
    """Apply `spooled` unless it is already applied. Return `silence_start` and `is_new_agent` either way.

    The result is saved in the same write as the change, and kept while the record exists.
    """
    applied = activity.setdefault("applied", {})
    if spooled.id not in applied:
        result = _update_state(scope, activity, resolve_event_agent(scope, spooled.event), spooled.time)
        applied[spooled.id] = {**result, "path": spooled.path}
    return applied[spooled.id]


def prune_applied_events(activity: SessionActivity) -> None:
    applied = activity.get("applied", {}).items()
    activity["applied"] = {key: row for key, row in applied if os.path.exists(row["path"] or "")}


def _update_state(scope: Scope, activity: SessionActivity, event: HostEvent, event_time: float) -> EventResult:
    config = scope.project.settings
    families = config.get(settings.CLOCK_REFRESH_ON)
    silence_start, is_new_agent = None, False
    finalize_failed_turn(activity, skip_started_turn=event.kind in (EventKind.START, EventKind.PROMPT))
    if event.agent:
        is_new_agent = apply_agent_event(activity, event, event.agent, event_time)
        if event.kind != EventKind.PROMPT:
            update_clocks(activity, event, event_time, families)
    else:
        if event.kind == EventKind.PROMPT and config.get(settings.CLOCK_ENABLED):
            silence_start = find_gap_start(activity, event_time, config.get(settings.GAP))
        if event.kind in (EventKind.START, EventKind.TURN_END, EventKind.END):
            finalize_agents(activity, event, event_time)
        apply_turn_event(activity, event, event_time, families)
    if event.transcript:
        activity["transcript"] = event.transcript
    advance_clock(activity, "seen", event_time)
    return {"silence_start": silence_start, "is_new_agent": is_new_agent}
