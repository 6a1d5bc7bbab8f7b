"""Destructive commands in a project that has several checkouts."""

import re
import shlex
import shutil

import pytest

from gitprojects.core.streams import caches
from gitprojects.core.streams.archive import archive_stream
from tests.support.board_driver import async_test, open_board
from tests.support.sandbox import Directory


@pytest.fixture
def original(sandbox):
    repository = sandbox.create_repository("disk/shop")
    repository.run_projects("init")
    repository.run_projects("log", "add", "note", "Original note")
    repository.create_stream("auth")
    return repository


@pytest.fixture
def copy(original, sandbox):
    """Return a copy of `original` in which no command has run yet."""
    return Directory(sandbox, shutil.copytree(original.path, sandbox.root / "copy", symlinks=True))


def run_hint(directory, stderr, pattern):
    """Run each quoted command in `stderr` that matches `pattern`, and confirm it."""
    commands = [command for command in re.findall(r"'(git [^']*)'", stderr) if re.search(pattern, command)]
    assert commands, stderr
    for command in commands:
        options = ["--yes"] if re.search("delete|detach", command) else []
        directory.run(*shlex.split(command), *options)


def assert_detached(checkout):
    assert "projects" not in checkout.read_file(".git/config")
    assert not list((checkout.path / ".git").rglob("projects*"))
    assert not (checkout.path / ".git/hooks/post-commit").exists()


def assert_intact(original):
    assert "Original note" in original.list_summaries()
    assert [project["root"] for project in original.read_json("list")] == [str(original.path)]
    assert {hook["state"] for hook in original.read_json("hooks", "status")} == {"active"}
    assert (original / ".worktrees/auth").read_json("status")["stream"]["id"] == "auth"


@pytest.mark.parametrize("directory", [".", ".worktrees/auth"])
@pytest.mark.parametrize(
    "arguments", [("archive",), ("delete", "--yes"), ("delete", "shop", "--yes"), ("detach", "--yes")], ids=" ".join
)
def test_destructive_command_in_copy_only_detaches(original, copy, directory, arguments):
    result = (copy / directory).read_json("project", *arguments)
    assert (result["action"], result["checkouts"]) == ("detached", [str(copy.path)])
    assert_detached(copy)
    assert_intact(original)


def test_repeated_delete_in_detached_copy_changes_nothing(original, copy):
    original.run_projects("project", "archive")
    assert "not confirmed" in copy.run_expecting_error("--project", "shop", "project", "delete")
    assert copy.read_json("project", "delete", "shop", "--yes")["action"] == "detached"
    for directory in (copy, copy / ".worktrees/auth"):
        assert directory.read_json("project", "delete", "shop", "--yes")["action"] == "unchanged"
    original.run_projects("project", "restore")
    assert_intact(original)


def test_detached_clone_keeps_streams_and_can_be_reattached(original, sandbox):
    original.run_git("clone", ".", sandbox.root / "clone")
    clone = sandbox.create_directory("clone")
    clone.run_git("config", "projects.id", original.store_directory.path.name)
    stream = clone.run_stream_new("search")
    clone.run_projects("hooks", "uninstall")
    stream.commit_file("search.py", "", "Unlogged commit")
    stream.write_file("draft.py", "work")

    result = stream.run_projects("project", "archive")
    assert "Detached" in result.stdout
    assert f"The worktree {stream.path} stays" in result.stderr
    assert_detached(clone)
    assert stream.run_git("status", "--porcelain") == "?? draft.py\n"
    assert "Unlogged commit" in original.list_summaries("--stream", "search")

    run_hint(clone, result.stderr, "projects.id|init")
    stream.run_projects("stream", "adopt")
    assert stream.read_json("status")["stream"]["id"] == "search"
    assert_intact(original)


