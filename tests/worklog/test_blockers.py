"""Opening, resolving and reopening blockers."""

import shlex
import shutil

import pytest

from gitprojects.agents.context import build_start_context
from gitprojects.agents.mcp.calls import execute_tool_call
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.core.worklog import read
from gitprojects.core.worklog.record import build_entry, derive_rollup_id, record_entries
from tests.support.board_driver import async_test, open_board
from tests.support.opencode_logs import PROJECT_ID, OpenCodeStore
from tests.support.replay import ClaudeSender
from tests.support.worklog import add_log_entry, create_stream_scope

TASKS = "- [ ] 1.1 Issue tokens\n- [ ] 1.2 Refresh tokens\n"
AUTH_FILE, CART_FILE = "specs/auth/tasks.md", "specs/cart/tasks.md"


def add_blocker(checkout, summary, *options):
    return checkout.read_json("log", "add", "stuck", summary, "--blocker", summary, *options)["id"]


def list_open_blockers(checkout, *options):
    return [entry["summary"] for entry in checkout.read_json("log", "--open", *options)]


def write_entry(checkout, entry_id, day, entry_type, extra_fields=""):
    """Write an entry as 0.2.0 or an editor does, without `resolves` by default."""
    header = f"time: 2027-01-0{day}T08:00:00Z\ntype: {entry_type}\nsummary: {entry_id}\n"
    checkout.store_directory.write_file(f"worklog/2027-01/{entry_id}.md", f"---\n{header}{extra_fields}---\n")


def call_tool(checkout, tool, **arguments):
    return execute_tool_call(ScopeResolver(str(checkout.path)), tool, arguments, {})


def test_progress_closes_only_blockers_in_resolves(project):
    key_id, legal_id, quota_id = (add_blocker(project, name) for name in ("No key", "Legal", "Quota"))
    result = project.run_projects("log", "add", "progress", "Fixed a typo")
    assert f"Open blockers:\n  {quota_id} Quota\n  {legal_id} Legal\n  {key_id} No key\n" in result.stdout
    options = ("--resolves", key_id[:8].upper(), "--resolves", quota_id, "--resolves", key_id)
    entry = project.read_json("log", "add", "progress", "Got both", *options)
    assert entry["resolves"] == [key_id, quota_id]
    assert [blocker["id"] for blocker in entry["open_blockers"]] == [legal_id]
    result = project.run_projects("log", "add", "decision", "Skip", "--reason", "r", "--resolves", legal_id)
    assert result.stdout.endswith(f"Resolved blockers:\n  {legal_id} Legal\n")
    assert list_open_blockers(project) == []
    assert f"Reopened blockers:\n  {quota_id} Quota\n  {key_id} No key\n" in (
        project.run_projects("log", "remove", entry["id"], "--yes").stdout
    )
    assert list_open_blockers(project) == ["Quota", "No key"]


def test_invalid_resolves_logs_nothing(project):
    scope = project.get_scope()
    record_entries(scope.store, [build_entry(scope, "stuck", "x", entry_id=f"abc{n}") for n in (1, 2)])
    note = add_log_entry(scope, "note", "Plain")
    for name, expected in {
        "ffffffffffff": "no blocker has the id",
        "": "no blocker has the id",
        "abc": "could be several entries",
        note.id: "is not a blocker",
    }.items():
        error = project.run_expecting_error("log", "add", "progress", "x", "--resolves", "abc1", "--resolves", name)
        assert expected in error and "git projects log --open" in error
    assert project.read_json("log", "--type", "progress") == []
    assert list_open_blockers(project) == ["x", "x"]


def test_hint_resolves_blocker_of_other_scope(project):
    auth = create_stream_scope(project, "auth")
    stream_blocker = add_log_entry(auth, "stuck", "In stream", blocker="b", project_impact=True)
    project_blocker = add_blocker(project, "In project")
    assert list_open_blockers(project) == ["In project"]
    for option, name in (("--no-stream", derive_rollup_id(stream_blocker.id)), ("--stream=auth", project_blocker)):
        error = project.run_expecting_error(option, "log", "add", "progress", "x", "--resolves", name)
        assert "belongs to" in error
        project.run(*shlex.split(error.partition("resolve it in that scope: ")[2]))
    assert list_open_blockers(project, "--all") == []


