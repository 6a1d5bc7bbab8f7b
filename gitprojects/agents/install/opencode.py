"""Installs and uninstalls the OpenCode plugins, which register the tools and the planning agent at startup."""

import json
import os
from collections.abc import Mapping

from gitprojects.agents.adapters.opencode import BUS_EVENTS, PART_TYPES
from gitprojects.agents.adapters.payload import SERVER_NAME, SESSION_ARGUMENT
from gitprojects.agents.install import planner
from gitprojects.agents.install.entries import check_server_conflict
from gitprojects.agents.install.transaction import INSTALL_DIRECTORY, InstallTransaction, read_agent_template
from gitprojects.agents.mcp.calls import list_all_tools
from gitprojects.agents.palette import build_static_labels
from gitprojects.core.model.settings import Settings

TITLE = "OpenCode"
_TUI_PLUGIN = f"{INSTALL_DIRECTORY}/tui.tsx"
_TUI_ENTRY = f"./{_TUI_PLUGIN}"
_SERVER_PLUGIN = "plugins/git-projects.js"


def get_config_directory() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")


def add_integration(transaction: InstallTransaction, settings: Settings) -> None:
    for name in ("opencode.json", "opencode.jsonc"):
        check_server_conflict(transaction.read_config(name), "mcp")
    transaction.add_program(f"{INSTALL_DIRECTORY}/ask.js", read_agent_template("opencode/ask.js"), "calls git projects")
    instructions = planner.format_instructions("question")
    transaction.add_editable_file(f"{INSTALL_DIRECTORY}/plan.md", instructions, "the plan agent")
    tui_source = _render_template("opencode/tui.tsx", build_static_labels())
    transaction.add_program(_TUI_PLUGIN, tui_source, "status line, sidebar, palette")
    transaction.add_program(_SERVER_PLUGIN, _render_server_plugin(transaction), "hooks, tools")
    file = transaction.edit_config(_get_tui_config_name(transaction), "loads the status line")
    file.add_item(("plugin",), _TUI_ENTRY)
    transaction.messages += [
        "Nothing needs your approval; restart OpenCode. With any plugin it first downloads its "
        "own plugin package, so offline that start takes about a minute.",
        f"The 'plan' agent (Tab) now saves approved plans through the {SERVER_NAME}_* tools.",
    ]


def remove_integration(transaction: InstallTransaction) -> None:
    transaction.remove_program(_SERVER_PLUGIN)
    file = transaction.edit_config(_get_tui_config_name(transaction))
    if isinstance(plugins := file.get("plugin"), list) and _TUI_ENTRY in plugins:
        file.remove(("plugin", plugins.index(_TUI_ENTRY)))


def _get_tui_config_name(transaction: InstallTransaction) -> str:
    return "tui.jsonc" if os.path.exists(transaction.get_path("tui.jsonc")) else "tui.json"


def _render_server_plugin(transaction: InstallTransaction) -> str:
    values = {
        "directory": transaction.get_path(INSTALL_DIRECTORY),  # absolute, because plugins/ may be a symlink
        "server": SERVER_NAME,
        "tools": [f"{SERVER_NAME}_{tool.name}" for tool in list_all_tools()],
        "sessionArgument": SESSION_ARGUMENT,
        "events": list(BUS_EVENTS),
        "partTypes": PART_TYPES,
        "planningTools": planner.TOOLS,
    }
    return _render_template("opencode/server.js", values)


def _render_template(name: str, values: Mapping[str, object]) -> str:
    return read_agent_template(name).replace('"@SETUP@"', json.dumps(values, indent=2))