@pytest.mark.parametrize("directory", ["disk/shop", "elsewhere"])
def test_deleting_shared_project_requires_all_checkouts(original, copy, sandbox, directory):
    copy.run_projects("status")
    caller = sandbox.create_directory(directory)
    roots = [str(original.path), str(copy.path)]
    assert caller.read_json("project", "archive", "shop")["checkouts"] == roots
    stderr = caller.run_expecting_error("project", "delete", "shop", "--yes")
    confirmation = caller.run_expecting_error("project", "delete", "shop", "--all-checkouts")
    assert all(f"  {root}\n" in confirmation for root in roots)
    assert "Original note" in copy.list_summaries()

    run_hint(caller, stderr, "--all-checkouts")
    assert_detached(original)
    assert_detached(copy)
    assert caller.read_json("list", "--all") == []


def test_all_checkouts_works_from_copy(original, copy):
    stderr = copy.run_expecting_error("project", "delete", "--all-checkouts", "--yes")
    run_hint(copy, stderr, "archive")
    result = copy.read_json("project", "delete", "--all-checkouts", "--yes")
    assert (result["action"], len(result["checkouts"])) == ("deleted", 2)
    assert_detached(original)


def test_detach_accepts_original_and_rejects_last_checkout(original, copy, sandbox):
    assert "only checkout" in original.run_expecting_error("project", "detach", "--yes")
    assert "not in a git checkout" in sandbox.create_directory("away").run_expecting_error("project", "detach", "shop")
    copy.run_projects("status")
    original.run_projects("project", "detach", "--yes")
    assert_detached(original)
    assert "Original note" in copy.list_summaries()
    assert copy.read_json("project", "archive")["action"] == "archived"


@pytest.mark.parametrize("is_recorded", [True, False])
def test_copy_preserves_project_of_unmounted_original(original, copy, sandbox, is_recorded):
    if is_recorded:
        copy.run_projects("status")
    (sandbox.root / "disk").rename(sandbox.root / "unmounted")
    if is_recorded:
        assert "(missing)" in copy.run_projects("project", "delete", "--yes").stderr
    else:
        assert "several checkouts" in copy.run_expecting_error("project", "delete", "--yes")
        run_hint(copy, copy.run_expecting_error("project", "archive"), "detach")
    assert_detached(copy)
    (sandbox.root / "unmounted").rename(sandbox.root / "disk")
    assert_intact(original)


def test_doctor_restores_record_of_moved_original(original, copy, sandbox):
    moved_repo = Directory(sandbox, original.path.rename(sandbox.root / "moved"))
    copy.run_projects("status")
    moved_repo.run_projects("doctor", "--fix")
    assert copy.read_json("project", "archive")["action"] == "detached"
    assert_intact(moved_repo)


def test_renamed_repository_remains_original(original, sandbox):
    moved_repo = Directory(sandbox, original.path.rename(sandbox.root / "moved"))
    assert moved_repo.read_json("project", "archive")["action"] == "archived"
    assert moved_repo.read_json("project", "delete", "--yes")["action"] == "deleted"


def test_detach_preserves_caches_of_archived_stream(original, copy, monkeypatch):
    # The git directory contains the caches when the store is on another file system.
    state_directory = copy.path / ".git/projects"
    monkeypatch.setattr(caches, "_iter_candidate_parents", lambda *_: [str(state_directory)])
    copy.commit_file(".gitignore", "node_modules\n")
    copy.run_stream_new("search").write_file("node_modules/patched.js", "patch")
    scope = copy.get_scope("search")
    archive_stream(scope.project, scope.stream)

    copy.run_projects("project", "detach", "--yes")
    assert [path.read_text() for path in state_directory.rglob("patched.js")] == ["patch"]
    assert len(list(state_directory.iterdir())) == 1


def test_missing_directory_id_is_recorded_before_rename(original, sandbox):
    with original.get_scope().project.edit_checkout() as record:
        del record["directory_id"]
    original.run_projects("status")
    moved_repo = Directory(sandbox, original.path.rename(sandbox.root / "moved"))
    assert moved_repo.read_json("project", "archive")["action"] == "archived"


