"""`stream adopt`."""

import click

from gitprojects.cli.commands.stream.common import format_stream_summary
from gitprojects.core.streams.adopt import adopt_worktree, find_worktree, list_adoptable_worktrees
from gitprojects.errors import ProjectsError, UsageError
from gitprojects.i18n import _
from gitprojects.ui.command import Command, all_option, json_option, option
from gitprojects.ui.context import open_write_scope
from gitprojects.ui.output import print_error, print_json, print_lines, print_stderr


@click.command("adopt", cls=Command, examples=["stream adopt ../shop.hotfix", "stream adopt --all"])
@click.argument("worktrees", metavar="[WORKTREE]...", nargs=-1, type=click.Path(readable=False))
@all_option("include_all", "Every worktree that has no stream yet.")
@option("--name", metavar="NAME", help="The stream's name; by default, the end of its branch's.")
@option("--base", metavar="REV", help="What it will be merged into.")
@json_option
def adopt_worktrees_command(
    worktrees: tuple[str, ...], include_all: bool, name: str | None, base: str | None, as_json: bool
) -> int:
    """Create streams from existing worktrees, as they are.

    Name one by its path or branch. By default it is the one you are in, or from the main
    checkout all of them.
    """
    if include_all and worktrees:
        raise UsageError(_("--all and a worktree exclude each other"), hint=_("give one of them"))
    project = open_write_scope().project
    checkout = project.current_checkout
    if not worktrees and not include_all and checkout and checkout.is_linked and checkout.worktree_root:
        worktrees = (checkout.worktree_root,)
    candidates = [find_worktree(project, argument) for argument in worktrees] or list_adoptable_worktrees(project)
    if name is not None and len(candidates) > 1:
        raise UsageError(_("--name applies to only one worktree"), hint=_("name the one to adopt"))
    streams = []
    for worktree in candidates:
        try:
            streams.append(adopt_worktree(project, worktree, name=name, base=base))
        except ProjectsError as error:
            if worktrees:
                raise
            print_error(error)
    if as_json:
        print_json([stream.to_json() for stream in streams])
    elif candidates:
        print_lines(*(format_stream_summary("Adopted", stream) for stream in streams))
    else:
        print_stderr(_("There is no worktree to adopt"))
    return int(len(streams) < len(candidates))
