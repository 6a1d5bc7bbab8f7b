"""Records with equal ids stay separate, and a stream in use survives another machine's deletion."""

import json
import re

import pytest

from gitprojects.core.sync import renames
from gitprojects.store.store import Store
from tests.support.opencode_logs import PROJECT_ID, OpenCodeStore
from tests.support.sync import Machine, create_plan, sync_until_identical
from tests.sync.test_sync import sync_and_kill_after


def read_plan_bodies(machine, *flags):
    plans = machine.read_json(*flags, "plan", "list", "--all")
    return {p["id"]: machine.read_json(*flags, "plan", "show", p["id"])["body"].strip() for p in plans}


def list_stream_notes(machine, stream_id):
    return machine.list_summaries("--stream", stream_id, "--type", "note")


def delete_stream(machine, stream_id):
    machine.run_projects("stream", "archive", stream_id)
    machine.run_projects("stream", "delete", stream_id, "--yes")


def strip_uids(machine):
    """Remove `uid` from the synced files of `machine` to simulate release 0.2.0, which stored none."""
    for path, text in machine.read_synced_files().items():
        if "\nuid: " in text:
            machine.store_directory.write_file(path, re.sub(r"\nuid: .*", "", text))


@pytest.mark.parametrize("has_uids", [True, False])
def test_plans_with_equal_ids_stay_separate_with_references(desktop, laptop, has_uids):
    desktop.run_projects("stream", "new", "docs", "--shared")
    sync_until_identical(desktop, laptop)
    flags = ("--stream", "docs")
    plan_id = create_plan(desktop, "Cleanup", "Desk", *flags)
    desktop.run_projects(*flags, "plan", "archive", plan_id)
    create_plan(laptop, "Cleanup", "Draft", "--select", *flags)
    laptop.run_projects(*flags, "plan", "update", "-F", "-", "--reason", "Better", stdin="Laptop")
    laptop.add_note("linked", *flags)
    for machine in () if has_uids else (desktop, laptop):
        strip_uids(machine)
    desktop.sync()
    files, preview = laptop.read_synced_files(), laptop.sync("--dry-run")
    assert laptop.read_synced_files() == files
    assert laptop.sync() == preview
    sync_until_identical(desktop, laptop)

    new_id = f"{plan_id}-2"
    assert read_plan_bodies(desktop, *flags) == {plan_id: "Desk", new_id: "Laptop"}
    assert desktop.read_json(*flags, "plan", "current")["id"] == new_id
    assert desktop.list_summaries(*flags, "--plan", new_id)[0] == "linked"
    assert len(desktop.list_summaries(*flags, "--plan", plan_id)) == 2
    assert sorted(e["plan"] for e in desktop.read_json("log", "--type", "start")) == [plan_id, new_id]
    for expected_id, body in ((new_id, "Draft"), (plan_id, "Desk")):
        first_revision = laptop.read_json(*flags, "plan", "history", expected_id, "--show", "1")
        assert first_revision["body"].strip() == body


@pytest.mark.parametrize("has_uids", [True, False])
def test_streams_with_equal_ids_stay_separate_with_local_state(desktop, laptop, has_uids):
    for machine, label in ((desktop, "desk"), (laptop, "laptop")):
        machine.run_projects("stream", "new", "auth")
        machine.run_git("-C", ".worktrees/auth", "commit", "--allow-empty", "-m", f"On the {label}")
        machine.add_note(label, "--stream", "auth")
        create_plan(machine, "Route", label, "--select", "--stream", "auth")
        if not has_uids:
            strip_uids(machine)
    laptop.store_directory.write_file("local/sessions/one.json", json.dumps({"stream": "auth", "host": "claude"}))
    laptop.store_directory.write_file("local/streams/auth/kept/1/.env", "KEY=1")
    desktop.sync()
    preview = laptop.sync("--dry-run")
    assert laptop.sync() == preview
    sync_until_identical(desktop, laptop)

    for machine in (desktop, laptop):
        assert list_stream_notes(machine, "auth") == ["desk"]
        assert list_stream_notes(machine, "auth-2") == ["laptop"]
    assert laptop.read_json_in(".worktrees/auth", "status")["stream"]["id"] == "auth-2"
    assert laptop.read_json_in(".worktrees/auth", "plan", "show")["body"].strip() == "laptop"
    assert laptop.read_json_in(".worktrees/auth", "plan", "history")[-1]["action"] == "created"
    assert laptop.run_git("-C", ".worktrees/auth", "branch", "--show-current") == "stream/auth-2\n"
    (commit,) = laptop.read_json("log", "--stream", "auth-2", "--type", "commit")
    assert commit["summary"] == "On the laptop" and "dropped" not in commit
    assert sorted(e["stream"] for e in desktop.read_json("log", "--type", "start")) == ["auth", "auth-2"]
    assert json.loads(laptop.store_directory.read_file("local/sessions/one.json"))["stream"] == "auth-2"
    assert laptop.store_directory.read_file("local/streams/auth-2/kept/1/.env") == "KEY=1"
    desktop.run_git("push", "origin", "stream/auth")
    laptop.run_git("fetch")
    laptop.run_projects("stream", "switch", "auth", "--", "true")
    assert laptop.run_git("log", "-1", "--format=%s", "stream/auth") == "On the desk\n"