def test_pause_in_copy_does_not_pause_original(original, copy):
    assert "this checkout only" in copy.run_projects("project", "pause").stdout
    copy.commit_file("a", "", "Paused in the copy")
    original.commit_file("b", "", "Logged in the original")
    copy.run_projects("project", "resume")
    original.run_projects("project", "pause")
    copy.commit_file("c", "", "Paused everywhere")
    run_hint(copy, copy.run_expecting_error("project", "resume"), "resume")
    copy.commit_file("d", "", "Resumed")
    assert copy.list_summaries("--type", "commit") == ["Resumed", "Logged in the original"]


def test_copy_deletes_only_streams_it_created(original, copy):
    original.run_projects("stream", "archive", "auth")
    copy.run_stream_new("search")
    copy.run_projects("stream", "archive", "search")
    copy.run_projects("stream", "delete", "search", "--yes")
    stderr = copy.run_expecting_error("stream", "delete", "auth", "--yes")
    assert original.get_scope().store.list_stream_ids() == ["auth"]
    run_hint(copy, stderr, "delete")
    assert original.get_scope().store.list_stream_ids() == []


def test_uninstall_in_copied_worktree_preserves_original_hooks(original, copy, sandbox):
    (copy / ".worktrees/auth").run_projects("hooks", "uninstall")
    assert {hook["state"] for hook in copy.read_json("hooks", "status")} != {"active"}
    shutil.copytree(original.path / ".worktrees/auth", sandbox.root / "stray")
    for arguments in (("hooks", "uninstall"), ("project", "archive")):
        assert "was copied or moved" in sandbox.create_directory("stray").run_expecting_error(*arguments)
    assert_intact(original)


def test_doctor_in_copy_preserves_worktrees_of_unmounted_original(original, sandbox):
    original.run_git("worktree", "add", "--detach", sandbox.root / "external")
    copy = Directory(sandbox, shutil.copytree(original.path, sandbox.root / "copy", symlinks=True))
    copy.run_projects("status")
    gitfile = sandbox.create_directory("external").read_file(".git")
    (sandbox.root / "disk").rename(sandbox.root / "unmounted")
    copy.run_projects("doctor", "--fix", code=None)
    assert sandbox.create_directory("external").read_file(".git") == gitfile


@async_test
async def test_board_detaches_copy(original, copy):
    async with open_board(copy) as driver:
        await driver.press("g", "a", expected="Detach this checkout")
        await driver.press("down", "enter")
        await driver.wait_until(lambda: "projects" not in copy.read_file(".git/config"))
    assert_detached(copy)
    assert_intact(original)


def test_copy_sharing_git_directory_does_not_replace_original(sandbox):
    original = sandbox.create_repository("shop", f"--separate-git-dir={sandbox.root / 'shop.git'}")
    original.run_projects("init")
    auth = original.run_stream_new("auth")
    copy = Directory(sandbox, shutil.copytree(original.path, sandbox.root / "copy", symlinks=True))

    for command in ("stream new search", "stream archive auth", "project archive"):
        assert "was copied or moved" in copy.run_expecting_error(*command.split())
    copy.run_projects("init")
    copy.run_projects("doctor", "--fix")

    assert [project["root"] for project in original.read_json("list")] == [str(original.path)]
    assert [stream["path"] for stream in original.read_json("stream", "list")] == [str(auth.path)]
    shutil.rmtree(original.path)
    assert copy.run_stream_new("search").path == copy.path / ".worktrees/search"


@pytest.mark.parametrize("command", ["archive auth", "merge auth", "merge auth --keep"])
def test_copied_worktree_cannot_archive_or_merge_original_stream(original, copy, command):
    auth = original / ".worktrees/auth"
    auth.commit_file("auth.py", "")

    stderr = (copy / ".worktrees/auth").run_expecting_error("stream", *command.split())

    assert "was copied or moved" in stderr
    assert auth.path.is_dir()
    assert not (original.path / "auth.py").exists()
