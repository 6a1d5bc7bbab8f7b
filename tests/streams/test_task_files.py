"""Uncommitted task files move into a stream, and return to the main checkout when it ends."""

import shutil

import pytest

from gitprojects.core.streams import task_return
from gitprojects.core.streams.archive import archive_stream
from gitprojects.core.streams.preserved_files import list_preserved_files
from gitprojects.core.streams.restore import restore_stream
from tests.support.streams import create_project_without_hooks, get_project_and_stream

CHANGE_PATH = "openspec/changes/auth"
TASK_FILE = f"{CHANGE_PATH}/tasks.md"
OPEN_TASKS = "- [ ] 1.1 Index\n- [ ] 1.2 Rank\n"
TICKED_TASKS = OPEN_TASKS.replace("[ ]", "[x]", 1)


@pytest.fixture
def main(repo):
    create_project_without_hooks(repo).commit_file(".gitignore", ".env\nopenspec/\nnotes/\nTODO.md\nnode_modules/\n")
    return repo


def create_ticked_stream(main, file=TASK_FILE, argument=None):
    main.write_file(file, OPEN_TASKS)
    design_file = file.replace("tasks.md", "design.md")
    main.write_file(design_file, "Design")
    stream = main.create_stream("auth", tasks=argument or file)
    stream.commit_file("auth.py", "")
    stream.run_projects("task", "done", "1.1")
    assert not (main.path / file).exists()
    return stream


def delete_move_record(main):
    """Delete moved-tasks.json to simulate release 0.2.0, which did not write it."""
    (main.store_directory.path / "local/streams/auth/moved-tasks.json").unlink()


def run_hint(main, stderr):
    main.run("sh", "-c", stderr.split(", run: ")[1].splitlines()[0])


@pytest.mark.parametrize("directory", [CHANGE_PATH, "specs/001-auth"], ids=["ignored", "untracked"])
@pytest.mark.parametrize("command", ["merge auth", "merge auth --squash", "archive auth --drop-ignored", "prune --yes"])
def test_task_files_return_with_ticks(main, directory, command):
    auth = create_ticked_stream(main, f"{directory}/tasks.md")
    auth.write_file(f"{directory}/research/new.md", "New")
    if "prune" in command:
        main.run_git("merge", "-q", "stream/auth")

    output = main.run_projects("stream", *command.split()).stdout

    assert f"Returned to the main checkout: {directory}/design.md" in output
    contents = [main.read_file(f"{directory}/{name}") for name in ("tasks.md", "research/new.md")]
    assert contents == [TICKED_TASKS, "New"]
    assert list_preserved_files(get_project_and_stream(main)[0], "auth") == []


def test_other_untracked_files_block_merge(main):
    auth = create_ticked_stream(main, "specs/001-auth/tasks.md")
    main.run_projects("stream", "merge", "auth", "--keep")
    draft = auth.write_file("specs/draft.md", "")
    assert "untracked files: specs/draft.md\n" in main.run_expecting_error("stream", "merge", "auth")
    draft.unlink()
    auth.run_git("add", "specs")
    auth.run_git("commit", "-m", "Add the spec")
    auth.write_file("specs/001-auth/forgotten.md", "")
    assert "files: specs/001-auth/forgotten.md\n" in main.run_expecting_error("stream", "merge", "auth")


def test_restore_moves_current_task_files_into_stream(main):
    auth = create_ticked_stream(main)
    auth.write_file(".env", "KEY=1")
    result = main.read_json("stream", "archive", "auth")
    assert (result["kept"], result["returned"]) == ([".env"], [f"{CHANGE_PATH}/design.md", TASK_FILE])
    main.write_file(TASK_FILE, f"{TICKED_TASKS}- [ ] 1.3 Added\n")
    main.write_file(f"{CHANGE_PATH}/added.md", "Added")

    assert "warning" not in main.run_projects("stream", "restore", "auth").stderr

    assert not (main.path / CHANGE_PATH).exists()
    auth.run_projects("task", "done", "1.3")
    archive_stream(*get_project_and_stream(main))
    main.run_projects("stream", "delete", "auth", "--yes")
    assert main.read_file(TASK_FILE) == f"{TICKED_TASKS}- [x] 1.3 Added\n"
    assert main.read_file(f"{CHANGE_PATH}/added.md") == "Added"


def test_restore_reports_task_files_moved_to_other_stream(main):
    create_ticked_stream(main)
    archive_stream(*get_project_and_stream(main))
    second_stream = main.create_stream("second", tasks=TASK_FILE)
    stderr = main.run_projects("stream", "restore", "auth").stderr
    assert f"are no longer in {main.path}: {CHANGE_PATH}/design.md, {TASK_FILE}" in stderr
    assert second_stream.read_file(TASK_FILE) == TICKED_TASKS


