"""Task file discovery for reads and for writes."""

import json
import shutil

import pytest

from gitprojects import notices
from gitprojects.board.model import create_project_handle
from gitprojects.board.poller import read_frames_once
from gitprojects.core.streams.overview import list_stream_overviews
from gitprojects.core.tasks import discovery, progress
from gitprojects.core.tasks.binding import bind_task_file, unbind_task_file
from gitprojects.core.tasks.discovery import require_writable_task_file
from gitprojects.core.tasks.operations import finish_tasks, start_task
from gitprojects.core.tasks.progress import find_display_file, get_progress
from gitprojects.core.tasks.trailers import resolve_message_tasks
from gitprojects.errors import ProjectsError
from tests.tools import require_tool

OPEN_TASKS = "- [ ] 1.1 Parse\n- [ ] 1.2 Rank\n- [ ] 1.3 Page\n"
ONE_TASK_DONE = OPEN_TASKS.replace("[ ]", "[x]", 1)
AUTH_FILE, CART_FILE, PAY_FILE = (f"openspec/changes/{name}/tasks.md" for name in ("auth", "cart", "pay"))


@pytest.fixture
def project_with_changes(project):
    project.write_file(AUTH_FILE, OPEN_TASKS)
    project.write_file(CART_FILE, OPEN_TASKS)
    project.run_git("add", ".")
    project.run_git("commit", "-m", "Propose")
    return project


def archive_change(directory, name):
    changes_directory = directory.path / "openspec/changes"
    (changes_directory / "archive").mkdir(exist_ok=True)
    (changes_directory / name).rename(changes_directory / f"archive/2027-01-04-{name}")


def assert_write_rejected(directory, expected_error):
    with pytest.raises(ProjectsError, match=expected_error):
        require_writable_task_file(directory.get_scope())


def test_single_candidate_is_found_at_any_depth(repo):
    repo.write_file(".gitignore", "build/\n")
    for file in ("build/tasks.md", "openspec/changes/archive/old/tasks.md", "templates/tasks.md"):
        repo.write_file(file, OPEN_TASKS)
    repo.write_file("TODO.md", "Nothing to tick\n")
    assert_write_rejected(repo, "no tasks.md or TODO.md")
    repo.write_file(f"apps/desktop/{AUTH_FILE}", ONE_TASK_DONE)

    task_list = (repo / "build").read_json("task", "list")
    assert (task_list["file"], task_list["done"], task_list["total"]) == (f"apps/desktop/{AUTH_FILE}", 1, 3)
    assert not repo.get_scope().project.is_registered


def test_stream_reports_task_file_only_in_main_checkout(project):
    stream = project.run_stream_new("auth")
    assert "write one" in stream.run_expecting_error("task")
    project.write_file("tasks.md", OPEN_TASKS)
    assert "hint: the main checkout has tasks.md; once" in stream.run_expecting_error("task")
    stderr = stream.run("git", "commit", "--allow-empty", "-m", "Work\n\nTask: 1.1").stderr
    assert "the main checkout has tasks.md" in stderr


def test_task_file_precedence_in_stream(project_with_changes):
    stream = project_with_changes.run_stream_new("auth")
    assert require_writable_task_file(stream.get_scope()) == AUTH_FILE
    stream.write_file(CART_FILE, ONE_TASK_DONE)
    assert require_writable_task_file(stream.get_scope()) == CART_FILE
    assert get_progress(stream.get_scope()).done == 1
    assert bind_task_file(stream.get_scope(), "AUTH") == require_writable_task_file(stream.get_scope()) == AUTH_FILE
    unbind_task_file(stream.get_scope())
    assert find_display_file(stream.get_scope()) == CART_FILE

    assert_write_rejected(project_with_changes, f"several task files could be meant: {AUTH_FILE}, {CART_FILE}$")
    project_with_changes.run_git("switch", "-c", "feature/cart")
    assert require_writable_task_file(project_with_changes.get_scope()) == CART_FILE
    assert get_progress(project_with_changes.get_scope()).done == 0


