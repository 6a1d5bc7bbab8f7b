"""The scope and order of commit entries, and the cases in which a commit is not logged."""

import shutil

import pytest

from gitprojects.core.commits.catch_up import start_commit_tracking
from gitprojects.core.manual_entries import add_entry
from gitprojects.store.entries import Query, find_entries
from tests.support.commit_log import (
    create_commits,
    get_state_directory,
    list_commit_states,
    read_log_entries,
    register_watched_project,
    use_real_clock,
)
from tests.support.sandbox import Directory


def list_entry_streams(checkout):
    return [(entry["summary"], entry["stream"]) for entry in read_log_entries(checkout)]


def test_commit_scope_is_independent_of_catch_up_caller(sandbox, repo):
    register_watched_project(repo)
    auth, docs = repo.run_stream_new("auth"), repo.run_stream_new("docs", "--shared")
    plan = auth.read_json("plan", "create", "Tokens", "-F", "-", "--select", stdin="Rotate them")
    repo.store_directory.write_file("local/sessions/s2.json", '{"stream": "docs"}')
    create_commits(auth, "a", env={"CLAUDE_CODE_SESSION_ID": "s1", "GIT_PROJECTS_STREAM": "docs"})
    create_commits(docs, "b", env={"GIT_PROJECTS_STREAM": "docs"})
    create_commits(docs, "c", env={"CODEX_SESSION_ID": "s2"})
    create_commits(repo, "d", env={"GIT_PROJECTS_SESSION": "../x\ncommit=y"})
    repo.run_git("merge", "--no-edit", "stream/auth")
    auth.run_git("merge", "main")

    sandbox.setenv("GIT_PROJECTS_STREAM", "docs")
    sandbox.setenv("GIT_PROJECTS_SESSION", "reader")
    assert [(e["stream"], e.get("session"), e.get("plan")) for e in read_log_entries(auth)] == [
        ("auth", "s1", plan["id"]),
        ("docs", None, None),
        ("docs", "s2", None),
        (None, None, None),
        (None, None, None),
    ]


def test_scope_survives_removed_worktree_and_moved_repository(sandbox, repo):
    register_watched_project(repo, hooks=False)
    auth = repo.run_stream_new("auth")
    no_hooks_env = {"GIT_CONFIG_PARAMETERS": "'core.hooksPath=/dev/null'"}
    create_commits(auth, "a", env=no_hooks_env)
    auth.run_git("commit", "--amend", "-m", "a again", env=no_hooks_env)
    repo.run_git("worktree", "remove", auth.path)
    create_commits(repo, "b", env=no_hooks_env)
    create_commits(repo.run_stream_new("docs"), "c", env=no_hooks_env)
    moved_repo = Directory(sandbox, shutil.copytree(repo.path, sandbox.root / "moved"))
    for name in (".git", ".worktrees"):
        shutil.rmtree(repo.path / name)

    assert list_entry_streams(moved_repo) == [("a again", "auth"), ("b", None), ("c", "docs")]


@pytest.mark.parametrize(
    "command", [("merge",), ("merge", "--squash"), ("archive",)], ids=["merge", "squash", "archive"]
)
def test_finishing_stream_drops_and_duplicates_no_entry(repo, command):
    register_watched_project(repo)
    create_commits(repo.run_stream_new("auth"), "a", "b")
    create_commits(repo, "m")
    repo.run_projects("stream", command[0], "auth", *command[1:])
    repo.run_git("branch", "-D", "stream/auth", code=None)

    log_entries = read_log_entries(repo)
    assert [(e["summary"], e["stream"], e.get("dropped")) for e in log_entries] == [
        ("a", "auth", None),
        ("b", "auth", None),
        ("m", None, None),
    ]


def test_commits_during_pause_are_not_logged(repo):
    register_watched_project(repo)
    create_commits(repo, "before")
    repo.run_projects("project", "pause")
    create_commits(repo, "paused")
    assert list_commit_states(repo) == ["before"]
    create_commits(repo, "still paused")
    repo.run_projects("project", "resume")
    create_commits(repo, "after")
    repo.run_git("rebase", "--force-rebase", "HEAD~4")

    assert list_commit_states(repo) == ["before", "after"]


def test_removed_entry_is_not_recreated(repo):
    register_watched_project(repo)
    create_commits(repo, "secret")
    repo.run_git("commit", "--amend", "-m", "secret again")
    repo.run_projects("log", "remove", read_log_entries(repo)[0]["id"], "--yes")
    repo.run_git("commit", "--amend", "-m", "secret still")

    assert read_log_entries(repo) == []


def test_entry_id_is_identical_across_machines(sandbox, repo):
    register_watched_project(repo, hooks=False)
    repo_copy = Directory(sandbox, shutil.copytree(repo.path, sandbox.root / "copy"))
    shutil.copytree(sandbox.store, sandbox.root / "second")
    timestamp = sandbox.now
    create_commits(repo, "a")
    [first] = read_log_entries(repo)
    sandbox.now = timestamp
    sandbox.setenv("GIT_PROJECTS_HOME", str(sandbox.root / "second"))
    create_commits(repo_copy, "a")

    assert read_log_entries(repo_copy) == [first]


def test_reinitialization_skips_old_commits_and_logs_new_ones(sandbox, repo):
    register_watched_project(repo)
    create_commits(repo, "a")
    start_commit_tracking(repo.get_scope().project)
    assert list_commit_states(repo) == ["a"]

    shutil.rmtree(sandbox.store)
    create_commits(repo, "b")
    register_watched_project(repo)
    create_commits(repo, "c")
    assert list_commit_states(repo) == ["c"]

    for state_file in get_state_directory(repo).glob("seen-*"):
        state_file.write_text("{corrupt")
    create_commits(repo, "d")
    assert list_commit_states(repo) == ["c", "d"]


def test_late_spool_record_moves_entry_to_stream(repo):
    register_watched_project(repo)
    repo.run_stream_new("docs", "--shared")
    create_commits(repo, "a", env={"GIT_PROJECTS_STREAM": "docs"})
    spool = get_state_directory(repo) / "spool"
    spool_records = {path: path.read_bytes() for path in spool.iterdir()}
    shutil.rmtree(spool)
    assert list_entry_streams(repo) == [("a", None)]

    spool.mkdir()
    for path, data in spool_records.items():
        path.write_bytes(data)
    (spool / "999999999").write_bytes(b"event=post-commit\0commit=")  # its hook was killed
    assert list_entry_streams(repo) == [("a", "docs")]
    assert list(spool.iterdir()) == []


@pytest.mark.parametrize("has_hooks", [True, False])
def test_entries_with_same_timestamp_preserve_order(sandbox, repo, has_hooks):
    use_real_clock(sandbox)
    scope = register_watched_project(repo, hooks=has_hooks).get_scope()
    for name in "abc":
        create_commits(repo, f"{name}1", f"{name}2")
        read_log_entries(repo)
        add_entry(scope, "note", f"{name}3", {})

    log_entries = [entry.summary for entry in find_entries(scope.store, Query())]
    assert log_entries[::-1] == [f"{name}{number}" for name in "abc" for number in (1, 2, 3)]
