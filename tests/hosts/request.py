"""A request to the model, with accessors that are independent of the wire protocol."""

from dataclasses import dataclass, field

# Claude Code offers its tools even when it asks for a summary, so only the prompt identifies a compaction.
COMPACTION_PHRASES = (
    "create a detailed summary of the conversation",
    "CONTEXT CHECKPOINT COMPACTION",
    "anchored summary",
)


@dataclass
class ModelRequest:
    body: dict = field(repr=False)
    agent: str | None = None  # The name of the Spawn step, in a sub-agent's request.

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def text(self):
        """All text in the request, except tool definitions."""
        return flatten_text([self.body.get("system"), self.body.get("instructions"), self.messages])

    @property
    def user_text(self):
        """Prompts and what the host added to them; a Codex sub-agent's task counts as one."""
        return flatten_text(
            [
                message
                for message in self.messages
                if message.get("role") == "user" or message.get("type") == "agent_message"
            ]
        )

    @property
    def tools(self):
        """Names of the available tools; those in a Codex namespace as `namespace.tool`."""
        names = []
        for tool in self.body.get("tools") or []:
            name = tool.get("function", tool).get("name") or tool["type"]
            names += [f"{name}.{inner['name']}" for inner in tool.get("tools", [])] or [name]
        return names

    @property
    def tool_results(self):
        """The result of each tool call in the conversation, oldest first."""
        results = []
        for message in self.messages:
            if message.get("role") == "tool" or message.get("type", "").endswith("call_output"):
                results.append(message)
            elif isinstance(message.get("content"), list):
                results += [part for part in message["content"] if part["type"] == "tool_result"]
        return [flatten_text(result.get("content") or result.get("output")) for result in results]

    @property
    def kind(self):
        """`turn`, `compaction`, or `aside` for auxiliary requests such as titles."""
        if any(phrase in flatten_text(self.messages[-2:]) for phrase in COMPACTION_PHRASES):
            return "compaction"
        # Codex's terminal UI offers a tool when it asks for a title, but expects a JSON response.
        expects_json = "format" in (self.body.get("text") or {})
        return "turn" if self.tools and not expects_json else "aside"


def flatten_text(value):
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in ("type", "role", "id")]
    if isinstance(value, list):
        return "\n".join(filter(None, map(flatten_text, value)))
    return value if isinstance(value, str) else ""
