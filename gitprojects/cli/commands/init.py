"""The `init` command."""

import click

from gitprojects.core.hooks.status import HookReport, get_hook_statuses
from gitprojects.core.model.project_lookup import get_current_directory
from gitprojects.core.projects.initialize import initialize_project
from gitprojects.errors import CommandHint
from gitprojects.i18n import _
from gitprojects.text import escape_controls, flatten_text
from gitprojects.ui.command import SECTION_START, Command, json_option, option
from gitprojects.ui.output import print_hint, print_json, print_lines


@click.command("init", cls=Command, help_section=SECTION_START, scoped=False, examples=["init --name shop"])
@option("--name", help="The project's name; by default, its directory's.")
@option("--no-hooks", is_flag=True, help="Do not install git hooks; no commit ticks a task.")
@json_option
def init_project_command(name: str | None, no_hooks: bool, as_json: bool) -> None:
    """Make this repository or directory a project.

    From now on its commits are logged. The worklog and plans are kept outside the repository,
    and no tracked file changes. Running it again is safe.
    """
    project, is_new, has_changed_hooks = initialize_project(get_current_directory(), name, hooks=not no_hooks)
    report = HookReport(get_hook_statuses(project))
    if as_json:
        print_json({**project.to_json(), "hooks": report.to_json()})
        return
    verb = "Initialized" if is_new else "Reinitialized"
    print_lines(f"{verb} project '{flatten_text(project.name)}' in {escape_controls(project.store.directory)}")
    if has_changed_hooks and report.is_installed:
        print_lines("Installed git hooks that log commits and tick tasks")
    elif has_changed_hooks and report.running_events:
        print_lines(f"Git runs only these hooks: {', '.join(report.running_events)}")
    if is_new:
        shared_option = "" if project.git_dir else " --shared"
        print_hint(CommandHint(_("start a line of work with {command}"), f"stream new NAME{shared_option}"))
