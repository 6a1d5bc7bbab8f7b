"""Apply a host event to the session, the phase and the tasks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import NamedTuple

from gitprojects import clock
from gitprojects.core.model import settings
from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.event import EventKind, HostEvent
from gitprojects.core.sessions.ownership import claim_child_session, claim_session
from gitprojects.core.sessions.phase_detection import detect_phase, find_requested_change
from gitprojects.core.sessions.spooled_event import SpooledEvent
from gitprojects.core.sessions.state import (
    prune_applied_events,
    record_earlier_events,
    record_event,
    resolve_event_agent,
)
from gitprojects.core.tasks.phase import Phase, get_phase, set_phase
from gitprojects.errors import ProjectsError
from gitprojects.posix import LockTimeoutError
from gitprojects.store import activity as activity_store
from gitprojects.store import spool
lazy from gitprojects.core.sessions.edits import log_confirmed_ticks, predict_edit_ticks
lazy from gitprojects.core.sessions.tmux import auto_open_board_pane
lazy from gitprojects.store.state_types import SessionActivity, WorkState

_CONTEXT_RESET_KINDS = (EventKind.START, EventKind.CONTEXT, EventKind.AGENT_START)
_MAX_PENDING_EDITS = 16
_PHASE_LOCK_TIMEOUT_SECONDS = 0.3


class EventEffect(NamedTuple):
    """The outcome of an event, from which the response to the agent is built."""

    is_subagent: bool = False  # the recipient is a sub-agent
    gap: tuple[float, float] | None = None  # the time shift before this prompt
    needs_instructions: bool = False  # the phase is apply, and the recipient lacks the task instructions
    tick_count: int = 0  # boxes that its edit ticks
    is_denied: bool = False
    is_complete: bool = True  # False if a write failed, so that the event stays in the spool


def apply_event(scope: Scope, event: HostEvent) -> EventEffect:
    """Record `event` of `scope.session` at the current time, bypassing the spool."""
    return complete_event(scope, SpooledEvent("", None, clock.get_time(), event), [])


def complete_event(
    scope: Scope, spooled: SpooledEvent, earlier_events: Sequence[SpooledEvent], *, is_replay: bool = False
) -> EventEffect:
    """Record `earlier_events`, then `spooled`, whose record the caller has locked. Delete the record on success.

    The steps are idempotent and fail independently. With `is_replay`, no lock is awaited and the
    effect is not sent to the agent.
    """
    errors: list[Exception] = []
    timeout = 0 if is_replay else activity_store.LOCK_TIMEOUT_SECONDS
    with _collect_transient_error(errors):
        scope = _claim_sessions(scope, [*earlier_events, spooled], timeout)
    event = resolve_event_agent(scope, spooled.event)
    ticks = list(spooled.ticks) if is_replay else _find_ticks(scope, event)
    if ticks and spooled.path and not is_replay:
        spool.extend_record(spooled.path, {"ticks": ticks})
    is_strict = event.kind == EventKind.TOOL_START and scope.project.settings.get(settings.STRICT)
    effect = EventEffect(bool(event.agent), tick_count=len(ticks), is_denied=is_strict and len(ticks) > 1)
    phase, expected_ticks, should_open_board = get_phase(scope), None, False
    new_phase = None if effect.is_denied else detect_phase(scope, event, phase, bool(ticks))
    if new_phase and _read_phase_event_id(scope) > spooled.id:
        new_phase = None
    if new_phase and new_phase != phase:
        with _collect_transient_error(errors):
            set_phase(scope, *new_phase, timeout=min(timeout, _PHASE_LOCK_TIMEOUT_SECONDS))
            phase = new_phase
    with _collect_transient_error(errors), _edit_activity(scope, timeout) as activity:
        record_earlier_events(scope, activity, earlier_events)
        result = record_event(scope, activity, spooled)
        prune_applied_events(activity)
        if result["silence_start"]:
            effect = effect._replace(gap=(result["silence_start"], spooled.time))
        if not effect.is_denied and scope.project.settings.get(settings.INJECT_INSTRUCTIONS):
            effect = effect._replace(needs_instructions=_needs_instructions(activity, event, phase, is_replay))
        if new_phase and new_phase == phase:
            activity["phase_event"] = spooled.id
        if new_phase and (change := find_requested_change(event, new_phase)):
            activity["applies"] = change
        entered_apply = phase.kind == "apply" and activity.get("phase", "apply") != "apply"
        activity["phase"] = phase.kind
        expected_ticks = _track_expected_ticks(activity, event, ticks)
        should_open_board = result["is_new_agent"] or entered_apply
    if expected_ticks:
        with _collect_transient_error(errors):
            time = clock.format_iso(spooled.time) if is_replay else None
            log_confirmed_ticks(scope, expected_ticks, time, timeout)
            if event.kind == EventKind.TURN_END:
                with _edit_activity(scope, timeout) as activity:
                    activity.pop("edits", None)
    if not errors:
        spool.remove_record(spooled.path)
    should_open_board = should_open_board or bool(new_phase and new_phase.kind == "apply")
    if should_open_board and not is_replay and "TMUX" in os.environ:
        with suppress(ProjectsError, OSError):
            auto_open_board_pane(scope, event)
    return effect._replace(is_complete=not errors)


@contextmanager
def _collect_transient_error(errors: list[Exception]) -> Iterator[None]:
    """Suppress a step's failure, and append it to `errors` if a later attempt could succeed."""
    with suppress(ProjectsError):
        try:
            yield
        except (LockTimeoutError, OSError) as error:
            errors.append(error)


