"""The board's targets, measured on a pseudo-terminal: its first frame, and its cost when idle."""

import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import termios
import time

from tests.bench import datasets
from tests.bench.targets import BenchResult

STREAM_COUNT, ENTRY_COUNT, AGENT_COUNT = 30, 100_000, 5
LINES, COLUMNS = 50, 160
WARM_UP_SECONDS = 20  # covers the initial git queries for every stream
TIMEOUT_SECONDS = 60
GROWTH_MEGABYTES = 1  # tolerance for allocator noise


class BoardProcess:
    """The board of the project at `directory`, which runs until the `with` block ends."""

    def __init__(self, bench, directory):
        self.pty_fd, child_fd = pty.openpty()
        fcntl.ioctl(child_fd, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
        self.start_time = time.perf_counter()
        self.process = subprocess.Popen(
            ["git-projects", "board"],
            cwd=directory,
            env={**bench.env, "TERM": "xterm-256color"},
            stdin=child_fd,
            stdout=child_fd,
            stderr=child_fd,
            start_new_session=True,
        )
        os.close(child_fd)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self.pty_fd)

    def measure_first_frame(self):
        """Return the milliseconds from process start until the streams are displayed with their progress."""
        self.wait_for_text(f"/{datasets.TASK_COUNT}")
        return (time.perf_counter() - self.start_time) * 1000

    def send_keys(self, keys):
        os.write(self.pty_fd, keys.encode())

    def wait_for_text(self, text):
        """Wait until `text` is drawn, and return the elapsed milliseconds."""
        start_time, output = time.perf_counter(), b""
        while text.encode() not in (plain_output := re.sub(rb"\x1b\[[0-9;?]*[A-Za-z]", b"", output)):
            remaining_seconds = start_time + TIMEOUT_SECONDS - time.perf_counter()
            if remaining_seconds < 0 or not select.select([self.pty_fd], [], [], remaining_seconds)[0]:
                raise SystemExit(f"no {text!r} in:\n{plain_output[-6000:].decode(errors='replace')}")
            output += os.read(self.pty_fd, 1 << 16)
        return (time.perf_counter() - start_time) * 1000

    def wait_until_idle(self):
        """Wait until the initial git queries for every stream have finished."""
        previous_cpu = -1
        while (current_cpu := self.read_cpu_seconds()) - previous_cpu > 0.1:
            previous_cpu = current_cpu
            self.drain_output(1)

    def drain_output(self, seconds):
        deadline = time.monotonic() + seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            if select.select([self.pty_fd], [], [], remaining_seconds)[0]:
                os.read(self.pty_fd, 1 << 16)

    def read_cpu_seconds(self):
        """Return the CPU time of the board and of its finished git subprocesses."""
        with open(f"/proc/{self.process.pid}/stat") as file:
            ticks = file.read().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def read_memory_megabytes(self, field):
        with open(f"/proc/{self.process.pid}/status") as file:
            return next(int(line.split()[1]) for line in file if line.startswith(field)) / 1024


def measure_board_targets(bench, idle_seconds=600, rounds=15, directory=None):
    """Yield the board's results (Linux only: reads /proc). `directory` is a stream's worktree to reuse."""
    directory = directory or datasets.create_project(bench, "board", streams=STREAM_COUNT, entries=ENTRY_COUNT)
    _start_agents(bench, directory)
    board_ms, baseline_ms = [], []
    for _ in range(rounds + 1):
        with BoardProcess(bench, directory) as board:
            board_ms.append(board.measure_first_frame())
        start_time = time.perf_counter()
        bench.run(directory, bench.python, "-c", "import textual.app")
        baseline_ms.append((time.perf_counter() - start_time) * 1000)
    board_ms, baseline_ms = statistics.median(board_ms[1:]), statistics.median(baseline_ms[1:])
    yield BenchResult("`board`, first frame", board_ms, "`import textual.app`", baseline_ms, 3)

    with BoardProcess(bench, directory) as board:
        board.measure_first_frame()
        board.drain_output(WARM_UP_SECONDS)
        cpu, resident = board.read_cpu_seconds(), board.read_memory_megabytes("VmRSS")
        board.drain_output(idle_seconds)
        cpu_percent = (board.read_cpu_seconds() - cpu) / idle_seconds * 100
        growth, peak = board.read_memory_megabytes("VmRSS") - resident, board.read_memory_megabytes("VmHWM")
    yield BenchResult(f"`board`, idle beside {AGENT_COUNT} agents", cpu_percent, "one core", 100, 0.02, "%")
    yield BenchResult("`board`, peak memory", peak, "the limit", 150, 1, "MB")
    label = f"`board`, growth in {idle_seconds} s"
    yield BenchResult(label, growth, "the allocator's drift", GROWTH_MEGABYTES, 1, "MB")


def _start_agents(bench, directory):
    """Start `AGENT_COUNT` sessions, whose timers make the board redraw every second."""
    fields = {"prompt": "Go on", "tool_name": "Read", "tool_input": {}}
    for worktree in sorted(directory.parent.glob("[!.]*"))[:AGENT_COUNT]:
        for event in ("UserPromptSubmit", "PostToolUse"):
            payload = datasets.build_host_event(worktree, event, **fields)
            bench.run_projects(worktree, "agent", "hook", "claude", stdin=payload)
