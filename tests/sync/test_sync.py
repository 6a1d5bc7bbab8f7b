"""Syncing a store through a git remote: joining, merging, removals, interruptions and invalid data."""

import json
import socket
import subprocess
import time

import pytest

from gitprojects.core.sync.run import SyncRequest, sync_project
from gitprojects.git.transport import Remote
from gitprojects.store.store import Store
from gitprojects.store.sync import snapshot
from tests.support.sync import Machine, dump_all_objects

PLAN_BODY = "## Goal\n\nOne\n\n## Approach\n\nTwo\n\n## Risks\n\nThree\n"

ONLY_EXPLICIT_BARE_REPOSITORIES = {"GIT_CONFIG_PARAMETERS": "'safe.bareRepository=explicit'"}


@pytest.fixture
def desktop(sandbox, remote):
    machine = Machine(sandbox, "desk", remote)
    machine.run_projects("init")
    return machine


@pytest.fixture
def laptop(sandbox, remote):
    return Machine(sandbox, "laptop", remote)


def list_project_refs(remote):
    return remote.run_git("for-each-ref", "--format=%(refname)", "refs/projects").split()


def replace_in_store_file(machine, path, old, new):
    machine.store_directory.write_file(path, machine.store_directory.read_file(path).replace(old, new))


def sync_and_assert_identical(*machines):
    for machine in (*machines, *machines[:-1]):
        machine.sync()
    assert all(machine.read_synced_files() == machines[0].read_synced_files() for machine in machines)


def test_sync_requires_explicit_remote_and_confirmation(desktop, remote, sandbox):
    desktop.commit_file("secret-plan.txt", "", "Unpushed subject")
    removed_id = desktop.add_note("hunter2")
    assert "no default remote" in desktop.run_expecting_error("sync", code=2)
    assert "not a remote's name" in desktop.run_expecting_error("sync", "orign")
    assert Remote(str(desktop.path), "https://me:p@ss@host/x").address == "https://host/x"
    desktop.run_git("worktree", "add", "../linked")
    for local_path in (".", "../linked"):
        assert "is this repository" in desktop.run_expecting_error("sync", local_path)
    assert "2 entries" in desktop.run_projects("sync", "origin", "--dry-run").stdout
    prompt = desktop.run_expecting_error("sync", "origin")
    for expected in ("Unpushed subject (secret-plan.txt)", "Anyone who can read the remote", "--yes"):
        assert expected in prompt
    assert list_project_refs(remote) == []

    rejecting_hook = remote.write_file("hooks/pre-receive", "#!/bin/sh\necho no thanks; exit 1\n")
    rejecting_hook.chmod(0o755)
    assert "no thanks" in desktop.run_expecting_error("sync", "origin", "--yes")
    rejecting_hook.unlink()
    assert "warning" not in desktop.run_projects("log", "remove", removed_id, "--yes").stderr
    assert "hunter2" not in dump_all_objects(desktop.store_directory / ".git")
    desktop.run_projects("sync", "origin", "--yes", env=ONLY_EXPLICIT_BARE_REPOSITORIES)
    desktop.add_note("later")
    assert desktop.read_json("sync")["sent"]["entries"] == 1
    remote_objects = dump_all_objects(remote)
    assert "later" in remote_objects and "hunter2" not in remote_objects and str(sandbox.root) not in remote_objects
    (ref,) = list_project_refs(remote)
    assert not {"local", "cache"} & set(remote.run_git("ls-tree", "--name-only", ref).split())
    assert remote.run_git("branch", "--format=%(refname:short)") == "main\n"
    assert list_project_refs(desktop) == list_project_refs(Machine(sandbox, "other", remote)) == []
    desktop.run_git("init", "--bare", sandbox.root / "second.git")
    assert "Anyone who can read" in desktop.run_expecting_error("sync", sandbox.root / "second.git")