def _claim_sessions(scope: Scope, events: Sequence[SpooledEvent], timeout: float) -> Scope:
    """Store the owners that `events` imply. Return the owning scope; an earlier claim takes precedence."""
    assert scope.session
    first = events[0]
    if not activity_store.read_owner(scope.store, scope.session):
        directory = os.path.realpath(first.event.directory)
        scope = claim_session(scope, scope.session, first.event.host, directory, started=first.time, timeout=timeout)
    event = events[-1].event
    if event.has_child_session and event.agent:
        claim_child_session(scope, event.agent.id, event.host, timeout)
    return scope


def _edit_activity(scope: Scope, timeout: float) -> AbstractContextManager[SessionActivity]:
    assert scope.session
    return activity_store.edit_activity(scope.store, scope.id, scope.session, timeout)


def _read_phase_event_id(scope: Scope) -> str:
    """Return the id of the session's latest event that set the phase, which no earlier event overrides."""
    assert scope.session
    return activity_store.read_activity(scope.store, scope.id, scope.session).get("phase_event", "")


def _find_ticks(scope: Scope, event: HostEvent) -> list[list[str]]:
    """Return the `[file, task key]` pairs of the boxes that the edits of `event` tick."""
    edits = [
        edit
        for edit in (event.tool.edits if event.tool else ())
        if event.kind == EventKind.TOOL_START or (event.kind == EventKind.TOOL_END and edit.original)
        # Most edits are of code, and need not load the task parser.
        if edit.path.lower().endswith(".md")
        or os.path.basename(edit.path) == os.path.basename(str(scope.record.get("tasks")))
    ]
    if not edits:
        return []
    return [[tick.file, tick.task.key] for tick in predict_edit_ticks(scope, event.directory, edits)]


def _needs_instructions(activity: SessionActivity, event: HostEvent, phase: Phase, is_replay: bool) -> bool:
    """Return whether to send the task instructions: once per change and recipient, and after a context reset."""
    recipient: WorkState = activity.get("agents", {}).get(event.agent.id, {}) if event.agent else activity
    if event.kind in _CONTEXT_RESET_KINDS or phase.kind != "apply":
        recipient.pop("has_rule", None)
    can_receive = event.kind in (*_CONTEXT_RESET_KINDS, EventKind.PROMPT, EventKind.TOOL_START)
    if phase.kind != "apply" or not can_receive or event.has_child_session or is_replay:
        return False
    # The change is often named only after apply has begun.
    has_instructions = "has_rule" in recipient and recipient["has_rule"] in (phase.change, None)
    recipient["has_rule"] = phase.change
    return not has_instructions


def _track_expected_ticks(activity: SessionActivity, event: HostEvent, keys: list[list[str]]) -> list[list[str]] | None:
    """Save `keys` in `activity`, since the edit erases the difference. Return the ticks to confirm after it."""
    pending_edits = activity.get("edits", {})
    if event.kind == EventKind.TURN_END:
        # A host that exits kills the hooks it did not wait for, so the turn's end checks again.
        return [key for expected in pending_edits.values() for key in expected]
    if event.tool and event.kind == EventKind.TOOL_END:
        return pending_edits.get(event.tool.call_id) or keys
    if event.tool and keys:
        activity["edits"] = dict([*pending_edits.items(), (event.tool.call_id, keys)][-_MAX_PENDING_EDITS:])
    return None
