"""The driver for OpenCode."""

from tests.hosts.config import merge_config
from tests.hosts.host import DUMMY_KEY, HostDriver
from tests.hosts.model import build_agent_prompt
from tests.hosts.steps import Edit, McpCall, Shell, Spawn, ToolCall, Write


class OpenCodeDriver(HostDriver):
    name = "opencode"
    binary = "opencode-*-*/bin/opencode"
    session_key = "sessionID"
    ready_text = "ctrl+p"
    context_limit_tokens = 199_000

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"model": {"limit": {"context": 200_000, "output": 8_000}}},
        }
        config = {
            "model": "scripted/model",
            "share": "disabled",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
        }
        # OpenCode merges this file with the one in HOME, which may have comments.
        merge_config(self.temp_directory / "opencode.json", defaults=config)

    def get_host_variables(self):
        return {
            "OPENCODE_CONFIG": self.temp_directory / "opencode.json",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "npm_config_offline": "true",  # Else any plugin makes start-up wait for an install.
        }

    def build_headless_arguments(self, resume):
        return ["run", "--format=json", *self.build_terminal_arguments(resume)]

    def build_prompt_arguments(self, prompt):
        # OpenCode puts quotes around an argument with spaces, so pass single words. That is not
        # possible with words that look like options: after `--`, a bare number crashes it.
        tokens = prompt.split(" ")
        return ["--", prompt] if any(token.startswith("-") for token in tokens) else tokens

    def build_terminal_arguments(self, resume):
        return ["--session", resume] if resume else []

    def build_tool_calls(self, step):
        match step:
            case Shell(command):
                return [ToolCall("bash", {"command": command, "description": "Run a command"})]
            case McpCall(server, tool, arguments):
                return [ToolCall(f"{server}_{tool}", arguments)]
            case Edit(path, old, new):
                return [ToolCall("edit", {"filePath": path, "oldString": old, "newString": new})]
            case Write(path, content):
                return [ToolCall("write", {"filePath": path, "content": content})]
            case Spawn(name):
                task = {"description": name, "prompt": build_agent_prompt(name), "subagent_type": "general"}
                return [ToolCall("task", task)]