def test_heuristics_apply_to_reads_but_not_writes(project_with_changes):
    assert find_display_file(project_with_changes.get_scope()) is None
    project_with_changes.write_file(AUTH_FILE, OPEN_TASKS.replace("[ ]", "[x]"))
    assert find_display_file(project_with_changes.get_scope()) == CART_FILE
    project_with_changes.write_file("specs/001-pay/tasks.md", OPEN_TASKS)
    project_with_changes.write_file(".specify/feature.json", '{"feature_directory": "specs/001-pay"}')
    assert find_display_file(project_with_changes.get_scope()) == "specs/001-pay/tasks.md"
    assert_write_rejected(project_with_changes, "several task files")

    tasks, problems = resolve_message_tasks(project_with_changes.get_scope(), "Task: cart/1.1, 1.2\nTask: 1.3")
    assert [(file, task.id) for file, task in tasks] == [(CART_FILE, "1.1"), (CART_FILE, "1.2")]
    assert len(problems) == 1 and "task use" in problems[0]


def test_task_file_outside_checkout_is_rejected(project, sandbox):
    external_file = sandbox.create_directory("outside").write_file("tasks.md", OPEN_TASKS)
    stream_file = project.run_stream_new("other").write_file("tasks.md", OPEN_TASKS)
    (project.path / "tasks.md").symlink_to(external_file)
    (project.path / "linked").symlink_to(external_file.parent)
    for name in (str(external_file), str(stream_file), "linked/tasks.md", "tasks.md", ".git/config"):
        with pytest.raises(ProjectsError, match="leads outside this checkout"):
            bind_task_file(project.get_scope(), name)
    assert "leads outside this checkout" in project.run_expecting_error("task", "done", "1.1")
    assert external_file.read_text() == OPEN_TASKS


def test_discovery_handles_plain_directory_and_bare_repository(sandbox, monkeypatch):
    plain_directory = sandbox.create_directory("notes")
    plain_directory.run_projects("init")
    plain_directory.write_file("tasks/todo.md", "1. [ ] Buy milk\n2. [ ] Call\n")
    assert finish_tasks(plain_directory.get_scope(), ["2"]).changed[0].task.title == "Call"

    bare_repo = sandbox.create_directory("bare.git")
    bare_repo.run_git("init", "--bare")
    monkeypatch.setattr(notices, "post_warning", pytest.fail)
    assert get_progress(bare_repo.get_scope()) is None


@pytest.mark.parametrize("selection_method", ["use", "start", "done", "message", "diff", "diff-after-catch-up"])
def test_unqualified_id_never_resolves_to_another_change(project_with_changes, selection_method):
    if selection_method == "use":
        bind_task_file(project_with_changes.get_scope(), "auth")
    elif selection_method == "start":
        start_task(project_with_changes.get_scope(), "auth/1.1")
    elif selection_method == "done":
        finish_tasks(project_with_changes.get_scope(), ["auth/1.1"])
    elif selection_method == "message":
        project_with_changes.commit_file("a", "", "Parse\n\nTask: auth/1.1")
    else:
        project_with_changes.commit_file(AUTH_FILE, ONE_TASK_DONE)
    if selection_method == "diff-after-catch-up":
        project_with_changes.run_projects("task", "next", code=None)
        project_with_changes.commit_file(CART_FILE, f"{OPEN_TASKS}A remark\n")
    archive_change(project_with_changes, "auth")

    assert_write_rejected(project_with_changes, f"'{AUTH_FILE}' was archived or removed")
    assert finish_tasks(project_with_changes.get_scope(), ["cart/1.1"]).changed[0].file == CART_FILE


def test_archived_change_blocks_only_scopes_that_used_it(project_with_changes):
    auth = project_with_changes.run_stream_new("auth")
    archive_change(auth, "auth")
    assert_write_rejected(auth, "'openspec/changes/auth' was archived")

    project_with_changes.commit_file(AUTH_FILE, ONE_TASK_DONE)
    archive_change(project_with_changes, "auth")
    project_with_changes.run_git("add", "openspec")
    project_with_changes.run_git("commit", "-m", "Archive")
    assert require_writable_task_file(project_with_changes.run_stream_new("fresh").get_scope()) == CART_FILE