def test_blocker_ids_appear_in_output_and_completion(project):
    ids = [add_log_entry(project.get_scope(), "stuck", f"b{n}", blocker=f"b{n}").id for n in range(4)]
    for command in ("status", "recap", "report"):
        assert ids[-1] in project.run_projects(command).stdout
    assert "log --open" in project.run_projects("status").stdout
    assert len(project.read_json("status")["blockers"]) == 4
    assert ids[-1] in build_start_context(project.get_scope())
    add_log_entry(project.get_scope(), "progress", "Done", resolves=[ids[0]])
    environment = {
        "_GIT_PROJECTS_COMPLETE": "bash_complete",
        "COMP_WORDS": "git-projects log add progress x --resolves ",
        "COMP_CWORD": "6",
    }
    output = project.run("git-projects", env=environment).stdout
    assert [blocker_id in output for blocker_id in ids] == [False, True, True, True]


def tick_in_commit(checkout):
    checkout.commit_file("tasks.md", TASKS.replace("[ ] 1.2", "[x] 1.2"))


@pytest.mark.parametrize(
    "finish_task",
    [
        lambda checkout: checkout.run_projects("task", "done", "1.2"),
        lambda checkout: checkout.commit_file("auth.py", "", "Refresh\n\nTask: 1.2"),
        tick_in_commit,
        lambda checkout: call_tool(checkout, "task", task_id="1.2", status="done"),
        lambda checkout: ClaudeSender(checkout).edit_file("tasks.md", "[ ] 1.2", "[x] 1.2"),
    ],
    ids=["command", "trailer", "commit", "mcp", "agent-edit"],
)
def test_finishing_task_closes_its_blockers_until_undo(repo, finish_task):
    repo.commit_file("tasks.md", TASKS)
    repo.run_projects("init")
    for summary, task in (("By id", "1.2"), ("By title", "refresh"), ("Other", "1.1")):
        add_blocker(repo, summary, "--task", task)
    write_entry(repo, "legacy", 1, "stuck", "task: 1.2\n")
    finish_task(repo)
    assert list_open_blockers(repo) == ["Other"]
    repo.run_projects("task", "undo", "1.2")
    assert list_open_blockers(repo) == ["Other", "By title", "By id", "legacy"]
    repo.run_projects("task", "done", "1.2")
    assert list_open_blockers(repo) == ["Other"]


def test_same_task_id_in_another_file_closes_nothing(project):
    project.commit_file(AUTH_FILE, TASKS)
    project.commit_file(CART_FILE, TASKS)
    add_blocker(project, "Prefixed", "--task", "auth/1.1")
    result = project.run_projects("log", "add", "stuck", "Ambiguous", "--blocker", "b", "--task", "1.1")
    assert "not linked to task '1.1'" in result.stderr
    project.run_projects("task", "start", "auth/1.1")
    add_blocker(project, "Started", "--task", "1.1")
    project.run_projects("task", "done", "cart/1.1")
    assert list_open_blockers(project) == ["Started", "Ambiguous", "Prefixed"]
    project.run_projects("task", "done", "auth/1.1")
    assert list_open_blockers(project) == ["Ambiguous"]


def test_blocker_tracks_renumbered_or_retitled_task(project):
    project.commit_file("tasks.md", TASKS)
    add_blocker(project, "Reworded", "--task", "1.1")
    add_blocker(project, "Renumbered", "--task", "1.2")
    project.write_file("tasks.md", "- [ ] 1.1 Issue JWTs\n- [ ] 1.2 Inserted\n- [ ] 1.3 Refresh tokens\n")
    project.run_projects("task", "done", "1.1", "1.2")
    assert list_open_blockers(project) == ["Renumbered"]
    project.run_projects("task", "done", "1.3")
    assert list_open_blockers(project) == []