def test_pushed_branch_is_not_renamed(desktop, laptop):
    for machine in (desktop, laptop):
        machine.run_projects("stream", "new", "auth")
    laptop.run_git("push", "origin", "stream/auth")
    desktop.sync()
    assert "shares the branch 'stream/auth'" in laptop.run_projects("sync", "--yes").stderr
    assert laptop.run_git("-C", ".worktrees/auth", "branch", "--show-current") == "stream/auth\n"


def test_interrupted_stream_rename_is_completed(desktop, laptop, monkeypatch):
    for machine, label in ((desktop, "desk"), (laptop, "laptop")):
        machine.run_projects("stream", "new", "auth")
        machine.add_note(label, "--stream", "auth")
    desktop.sync()
    for step in ("rename_colliding_branch", "_move_local_state", "_rename_stream"):
        sync_and_kill_after(laptop, monkeypatch, renames, step)
    sync_until_identical(laptop, desktop)
    assert list_stream_notes(desktop, "auth-2") == ["laptop"]
    stream = laptop.read_json_in(".worktrees/auth", "status")["stream"]
    assert (stream["id"], stream["branch"]) == ("auth-2", "stream/auth-2")


def test_handwritten_files_are_separate_unless_equal(desktop, laptop):
    for machine, label in ((desktop, "desk"), (laptop, "laptop")):
        machine.store_directory.write_file("plans/active/ideas.md", f"{label}\n")
        machine.store_directory.write_file("plans/active/same.md", "same\n")
        machine.store_directory.write_file("worklog/2026-01/a.md", f"---\ntime: 2026-01-01\nsummary: {label}\n---\n")
    sync_until_identical(desktop, laptop)
    assert read_plan_bodies(desktop) == {"ideas": "desk", "ideas-2": "laptop", "same": "same"}
    assert desktop.list_notes() == ["desk", "laptop"]


def test_reused_id_does_not_receive_edits_of_deleted_record(desktop, laptop):
    plan_id = create_plan(desktop, "Route", "Old")
    for name in ("used", "idle"):
        desktop.run_projects("stream", "new", name, "--shared")
        desktop.add_note("old", "--stream", name)
    sync_until_identical(desktop, laptop)
    (desktop.store_directory.path / f"plans/active/{plan_id}.md").unlink()
    create_plan(desktop, "Route", "New")
    for name in ("used", "idle"):
        delete_stream(desktop, name)
        desktop.run_projects("stream", "new", name, "--shared")
        desktop.add_note("new", "--stream", name)
    laptop.run_projects("plan", "update", "-F", "-", "--reason", "More", stdin="Old, edited")
    laptop.add_note("later", "--stream", "used")
    sync_until_identical(desktop, laptop)
    assert read_plan_bodies(desktop) == {plan_id: "New", f"{plan_id}-2": "Old, edited"}
    notes = {s["id"]: list_stream_notes(desktop, s["id"]) for s in desktop.read_json("stream", "list")}
    assert notes == {"idle": ["new"], "used": ["new"], "used-2": ["later", "old"]}


