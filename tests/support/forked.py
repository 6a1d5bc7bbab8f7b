"""Run commands in a fork of this process.

All modules are imported beforehand, so a run is fast and a randomly timed kill does not hit the imports.
"""

import ctypes
import importlib
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from contextvars import Context
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

import pytest

import gitprojects
from gitprojects.__main__ import main
from tests.support.sandbox import Directory
from tests.tools import require_tool

EXIT_KILLED = 128 + signal.SIGKILL
_PR_SET_CHILD_SUBREAPER, _PR_SET_PTRACER = 36, 0x59616D61
_EXIT_CRASHED = 70
_THREAD_TIMEOUT_SECONDS = 30
EXIT_UNSUPPORTED = 77  # the system denied an operation that a `prepare` callback needs

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
libc = ctypes.CDLL(None, use_errno=True)


@cache
def _import_all_modules():
    for module in pkgutil.walk_packages(gitprojects.__path__, "gitprojects."):
        if not any(excluded in module.name for excluded in (".board", ".mcp")):
            importlib.import_module(module.name)


def fork_child(function):
    """Fork a child that calls `function` and exits with its result. Return the child's pid."""
    _import_all_modules()
    # A child inherits the locks of other threads in whatever state they are.
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(_THREAD_TIMEOUT_SECONDS)
            assert not thread.is_alive(), f"cannot fork while {thread!r} is running"
    # That leaves xdist's native receiver thread, whose only lock is on a pipe that no child reads.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
        child_pid = os.fork()
    if child_pid:
        return child_pid
    try:
        os._exit(function() or 0)
    except SystemExit as exit:
        os._exit(exit.code)
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
        os._exit(_EXIT_CRASHED)


def wait_for_child(child_pid):
    code = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
    return 128 - code if code < 0 else code


class ForkingDirectory(Directory):
    """A directory whose `run_projects` forks. The child calls `prepare` before the command."""

    def __truediv__(self, name):
        return ForkingDirectory(self.sandbox, self.path / name)

    def run_projects(self, *arguments, code=0, stdin="", env=None, prepare=None):
        self.sandbox.advance_clock(seconds=1)
        with TemporaryFile() as stdin_file, TemporaryFile() as stdout_file, TemporaryFile() as stderr_file:
            stdin_file.write(stdin.encode())
            stdin_file.seek(0)

            def run_command():
                for descriptor, file in enumerate((stdin_file, stdout_file, stderr_file)):
                    os.dup2(file.fileno(), descriptor)
                os.chdir(self.path)
                os.environ.update(env or {})
                if prepare:
                    prepare()
                for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
                    setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))
                sys.argv = ["git-projects", *map(str, arguments)]
                Context().run(main)  # like a new process, without the cached config of in-process fixtures

            result = subprocess.CompletedProcess(
                arguments, wait_for_child(fork_child(run_command)), *_read_outputs(stdout_file, stderr_file)
            )
        failure_message = f"{arguments} exited with {result.returncode}\n{result.stdout}{result.stderr}"
        assert "Traceback (most recent call last)" not in result.stderr, failure_message
        assert code is None or result.returncode == code, failure_message
        return result


def _read_outputs(*files):
    for file in files:
        file.seek(0)
    return [file.read().decode(errors="surrogateescape") for file in files]


def create_forking_directory(directory):
    return ForkingDirectory(directory.sandbox, directory.path)


def start_process_group(on_start=lambda job_pid: None):
    """Run the command in a new process group and wait for all its descendants. Use as a `prepare` callback."""
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    job_pid = os.fork()
    with suppress(OSError):
        os.setpgid(job_pid, 0)
    if job_pid:
        on_start(job_pid)
        code = wait_for_child(job_pid)
        with suppress(ChildProcessError):
            while True:
                os.wait()
        os._exit(code)


def build_kill_timer(seconds, target):
    """Return a `prepare` callback that sends SIGKILL to `target` ("process", "group" or "all") after `seconds`."""

    def send_kill(job_pid):
        time.sleep(seconds)
        (os.killpg if target == "group" else os.kill)(job_pid, signal.SIGKILL)
        if target == "all":
            _kill_descendants()

    return lambda: start_process_group(send_kill)


def _kill_descendants():
    """Kill children until none is left. Orphans are reparented to this subreaper, so that covers all descendants."""
    killed_pids = set()
    while child_pids := set(_iter_child_pids(os.getpid())) - killed_pids:
        for child_pid in child_pids:
            os.kill(child_pid, signal.SIGKILL)
        for child_pid in child_pids:
            os.waitid(os.P_PID, child_pid, os.WEXITED | os.WNOWAIT)
        killed_pids |= child_pids


def _iter_child_pids(parent_pid):
    for stat_path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat_path.read_bytes().rpartition(b")")[2].split()[1]) == parent_pid:
                yield int(stat_path.parent.name)


def build_strace_hook(log_path, *options):
    """Return a `prepare` callback that attaches strace. It traces SQLite and libgit2, but not git subprocesses."""
    strace = require_tool("strace")

    def attach_strace():
        libc.prctl(_PR_SET_PTRACER, ctypes.c_ulong(-1), 0, 0, 0)
        command = [strace, "-y", "-s0", "-o", log_path, *options, "-p", str(os.getpid())]
        attach_strace.tracer = subprocess.Popen(command, stderr=subprocess.PIPE)
        if b"attached" not in attach_strace.tracer.stderr.readline():
            os._exit(EXIT_UNSUPPORTED)

    return attach_strace


def skip_if_unsupported(result, feature):
    if result.returncode == EXIT_UNSUPPORTED:
        pytest.skip(f"this system does not allow {feature}")
    return result
