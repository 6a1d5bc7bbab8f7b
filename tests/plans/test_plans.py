"""Creating, editing, finding and archiving plans, and their revisions."""

import shutil
from pathlib import Path

import pytest

from gitprojects.core.model.plan import PLAN_STATUSES, find_plan, get_current_plan, list_plans, read_plan
from gitprojects.core.plans import edit
from gitprojects.core.plans.edit import archive_plan, create_plan, select_plan, update_plan
from gitprojects.core.plans.history import (
    flush_plan_revisions,
    list_plan_revisions,
    read_revision_document,
    restore_revision,
)
from gitprojects.errors import ProjectsError
from tests.support.worklog import add_log_entry, create_stream_scope, read_summaries

PLAN_ID = "2027-01-04-add-auth"


def list_revision_bodies(scope, name=None):
    return [read_revision_document(scope, revision).body for revision in list_plan_revisions(scope, name)]


def test_plan_lifecycle_records_revisions_and_entries(project):
    plan = project.read_json("plan", "create", "Add auth", "--select", stdin="---\nUse sessions\n")
    assert (plan["id"], plan["status"], plan["current"]) == (PLAN_ID, "active", True)
    assert project.read_json("log", "add", "note", "Linked")["plan"] == PLAN_ID
    project.write_file("new.md", "Use JWT\n")
    project.run_projects("plan", "update", "-F", "new.md", "--reason", "No server state")
    assert project.run_projects("plan", "list").stdout == f"* {PLAN_ID}  just now  Add auth\n"
    output = project.run_projects("plan", "show").stdout
    assert "\nUse JWT\n" in output
    assert "Updated plan: Add auth" in output

    assert "-Use sessions\n+Use JWT\n" in project.run_projects("plan", "history", "--diff", "2").stdout
    project.run_projects("plan", "history", "--restore", "1")
    archived_plan = project.read_json("plan", "archive", "--result", "Shipped")
    assert archived_plan["path"] == str(project.store_directory.path / f"plans/archive/{PLAN_ID}.md")
    assert project.read_json("plan", "current") is None
    body = project.read_json("plan", "show", "add auth")["body"]
    assert body == "---\nUse sessions\n\n## Completion notes\n\nShipped"
    assert [(r["action"], r["reason"]) for r in project.read_json("plan", "history", PLAN_ID)] == [
        ("archived", "Shipped"),
        ("restored", "Went back to revision 1"),
        ("updated", "No server state"),
        ("created", None),
    ]
    types = [entry["type"] for entry in project.read_json("log", "--plan", "add")]
    assert types == ["finish", "decision", "decision", "note", "start"]
    assert project.store_directory.run_git("ls-tree", "-r", "--name-only", "HEAD") == f"plans/archive/{PLAN_ID}.md\n"
    assert project.store_directory.run_git("fsck", "--strict") == ""


def test_editor_opens_template_and_saves_draft_on_conflict(project):
    project.run_projects("plan", "create", "Add auth", env={"GIT_EDITOR": "echo Mine >>"})
    scope = project.get_scope()
    plan = find_plan(scope)
    assert read_plan(scope, plan).body == edit.PLAN_TEMPLATE + "Mine\n"

    racing_editor = f"echo Theirs >>{plan.path}; echo Again >>"
    stderr = project.run_expecting_error("plan", "edit", env={"GIT_EDITOR": racing_editor})
    assert "has changed since it was read" in stderr
    (draft,) = (project.store_directory.path / "local/drafts").iterdir()
    assert str(draft) in stderr
    assert draft.read_text().endswith("Mine\nAgain\n")
    assert read_plan(scope, plan).body.endswith("Theirs")

    assert "unchanged" in project.run_projects("plan", "edit").stdout
    project.run_projects("plan", "edit", "--reason", "Simpler", env={"GIT_EDITOR": "echo New >"})
    assert list_revision_bodies(scope)[1:] == [edit.PLAN_TEMPLATE + "Mine\n\nTheirs", "New\n"]
    assert "problem with the editor" in project.run_expecting_error("plan", "edit", env={"GIT_EDITOR": "false"})
    assert "is empty" in project.run_expecting_error("plan", "create", "Blank", "-F", "-")


def test_find_plan_resolves_id_title_and_path(project):
    scope, auth = project.get_scope(), create_stream_scope(project, "auth")
    first_plan = create_plan(scope, "Add auth", "a")
    assert find_plan(scope) == first_plan
    second_plan = create_plan(scope, "Add auth", "b")
    assert second_plan.id == f"{PLAN_ID}-2"
    with pytest.raises(ProjectsError, match=f"several: {PLAN_ID}-2, {PLAN_ID}"):
        find_plan(scope)
    for name in (PLAN_ID.upper(), first_plan.path, first_plan.file, f"{PLAN_ID}.md"):
        assert find_plan(scope, name) == first_plan
    for name in ("../../project", "", "\0.md", "\udcff"):
        with pytest.raises(ProjectsError, match="no plan is named"):
            find_plan(scope, name)
    archive_plan(scope, PLAN_ID)
    assert find_plan(scope, "Add auth") == second_plan
    assert create_plan(scope, "Add auth", "c").id == f"{PLAN_ID}-3"
    with pytest.raises(ProjectsError, match="already archived"):
        select_plan(scope, PLAN_ID)
    select_plan(scope, second_plan.id)
    assert (list_plans(auth), get_current_plan(auth)) == ([], None)


