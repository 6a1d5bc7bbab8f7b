"""The adapter for Codex's command hooks."""

from gitprojects.agents.adapters.command_hooks import HookSubscription, build_hook_output, parse_base_event
from gitprojects.agents.adapters.payload import Payload, get_string, parse_patch_edits
from gitprojects.core.sessions.event import AgentReport, HookResponse, HostEvent, ToolCall

SUBSCRIPTIONS = (
    HookSubscription("SessionStart"),
    HookSubscription("UserPromptSubmit"),
    HookSubscription("PreToolUse", "^(Bash|apply_patch)$"),
    HookSubscription("PostToolUse", is_async=True),
    HookSubscription("PermissionRequest", is_async=True),
    HookSubscription("SubagentStart"),
    HookSubscription("SubagentStop"),
    HookSubscription("Stop"),
    # 3 seconds is Codex's maximum for these two events.
    HookSubscription("Interrupt", timeout_seconds=3),
    HookSubscription("SessionEnd", timeout_seconds=3),
)


def parse_events(payload: Payload) -> list[HostEvent]:
    if (event := parse_base_event(payload, "codex")) is None:
        return []
    agent = _parse_agent(payload)
    transcript = "" if agent else get_string(payload, "transcript_path")
    return [event._replace(agent=agent, tool=_parse_tool(payload), transcript=transcript)]


def build_reply(payload: Payload, response: HookResponse) -> Payload:
    return build_hook_output(payload, response)


def _parse_agent(payload: Payload) -> AgentReport | None:
    if not (agent_id := get_string(payload, "agent_id")):
        return None
    # `transcript_path` is the parent's in SubagentStop, and the sub-agent's in all other events.
    is_stop = payload["hook_event_name"] == "SubagentStop"
    return AgentReport(
        agent_id,
        type=get_string(payload, "agent_type"),
        model=get_string(payload, "model"),
        transcript=get_string(payload, "agent_transcript_path" if is_stop else "transcript_path"),
    )


def _parse_tool(payload: Payload) -> ToolCall | None:
    if not (name := get_string(payload, "tool_name")):
        return None
    command = get_string(payload, "tool_input", "command") if name in ("Bash", "apply_patch") else ""
    edits = parse_patch_edits(command)
    shell_command = command if name == "Bash" and not edits else ""
    return ToolCall(name, call_id=get_string(payload, "tool_use_id"), shell=shell_command, edits=edits)
