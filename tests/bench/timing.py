"""Time processes in interleaved rounds, so that system load affects all jobs equally."""

import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

WARM_UP_ROUNDS = 2
_PEAK_RSS_SCRIPT = (
    "import os, resource, sys; os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:]);"
    "print('\\n', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class BenchJob(NamedTuple):
    directory: Path
    command: list[str]  # `{n}` stands for the round index
    stdin: str = ""
    setup: Callable[[int], object] | None = None  # not timed
    delay_seconds: float = 0  # lets its background processes finish

    def build_argv(self, round_index):
        return [str(argument).replace("{n}", str(round_index)) for argument in self.command]


def measure_medians(bench, jobs, rounds, *, in_order=False):
    """Return the median milliseconds of each of `jobs`, by name."""
    times = {name: [] for name in jobs}
    rng = random.Random(0)
    for round_index in range(1, WARM_UP_ROUNDS + rounds + 1):
        for name, job in jobs.items() if in_order else rng.sample(list(jobs.items()), len(jobs)):
            if job.setup:
                job.setup(round_index)
            start = time.perf_counter()
            bench.run(job.directory, *job.build_argv(round_index), stdin=job.stdin)
            times[name].append((time.perf_counter() - start) * 1000)
            time.sleep(job.delay_seconds)
    return {name: statistics.median(samples[WARM_UP_ROUNDS:]) for name, samples in times.items()}


def measure_peak_megabytes(bench, job):
    """Return the peak RSS of `job`. A minimal Python spawns it, because a child inherits its parent's peak."""
    if job.setup:
        job.setup(0)
    output = bench.run(job.directory, bench.python, "-S", "-c", _PEAK_RSS_SCRIPT, *job.build_argv(0), stdin=job.stdin)
    return int(output.split()[-1]) / (1024 * 1024 if sys.platform == "darwin" else 1024)