def test_blocker_of_completed_task_stays_open(project):
    project.commit_file("tasks.md", TASKS)
    project.run_projects("task", "done", "1.2")
    add_blocker(project, "Regression", "--task", "1.2")
    tick_in_commit(project)
    assert list_open_blockers(project) == ["Regression"]


@pytest.mark.parametrize("merge_command", ["projects stream merge auth", "merge --ff-only stream/auth"])
def test_task_of_other_stream_closes_blocker_after_merge(project, merge_command):
    project.commit_file("tasks.md", TASKS)
    auth, cart = project.create_stream("auth"), project.create_stream("cart")
    add_blocker(project, "Project", "--task", "1.2")
    add_blocker(project, "Unrelated")
    add_blocker(cart, "Sibling", "--task", "1.2")
    tick_in_commit(auth)
    assert list_open_blockers(project, "--all") == ["Sibling", "Unrelated", "Project"]
    project.run_git(*merge_command.split())
    assert list_open_blockers(project, "--all") == ["Sibling", "Unrelated"]
    project.run_projects("task", "undo", "1.2")
    assert list_open_blockers(project) == ["Unrelated", "Project"]


def test_shared_stream_closes_and_reopens_project_blocker(project):
    project.commit_file("tasks.md", TASKS)
    create_stream_scope(project, "docs")
    add_blocker(project, "Project", "--task", "1.1")
    for subcommand, expected in (("done", []), ("undo", ["Project"]), ("done", [])):
        project.run_projects("--stream", "docs", "task", subcommand, "1.1")
        assert list_open_blockers(project) == expected


def test_finish_closes_only_blockers_of_its_task_plan_or_scope(project):
    project.commit_file("tasks.md", TASKS)
    add_blocker(project, "General")
    add_blocker(project, "Task", "--task", "refresh")
    project.run_projects("plan", "create", "Route", "--select", "-F", "-", stdin="Steps")
    add_blocker(project, "Plan")
    add_log_entry(create_stream_scope(project, "auth"), "finish", "Rolled up")
    assert list_open_blockers(project) == ["Plan", "Task", "General"]
    project.run_projects("plan", "archive")
    assert list_open_blockers(project) == ["Task", "General"]
    project.run_projects("log", "add", "finish", "One task", "--task", "1.2")
    assert list_open_blockers(project) == ["General"]
    project.run_projects("plan", "create", "Second", "--select", "-F", "-", stdin="Steps")
    project.run_projects("log", "add", "finish", "Everything")
    assert list_open_blockers(project) == []


def test_legacy_blocker_state_survives_index_rebuild(project):
    write_entry(project, "closed", 1, "stuck")
    write_entry(project, "marked", 1, "stuck", "resolves: []\n")
    write_entry(project, "old-progress", 2, "progress")
    write_entry(project, "open", 3, "stuck")
    project.run_projects("log", "add", "progress", "After the upgrade")
    assert list_open_blockers(project) == ["open", "marked"]
    shutil.rmtree(project.store_directory.path / "cache")
    assert list_open_blockers(project) == ["open", "marked"]
    write_entry(project, "by-hand", 4, "progress", "resolves: open\n")
    write_entry(project, "plan-finish", 2, "finish", "plan: route\n")
    assert list_open_blockers(project) == ["marked"]
    write_entry(project, "old-finish", 2, "finish")
    assert list_open_blockers(project) == []


def test_import_preserves_blocker_state(project, sandbox):
    opencode_store = OpenCodeStore(sandbox, sandbox.root / "opencode")
    opencode_store.write_record(f"{PROJECT_ID}/project.json", name="shop", root=str(project.path))
    opencode_store.append_entry(PROJECT_ID, 1, "stuck", "Closed", blocker="b")
    opencode_store.append_entry(PROJECT_ID, 2, "progress", "Moved on")
    opencode_store.append_entry(PROJECT_ID, 3, "stuck", "Open", blocker="b")
    project.run_projects("import", "opencode", opencode_store.path)
    project.run_projects("log", "add", "progress", "Unrelated")
    assert list_open_blockers(project) == ["Open"]


