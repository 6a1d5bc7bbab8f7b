"""Kills while git holds its locks, an interval that a randomly timed kill seldom hits."""

import signal
import subprocess

import pytest

from tests.faults.write_commands import prepare_stream_merge
from tests.support.forked import EXIT_KILLED, linux_only, start_process_group

TICK_PID = "$(ps -o ppid= -p $PPID)"  # the parent of the `git update-ref` that runs the hook
COMMIT_COMMAND = ("git", "commit", "--allow-empty", "-m", "Task: 1.1")


def install_transaction_hook(project, phase, command):
    project.run_projects("hooks", "install")
    hook = f'[ $1 = {phase} ] && [ -e .git/index.lock ] && {{ rm "$0"; {command}; }}'
    project.write_file(".git/hooks/reference-transaction", f"#!/bin/sh\n{hook}\nexit 0\n").chmod(0o755)


def assert_task_ticked(project):
    assert not list(project.path.glob(".git/index.*"))
    assert "[x] 1.1" in project.run_git("show", "HEAD:tasks.md")
    assert project.run_git("status", "--porcelain") == ""


@pytest.mark.parametrize("signal_name", ["INT", "KILL"])
def test_tick_completes_after_signal_to_commit(project, signal_name):
    install_transaction_hook(project, "prepared", f"kill -s {signal_name} -- -$JOB")
    script = ("sh", "-c", 'JOB=$$ exec "$@"', "sh", *COMMIT_COMMAND)
    result = subprocess.run(
        script,
        cwd=project.path,
        start_new_session=True,
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    project.run("sh", "-c", "while [ -e .git/index.lock ]; do sleep 0.05; done")
    assert result.returncode and b"no task was ticked" not in result.stderr
    assert_task_ticked(project)


def test_hook_completes_index_swap_after_killed_tick(project):
    install_transaction_hook(project, "committed", f"kill -9 {TICK_PID}")
    assert "the tick was interrupted" in project.run(*COMMIT_COMMAND).stderr
    assert_task_ticked(project)


def test_next_command_removes_only_stale_tick_index_lock(project):
    status = "git projects status; [ -e .git/index.lock ] && : >.git/kept"
    install_transaction_hook(project, "committed", f"{status}; kill -9 {TICK_PID}")
    project.run_git("-c", "core.hooksPath=none", *COMMIT_COMMAND[1:])
    project.run_projects("hooks", "run", "tick", code=EXIT_KILLED)
    assert (project.path / ".git/kept").exists()

    project.run_projects("status")
    assert_task_ticked(project)

    lock = project.write_file(".git/index.lock", "")
    project.run_projects("status")
    assert lock.exists()


@linux_only
def test_merge_survives_sigkill_and_resumes_after_killed_git(repo):
    arguments = prepare_stream_merge(repo)
    repo.write_file(".git/info/attributes", "src/5.py filter=fatal\n")
    repo.run_git("config", "filter.fatal.smudge", "kill -9 $PPID")
    assert "was not moved" in repo.run_expecting_error(*arguments)
    repo.write_file("src/4.py", "line = 4\nli")
    (repo.path / "README.md").unlink()
    assert "index.lock" in repo.run_expecting_error(*arguments)
    (repo.path / ".git/index.lock").unlink()

    repo.run_git("config", "filter.fatal.smudge", "kill -s KILL -- -$(ps -o ppid= -p $PPID | xargs); cat")
    repo.run_projects(*arguments, prepare=start_process_group, code=EXIT_KILLED)

    assert not (repo.path / ".git/index.lock").exists()
    assert (repo.run_git("status", "--porcelain"), repo.read_file("src/4.py")) == ("", "line = 4\n" * 20_000)
    repo.run_projects(*arguments)
    assert repo.run_git("log", "--format=%s") == "auth\nAdd tasks\nFirst commit\n"
