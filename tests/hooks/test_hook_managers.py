"""Coexistence with the real husky, pre-commit, lefthook and git-lfs, in either installation order."""

import pytest

from gitprojects.core.hooks.install import install_hooks, uninstall_hooks
from gitprojects.core.hooks.status import get_hook_statuses
from tests.support.hooks import (
    commit_and_check_tick,
    register_without_hooks,
    select_hook_mechanism,
    snapshot_hook_files,
    spy_on_hook_script,
)
from tests.support.sandbox import IS_LONG_RUN
from tests.support.submodules import run_hint
from tests.tools import add_tool_to_path

EVENTS = ("post-commit", "post-rewrite")


def configure_husky(repo, log_path):
    for event in EVENTS:
        repo.write_file(f".husky/{event}", f"echo {event} >>{log_path}\n")
    return ["husky"]


def configure_pre_commit(repo, log_path):
    hooks = "".join(
        f"  - {{id: {event}, name: {event}, entry: sh -c 'echo {event} >>{log_path}', "
        f"language: system, always_run: true, stages: [{event}]}}\n"
        for event in EVENTS
    )
    repo.write_file(".pre-commit-config.yaml", f"repos:\n- repo: local\n  hooks:\n{hooks}")
    return ["pre-commit", "install", *(f"--hook-type={event}" for event in EVENTS)]


def configure_lefthook(repo, log_path):
    jobs = (f"{event}:\n  commands:\n    note:\n      run: echo {event} >>{log_path}\n" for event in EVENTS)
    repo.write_file("lefthook.yml", "".join(jobs))
    return ["lefthook", "install"]


HOOK_MANAGERS = {"husky": configure_husky, "pre-commit": configure_pre_commit, "lefthook": configure_lefthook}


def set_up_project(sandbox, repo, mechanism, name):
    select_hook_mechanism(sandbox, mechanism)
    add_tool_to_path(sandbox, name)
    return register_without_hooks(repo)


def get_hook_states(project):
    return {hook.state for hook in get_hook_statuses(project)}


@pytest.mark.parametrize("name", HOOK_MANAGERS)
@pytest.mark.parametrize(
    ("mechanism", "order"), [("files", "before"), ("files", "after"), *[("config", "after")] * IS_LONG_RUN]
)
def test_manager_and_product_hooks_run_exactly_once(sandbox, repo, name, mechanism, order):
    project = set_up_project(sandbox, repo, mechanism, name)
    log_path = sandbox.root / "log"
    install_command = HOOK_MANAGERS[name](repo, log_path)
    repo.run_git("add", ".")
    repo.run_git("commit", "-m", "Configure hooks")
    if order == "after":
        install_hooks(project)
    repo.run(*install_command)
    before = snapshot_hook_files(repo)
    if order == "after":
        assert ("displaced" in get_hook_states(project)) == (mechanism == "files")
        stderr = repo.run_projects("status").stderr
        assert stderr == (f"Reinstalled the git hooks alongside {name}\n" if mechanism == "files" else "")
        assert get_hook_states(project) == {"active"}
    install_hooks(project)
    assert not install_hooks(project)
    if order == "before":
        uninstall_hooks(project)
        assert snapshot_hook_files(repo) == before
        install_hooks(project)

    stream = repo.run_stream_new("Auth")

    assert get_hook_states(project) == {"active"}
    read_calls = spy_on_hook_script(repo)
    for directory in (repo, stream):
        log_path.write_text("")
        directory.run_git("commit", "--amend", "-m", "Reworded")
        assert read_calls() == ["post-commit 0", "post-rewrite 1"]
        assert log_path.read_text().split() == list(EVENTS)
        assert directory.run_git("status", "--porcelain") == ""
    install_hooks(project)
    # lefthook may have run another job first, and that may have pushed.
    assert commit_and_check_tick(stream, 1) == ((name, mechanism) != ("lefthook", "files"))
    assert "[x] 1.1" in stream.read_file("tasks.md")

    uninstall_hooks(project)
    remaining_state = [
        repo.run_git("status", "--porcelain", "--ignored"),
        *map(str, snapshot_hook_files(stream).values()),
    ]
    assert "lefthook-local" not in remaining_state[0]
    assert "file-hook" not in "".join([*remaining_state, *map(str, snapshot_hook_files(repo).values())])


def test_hook_in_unused_husky_location_persists_after_reinstall(sandbox, repo):
    project = set_up_project(sandbox, repo, "files", "husky")
    repo.run("husky")
    install_hooks(project)
    repo.run("husky")
    assert get_hook_states(project) == {"active"}
    assert commit_and_check_tick(repo, 1)

    stream = repo.run_stream_new("Auth")
    repo.run_projects("stream", "archive", "auth")
    uninstall_hooks(project)
    repo.run_projects("stream", "restore", "auth")
    assert stream.run_git("status", "--porcelain") == ""

    install_hooks(project)
    repo.write_file(".husky/post-commit", "echo mine\n")
    run_hint(stream, repo.run_projects("hooks", "install").stderr)
    assert repo.run_git("status", "--porcelain") == "A  .husky/post-commit\n"
    repo.run_git("reset")
    repo.run_projects("stream", "archive", "auth")
    install_hooks(project)
    assert repo.run_git("status", "--porcelain", "-uall") == "?? .husky/post-commit\n"


def test_auto_repair_restores_only_hooks_displaced_by_known_manager(sandbox, repo):
    project = set_up_project(sandbox, repo, "files", "husky")
    install_hooks(project)
    stream = repo.run_stream_new("Auth")
    user_hook = repo.write_file(".git/hooks/post-commit", "#!/bin/sh\n")
    assert "'git projects hooks status' shows the cause" in repo.run_projects("status").stderr
    assert user_hook.read_text() == "#!/bin/sh\n"

    repo.run("husky")
    stream.run_projects("log")
    assert get_hook_states(project) == {"active"}
    assert commit_and_check_tick(stream, 1)

    uninstall_hooks(project)
    before = snapshot_hook_files(repo)
    assert repo.run_projects("status").stderr == ""
    assert snapshot_hook_files(repo) == before


def test_install_preserves_user_lefthook_local_config(sandbox, repo):
    project = set_up_project(sandbox, repo, "files", "lefthook")
    repo.run(*configure_lefthook(repo, "/dev/null"))
    local_config = repo.write_file("lefthook-local.yml", "colors: false\n")
    install_hooks(project)

    hook_status = get_hook_statuses(project)[0]
    assert (hook_status.state, local_config.read_text()) == ("blocked", "colors: false\n")
    local_config.write_text(hook_status.suggested_fix.partition("\n")[2])
    assert get_hook_statuses(project)[0].state == "active"


@pytest.mark.parametrize("order", ["before", "after"])
def test_git_lfs_runs_exactly_once(sandbox, repo, order):
    project = set_up_project(sandbox, repo, "files", "git-lfs")
    if order == "before":
        repo.run_git("lfs", "install", "--local")
    before = snapshot_hook_files(repo)
    install_hooks(project)
    # git-lfs does not overwrite a foreign hook file, so the git projects hook must run it.
    repo.run_git("lfs", "install", "--local", code=0 if order == "before" else 2)

    trace = sandbox.root / "trace"
    repo.run_git("commit", "--allow-empty", "-m", "Task: 1.1", env={"GIT_TRACE": trace})

    assert trace.read_text().count("run_command: git-lfs post-commit") == 1
    assert "[x] 1.1" in repo.run_git("show", "HEAD:tasks.md")
    assert get_hook_states(project) == {"active"}
    if order == "before":
        uninstall_hooks(project)
        assert snapshot_hook_files(repo) == before
