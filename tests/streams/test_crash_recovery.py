"""Each command is killed before each of its write operations in turn, and then rerun."""

import os
import shutil
from itertools import count

import pytest

from gitprojects.core.doctor.run import run_doctor
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import list_projects
from gitprojects.core.projects import lifecycle
from gitprojects.core.streams.archive import archive_stream
from gitprojects.core.streams.caches import purge_expired_caches
from gitprojects.core.streams.delete import delete_stream
from gitprojects.core.streams.merge import merge_stream
from gitprojects.core.streams.prune import prune_stream
from gitprojects.core.streams.restore import restore_stream
from gitprojects.errors import ProjectsError
from gitprojects.store.entries import Query, find_entries
from tests.support.sandbox import IS_LONG_RUN
from tests.support.streams import create_project_without_hooks, get_project_and_stream, run_killed_at_step

KILL_STEP_INTERVAL = 1 if IS_LONG_RUN else 3


def iter_kill_points(sandbox, repo, operation):
    """Kill `operation` at successive steps and yield after each kill; reset `repo` and the store in between."""
    backup_paths = {repo.path: sandbox.root / "saved-repo", sandbox.store: sandbox.root / "saved-store"}
    for path, backup_path in backup_paths.items():
        shutil.copytree(path, backup_path, symlinks=True)
    for step in count(0, KILL_STEP_INTERVAL):
        if not run_killed_at_step(step, operation):
            assert step
            return
        yield
        for path, backup_path in backup_paths.items():
            shutil.rmtree(path)
            shutil.copytree(backup_path, path, symlinks=True)


def list_doctor_problems(repo):
    report = run_doctor(repo.get_scope().project, fix=False)
    return [problem.message for problem in report.problems if not problem.is_warning]


@pytest.fixture
def main(repo):
    create_project_without_hooks(repo).write_file("build/changes/auth/tasks.md", "- [ ] 1 Index\n")
    auth = repo.create_stream("auth", tasks="build/changes/auth")
    auth.write_file("build/changes/auth/tasks.md", "- [x] 1 Index\n")
    auth.write_file("node_modules/key", "key")
    auth.write_file("build/__pycache__/a.pyc", "bytecode")
    auth.commit_file("auth.py", "work")
    auth.write_file(".env", "KEY=mine")
    auth.write_file("build/notes", "notes")
    repo.commit_file("other.py", "")
    return repo


def assert_stream_intact(main):
    auth = main / ".worktrees/auth"
    assert (auth.read_file(".env"), auth.read_file("build/notes")) == ("KEY=mine", "notes")
    assert (auth.read_file("node_modules/key"), auth.read_file("build/__pycache__/a.pyc")) == ("key", "bytecode")
    assert auth.read_file("build/changes/auth/tasks.md") == "- [x] 1 Index\n"
    for name in ("key", "tasks.md"):
        copies = [*main.path.rglob(name), *main.sandbox.store.rglob(name)]
        assert len([path for path in copies if "task-backup" not in path.parts]) == 1, copies
    backup = main.store_directory.path / "local/streams/auth/task-backup/build/changes/auth/tasks.md"
    assert backup.is_file()
    assert auth.run_git("status", "--porcelain") == ""
    assert sorted(os.listdir(main.path / ".worktrees")) == [".gitignore", "auth"]
    assert list_doctor_problems(main) == []


def test_archive_recovers_from_kill(sandbox, main):
    for _ in iter_kill_points(sandbox, main, lambda: archive_stream(*get_project_and_stream(main))):
        if get_project_and_stream(main)[1].path:
            archive_stream(*get_project_and_stream(main))
        assert main.run_git("worktree", "list").count("\n") == 1
        restore_stream(*get_project_and_stream(main))
        assert_stream_intact(main)


def test_prune_resumes_after_failure(main, monkeypatch):
    def raise_disk_full(*_):
        raise OSError("the disk is full")

    main.run_git("merge", "--no-edit", "stream/auth")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(Project, "set_worktree", raise_disk_full)
        prune_stream(*get_project_and_stream(main))
    assert [(s["id"], s["archived"]) for s in main.read_json("stream", "prune")] == [("auth", True)]
    assert list_doctor_problems(main) == []


def test_restore_recovers_from_kill(sandbox, main):
    archive_stream(*get_project_and_stream(main))
    for _ in iter_kill_points(sandbox, main, lambda: restore_stream(*get_project_and_stream(main))):
        restore_stream(*get_project_and_stream(main))
        assert_stream_intact(main)


def test_merge_recovers_from_kill(sandbox, main):
    original_head = main.get_head()
    for _ in iter_kill_points(sandbox, main, lambda: merge_stream(*get_project_and_stream(main), squash=True)):
        if get_project_and_stream(main)[1].path:
            merge_stream(*get_project_and_stream(main), squash=True)
        core_project, stream = get_project_and_stream(main)
        assert (stream.status, stream.path) == ("archived", None)
        assert main.read_file("build/changes/auth/tasks.md") == "- [x] 1 Index\n"
        assert main.run_git("rev-parse", "HEAD~").strip() == original_head
        finish_entries = find_entries(core_project.store, Query(types=["finish"]))
        assert [entry.get("commit") for entry in finish_entries] == [main.get_head()] * 2  # entry and rollup


def test_merge_recovers_from_killed_git(main):
    auth = main / ".worktrees/auth"
    auth.run_git("mv", "README.md", "NOTES.md")
    auth.commit_file("zebra.py", "last")
    main.write_file(".git/index.lock", "")
    with pytest.raises(ProjectsError, match=r"index\.lock"):
        merge_stream(*get_project_and_stream(main))
    (main.path / ".git/index.lock").unlink()
    (main.path / "README.md").unlink()
    main.write_file("NOTES.md", "# Shop\n")
    main.write_file("auth.py", "the user's own")

    with pytest.raises(ProjectsError, match=r"auth\.py"):
        merge_stream(*get_project_and_stream(main))
    (main.path / "auth.py").unlink()
    merge_stream(*get_project_and_stream(main))

    assert (main.read_file("zebra.py"), main.run_git("status", "--porcelain")) == ("last", "")


def test_stream_deletion_recovers_from_kill(sandbox, main):
    archive_stream(*get_project_and_stream(main))
    for _ in iter_kill_points(sandbox, main, lambda: delete_stream(*get_project_and_stream(main))):
        if main.get_scope().store.list_stream_ids():
            delete_stream(*get_project_and_stream(main))
        assert run_doctor(main.get_scope().project, fix=True).is_healthy
        assert not [*sandbox.store.rglob(".env"), *sandbox.store.rglob("key")]


def test_cache_purge_recovers_from_kill(sandbox, main):
    archive_stream(*get_project_and_stream(main))
    sandbox.advance_clock(days=8)
    for _ in iter_kill_points(sandbox, main, lambda: purge_expired_caches(get_project_and_stream(main)[0])):
        purge_expired_caches(get_project_and_stream(main)[0])
        assert not [*sandbox.store.rglob("key"), *sandbox.store.rglob("cache*.json")]


def test_project_deletion_recovers_from_kill(sandbox, main):
    main.run_projects("hooks", "install")
    lifecycle.archive_project(main.get_scope().project)
    for _ in iter_kill_points(sandbox, main, lambda: lifecycle.delete_project(*list_projects())):
        for project in list_projects():
            lifecycle.delete_project(project)
        assert list_projects() == []
        assert "projects" not in main.read_file(".git/config")
        assert not (main.path / ".git/projects").exists()
        assert main.read_file(".worktrees/auth/.env") == "KEY=mine"
