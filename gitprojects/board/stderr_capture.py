"""Redirection of child processes' stderr to a temporary file, so that it does not corrupt the screen."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from gitprojects import posix

_STDERR = 2
_TAIL_BYTES = 1000


class StderrCapture:
    """A capture of file descriptor 2, which `projects.setup` writes to and Textual also draws on."""

    def __init__(self) -> None:
        self._descriptors: tuple[int, int] | None = None  # (terminal, capture file)
        self._read_offset = 0

    @contextmanager
    def capture_stderr(self) -> Iterator[None]:
        saved_streams = sys.stderr, sys.__stderr__
        with (
            open(os.dup(_STDERR), "w", encoding="utf-8", errors="replace") as terminal,
            tempfile.TemporaryFile() as file,
        ):
            self._descriptors = terminal.fileno(), file.fileno()
            sys.stderr = sys.__stderr__ = terminal  # type: ignore[misc]
            os.dup2(file.fileno(), _STDERR)
            try:
                yield
            finally:
                os.dup2(terminal.fileno(), _STDERR)
                sys.stderr, sys.__stderr__ = saved_streams  # type: ignore[misc]
                self._descriptors = None

    @contextmanager
    def suspend_capture(self) -> Iterator[None]:
        self._redirect_stderr(0)
        try:
            with posix.defer_signals_to_child():
                yield
        finally:
            self._redirect_stderr(1)

    def read_last_lines(self, count: int) -> list[str]:
        """Return the last `count` non-empty lines captured since `discard_output`."""
        if not self._descriptors:
            return []
        start = max(self._read_offset, self._get_file_size() - _TAIL_BYTES)
        lines = os.pread(self._descriptors[1], _TAIL_BYTES, start).decode(errors="replace").splitlines()
        return [line.strip() for line in lines if line.strip()][-count:]

    def discard_output(self) -> None:
        self._read_offset = self._get_file_size()

    def _get_file_size(self) -> int:
        return os.fstat(self._descriptors[1]).st_size if self._descriptors else 0

    def _redirect_stderr(self, index: int) -> None:
        if self._descriptors:
            os.dup2(self._descriptors[index], _STDERR)
