"""Each write command is killed at random times, and has each of its writes fail in turn."""

import math
import os
import random
import re
from collections import Counter
from itertools import chain, cycle, groupby

import pytest

from tests.faults.write_commands import WRITE_COMMANDS
from tests.support.forked import EXIT_KILLED, build_kill_timer, build_strace_hook, linux_only, skip_if_unsupported
from tests.support.sandbox import IS_LONG_RUN

KILL_COUNT = math.ceil(1000 / len(WRITE_COMMANDS)) if IS_LONG_RUN else 1
SEED = os.environ.get("GIT_PROJECTS_TEST_SEED", "1")
_SYSCALLS = "write,pwrite64,fsync,fdatasync,?rename,?renameat,renameat2"
_HINT_PATTERN = r"(?m)^error: .*\nhint: |^problem: .*\n  \S"  # the second is the doctor's

pytestmark = linux_only


def iter_random_kills(injector, rng, counters):
    targets = cycle(rng.sample(["process", "group", "all"], 3))
    max_delay = injector.duration_seconds
    while counters["kills"] < KILL_COUNT:
        seconds, target = rng.uniform(0, max_delay), next(targets)
        result = injector.run_from_snapshot(build_kill_timer(seconds, target))
        # A run that finished before the kill is checked too, and shortens the next delay.
        counters["kills" if result.returncode == EXIT_KILLED else "too late"] += 1
        max_delay = max_delay * 1.05 if result.returncode == EXIT_KILLED else (max_delay + seconds) / 2
        if injector.list_git_locks():
            remove_stale_git_locks(injector, target, counters)
        yield f"killed '{target}' after {seconds:.4f} s", result


def remove_stale_git_locks(injector, target, counters):
    """Remove stale locks, as git instructs users to. Assert that they remain only if git itself was killed."""
    injector.run_catch_up()
    for lock in injector.list_git_locks():
        if "worktrees" in lock.parts:  # of a worktree that is still being created
            continue
        assert target == "all", lock
        if lock.name != "index.lock" or injector.arguments[-1] != "tick":
            counters["locks of a killed git"] += 1
            lock.unlink()


def parse_write_syscalls(trace, root):
    """Return (syscall, ordinal) for the writes under `root`. One call represents consecutive SQLite page writes."""
    call_counts, writes = Counter(), []
    calls = re.findall(r"^(\w+)\(([^,\n]*)(.*)", trace, re.MULTILINE)
    for (call, target), run in groupby(calls, key=lambda match: match[:2]):
        run_calls = []
        for _, _, rest in run:
            call_counts[call] += 1
            if root in target + rest:  # excludes stdout and pipes to git
                run_calls.append((call, call_counts[call]))
        writes += run_calls[len(run_calls) // 2 :][:1] if call == "pwrite64" else run_calls
    return writes


def iter_write_failures(injector, rng, counters, log_path):
    skip_if_unsupported(injector.run_from_snapshot(build_strace_hook(log_path, f"--trace={_SYSCALLS}")), "ptrace")
    writes = parse_write_syscalls(log_path.read_text(), str(injector.root))
    for call, call_number in writes if IS_LONG_RUN else rng.sample(writes, 1):
        fault = f"--inject={call}:error={'ENOSPC' if 'write' in call else 'EIO'}:when={call_number}"
        result = injector.run_from_snapshot(build_strace_hook(log_path, f"--trace={call}", fault))
        assert result.returncode == 0 or re.search(_HINT_PATTERN, result.stderr + result.stdout)
        assert injector.list_git_locks() == []
        counters["failed writes"] += 1
        yield re.search(".*INJECTED|$", log_path.read_text())[0], result


def test_interrupted_command_loses_no_data(injector, record_property):
    rng, counters = random.Random(f"{SEED} {injector.prepare_command.__name__}"), Counter()
    log_path, failures = injector.snapshot_path.parent / "strace", []
    runs = chain(iter_random_kills(injector, rng, counters), iter_write_failures(injector, rng, counters, log_path))
    for fault, result in runs:
        try:
            injector.check_recovery(result)
        except AssertionError as error:
            failures.append(f"{fault}: exit {result.returncode} {result.stderr!r}: {error}")
    if failures:
        pytest.fail("\n\n".join(failures))
    record_property("figures", dict(counters))
