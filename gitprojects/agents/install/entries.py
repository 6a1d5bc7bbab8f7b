"""The hook and MCP server entries whose format Claude Code and Codex share.

A managed entry is identified by the launcher path in its command, so it is found even after the user edits it.
"""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from gitprojects.agents.adapters.command_hooks import HookSubscription
from gitprojects.agents.adapters.payload import SERVER_NAME, get_list, get_string
from gitprojects.agents.install.config_file import ConfigFile
from gitprojects.agents.install.transaction import LAUNCHER
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _

HookGroups = dict[str, list[dict[str, Any]]]  # by event


def is_managed_entry(entry: Any, program: str = LAUNCHER) -> bool:
    return f"/{program}" in get_string(entry, "command")


def build_hook_groups(subscriptions: Sequence[HookSubscription], launcher: str, host: str) -> HookGroups:
    command = shlex.join([launcher, "agent", "hook", host])
    groups: HookGroups = {}
    for event, matcher, is_async, timeout in subscriptions:
        handler = {"type": "command", "command": command, "timeout": timeout}
        group = {"hooks": [{**handler, "async": True} if is_async else handler]}
        groups.setdefault(event, []).append({"matcher": matcher, **group} if matcher else group)
    return groups


def set_hooks(file: ConfigFile, desired_groups: HookGroups) -> None:
    """Replace the managed hooks with `desired_groups`. Unchanged events are skipped: Codex trusts hooks by index."""
    current_hooks = file.get("hooks")
    for event in {**(current_hooks if isinstance(current_hooks, dict) else {}), **desired_groups}:
        groups = get_list(file.get("hooks", event))
        managed_groups = [{**group, "hooks": handlers} for group in groups if (handlers := _list_managed_hooks(group))]
        if managed_groups != desired_groups.get(event, []):
            _remove_hooks(file, event, groups)
            for group in desired_groups.get(event, []):
                file.append(("hooks", event), group)


def set_server(file: ConfigFile, table: str, server: dict[str, Any]) -> None:
    """Add `server` to `table`. If a managed entry exists, update only its command."""
    current_server = file.get(table, SERVER_NAME)
    if current_server is None:
        file.set_value((table, SERVER_NAME), server)
    elif is_managed_entry(current_server):
        file.set_value((table, SERVER_NAME, "command"), server["command"])
    else:
        check_server_conflict(file, table)


def check_server_conflict(file: ConfigFile, table: str) -> None:
    """Raise ProjectsError if the server name in `table` is used by a command other than `git projects mcp`."""
    entry = file.get(table, SERVER_NAME)
    if not isinstance(entry, dict) or entry.keys() <= {"enabled", "timeout"}:
        return
    command = str([entry.get("command"), entry.get("args")])
    if not re.search(r"git\W+projects\W.*\bmcp\b", command):
        raise ProjectsError(
            _("'{path}' already has another MCP server named '{name}'").format(path=file.path, name=SERVER_NAME),
            hint=_("rename that server and run the command again; nothing was changed"),
        )


def remove_server(file: ConfigFile, table: str) -> None:
    if is_managed_entry(file.get(table, SERVER_NAME)):
        file.remove((table, SERVER_NAME))


def _list_managed_hooks(group: Any) -> list[Any]:
    return [handler for handler in get_list(group, "hooks") if is_managed_entry(handler)]


def _remove_hooks(file: ConfigFile, event: str, groups: list[Any]) -> None:
    for index, group in reversed(list(enumerate(groups))):
        handlers = get_list(group, "hooks")
        managed_indexes = [i for i, handler in enumerate(handlers) if is_managed_entry(handler)]
        if managed_indexes and len(managed_indexes) == len(handlers):
            file.remove(("hooks", event, index))
            continue
        for handler_index in reversed(managed_indexes):
            file.remove(("hooks", event, index, "hooks", handler_index))
