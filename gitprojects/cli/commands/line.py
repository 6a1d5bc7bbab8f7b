"""The `line` command, for the options that the fast path in `cli.status_line` does not handle."""

import click

from gitprojects.cli.status_line import print_status_line
from gitprojects.ui.command import SECTION_START, Command, CountType, json_option, option
from gitprojects.ui.context import resolve_requested_scope


@click.command("line", cls=Command, help_section=SECTION_START, examples=["line", "line --width 60"])
@option("--session", metavar="ID", help="Show this agent session, in the scope that owns it.")
@option(
    "--width",
    type=CountType(),
    metavar="N",
    help="Fit into N columns. The default is COLUMNS, or the terminal's width.",
)
@option(
    "--stdin",
    "from_stdin",
    is_flag=True,
    help="Read the session and directory from Claude Code's status-line JSON on standard input.",
)
@json_option
def print_line_command(session: str | None, width: int | None, from_stdin: bool, as_json: bool) -> None:
    """Print one line for a status bar or a shell prompt.

    It shows the phase, the current task, progress, sub-agents and the clocks. Unknown parts are
    left out; with nothing known, or outside a project, it prints nothing.
    """
    has_scope_option = any(key.startswith("scope.") for key in click.get_current_context().meta)
    scope = resolve_requested_scope() if has_scope_option else None
    print_status_line(scope if scope and scope.project.is_registered else None, session, width, as_json, from_stdin)