def test_revisions_persist_for_added_invalid_and_deleted_files(project, sandbox):
    scope = project.get_scope()
    path = project.store_directory.write_file("plans/active/My notes.md", "# Go faster\r\n\r\nOne\r\n")
    assert [(plan.id, plan.title) for plan in list_plans(scope)] == [("My notes", "Go faster")]
    path.write_text("---\n# why\nowner: me\n---\nTwo\n")
    update_plan(scope, "my", body="Three", reason="r")
    assert path.read_text().startswith("---\n# why\nowner: me\n")
    path.write_text("---\ntitle: a: b\n---\nFour\n")
    create_plan(scope, "Other", "x")
    result = project.run_projects("plan", "list")
    assert f"{path}:2: invalid YAML" in result.stderr
    assert "Other" in result.stdout

    path.unlink()
    shutil.rmtree(project.store_directory.path / "cache")
    (sandbox.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    scope = project.get_scope()
    flush_plan_revisions(scope.project)
    assert list_revision_bodies(scope, "Other") == ["x"]
    expected_bodies = ["# Go faster\n\nOne", "Two", "Three", "---\ntitle: a: b\n---\nFour\n"]
    assert list_revision_bodies(scope, "My notes") == expected_bodies
    restore_revision(scope, list_plan_revisions(scope, "My notes")[2])
    assert path.read_text().endswith("Three\n")


def test_revisions_retain_original_timestamps(project, sandbox):
    scope = project.get_scope()
    plan = create_plan(scope, "Add auth", "a")
    sandbox.advance_clock(days=2)
    update_plan(scope, None, body="b", reason="r")
    sandbox.advance_clock(days=2)
    assert not (project.store_directory.path / ".git").exists()
    assert list_plan_revisions(scope, None)[0].record.time == plan.created
    assert project.store_directory.run_git("log", "--format=%as") == "2027-01-06\n2027-01-04\n"


def test_stale_version_is_rejected_and_deleted_plan_is_not_linked(project):
    scope = project.get_scope()
    plan = create_plan(scope, "Add auth", "a", select=True)
    version = read_plan(scope, plan).version
    update_plan(scope, None, body="b", reason="r", version=version)
    with pytest.raises(edit.PlanVersionConflictError):
        update_plan(scope, None, body="c", reason="r", version=version)
    with pytest.raises(ProjectsError, match="larger than the limit"):
        update_plan(scope, None, body="x" * 11_000_000, reason="r")
    assert list_revision_bodies(scope) == ["a", "b"]
    Path(plan.path).unlink()
    assert add_log_entry(scope, "note", "x").get("plan") is None


def test_interrupted_archive_can_be_retried(project, monkeypatch):
    scope = project.get_scope()
    create_plan(scope, "Add auth", "a", select=True)

    def raise_os_error(*_):
        raise OSError("interrupted")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="interrupted"):
        patch.setattr("os.rename", raise_os_error)
        archive_plan(scope, None, "Done")
    plan = archive_plan(scope, None, "Done")
    assert read_plan(scope, plan).body == "a\n\n## Completion notes\n\nDone"
    assert read_summaries(scope) == ["Finished plan: Add auth", "Created plan: Add auth"]
    assert list_plans(scope, PLAN_STATUSES) == [plan]


def test_create_prints_select_hint_without_current_plan(project):
    assert project.run_projects("plan", "create", "A", stdin="a").stderr == (
        "hint: link new entries to it with 'git projects plan current 2027-01-04-a'\n"
    )
    assert project.run_projects("plan", "create", "B", "--select", stdin="b").stderr == ""
    assert project.run_projects("plan", "create", "C", stdin="c").stderr == ""


def test_common_commands_skip_slow_imports(project):
    def get_import_log(*arguments, stdin=""):
        return project.run_projects(*arguments, stdin=stdin, env={"PYTHONPROFILEIMPORTTIME": 1}).stderr

    assert "pygit2" not in get_import_log("plan", "create", "Add auth", "--select", stdin="a")
    for command in (["plan", "list"], ["recap"], ["log"]):
        import_log = get_import_log(*command)
        assert "sqlite3" in import_log
        assert "pygit2" not in import_log
        assert "ruamel" not in import_log
