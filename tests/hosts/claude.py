"""The driver for Claude Code."""

from tests.hosts.config import merge_config
from tests.hosts.host import DUMMY_KEY, HostDriver
from tests.hosts.model import build_agent_prompt
from tests.hosts.steps import Edit, McpCall, Shell, Spawn, ToolCall, Write


class ClaudeDriver(HostDriver):
    name = "claude"
    binary = "@anthropic-ai/claude-code-*/claude"
    session_key = "session_id"
    ready_text = "❯"
    context_limit_tokens = 990_000
    # No MCP tools: the installer of a server must allow them.
    allowed_tools = ("Bash", "Read", "Edit", "Write", "Agent", "Skill")

    def configure(self):
        merge_config(
            self.home / ".claude/settings.json",
            defaults={"permissions": {"defaultMode": "default", "allow": [*self.allowed_tools]}},
        )
        answered_dialogs = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY]},
            "projects": {str(self.cwd): {"hasTrustDialogAccepted": True}},
        }
        merge_config(self.home / ".claude.json", defaults={}, required=answered_dialogs)

    def get_host_variables(self):
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # A suggestion looks like a turn and would use up a scripted reply.
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def build_headless_arguments(self, resume):
        return ["--print", "--output-format=json", *self.build_terminal_arguments(resume)]

    def build_terminal_arguments(self, resume):
        return ["--resume", resume] if resume else []

    def compact(self, session):
        return self.run("/compact", resume=session)

    def build_tool_calls(self, step):
        match step:
            case Shell(command):
                return [ToolCall("Bash", {"command": command})]
            case McpCall(server, tool, arguments):
                return [ToolCall(f"mcp__{server}__{tool}", arguments)]
            case Edit(path, old, new):
                edit = ToolCall("Edit", {"file_path": path, "old_string": old, "new_string": new})
                return [ToolCall("Read", {"file_path": path}), edit]  # Edit requires a Read.
            case Write(path, content):
                write = ToolCall("Write", {"file_path": path, "content": content})
                return [ToolCall("Read", {"file_path": path}), write]
            case Spawn(name):
                task = {"description": name, "prompt": build_agent_prompt(name), "run_in_background": False}
                return [ToolCall("Agent", {**task, "subagent_type": "general-purpose"})]
