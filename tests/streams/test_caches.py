"""Caches are renamed out of an archived worktree, restored with it, and purged on expiry."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest

from gitprojects.core.streams import removal
from gitprojects.core.streams.archive import archive_stream
from gitprojects.core.streams.caches import format_size
from gitprojects.core.streams.preserved_files import list_preserved_files
from gitprojects.core.streams.restore import restore_stream
from gitprojects.git.run import GitError
from tests.support.board_driver import async_test, open_board
from tests.support.sandbox import Directory
from tests.support.streams import create_project_without_hooks, create_test_stream, get_project_and_stream

CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
SITE_PACKAGES = f"lib/python3.{sys.version_info.minor}/site-packages"


@pytest.fixture
def main(repo):
    create_project_without_hooks(repo).commit_file(".gitignore", ".env\ntarget\nnode_modules\n__pycache__/\n")
    return repo


@pytest.fixture
def other_file_system(sandbox):
    """Yield a temporary directory on a different file system than `sandbox.root`."""
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == sandbox.root.stat().st_dev:
        pytest.skip("needs a second file system at /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        yield Path(directory)


def create_stream_with_caches(main, name="auth"):
    stream = create_test_stream(main, name)
    stream.write_file("target/CACHEDIR.TAG", CACHE_TAG)
    stream.write_file("target/deploy/key.json", "key")
    stream.write_file("node_modules/a/index.js", "x" * 3072)
    return stream


def find_key_files(*directories):
    return [path for directory in directories for path in directory.rglob("key.json")]


def wait_until(predicate, timeout=30):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_caches_are_renamed_reported_and_restored_in_every_cycle(main):
    auth = create_stream_with_caches(main)
    inode = (auth.path / "target/deploy/key.json").stat().st_ino

    output = main.run_projects("stream", "archive", "auth").stdout

    assert "restore until 2027-01-11 09:00: node_modules/ (3.0 KB), target/ (47 B)\n" in output
    assert os.listdir(main.path / ".worktrees") == [".gitignore"]
    assert not find_key_files(main.path)
    assert "Restored caches: node_modules/" in main.run_projects("stream", "restore", "auth").stderr
    auth.write_file("target/deploy/key.json", "rotated")
    main.sandbox.advance_clock(days=5)
    first_cache, second_cache = main.read_json("stream", "archive", "auth")["caches"]
    assert (first_cache["path"], first_cache["size"], second_cache["path"]) == ("node_modules", 3072, "target")
    assert first_cache["expires"].startswith("2027-01-16T")
    main.sandbox.advance_clock(days=6)
    main.run_projects("stream", "restore", "auth")
    assert auth.read_file("target/deploy/key.json") == "rotated"
    assert (auth.path / "target/deploy/key.json").stat().st_ino == inode
    assert not find_key_files(main.sandbox.store)


@pytest.mark.parametrize("command", [("merge", "auth"), ("prune", "--yes")])
def test_merge_and_prune_report_caches_in_json(main, command):
    create_stream_with_caches(main).commit_file("auth.py", "")
    main.run_git("merge", "-q", "stream/auth")

    result = main.read_json("stream", *command)

    caches = (result[0] if command[0] == "prune" else result)["caches"]
    assert [cache["path"] for cache in caches] == ["node_modules", "target"]


def test_user_files_in_virtual_environment_survive_purge(main):
    auth = create_test_stream(main)
    user_files = ["bin/deploy.sh", "etc/settings.ini", "lib/helpers.py", "model.py"]
    for name in user_files:
        auth.write_file(f"scratch/{name}", name)
    for directory in ("scratch", ".venv"):
        auth.run(sys.executable, "-m", "venv", "--without-pip", directory)
        record = "../../../bin/tool,,\n../../../share/tool/data,,\ntool.py,,\n"
        auth.write_file(f"{directory}/{SITE_PACKAGES}/tool-1.dist-info/RECORD", record)
        for name in ("bin/tool", "share/tool/data", f"{SITE_PACKAGES}/tool.py", "__pycache__/m.pyc"):
            auth.write_file(f"{directory}/{name}", "")
        auth.write_file(f"{directory}/CACHEDIR.TAG", CACHE_TAG)  # as uv does

    archive_result = archive_stream(*get_project_and_stream(main))

    assert archive_result.preserved_files == [f"scratch/{name}" for name in (".gitignore", *user_files)]
    assert set(archive_result.caches.sizes) == {".venv", "scratch", "scratch/__pycache__"}
    restore_stream(*get_project_and_stream(main))
    for directory in ("scratch", ".venv"):
        auth.run(f"{auth.path}/{directory}/bin/python", "-c", "import tool")
    archive_stream(*get_project_and_stream(main))
    main.sandbox.advance_clock(days=7, seconds=1)
    restore_stream(*get_project_and_stream(main))
    assert [auth.read_file(f"scratch/{name}") for name in user_files] == user_files
    assert not (auth.path / "scratch/pyvenv.cfg").exists()
    assert not (auth.path / ".venv").exists()
    assert auth.run_git("status", "--porcelain") == ""
    assert not list(main.sandbox.store.rglob("tool.py"))


def test_any_command_purges_expired_caches_in_background(main):
    create_stream_with_caches(main).write_file(".env", "KEY=1")
    create_stream_with_caches(main, "later")
    archive_stream(*get_project_and_stream(main))
    main.sandbox.advance_clock(days=6, hours=23)
    archive_stream(*get_project_and_stream(main, "later"))
    assert len(find_key_files(main.sandbox.store)) == 2
    schedule_path = main.store_directory.path / "local/cache-purge.json"

    main.sandbox.advance_clock(hours=2)
    main.run_projects("status")

    wait_until(lambda: len(list(schedule_path.parent.glob("caches-*.json"))) == 1)
    assert len(find_key_files(main.sandbox.store)) == 1
    assert list_preserved_files(get_project_and_stream(main)[0], "auth") == [".env"]
    main.sandbox.advance_clock(days=7)
    main.run_projects("stream", "prune")
    assert not find_key_files(main.sandbox.store)
    assert not schedule_path.exists()


def test_drop_ignored_and_delete_remove_caches_immediately(main):
    for name in ("active", "archived", "deleted"):
        create_stream_with_caches(main, name)
    archive_stream(*get_project_and_stream(main, "archived"))
    archive_stream(*get_project_and_stream(main, "deleted"))

    for name in ("active", "archived"):
        output = main.run_projects("stream", "archive", name, "--drop-ignored").stdout
        assert "Deleted caches: node_modules/ (3.0 KB), target/ (47 B)\n" in output
    assert len(find_key_files(main.path, main.sandbox.root)) == 1
    assert "Caches: node_modules/" in main.run_projects("stream", "delete", "deleted", "--yes").stderr
    assert not find_key_files(main.path, main.sandbox.root)


@pytest.mark.parametrize("template", [None, "../worktrees/{slug}"])
def test_store_on_other_file_system_causes_no_copy(sandbox, other_file_system, template):
    sandbox.setenv("GIT_PROJECTS_HOME", str(other_file_system))
    main = create_project_without_hooks(sandbox.create_repository("parent/shop"))
    main.commit_file(".gitignore", "target\nnode_modules\n")
    if template:
        main.run_git("config", "projects.worktreeTemplate", template)
    auth = create_stream_with_caches(main)
    inode = (auth.path / "target/deploy/key.json").stat().st_ino

    archive_stream(*get_project_and_stream(main))

    assert [path.stat().st_ino for path in find_key_files(sandbox.root, other_file_system)] == [inode]
    assert main.run_git("status", "--porcelain") == ""
    (sandbox.root / "parent").rename(sandbox.root / "moved")
    main = Directory(sandbox, sandbox.root / "moved/shop")
    main.run_projects("stream", "restore", "auth")
    assert find_key_files(sandbox.root) == [Path(get_project_and_stream(main)[1].path, "target/deploy/key.json")]
    archive_stream(*get_project_and_stream(main))
    main.run_projects("project", "archive")
    main.run_projects("project", "delete", "shop", "--yes")
    assert not find_key_files(sandbox.root, other_file_system)


def test_caches_avoid_git_directory_in_docker_context(sandbox, other_file_system):
    sandbox.setenv("GIT_PROJECTS_HOME", str(other_file_system))
    main = create_project_without_hooks(sandbox.create_repository("shop"))
    main.commit_file(".gitignore", "target\nnode_modules\n")
    main.commit_file("Dockerfile", "FROM scratch\nCOPY . /app\n")
    main.commit_file(".dockerignore", ".worktrees\n")
    create_stream_with_caches(main)

    archive_stream(*get_project_and_stream(main))

    assert [path.relative_to(main.path).parts[0] for path in find_key_files(main.path)] == [".worktrees"]
    assert main.run_git("status", "--porcelain") == ""
    assert main.read_json("doctor", code=None)["ok"]


def test_restore_to_another_path_and_file_system(main, other_file_system):
    auth = create_stream_with_caches(main)
    auth.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    os.mkfifo(auth.path / "target/pipe")
    archive_stream(*get_project_and_stream(main))
    auth.write_file("unrelated", "")
    main.run_git("config", "projects.worktreeTemplate", f"{other_file_system}/{{slug}}")

    result = main.run_projects("stream", "restore", "auth")

    assert find_key_files(main.path, main.sandbox.root, other_file_system) == [
        other_file_system / "auth/target/deploy/key.json"
    ]
    assert (other_file_system / "auth/.venv/bin/python").is_symlink()
    assert f"scripts in .venv refer to the worktree's previous path, {auth.path}" in result.stderr


def test_restore_merges_into_existing_directory_without_overwriting(main):
    auth = create_stream_with_caches(main)
    archive_stream(*get_project_and_stream(main))
    external_directory = main.sandbox.create_directory("outside")
    hook = "#!/bin/sh\nmkdir target\necho new > target/CACHEDIR.TAG\n"
    hook += f"ln -s {external_directory.path} node_modules\n"
    main.write_file(".git/hooks/post-checkout", hook).chmod(0o755)

    result = main.run_projects("stream", "restore", "auth")

    assert "already has node_modules, target/CACHEDIR.TAG" in result.stderr
    assert (auth.read_file("target/deploy/key.json"), auth.read_file("target/CACHEDIR.TAG")) == ("key", "new\n")
    assert os.listdir(external_directory.path) == []
    assert len(list(main.sandbox.store.rglob("index.js"))) == 1


def test_symlinked_and_nested_caches_survive_archive(main):
    main.commit_file("src/app.py", "")
    shared_directory = main.sandbox.create_directory("shared")
    shared_directory.write_file("CACHEDIR.TAG", CACHE_TAG)
    auth = create_test_stream(main)
    (auth.path / "target").symlink_to(shared_directory.path)
    auth.write_file("src/__pycache__/app.pyc", "1")
    auth.write_file("node_modules/a/node_modules/b/__pycache__/b.pyc", "22")
    (auth.path / "node_modules/link").symlink_to(shared_directory.path)

    archive_result = archive_stream(*get_project_and_stream(main))

    assert archive_result.preserved_files == ["target"]
    assert set(archive_result.caches.sizes) == {"node_modules", "src/__pycache__"}
    restore_stream(*get_project_and_stream(main))
    assert auth.read_file("src/__pycache__/app.pyc") == "1"
    assert (auth.path / "node_modules/link").readlink() == shared_directory.path
    archive_stream(*get_project_and_stream(main))
    archive_stream(*get_project_and_stream(main), keep_ignored=False)
    assert os.listdir(shared_directory.path) == ["CACHEDIR.TAG"]


def test_read_only_directories_are_archived_restored_and_deleted(main):
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if prefix and (not shutil.which("setpriv") or main.run(*prefix, "true", code=None).returncode):
        pytest.skip("root ignores permissions, and setpriv cannot drop that capability")
    main.commit_file("src/app.py", "")
    auth = create_stream_with_caches(main)
    auth.write_file("src/__pycache__/app.pyc", "1")
    for name in ("target/deploy", "target", "src"):
        (auth.path / name).chmod(0o555)

    for subcommand in ("archive", "restore"):
        main.run(*prefix, "git", "projects", "stream", subcommand, "auth")

    assert (auth.read_file("target/deploy/key.json"), auth.read_file("src/__pycache__/app.pyc")) == ("key", "1")
    assert (auth.path / "target").stat().st_mode & 0o777 == 0o555
    main.run(*prefix, "git", "projects", "stream", "archive", "auth")
    main.run(*prefix, "git", "projects", "stream", "delete", "auth", "--yes")
    assert not find_key_files(main.path, main.sandbox.root)


def test_git_removal_error_rolls_back_archive(main, monkeypatch):
    def raise_git_error(*_arguments):
        raise GitError("refused")

    main.write_file("tasks.md", "- [ ] 1 Index\n")
    auth = main.create_stream("auth", tasks="tasks.md")
    auth.write_file("node_modules/key.json", "key")
    monkeypatch.setattr(removal, "remove_worktree", raise_git_error)

    with pytest.raises(GitError, match="refused"):
        archive_stream(*get_project_and_stream(main))

    assert find_key_files(main.path, main.sandbox.root) == [auth.path / "node_modules/key.json"]
    assert auth.read_file("tasks.md") == "- [ ] 1 Index\n"
    assert list_preserved_files(get_project_and_stream(main)[0], "auth") == []


def test_large_files_error_lists_caches(main):
    os.truncate(create_stream_with_caches(main).write_file(".env", ""), 51 * 1024 * 1024)
    message = main.run_expecting_error("stream", "archive", "auth")
    assert "dropping them also deletes the caches: node_modules/, target/" in message


@async_test
async def test_board_reports_caches_and_task_files(main):
    main.write_file("tasks.md", "- [ ] 1 Index\n")
    main.write_file("TODO.md", "- [ ] 1 Rank\n")
    main.create_stream("auth", tasks="tasks.md").write_file("node_modules/key.json", "key")
    async with open_board(main) as driver:
        await driver.run_command("go to auth")
        await driver.wait_until(lambda: driver.selected_name == "auth")
        await driver.press("a", "enter", expected=["Archived 'auth'", "(3 B)", "Returned to the main"])
        await driver.press("A", expected="archived by hand")
        await driver.press("d", expected="Caches: node_modules/ (3 B)")
        await driver.press("enter", "escape", expected="STREAM")
        await driver.press("n", expected="New stream")
        await driver.submit_text("Next", expected="Create a worktree?")
        await driver.press("enter", expected="Not now")
        await driver.press("escape", expected=["uncommitted task files stay", "task use"])


def test_format_size():
    sizes = [0, 1023, 1536, 300 * 1024**2, 2048 * 1024**3]
    assert list(map(format_size, sizes)) == ["0 B", "1023 B", "1.5 KB", "300 MB", "2048 GB"]
