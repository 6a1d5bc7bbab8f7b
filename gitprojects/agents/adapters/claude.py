"""The adapter for Claude Code's command hooks."""

import re

from gitprojects.agents.adapters.command_hooks import EVENT_KINDS, HookSubscription, build_hook_output, parse_base_event
from gitprojects.agents.adapters.payload import SERVER_NAME, SESSION_ARGUMENT, Payload, get_list, get_string, get_value
from gitprojects.core.sessions.enums import TurnOutcome
from gitprojects.core.sessions.event import AgentReport, EventKind, FileEdit, HookResponse, HostEvent, ToolCall
from gitprojects.core.sessions.transcripts import has_trailing_api_error

SUBSCRIPTIONS = (
    HookSubscription("SessionStart"),
    HookSubscription("UserPromptSubmit"),
    HookSubscription("PreToolUse", f"^(Edit|MultiEdit|Write|Bash|Skill|mcp__(plugin_.+_)?{SERVER_NAME}__.+)$"),
    HookSubscription("PostToolUse", is_async=True),
    HookSubscription("PostToolUseFailure", is_async=True),
    HookSubscription("PermissionRequest", is_async=True),
    HookSubscription("SubagentStart"),
    HookSubscription("SubagentStop"),
    HookSubscription("Stop"),
    HookSubscription("StopFailure"),
    HookSubscription("Interrupt"),
    HookSubscription("SessionEnd"),
)

_CLAUDE_EVENT_KINDS = EVENT_KINDS | frozendict(
    PostToolUseFailure=EventKind.TOOL_END, StopFailure=EventKind.TURN_END, UserPromptExpansion=EventKind.COMMAND
)
_NOTIFICATION_OUTCOMES = frozendict({"completed": TurnOutcome.OK, "failed": TurnOutcome.FAILED})


def parse_events(payload: Payload) -> list[HostEvent]:
    event = parse_base_event(payload, "claude", _CLAUDE_EVENT_KINDS)
    # Compaction sends a SubagentStop with no `agent_type` and no matching SubagentStart.
    if event is None or (event.kind == EventKind.AGENT_END and not payload.get("agent_type")):
        return []
    event = event._replace(agent=_parse_agent(payload), tool=_parse_tool(payload))
    if event.kind == EventKind.PROMPT and event.text.startswith("<task-notification>"):
        return _parse_notification(event)
    # With -p, the host exits without waiting for StopFailure.
    if event.kind == EventKind.END and has_trailing_api_error(get_string(payload, "transcript_path")):
        return [event._replace(outcome=TurnOutcome.FAILED)]
    if agent_id := get_string(payload, "tool_response", "agentId"):
        return [event, _parse_agent_launch(event, payload, agent_id)]
    return [event]


def build_reply(payload: Payload, response: HookResponse) -> Payload:
    # The session id in the MCP server's environment is stale after /clear.
    tool_input = payload.get("tool_input")
    arguments = {**(tool_input if isinstance(tool_input, dict) else {}), SESSION_ARGUMENT: response.session}
    return build_hook_output(payload, response, arguments if response.session else None)


def _parse_agent(payload: Payload) -> AgentReport | None:
    if not (agent_id := get_string(payload, "agent_id")):
        return None
    return AgentReport(
        agent_id,
        type=get_string(payload, "agent_type"),
        model=get_string(payload, "model"),
        effort=get_string(payload, "effort", "level"),
        transcript=get_string(payload, "agent_transcript_path") or _get_transcript_path(payload, agent_id),
    )


def _get_transcript_path(payload: Payload, agent_id: str) -> str:
    parent_path = get_string(payload, "transcript_path")
    return parent_path and f"{parent_path.removesuffix('.jsonl')}/subagents/agent-{agent_id}.jsonl"


def _parse_agent_launch(event: HostEvent, payload: Payload, agent_id: str) -> HostEvent:
    """Build the event for sub-agent `agent_id` from the result of the tool call that launched it."""
    status = get_string(payload, "tool_response", "status")
    agent = AgentReport(
        agent_id,
        name=get_string(payload, "tool_input", "description"),
        type=get_string(payload, "tool_input", "subagent_type"),
        model=get_string(payload, "tool_response", "resolvedModel"),
        transcript=_get_transcript_path(payload, agent_id),
        background=status == "async_launched",
    )
    kind = EventKind.AGENT_END if status == "completed" else EventKind.AGENT_INFO
    return event._replace(kind=kind, agent=agent, tool=None, outcome=TurnOutcome.OK)


def _parse_notification(event: HostEvent) -> list[HostEvent]:
    """Parse the synthetic prompt in `event` that reports the end of a background task."""
    turn_event = event._replace(kind=EventKind.TURN, text="")
    header = event.text.partition("<summary>")[0]
    fields = dict(re.findall(r"<(task-id|status)>([^<]*)<", header))
    if len(fields) < 2:
        return [turn_event]
    outcome = _NOTIFICATION_OUTCOMES.get(fields["status"], TurnOutcome.INTERRUPTED)
    agent = AgentReport(fields["task-id"])
    return [turn_event._replace(kind=EventKind.AGENT_END, agent=agent, outcome=outcome), turn_event]


def _parse_tool(payload: Payload) -> ToolCall | None:
    if not (name := get_string(payload, "tool_name")):
        return None
    tool_input = payload.get("tool_input")
    server = name.removeprefix("mcp__").partition("__")[0] if name.startswith("mcp__") else ""
    return ToolCall(
        name,
        call_id=get_string(payload, "tool_use_id"),
        path=get_string(tool_input, "file_path"),
        shell=get_string(tool_input, "command") if name == "Bash" else "",
        skill=f"{get_string(tool_input, 'skill')} {get_string(tool_input, 'args')}" if name == "Skill" else "",
        edits=_parse_edits(name, payload),
        is_projects_tool=server == SERVER_NAME or (server.startswith("plugin_") and server.endswith(f"_{SERVER_NAME}")),
        succeeded=payload["hook_event_name"] != "PostToolUseFailure",
    )


def _parse_edits(name: str, payload: Payload) -> tuple[FileEdit, ...]:
    if name not in ("Write", "Edit", "MultiEdit"):
        return ()
    tool_input = payload.get("tool_input")
    original = get_string(payload, "tool_response", "originalFile") or None
    edit = FileEdit(get_string(tool_input, "file_path"), original=original)
    if name == "Write":
        return (edit._replace(content=get_string(tool_input, "content")),)
    replacements = tuple(
        (get_string(item, "old_string"), get_string(item, "new_string"), bool(get_value(item, "replace_all")))
        for item in get_list(tool_input, "edits") or [tool_input]
    )
    return (edit._replace(replacements=replacements),)
