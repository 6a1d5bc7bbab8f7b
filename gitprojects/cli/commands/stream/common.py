"""Arguments, options and messages shared by the `stream` commands."""

from collections.abc import Callable
from typing import Any

import click

from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import SELECTION_VARIABLE
from gitprojects.core.model.stream import Stream, find_stream_by_name
from gitprojects.errors import CommandHint, UsageError, format_command
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word, flatten_text, is_hash
from gitprojects.ui.command import option
from gitprojects.ui.completion import complete_streams
from gitprojects.ui.context import open_read_scope

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
stream_name_argument: Decorator = click.argument("name", required=False, shell_complete=complete_streams)
keep_ignored_option: Decorator = option(
    "--keep-ignored/--drop-ignored",
    default=None,
    help="Keep ignored files for a restore, or delete them. By default they are kept, "
    "and above 50 MB you are asked. Caches are kept for seven days, unless dropped.",
)


def resolve_stream_argument(name: str | None, *, exact: bool = False) -> tuple[Project, Stream]:
    """Return the project and the stream selected by `name` or `--stream`, else the current stream."""
    scope = open_read_scope()
    name = click.get_current_context().meta.get("scope.stream") if name is None else name
    if name is not None:
        return scope.project, find_stream_by_name(scope.project, name, exact=exact)
    if not scope.stream:
        raise UsageError(_("not in a stream, so name one"), hint=CommandHint(_("{command} shows them"), "stream list"))
    return scope.project, scope.stream


def format_stream_summary(verb: str, stream: Stream) -> str:
    if stream.workspace == Workspace.SHARED:
        return flatten_text(f"{verb} shared stream '{stream.id}' in {stream.path}")
    base = stream.base or ""
    base = base[:12] if is_hash(base) else base
    branch = f"branch {stream.branch}" if stream.branch else "a detached HEAD"
    first_line = flatten_text(f"{verb} stream '{stream.id}' on {branch}, from {base}")
    return f"{first_line}\nIts worktree is {flatten_text(stream.path or 'created on first use')}"


def format_next_step(stream: Stream) -> str:
    stream_id = escape_shell_word(stream.id)
    if stream.workspace == Workspace.PENDING:
        return CommandHint(_("begin with {command}"), "stream switch", stream.id)
    if stream.workspace == Workspace.SHARED:
        return _("select it with 'export {variable}={id}'").format(variable=SELECTION_VARIABLE, id=stream_id)
    return _('go there with: cd "$({command})"').format(command=format_command("stream path", stream.id))