def test_removed_change_blocks_writes_only_on_its_branch(project):
    project.run_git("switch", "-c", "one")
    project.commit_file(AUTH_FILE, OPEN_TASKS)
    start_task(project.get_scope(), "1.1")
    shutil.rmtree((project.path / AUTH_FILE).parent)
    project.write_file(PAY_FILE, OPEN_TASKS)
    assert_write_rejected(project, "archived or removed")
    project.run_git("switch", "--force", "main")
    assert require_writable_task_file(project.get_scope()) == PAY_FILE


def test_progress_matches_openspec_across_change_lifecycle(project):
    program = require_tool("openspec")

    def run_openspec(*arguments):
        telemetry_env = {"OPENSPEC_TELEMETRY": 0, "DO_NOT_TRACK": 1}
        return project.run(program, *arguments, env=telemetry_env).stdout

    def assert_progress(name, done_count):
        [openspec_change] = json.loads(run_openspec("list", "--json"))["changes"]
        task_list = project.read_json("task", "list")
        assert task_list["file"] == f"openspec/changes/{openspec_change['name']}/tasks.md" == name
        assert (task_list["done"], task_list["total"]) == (done_count, 3)
        assert (openspec_change["completedTasks"], openspec_change["totalTasks"]) == (done_count, 3)

    run_openspec("init", "--tools", "none")
    run_openspec("new", "change", "auth")
    project.commit_file(AUTH_FILE, f"## 1. Work\n\n{OPEN_TASKS}", "Propose")
    assert_progress(AUTH_FILE, 0)
    first_commit = project.commit_file("a", "", "Parse and rank\n\nTasks: 1.1-1.2")
    assert_progress(AUTH_FILE, 2)
    second_commit = project.commit_file(AUTH_FILE, project.read_file(AUTH_FILE).replace("[ ]", "[x]"), "Page")
    assert_progress(AUTH_FILE, 3)
    status = project.read_json("status")
    assert (status["phase"], status["change"]) == ("apply", "auth")
    entries = {(e["task"], e["commit"]) for e in project.read_json("log", "--type", "task")}
    assert entries == {("1.1", first_commit), ("1.2", first_commit), ("1.3", second_commit)}

    run_openspec("archive", "auth", "--yes", "--skip-specs")
    status = project.read_json("status")
    assert (status["tasks"], status["phase"]) == (None, "none")
    run_openspec("new", "change", "cart")
    project.write_file(CART_FILE, OPEN_TASKS)
    project.run_git("add", ".")
    assert "was archived" in project.run("git", "commit", "-m", "Archive\n\nTask: 1.2").stderr
    assert_progress(CART_FILE, 0)
    project.run_projects("task", "use", "cart")
    project.commit_file("b", "", "Rank\n\nTask: 1.2")
    assert project.run_git("show", f"HEAD:{CART_FILE}") == OPEN_TASKS.replace("[ ] 1.2", "[x] 1.2")
    assert len(project.read_json("log", "--type", "task")) == 4


def get_list_progress(project):
    return {row.stream.id: row.progress for row in list_stream_overviews(project.get_scope().project)}


def get_board_progress(project):
    (frame,) = read_frames_once(create_project_handle(project.get_scope().project))
    return {row.id: row.progress for row in frame.rows}


@pytest.mark.parametrize("load_progress", [get_list_progress, get_board_progress])
def test_overview_repeats_discovery_only_in_dirty_worktrees(project, monkeypatch, load_progress):
    project.create_stream("clean")
    dirty_stream = project.create_stream("dirty")
    assert not any(load_progress(project).values())
    project.run_projects("log", "remove", project.read_json("log", "add", "note", "Scrub")["id"], "--yes")
    dirty_stream.write_file("docs/work/tasks.md", ONE_TASK_DONE)

    searched_ids, original_search = [], discovery.discover_display_file
    monkeypatch.setattr(progress, "_CACHE_TTL_SECONDS", 0)
    monkeypatch.setattr(
        progress, "discover_display_file", lambda s, root: searched_ids.append(s.id) or original_search(s, root)
    )
    assert load_progress(project)["dirty"].done == 1
    assert "dirty" in searched_ids and "clean" not in searched_ids
