"""Apply events to a session's stored state and clocks."""

from collections.abc import Collection

from gitprojects.core.sessions.activity import ACTIVE_STATES, advance_clock
from gitprojects.core.sessions.enums import SessionState, TurnOutcome
from gitprojects.core.sessions.event import WORK_KINDS, EventKind, HostEvent
lazy from gitprojects.store.state_types import SessionActivity, WorkState

# Hooks that the host does not wait for can arrive after the end of what they belong to.
_LATE_EVENT_WINDOW_SECONDS = 10
_PARALLEL_CALL_WINDOW_SECONDS = 2

# The families of `projects.clock.refreshOn`.
_CLOCK_TRIGGERS = frozendict(
    {
        EventKind.PROMPT: ("message", "request"),
        EventKind.TURN: ("request",),
        EventKind.STEP: ("parts",),
        EventKind.TOOL_START: ("parts",),
        EventKind.TOOL_END: ("parts",),
        EventKind.OUTPUT: ("response",),
    }
)
_PROMPT_TRIGGERS = ("message", "updated")


def apply_turn_event(activity: SessionActivity, event: HostEvent, now: float, triggers: Collection[str]) -> None:
    """Apply `event` of the session's main agent to `activity`."""
    kind = event.kind
    if kind in (EventKind.PROMPT, EventKind.TURN):
        activity.update({"state": SessionState.RUNNING, "outcome": None, "awaits_output": True})
        if kind == EventKind.PROMPT:
            advance_clock(activity, "prompted", now)
    elif kind == EventKind.TURN_END:
        # OpenCode goes idle after an error too.
        if event.outcome != TurnOutcome.OK or not activity.get("outcome"):
            activity["outcome"] = event.outcome
        if activity.get("state") != SessionState.ENDED:
            activity["state"] = SessionState.IDLE
        for key in ("settled", "closed", "model_clock"):
            advance_clock(activity, key, now)
    elif kind == EventKind.END:
        if activity.get("state") in ACTIVE_STATES:
            activity["outcome"] = event.outcome or TurnOutcome.INTERRUPTED
        activity.update({"state": SessionState.ENDED, "closed": now})
    elif kind == EventKind.START:
        activity["state"] = SessionState.IDLE
    elif kind == EventKind.UPDATED:
        if _update_checksum(activity, event.text) and "updated" in triggers:
            advance_clock(activity, "prompt_clock", now)
    else:
        apply_work_event(activity, event, now)
    update_clocks(activity, event, now, triggers)


def apply_work_event(row: WorkState, event: HostEvent, now: float) -> None:
    """Apply a work or wait `event` to `row`, the state of a session or a sub-agent."""
    if event.kind not in WORK_KINDS:
        return
    state, tool = row.get("state"), event.tool.name if event.tool else None
    row["awaits_output"] = False
    is_late = "closed" in row and now - row["closed"] < _LATE_EVENT_WINDOW_SECONDS
    if state not in ACTIVE_STATES and is_late and event.kind != EventKind.TOOL_START:
        return
    if event.kind == EventKind.WAITING:
        row.update({"state": SessionState.WAITING, "outcome": None, "asked": (tool, now)})
    elif state != SessionState.WAITING or _is_wait_resolved(row, event, tool, now):
        row.update({"state": SessionState.RUNNING, "outcome": None})


def update_clocks(activity: SessionActivity, event: HostEvent, now: float, triggers: Collection[str]) -> None:
    for trigger in _CLOCK_TRIGGERS.get(event.kind, ()):
        if trigger in triggers:
            advance_clock(activity, "prompt_clock" if trigger in _PROMPT_TRIGGERS else "model_clock", now)


def find_gap_start(activity: SessionActivity, now: float, threshold: float) -> float | None:
    """Return the start of the inactivity that a prompt at `now` ends, or None if it is below `threshold`."""
    start = max(activity.get("prompted", 0.0), activity.get("settled", 0.0))
    # However small the gap, a prompt that overlaps another does not end a second gap.
    overlaps = activity.get("state") in ACTIVE_STATES and now - start < _LATE_EVENT_WINDOW_SECONDS
    return start if 0 < start < now and now - start >= threshold and not overlaps else None


def _is_wait_resolved(row: WorkState, event: HostEvent, tool: str | None, now: float) -> bool:
    pending_tool, wait_start = row["asked"]
    if event.kind == EventKind.ANSWERED or (tool and tool == pending_tool):
        return True
    # A wait without a tool ends with an ANSWERED event. A denied call has no event, so later
    # work ends that wait; parallel calls do not.
    return pending_tool is not None and now - wait_start > _PARALLEL_CALL_WINDOW_SECONDS


def _update_checksum(activity: SessionActivity, checksum: str) -> bool:
    previous, activity["choices"] = activity.get("choices"), int(checksum)
    return previous != activity["choices"]
