"""The `git projects` command, assembled from the frontends' command modules."""

from collections import UserDict
from collections.abc import Sequence
from typing import Any
lazy from difflib import get_close_matches

import click

from gitprojects import __version__, notices
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.ui import output
from gitprojects.ui.command import HELP_OPTION, HELP_SECTIONS, SECTION_STREAMS, Command, Group, build_print_option
lazy from gitprojects.agents.commands import agent, mcp
lazy from gitprojects.board.commands import board
lazy from gitprojects.cli.commands import (
    demo,
    doctor,
    hooks,
    import_,
    init,
    line,
    log,
    plan,
    project,
    recap,
    report,
    search,
    session,
    shell_init,
    status,
    sync,
    task,
    why,
)
lazy from gitprojects.cli.commands import list as list_
lazy from gitprojects.cli.commands.stream import adopt, archive, create, metadata, prune, switch
lazy from gitprojects.cli.commands.stream.list_ import list_streams_command
lazy from gitprojects.ui.usage import describe_usage_error

PROGRAM = "git projects"
_VERSION_TEXT = f"{PROGRAM}, version {__version__}"
_EXIT_INTERRUPTED = 130


class CommandTable(UserDict[str, Any]):
    """A mapping of names to functions that return the command, so a lookup imports only its module."""

    def __getitem__(self, name: str) -> Any:
        return self.data[name]()


# In the order of the help page.
_STREAM_COMMANDS = CommandTable(
    {
        "new": lambda: create.create_stream_command,
        "list": lambda: list_streams_command,
        "switch": lambda: switch.switch_stream_command,
        "path": lambda: switch.print_path_command,
        "adopt": lambda: adopt.adopt_worktrees_command,
        "rename": lambda: metadata.rename_stream_command,
        "pin": lambda: metadata.pin_stream_command,
        "unpin": lambda: metadata.unpin_stream_command,
        "merge": lambda: archive.merge_stream_command,
        "archive": lambda: archive.archive_stream_command,
        "prune": lambda: prune.prune_streams_command,
        "restore": lambda: archive.restore_stream_command,
        "delete": lambda: archive.delete_stream_command,
    }
)


@click.group(
    "stream",
    cls=Group,
    help_section=SECTION_STREAMS,
    commands=_STREAM_COMMANDS,
    examples=['stream new "Add auth"', "stream list", "stream switch add-auth"],
)
def stream_group() -> None:
    """Start, see and finish lines of work."""


_COMMANDS = CommandTable(
    {
        "agent": lambda: agent.agent_group,
        "board": lambda: board.open_board_command,
        "demo": lambda: demo.run_demo_command,
        "doctor": lambda: doctor.run_doctor_command,
        "hooks": lambda: hooks.hooks_group,
        "import": lambda: import_.import_group,
        "init": lambda: init.init_project_command,
        "line": lambda: line.print_line_command,
        "list": lambda: list_.list_projects_command,
        "log": lambda: log.log_group,
        "mcp": lambda: mcp.serve_mcp_command,
        "plan": lambda: plan.plan_group,
        "project": lambda: project.project_group,
        "recap": lambda: recap.show_recap_command,
        "report": lambda: report.show_report_command,
        "search": lambda: search.search_worklog_command,
        "session": lambda: session.session_group,
        "shell-init": lambda: shell_init.print_shell_init_command,
        "status": lambda: status.show_status_command,
        "stream": lambda: stream_group,
        "sync": lambda: sync.sync_project_command,
        "task": lambda: task.task_group,
        "why": lambda: why.explain_origin_command,
    }
)


class Application(Group):
    """The root group. It imports only the requested command, since startup dominates the run time."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            matches = get_close_matches(args[0], self.list_commands(ctx), n=1)
            suggestion = _("; did you mean '{command}'?").format(command=matches[0]) if matches else ""
            ctx.fail(_("'{name}' is not a command{guess}").format(name=args[0], guess=suggestion))
        return super().resolve_command(ctx, args)

    def group_by_section(self, ctx: click.Context) -> dict[str, list[Command]]:
        commands = list(_COMMANDS.values())
        return {
            section: [c for c in commands if c.help_section == section and not c.hidden] for section in HELP_SECTIONS
        }

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, commands in self.group_by_section(ctx).items():
            if commands:
                with formatter.section(section):
                    formatter.write_dl([(f"{c.name:10}", c.get_short_help_str(66)) for c in commands])


@click.group(
    "projects",
    cls=Application,
    commands=_COMMANDS,
    invoke_without_command=True,
    context_settings={"help_option_names": HELP_OPTION.opts},
    params=[build_print_option(["--version"], "Show the version and exit.", lambda ctx: _VERSION_TEXT)],
    examples=["init", 'stream new "Add auth"', "status"],
    epilog="'git projects COMMAND -h' explains a command.",
)
@click.pass_context
def application(ctx: click.Context) -> None:
    """Run several lines of work at once, and remember each.

    A stream is a worktree and a branch with its own plans and worklog. Every commit is logged,
    and a 'Task: 3.2' line in its message ticks that box in tasks.md. With no command, shows
    the status.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(_COMMANDS["status"])


def run_application(arguments: Sequence[str]) -> int:
    """Run the command line `arguments`, print any expected error, and return the exit code."""
    notices.set_listener(output.print_notice)
    try:
        exit_code = application.main(arguments, PROGRAM, complete_var="_GIT_PROJECTS_COMPLETE", standalone_mode=False)
        return exit_code if isinstance(exit_code, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        output.print_stderr(error.format_message())
        return error.exit_code
    except click.ClickException as error:
        ctx = getattr(error, "ctx", None)
        hint = _("see '{command} -h'").format(command=ctx.command_path) if ctx else None
        output.print_error(ProjectsError(describe_usage_error(error), hint=hint))
        return error.exit_code
    except (ProjectsError, OSError) as error:
        projects_error = convert_to_projects_error(error)
        output.print_error(projects_error)
        return projects_error.exit_code
    except click.Abort:
        return _EXIT_INTERRUPTED
