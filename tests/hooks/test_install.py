"""Installing, checking and removing the hooks."""

import json
import os
import shutil
import sys

import pytest

from gitprojects.core.hooks.install import install_hooks, uninstall_hooks
from gitprojects.core.hooks.status import get_hook_statuses
from gitprojects.git.hooks.locations import list_hook_directories
from tests.support.hooks import (
    TASKS,
    commit_and_check_tick,
    get_hook_states,
    register_without_hooks,
    select_hook_mechanism,
    snapshot_hook_files,
    spy_on_hook_script,
)
from tests.support.sandbox import IS_LONG_RUN, Directory
from tests.tools import add_tool_to_path

HOOK_MECHANISMS = ["files", "config"]
COMMIT_AND_AMEND_CALLS = ["post-commit 0", "post-commit 0", "post-rewrite 1"]


@pytest.fixture
def repo_without_hooks(repo):
    register_without_hooks(repo)
    return repo


def get_project(directory):
    return directory.get_scope().project


def commit_and_amend(directory):
    directory.run_git("commit", "--allow-empty", "-m", "One")
    directory.run_git("commit", "--allow-empty", "--amend", "-m", "Two")


@pytest.mark.parametrize("command", ["status", "doctor", "hooks status"])
def test_first_command_after_upgrade_updates_script(project, command):
    current_script = project.read_file(".git/projects/hook")
    record = json.loads(project.read_file(".git/projects/hooks.json"))
    del record["checksum"]
    project.write_file(".git/projects/hooks.json", json.dumps(record))
    project.write_file(".git/projects/hook", f"{current_script}# an earlier release\n")

    result = project.run_projects(*command.split())
    assert "outdated" not in result.stdout and "hooks" not in result.stderr
    assert project.read_file(".git/projects/hook") == current_script

    project.write_file(".git/projects/hook", f"{current_script}# my edit\n")
    project.run_projects(*command.split(), code=None)
    assert get_hook_states(project) == {"outdated"}


def test_script_of_another_installation_is_not_updated(project):
    record = json.loads(project.read_file(".git/projects/hooks.json"))
    project.write_file(".git/projects/hooks.json", json.dumps({**record, "command": ["/bin/sh"]}))
    before = project.read_file(".git/projects/hook")
    assert "another installation" in project.run_projects("hooks", "status").stdout
    assert project.read_file(".git/projects/hook") == before


@pytest.mark.parametrize("mechanism", HOOK_MECHANISMS)
def test_install_is_idempotent_and_uninstall_restores_files(sandbox, repo_without_hooks, mechanism):
    repo = repo_without_hooks
    select_hook_mechanism(sandbox, mechanism)
    shutil.rmtree(repo.path / ".git/hooks")
    before = snapshot_hook_files(repo)
    assert get_hook_states(repo) == {"declined"}

    assert repo.run_projects("hooks", "install").stdout == "Installed the hooks\n"
    installed_snapshot = snapshot_hook_files(repo)
    assert repo.run_projects("hooks", "install").stdout == "The hooks are already installed\n"
    assert snapshot_hook_files(repo) == installed_snapshot
    assert (repo.path / ".git/hooks/post-commit").exists() == (mechanism == "files")
    assert get_hook_states(repo) == {"active"}

    read_calls = spy_on_hook_script(repo)
    commit_and_amend(repo)
    repo.run_git("switch", "-c", "side")
    repo.commit_file("a", "a\n")
    repo.run_git("switch", "main")
    repo.run_git("am", stdin=repo.run_git("format-patch", "--stdout", "main..side"))
    repo.run_git("merge", "side")
    expected = [*COMMIT_AND_AMEND_CALLS, "post-commit 0", "post-applypatch 0", "post-merge 0"]
    assert read_calls() == expected

    (repo.path / ".git/projects/hook").unlink()
    assert repo.run("git", "commit", "--allow-empty", "-m", "Silent").stderr == ""
    assert get_hook_states(repo) == {"broken"}

    assert repo.run_projects("hooks", "uninstall").stdout == "Removed the hooks\n"
    assert snapshot_hook_files(repo) == before
    repo.run_stream_new("later")
    assert get_hook_states(repo) == {"declined"}


