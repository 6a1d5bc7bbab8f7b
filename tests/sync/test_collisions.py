"""Branches, local state and dry-run counts after a sync of independent or deleted records."""

import json

import pytest

from gitprojects.core.sessions.event import HostEvent
from gitprojects.core.sessions.spooled_event import spool_events
from tests.support.sync import create_plan, dump_all_objects, sync_until_identical


def create_stream_with_commit(machine, name, subject):
    machine.run_projects("stream", "new", name, "--branch", "feature")
    machine.run_git("-C", f".worktrees/{name}", "commit", "--allow-empty", "-m", subject)


@pytest.mark.parametrize(("name", "local_id"), [("auth", "auth-2"), ("login", "login")])
@pytest.mark.parametrize("is_archived", [False, True])
def test_remote_stream_never_uses_local_branch(desktop, laptop, name, local_id, is_archived):
    create_stream_with_commit(desktop, "auth", "Desk")
    create_stream_with_commit(laptop, name, "Laptop")
    if is_archived:
        laptop.run_projects("stream", "archive", name)
    sync_until_identical(desktop, laptop)
    head = laptop.run_git("rev-parse", "HEAD")
    for arguments in (("merge", "auth"), ("switch", "auth", "--", "true")):
        assert "git branch -m feature <name>" in laptop.run_expecting_error("stream", *arguments)
    assert "both name" in desktop.run_expecting_error("stream", "restore" if is_archived else "merge", local_id)
    assert laptop.run_git("rev-parse", "HEAD") == head

    laptop.run_git("branch", "-m", "feature", "mine")
    sync_until_identical(laptop, desktop)
    branches = {s["id"]: s["branch"] for s in desktop.read_json("stream", "list", "--all")}
    assert branches == {"auth": "feature", local_id: "mine"}
    desktop.run_git("push", "origin", "feature")
    laptop.run_git("fetch")
    laptop.run_projects("stream", "switch", "auth", "--", "true")
    assert laptop.run_git("log", "-1", "--format=%s", "feature") == "Desk\n"


@pytest.mark.parametrize("action", ["delete", "rename"])
def test_foreign_commits_are_rejected_after_branch_name_is_released(desktop, laptop, action):
    create_stream_with_commit(desktop, "auth", "Desk")
    create_stream_with_commit(laptop, "auth", "Laptop")
    laptop.run_git("push", "origin", "feature")
    sync_until_identical(desktop, laptop)
    if action == "delete":
        laptop.run_projects("stream", "archive", "auth-2")
        laptop.run_projects("stream", "delete", "auth-2", "--yes")
        assert "other than 'auth'" in laptop.run_expecting_error("stream", "merge", "auth")
    laptop.run_git("branch", "-m", "feature", "mine")
    laptop.sync()
    assert "other than 'auth'" in laptop.run_expecting_error("stream", "switch", "auth", "--", "true")
    laptop.run_git("fetch", desktop.path, "feature")
    laptop.run_git("branch", "feature", "FETCH_HEAD")
    laptop.run_projects("stream", "merge", "auth")
    assert laptop.run_git("log", "-1", "--format=%s") == "Desk\n"


def test_prune_and_archive_ignore_branch_of_other_stream(desktop, laptop):
    create_stream_with_commit(desktop, "auth", "Desk")
    create_stream_with_commit(laptop, "auth", "Laptop")
    sync_until_identical(desktop, laptop)
    laptop.run_projects("stream", "merge", "auth-2")
    laptop.run_projects("stream", "prune", "--yes")
    assert [stream["id"] for stream in laptop.read_json("stream", "list")] == ["auth"]
    laptop.run_projects("stream", "archive", "auth")
    assert "tip:" not in laptop.store_directory.read_file("streams/auth/stream.md")


def test_closing_ticks_follow_stream_rename(desktop, laptop):
    laptop.commit_file("tasks.md", "- [ ] 1 Index\n- [ ] 2 Query\n")
    for machine in (desktop, laptop):
        machine.run_projects("stream", "new", "auth")
    directory = str(laptop.path / ".worktrees/auth")
    laptop.read_json_in(directory, "log", "add", "stuck", "Waiting", "--blocker", "Key", "--task", "1")
    laptop.read_json_in(directory, "task", "done", "1")
    desktop.sync()
    laptop.sync()
    laptop.write_file(".worktrees/auth/tasks.md", "- [ ] 1 Index\n- [ ] 2 Query\n")
    assert "Waiting" in json.dumps(laptop.read_json_in(directory, "status")["blockers"])


