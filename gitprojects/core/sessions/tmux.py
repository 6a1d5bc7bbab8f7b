"""The board in a tmux pane beside the agent."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitprojects import posix
from gitprojects.core.model import settings
from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.event import HostEvent
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.i18n import _
from gitprojects.store.activity import edit_activity, read_activity

AUTO_OPEN_MIN_COLUMNS = 144
_BOARD_OPTION = "@git-projects-board"
# A new pane gets the environment of the tmux server, not of this process.
_FORWARDED_VARIABLES = ("GIT_PROJECTS_HOME", "XDG_DATA_HOME", "LC_ALL", "LC_MESSAGES", "LANG")
_TMUX_TIMEOUT_SECONDS = 2


class _TmuxWindow(NamedTuple):
    columns: int
    directory: str  # of the calling pane
    board_panes: list[str]  # pane ids


def is_inside_tmux() -> bool:
    return bool(os.environ.get("TMUX") and os.environ.get("TMUX_PANE"))


def toggle_board_pane(scope: Scope) -> bool:
    """Open the board beside the calling pane, or close it. Return whether it is now open."""
    if not is_inside_tmux():
        raise ProjectsError(_("a side pane needs tmux"), hint=CommandHint(_("run {command} instead"), "board"))
    board_panes = _query_window().board_panes
    for pane in board_panes:
        _run_tmux("kill-pane", "-t", pane)
    if not board_panes:
        _open_board_pane(scope)
    return not board_panes


@contextmanager
def unmark_board_pane() -> Iterator[None]:
    """Unmark the board's pane while it runs another program, so that a toggle does not kill that program."""
    pane_id = None
    with suppress(ProjectsError, OSError):
        if is_inside_tmux() and os.environ["TMUX_PANE"] in _query_window().board_panes:
            pane_id = os.environ["TMUX_PANE"]
            _run_tmux("set-option", "-p", "-u", "-t", pane_id, _BOARD_OPTION)
    try:
        yield
    finally:
        if pane_id:
            with suppress(ProjectsError, OSError):
                _run_tmux("set-option", "-p", "-t", pane_id, _BOARD_OPTION, "1")


def auto_open_board_pane(scope: Scope, event: HostEvent) -> None:
    """Open the board once per session, if that is enabled and the window is wide enough."""
    config, session = scope.project.settings, scope.session or event.session
    if not (is_inside_tmux() and config.get(settings.AUTO_OPEN) and config.get(settings.DISPLAY)):
        return
    if read_activity(scope.store, scope.id, session).get("had_board"):
        return
    window = _query_window()
    # Codex's hooks may have the environment of another terminal.
    is_other_terminal = event.host == "codex" and window.directory != os.path.realpath(event.directory)
    if window.columns < AUTO_OPEN_MIN_COLUMNS or is_other_terminal:
        return
    with edit_activity(scope.store, scope.id, session) as activity:
        had_board, activity["had_board"] = activity.get("had_board"), True
    if not had_board and not window.board_panes:
        _open_board_pane(scope)


def _query_window() -> _TmuxWindow:
    pane_id = os.environ["TMUX_PANE"]
    output = _run_tmux("display-message", "-p", "-t", pane_id, "#{window_width} #{pane_current_path}")
    columns, _space, directory = output.partition(" ")
    if not columns.isdecimal():
        message = _("tmux has no pane {pane}").format(pane=pane_id)
        raise ProjectsError(message, hint=_("run this in a pane that is open"))
    board_panes = _run_tmux("list-panes", "-t", pane_id, "-F", f"#{{?{_BOARD_OPTION},#{{pane_id}},}}")
    return _TmuxWindow(int(columns), directory, board_panes.split())


def _open_board_pane(scope: Scope) -> None:
    stream_options = ["--stream", scope.id] if scope.id else []
    command = [*posix.get_self_command(), "--project", scope.project.id, *stream_options, "board"]
    variables = [f"-e{name}={os.environ[name]}" for name in _FORWARDED_VARIABLES if name in os.environ]
    split_options = ("-d", "-h", "-l", "40%", "-t", os.environ["TMUX_PANE"])
    pane = _run_tmux("split-window", *split_options, "-P", "-F", "#{pane_id}", *variables, "--", *command)
    _run_tmux("set-option", "-p", "-t", pane, _BOARD_OPTION, "1")


def _run_tmux(*arguments: str) -> str:
    # An argument that ends in a semicolon would end the command.
    escaped = [f"{argument[:-1]}\\;" if argument.endswith(";") else argument for argument in arguments]
    try:
        result = subprocess.run(
            ["tmux", *escaped], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TMUX_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ProjectsError(_("tmux timed out"), hint=CommandHint(_("run {command}"), "board")) from None
    if result.returncode:
        message = _("tmux failed: {error}").format(error=os.fsdecode(result.stderr).strip())
        raise ProjectsError(message, hint=CommandHint(_("run {command} instead"), "board"))
    return os.fsdecode(result.stdout).removesuffix("\n")
