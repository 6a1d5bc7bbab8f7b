"""Installs and uninstalls the Codex integration."""

import os

import tomlkit

from gitprojects.agents.adapters.codex import SUBSCRIPTIONS
from gitprojects.agents.adapters.payload import SERVER_NAME
from gitprojects.agents.install import planner
from gitprojects.agents.install.config_file import ConfigFile
from gitprojects.agents.install.entries import build_hook_groups, remove_server, set_hooks, set_server
from gitprojects.agents.install.transaction import LAUNCHER, InstallTransaction
from gitprojects.agents.mcp.footer import FOOTER_TOOL
from gitprojects.core.model.settings import Settings

TITLE = "Codex"
_CONFIG_FILE = "config.toml"
_HOOKS_FILE = "hooks.json"
_QUESTION_TOOL = "request_user_input_async"  # available only to newer models
_PROVIDER_KEYS = ("tui", "status_line_provider")
# By default Codex waits 1 second for a server's tools, about the time that importing the SDK takes.
# Marking the server as required would stop Codex from starting if git projects were removed.
_STARTUP_GRACE_MS = 5000
# Codex passes little more than HOME and PATH to a server. Without these variables, the server would use a different
# store, settings and language than the hooks and the CLI.
_FORWARDED_VARIABLES = (
    *("GIT_PROJECTS_HOME", "GIT_PROJECTS_NOW"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "LC_ALL", "LC_MESSAGES"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_PARAMETERS"),
    "GIT_CEILING_DIRECTORIES",
)


def get_config_directory() -> str:
    return os.environ.get("CODEX_HOME") or "~/.codex"


def add_integration(transaction: InstallTransaction, settings: Settings) -> None:
    launcher = transaction.get_path(LAUNCHER)
    set_hooks(transaction.edit_config(_HOOKS_FILE, "hooks"), build_hook_groups(SUBSCRIPTIONS, launcher, "codex"))
    file = transaction.edit_config(_CONFIG_FILE, "the tools, approved; start-up wait for tools; status line")
    server = {
        "command": launcher,
        "args": ["mcp"],
        "env_vars": list(_FORWARDED_VARIABLES),
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],  # or the model sees them only after a search
    }
    set_server(file, "mcp_servers", server)
    file.set_default(("mcp_optional_startup_grace_ms",), _STARTUP_GRACE_MS)
    transaction.add_editable_file(f"{planner.NAME}.config.toml", _render_planning_profile(), "the planning agent")
    transaction.add_editable_file(f"skills/{planner.NAME}/SKILL.md", _render_planning_skill(), f"${planner.NAME}")
    transaction.messages.append(
        "To approve: Codex runs no new hook until you trust it. Start 'codex' and accept its "
        "review of the hooks; until then 'codex exec' skips them."
    )
    if file.get("features", "hooks") is False:
        transaction.messages.append(f"To do: hooks stay off while features.hooks is false in {file.path}.")
    _configure_status_line(transaction, file)
    transaction.messages.append(f"Plan with 'codex --profile {planner.NAME}', or with ${planner.NAME} in a session.")


def remove_integration(transaction: InstallTransaction) -> None:
    set_hooks(transaction.edit_config(_HOOKS_FILE), {})
    file = transaction.edit_config(_CONFIG_FILE)
    remove_server(file, "mcp_servers")
    if file.get(*_PROVIDER_KEYS, "server") == SERVER_NAME and not file.get("mcp_servers", SERVER_NAME):
        file.remove(_PROVIDER_KEYS)


def _configure_status_line(transaction: InstallTransaction, file: ConfigFile) -> None:
    """Set the status line provider in `file`, unless the user configured the footer, which a provider replaces."""
    feature_keys = ("features", "tui_extensions_statusline")
    has_user_line = file.get("tui", "status_line") is not None or file.get(*_PROVIDER_KEYS) is not None
    if not has_user_line and file.get(*feature_keys) is not False:
        file.set_default(feature_keys, True)
        file.set_value(_PROVIDER_KEYS, {"server": SERVER_NAME, "tool": FOOTER_TOOL})
    if file.get(*_PROVIDER_KEYS, "server") != SERVER_NAME:
        transaction.messages.append(
            "Your own status line stays. For ours instead, turn on 'Custom status line' in "
            "/experimental, then choose 'git projects' in /statusline."
        )


def _render_planning_profile() -> str:
    profile = {
        "sandbox_mode": "read-only",
        "approval_policy": "never",
        "developer_instructions": tomlkit.string(planner.format_instructions(_QUESTION_TOOL), multiline=True),
        "mcp_servers": {SERVER_NAME: {"enabled_tools": list(planner.TOOLS)}},
    }
    return tomlkit.dumps(profile)


def _render_planning_skill() -> str:
    fields = {"name": planner.NAME, "description": planner.get_description()}
    return planner.render_prompt_file(fields, planner.format_instructions(_QUESTION_TOOL))
