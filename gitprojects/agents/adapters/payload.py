"""Accessors for hosts' JSON payloads, in which any field may be missing or have an unexpected type."""

import re
from typing import Any

from gitprojects.core.sessions.event import FileEdit

Payload = dict[str, Any]

SERVER_NAME = "projects"
SESSION_ARGUMENT = "_session"


def get_value(payload: Any, *keys: str) -> Any:
    for key in keys:
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload


def get_string(payload: Any, *keys: str) -> str:
    value = get_value(payload, *keys)
    return value if isinstance(value, str) else ""


def get_integer(payload: Any, *keys: str) -> int:
    value = get_value(payload, *keys)
    return value if isinstance(value, int) else 0


def get_list(payload: Any, *keys: str) -> list[Any]:
    value = get_value(payload, *keys)
    return value if isinstance(value, list) else []


def parse_patch_edits(command: str) -> tuple[FileEdit, ...]:
    """Parse the `apply_patch` text in `command`, which may be embedded in a shell command."""
    patch = command.replace("\r\n", "\n").partition("*** Begin Patch")[2]
    if not patch:
        return ()
    sections = re.split(r"(?m)^[ \t]*\*\*\* (Add|Update|Delete) File: (.+)\n", patch)
    edits = []
    for action, path, body in zip(sections[1::3], sections[2::3], sections[3::3], strict=True):
        body = body.partition("\n*** End Patch")[0]
        if action == "Add":
            edits.append(FileEdit(path.strip(), content=_extract_lines(body, "+")))
        elif action == "Update":
            hunks = filter(None, re.split(r"(?m)^@@.*\n", body))
            replacements = tuple((_extract_lines(hunk, " -"), _extract_lines(hunk, " +"), False) for hunk in hunks)
            edits.append(FileEdit(path.strip(), replacements=replacements))
    return tuple(edits)


def _extract_lines(hunk: str, prefixes: str) -> str:
    # An empty line is a context line whose leading space was stripped.
    return "\n".join(line[1:] for line in hunk.rstrip("\n").split("\n") if line[:1] in prefixes)
