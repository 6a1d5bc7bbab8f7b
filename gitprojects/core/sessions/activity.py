"""Updates of a session's stored activity that both hooks and readers make."""

from gitprojects import clock
from gitprojects.core.sessions.enums import SessionState, TurnOutcome
from gitprojects.core.sessions.transcripts import find_failed_turn
lazy from gitprojects.store.state_types import ClockKey, SessionActivity

ACTIVE_STATES = (SessionState.RUNNING, SessionState.WAITING)


def finalize_failed_turn(activity: SessionActivity, *, skip_started_turn: bool = False) -> None:
    """End a turn whose failure shows only in the transcript."""
    if activity.get("state") not in ACTIVE_STATES or "transcript" not in activity:
        return
    failure = find_failed_turn(activity["transcript"], skip_started_turn=skip_started_turn)
    if failure and failure[0] != activity.get("failed_turn"):
        activity.update({"state": SessionState.IDLE, "outcome": TurnOutcome.FAILED})
        activity["failed_turn"] = failure[0]
        for key in ("settled", "model_clock"):
            advance_clock(activity, key, min(failure[1], clock.get_time()))


def advance_clock(activity: SessionActivity, key: ClockKey, timestamp: float) -> None:
    """Set `activity[key]` to `timestamp`, unless it is already later."""
    activity[key] = max(activity.get(key, timestamp), timestamp)
