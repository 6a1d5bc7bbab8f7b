"""Concurrent processes add entries, tick, commit, update plans and read."""

import json
import re
from collections import Counter

from tests.support.forked import fork_child, wait_for_child
from tests.support.sandbox import IS_LONG_RUN

WORKER_COUNT, ENTRY_COUNT, ROUND_COUNT = (16, 100, 10) if IS_LONG_RUN else (4, 4, 1)
READ_COMMANDS = (["log"], ["status"], ["recap"], ["search", "entry"], ["stream", "list"], ["line"])


def run_without_warnings(directory, *arguments, **options):
    result = directory.run_projects(*arguments, **options)
    assert not re.search("warning|error|locked", result.stderr), result.stderr
    return result.stdout


def update_plan(project, step):
    """Update the plan, retrying while a concurrent update causes a version conflict."""
    arguments = ("plan", "update", "--reason", f"why {step}", "-F", "-")
    while error_message := project.run_projects(*arguments, stdin=step, code=None).stderr.partition("error:")[2]:
        assert "has changed since it was read" in error_message


def run_worker(project, worker):
    """Write to the shared log, plan and task file. Commit in a separate worktree, as git locks the index."""
    worktree = project / f".worktrees/w{worker}"
    for index in range(ENTRY_COUNT):
        run_without_warnings(project, "log", "add", "note", f"entry {worker} {index}")
        round_index, remainder = divmod(index, ENTRY_COUNT // ROUND_COUNT)
        if not remainder:
            step = f"{worker + 1}.{round_index + 1}"
            run_without_warnings(project, "task", "done", f"{step}.1")
            update_plan(project, step)
            result = worktree.run("git", "commit", "--allow-empty", "-m", f"Do {step}\n\nTask: {step}.2")
            assert "is the commit with the tick" in result.stderr, result.stderr
            run_without_warnings(worktree, *READ_COMMANDS[(worker + round_index) % len(READ_COMMANDS)])
            entries = json.loads(run_without_warnings(project, "log", "--type", "note", "-n", "9999", "--json"))
            assert f"entry {worker} {index}" in [entry["summary"] for entry in entries]


def test_concurrent_writes_are_neither_lost_nor_duplicated(project, record_property):
    steps = [f"{worker + 1}.{round_index + 1}" for worker in range(WORKER_COUNT) for round_index in range(ROUND_COUNT)]
    project.commit_file("tasks.md", "".join(f"- [ ] {s}.{n} Step {s}.{n}\n" for s in steps for n in "12"))
    project.run_projects("hooks", "install")
    for worker in range(WORKER_COUNT):
        project.run_projects("stream", "new", f"w{worker}")

    child_pids = [fork_child(lambda worker=worker: run_worker(project, worker)) for worker in range(WORKER_COUNT)]
    assert [wait_for_child(child_pid) for child_pid in child_pids] == [0] * WORKER_COUNT

    log = project.read_json("log", "--all", "-n", "99999")
    notes = [f"entry {worker} {index}" for worker in range(WORKER_COUNT) for index in range(ENTRY_COUNT)]
    assert Counter(e["summary"] for e in log if e["summary"][:5] == "entry") == Counter(notes)
    stream_tasks = [(f"w{int(step.split('.')[0]) - 1}", f"{step}.2") for step in steps]
    task_counts = Counter((e["type"], e["stream"], e["task"]) for e in log if e.get("task"))
    assert task_counts == Counter(
        [("task", None, f"{step}.1") for step in steps]
        + [(entry_type, *pair) for entry_type in ("task", "commit") for pair in stream_tasks]
    )
    commits = project.run_git("rev-list", "--branches", "^main").split()
    assert {e["commit"] for e in log if e["type"] == "commit" and e["stream"]} == set(commits)
    assert project.read_file("tasks.md").count("[x]") == len(steps)
    reasons = [revision.get("reason") for revision in project.read_json("plan", "history")]
    assert Counter(filter(None, reasons)) == Counter(f"why {step}" for step in steps)
    project.run_projects("doctor")
    project.run_git("fsck")
    record_property("figures", {"concurrent entries": len(notes), "concurrent commits": len(commits)})
