"""Detect the OpenSpec phase and change from an agent's prompts and tool calls."""

import os
import re

from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions import openspec_syntax
from gitprojects.core.sessions.event import EventKind, HostEvent, ToolCall
from gitprojects.core.tasks.phase import CHANGES_DIRECTORY, NO_PHASE, Phase


def detect_phase(scope: Scope, event: HostEvent, current: Phase, has_ticks: bool) -> Phase | None:
    """Return the phase that `event` indicates for `scope`, or None."""
    tool = event.tool
    if event.kind in (EventKind.PROMPT, EventKind.COMMAND):
        is_command = openspec_syntax.is_slash_command(event.text)
        return _detect_from_invocation(scope, event.text, current) if is_command else None
    if not tool or event.kind == EventKind.WAITING:
        return None
    if tool.skill:
        return _detect_from_invocation(scope, tool.skill, current) if event.kind == EventKind.TOOL_START else None
    if "openspec" in tool.shell:
        return _detect_from_shell(scope, event, tool, current)
    return _detect_from_paths(scope, event.directory, tool, current, has_ticks)


def find_requested_change(event: HostEvent, phase: Phase) -> str | None:
    """Return the change of `phase` if `event` requests applying it, rather than mentioning or inheriting it."""
    text = f"{event.tool.skill}\n{event.tool.shell}" if event.tool else event.text
    pattern = rf"apply\b[^;&|\n]*{re.escape(phase.change or '')}"
    return phase.change if phase.kind == "apply" and re.search(pattern, text[:10_000]) else None


def _detect_from_invocation(scope: Scope, text: str, current: Phase) -> Phase | None:
    """Return the phase that the slash command or skill call `text` indicates, or None."""
    if not (invocation := openspec_syntax.parse_invocation(text)):
        return None
    command, arguments = invocation
    kind = openspec_syntax.PHASE_BY_COMMAND[command]
    if change := openspec_syntax.find_change_argument(arguments, lambda name: _has_change(scope, name)):
        return Phase(kind, change)
    starts_change = command in ("explore", "propose", "proposal", "new")
    return Phase(kind, None if starts_change else current.change)


def _detect_from_shell(scope: Scope, event: HostEvent, tool: ToolCall, current: Phase) -> Phase | None:
    phase = None
    if event.kind == EventKind.TOOL_START and (skill := openspec_syntax.find_skill_name(tool.shell)):
        phase = _detect_from_invocation(scope, skill, current)
    for arguments in openspec_syntax.find_cli_calls(tool.shell):
        phase = _detect_from_cli_call(scope, event, arguments, phase or current) or phase
    return phase


def _detect_from_cli_call(scope: Scope, event: HostEvent, arguments: list[str], current: Phase) -> Phase | None:
    names = [argument for argument in arguments if re.fullmatch(openspec_syntax.NAME_PATTERN, argument)]
    if names[:1] == ["archive"]:
        change = names[1] if len(names) > 1 else current.change
        if event.kind != EventKind.TOOL_END or current.change not in (change, None):
            return None
        succeeded = event.tool and event.tool.succeeded
        is_archived = not _has_change(scope, change) if succeeded is None and change else succeeded
        return Phase() if is_archived else None
    if names[:2] == ["new", "change"] and len(names) > 2:
        return Phase("propose", names[2])
    if not (change := openspec_syntax.find_change_option(arguments)):
        return None
    if names[:2] == ["instructions", "apply"]:
        return Phase("apply", change)
    return Phase("explore" if current.kind == NO_PHASE else current.kind, change)


def _detect_from_paths(scope: Scope, directory: str, tool: ToolCall, current: Phase, has_ticks: bool) -> Phase | None:
    paths = [edit.path for edit in tool.edits] or [tool.path]
    change = next(filter(None, (_find_change_by_path(scope, directory, path) for path in paths)), None)
    if change is None:
        return None
    if has_ticks:
        return Phase("apply", change)
    if current.kind != NO_PHASE and current.change is None:
        return Phase(current.kind, change)
    if not tool.edits:  # reading one change does not end the phase of another
        return Phase("explore", change) if current.kind == NO_PHASE else None
    return None if current.change == change and current.kind != "explore" else Phase("propose", change)


def _find_change_by_path(scope: Scope, directory: str, path: str) -> str | None:
    full_path = os.path.join(directory, path)
    if "openspec" not in full_path or "\0" in full_path or not scope.directory:
        return None
    parts = os.path.relpath(os.path.realpath(full_path), scope.directory).split(os.sep)
    is_inside = parts[:2] == ["openspec", "changes"] and len(parts) > 3
    return parts[2] if is_inside and parts[2] != "archive" else None


def _has_change(scope: Scope, change: str) -> bool:
    return os.path.isdir(os.path.join(scope.directory or "\0", CHANGES_DIRECTORY, change))
