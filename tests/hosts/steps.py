"""Host-independent steps of a model script."""

from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    """Tokens of one request. `input` excludes `cached`, whatever the wire protocol does."""

    input: int = 100
    output: int = 20
    cached: int = 0

    @property
    def total(self):
        return self.input + self.output + self.cached


@dataclass
class Step:
    _: KW_ONLY
    usage: Usage = Usage()
    delay: float = 0  # Seconds before the reply, to inspect or interrupt a running turn.


@dataclass
class TextReply(Step):
    """Reply with text, which ends the turn."""

    text: str


@dataclass
class ToolCall(Step):
    """Call a tool by the host's own name. Codex also has namespaces and plain-text arguments."""

    tool: str
    arguments: dict | str = field(default_factory=dict)
    namespace: str | None = None


@dataclass
class ErrorReply(Step):
    """Reply with an HTTP error until the next script, so that retries fail too."""

    status: int = 400


@dataclass
class McpCall(Step):
    server: str
    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Shell(Step):
    command: str


@dataclass
class Edit(Step):
    """Replace `old` with `new`. Pass complete lines, because Codex patches work on lines."""

    path: str | Path
    old: str
    new: str


@dataclass
class Write(Step):
    path: str | Path
    content: str


@dataclass
class Spawn(Step):
    """Start a sub-agent that follows `steps`, and wait for it. Codex requires a snake_case name."""

    name: str
    steps: list


@dataclass
class Compact(Step):
    """Report a full context, so that the host compacts before the next step."""
