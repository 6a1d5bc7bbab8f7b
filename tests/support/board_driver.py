"""Drive the board with Textual's pilot and read its screen."""

import asyncio
import time
from contextlib import asynccontextmanager, nullcontext
from functools import wraps

from textual.events import Key, Paste

from gitprojects.board.model import create_project_handle
from gitprojects.board.runner import open_board_app
from gitprojects.text import measure_width

TIMEOUT_SECONDS = 30  # only a failing test waits this long
TASKS = (
    "## Tokens\n\n- [x] 1.1 Issue tokens\n- [ ] 1.2 Refresh tokens\n- [ ] 1.3 Revoke tokens\n"
    "- [ ] 1.4 Rotate keys\n- [ ] 1.5 Test expiry\n- [ ] 1.6 Write docs\n"
)


def async_test(test):
    @wraps(test)
    def run_test(*arguments, **options):
        asyncio.run(test(*arguments, **options))

    return run_test


class BoardDriver:
    def __init__(self, app):
        self.app = app
        self.pilot = None

    @property
    def screen(self):
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text for strip in strips)

    @property
    def selected_name(self):
        return self.app.board.row and self.app.board.row.name

    def find_line(self, text):
        return next((line for line in self.screen.split("\n") if text in line), "")

    def sort_by_position(self, *texts):
        return sorted(texts, key=self.screen.index)

    async def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline and self.app.is_running, self.screen
            await asyncio.sleep(0.03)

    async def wait_for_text(self, *texts):
        await self.wait_until(lambda: all(map(self.screen.__contains__, texts)))

    async def wait_for_absence(self, text):
        await self.wait_until(lambda: text not in self.screen)

    async def press(self, *keys, expected=()):
        await self.pilot.press(*keys)
        await self.wait_for_text(*([expected] if isinstance(expected, str) else expected))

    async def send_keys(self, *keys, expected=()):
        """Post `keys` without waiting between them. For a one-string list, each character is a key."""
        for key in keys:
            if isinstance(key, Paste):
                self.app.post_message(key)
            elif isinstance(key, list):
                for character in key[0]:
                    self.app.post_message(Key("space" if character == " " else character, character))
            else:
                self.app.post_message(Key(key, None))
        await self.press(expected=expected)

    async def submit_text(self, text, expected=()):
        """Replace the value of the focused input with `text` and press Enter."""
        await self.wait_until(lambda: hasattr(self.app.focused, "value"))
        self.app.focused.value = text
        await self.press("enter", expected=expected)

    async def run_command(self, text, expected=()):
        await self.press("ctrl+p", expected="Commands")
        await self.submit_text(text, expected)

    async def click(self, text, times=1):
        await self.wait_for_text(text)
        await self.pilot.pause(0.05)
        lines = self.screen.split("\n")
        y = next(index for index, line in enumerate(lines) if text in line)
        await self.pilot.click(offset=(measure_width(lines[y].partition(text)[0]), y), times=times)


def open_board(directory):
    return open_scope_board(directory.get_scope())


@asynccontextmanager
async def open_scope_board(scope, is_demo=False):
    handle = create_project_handle(scope.project) if scope.project.is_registered else None
    with open_board_app(handle, scope, is_demo) as app:
        app.suspend = nullcontext  # there is no terminal to release
        driver = BoardDriver(app)
        async with app.run_test(size=(130, 40), notifications=True) as driver.pilot:
            await driver.wait_until(lambda: app.board.frames is not None)
            yield driver
