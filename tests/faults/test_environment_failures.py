"""A full disk, a read-only store, a corrupt index, a clock jump, the C locale, a broken pipe, a deleted cwd."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.forked import EXIT_UNSUPPORTED, fork_child, libc, linux_only, wait_for_child
from tests.support.sandbox import IS_LONG_RUN

READ_COMMANDS = [
    *(["status"], ["log"], ["recap"], ["search", "Acknowledged"], ["report"], ["line"], ["list"]),
    *(["plan", "show"], ["plan", "history"], ["task", "list"], ["stream", "list"]),
]
WRITE_COMMANDS = [
    ["log", "add", "note", "Later"],
    ["plan", "create", "Other", "-F", __file__],
    ["plan", "update", "--reason", "Why", "--title", "New"],
    ["task", "start", "1.2"],
    ["task", "done", "1.3"],
    ["stream", "new", "auth"],
]
_CLONE_NEWUSER, _CLONE_NEWNS = 0x10000000, 0x20000


def assert_error_with_hint(result):
    assert re.search(r"^error: .*\nhint: .*\n\Z", result.stderr, re.MULTILINE), result


def run_in_mount_namespace(run_scenario):
    """Call `run_scenario` in a child with a private mount namespace. This needs no privileges."""

    def unshare_and_run():
        uid, gid = os.getuid(), os.getgid()
        if libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS):
            return EXIT_UNSUPPORTED
        maps = {"setgroups": "deny", "uid_map": f"0 {uid} 1", "gid_map": f"0 {gid} 1"}
        try:
            for name, text in maps.items():
                with open(f"/proc/self/{name}", "w") as file:
                    file.write(text)
            subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        except OSError, subprocess.CalledProcessError:
            return EXIT_UNSUPPORTED
        return run_scenario()

    if (code := wait_for_child(fork_child(unshare_and_run))) == EXIT_UNSUPPORTED:
        pytest.skip("this system allows no user and mount namespaces")
    assert code == 0


def move_to_tmpfs(project, directory):
    backup_path = project.sandbox.root / "saved"
    project.run("cp", "-a", directory, backup_path)
    project.run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", directory)
    project.run("cp", "-a", f"{backup_path}/.", directory)


def fill_filesystem(directory):
    with suppress(OSError), open(directory / ".filler", "ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def assert_only_writes_fail(project, repair_store):
    """Assert that reads and commits succeed, and that writes fail until `repair_store` is called."""
    stderr = project.run("git", "commit", "--allow-empty", "-m", "Meanwhile\n\nTask: 1.1").stderr
    assert "is the commit with the tick" in stderr
    for arguments in READ_COMMANDS:
        project.run_projects(*arguments)
    assert "Acknowledged" in project.list_summaries()
    for arguments in WRITE_COMMANDS:
        assert_error_with_hint(project.run_projects(*arguments, code=1))
    repair_store()
    for arguments in WRITE_COMMANDS:
        project.run_projects(*arguments)
    assert {"Acknowledged", "Meanwhile", "Later"} <= set(project.list_summaries())
    assert [e["task"] for e in project.read_json("log", "--type", "task")] == ["1.3", "1.1"]
    project.run_projects("doctor")


@linux_only
@pytest.mark.parametrize("has_index", [True, False] if IS_LONG_RUN else [False])
def test_full_disk_fails_only_writes(project, sandbox, has_index):
    def run_scenario():
        if not has_index:
            shutil.rmtree(project.store_directory.path / "cache")
        move_to_tmpfs(project, sandbox.store)
        fill_filesystem(sandbox.store)
        assert_only_writes_fail(project, (sandbox.store / ".filler").unlink)

    project.run_projects("hooks", "install")
    run_in_mount_namespace(run_scenario)


@linux_only
@pytest.mark.parametrize("has_index", [True, False] if IS_LONG_RUN else [True])
def test_read_only_store_fails_only_writes(project, sandbox, has_index):
    def run_scenario():
        if not has_index:
            shutil.rmtree(project.store_directory.path / "cache")
        move_to_tmpfs(project, sandbox.store)
        project.run("mount", "-o", "remount,ro", sandbox.store)
        assert_only_writes_fail(project, lambda: project.run("mount", "-o", "remount,rw", sandbox.store))

    project.run_projects("hooks", "install")
    run_in_mount_namespace(run_scenario)


@linux_only
def test_tick_on_full_disk_preserves_task_file(project):
    def run_scenario():
        move_to_tmpfs(project, project.path / "specs")
        project.run_projects("task", "done", "1")
        fill_filesystem(project.path / "specs")
        assert_error_with_hint(project.run_projects("task", "done", "2", code=1))
        assert project.read_file("specs/tasks.md") == "- [x] 1 First\n- [ ] 2 Second\n"
        assert sorted(os.listdir(project.path / "specs")) == [".filler", "tasks.md"]

    project.write_file("specs/tasks.md", "- [ ] 1 First\n- [ ] 2 Second\n")
    project.run_projects("task", "use", "specs/tasks.md")
    run_in_mount_namespace(run_scenario)


def test_partial_write_leaves_files_unchanged(project):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    plan, tasks = project.read_json("plan", "show"), "- [ ] 1.1 Step\n" + "Notes\n" * 9000
    project.write_file("tasks.md", tasks)
    for arguments in (["plan", "update", "--reason", "Why", "-F", "tasks.md"], ["task", "done", "1.1"]):
        assert_error_with_hint(project.run_projects(*arguments, prepare=limit_file_size, code=1))
    assert (project.read_json("plan", "show"), project.read_file("tasks.md")) == (plan, tasks)
    assert project.run_git("status", "--porcelain") == " M tasks.md\n"


def test_corrupt_index_does_not_change_output(project, record_property):
    commands = (["log"], ["search", "Acknowledged"], ["plan", "list"], ["task", "list"], ["status"])
    expected = [project.read_json(*arguments) for arguments in commands]
    index, rng = project.store_directory.path / "cache/index.sqlite", random.Random(1)
    original_bytes = index.read_bytes()
    round_count = 100 if IS_LONG_RUN else 3
    for _ in range(round_count):
        offset = rng.randrange(len(original_bytes) // 4096) * 4096
        page = rng.choice([bytes(4096), rng.randbytes(4096)])
        index.write_bytes(original_bytes[:offset] + rng.choice([page + original_bytes[offset + 4096 :], b""]))
        assert [project.read_json(*arguments) for arguments in commands] == expected, offset
    record_property("figures", {"corrupt indexes": round_count})


def test_commands_tolerate_backward_clock_jump(project, sandbox):
    project.run_projects("task", "start", "1.1")
    project.run_projects("log", "add", "stuck", "Before", "--blocker", "No key")
    sandbox.advance_clock(days=-400)
    project.commit_file("a", "", "Earlier by the clock")
    project.run_projects("task", "done", "1.1")
    project.run_projects("task", "undo", "1.1")
    project.run_projects("task", "done", "1.1")
    project.run_projects("plan", "update", "--reason", "Back", "-F", "-", stdin="New route")
    for arguments in READ_COMMANDS:
        assert not re.search(r"(^|\s)-\d+ ?[smhd]", project.run_projects(*arguments).stdout), arguments
    assert {"Before", "Earlier by the clock"} <= set(project.list_summaries())
    assert len([e for e in project.read_json("log", "--type", "task") if not e.get("undone")]) == 1
    assert "New route" in project.run_projects("plan", "show").stdout
    assert len(project.read_json("plan", "history")) == 2


def test_broken_pipe_exits_without_error_message(project):
    def close_read_end():
        reader, writer = os.pipe()
        os.dup2(writer, 1)
        os.close(reader)

    for arguments in (*READ_COMMANDS, ["-h"], ["log", "--json"], ["log", "add", "note", "Unheard", "--json"]):
        result = project.run_projects(*arguments, prepare=close_read_end, code=None)
        assert result.returncode in (0, 1, 141) and "error" not in result.stderr, result
    assert "Unheard" in project.list_summaries()


def test_non_ascii_text_round_trips_in_c_locale(project):
    env = {"LC_ALL": "C", "LANG": None}

    def run_in_c_locale(directory, *arguments):
        return directory.run("git", "projects", *arguments, env=env).stdout

    project.commit_file("tasks.md", "- [ ] 1.1 Prüfen\n")
    run_in_c_locale(project, "stream", "new", "認証")
    run_in_c_locale(project / ".worktrees/認証", "log", "add", "note", "Größe 🎉")
    assert "Größe 🎉" in project.list_summaries("--stream", "認証")
    assert "Größe 🎉" in run_in_c_locale(project, "--stream", "認証", "log")
    assert "Prüfen" in run_in_c_locale(project / ".worktrees/認証", "line")


def test_deleted_working_directory_is_reported(project, sandbox):
    def delete_working_directory():
        os.chdir(deleted_path := sandbox.create_directory("deleted").path)
        deleted_path.rmdir()

    for arguments in (["status"], WRITE_COMMANDS[0], ["init"], ["doctor"], ["sync"]):
        stderr = project.run_expecting_error(*arguments, prepare=delete_working_directory)
        assert "the current directory has been deleted" in stderr, arguments
    for arguments in (*READ_COMMANDS, *WRITE_COMMANDS):
        if arguments != ["line"]:
            project.run_projects("--project", "shop", *arguments, prepare=delete_working_directory)
    assert "has been deleted" in project.run_projects("line", prepare=delete_working_directory).stderr
