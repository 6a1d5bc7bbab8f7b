"""The adapter for the protocol between the OpenCode plugin and `git projects agent hook opencode`.

The input is one JSON object: a plugin hook with its two arguments, or an unmodified bus event.

    {"hook": "tool.execute.before", "input": {...}, "output": {...}, "directory": "/repo"}
    {"hook": "event", "input": {"type": "session.idle", "properties": {...}}, "directory": "/repo"}

Either may have a `turn`: the session's latest `status`, its newest `message`, and any `error` since it was last busy.
No single event reports a turn's outcome, or that a tool call continued after the turn ended.
`sent` is the event's time in microseconds since the epoch, because the plugin's queue can lag.
On exit the plugin sends its remaining queue as `{"backlog": [...]}`, which is only spooled.

The output is empty, or one JSON object with any of these keys.

    system    from experimental.chat.system.transform: push it to `output.system`. Cache it (or its absence) for the
              session's later requests, until session.compacted.
    prompt    from chat.message: insert it before the user's parts, as a synthetic text part.
    deny      from tool.execute.before: throw it as an error.
    reminder  from tool.execute.before: append it to that call's result in tool.execute.after.

The plugin sends events serially and in order, because only its session.created identifies a sub-agent. It awaits only
the three hooks that can get a response. It filters message.part.updated by `PART_TYPES`, and throttles
message.part.delta and session.updated. In shell.env it sets GIT_PROJECTS_SESSION to `sessionID`.
A session that the plugin creates names its shared stream in `info.metadata.gitProjectsStream`.
"""

from zlib import crc32

from gitprojects.agents.adapters.payload import Payload, get_integer, get_list, get_string, get_value, parse_patch_edits
from gitprojects.core.sessions.enums import TurnOutcome
from gitprojects.core.sessions.event import (
    WORK_KINDS,
    AgentReport,
    EventKind,
    FileEdit,
    HookResponse,
    HostEvent,
    ToolCall,
)

BUS_EVENTS: frozendict[str, EventKind] = frozendict(
    {
        "session.created": EventKind.CREATED,
        "session.updated": EventKind.UPDATED,
        "session.idle": EventKind.TURN_END,
        "session.error": EventKind.TURN_END,
        "session.deleted": EventKind.END,
        "permission.asked": EventKind.WAITING,
        "permission.replied": EventKind.ANSWERED,
        "question.asked": EventKind.WAITING,
        "question.replied": EventKind.ANSWERED,
        "question.rejected": EventKind.ANSWERED,
        "message.part.updated": EventKind.STEP,
        "message.part.delta": EventKind.OUTPUT,
    }
)
PART_TYPES = ("step-finish",)

_CONTEXT_KEYS = frozendict({"experimental.chat.system.transform": "system", "chat.message": "prompt"})


def parse_events(payload: Payload) -> list[HostEvent]:
    if (event := _parse_hook_event(payload)) is None:
        return []
    turn = payload.get("turn")
    outcome = _get_turn_outcome(turn)
    end_event = HostEvent(EventKind.TURN_END, event.host, event.session, event.directory, outcome=outcome)
    if event.outcome == TurnOutcome.OK:
        return [end_event]
    # A tool call can start or end after an interrupt, and no further event then ends the turn.
    is_late = event.kind in WORK_KINDS and get_string(turn, "status") == "idle"
    return [event, end_event] if is_late else [event]


def build_reply(payload: Payload, response: HookResponse) -> Payload:
    output = {_CONTEXT_KEYS.get(payload["hook"], "reminder"): response.context, "deny": response.denial_reason}
    return {key: value for key, value in output.items() if value}


def _get_turn_outcome(turn: Payload | None) -> TurnOutcome:
    message = get_value(turn, "message")
    if error := get_value(turn, "error") or get_value(message, "error"):
        return _get_error_outcome(error)
    # An interrupt between two model requests sets no error field.
    has_result = get_value(message, "structured") is not None
    is_awaiting_tools = get_string(message, "finish") == "tool-calls" and not has_result
    is_interrupted = is_awaiting_tools or get_string(message, "role") == "user"
    return TurnOutcome.INTERRUPTED if is_interrupted else TurnOutcome.OK


def _get_error_outcome(error: Payload | None) -> TurnOutcome:
    is_aborted = get_string(error, "name") == "MessageAbortedError"
    return TurnOutcome.INTERRUPTED if is_aborted else TurnOutcome.FAILED


