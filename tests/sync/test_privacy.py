"""Deleted text reaches no remote, and `plan remove` leaves none of it on this machine."""

from tests.support.board_driver import async_test, open_board
from tests.support.sync import Machine, create_plan, dump_all_objects, sync_until_identical


def update_plan(directory, plan_id, body, reason="Changed"):
    directory.run_projects("plan", "update", plan_id, "-F", "-", "--reason", reason, stdin=body)


def find_local_occurrences(directory, text):
    """Return the store's files and git objects that contain the lowercase `text`, ignoring case."""
    store_directory = directory.store_directory
    files = [path for path in store_directory.path.rglob("*") if path.is_file()]
    occurrences = [str(p) for p in files if text.encode() in (bytes(p) + p.read_bytes()).lower()]
    has_object = (store_directory.path / ".git").exists() and text in dump_all_objects(store_directory / ".git").lower()
    return occurrences + ["objects"] * has_object


def test_text_deleted_after_unsent_syncs_is_never_pushed(desktop, laptop, remote):
    desktop.run_projects("stream", "new", "spike", "--shared")
    create_plan(desktop, "Spike", "secret stream plan", "--stream", "spike")
    desktop.add_note("secret stream note", "--stream", "spike")
    updated_id, unlinked_id = (create_plan(desktop, title, f"secret {title}") for title in ("One", "Two"))
    removed_id = create_plan(desktop, "Secret title", "secret body", "--select")
    update_plan(desktop, removed_id, "secret again", "secret reason")
    desktop.add_note("linked to the removed plan")
    entry = desktop.add_note("secret entry")
    laptop.add_note("forces a merge")
    laptop.sync()
    desktop.sync("--dry-run")
    hook = remote.write_file("hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    desktop.run_expecting_error("sync", "origin", "--yes")
    hook.unlink()

    desktop.run_projects("stream", "archive", "spike")
    desktop.run_projects("stream", "delete", "spike", "--yes")
    assert find_local_occurrences(desktop, "secret stream") == []
    update_plan(desktop, updated_id, "public", "Rotated")
    (desktop.store_directory.path / f"plans/active/{unlinked_id}.md").unlink()
    assert not desktop.read_json("plan", "remove", removed_id, "--yes")["synced"]
    desktop.run_projects("log", "remove", entry, "--yes")
    preview = desktop.sync("--dry-run")
    assert (preview["sent"]["plans"], preview["sent"]["revisions"]) == (1, 1)
    assert desktop.sync() == preview
    assert "public" in dump_all_objects(remote) and "secret" not in dump_all_objects(remote).lower()

    assert desktop.read_json("plan", "history", updated_id, "--show", "1")["body"].strip() == "secret One"
    laptop.sync()
    (revision,) = laptop.read_json("plan", "history", updated_id)
    assert (revision["action"], revision["reason"]) == ("updated", "Rotated")


def test_second_remote_receives_only_current_text_and_merges(desktop, laptop, sandbox):
    plan_id = create_plan(desktop, "Route", "secret\n\nb\n\nc\n")
    entry = desktop.add_note("secret entry")
    sync_until_identical(desktop, laptop)
    update_plan(desktop, plan_id, "a\n\nb\n\nc\n")
    desktop.run_projects("log", "remove", entry, "--yes")
    second_remote = sandbox.create_directory("second.git")
    second_remote.run_git("init", "--bare")
    desktop.run_projects("sync", second_remote.path, "--yes")
    update_plan(laptop, plan_id, "secret\n\nb\n\nlaptop\n")
    assert laptop.read_json("sync", second_remote.path, "--yes")["conflicts"] == []
    assert laptop.read_json("plan", "show")["body"].split() == ["a", "b", "laptop"]
    assert "secret" not in dump_all_objects(second_remote)
    sync_until_identical(desktop, laptop)
    second_remote.run_git("fsck", "--strict")


def test_history_of_0_2_0_keeps_merge_base_and_unsent_revisions(desktop, laptop, remote):
    plan_id, sent_id = create_plan(desktop, "Route", "a\n\nb\n\nc\n"), create_plan(desktop, "Sent", "x")
    sync_until_identical(desktop, laptop)
    history = desktop.store_directory / ".git"
    (ref,) = history.run_git("for-each-ref", "--format=%(refname)", "refs/synced").split()
    tree, parent = f"{ref}^{{tree}}", f"{ref}^"
    # Release 0.2.0 committed on the local branch, with a message that has no trailers.
    commit = history.run_git("commit-tree", tree, "-p", parent, "-m", "synced").strip()
    (remote_ref,) = remote.run_git("for-each-ref", "--format=%(refname)", "refs/projects").split()
    history.run_git("push", "--force", remote.path, f"{commit}:{remote_ref}")
    history.run_git("update-ref", "refs/heads/main", commit)
    history.run_git("update-ref", "-d", ref)
    laptop.sync()
    for body in ("secret\n\nb\n\nc\n", "desk\n\nb\n\nc\n"):
        update_plan(desktop, plan_id, body)
    assert desktop.read_json("plan", "remove", sent_id, "--yes")["synced"]
    update_plan(laptop, plan_id, "a\n\nb\n\nlaptop\n")
    sync_until_identical(laptop, desktop)
    assert desktop.read_json("plan", "show")["body"].split() == ["desk", "b", "laptop"]
    assert "secret" not in dump_all_objects(remote)


def test_plan_remove_purges_all_local_data(project):
    project.run_projects("stream", "new", "docs", "--shared")
    project.sandbox.setenv("GIT_PROJECTS_STREAM", "docs")
    retained_id = create_plan(project, "Kept", "First")
    plan_id = create_plan(project, "Hunter2 rollout", "hunter2 one", "--select")
    project.run_projects("log", "add", "finish", "Own words")
    update_plan(project, retained_id, "Second")
    project.run_projects("plan", "history", plan_id)
    update_plan(project, plan_id, "hunter2 two", "hunter2 reason")
    project.run_projects("search", "hunter2")
    assert "--yes" in project.run_expecting_error("plan", "remove", plan_id)
    assert "full name" in project.run_expecting_error("plan", "remove", "hunter", "--yes")
    assert find_local_occurrences(project, "hunter2")

    removal = project.read_json("plan", "remove", "Hunter2 rollout", "--yes")
    assert (removal["revisions"], len(removal["entries"])) == (2, 3)
    assert find_local_occurrences(project, "hunter2") == []
    assert "Own words" in project.list_summaries() and project.read_json("plan", "current") is None
    assert [r["action"] for r in project.read_json("plan", "history", retained_id)] == ["updated", "created"]
    assert create_plan(project, "Hunter2 rollout", "New") == plan_id
    assert len(project.read_json("plan", "history", plan_id)) == 1


def test_plan_remove_accepts_deleted_and_invalid_plans(project):
    deleted_id, invalid_id = (create_plan(project, title, "hunter2") for title in ("One", "Two"))
    (project.store_directory.path / f"plans/active/{deleted_id}.md").unlink()
    project.store_directory.write_file(f"plans/active/{invalid_id}.md", "---\n[hunter2\n---\n")
    for plan_id in (deleted_id, invalid_id):
        project.run_projects("plan", "remove", plan_id, "--yes")
    assert find_local_occurrences(project, "hunter2") == []
    assert "no plan" in project.run_expecting_error("plan", "remove", deleted_id, "--yes")


def test_plan_removal_overrides_edits_but_not_new_plan(desktop, laptop, remote):
    plan_id = create_plan(desktop, "Route", "Old")
    desktop.store_directory.write_file("plans/active/ideas.md", "Old\n")
    sync_until_identical(desktop, laptop)
    laptop.store_directory.write_file("plans/active/ideas.md", "Edited and sent\n")
    laptop.sync()
    update_plan(laptop, plan_id, "unsent edit", "unsent reason")
    for name in (plan_id, "ideas"):
        assert "it was synced" in desktop.run_projects("plan", "remove", name, "--yes").stderr
    create_plan(desktop, "Route", "New")
    desktop.sync()
    preview = laptop.sync("--dry-run")
    assert laptop.sync()["sent"] == preview["sent"]
    sync_until_identical(desktop, laptop)
    assert [plan["id"] for plan in laptop.read_json("plan", "list")] == [plan_id]
    assert laptop.read_json("plan", "history", "--show", "1")["body"].strip() == "New"
    assert "unsent" not in dump_all_objects(remote) and find_local_occurrences(laptop, "unsent") == []
    desktop.store_directory.write_file("plans/active/ideas.md", "Old\n")
    sync_until_identical(desktop, laptop)
    assert len(laptop.read_json("plan", "list")) == 2


def test_plan_removal_follows_rename_on_another_machine(desktop, laptop, sandbox):
    second_remote = sandbox.create_directory("second.git")
    second_remote.run_git("init", "--bare")
    third_machine = Machine(sandbox, "third", sandbox.create_directory("remote.git"))
    third_machine.sync()
    plan_id = create_plan(laptop, "Route", "Removed")
    for machine in (laptop, third_machine):
        machine.run_projects("sync", second_remote.path, "--yes")
    create_plan(desktop, "Route", "Kept")
    sync_until_identical(desktop, laptop)
    third_machine.run_projects("plan", "remove", plan_id, "--yes")
    for machine in (third_machine, laptop):
        machine.run_projects("sync", second_remote.path, "--yes")
    assert [plan["id"] for plan in laptop.read_json("plan", "list")] == [plan_id]
    assert laptop.read_json("plan", "show")["body"].strip() == "Kept"


@async_test
async def test_board_removes_plan_after_confirmation(project):
    create_plan(project, "Rollout", "hunter2")
    async with open_board(project) as driver:
        await driver.press("5", expected="hunter2")
        await driver.press("d", expected="permanently?")
        await driver.press("down", "enter")
        await driver.wait_for_absence("hunter2")
        await driver.wait_until(lambda: not project.read_json("plan", "list"))
    assert project.list_summaries() == []