def test_imports_are_deduplicated_and_removed_plan_stays_removed(desktop, laptop, sandbox):
    def import_logs(machine):
        logs = OpenCodeStore(sandbox, machine.data_directory.parent / "logs")
        logs.write_record("registry.json", projects={})
        logs.write_record(f"{PROJECT_ID}/project.json", name="Shop", root=str(machine.path))
        stream = f"{PROJECT_ID}/streams/docs--a491"
        logs.write_record(f"{stream}/stream.json", name="Docs", workspace={"mode": "shared-workdir"})
        logs.append_entry(stream, 1, "note", "imported")
        logs.write_plan(PROJECT_ID, "active", "2026-05-01-checkout", "Checkout")
        machine.run_projects("import", "opencode", logs.path)

    laptop.store_directory.write_file("plans/active/2026-05-01-checkout.md", "Handwritten\n")
    for machine in (desktop, laptop):
        import_logs(machine)
    sync_until_identical(desktop, laptop)
    assert len(read_plan_bodies(desktop)) == 2
    assert [stream["id"] for stream in desktop.read_json("stream", "list")] == ["docs"]
    assert desktop.list_notes() == ["imported"]

    desktop.run_projects("plan", "remove", "2026-05-01-checkout", "--yes")
    desktop.sync()
    third_machine = Machine(sandbox, "third", sandbox.create_directory("remote.git"))
    third_machine.sync()
    import_logs(third_machine)
    assert list(read_plan_bodies(third_machine).values()) == ["Handwritten"]


def test_rename_propagates_through_second_remote(desktop, laptop, sandbox, remote):
    second_remote = sandbox.root / "second.git"
    desktop.run_git("init", "--bare", second_remote)
    third_machine = Machine(sandbox, "third", remote)
    third_machine.sync()
    laptop.run_projects("stream", "new", "auth", "--shared")
    plan_id = create_plan(laptop, "Route", "laptop")
    for machine in (laptop, third_machine):
        machine.run_projects("sync", second_remote, "--yes")
    desktop.run_projects("stream", "new", "auth", "--shared")
    create_plan(desktop, "Route", "desk")
    desktop.sync()
    laptop.sync()
    third_machine.run_projects("--stream", "auth", "log", "add", "finish", "third")
    third_machine.run_projects("plan", "update", "-F", "-", "--reason", "More", stdin="laptop, edited")
    for machine in (third_machine, laptop, third_machine):
        machine.run_projects("sync", second_remote, "--yes")
    sync_until_identical(third_machine, laptop, desktop)
    assert read_plan_bodies(desktop) == {plan_id: "desk", f"{plan_id}-2": "laptop, edited"}
    assert desktop.list_summaries("--stream", "auth-2") == ["third"]
    assert [entry["stream"] for entry in desktop.read_json("log", "--type", "finish")] == ["auth-2"]
    assert len(desktop.read_json("stream", "list")) == 2


@pytest.mark.parametrize("usage", ["worktree", "kept", "cache", "session", "entry"])
def test_remote_deletion_preserves_stream_in_use(desktop, laptop, usage, monkeypatch):
    laptop.commit_file(".gitignore", ".env\n__pycache__/\n")
    laptop.run_projects("stream", "new", "live")
    laptop.add_note("old", "--stream", "live")
    plan_id = create_plan(laptop, "Route", "Body", "--stream", "live")
    ignored_paths = {"kept": ".env", "cache": "__pycache__/a.pyc"}
    if usage in ignored_paths:
        laptop.write_file(f".worktrees/live/{ignored_paths[usage]}", "x")
    if usage == "session":
        laptop.store_directory.write_file("local/sessions/one.json", json.dumps({"stream": "live"}))
    if usage != "worktree":
        laptop.run_projects("stream", "archive", "live")
    sync_until_identical(laptop, desktop)
    desktop.run_projects("stream", "archive", "live", code=None)
    desktop.run_projects("stream", "delete", "live", "--yes")
    if usage == "entry":  # here the deleting machine merges, and is interrupted while it restores
        laptop.store_directory.write_file("streams/live/plans/active/more.md", "More\n")
        laptop.sync()
        sync_and_kill_after(desktop, monkeypatch, Store, "write", lambda _, p, __: p.startswith("streams/"))
    sync_until_identical(desktop, laptop)
    assert list_stream_notes(laptop, "live") == ["old"]
    assert read_plan_bodies(laptop, "--stream", "live")[plan_id] == "Body"
