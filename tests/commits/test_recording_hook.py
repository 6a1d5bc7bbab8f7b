"""The recording script and its detached catch-up never block or fail a git command."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitprojects import files, posix
from gitprojects.core.commits import catch_up
from gitprojects.core.commits.catch_up import list_catch_up_failures, run_catch_up
from gitprojects.git.hooks.scripts import render_recording_script
from tests.support.commit_log import (
    create_commits,
    get_state_directory,
    list_commit_states,
    read_log_entries,
    register_watched_project,
    wait_until,
)


def count_stored_entries(directory):
    """Return the number of entry files in the store, without running a catch-up."""
    return len(list(directory.store_directory.path.glob("worklog/*/*.md")))


def set_hook_command(directory, *command):
    (get_state_directory(directory) / "hook").write_text(
        render_recording_script([str(argument) for argument in command], "")
    )


def install_start_counter(sandbox, directory):
    """Wrap the hook's command in a counting script, and return a function that reads the count."""
    log_path = sandbox.create_directory("").write_file("starts", "")
    script_path = sandbox.create_directory("").write_file("counter", f'#!/bin/sh\necho >>"{log_path}"\nexec "$@"\n')
    script_path.chmod(0o755)
    set_hook_command(directory, script_path, *posix.get_self_command())
    return lambda: len(log_path.read_text())


def test_catch_up_runs_detached_and_inherits_no_pipe(repo):
    register_watched_project(repo, background_catch_up=True)
    minimal_path = os.pathsep.join({os.path.dirname(shutil.which(n)) for n in ("git", "sleep", "find")})
    read_fd, write_fd = os.pipe()
    with repo.get_scope().store.lock("commits"):  # keeps the catch-up running after git exits
        command = f"git commit --allow-empty -m a 7>/dev/fd/{write_fd} {write_fd}>&-"
        environment = {**os.environ, "PATH": minimal_path, "GIT_PROJECTS_HOME": ""}
        shell_command = [shutil.which("bash"), "-c", command]
        subprocess.run(
            shell_command, cwd=repo.path, env=environment, pass_fds=[write_fd], check=True, capture_output=True
        )
        os.close(write_fd)
        assert os.read(read_fd, 1) == b""
        os.close(read_fd)
        assert count_stored_entries(repo) == 0

    wait_until(lambda: count_stored_entries(repo) == 1)


def test_commit_burst_and_rebase_start_one_process_each(sandbox, repo):
    register_watched_project(repo, background_catch_up=True)
    count_starts = install_start_counter(sandbox, repo)
    burst_script = 'for n in $(seq 30); do echo $n >f; git add f; git commit -qm "$n"; done'
    spool = get_state_directory(repo) / "spool"
    with repo.get_scope().store.lock("commits"):
        repo.run("sh", "-c", burst_script)
        wait_until(count_starts)
    wait_until(lambda: not any(spool.iterdir()))
    assert (count_starts(), count_stored_entries(repo)) == (1, 30)

    repo.run_git("rebase", "--force-rebase", "HEAD~30")
    wait_until(lambda: not any(spool.iterdir()))
    assert count_starts() == 2
    assert list_commit_states(repo) == [str(index) for index in range(1, 31)]
    assert repo.run_git("status", "--porcelain", "--ignored") == ""


def test_hook_starts_python_only_for_task_trailer(sandbox, repo):
    register_watched_project(repo)
    count_starts = install_start_counter(sandbox, repo)
    repo.commit_file("a", "", "No task: here\n\n" + "Subtask: 1\n" * 100)
    assert count_starts() == 0
    repo.commit_file("b", "", "Long\n\n" + "words\n" * 100 + "TASKS: 1")
    assert count_starts() == 1


@pytest.mark.parametrize(
    "command", [["/missing/python"], [sys.executable, "-m", "missing"], None], ids=["interpreter", "module", "store"]
)
def test_commit_succeeds_with_missing_program_or_store(sandbox, repo, command):
    register_watched_project(repo)
    if command:
        set_hook_command(repo, *command)
    else:
        shutil.rmtree(sandbox.store)

    plain_result = repo.run("git", "commit", "--allow-empty", "-m", "a")
    tick_result = repo.run("git", "commit", "--allow-empty", "-m", "b", "-m", "Task: 1")
    assert (plain_result.stderr, tick_result.stderr.count("\n")) == ("", 1)
    if not command:
        repo.run(*posix.get_self_command(), "hooks", "run", "catch-up", repo.path, repo.path / ".git")
        assert not sandbox.store.exists()


def test_unread_spool_records_expire(repo):
    register_watched_project(repo, background_catch_up=True)
    set_hook_command(repo, "/missing/python")
    expired_record = (repo / ".git/projects/spool").write_file("1", "")
    os.utime(expired_record, (0, 0))
    repo.run_git("commit", "--allow-empty", "-m", "a")

    wait_until(lambda: not expired_record.exists())
    assert len(list(expired_record.parent.iterdir())) == 1


@pytest.mark.parametrize("lock_name", ["commits", "store"])
def test_lock_timeout_is_reported_and_loses_no_commit(repo, monkeypatch, lock_name):
    register_watched_project(repo)
    create_commits(repo, "a")
    monkeypatch.setattr(catch_up, "_NOTICE_DELAY_SECONDS", 0)
    monkeypatch.setitem(catch_up._LOCK_TIMEOUTS, False, 0)
    core_project = repo.get_scope().project
    with core_project.store.lock(lock_name), ThreadPoolExecutor() as executor:
        executor.submit(run_catch_up, core_project).result()

    assert f"{lock_name}.lock" in list_catch_up_failures(core_project)[0]
    assert list_commit_states(repo) == ["a"]


@pytest.mark.parametrize("failing_write", range(5))
def test_write_failure_is_recorded_and_next_catch_up_recovers(repo, monkeypatch, failing_write):
    register_watched_project(repo)
    create_commits(repo, "a")
    read_log_entries(repo)
    repo.run_git("commit", "--amend", "-m", "a again")
    create_commits(repo, "b", "c")
    repo.run_git("commit", "--amend", "-m", "c again")
    write_indexes, replace = iter(range(100)), os.replace

    def replace_or_fail(source, target):
        if next(write_indexes) == failing_write:
            raise OSError(28, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "replace", replace_or_fail)
        run_catch_up(repo.get_scope().project)
    failures = list_catch_up_failures(repo.get_scope().project)

    assert ["No space left" in failure for failure in failures] == [True]
    assert list_commit_states(repo) == ["a again", "b", "c again"]
