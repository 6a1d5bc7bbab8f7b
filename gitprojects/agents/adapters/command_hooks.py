"""The command-hook protocol that Claude Code and Codex share."""

from typing import NamedTuple

from gitprojects.agents.adapters.payload import Payload, get_string
from gitprojects.core.sessions.enums import TurnOutcome
from gitprojects.core.sessions.event import EventKind, HookResponse, HostEvent

EVENT_KINDS: frozendict[str, EventKind] = frozendict(
    SessionStart=EventKind.START,
    UserPromptSubmit=EventKind.PROMPT,
    PreToolUse=EventKind.TOOL_START,
    PostToolUse=EventKind.TOOL_END,
    PermissionRequest=EventKind.WAITING,
    Stop=EventKind.TURN_END,
    Interrupt=EventKind.TURN_END,
    SubagentStart=EventKind.AGENT_START,
    SubagentStop=EventKind.AGENT_END,
    SessionEnd=EventKind.END,
)
_OUTCOMES = frozendict(
    Stop=TurnOutcome.OK, SubagentStop=TurnOutcome.OK, StopFailure=TurnOutcome.FAILED, Interrupt=TurnOutcome.INTERRUPTED
)


class HookSubscription(NamedTuple):
    """One entry of a host's hooks file.

    Events that get a response are synchronous. So are those that end a turn, sub-agent or session: the host may exit
    right after them, and they must be recorded before the next prompt.
    """

    event: str
    matcher: str | None = None
    is_async: bool = False
    timeout_seconds: int = 10


def parse_base_event(payload: Payload, host: str, kinds: frozendict[str, EventKind] = EVENT_KINDS) -> HostEvent | None:
    """Parse the fields of `payload` that both hosts share. Return None if its event name is not in `kinds`."""
    name = get_string(payload, "hook_event_name")
    if (kind := kinds.get(name)) is None:
        return None
    if kind == EventKind.START and payload.get("source") == "compact":
        kind = EventKind.CONTEXT  # the turn continues after compaction
    session, directory, prompt = (get_string(payload, key) for key in ("session_id", "cwd", "prompt"))
    return HostEvent(kind, host, session, directory, text=prompt, outcome=_OUTCOMES.get(name))


def build_hook_output(payload: Payload, response: HookResponse, arguments: Payload | None = None) -> Payload:
    """Build the JSON output for `response`. Codex rejects plain text that starts with `[`, as `[time-shift]` does."""
    output: Payload = {}
    if response.denial_reason:
        output |= {"permissionDecision": "deny", "permissionDecisionReason": response.denial_reason}
    if response.context:
        output["additionalContext"] = response.context
    if arguments:
        output["updatedInput"] = arguments
    if not output:
        return {}
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **output}}
