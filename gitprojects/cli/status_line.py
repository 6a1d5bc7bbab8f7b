"""The fast path of `line`, without click, since status bars and prompts run it constantly."""

import os
import sys
from contextlib import suppress
lazy import json

from gitprojects import notices
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git.checkout import prefetch_repository
from gitprojects.text import flatten_text, get_terminal_columns, parse_column_count
lazy from gitprojects.core.model.project_lookup import get_current_directory
lazy from gitprojects.core.model.project_probe import is_outside_project
lazy from gitprojects.core.model.scope import Scope
lazy from gitprojects.core.sessions.status_line import (
    build_status_line_json,
    format_status_line,
    resolve_status_line_scope,
)

_MAX_INPUT_BYTES = 1024 * 1024


def main(arguments: list[str]) -> int | None:
    """Print the status line and return 0, or return None if `arguments` need click to parse or reject them."""
    options: dict[str, str] = {}
    tokens = iter(arguments)
    for token in tokens:
        name, has_value, value = token.partition("=")
        if token in ("--json", "--stdin"):
            options[token] = token
        elif name in ("--session", "--width") and (value or not has_value):
            options[name] = value or next(tokens, "")
        else:
            return None
    width = parse_column_count(options.get("--width", ""))
    if not all(options.values()) or ("--width" in options and not width):
        return None
    prefetch_repository()
    notices.set_listener(_print_warning)
    print_status_line(None, options.get("--session"), width, "--json" in options, "--stdin" in options)
    return 0


def print_status_line(
    scope: Scope | None, session: str | None, width: int | None, as_json: bool, from_stdin: bool
) -> None:
    """Print the line of `scope`, else of `session` or the current directory. Errors become warnings."""
    host_input = _read_host_input() if from_stdin else {}
    session = session or host_input.get("session_id")
    if not scope and not as_json and is_outside_project(host_input.get("cwd") or os.curdir, session):
        return
    width = width or get_terminal_columns()
    try:
        scope = scope or resolve_status_line_scope(host_input.get("cwd") or get_current_directory(), session)
        if scope:
            scope.project.settings.apply_language()
        if as_json:
            text = json.dumps(build_status_line_json(scope, session, width))
        else:
            text = format_status_line(scope, session, width) if scope else ""
    except (ProjectsError, OSError) as error:
        _print_warning("warning", str(convert_to_projects_error(error)))
        text = json.dumps(build_status_line_json(None, session, width)) if as_json else ""
    sys.stdout.write(text and f"{text}\n")


def _read_host_input() -> dict[str, str]:
    with suppress(ValueError, AttributeError, RecursionError):
        payload = json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
        return {key: value for key, value in payload.items() if isinstance(value, str)}
    return {}


def _print_warning(kind: str, message: str) -> None:
    if kind == "warning":
        sys.stderr.write(f"{notices.format_warning(flatten_text(message))}\n")
