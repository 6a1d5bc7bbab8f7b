"""Apply events to the stored sub-agents of a session."""

import os
import re
from typing import cast

from gitprojects.core.sessions.enums import SessionState, TurnOutcome
from gitprojects.core.sessions.event import AgentReport, EventKind, HostEvent, ToolCall
from gitprojects.core.sessions.session import build_agent
from gitprojects.core.sessions.transcripts import read_transcript_updates, record_request_usage
from gitprojects.core.sessions.turns import apply_work_event
lazy from gitprojects.store.state_types import AgentRow, SessionActivity

MAX_AGENTS = 50
_MAX_ACTION_LENGTH = 80


def apply_agent_event(activity: SessionActivity, event: HostEvent, report: AgentReport, now: float) -> bool:
    """Apply `event` to the sub-agent in `report`, and return whether that sub-agent is new."""
    rows = activity.setdefault("agents", {})
    is_new = report.id not in rows
    if is_new and event.kind == EventKind.AGENT_END and not report.type:
        return False  # a background task that is not a sub-agent
    row = rows.setdefault(report.id, {"state": SessionState.RUNNING, "started": now})
    reported_fields: AgentRow = {
        "name": report.name,
        "type": report.type,
        "model": report.model,
        "effort": report.effort,
        "transcript": report.transcript,
        "background": report.background,
    }
    row.update(cast("AgentRow", {key: value for key, value in reported_fields.items() if value}))
    if event.kind in (EventKind.AGENT_START, EventKind.PROMPT):
        row.update({"state": SessionState.RUNNING, "outcome": None})
        row["hides_failure"] = event.host == "codex"
    elif event.kind in (EventKind.AGENT_END, EventKind.TURN_END, EventKind.END):
        _finish_agent(row, event.outcome or TurnOutcome.INTERRUPTED, now)
    else:
        apply_work_event(row, event, now)
    if row["state"] != SessionState.DONE:
        row["seen"] = max(row.get("seen", now), now)
    if event.tool:
        row["last_action"] = _format_action(event.tool)[:_MAX_ACTION_LENGTH]
        row["tool_calls"] = row.get("tool_calls", 0) + (event.kind == EventKind.TOOL_END)
    if event.usage:
        record_request_usage(row, *event.usage)
    read_transcript_updates(event.host, row)
    if is_new:
        activity["awaits_output"] = False  # spawning it was output
        _evict_oldest_agents(rows, now)
    return is_new


def finalize_agents(activity: SessionActivity, event: HostEvent, now: float) -> None:
    """Finish the sub-agents that cannot outlive their parent's turn or process, and update all totals."""
    # Codex's sub-agents run beside their parent, in a server that outlives the terminal.
    is_detached = event.host == "codex"
    has_session_ended = event.kind == EventKind.END or (event.kind == EventKind.START and not is_detached)
    for row in activity.get("agents", {}).values():
        read_transcript_updates(event.host, row)
        outlives_turn = row.get("background") or is_detached
        is_interrupted = has_session_ended or (event.outcome == TurnOutcome.INTERRUPTED and not outlives_turn)
        if row["state"] != SessionState.DONE and is_interrupted:
            agent = build_agent("", row, now)
            ended_earlier = agent.outcome or event.kind == EventKind.START
            end_time = row["seen"] if ended_earlier else now
            _finish_agent(row, agent.outcome or TurnOutcome.INTERRUPTED, end_time)


def _finish_agent(row: AgentRow, outcome: str, now: float) -> None:
    if row["state"] != SessionState.DONE:
        row["seen"] = max(row.get("seen", now), now)
        row.update({"state": SessionState.DONE, "outcome": outcome, "closed": now})
    elif outcome != TurnOutcome.OK:
        row["outcome"] = outcome


def _evict_oldest_agents(rows: dict[str, AgentRow], now: float) -> None:
    agents = [build_agent(key, row, now) for key, row in rows.items()]
    finished = [agent for agent in agents if agent.state == SessionState.DONE]
    finished.sort(key=lambda agent: agent.last_activity)
    for agent in finished[: max(0, len(rows) - MAX_AGENTS)]:
        del rows[agent.id]


def _format_action(tool: ToolCall) -> str:
    """Return the name of `tool` with its file or its command's first words; the rest could contain a secret."""
    path = tool.path or next((edit.path for edit in tool.edits), "")
    command_match = re.match(r"\s*([\w./-]+(?: [a-z][a-z-]{0,15})?)(?![\w=./-])", tool.shell)
    name = tool.name.rpartition("__")[2]
    return f"{name} {os.path.basename(path) or (command_match[1] if command_match else '')}".strip()
