"""The current state of a session and its sub-agents, derived from the timestamps that events store."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.sessions.activity import ACTIVE_STATES, finalize_failed_turn
from gitprojects.core.sessions.enums import SessionState, TurnOutcome
from gitprojects.core.sessions.transcripts import find_failed_turn
lazy from gitprojects.store.state_types import AgentRow, SessionActivity, SessionOwner

STALL_TIMEOUT_SECONDS = 5 * clock.MINUTE
# A working agent sends events constantly; one that waits for its user may wait overnight.
STALE_TIMEOUTS: frozendict[str, float] = frozendict(
    {SessionState.RUNNING: clock.HOUR, SessionState.WAITING: 12 * clock.HOUR, SessionState.IDLE: 12 * clock.HOUR}
)


class Agent(NamedTuple):
    id: str
    name: str
    type: str | None
    model: str | None
    effort: str | None
    state: str  # a `SessionState`: running, waiting or done
    outcome: str | None  # a `TurnOutcome`, once done
    tokens_in: int
    tokens_out: int
    requests: int
    tool_calls: int
    last_action: str | None
    started: float
    last_activity: float
    elapsed: float  # seconds

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "type": self.type,
            "model": self.model,
            "effort": self.effort,
            "state": self.state,
            "outcome": self.outcome,
            "tokens_in": self.tokens_in,
            "tokens_out": self.tokens_out,
            "requests": self.requests,
            "tool_calls": self.tool_calls,
            "last_action": self.last_action,
            "started": _format_timestamp(self.started),
            "last_activity": _format_timestamp(self.last_activity),
            "elapsed": round(self.elapsed, 1),
            "tokens": self.tokens,
        }


class AgentTotals(NamedTuple):
    running: int
    waiting: int
    done: int
    tokens_in: int
    tokens_out: int
    requests: int
    tool_calls: int

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out


class Session(NamedTuple):
    id: str
    host: str
    stream: str | None
    directory: str | None  # where it began
    state: str  # a `SessionState`
    outcome: str | None  # the `TurnOutcome` of its last turn
    started: float | None
    last_prompt: float | None
    last_activity: float | None  # of the model
    last_event: float
    awaits_output: bool  # a turn has begun and the model has produced no output yet
    agents: list[Agent]

    @property
    def is_active(self) -> bool:
        """Whether the session or one of its background sub-agents is running, waiting or stalled."""
        has_active_state = self.state in (*ACTIVE_STATES, SessionState.STALLED)
        return has_active_state or any(agent.state != SessionState.DONE for agent in self.agents)

    @property
    def totals(self) -> AgentTotals:
        return sum_agent_totals(self.agents)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "host": self.host,
            "stream": self.stream,
            "folder": self.directory,
            "state": self.state,
            "outcome": self.outcome,
            "started": _format_timestamp(self.started),
            "last_prompt": _format_timestamp(self.last_prompt),
            "last_activity": _format_timestamp(self.last_activity),
            "last_event": _format_timestamp(self.last_event),
            "agents": [agent.to_json() for agent in self.agents],
        }


def sum_agent_totals(agents: Sequence[Agent]) -> AgentTotals:
    states = [agent.state for agent in agents]
    return AgentTotals(
        running=states.count(SessionState.RUNNING),
        waiting=states.count(SessionState.WAITING),
        done=states.count(SessionState.DONE),
        tokens_in=sum(agent.tokens_in for agent in agents),
        tokens_out=sum(agent.tokens_out for agent in agents),
        requests=sum(agent.requests for agent in agents),
        tool_calls=sum(agent.tool_calls for agent in agents),
    )


def build_session(session_id: str, owner: SessionOwner, activity: SessionActivity) -> Session:
    now = clock.get_time()
    finalize_failed_turn(activity)
    agents = [build_agent(key, row, now) for key, row in activity.get("agents", {}).items()]
    last_event_time = activity.get("seen") or owner.get("started") or 0.0
    state = activity.get("state", SessionState.IDLE)
    if any(agent.state == SessionState.WAITING for agent in agents):
        state = SessionState.WAITING
    if _is_stale(state, now - last_event_time):
        state = SessionState.STALE
    elif state == SessionState.RUNNING and now - last_event_time >= STALL_TIMEOUT_SECONDS:
        state = SessionState.STALLED
    return Session(
        id=session_id,
        host=owner.get("host", ""),
        stream=owner.get("stream"),
        directory=owner.get("folder"),
        state=state,
        outcome=activity.get("outcome"),
        started=owner.get("started"),
        last_prompt=activity.get("prompt_clock"),
        last_activity=activity.get("model_clock"),
        last_event=last_event_time,
        awaits_output=state == SessionState.RUNNING and activity.get("awaits_output", False),
        agents=agents,
    )


def build_agent(agent_id: str, row: AgentRow, now: float) -> Agent:
    state, outcome = row["state"], row.get("outcome")
    hides_failure = state != SessionState.DONE and row.get("hides_failure")
    if hides_failure and find_failed_turn(row.get("transcript", "")):
        state, outcome = SessionState.DONE, TurnOutcome.FAILED
    elif _is_stale(state, now - row["seen"]):
        state, outcome = SessionState.DONE, TurnOutcome.STALE
    return Agent(
        id=agent_id,
        name=row.get("name") or row.get("type") or agent_id,
        type=row.get("type"),
        model=row.get("model"),
        effort=row.get("effort"),
        state=state,
        outcome=outcome,
        tokens_in=row.get("tokens_in", 0),
        tokens_out=row.get("tokens_out", 0),
        requests=row.get("requests", 0),
        # A hook can be missed, and a transcript can lag.
        tool_calls=max(row.get("tool_calls", 0), row.get("tool_rows", 0)),
        last_action=row.get("last_action") or row.get("last_tool"),
        started=row["started"],
        last_activity=row["seen"],
        elapsed=max(0.0, (row["seen"] if state == SessionState.DONE else now) - row["started"]),
    )


def _is_stale(state: str, idle_seconds: float) -> bool:
    return state in STALE_TIMEOUTS and idle_seconds >= STALE_TIMEOUTS[state]


def _format_timestamp(timestamp: float | None) -> str | None:
    return clock.format_iso(timestamp) if timestamp else None
