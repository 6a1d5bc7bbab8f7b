"""Usage errors and command hints are derived from values, not from display text."""

import click
import pytest

from gitprojects.agents.mcp.formatting import format_tool_error
from gitprojects.app import application
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.ui.usage import describe_usage_error


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("agent --", "missing command"),
        ("status a", "got unexpected extra argument (a)"),
        ("status a b", "got unexpected extra arguments (a b)"),
        ("status --json=1", "option '--json' does not take a value"),
        ("status --help=1", "option '--help' does not take a value"),
        ("--project", "option '--project' requires an argument"),
        ("stream new x --base -- ls", "option '--base' requires an argument"),
    ],
)
def test_usage_error_does_not_depend_on_click_messages(monkeypatch, arguments, expected):
    for module in (click.core, click.parser):
        monkeypatch.setattr(module, "_", lambda message: "reworded")
        monkeypatch.setattr(module, "ngettext", lambda *forms: "reworded")
    with pytest.raises(click.UsageError) as raised:
        application.main(arguments.split(), "git projects", standalone_mode=False)
    assert describe_usage_error(raised.value) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("plan", "show", "'quoted id'"), "plan_read"),
        (("log", "--open"), "worklog_read (open: true)"),
        (("log", "--all"), "worklog_read"),
        (("doctor",), "'git projects doctor'"),
    ],
)
def test_mcp_hint_names_the_equivalent_tool(arguments, expected):
    error = ProjectsError("failed", hint=CommandHint("use {command}", *arguments))
    assert format_tool_error(error) == f"error: failed\nhint: use {expected}"
