"""The `board` command."""

import os
import sys

import click

from gitprojects.core.model.scope import Scope
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.ui.command import SECTION_START, Command, json_option
from gitprojects.ui.context import resolve_requested_scope
from gitprojects.ui.output import get_output_width, print_json, print_lines
lazy from gitprojects.board.demo.project import open_demo_project
lazy from gitprojects.board.model import ProjectHandle, create_project_handle
lazy from gitprojects.board.poller import read_frames_once
lazy from gitprojects.board.runner import run_board
lazy from gitprojects.board.static_output import format_project_frame, format_project_frames
lazy from gitprojects.core.projects.register import build_unregistered_error
lazy from gitprojects.core.sessions.tmux import is_inside_tmux, toggle_board_pane


@click.command("board", cls=Command, help_section=SECTION_START, examples=["board", "board --demo", "board --once"])
@click.option("--demo", "is_demo", is_flag=True, help="Show a sample project; use no real data.")
@click.option("--once", "print_once", is_flag=True, help="Print one frame (the default without a terminal).")
@click.option("--toggle", "toggle_pane", is_flag=True, help="Open or close a tmux side pane; outside tmux, --once.")
@json_option
def open_board_command(is_demo: bool, print_once: bool, toggle_pane: bool, as_json: bool) -> None:
    """Watch every project, stream, task and agent on one live screen.

    The keys are listed in the footer, and ? lists every action. Outside a project the board
    opens on the list of projects.
    """
    if toggle_pane and (is_demo or print_once or as_json):
        raise UsageError(_("--toggle cannot be combined with other options"), hint=_("remove one of the options"))
    is_live = not (print_once or toggle_pane or as_json) and _has_terminal()
    if is_demo:
        with open_demo_project(is_live) as scope:
            _show_board(scope, is_live, as_json, is_demo=True)
        return
    scope = resolve_requested_scope()
    if not (toggle_pane and _try_toggle_pane(scope)):
        _show_board(scope, is_live, as_json, is_demo=False)


def _has_terminal() -> bool:
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"


def _try_toggle_pane(scope: Scope) -> bool:
    if not is_inside_tmux():
        return False
    if not scope.project.is_registered:
        raise build_unregistered_error(scope.project)
    is_open = toggle_board_pane(scope)
    print_lines(_("The board is open in a side pane") if is_open else _("The board is closed"))
    return True


def _show_board(scope: Scope, is_live: bool, as_json: bool, *, is_demo: bool) -> None:
    handle = create_project_handle(scope.project) if scope.project.is_registered else None
    scope.store.index.close()
    if is_live:
        if exit_code := run_board(handle, scope, is_demo):
            click.get_current_context().exit(exit_code)
    else:
        _print_frame(handle, scope.id, as_json)


def _print_frame(handle: ProjectHandle | None, stream_id: str | None, as_json: bool) -> None:
    frames = read_frames_once(handle)
    if as_json:
        selected = {"project": handle and handle.id, "stream": stream_id}
        print_json({**selected, "projects": [frame.to_json() for frame in frames]})
    elif handle and frames:
        print_lines(*format_project_frame(frames[0], stream_id, get_output_width()))
    else:
        print_lines(*format_project_frames(frames, get_output_width()))
