"""A private tmux server for one test."""

import subprocess
import tempfile
import time
from contextlib import contextmanager

from tests.tools import require_tool

_TIMEOUT_SECONDS = 60  # only a failing test waits this long


class Tmux:
    def __init__(self, socket):
        self.socket = socket
        self._command = [require_tool("tmux"), "-u", "-S", socket, "-f", "/dev/null"]

    def __call__(self, *arguments):
        return subprocess.check_output([*self._command, *map(str, arguments)], text=True).strip()

    def wait_for_text(self, pane, *texts, without=None):
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while True:
            screen = self("capture-pane", "-p", "-t", pane)
            if all(text in screen for text in texts) and not (without and without in screen):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)


@contextmanager
def start_tmux_server():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        server = Tmux(f"{directory}/socket")
        yield server
        server("kill-server")
