"""`stream new`."""

import click

from gitprojects.cli.commands.stream import shell
from gitprojects.cli.commands.stream.common import format_next_step, format_stream_summary
from gitprojects.cli.commands.stream.shell import PassthroughCommand, exec_in_scope, get_passthrough_argv
from gitprojects.core.model.enums import Workspace
from gitprojects.core.streams.create import create_stream
from gitprojects.core.streams.location import get_location_reason
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.ui.command import json_option, option
from gitprojects.ui.completion import complete_paths
from gitprojects.ui.context import open_write_scope
from gitprojects.ui.output import print_hint, print_json, print_lines, print_stderr


@click.command(
    "new",
    cls=PassthroughCommand,
    examples=['stream new "Add auth"', "stream new auth --tasks add-auth -- claude", "stream new hotfix --base v1.2"],
)
@click.argument("name")
@option("--shared", is_flag=True, help="Work in the project's own directory, on no branch.")
@option("--pending", is_flag=True, help="Create the worktree on first use.")
@option("--base", metavar="REV", help="Start here, not at the main checkout's branch.")
@option("--branch", metavar="BRANCH", help="Use this branch, new or existing.")
@option("--purpose", help="What the stream is for.")
@option(
    "--tasks",
    metavar="FILE",
    shell_complete=complete_paths,
    help="Its task file or change; an uncommitted one moves into the worktree.",
)
@json_option
def create_stream_command(
    name: str,
    shared: bool,
    pending: bool,
    as_json: bool,
    base: str | None,
    branch: str | None,
    purpose: str | None,
    tasks: str | None,
) -> None:
    """Start a stream, with its own worktree and branch.

    CMD is run in the stream's directory. After shell-init, the shell goes there too.
    """
    argv = get_passthrough_argv()
    if pending and (shared or argv):
        conflicting_option = "--shared" if shared else _("a command to run")
        raise UsageError(
            _("--pending and {other} exclude each other").format(other=conflicting_option), hint=_("give one of them")
        )
    parent_scope = open_write_scope()
    workspace = Workspace.SHARED if shared else Workspace.PENDING if pending else None
    stream = create_stream(
        parent_scope.project, name, workspace=workspace, base=base, branch=branch, purpose=purpose, tasks=tasks
    )
    scope = parent_scope._replace(stream=stream)
    if as_json:
        print_json({**stream.to_json(), "location_reason": get_location_reason(parent_scope.project, stream)})
    else:
        # Stdout is reserved for the output of CMD.
        (print_stderr if argv else print_lines)(format_stream_summary("Created", stream))
    if directory := scope.directory:
        shell.enter_scope(directory, scope)
        if argv:
            exec_in_scope(scope, directory, argv)
    if not as_json and not (directory and shell.is_integrated()):
        print_hint(format_next_step(stream))
