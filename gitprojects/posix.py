"""Locks, signals, processes and fsync: every call specific to Linux and macOS."""

import errno
import fcntl
import os
import sys
import time
from _thread import get_ident, start_new_thread
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn
lazy import signal

from gitprojects.errors import ProjectsError
from gitprojects.i18n import _

_held_locks: set[tuple[str, int]] = set()
# What a file system returns for a kind of sync that it does not implement.
_UNSUPPORTED_ERRNOS = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.ENOSYS)


class LockTimeoutError(ProjectsError):
    """A lock that another process held for longer than the caller's timeout."""


@contextmanager
def lock_file(path: str, *, timeout: float | None = None) -> Iterator[None]:
    """Hold an exclusive lock on `path`, reentrant per thread and released if the process is killed."""
    key = (path, get_ident())
    if key in _held_locks:
        yield
        return
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _acquire_lock(descriptor, path, timeout)
        _held_locks.add(key)
        yield
    finally:
        _held_locks.discard(key)
        os.close(descriptor)


def _acquire_lock(descriptor: int, path: str, timeout: float | None) -> None:
    if timeout is None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise LockTimeoutError(
                    _("another process has locked '{path}'").format(path=path), hint=_("try again when it has finished")
                ) from None
            time.sleep(0.005)


@contextmanager
def block_termination_signals() -> Iterator[None]:
    """Block termination signals in this process and its children for the duration of the block."""
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    old_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, old_mask)


def set_termination_handler(handler: Callable[[], object]) -> None:
    """Call `handler` instead of exiting on SIGTERM and SIGHUP."""
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: handler())


@contextmanager
def defer_signals_to_child() -> Iterator[None]:
    """Leave Ctrl-C to the child process, and let Ctrl-Z suspend this process with it."""
    signals = (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP)
    # A handler, unlike SIG_IGN, is not inherited.
    handlers = [signal.signal(signal_number, lambda *_: None) for signal_number in signals]
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    try:
        yield
    finally:
        for signal_number, handler in zip(signals, handlers, strict=True):
            signal.signal(signal_number, handler)


def leave_process_group() -> None:
    """Start a new session, so that signals from the terminal or to the caller's group are not received."""
    with suppress(PermissionError):  # already a process group leader
        os.setsid()


def detach_process() -> None:
    """Close the descriptors inherited from the hook that spawned this process, and lower its priority."""
    os.closerange(3, 1024)  # the shell could close only those up to 9
    os.nice(5)


def is_process_running(process_id: int) -> bool:
    try:
        os.kill(process_id, 0)
    except PermissionError:
        return True
    except ProcessLookupError, OverflowError:
        return False
    return True


def exec_command(command: Sequence[str], directory: str, env: Mapping[str, str]) -> NoReturn:
    """Replace this process with `command` in `directory`; it owns the terminal, signals and exit code."""
    sys.stdout.flush()
    sys.stderr.flush()
    os.chdir(directory)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited
    os.execvpe(command[0], list(command), env)


def sync_descriptor(descriptor: int, *, flush_drive_cache: bool = True) -> None:
    """Make the file or directory behind `descriptor` durable, as far as its file system can.

    On macOS `fsync` leaves the data in the drive's cache. F_FULLFSYNC flushes that whole cache,
    so a batch on one device needs `flush_drive_cache` only for its last file.
    """
    if flush_drive_cache and (full_fsync := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        try:
            fcntl.fcntl(descriptor, full_fsync)
            return
        except OSError as error:
            # Network and FUSE file systems reject it with various codes. An I/O error is reported
            # here, because a second sync may succeed although the data was lost.
            if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
                raise
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRNOS:
            raise


def sync_directory(path: str) -> None:
    """Make the entries of the directory at `path` durable."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        sync_descriptor(descriptor)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(descriptor)


def get_self_command() -> list[str]:
    """Return the argv that runs this program without PATH. `-P` prevents importing a repository's files."""
    return [sys.executable, "-E", "-P", "-m", "gitprojects"]


def is_this_installation(command: list[str]) -> bool:
    """Return whether `command`, from `get_self_command`, runs this Python under any of its names."""
    return os.path.dirname(command[0]) == os.path.dirname(sys.executable)


def schedule_exit(seconds: float) -> None:
    """Exit with status 0 after `seconds`, even if the main thread is blocked."""

    def sleep_and_exit() -> None:
        time.sleep(seconds)
        os._exit(0)

    start_new_thread(sleep_and_exit, ())
