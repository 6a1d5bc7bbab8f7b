"""Hooks defined in git's config, which run in config order before any hook file."""

import re
from typing import NamedTuple

from gitprojects.git.config import find_config_entries, remove_config_section, set_config
from gitprojects.git.run import run_git

CONFIG_HOOKS_MIN_VERSION = (2, 54)
HOOK_KEY_PATTERN = r"^hook\..*\.(command|event|enabled)$"
# Set for the recording script by a tool that may have run other hooks first.
LATE_HOOK_VARIABLE = "GIT_PROJECTS_HOOK_LATE"


class ConfigHook(NamedTuple):
    command: str | None
    events: list[str]
    is_enabled: bool


def get_config_hook_name(event: str) -> str:
    return f"git-projects-{event}"


def supports_config_hooks(directory: str) -> bool:
    version_parts = re.findall(r"\d+", run_git(directory, "version").text)
    return tuple(map(int, version_parts[:2])) >= CONFIG_HOOKS_MIN_VERSION


def read_config_hooks(directory: str) -> dict[str, ConfigHook]:
    """Return every `hook.<name>` section by name, in execution order."""
    return parse_config_hooks(find_config_entries(directory, HOOK_KEY_PATTERN))


def parse_config_hooks(entries: list[tuple[str, str]]) -> dict[str, ConfigHook]:
    hooks: dict[str, ConfigHook] = {}
    for key, value in entries:
        name, _, field = key.removeprefix("hook.").rpartition(".")
        hook = hooks.get(name, ConfigHook(None, [], True))
        if field == "command":
            hooks[name] = hook._replace(command=value)
        elif field == "enabled":
            is_disabled = value.lower() in ("false", "no", "off", "0", "")
            hooks[name] = hook._replace(is_enabled=not is_disabled)
        else:
            hooks.pop(name, None)  # a hook's last `event` value determines its position
            hooks[name] = hook._replace(events=[*hook.events, value] if value else [])
    return hooks


def set_config_hook(directory: str, name: str, event: str, command: str) -> None:
    # In this order: an event without a command makes `git commit` fail.
    set_config(directory, f"hook.{name}.command", command)
    set_config(directory, f"hook.{name}.event", event)


def remove_config_hook(directory: str, name: str) -> None:
    remove_config_section(directory, f"hook.{name}")