def test_existing_hooks_run_once_and_are_restored_by_uninstall(sandbox, repo_without_hooks):
    repo = repo_without_hooks
    select_hook_mechanism(sandbox, "files")
    log_path = sandbox.root / "log"
    # A Python hook that reads argv[0], imports a sibling module, and is the target of a symlink.
    repo.write_file(".git/hooks/helper.py", f"def write_log(*values): print(*values, file=open('{log_path}', 'a'))")
    python_hook = (
        f"#!{sys.executable} -B\nimport os, sys, helper\n"
        "helper.write_log(os.path.basename(sys.argv[0]), sys.argv[1:2], len(sys.stdin.readlines()))\n"
    )
    repo.write_file(".git/hooks/post-rewrite", python_hook).chmod(0o750)
    (repo.path / ".git/hooks/pre-commit").symlink_to("post-rewrite")
    repo.write_file("scripts/hook", f'echo "${{0##*/}} $(git log -1 --format=%H)" >>{log_path}\n').chmod(0o755)
    (repo.path / ".git/hooks/post-commit").symlink_to("../../scripts/hook")
    repo.write_file(".git/hooks/post-merge", f"#!/bin/sh\necho disabled >>{log_path}\n")
    repo.run_git("add", ".")
    repo.run_git("commit", "-m", "Add a hook")
    before = snapshot_hook_files(repo)
    log_path.unlink()

    assert install_hooks(get_project(repo))
    assert not install_hooks(get_project(repo))
    assert commit_and_check_tick(repo, 1)
    ticked_commit = repo.get_head()
    read_calls = spy_on_hook_script(repo)
    repo.run_git("commit", "--amend", "-m", "Reworded")
    repo.run(".git/hooks/post-merge", "0")

    assert read_calls() == ["post-commit 0", "post-rewrite 1", "post-merge 0"]
    assert log_path.read_text().splitlines() == [
        "pre-commit [] 0",
        f"post-commit {ticked_commit}",
        "pre-commit [] 0",
        f"post-commit {repo.get_head()}",
        "post-rewrite ['amend'] 1",
    ]
    assert uninstall_hooks(get_project(repo))
    assert snapshot_hook_files(repo) == before


def test_overwritten_hook_is_reported_and_backed_up(sandbox, repo_without_hooks):
    repo = repo_without_hooks
    select_hook_mechanism(sandbox, "files")
    hook = repo.write_file(".git/hooks/post-commit", "#!/bin/sh\n# first\n")
    install_hooks(get_project(repo))
    hook.unlink()
    assert get_hook_states(repo) == {"active", "missing"}
    install_hooks(get_project(repo))
    hook.write_text("#!/bin/sh\n# second\n")

    result = repo.run_projects("hooks", "status")
    assert result.stdout.splitlines()[0].split()[:3] == ["post-commit", "displaced", ".git/hooks/post-commit"]
    assert result.stderr == "hint: run 'git projects hooks install'\n"
    assert "post-commit.replaced" in repo.run_projects("hooks", "install").stderr
    assert commit_and_check_tick(repo, 1)
    uninstall_hooks(get_project(repo))
    assert "second" in hook.read_text()
    assert "first" in repo.read_file(".git/hooks/post-commit.replaced")


def test_lines_appended_to_hook_run_and_remain_after_uninstall(sandbox, repo_without_hooks):
    select_hook_mechanism(sandbox, "files")
    install_hooks(get_project(repo_without_hooks))
    hook = repo_without_hooks.path / ".git/hooks/post-rewrite"
    hook.write_text(hook.read_text() + "wc -l >.git/pairs\n")

    assert not install_hooks(get_project(repo_without_hooks))
    repo_without_hooks.run_git("commit", "--amend", "-m", "Reworded")
    assert repo_without_hooks.read_file(".git/pairs").strip() == "1"

    uninstall_hooks(get_project(repo_without_hooks))
    assert hook.read_text() == "#!/bin/sh\nwc -l >.git/pairs\n"


