"""Codex's status line, an MCP resource that Codex polls about once a second."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from gitprojects.agents.adapters.payload import get_string, get_value
from gitprojects.core.sessions.status_line import format_status_line, resolve_status_line_scope
from gitprojects.files import abbreviate_home
from gitprojects.text import flatten_text, replace_surrogates

FOOTER_URI = "ui://projects/footer"
FOOTER_TOOL = "recap"  # Codex finds a provider by a tool that advertises it
FOOTER_META = {"openai/ui": {"entrypoints": [{"type": "statusline", "resourceUri": FOOTER_URI}]}}


def build_footer(meta: Mapping[str, Any], directory: str) -> dict[str, Any]:
    """Build the footer's UI tree. It replaces Codex's default footer, so it includes the model and the directory."""
    thread = get_value(dict(meta), "com.openai/codex-statusline-state", "thread")
    directory = get_string(thread, "workspace", "cwd") or directory
    model = [get_string(thread, "model", key) for key in ("display_name", "reasoning_level")]
    default_row = " · ".join(filter(None, (" ".join(model).strip(), abbreviate_home(directory))))
    status_line = _get_status_line(directory, get_string(thread, "id"))
    rows = [flatten_text(replace_surrogates(row)) for row in (default_row, status_line)]
    children = [{"type": "text", "props": {"maxLines": 1}, "children": [row]} for row in rows if row]
    return {"type": "col", "props": {"gap": 0}, "children": children}


def _get_status_line(directory: str, session: str) -> str:
    try:
        scope = resolve_status_line_scope(directory, session or None)
        if scope is None:
            return ""
        with closing(scope.store.index):
            return format_status_line(scope, session or None, None)
    except Exception:  # Codex stops polling after one error response
        return ""
