"""`stream switch` and `stream path`."""

import os
import sys
from contextlib import suppress

import click

from gitprojects.cli.commands.stream import shell
from gitprojects.cli.commands.stream.shell import PassthroughCommand, exec_in_scope, get_passthrough_argv
from gitprojects.core.model.names import NotFoundError
from gitprojects.core.model.project_lookup import find_project_by_name, find_project_by_path
from gitprojects.core.model.scope import SELECTION_VARIABLE, Scope
from gitprojects.core.model.stream import find_stream_by_name, list_streams, require_stream_directory
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.git.checkout import get_current_branch
from gitprojects.i18n import _
from gitprojects.text import escape_controls, escape_shell_word, flatten_text, measure_width, pad_text
from gitprojects.ui.command import Command, json_option
from gitprojects.ui.completion import complete_streams
from gitprojects.ui.context import open_read_scope
from gitprojects.ui.output import is_interactive, print_hint, print_json, print_lines, print_stderr
lazy from gitprojects.cli.picker import pick_label
lazy from gitprojects.core.streams.order import sort_streams
lazy from gitprojects.core.streams.workspace import ensure_stream_directory


@click.command(
    "switch",
    cls=PassthroughCommand,
    examples=["stream switch add-auth", "stream switch -", "stream switch --no-stream"],
)
@click.argument("name", required=False, shell_complete=complete_streams)
def switch_stream_command(name: str | None) -> None:
    """Go to a stream; with no name, pick one.

    '-' goes back, and --no-stream goes to the main checkout. A pending stream gets its worktree.
    Moving the shell requires shell-init; without it, the directory is printed.
    """
    scope = _resolve_previous_scope() if name == "-" else _resolve_destination(open_read_scope(), name)
    project, stream = scope.project, scope.stream
    directory = ensure_stream_directory(project, stream) if stream else project.require_root()
    shell.enter_scope(directory, scope)
    if argv := get_passthrough_argv():
        exec_in_scope(scope, directory, argv)
    if shell.is_integrated():
        print_stderr(
            _("Switched to stream '{id}'").format(id=scope.id)
            if stream
            else _("Switched to project '{name}'").format(name=scope.name)
        )
        return
    _print_directory(directory)
    print_hint(_("to let this command move your shell, see 'git projects shell-init -h'"))
    if stream and scope.selection:
        template = _("until then, select the stream with 'export {variable}={id}'")
        print_hint(template.format(variable=SELECTION_VARIABLE, id=escape_shell_word(stream.id)))


@click.command("path", cls=Command, examples=["stream path add-auth"])
@click.argument("name", required=False, shell_complete=complete_streams)
@json_option
def print_path_command(name: str | None, as_json: bool) -> None:
    """Print a stream's directory; by default, the current one's."""
    scope = open_read_scope()
    stream = scope.stream if name is None else find_stream_by_name(scope.project, name)
    directory = require_stream_directory(scope.project, stream) if stream else scope.project.require_root()
    if as_json:
        print_json({"id": stream and stream.id, "path": directory})
    else:
        _print_directory(directory)


def _print_directory(directory: str) -> None:
    print_lines(escape_controls(directory) if sys.stdout.isatty() else directory)


def _resolve_destination(scope: Scope, name: str | None) -> Scope:
    project = scope.project
    if name is None:
        flags = click.get_current_context().meta
        return scope if "scope.stream" in flags or "scope.no_stream" in flags else _pick_scope(scope)
    try:
        stream = find_stream_by_name(project, name)
    except NotFoundError:
        if not _is_project_alias(scope, name):
            raise
        return Scope(project)
    # An exact match of the project's name or branch takes precedence over a stream prefix match.
    is_exact_match = name.casefold() in (stream.id, stream.name.casefold())
    return Scope(project, stream if is_exact_match or not _is_project_alias(scope, name) else None)


def _is_project_alias(scope: Scope, name: str) -> bool:
    project = scope.project
    return name.casefold() == project.name.casefold() or bool(
        project.git_dir and name == get_current_branch(project.require_root())
    )


def _resolve_previous_scope() -> Scope:
    project_id, _slash, stream_id = os.environ.get(shell.PREVIOUS_VARIABLE, "").partition("/")
    if not project_id:
        raise ProjectsError(
            _("this terminal has not switched yet, so there is nowhere to go back to"),
            hint=_("name a stream") if shell.is_integrated() else _("see 'git projects shell-init -h'"),
        )
    project = find_project_by_name(project_id, exact=True)
    with suppress(ProjectsError, OSError):  # prefer the current checkout of the project
        current_project = find_project_by_path(os.getcwd())
        project = current_project if current_project.id == project_id else project
    return Scope(project, find_stream_by_name(project, stream_id, exact=True) if stream_id else None)


def _pick_scope(scope: Scope) -> Scope:
    if not is_interactive():
        raise UsageError(
            _("there is no terminal to pick a stream in"),
            hint=CommandHint(_("name one; {command} shows them"), "stream list"),
        )
    project = scope.project
    streams = sort_streams(project, (stream for stream in list_streams(project) if stream.is_active))
    rows = [(s.id, f"{s.name if s.name != s.id else ''} {s.purpose or ''}") for s in streams]
    rows.append((project.name, "the main checkout"))
    name_width = max(measure_width(flatten_text(name)) for name, _ in rows)
    labels = [
        f"{pad_text(flatten_text(name), name_width)}  {flatten_text(description)[:200]}" for name, description in rows
    ]
    return Scope(project, [*streams, None][pick_label("Switch to:", labels)])
