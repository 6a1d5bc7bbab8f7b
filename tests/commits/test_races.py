"""Concurrent ticks, amends and rebases in two worktrees, on the real clock, with a concurrent reader."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.commit_log import read_git_lines, register_watched_project, select_git_version, use_real_clock
from tests.support.sandbox import IS_LONG_RUN

STEP_COUNT = 30
REWRITE_COMMANDS = [
    ("rebase", "--force-rebase", "HEAD~2"),
    ("rebase", "-Xtheirs", "--onto", "HEAD~2", "HEAD~"),
    ("reset", "--hard", "HEAD~"),
]


def run_random_operations(checkout, worktree_number, rng):
    """Commit and rewrite at random in `checkout`; return the commit count and the hashes that ticks discarded."""
    base, commit_count, discarded_hashes = checkout.get_head(), 0, []
    for step in range(STEP_COUNT):
        can_rewrite = len(read_git_lines(checkout, "rev-list", f"{base}..")) > 1
        if can_rewrite and rng.random() < 0.25:
            checkout.run_git(*rng.choice(REWRITE_COMMANDS))
            continue
        amend_options = ["--amend"] if can_rewrite and rng.random() < 0.3 else []
        task_options = ["-m", f"Task: {worktree_number}.{step}"] if rng.random() < 0.5 else []
        checkout.run_git("add", checkout.write_file(f"{worktree_number}-{step}", ""))
        stderr = checkout.run("git", "commit", *amend_options, "-m", "wip", *task_options).stderr
        discarded_hashes += re.findall(r"in place of (\w+)", stderr)
        commit_count += not amend_options
    return commit_count, discarded_hashes


@pytest.mark.skipif(not IS_LONG_RUN, reason="set GIT_PROJECTS_TEST_LONG=1")
@pytest.mark.parametrize("seed", range(6))
def test_concurrent_rewrites_never_expose_discarded_hash(sandbox, repo, seed):
    select_git_version(sandbox, "new" if seed % 2 else "system")
    use_real_clock(sandbox)
    tasks = (f"- [ ] {n}.{step} Step {n} {step}\n" for n in (1, 2) for step in range(STEP_COUNT))
    base = repo.commit_file("tasks.md", "".join(tasks))
    register_watched_project(repo, background_catch_up=True)
    checkouts, log_output = {None: repo, "work": repo.run_stream_new("work")}, ""
    with ThreadPoolExecutor() as pool:
        jobs = {
            stream: pool.submit(
                run_random_operations, checkout, worktree_number, random.Random(seed * 2 + worktree_number)
            )
            for worktree_number, (stream, checkout) in enumerate(checkouts.items(), 1)
        }
        while not all(job.done() for job in jobs.values()):
            log_output += repo.run_projects("log", "--all", "--json").stdout

    log = repo.read_json("log", "--all", "--type", "commit", "-n", 2 * STEP_COUNT)
    for stream, checkout in checkouts.items():
        commit_count, discarded_hashes = jobs[stream].result()
        stream_entries = [entry for entry in log if entry["stream"] == stream]
        reachable_hashes = [e["commit"] for e in stream_entries if not e.get("dropped") and not e.get("squashed_into")]
        assert (len(stream_entries), reachable_hashes) == (
            commit_count,
            read_git_lines(checkout, "rev-list", f"{base}.."),
        )
        assert discarded_hashes
        assert not [name for name in discarded_hashes if f'"{name}' in f"{log_output}{log}".replace("'", '"')]