def test_fresh_clone_receives_streams_plans_and_worklogs(desktop, laptop):
    desktop.run_projects("stream", "new", "Add auth")
    desktop.run_projects("stream", "new", "Spike")
    desktop.run_projects("plan", "create", "Tokens", "--select", "-F", "-", stdin=PLAN_BODY)
    desktop.run_git("-C", ".worktrees/add-auth", "commit", "--allow-empty", "-m", "Pushed work")
    desktop.run_git("push", "origin", "stream/add-auth")
    desktop.sync()
    laptop.run_git("fetch")

    assert laptop.read_json("sync", "origin", "--dry-run")["received"]["streams"] == 2
    assert not laptop.data_directory.exists()
    assert "--join" in laptop.run_expecting_error("sync", "origin")
    assert not any(laptop.sync()["sent"].values())
    assert laptop.read_synced_files() == desktop.read_synced_files()
    assert laptop.read_json("status")["project"]["id"] == desktop.read_json("status")["project"]["id"]
    assert laptop.read_json("status")["plan"]["title"] == "Tokens"
    laptop.run_projects("stream", "switch", "add-auth")
    assert laptop.run_git("-C", ".worktrees/add-auth", "log", "-1", "--format=%s") == "Pushed work\n"
    assert "push" in laptop.run_projects("stream", "switch", "spike").stderr
    assert [e["summary"] for e in laptop.read_json("log", "--all", "--type", "commit")] == ["Pushed work"]

    # The desktop resets to a force-pushed branch before it receives the amended entry.
    laptop.run_git("-C", ".worktrees/add-auth", "commit", "--amend", "--allow-empty", "-m", "Amended")
    laptop.run_git("push", "--force", "origin", "stream/add-auth")
    desktop.run_git("-C", ".worktrees/add-auth", "fetch")
    desktop.run_git("-C", ".worktrees/add-auth", "reset", "--hard", "origin/stream/add-auth")
    for machine in (laptop, desktop):
        machine.sync()
    (entry,) = desktop.read_json("log", "--all", "--type", "commit")
    assert entry["summary"] == "Amended" and not {"dropped", "squashed_into"} & entry.keys()


def test_yes_without_root_commit_joins_only_from_fresh_clone(desktop, remote, sandbox):
    desktop.commit_file("second", "")
    desktop.run_git("push")
    project_id = desktop.sync()["id"]
    shallow = Machine(sandbox, "shallow", remote)
    shallow.run_git("fetch", "--depth=1")
    assert shallow.sync()["id"] == project_id
    plain_directory = sandbox.create_directory("plain")
    plain_directory.run_projects("init")
    assert f"--join {project_id}" in plain_directory.run_projects("sync", remote.path, "--yes").stderr
    assert len(list_project_refs(remote)) == 2


def test_independent_machines_join_and_ambiguous_join_fails(desktop, laptop, sandbox, remote):
    laptop.run_projects("init", "--name", "mine")
    for machine in (desktop, laptop):
        machine.write_file("tasks.md", "- [ ] 1.1 Same task\n")
        machine.run_projects("task", "done", "1.1")
        machine.add_note(machine.data_directory.parent.name)
    sync_and_assert_identical(desktop, laptop)
    assert laptop.list_notes() == ["desk", "laptop"]
    assert len(laptop.read_json("log", "--type", "task")) == 1
    assert laptop.read_json("status")["sync_conflicts"] == []

    separate_machine, third_machine = Machine(sandbox, "separate", remote), Machine(sandbox, "third", remote)
    separate_machine.add_note("separate")
    separate_id = separate_machine.sync("--new")["id"]
    assert separate_id in third_machine.run_expecting_error("sync", "origin", "--yes")
    third_machine.sync("--join", separate_id)
    assert third_machine.list_notes() == ["separate"]
    assert len(list_project_refs(remote)) == 2


