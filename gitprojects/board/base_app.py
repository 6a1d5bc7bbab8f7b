"""The services that action handlers use: dialogs, background jobs, toasts and terminal access."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from textual.app import App
from textual.notifications import SeverityLevel

from gitprojects import notices
from gitprojects.board.action import Action
from gitprojects.board.dialogs import Dialog, DialogChoice, TextBox
from gitprojects.board.lines import style_span
from gitprojects.board.model import ProjectFrame
from gitprojects.board.poller import Poller
from gitprojects.board.screen import BoardScreen
from gitprojects.board.stderr_capture import StderrCapture
from gitprojects.board.workers import ActionThread
from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.tmux import unmark_board_pane
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.text import escape_controls, flatten_text, replace_surrogates, truncate_text

_SPINNER_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SPINNER_INTERVAL_SECONDS = 0.12
_MAX_TOAST_LENGTH = 400
_MAX_OUTPUT_LINES = 8


class BaseApp(App[None]):
    board: BoardScreen

    def __init__(self, poller: Poller, stderr_capture: StderrCapture, *, is_demo: bool) -> None:
        super().__init__()
        self.poller, self.stderr_capture, self.is_demo = poller, stderr_capture, is_demo
        self._jobs: dict[Future[Any], str] = {}
        self._warnings: list[str] = []
        self._progress_text = ""
        self._spinner_index = 0
        self._is_spinning = self._is_exit_pending = False

    def perform_action(self, action: Action) -> None:
        result = action.callback()
        if inspect.isawaitable(result):
            self.run_worker(self._run_with_error_dialog(result))

    async def show_dialog(self, dialog: Dialog) -> Any:
        # `push_screen_wait` needs several event loop iterations, during which the dialog would miss keys.
        return await self.push_screen(dialog, wait_for_dismiss=True)

    async def prompt_text(self, title: str, value: str = "", placeholder: str = "") -> str | None:
        text_box = TextBox(flatten_text(value), placeholder)
        response: str | None = await self.show_dialog(Dialog(title, text_box=text_box))
        return response

    async def confirm_action(self, title: str, text: str, confirm_label: str, *, is_destructive: bool = False) -> bool:
        """Return whether the user confirms. With `is_destructive`, the default choice is to cancel."""
        choices = [DialogChoice(True, style_span(confirm_label, "bold red" if is_destructive else "bold"))]
        choices.insert(0 if is_destructive else 1, DialogChoice(False, style_span(_("Cancel"))))
        return bool(await self.show_dialog(Dialog(title, text, choices, is_destructive=is_destructive)))

    async def run_in_scope[T](
        self, frame: ProjectFrame, stream_id: str | None, job: Callable[[Scope], T], status_text: str = ""
    ) -> T:
        """Run `job` in a thread on a newly opened scope for `stream_id`, and return its result."""

        def run_job() -> T:
            with frame.handle.open_request(stream_id) as scope:
                return job(scope)

        return await self.run_in_thread(run_job, status_text)

    async def run_in_thread[T](self, job: Callable[[], T], status_text: str = "") -> T:
        """Run `job` in a thread and return its result. The header shows `status_text` while it runs."""
        future: Future[T] = Future()

        def run_job() -> None:
            future.set_running_or_notify_cancel()
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

        self._jobs[future] = status_text or _("Working…")
        self.stderr_capture.discard_output()
        thread = ActionThread(run_job)
        thread.start()
        self._start_spinner()
        try:
            return await asyncio.wrap_future(future)
        finally:
            del self._jobs[future]
            self.poller.request_refresh()
            if thread.warnings:
                notices.reset_warnings(thread.warnings)  # so that the next action can report them again
                self._warnings += [*thread.warnings, *self.stderr_capture.read_last_lines(_MAX_OUTPUT_LINES)]
            if self._is_exit_pending and not (self._jobs or self._warnings):
                self.exit()

    async def show_warnings(self) -> bool:
        """Show pending warnings and return whether to continue. A toast would expire behind a launched program."""
        text, self._warnings = "\n".join(self._warnings), []
        choices = [DialogChoice(True, style_span(_("Continue")))]
        return not text or bool(await self.show_dialog(Dialog(_("Warning"), text, choices)))

    @contextmanager
    def release_terminal(self) -> Iterator[None]:
        """Suspend the board so that another program can use the terminal."""
        caught_error = None
        with unmark_board_pane(), self.suspend(), self.stderr_capture.suspend_capture():
            try:
                yield
            except Exception as error:  # `suspend` does not restore the terminal if its body raises
                caught_error = error
        self.poller.request_refresh()
        if caught_error:
            raise caught_error

    def show_toast(self, text: str, title: str = "", severity: SeverityLevel = "information") -> None:
        text = escape_controls(replace_surrogates(text))[:_MAX_TOAST_LENGTH]
        title = truncate_text(flatten_text(replace_surrogates(title)), 40)
        timeout = 4 if severity == "information" else 10
        self.notify(text, title=title, severity=severity, timeout=timeout, markup=False)

    def show_progress(self, text: str) -> None:
        self._progress_text = text
        self._start_spinner()

    def toggle_theme(self) -> None:
        self.theme = "light" if self.theme == "dark" else "dark"

    async def action_quit(self) -> None:
        """Quit once the running jobs finish, or immediately on a second call."""
        if self._jobs and not self._is_exit_pending:
            self._is_exit_pending = True
            self.show_toast(_("Quitting when running operations finish; press q again to quit now"))
        else:
            self.exit()

    async def _run_with_error_dialog(self, awaitable: Awaitable[object]) -> None:
        try:
            await awaitable
        except (ProjectsError, OSError) as error:
            projects_error = convert_to_projects_error(error)
            hint = f"\n\n{notices.format_hint(projects_error.hint)}" if projects_error.hint else ""
            choices = [DialogChoice(True, style_span(_("Close")))]
            await self.show_dialog(Dialog(_("Error"), f"{projects_error}{hint}", choices, is_destructive=True))
        await self.show_warnings()

    def _start_spinner(self) -> None:
        if not self._is_spinning:
            self._is_spinning = True
            self.set_timer(_SPINNER_INTERVAL_SECONDS, self._update_spinner)

    def _update_spinner(self) -> None:
        self._is_spinning = False
        self._spinner_index += 1
        status_text = next(reversed(self._jobs.values()), "")
        output = self.stderr_capture.read_last_lines(1) if status_text else []
        message = " ".join([self._progress_text or status_text, *output])
        symbol = _SPINNER_FRAMES[self._spinner_index % len(_SPINNER_FRAMES)]
        self.board.status = style_span(f"{symbol} {message}" if message else "", "bold cyan")
        self.board.draw_header()
        if message:
            self._start_spinner()
