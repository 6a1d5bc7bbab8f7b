"""The driver for Codex."""

from tests.hosts.config import merge_config
from tests.hosts.host import DUMMY_KEY, HostDriver
from tests.hosts.model import build_agent_prompt
from tests.hosts.steps import Edit, McpCall, Shell, Spawn, ToolCall, Write

# Replaces the user's approval of new hooks; without it Codex skips them silently.
TRUST_HOOKS = "--dangerously-bypass-hook-trust"


class CodexDriver(HostDriver):
    name = "codex"
    binary = "@openai/codex-*/vendor/*/bin/codex"
    session_key = "thread_id"
    ready_text = "GPT-5.5 "
    context_limit_tokens = 210_000

    def configure(self):
        defaults = {
            "model": "gpt-5.5",  # Newer models call tools only through JavaScript.
            "model_auto_compact_token_limit": 200_000,
            "approval_policy": "never",
            "sandbox_mode": "danger-full-access",  # The sandbox would forbid `git commit`.
            "features": {"multi_agent_v2": True},
            "notice": {"model_migrations": {"gpt-5.5": "gpt-6-sol"}},  # Declines an upgrade dialog.
        }
        provider = {
            "name": "scripted",
            "base_url": f"{self.model.url}/v1",
            "env_key": "SCRIPTED_MODEL_KEY",
            "wire_api": "responses",
            "request_max_retries": 0,
            "stream_max_retries": 0,
        }
        required = {
            "model_provider": "scripted",
            "model_providers": {"scripted": provider},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            # A daemon would outlive the test.
            "features": {"apps": False, "remote_plugin": False, "daemon_auto_start": False},
            "projects": {str(self.cwd): {"trust_level": "trusted"}},
        }
        merge_config(self.home / ".codex/config.toml", defaults=defaults, required=required)

    def get_host_variables(self):
        return {"SCRIPTED_MODEL_KEY": DUMMY_KEY}

    def build_headless_arguments(self, resume):
        return ["exec", *self.build_terminal_arguments(resume), "--json", "--skip-git-repo-check"]

    def build_terminal_arguments(self, resume):
        return [*(["resume", resume] if resume else []), TRUST_HOOKS]

    def build_tool_calls(self, step):
        match step:
            case Shell(command):
                return [ToolCall("exec_command", {"cmd": command, "login": False})]  # Keeps PATH.
            case McpCall(server, tool, arguments):
                return [ToolCall(tool, arguments, f"mcp__{server.replace('-', '_')}")]
            case Edit(path, old, new):
                return [build_patch_call(f"Update File: {path}\n@@\n{prefix_lines('-', old)}{prefix_lines('+', new)}")]
            case Write(path, content):
                return [build_patch_call(f"Add File: {path}\n{prefix_lines('+', content)}")]
            case Spawn(name):
                task = {"task_name": name, "message": build_agent_prompt(name), "fork_turns": "none"}
                return [
                    ToolCall("spawn_agent", task, "collaboration"),
                    ToolCall("wait_agent", {"timeout_ms": 30_000}, "collaboration"),
                ]


def build_patch_call(change):
    return ToolCall("apply_patch", f"*** Begin Patch\n*** {change}*** End Patch\n")


def prefix_lines(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())
