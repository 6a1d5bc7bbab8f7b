"""Session states and turn outcomes. Stored values load as plain strings: compare with `==`."""

from enum import StrEnum


class SessionState(StrEnum):
    """The state of a session or a sub-agent."""

    RUNNING = "running"
    WAITING = "waiting"  # for the user's permission or answer
    STALLED = "stalled"  # derived: running, with no recent event
    IDLE = "idle"
    STALE = "stale"  # derived: no event within the timeout
    ENDED = "ended"
    DONE = "done"  # only for a sub-agent


class TurnOutcome(StrEnum):
    """How a turn or a sub-agent ended."""

    OK = "ok"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    STALE = "stale"  # derived: a sub-agent sent no event within the timeout
