"""The Textual application: it dispatches input, receives frames and notices, and runs the clock timer."""

import asyncio
from collections import deque
from functools import partial
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer

from gitprojects.board.actions import list_actions
from gitprojects.board.agents import iter_agent_notifications
from gitprojects.board.base_app import BaseApp
from gitprojects.board.dialogs import Dialog, TextBox
from gitprojects.board.poller import Poller
from gitprojects.board.screen import BoardScreen
from gitprojects.board.stderr_capture import StderrCapture
from gitprojects.board.tables import RowKey
from gitprojects.board.theme import build_terminal_theme, build_theme
from gitprojects.board.workers import CoalescingWorker
from gitprojects.core.model import settings
from gitprojects.core.model.settings import Settings

_MAX_TOASTS = 4  # per update; dozens may be pending after a long suspension


class BoardApp(BaseApp):
    CSS_PATH = "board.tcss"
    TITLE = "git projects board"
    ENABLE_COMMAND_PALETTE = False  # the board's palette is translated and does not parse names as markup
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    class Wake(Message):
        """A signal that new frames or notices are available."""

    def __init__(
        self,
        poller: Poller,
        initial_key: RowKey | None,
        user_settings: Settings,
        notices: deque[tuple[str, str]],
        *,
        is_demo: bool = False,
    ) -> None:
        super().__init__(poller, StderrCapture(), is_demo=is_demo)
        for name in ("dark", "light"):
            self.register_theme(build_theme(name))
        self.ansi_theme_dark, self.ansi_theme_light = map(build_terminal_theme, ("dark", "light"))
        self.theme = user_settings.get(settings.THEME)
        self.pane_loader = CoalescingWorker(poller.report_error)
        self.board = BoardScreen(
            poller, self.pane_loader, initial_key, partial(list_actions, self), self.perform_action
        )
        self._user_settings, self._notices = user_settings, notices
        self._is_wake_pending = False
        self._clock_timer: tuple[int, Timer] | None = None

    def get_default_screen(self) -> Screen[None]:
        return self.board

    async def on_event(self, event: events.Event) -> None:
        """Handle input strictly in order, so that keys typed after `n` go to its dialog instead of running actions."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
            return
        if not self._handle_input(event):
            await super().on_event(event)
        await asyncio.sleep(0)  # let an action start or resume; it may open a dialog
        if isinstance(dialog := self.screen_stack[-1], Dialog):
            await dialog.ready_event.wait()

    def _handle_input(self, event: events.Key | events.Paste) -> bool:
        """Handle `event` immediately, as Textual would queue it behind later keys. Return whether it was consumed."""
        if isinstance(event, events.Paste):
            text = event.text
        else:
            text = event.character or "" if event.is_printable else ""
            if self.screen is self.board and self.board.handle_key_press(text.strip() or event.key):
                return True
        if text and isinstance(self.focused, TextBox):
            self.focused.insert_first_line(text)
            return True
        return False

    def on_ready(self) -> None:
        self.poller.on_update = self.post_wake_message
        self.on_board_app_wake()

    def post_wake_message(self) -> None:
        """Post a `Wake` message from any thread. At most one is pending, however long the board is suspended."""
        if not self._is_wake_pending:
            self._is_wake_pending = True
            self.post_message(self.Wake())

    def on_board_app_wake(self) -> None:
        self._is_wake_pending = False
        if self.poller.error:
            raise self.poller.error
        if not self.board.is_attached:
            return
        old_frames, self.board.frames = self.board.frames, self.poller.frames
        for notification in list(iter_agent_notifications(old_frames or (), self.board.frames or ()))[-_MAX_TOASTS:]:
            self.show_toast(notification.text, notification.title, "error" if notification.is_error else "information")
        while self._notices:
            kind, text = self._notices.popleft()
            if kind == "progress":
                self.show_progress(text)
            else:
                self.show_toast(text, severity="warning" if kind == "warning" else "information")
        self.board.redraw()
        self._update_clock_timer()

    def _update_clock_timer(self) -> None:
        frame = self.board.frame
        interval_ms = (frame.handle.settings if frame else self._user_settings).get(settings.CLOCK_REFRESH_MS)
        if not self._clock_timer or self._clock_timer[0] != interval_ms:
            if self._clock_timer:
                self._clock_timer[1].stop()
            self._clock_timer = interval_ms, self.board.set_interval(interval_ms / 1000, self.board.redraw)
