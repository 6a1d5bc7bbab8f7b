"""Host-independent types for hook events and responses."""

from enum import StrEnum
from typing import NamedTuple

from gitprojects.core.sessions.enums import TurnOutcome

HOSTS = ("claude", "codex", "opencode")
# The selection, for a Codex that was launched without its shared server. Under that server, hooks
# have the environment of whichever terminal started it.
LAUNCH_VARIABLE = "GIT_PROJECTS_CODEX_STREAM"
# As in core.model.scope, which a hook must not load before its event is spooled.
SELECTION_VARIABLE = "GIT_PROJECTS_STREAM"


class EventKind(StrEnum):
    """What a host reports. A spooled kind loads as a plain string: compare with `==`."""

    CREATED = "created"  # the session exists; nothing has happened in it
    START = "start"  # a host process started or resumed it, and requests its context
    CONTEXT = "context"  # it requests its context again, as after compaction
    COMMAND = "command"  # a slash command, in `text`
    PROMPT = "prompt"  # the user's prompt, in `text`
    TURN = "turn"  # a turn begins, with or without a prompt
    STEP = "step"  # one request to the model has finished
    OUTPUT = "output"  # the model is streaming
    TOOL_START = "tool_start"
    TOOL_END = "tool_end"
    WAITING = "waiting"  # for the user's permission or answer
    ANSWERED = "answered"
    TURN_END = "turn_end"  # `outcome` is ok, failed or interrupted
    UPDATED = "updated"  # `text` is the checksum of the session's title and choices
    END = "end"
    AGENT_START = "agent_start"
    AGENT_INFO = "agent_info"
    AGENT_END = "agent_end"


WORK_KINDS = (
    EventKind.TOOL_START,
    EventKind.TOOL_END,
    EventKind.STEP,
    EventKind.OUTPUT,
    EventKind.WAITING,
    EventKind.ANSWERED,
)


class FileEdit(NamedTuple):
    """A change to one file: its full new content, or replacements to apply in order."""

    path: str
    content: str | None = None
    replacements: tuple[tuple[str, str, bool], ...] = ()  # old, new, and whether to replace every match
    original: str | None = None  # the previous content, if the host reports it after the edit


class ToolCall(NamedTuple):
    name: str
    call_id: str = ""  # pairs a start with its end
    path: str = ""  # a file that it reads
    shell: str = ""
    skill: str = ""  # its name and arguments
    edits: tuple[FileEdit, ...] = ()
    is_projects_tool: bool = False
    succeeded: bool | None = None  # None if the host does not report it


class AgentReport(NamedTuple):
    """The sub-agent fields of one event. Empty fields are unknown."""

    id: str
    name: str = ""
    type: str = ""
    model: str = ""
    effort: str = ""
    transcript: str = ""
    background: bool = False


class HostEvent(NamedTuple):
    kind: EventKind
    host: str
    session: str
    directory: str
    agent: AgentReport | None = None  # the sub-agent that acts, or that the event is about
    text: str = ""  # read, never stored
    tool: ToolCall | None = None
    outcome: TurnOutcome | None = None
    usage: tuple[str, int, int] | None = None  # a request's id, tokens in and tokens out
    transcript: str = ""  # given only by a host whose failed turns show nowhere else
    has_child_session: bool = False  # the sub-agent's later events will name it as their session
    selection: str | None = None  # chosen in the host for a new session; empty for the project


class HookResponse(NamedTuple):
    context: str = ""  # for the model to read
    denial_reason: str = ""  # why the tool call must not run
    session: str = ""  # to pass to an MCP tool of git projects