def test_missed_ticks_follow_stream_rename(desktop, laptop):
    laptop.commit_file("tasks.md", "- [ ] 1 Index\n")
    laptop.run_projects("init")
    for machine in (desktop, laptop):
        machine.run_projects("stream", "new", "auth")
    desktop.sync()
    options = ("-C", ".worktrees/auth", "-c", "core.hooksPath=/dev/null")
    laptop.run_git(*options, "commit", "--allow-empty", "-m", "Add the index", "--trailer", "Task: 1")
    output = laptop.run_projects("sync", "--yes").stderr + laptop.run_projects("status").stderr
    assert "task done --stream auth-2" in output


def test_spooled_event_follows_stream_rename(desktop, laptop, monkeypatch):
    for machine in (desktop, laptop):
        machine.run_projects("stream", "new", "auth", "--shared")
    desktop.sync()
    monkeypatch.setenv("GIT_PROJECTS_HOME", str(laptop.data_directory))
    event = HostEvent(host="claude", kind="start", session="one", directory=str(laptop.path))
    with spool_events([event._replace(selection="auth")], None):
        pass
    laptop.sync()
    laptop.run_projects("status")
    assert json.loads(laptop.store_directory.read_file("local/sessions/one.json"))["stream"] == "auth-2"


def test_plan_text_of_deleted_stream_is_never_pushed(desktop, remote):
    desktop.run_projects("stream", "new", "spike", "--shared")
    flags = ("--stream", "spike")
    create_plan(desktop, "Secret title", "secret body", "--select", *flags)
    desktop.run_projects(*flags, "log", "add", "mistake", "Kept", "--lesson", "Test first")
    desktop.run_projects(*flags, "plan", "update", "-F", "-", "--reason", "secret", stdin="secret 2")
    desktop.run_projects(*flags, "plan", "archive", "--result", "secret result")
    desktop.run_projects("stream", "archive", "spike")
    desktop.run_projects("stream", "delete", "spike", "--yes")
    desktop.sync()
    assert "Test first" in dump_all_objects(remote) and "secret" not in dump_all_objects(remote).lower()


@pytest.mark.parametrize("case", ["duplicate", "tombstone", "current_plan", "conflict"])
def test_dry_run_counts_equal_pushed_counts(desktop, laptop, case):
    plan_id = create_plan(desktop, "Route", "Old")
    sync_until_identical(desktop, laptop)
    if case in ("duplicate", "tombstone"):
        for machine, day in ((desktop, 1), (laptop, 2)):
            text = f"---\nid: abc123\ntime: 2026-01-0{day}\ntype: note\nsummary: Same\n---\n"
            machine.store_directory.write_file(f"worklog/2026-01/2026010{day}T000000000Z-abc123.md", text)
        if case == "tombstone":
            desktop.run_projects("log", "remove", "abc123", "--yes")
    elif case == "current_plan":
        laptop.run_projects("plan", "current", plan_id)
        desktop.run_projects("plan", "remove", plan_id, "--yes")
    else:
        for machine, body in ((laptop, "Laptop"), (desktop, "Desk")):
            machine.run_projects("plan", "update", "-F", "-", "--reason", "Edit", stdin=body)
            machine.sync()
        laptop.sync()
        laptop.run_projects("plan", "update", "-F", "-", "--reason", "Resolve", stdin="Both")
    desktop.sync()
    preview = laptop.sync("--dry-run")
    assert laptop.sync()["sent"] == preview["sent"]


def test_terminal_selection_follows_stream_rename(desktop, laptop):
    def read_selection():
        command = ("stream", "switch", "auth", "--", "printenv", "GIT_PROJECTS_STREAM")
        return laptop.run_projects(*command).stdout.strip()

    for machine in (desktop, laptop):
        machine.run_projects("stream", "new", "auth", "--shared")
    original_selection = read_selection()
    desktop.sync()
    laptop.sync()
    for selection, expected_id in ((original_selection, "auth-2"), (read_selection(), "auth")):
        status = laptop.read_json_in(".", "status", env={"GIT_PROJECTS_STREAM": selection})
        assert status["stream"]["id"] == expected_id


def test_plan_removal_keeps_blockers_closed(desktop, laptop):
    plan_id = create_plan(desktop, "Route", "Body", "--select")
    desktop.run_projects("log", "add", "stuck", "Waiting", "--blocker", "Key")
    desktop.run_projects("plan", "archive")
    sync_until_identical(desktop, laptop)
    desktop.run_projects("plan", "remove", plan_id, "--yes")
    sync_until_identical(desktop, laptop)
    assert desktop.read_json("status")["blockers"] == laptop.read_json("status")["blockers"] == []
    assert len(laptop.list_notes()) == 1
