"""`stream rename`, `pin` and `unpin`."""

import click

from gitprojects.cli.commands.stream.common import resolve_stream_argument, stream_name_argument
from gitprojects.core.streams.metadata import pin_stream, rename_stream
from gitprojects.errors import CommandHint, UsageError
from gitprojects.i18n import _
from gitprojects.text import flatten_text
from gitprojects.ui.command import Command
from gitprojects.ui.completion import complete_streams
from gitprojects.ui.output import print_lines


@click.command("rename", cls=Command, examples=['stream rename add-auth "Add OAuth"'])
@click.argument("names", metavar="[NAME] NEW-NAME", nargs=-1, shell_complete=complete_streams)
def rename_stream_command(names: tuple[str, ...]) -> None:
    """Change a stream's name. Its id, directory and branch stay."""
    if len(names) not in (1, 2):
        raise UsageError(
            _("specify the new name, in quotes if it has spaces"),
            hint=CommandHint(_("run {command}"), "stream rename [NAME] NEW-NAME"),
        )
    project, stream = resolve_stream_argument(names[0] if len(names) == 2 else None)
    renamed_stream = rename_stream(project, stream, names[-1])
    print_lines(flatten_text(f"Renamed '{stream.name}' to '{renamed_stream.name}'"))


@click.command("pin", cls=Command, examples=["stream pin add-auth"])
@stream_name_argument
def pin_stream_command(name: str | None) -> None:
    """Keep a stream at the top of the list."""
    print_lines(flatten_text(f"Pinned '{pin_stream(*resolve_stream_argument(name), True).name}'"))


@click.command("unpin", cls=Command, examples=["stream unpin add-auth"])
@stream_name_argument
def unpin_stream_command(name: str | None) -> None:
    """List a stream by its activity again."""
    print_lines(flatten_text(f"Unpinned '{pin_stream(*resolve_stream_argument(name), False).name}'"))