def test_hooks_run_once_after_git_upgrade_and_downgrade(sandbox, repo_without_hooks):
    repo = repo_without_hooks
    select_hook_mechanism(sandbox, "files")
    before = snapshot_hook_files(repo)
    install_hooks(get_project(repo))
    shim = repo.read_file(".git/hooks/post-commit")
    old_path = os.environ["PATH"]
    select_hook_mechanism(sandbox, "config")
    read_calls = spy_on_hook_script(repo)
    commit_and_amend(repo)
    assert read_calls() == COMMIT_AND_AMEND_CALLS

    install_hooks(get_project(repo))
    assert not (repo.path / ".git/hooks/post-commit").exists()
    repo.write_file(".git/hooks/post-commit", shim).chmod(0o755)  # as restored by another tool
    read_calls = spy_on_hook_script(repo)
    commit_and_amend(repo)
    assert read_calls() == COMMIT_AND_AMEND_CALLS

    repo.run_git("config", "hook.git-projects-post-merge.enabled", "false")
    assert get_hook_states(repo) == {"disabled", "outdated"}  # the spy replaced the recording script

    sandbox.setenv("PATH", old_path)
    assert {hook.state for hook in get_hook_statuses(get_project(repo))} == {"missing"}
    install_hooks(get_project(repo))
    assert "[hook" not in repo.read_file(".git/config")
    assert commit_and_check_tick(repo, 1)
    uninstall_hooks(get_project(repo))
    assert snapshot_hook_files(repo) == before


@pytest.mark.parametrize("location", ["tracked", "global", "linked"])
def test_install_does_not_modify_shared_hooks_directory(sandbox, repo_without_hooks, location):
    repo = repo_without_hooks
    select_hook_mechanism(sandbox, "files")
    directory = sandbox.root / "shared" if location == "global" else repo.path / "githooks"
    hook = repo.write_file(directory / "post-commit", "#!/bin/sh\n")
    hook.chmod(0o755)
    repo.run_git("add", ".")
    repo.run_git("commit", "--allow-empty", "-m", "Add hooks")
    if location == "linked":
        shutil.rmtree(repo.path / ".git/hooks")
        (repo.path / ".git/hooks").symlink_to("../githooks")
    else:
        repo.run_git("config", "--global" if location == "global" else "--local", "core.hooksPath", directory)

    assert "git does not run 4 of the 4 hooks" in repo.run_expecting_error("hooks", "install")
    assert [path.read_text() for path in directory.iterdir()] == ["#!/bin/sh\n"]

    hook_status = get_hook_statuses(get_project(repo))[0]
    hook.write_text(f"#!/bin/sh\n{hook_status.suggested_fix.splitlines()[-1]}\n")
    repo.run_git("commit", "--allow-empty", "-am", "Call git projects")
    assert (hook_status.state, get_hook_statuses(get_project(repo))[0].state) == ("blocked", "active")
    assert commit_and_check_tick(repo, 1)

    select_hook_mechanism(sandbox, "config")
    install_hooks(get_project(repo))
    read_calls = spy_on_hook_script(repo)
    commit_and_amend(repo)
    assert read_calls() == COMMIT_AND_AMEND_CALLS


def test_tick_skips_amend_after_earlier_hook_pushes(sandbox, repo_without_hooks):
    repo = repo_without_hooks
    select_hook_mechanism(sandbox, "config")
    remote = sandbox.create_directory("remote.git")
    remote.run_git("init", "--bare")
    install_hooks(get_project(repo))
    repo.run_git("config", "--global", "hook.push.command", f"git push -q {remote.path} HEAD:main")
    repo.run_git("config", "--global", "hook.push.event", "post-commit")

    result = repo.run("git", "commit", "--allow-empty", "-m", "Task: 1.1")

    assert "not the commit: another post-commit hook ran first" in result.stderr
    assert remote.run_git("rev-parse", "main").strip() == repo.get_head()
    assert repo.run_git("status", "--porcelain") == " M tasks.md\n"