def test_synced_finish_does_not_close_concurrent_blocker(project, sandbox):
    remote = sandbox.create_directory("remote")
    remote.run_git("init", "--bare")
    project.run_git("remote", "add", "origin", remote.path)
    project.run_git("push", "origin", "HEAD:refs/heads/main")
    add_blocker(project, "Seen")
    project.run_projects("sync", "origin", "--yes")
    clone = sandbox.create_directory("other")
    clone.run_git("clone", "-b", "main", remote.path, ".")
    clone_env = {"GIT_PROJECTS_HOME": str(sandbox.root / "other-store")}
    clone.run_projects("sync", "origin", "--yes", env=clone_env)
    clone.run_projects("log", "add", "stuck", "Unseen", "--blocker", "b", env=clone_env)
    project.run_projects("log", "add", "finish", "Done")
    project.run_projects("sync", "origin", "--yes")
    clone.run_projects("sync", "origin", "--yes", env=clone_env)
    assert [e["summary"] for e in clone.read_json("log", "--open", env=clone_env)] == ["Unseen"]


def test_report_until_shows_historical_blocker_state(project, sandbox):
    project.commit_file("tasks.md", TASKS)
    auth = project.create_stream("auth")
    blocker_id = add_blocker(auth, "No key", "--task", "1.1")
    for command in (("task", "done", "1.1"), ("task", "undo", "1.1")):
        sandbox.advance_clock(days=1)
        auth.run_projects(*command)
    sandbox.advance_clock(days=1)
    auth.commit_file("auth.py", "")
    project.run_projects("stream", "merge", "auth")
    for day, is_open in (("04", True), ("05", False), ("06", True), ("07", False)):
        options = ("--stream", "auth", "--since", "2027-01-01", "--until", f"2027-01-{day}")
        (section,) = project.read_json("report", *options)
        assert [(e["id"], e["open"]) for e in section["blockers"]] == [(blocker_id, is_open)]


def test_mcp_resolves_and_lists_blockers(project):
    key_id, legal_id = add_blocker(project, "No key"), add_blocker(project, "Legal")

    def append_progress(resolves):
        return call_tool(project, "worklog_append", type="progress", summary="x", resolves=resolves)

    assert f"Open blockers:\n- {legal_id} Legal\n- {key_id} No key\n" in append_progress([""]).text
    assert append_progress([1]).is_error
    assert "worklog_read (open: true)" in append_progress(["ffffffffffff"]).text
    assert f"Resolved blockers:\n- {key_id} No key\nOpen" in append_progress([key_id]).text
    output = call_tool(project, "worklog_read", open=True).text
    assert legal_id in output and key_id not in output
    assert "Open blockers" not in append_progress(legal_id[:7]).text
    assert list_open_blockers(project) == []


@async_test
async def test_board_resolves_selected_blocker(project):
    older_id, newer_id = add_blocker(project, "No key"), add_blocker(project, "Legal")
    async with open_board(project) as driver:
        await driver.wait_for_text(f"{newer_id} Legal")
        await driver.press("b", expected=["Resolve a blocker", older_id])
        await driver.press("enter", expected="What resolved it?")
        await driver.submit_text("Signed", expected=f"{older_id} No key")
    assert project.read_json("log", "--type", "progress")[0]["resolves"] == [newer_id]
    assert list_open_blockers(project) == ["No key"]


def test_read_cost_is_independent_of_resolved_blockers(project):
    scope = project.get_scope()
    add_log_entry(scope, "stuck", "Oldest", blocker="b")

    def count_sqlite_steps():
        steps = []
        scope.store.index.run_operation(lambda db: db.set_progress_handler(lambda: steps.append(1), 1))
        assert [entry.summary for entry in read.list_open_blockers(scope)] == ["Oldest"]
        return len(steps)

    baseline = count_sqlite_steps()
    blockers = [build_entry(scope, "stuck", "x") for _ in range(200)]
    resolution = build_entry(scope, "progress", "x", {"resolves": [e.id for e in blockers]})
    record_entries(scope.store, [*blockers, resolution])
    assert count_sqlite_steps() < 1.5 * baseline
