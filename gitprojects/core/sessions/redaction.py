"""Remove prompt text and tool content from an event before it is written to the spool."""

import os
import re

from gitprojects.core.sessions import openspec_syntax
from gitprojects.core.sessions.event import EventKind, FileEdit, HostEvent, ToolCall

_MAX_NAME_LENGTH = 200
_MAX_ITEMS = 8  # edited paths, or `openspec` calls, of one tool call


def redact_event(event: HostEvent) -> HostEvent:
    """Return `event` with only what determines the session's state, and any OpenSpec command and change."""
    text = ""
    if event.kind == EventKind.UPDATED:
        text = event.text  # a checksum
    elif event.text and openspec_syntax.is_slash_command(event.text):
        text = _redact_invocation(event.text, event.directory)
    agent = event.agent and event.agent._replace(name=event.agent.name[:_MAX_NAME_LENGTH])
    tool = event.tool and _redact_tool(event.tool, event.directory)
    return event._replace(text=text, agent=agent, tool=tool)


def _redact_tool(tool: ToolCall, directory: str) -> ToolCall:
    def is_in_change(path: str) -> bool:
        return "openspec/changes/" in os.path.join(directory, path)

    return tool._replace(
        path=tool.path if is_in_change(tool.path) else "",
        shell=_redact_shell(tool.shell) if "openspec" in tool.shell else "",
        skill=tool.skill and _redact_invocation(tool.skill, directory),
        edits=tuple(FileEdit(edit.path) for edit in tool.edits if is_in_change(edit.path))[:_MAX_ITEMS],
    )


def _redact_invocation(text: str, directory: str) -> str:
    if not (invocation := openspec_syntax.parse_invocation(text)):
        return ""
    command, arguments = invocation
    change = openspec_syntax.find_change_argument(arguments, lambda name: _has_change(directory, name))
    return f"/opsx:{command} {change or ''}"


def _has_change(directory: str, name: str) -> bool:
    """Return whether `directory` or an ancestor has the change `name`. The scope is not resolved yet."""
    parent = os.path.dirname(directory)
    return os.path.isdir(os.path.join(directory, "openspec/changes", name)) or (
        parent != directory and _has_change(parent, name)
    )


def _redact_shell(shell: str) -> str:
    commands = []
    if invocation := openspec_syntax.parse_invocation(openspec_syntax.find_skill_name(shell)):
        commands.append(f"/openspec-{invocation[0]}/SKILL.md")
    for arguments in openspec_syntax.find_cli_calls(shell)[-_MAX_ITEMS:]:
        names = [argument for argument in arguments if re.fullmatch(openspec_syntax.NAME_PATTERN, argument)]
        name_count = {"archive": 2, "new": 3, "instructions": 2}.get(names[0], 1) if names else 0
        change = openspec_syntax.find_change_option(arguments)
        option = ["--change", change] if change else []
        commands.append(" ".join(["openspec", *names[:name_count], *option]))
    return "; ".join(commands)