def test_plans_merge_by_line_and_records_by_field(desktop, laptop):
    path = f"plans/active/{desktop.read_json('plan', 'create', 'Tokens', '-F', '-', stdin=PLAN_BODY)['id']}.md"
    desktop.run_projects("stream", "new", "Docs", "--shared")
    sync_and_assert_identical(desktop, laptop)
    replace_in_store_file(desktop, path, "One", "First")
    replace_in_store_file(laptop, path, "Three", "Third")
    desktop.run_projects("stream", "rename", "docs", "Manual")
    laptop.run_projects("stream", "pin", "docs")
    sync_and_assert_identical(desktop, laptop)
    assert "First" in desktop.store_directory.read_file(path) and "Third" in desktop.store_directory.read_file(path)
    assert [(s["name"], s["pinned"]) for s in desktop.read_json("stream", "list")] == [("Manual", True)]
    assert desktop.read_json("status")["sync_conflicts"] == []

    for machine, label in ((desktop, "Desk"), (laptop, "Laptop")):
        replace_in_store_file(machine, path, "Two", label)
        machine.run_projects("stream", "rename", "docs", label)
    sync_and_assert_identical(desktop, laptop)
    for conflict_path in (path, "streams/docs/stream.md"):
        merged_text = desktop.store_directory.read_file(conflict_path)
        assert "Desk" in merged_text and "Laptop" in merged_text
        assert (
            f"kept both versions in {desktop.store_directory.path / conflict_path}"
            in desktop.run_projects("status").stdout
        )
    desktop.run_projects("plan", "update", "Tokens", "-F", "-", "--reason", "Settled", stdin=PLAN_BODY)
    replace_in_store_file(desktop, "streams/docs/stream.md", "conflicting_name: Laptop\n", "")
    sync_and_assert_identical(desktop, laptop)
    assert laptop.read_json("status")["sync_conflicts"] == []

    desktop.run_projects("plan", "archive", "Tokens", "--result", "Shipped")
    replace_in_store_file(laptop, path, "One", "Late")
    sync_and_assert_identical(desktop, laptop)
    assert [plan["status"] for plan in desktop.read_json("plan", "list", "--all")] == ["archived"]
    archived_text = desktop.store_directory.read_file(path.replace("active", "archive"))
    assert "Late" in archived_text and "Shipped" in archived_text


def test_removals_propagate_and_preserve_concurrent_additions(desktop, laptop, remote):
    for name in ("unused", "used"):
        desktop.run_projects("stream", "new", name, "--shared")
        desktop.add_note(f"old in {name}", "--stream", name)
    secret_id = desktop.add_note("hunter2")
    sync_and_assert_identical(desktop, laptop)
    removal = desktop.run_projects("log", "remove", secret_id, "--yes")
    assert "remote" in removal.stdout + removal.stderr
    for name in ("unused", "used"):
        desktop.run_projects("stream", "archive", name)
        desktop.run_projects("stream", "delete", name, "--yes")
    laptop.add_note("meanwhile", "--stream", "used")
    sync_and_assert_identical(desktop, laptop)
    assert desktop.list_notes() == ["meanwhile", "old in used"]
    assert [stream["id"] for stream in desktop.read_json("stream", "list", "--all")] == ["used"]
    assert b"hunter2" not in (laptop.store_directory.path / "cache/index.sqlite").read_bytes()

    desktop.run_git("push", "--mirror", "origin")
    assert list_project_refs(remote) == []
    laptop.sync()
    assert len(list_project_refs(remote)) == 1
    sync_and_assert_identical(desktop, laptop)
    assert desktop.list_notes() == ["meanwhile", "old in used"]


def test_concurrent_push_is_retried(desktop, laptop, remote):
    sync_and_assert_identical(desktop, laptop)
    desktop.add_note("desk")
    laptop.add_note("laptop")
    concurrent_git = f'env -i PATH="$PATH" HOME=$HOME GIT_PROJECTS_HOME={laptop.data_directory} git -C {laptop.path}'
    script = f'#!/bin/sh\nrm "$0"\n{concurrent_git} projects sync origin --yes\n'
    remote.write_file("hooks/pre-receive", script).chmod(0o755)
    assert desktop.read_json("sync")["received"]["entries"] == 1
    sync_and_assert_identical(desktop, laptop)
    assert laptop.list_notes() == ["desk", "laptop"]


class SimulatedKillError(BaseException):
    pass


def sync_and_kill_after(machine, monkeypatch, owner, step, is_last=lambda *_: True):
    """Sync `machine` in this process, and simulate a kill after the call of `owner.step` that satisfies `is_last`."""
    original_step = getattr(owner, step)

    def run_and_raise(*arguments):
        original_step(*arguments)
        if is_last(*arguments):
            raise SimulatedKillError

    with monkeypatch.context() as patch, pytest.raises(SimulatedKillError):
        patch.setenv("GIT_PROJECTS_HOME", str(machine.data_directory))
        patch.setattr(owner, step, run_and_raise)
        sync_project(machine.get_scope().project, SyncRequest("origin", lambda *_: None, lambda *_: None))


