"""Diagnostics for hooks that git does not run, and backups of an edited recording script."""

import re
import shutil
import subprocess

import pytest

from tests.support.hooks import TASKS, commit_and_check_tick, select_hook_mechanism

EVENTS = ["post-commit", "post-merge", "post-rewrite", "post-applypatch"]
HOOK_MECHANISMS = ["files", "config"]


@pytest.fixture
def checkout(repo):
    repo.commit_file("tasks.md", TASKS)
    return repo


def run_hints(directory, text):
    commands = re.findall(r"'(git [^']+)'", text)
    assert commands
    for command in commands:
        directory.run("sh", "-c", command)


def commit_without_hooks(directory, task):
    options = ("-c", "core.hooksPath=/dev/null", "-c", "hook.git-projects-post-commit.enabled=false")
    directory.run_git(*options, "commit", "--allow-empty", "-m", f"Work\n\nTask: {task}")


def run_with_mount(directory, path, option, script):
    """Run `script` while `path` is mounted with `option`, in a new mount namespace."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("mount namespaces are not available")
    mount = f'mount --bind "$0" "$0" && mount -o remount,bind,{option} "$0"'
    return directory.run(*unshare, "sh", "-c", f"{mount} && {script}", directory.path / path)


@pytest.mark.parametrize("mechanism", HOOK_MECHANISMS)
@pytest.mark.parametrize("hooks_path", ["global", "tracked", "/dev/null"])
def test_init_reports_installed_only_if_hooks_run(sandbox, checkout, mechanism, hooks_path):
    select_hook_mechanism(sandbox, mechanism)
    if hooks_path == "tracked":
        checkout.commit_file("githooks/README", "")
        checkout.run_git("config", "core.hooksPath", "githooks")
    else:
        path = sandbox.create_directory("shared").path if hooks_path == "global" else hooks_path
        checkout.run_git("config", "--global", "core.hooksPath", path)
    result = checkout.run_projects("init")
    is_installed = mechanism == "config"
    assert ("Installed" in result.stdout) == is_installed
    assert ("Task: lines tick nothing" in result.stderr) != is_installed
    assert checkout.read_json("init")["hooks"]["installed"] == is_installed
    stream_result = checkout.run_projects("stream", "new", "auth")
    assert ("git does not run" in stream_result.stderr) != is_installed
    assert commit_and_check_tick(checkout, 1) == is_installed


def test_dev_null_hooks_path_hint_enables_hooks(sandbox, checkout):
    select_hook_mechanism(sandbox, "files")
    checkout.run_git("config", "--global", "core.hooksPath", "/dev/null")
    warning = checkout.run_projects("init").stderr.splitlines()[0]
    run_hints(checkout, warning)
    assert commit_and_check_tick(checkout, 1)


def test_init_lists_running_hooks_when_one_is_disabled(sandbox, checkout):
    select_hook_mechanism(sandbox, "config")
    checkout.run_git("config", "--global", "hook.git-projects-post-commit.enabled", "false")
    result = checkout.run_projects("init")
    assert "Installed" not in result.stdout
    assert f"Git runs only these hooks: {', '.join(EVENTS[1:])}\n" in result.stdout
    report = checkout.read_json("init")["hooks"]
    assert report["running"] == EVENTS[1:]
    assert [(row["event"], row["state"]) for row in report["not_running"]] == [("post-commit", "disabled")]
    assert not commit_and_check_tick(checkout, 1)
    run_hints(checkout, result.stderr.splitlines()[0])
    assert commit_and_check_tick(checkout, 2)


def test_init_reports_user_lefthook_local_config(sandbox, checkout):
    select_hook_mechanism(sandbox, "files")
    launcher = '#!/bin/sh\ncall_lefthook() { :; }\ncall_lefthook run "post-commit"\n'
    checkout.write_file(".git/hooks/post-commit", launcher).chmod(0o755)
    checkout.write_file("lefthook-local.yml", "colors: false\n")
    result = checkout.run_projects("init")
    assert "Installed" not in result.stdout
    assert "post-commit hook: lefthook's local config is yours" in result.stderr


@pytest.mark.parametrize(
    ("mechanism", "path", "option", "cause"),
    [
        ("files", ".git/hooks", "ro", "is not writable"),
        ("files", ".git/hooks", "noexec", "mounted noexec"),
        ("files", ".git", "noexec", "mounted noexec"),
        ("config", ".git", "noexec", "mounted noexec"),
    ],
)
def test_init_reports_unusable_hooks_directory(sandbox, checkout, mechanism, path, option, cause):
    select_hook_mechanism(sandbox, mechanism)
    (checkout.path / ".git/hooks").mkdir(exist_ok=True)
    script = "git projects init && ! git projects hooks install && ! git projects doctor --fix"
    result = run_with_mount(checkout, path, option, script)
    assert "Initialized" in result.stdout
    assert not re.search("Installed|fixed: the post", result.stdout)
    assert cause in result.stderr.splitlines()[0]
    checkout.run_projects("hooks", "install")
    assert commit_and_check_tick(checkout, 1)


def test_doctor_does_not_report_blocked_hooks_as_fixed(sandbox, checkout):
    select_hook_mechanism(sandbox, "config")
    checkout.run_projects("init")
    for event in EVENTS:
        checkout.run_git("config", "--remove-section", f"hook.git-projects-{event}")
    checkout.run_git("config", "hook.git-projects-post-commit.enabled", "false")
    result = checkout.run_projects("doctor", "--fix")
    assert "fixed: the post" not in result.stdout
    assert "git does not run the post-commit hook" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        ("hooks", "install"),
        ("hooks", "uninstall"),
        ("stream", "new", "auth"),
        ("doctor", "--fix"),
        ("init",),
        ("project", "delete", "shop", "--yes"),
    ],
    ids=" ".join,
)
def test_edited_script_is_backed_up(project, command):
    if "delete" in command:
        project.run_projects("project", "archive", "shop")
    edited_script = project.read_file(".git/projects/hook") + "# an edit\n"
    project.write_file(".git/projects/hook", edited_script)
    project.write_file(".git/projects-hook.edited-1", "an earlier edit")
    assert "projects-hook.edited-2" in project.run_projects(*command).stderr
    assert project.read_file(".git/projects-hook.edited-1") == "an earlier edit"
    assert project.read_file(".git/projects-hook.edited-2") == edited_script
    assert "was edited" not in project.run_projects("init").stderr


@pytest.mark.parametrize("command", [("status",), ("hooks", "install"), ("init",), ("doctor",)], ids=" ".join)
def test_missed_ticks_are_reported_once_with_working_hint(checkout, command):
    checkout.run_projects("init")
    commit_without_hooks(checkout, "1.1, 1.2")
    commit_without_hooks(checkout, "1.4")
    warning = checkout.run_projects(*command).stderr
    assert "'git projects task done 1.1 1.2 1.4'" in warning
    assert "still open" not in checkout.run_projects("status").stderr
    run_hints(checkout, warning.splitlines()[0])
    assert re.findall(r"\[x\] (\S+)", checkout.read_file("tasks.md")) == ["1.1", "1.2", "1.4"]


@pytest.mark.parametrize("is_stream", [True, False])
def test_missed_tick_in_worktree_is_reported_after_catch_up(sandbox, checkout, is_stream):
    checkout.run_projects("init")
    if is_stream:
        worktree = checkout.create_stream("auth")
    else:
        worktree = sandbox.create_directory("my worktree")
        checkout.run_git("worktree", "add", "-b", "side", worktree.path)
    commit_without_hooks(worktree, "1.3")
    checkout.run_projects("hooks", "run", "catch-up", checkout.path, checkout.path / ".git")
    run_hints(checkout, checkout.run_projects("log").stderr)
    assert "[x] 1.3" in worktree.read_file("tasks.md")
    assert "[x]" not in checkout.read_file("tasks.md")


def test_missed_tick_is_not_reported_if_done_or_hooks_declined(checkout):
    checkout.run_projects("init")
    commit_without_hooks(checkout, "1.1")
    checkout.run_projects("hooks", "run", "catch-up", checkout.path, checkout.path / ".git")
    checkout.write_file("tasks.md", TASKS.replace("[ ] 1.1", "[x] 1.1"))
    assert checkout.run_projects("log").stderr == ""
    checkout.run_projects("hooks", "uninstall")
    commit_without_hooks(checkout, "1.2")
    assert checkout.run_projects("log").stderr == ""
