"""Task files that were moved into a stream survive a failed move and a deleted worktree."""

import errno
import os
import shutil

import pytest

from gitprojects import filesystem
from gitprojects.errors import ProjectsError
from tests.streams.test_task_files import CHANGE_PATH, OPEN_TASKS, TASK_FILE, TICKED_TASKS, create_ticked_stream
from tests.support.streams import create_project_without_hooks

DESIGN_FILE = f"{CHANGE_PATH}/design.md"
UNTRACKED_FILE = "specs/001-auth/tasks.md"


@pytest.fixture
def main(repo):
    create_project_without_hooks(repo).commit_file(".gitignore", "openspec/\n")
    return repo


@pytest.mark.parametrize("file", [TASK_FILE, UNTRACKED_FILE], ids=["ignored", "untracked"])
def test_doctor_restores_task_files_of_deleted_worktree(main, file):
    auth = create_ticked_stream(main, file)
    shutil.rmtree(auth.path)

    main.run_projects("doctor", "--fix")

    assert (auth.read_file(file), auth.read_file(file.replace("tasks", "design"))) == (TICKED_TASKS, "Design")


@pytest.mark.parametrize("command", ["archive", "merge"])
@pytest.mark.parametrize("deletion", ["worktree", "git clean"])
def test_archive_and_merge_restore_deleted_task_files(main, command, deletion):
    auth = create_ticked_stream(main)
    if deletion == "worktree":
        shutil.rmtree(auth.path)
    else:
        auth.run_git("clean", "-xdff")

    main.run_projects("stream", command, "auth")

    assert (main.read_file(TASK_FILE), main.read_file(DESIGN_FILE)) == (TICKED_TASKS, "Design")
    assert not list(main.store_directory.path.rglob("design.md"))


def test_project_delete_restores_task_files_of_deleted_worktree(main):
    shutil.rmtree(create_ticked_stream(main).path)
    main.run_projects("project", "archive")
    main.run_projects("project", "delete", "--yes")
    assert main.read_file(TASK_FILE) == TICKED_TASKS


@pytest.mark.parametrize("directory", [CHANGE_PATH, "openspec/changes/archive/2027-01-01-auth"])
def test_committed_task_files_are_not_restored_from_backup(main, directory):
    auth = create_ticked_stream(main)
    os.renames(auth.path / CHANGE_PATH, auth.path / directory)
    auth.run_git("add", "-f", directory)
    auth.run_git("commit", "-m", "Add the change")

    assert main.read_json("stream", "archive", "auth")["returned"] == []
    assert not (main.path / CHANGE_PATH).exists()


def test_restore_recreates_task_file_backups(main):
    auth = create_ticked_stream(main)
    main.write_file(TASK_FILE, "- [ ] 9 Conflicting\n")
    main.run_projects("stream", "archive", "auth")
    main.run_projects("stream", "restore", "auth")
    shutil.rmtree(auth.path)

    main.run_projects("doctor", "--fix")

    assert (auth.read_file(TASK_FILE), auth.read_file(DESIGN_FILE)) == (TICKED_TASKS, "Design")


def test_failed_move_preserves_source_and_doctor_completes_it(main, monkeypatch):
    main.write_file(TASK_FILE, OPEN_TASKS)
    main.write_file(DESIGN_FILE, "Design")
    original_copy = filesystem.copy_file_atomically

    def fail_on_task_file(source, target, *, durable):
        if source.endswith("tasks.md"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), target)
        original_copy(source, target, durable=durable)

    with monkeypatch.context() as patch:
        patch.setattr(filesystem, "copy_file_atomically", fail_on_task_file)
        with pytest.raises(ProjectsError, match="the tasks were not moved"):
            main.create_stream("auth", tasks=CHANGE_PATH)

    assert (main.read_file(TASK_FILE), main.read_file(DESIGN_FILE)) == (OPEN_TASKS, "Design")
    main.write_file(DESIGN_FILE, "Edited")
    main.run_projects("doctor", "--fix")
    assert main.read_file(f".worktrees/auth/{DESIGN_FILE}") == "Edited"
    assert not (main.path / CHANGE_PATH).exists()


def test_named_pipe_in_change_is_not_moved(main):
    main.write_file(TASK_FILE, OPEN_TASKS)
    os.mkfifo(main.path / CHANGE_PATH / "pipe")
    assert main.run_stream_new("auth", "--tasks", CHANGE_PATH).read_file(TASK_FILE) == OPEN_TASKS
    assert os.listdir(main.path / CHANGE_PATH) == ["pipe"]


def test_pending_stream_reports_task_file_moved_to_another_stream(main):
    main.write_file(TASK_FILE, OPEN_TASKS)
    main.run_projects("stream", "new", "pending", "--pending", "--tasks", CHANGE_PATH)
    main.create_stream("auth", tasks=CHANGE_PATH)
    stderr = main.run_projects("stream", "switch", "pending").stderr
    assert f"no longer in {main.path}: {CHANGE_PATH}" in stderr


def test_ignored_change_is_found_by_name(main):
    main.write_file(TASK_FILE, OPEN_TASKS)
    assert main.run_stream_new("login", "--tasks", "auth").read_file(TASK_FILE) == OPEN_TASKS