def test_interrupted_sync_neither_duplicates_nor_loses_data(desktop, laptop, monkeypatch):
    for name in ("clash", "moved"):
        desktop.store_directory.write_file(f"plans/active/{name}.md", PLAN_BODY)
    old_entry = desktop.store_directory.write_file(
        "worklog/2026-01/old.md", "---\ntime: 2026-01-01\nsummary: Old\n---\n"
    )
    for machine in (desktop, laptop):
        machine.sync()
    for machine, label in ((desktop, "Desk"), (laptop, "Laptop")):
        replace_in_store_file(machine, "plans/active/clash.md", "Two", label)
        replace_in_store_file(machine, old_entry.relative_to(desktop.store_directory.path), "Old", label)
    desktop.run_projects("plan", "archive", "moved")
    desktop.sync()
    monkeypatch.setattr(snapshot, "_EDIT_CHECK_COUNT", 0)  # simulates an entry too old for the edit check
    for name in ("clash.md", "moved.md"):
        sync_and_kill_after(laptop, monkeypatch, Store, "write", lambda _, p, __, n=name: p.endswith(n))
    secret_id = laptop.add_note("hunter2")
    sync_and_kill_after(laptop, monkeypatch, Remote, "push")
    assert "may keep it" in laptop.run_projects("log", "remove", secret_id, "--yes").stderr

    conflict_paths = ["plans/active/clash.md", "worklog/2026-01/old.md"]
    assert sorted(laptop.sync()["conflicts"]) == conflict_paths
    files = laptop.read_synced_files()
    assert all(files[path].count(label) == 1 for path in conflict_paths for label in ("Desk", "Laptop"))
    assert [path for path in files if "/moved" in path] == ["plans/archive/moved.md"]
    assert laptop.list_notes() == ["Desk"]


@pytest.mark.parametrize(
    ("mode", "path", "content", "message"),
    [
        ("100644", "local/checkouts.json", "{}", "unexpected file 'local/checkouts.json'"),
        ("100644", "worklog/../x.md", "x", "unexpected file"),
        ("100644", ".git/config", "x", "unexpected file"),
        ("120000", "plans/active/a.md", "/etc/passwd", "symbolic link"),
        ("100644", "project.md", "---\nformat: 2\n---\n", "has format 2"),
    ],
)
def test_invalid_remote_tree_is_rejected_without_changes(desktop, remote, mode, path, content, message):
    desktop.sync()
    (ref,) = list_project_refs(remote)

    def build_tree(tree_entries, path, mode, content):
        name, _, rest = path.partition("/")
        if rest:
            line = f"040000 tree {build_tree([], rest, mode, content)}"
        else:
            line = f"{mode} blob {remote.run_git('hash-object', '-w', '--stdin', stdin=content).strip()}"
        siblings = [sibling for sibling in tree_entries if not sibling.endswith(f"\t{name}")]
        return remote.run_git("mktree", stdin="\n".join([*siblings, f"{line}\t{name}"]) + "\n").strip()

    tree = build_tree(remote.run_git("ls-tree", ref).splitlines(), path, mode, content)
    remote.run_git("update-ref", ref, remote.run_git("commit-tree", "-p", ref, "-m", "x", tree).strip())
    before = desktop.read_synced_files(), desktop.store_directory.read_file("local/checkouts.json")
    assert message in desktop.run_expecting_error("sync")
    assert (desktop.read_synced_files(), desktop.store_directory.read_file("local/checkouts.json")) == before


def test_sync_over_git_daemon_uses_repository_config(desktop, laptop, remote, sandbox):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    for machine in (desktop, laptop):
        machine.run_git("config", f"url.git://127.0.0.1:{port}/.insteadOf", "notes:")
    for index in range(300):  # enough objects to be transferred as a pack
        text = f"---\ntime: 2026-01-01\nsummary: {json.dumps(f'old {index}')}\n---\n"
        desktop.store_directory.write_file(f"worklog/2026-01/{index}.md", text)
    assert "cannot read 'notes:remote.git'" in desktop.run_expecting_error("sync", "notes:remote.git", "--yes")
    program = f"{desktop.run_git('--exec-path').strip()}/git-daemon"
    options = ["--listen=127.0.0.1", f"--port={port}", "--export-all", "--enable=receive-pack"]
    with subprocess.Popen([program, *options, f"--base-path={sandbox.root}"]) as daemon:
        try:
            for _ in range(100):
                if not desktop.run("git", "ls-remote", "notes:remote.git", code=None).returncode:
                    break
                time.sleep(0.05)
            for machine in (desktop, laptop):
                machine.run_projects("sync", "notes:remote.git", "--yes")
        finally:
            daemon.terminate()
    assert len(laptop.list_notes()) == 300
    desktop.store_directory.run_git("--git-dir=.git", "fsck", "--strict")