def test_conflicting_file_in_main_checkout_is_not_overwritten(main):
    auth = create_ticked_stream(main)
    main.write_file(TASK_FILE, "- [ ] 1 Other\n")

    result = main.run_projects("stream", "merge", "auth", "--drop-ignored")

    with open(result.stderr.split("is kept at ")[1].splitlines()[0]) as preserved_file:
        assert preserved_file.read() == TICKED_TASKS
    assert f"no other copy:\n    {TASK_FILE}\n" in main.run_expecting_error("stream", "delete", "auth")
    restore_stream(*get_project_and_stream(main))
    assert (main.read_file(TASK_FILE), auth.read_file(TASK_FILE)) == ("- [ ] 1 Other\n", TICKED_TASKS)
    assert auth.read_file(f"{CHANGE_PATH}/design.md") == "Design"


def test_task_files_are_not_written_through_symlink(main):
    create_ticked_stream(main)
    external_directory = main.sandbox.create_directory("outside")
    shutil.rmtree(main.path / "openspec")
    (main.path / "openspec").symlink_to(external_directory.path)
    assert TASK_FILE in archive_stream(*get_project_and_stream(main)).preserved_files
    assert list(external_directory.path.iterdir()) == []


def test_archived_openspec_change_returns_to_main_checkout(main):
    auth = create_ticked_stream(main)
    destination = "openspec/changes/archive/2027-01-04-auth"
    (auth.path / destination).parent.mkdir()
    (auth.path / CHANGE_PATH).rename(auth.path / destination)
    archive_stream(*get_project_and_stream(main))
    assert main.read_file(f"{destination}/tasks.md") == TICKED_TASKS


@pytest.mark.parametrize(
    ("file", "argument"), [(TASK_FILE, CHANGE_PATH), ("notes/auth/tasks.md", "notes/auth"), ("notes/tasks.md", None)]
)
def test_stream_without_move_record_returns_task_files(main, file, argument):
    create_ticked_stream(main, file, argument)
    delete_move_record(main)
    archive_stream(*get_project_and_stream(main), keep_ignored=False)
    assert (main.read_file(file), main.read_file(file.replace("tasks", "design"))) == (TICKED_TASKS, "Design")


@pytest.mark.parametrize("kind", ["stream", "project"])
def test_delete_returns_files_preserved_by_earlier_release(main, monkeypatch, kind):
    create_ticked_stream(main)
    delete_move_record(main)
    with monkeypatch.context() as patch:
        patch.setattr(task_return, "return_task_files", lambda *_arguments: [])
        assert TASK_FILE in archive_stream(*get_project_and_stream(main)).preserved_files
    if kind == "project":
        main.run_projects("project", "archive")

    result = main.run_projects(
        kind, "delete", "auth" if kind == "stream" else get_project_and_stream(main)[0].id, "--yes"
    )

    assert "no other copy" not in result.stderr
    assert main.read_file(TASK_FILE) == TICKED_TASKS


@pytest.mark.parametrize(
    ("file", "is_staged"),
    [("specs/it's new/tasks.md", False), ("specs/a/tasks.md", True), (TASK_FILE, False), ("TODO.md", False)],
)
def test_stream_new_reports_new_task_file_and_hint_moves_it(main, file, is_staged):
    main.write_file(file, OPEN_TASKS)
    if is_staged:
        main.run_git("add", file)

    stderr = main.run_projects("stream", "new", "auth").stderr

    assert f"warning: uncommitted task files stay in the main checkout: {file}\n" in stderr
    run_hint(main, stderr)
    (main / ".worktrees/auth").run_projects("task", "done", "1.1")
    assert main.run_git("status", "--porcelain") == ""
    archive_stream(*get_project_and_stream(main))
    assert main.read_file(file) == TICKED_TASKS


@pytest.mark.parametrize("options", [(), ("--base", "release")])
def test_stream_new_reports_modified_task_file_and_hint_commits_it(main, options):
    main.commit_file("tasks.md", OPEN_TASKS)
    main.run_git("branch", "release")
    main.commit_file("unreleased.py", "")
    main.write_file("tasks.md", TICKED_TASKS)

    stderr = main.run_projects("stream", "new", "auth", *options).stderr

    assert "uncommitted edits to task files stay in the main checkout: tasks.md\n" in stderr
    run_hint(main, stderr)
    assert main.read_file(".worktrees/auth/tasks.md") == TICKED_TASKS
    assert (main.path / ".worktrees/auth/unreleased.py").exists() == (not options)


def test_pending_stream_reports_task_files_on_first_use(main):
    main.write_file("notes/checklist.md", OPEN_TASKS)
    main.run_projects("task", "use", "notes/checklist.md")
    main.run_projects("stream", "new", "auth", "--pending")
    assert "checkout: notes/checklist.md\n" in main.run_projects("stream", "switch", "auth").stderr


def test_stream_new_does_not_report_copied_or_irrelevant_task_files(main):
    main.commit_file(".worktreeinclude", "TODO.md\n")
    for name in ("TODO.md", TASK_FILE, "node_modules/a/TODO.md", "openspec/archive/a/tasks.md"):
        main.write_file(name, OPEN_TASKS)
    main.write_file("specs/finished/tasks.md", "- [x] 1 Done\n")
    main.write_file("docs/todo.md", "No checkboxes\n")
    for name, options in (("auth", ("--tasks", TASK_FILE)), ("second", ())):
        assert "stay in" not in main.run_projects("stream", "new", name, *options).stderr