def _parse_hook_event(payload: Payload) -> HostEvent | None:
    hook, hook_input = get_string(payload, "hook"), payload.get("input")
    session, directory = get_string(hook_input, "sessionID"), get_string(payload, "directory")
    event = HostEvent(EventKind.CREATED, "opencode", session, directory)
    if hook == "event":
        return _parse_bus_event(event, get_string(hook_input, "type"), get_value(hook_input, "properties"))
    if hook == "experimental.chat.system.transform":
        return event._replace(kind=EventKind.CONTEXT)
    if hook == "chat.message":
        return _parse_prompt(event, payload.get("output"))
    if hook == "command.execute.before":
        text = f"/{get_string(hook_input, 'command')} {get_string(hook_input, 'arguments')}"
        return event._replace(kind=EventKind.COMMAND, text=text)
    if hook == "tool.execute.before":
        return event._replace(kind=EventKind.TOOL_START, tool=_parse_tool(payload, "output"))
    if hook == "tool.execute.after":
        return event._replace(kind=EventKind.TOOL_END, tool=_parse_tool(payload, "input"))
    return None


def _parse_prompt(event: HostEvent, output: Payload | None) -> HostEvent:
    parts = [part for part in get_list(output, "parts") if not get_value(part, "synthetic")]
    model = get_value(output, "message", "model")
    # `agent` is discarded later unless the session belongs to a sub-agent.
    agent = AgentReport(event.session, model=get_string(model, "modelID"), effort=get_string(model, "variant"))
    text = "\n".join(get_string(part, "text") for part in parts)
    return event._replace(kind=EventKind.PROMPT, text=text, agent=agent)


def _parse_bus_event(event: HostEvent, name: str, properties: Payload | None) -> HostEvent | None:
    if name not in BUS_EVENTS:
        return None
    info, part = get_value(properties, "info"), get_value(properties, "part")
    session = get_string(properties, "sessionID") or get_string(part, "sessionID") or get_string(info, "id")
    event = event._replace(kind=BUS_EVENTS[name], session=session)
    if name == "session.created" and (parent_id := get_string(info, "parentID")):
        title = get_string(info, "title")
        agent = AgentReport(session, title.rpartition(" (@")[0] or title, get_string(info, "agent"))
        return event._replace(kind=EventKind.AGENT_START, session=parent_id, agent=agent, has_child_session=True)
    if name == "session.created":
        selection = get_value(info, "metadata", "gitProjectsStream")
        return event._replace(selection=selection if isinstance(selection, str) else None)
    if name == "session.updated":
        fields = (get_string(info, "title"), get_string(info, "agent"), get_string(info, "model", "id"))
        # Only a checksum: the title is derived from the prompt, which must not be stored.
        return event._replace(text=str(crc32("\n".join(fields).encode(errors="replace"))))
    if name == "session.error":
        return event._replace(outcome=_get_error_outcome(get_value(properties, "error")))
    if name == "session.idle":
        return event._replace(outcome=TurnOutcome.OK)
    if name == "message.part.updated":
        return event._replace(usage=_parse_token_usage(part)) if get_string(part, "type") in PART_TYPES else None
    return event


def _parse_token_usage(part: Payload) -> tuple[str, int, int]:
    """Return the id, input token count and output token count of `part`."""
    tokens = part.get("tokens")
    cached_tokens = get_integer(tokens, "cache", "read") + get_integer(tokens, "cache", "write")
    output_tokens = get_integer(tokens, "output") + get_integer(tokens, "reasoning")
    return get_string(part, "id"), get_integer(tokens, "input") + cached_tokens, output_tokens


def _parse_tool(payload: Payload, args_key: str) -> ToolCall:
    name, arguments = get_string(payload, "input", "tool"), get_value(payload, args_key, "args")
    return ToolCall(
        name,
        call_id=get_string(payload, "input", "callID"),
        path=get_string(arguments, "filePath"),
        shell=get_string(arguments, "command") if name == "bash" else "",
        skill=get_string(arguments, "name") if name == "skill" else "",
        edits=_parse_edits(name, arguments),
        succeeded=get_value(payload, "output", "metadata", "exit") == 0 if name == "bash" else True,
    )


def _parse_edits(name: str, arguments: Payload | None) -> tuple[FileEdit, ...]:
    path = get_string(arguments, "filePath")
    if name == "write":
        return (FileEdit(path, content=get_string(arguments, "content")),)
    if name == "edit":
        old_text, new_text = get_string(arguments, "oldString"), get_string(arguments, "newString")
        return (FileEdit(path, replacements=((old_text, new_text, bool(get_value(arguments, "replaceAll"))),)),)
    return parse_patch_edits(get_string(arguments, "patchText")) if name == "apply_patch" else ()
