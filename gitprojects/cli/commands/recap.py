"""The `recap` command."""

import click

from gitprojects.core.recap import build_recap, render_recap
from gitprojects.ui.command import SECTION_RECORDS, Command, json_option
from gitprojects.ui.context import open_read_scope
from gitprojects.ui.output import print_json, print_lines


@click.command("recap", cls=Command, help_section=SECTION_RECORDS, examples=["recap", "recap --stream add-auth"])
@json_option
def show_recap_command(as_json: bool) -> None:
    """Get back to where the work stood.

    Shows the time away, the current plan and tasks, open blockers, the last stated next step,
    recent decisions, the project's lessons and the latest entries, in under 6,000 characters.
    """
    recap = build_recap(open_read_scope())
    if as_json:
        print_json(recap.to_json())
    else:
        print_lines(render_recap(recap))
