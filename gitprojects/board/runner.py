"""Startup and shutdown of the live board."""

import gc
import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from gitprojects import notices, posix
from gitprojects.board.model import ProjectHandle
from gitprojects.board.poller import Poller, PollTarget
from gitprojects.board.tables import RowKey
from gitprojects.board.workers import ActionThread
from gitprojects.core.model.scope import Scope
from gitprojects.errors import scope_options
lazy from gitprojects.board.app import BoardApp

_MAX_QUEUED_NOTICES = 8
_JOIN_TIMEOUT = 0.5  # seconds per thread


@contextmanager
def open_board_app(handle: ProjectHandle | None, scope: Scope, is_demo: bool = False) -> Iterator[BoardApp]:
    initial_key = RowKey(handle.id, scope.id) if handle else None
    notice_queue: deque[tuple[str, str]] = deque(maxlen=_MAX_QUEUED_NOTICES)

    def post_notice(kind: str, text: str) -> None:
        if kind == "warning" and isinstance(thread := threading.current_thread(), ActionThread):
            thread.warnings.append(text)
        else:
            notice_queue.append((kind, text))
            poller.on_update()

    # Set the listener before creating threads, because each copies the current context.
    with notices.set_listener(post_notice):
        poller = Poller(handle, PollTarget(*initial_key) if initial_key else PollTarget(all_projects=True))
        poller.start()  # git runs while Textual is being imported
        app = BoardApp(poller, initial_key, scope.project.settings, notice_queue, is_demo=is_demo)
        try:
            yield app
        finally:
            poller.on_update = lambda: None
            poller.stop(_JOIN_TIMEOUT)
            app.pane_loader.stop(_JOIN_TIMEOUT)


def run_board(handle: ProjectHandle | None, scope: Scope, is_demo: bool) -> int:
    """Run the board until it quits, and return its exit code."""
    for name in ("COLUMNS", "LINES"):  # Textual would use these instead of the terminal size
        os.environ.pop(name, None)
    scope_options.set(frozendict())  # hints concern the selected row, not the initial scope
    with open_board_app(handle, scope, is_demo) as app, app.stderr_capture.capture_stderr():
        # Short-lived commands rarely collect garbage, but the board must. Objects loaded so far are not garbage.
        gc.freeze()
        gc.set_threshold(700)
        posix.set_termination_handler(app.exit)
        app.run()
    return app.return_code or 0