@pytest.mark.parametrize("mechanism", HOOK_MECHANISMS)
def test_hooks_work_with_special_characters_moves_and_copies(sandbox, mechanism):
    select_hook_mechanism(sandbox, mechanism)
    sandbox.store = sandbox.root / "it's $(a) @HOME@ store"
    sandbox.setenv("GIT_PROJECTS_HOME", str(sandbox.store))
    original = sandbox.create_repository('it\'s a "$shop" `é`')
    original.commit_file("tasks.md", TASKS)
    stream = original.run_stream_new("Auth")  # installs the hooks, as init has not run
    sandbox.setenv("GIT_PROJECTS_HOME", "")
    assert commit_and_check_tick(stream, 1)
    sandbox.setenv("GIT_PROJECTS_HOME", str(sandbox.store))
    assert [entry["type"] for entry in stream.read_json("log", "--type", "task")] == ["task"]

    copy = Directory(sandbox, shutil.copytree(original.path, sandbox.root / "copy", symlinks=True))
    read_calls = spy_on_hook_script(original)
    assert commit_and_check_tick(copy, 2)
    assert read_calls() == []
    assert "[ ] 1.2" in original.read_file("tasks.md")
    uninstall_hooks(get_project(copy))
    stream.commit_file("b", "")
    assert read_calls() == ["post-commit 0"]

    install_hooks(get_project(original))
    moved_repo = Directory(sandbox, original.path.rename(sandbox.root / "moved"))
    assert commit_and_check_tick(moved_repo, 3)
    assert get_hook_states(moved_repo) == {"active"}


@pytest.mark.parametrize(
    "kind", ["reftable", "sha256", "sparse", "shallow", "partial", "lfs", *["separate", "bare"] * IS_LONG_RUN]
)
def test_tick_works_in_every_repository_format(sandbox, kind):
    if kind == "reftable":
        select_hook_mechanism(sandbox, "config")
    options = {"reftable": ["--ref-format=reftable"], "sha256": ["--object-format=sha256"]}
    repo = sandbox.create_repository("origin", *options.get(kind, []))
    repo.commit_file("far/away", "text")
    repo.commit_file("tasks.md", TASKS)
    repo.run_git("config", "uploadpack.allowFilter", "true")
    clone_options = {
        "shallow": ["--depth=1"],
        "partial": ["--filter=blob:none", "--sparse"],
        "separate": [f"--separate-git-dir={sandbox.root}/elsewhere"],
        "bare": ["--bare"],
    }
    if kind in clone_options:
        repo.run_git("clone", *clone_options[kind], f"file://{repo.path}", "../clone")
        repo = Directory(sandbox, sandbox.root / "clone")
    if kind == "sparse":
        repo.run_git("sparse-checkout", "set", "--sparse-index", "near")
    if kind == "lfs":
        add_tool_to_path(sandbox, "git-lfs")
        repo.run_git("lfs", "install", "--local")
        repo.commit_file(".gitattributes", "step-* filter=lfs -text\n")

    stream = repo.run_stream_new("Auth")

    for directory in [stream] if kind == "bare" else [stream, repo]:
        before = directory.get_head()
        assert commit_and_check_tick(directory, 1)
        assert directory.run_git("rev-parse", "HEAD@{1}").strip() == before
        assert directory.run_git("diff", "--name-only", before, "HEAD") == "step-1\ntasks.md\n"
    assert [e["commit"] for e in stream.read_json("log", "--type", "commit")] == [stream.get_head()]


def test_install_fails_outside_git_repository(sandbox):
    notes = sandbox.create_directory("notes")
    notes.run_projects("init")
    assert "only a git repository has hooks" in notes.run_expecting_error("hooks", "install")


def test_hooks_directory_is_resolved_per_worktree(repo, sandbox):
    root, git_dir = str(repo.path), str(repo.path / ".git")
    for name in ("missing", "override", "plain"):
        repo.run_git("worktree", "add", sandbox.root / name)
    (sandbox.root / "missing/.git").unlink()

    def list_hook_paths():
        return [hook_directory.path for hook_directory in list_hook_directories(root, git_dir)]

    default_path, override_path = f"{git_dir}/hooks", str(sandbox.root / "override/hooks")
    assert list_hook_paths() == [default_path] * 3
    include_path = repo.write_file(".git/included", "[core]\nhooksPath = hooks\n")
    repo.run_git("config", "includeIf.onbranch:override.path", include_path)
    assert list_hook_paths() == [default_path, override_path, default_path]
    repo.run_git("config", "--remove-section", "includeIf.onbranch:override")
    repo.run_git("config", "extensions.worktreeConfig", "true")
    repo.run_git("-C", sandbox.root / "override", "config", "--worktree", "core.hooksPath", "hooks")
    assert list_hook_paths() == [default_path, override_path, default_path]
