"""Symbolic links that .worktreeinclude copies, and an interrupted projects.setup."""

import os
import subprocess
import time

import pytest

KILL_ONCE = "if [ ! -e ~/killed ]; then touch ~/killed; kill -9 0; fi; echo run >> ~/runs"


@pytest.fixture
def project(repo):
    repo.run_projects("init", "--no-hooks")
    return repo


def start_command(project, *arguments):
    return subprocess.Popen(["git-projects", *arguments], cwd=project.path, start_new_session=True)


def list_problems(project):
    return [row["problem"] for row in project.read_json("stream", "list")]


def wait_until(predicate, timeout=60):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_copied_symlinks_resolve_after_worktree_move(sandbox):
    project = sandbox.create_repository("shop")
    project.commit_file(".gitignore", "*.link\n*.env\nconfig/\n")
    project.commit_file(".worktreeinclude", "*.link\ncopied.env\n.*\n")
    (project.path / "tracked-link").symlink_to("../common")
    project.run_git("add", "tracked-link")
    project.run_git("commit", "-m", "Link")
    for name in ("../common/key", "copied.env", "uncopied.env", "config/uncopied"):
        project.write_file(name, name)
    project.run_stream_new("common").write_file("key", "a sibling stream's file")
    links = {
        "outside.link": "../common/key",
        "config/nested.link": "../../common/key",
        "directory.link": "../common/",
        "uncopied.link": "uncopied.env",
        "config/sibling.link": "uncopied",
        "through-tracked.link": "tracked-link/key",
    }
    unchanged_links = {
        "tracked.link": "README.md",
        "copied.link": "copied.env",
        "a-chain.link": "b-chain.link",
        "b-chain.link": "directory.link/key",
        "absolute.link": str(sandbox.root / "common/key"),
    }
    dangling_links = {"generated.link": "build/output", "cycle.link": "cycle.link"}
    for name, target in (links | unchanged_links | dangling_links).items():
        (project.path / name).symlink_to(target)

    stream = project.run_stream_new("one")
    assert not (stream.path / ".worktrees").exists()
    project.run_git("worktree", "move", stream.path, sandbox.home / "moved")
    moved_path = sandbox.home / "moved"
    for name in links:
        assert (moved_path / name).is_symlink()
        assert (moved_path / name).samefile(project.path / name)
    for name in unchanged_links:
        assert (moved_path / name).read_text() == project.read_file(name)
    for name, target in (unchanged_links | dangling_links).items():
        assert os.readlink(moved_path / name) == target


@pytest.mark.parametrize("rerun", [("stream", "new", "One"), ("stream", "switch", "one"), ("doctor", "--fix")])
def test_killed_setup_is_reported_and_finished_once(sandbox, project, rerun):
    project.run_git("config", "projects.setup", KILL_ONCE)
    assert start_command(project, "stream", "new", "One").wait() == -9
    assert list_problems(project) == ["half-made"]
    project.run_projects(*rerun)
    assert list_problems(project) == [None]
    project.run_projects("stream", "switch", "one")
    assert (sandbox.home / "runs").read_text() == "run\n"


def test_killed_setup_of_restore_is_completed_by_rerun(sandbox, project):
    project.run_stream_new("one")
    project.run_projects("stream", "archive", "one")
    project.run_git("config", "projects.setup", KILL_ONCE)
    assert start_command(project, "stream", "restore", "one").wait() == -9
    assert list_problems(project) == ["half-made"]
    project.run_projects("stream", "restore", "one")
    assert ((sandbox.home / "runs").read_text(), list_problems(project)) == ("run\n", [None])


def test_signal_to_setup_process_fails_command(sandbox, project):
    project.run_git("config", "projects.setup", KILL_ONCE.replace("-9 0", "-9 $$"))
    result = project.run_projects("stream", "new", "one", "--", "touch", "started", code=1)
    assert "terminated by SIGKILL" in result.stderr
    assert "'git projects stream switch one'" in result.stderr
    assert not (project.path / ".worktrees/one/started").exists()
    project.run_projects("stream", "switch", "one")
    assert (sandbox.home / "runs").read_text() == "run\n"


def test_stream_with_killed_setup_can_be_archived(project):
    project.run_git("config", "projects.setup", KILL_ONCE)
    assert start_command(project, "stream", "new", "one").wait() == -9
    project.run_projects("stream", "archive", "one")
    assert project.read_json("stream", "list") == []


def test_rerun_waits_for_orphaned_setup_process(sandbox, project):
    command = "echo start >> ~/runs; until [ -e ~/go ]; do sleep 0.05; done; echo end >> ~/runs"
    project.run_git("config", "projects.setup", command)
    first_process = start_command(project, "stream", "new", "one")
    try:
        wait_until((sandbox.home / "runs").exists)
        assert list_problems(project) == [None]
        first_process.kill()
        first_process.wait()
        second_process = start_command(project, "stream", "switch", "one")
        with pytest.raises(subprocess.TimeoutExpired):
            second_process.wait(timeout=2)
    finally:
        (sandbox.home / "go").touch()
    assert second_process.wait() == 0
    assert (sandbox.home / "runs").read_text() == "start\nend\nstart\nend\n"


def test_setup_can_run_commands_on_its_stream(sandbox, project):
    project.run_git("config", "projects.setup", "git projects stream switch one > ~/path")
    assert f"{project.run_stream_new('one').path}\n" == (sandbox.home / "path").read_text()
