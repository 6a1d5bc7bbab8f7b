"""Archiving, restoring and deleting a stream without data loss."""

import os
import shutil

import pytest

from gitprojects.core.plans.edit import create_plan
from gitprojects.core.sessions.ownership import claim_session
from gitprojects.core.streams import archive
from gitprojects.core.streams.archive import ConfirmationRequiredError, archive_stream
from gitprojects.core.streams.create import create_stream
from gitprojects.core.streams.preserved_files import list_preserved_files
from gitprojects.core.streams.removal_checks import UnsafeOperationError
from gitprojects.core.streams.restore import restore_stream
from gitprojects.core.streams.workspace import ensure_stream_directory
from gitprojects.errors import ProjectsError
from gitprojects.store.activity import edit_activity
from tests.support.sandbox import Directory
from tests.support.streams import create_project_without_hooks, create_test_stream, get_project_and_stream

CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


@pytest.fixture
def main(repo):
    return create_project_without_hooks(repo)


def hide_untracked_file(auth):
    auth.run_git("config", "status.showUntrackedFiles", "no")
    auth.write_file("draft.py", "work")


def build_hidden_edit_setup(flag):
    def apply_edit(auth):
        auth.run_git("update-index", flag, "README.md")
        auth.write_file("README.md", "work")

    return apply_edit


def build_nested_repository_setup(path):
    return lambda auth: auth.run_git("init", "-q", path)


def add_nested_worktree(auth):
    auth.run_git("worktree", "add", "-q", "--detach", ".worktrees/inner")
    auth.write_file(".worktrees/inner/draft.py", "work")


def interrupt_rebase(auth):
    auth.commit_file("a.py", "1")
    auth.write_file("a.py", "work that only the autostash has")
    auth.run_git("rebase", "--autostash", "--exec", "false", "main", code=1)


def interrupt_merge(auth):
    other_commit = auth.run_git("commit-tree", "-p", "HEAD", "-m", "Other", "HEAD^{tree}").strip()
    auth.run_git("merge", "--no-ff", "--no-commit", other_commit)


def commit_on_detached_head(auth):
    auth.run_git("switch", "-q", "--detach")
    auth.commit_file("a.py", "work")


def create_unreachable_commit(auth):
    commit_on_detached_head(auth)
    auth.run_git("switch", "-q", "stream/auth")


def write_submodule_file(auth):
    auth.run_git("update-index", "--add", "--cacheinfo", f"160000,{auth.get_head()},vendor")
    auth.run_git("commit", "-qm", "Add a submodule")
    auth.write_file("vendor/draft.py", "work")


DATA_LOSS_SETUPS = {
    "untracked files: draft.py": hide_untracked_file,
    "assume-unchanged or skip-worktree: README.md": build_hidden_edit_setup("--assume-unchanged"),
    "skip-worktree: README.md": build_hidden_edit_setup("--skip-worktree"),
    "another repository or worktree: build/lib": build_nested_repository_setup("build/lib"),
    "another repository or worktree: node_modules/a": build_nested_repository_setup("node_modules/a"),
    "another repository or worktree: .worktrees/inner": add_nested_worktree,
    "'git rebase' is in progress": interrupt_rebase,
    "'git merge' is in progress": interrupt_merge,
    "'git bisect' is in progress": lambda auth: auth.run_git("bisect", "start"),
    "only in this worktree: refs/worktree/mine": lambda auth: auth.run_git("update-ref", "refs/worktree/mine", "HEAD"),
    "detached HEAD that are on no branch": commit_on_detached_head,
    "commits from a detached HEAD": create_unreachable_commit,
    "files in a submodule's directory: vendor": write_submodule_file,
}


@pytest.mark.parametrize("cause", DATA_LOSS_SETUPS)
def test_archive_rejects_state_that_git_would_silently_delete(repo, cause):
    auth = create_test_stream(create_project_without_hooks(repo))
    DATA_LOSS_SETUPS[cause](auth)

    with pytest.raises(UnsafeOperationError) as exc_info:
        archive_stream(*get_project_and_stream(repo))

    assert cause in str(exc_info.value)
    assert get_project_and_stream(repo)[1].is_active and auth.path.is_dir()
    repo.run_git("worktree", "remove", auth.path)
    assert not auth.path.exists()


def test_archive_error_lists_all_causes_and_changes_nothing(main):
    auth = create_test_stream(main)
    auth.write_file("README.md", "edited")
    auth.write_file("draft.py", "")
    auth.write_file(".env", "KEY=1")
    main.run_git("worktree", "lock", auth.path)
    scope = claim_session(auth.get_scope(), "s1", "claude")
    with edit_activity(scope.store, "auth", "s1") as activity:
        activity["state"] = "running"

    message = main.run_expecting_error("stream", "archive", "auth")

    assert message.split("hint:")[0] == (
        "error: cannot archive 'auth':\n"
        "  an agent session is live in it: claude s1\n"
        "  its worktree is locked\n"
        "  it has uncommitted changes: README.md\n"
        "  it has untracked files: draft.py\n"
    )
    assert auth.read_file(".env") == "KEY=1"
    assert "full name" in main.run_expecting_error("stream", "archive", "au")


def test_idle_session_blocks_archive_until_ended(main):
    auth = create_test_stream(main)
    scope = claim_session(auth.get_scope(), "s1", "claude")
    with pytest.raises(UnsafeOperationError, match="though idle: claude s1") as exc_info:
        archive_stream(*get_project_and_stream(main))
    assert "--end-sessions" in exc_info.value.hint

    with edit_activity(scope.store, "auth", claim_session(scope, "s2", "codex").session) as activity:
        activity["state"] = "running"
    message = main.run_expecting_error("stream", "archive", "auth", "--end-sessions")
    assert message.startswith("error: cannot archive 'auth': an agent session is live in it: codex")

    main.sandbox.advance_clock(hours=2)  # the running session becomes stale
    assert archive_stream(*get_project_and_stream(main)).removed_path == str(auth.path)


def test_stream_archived_remotely_stays_usable(main):
    auth = create_test_stream(main)
    auth.write_file("draft.py", "")
    auth.get_scope().update({"status": "archived", "archive_reason": "Done there"})

    assert "archived on another machine" in main.run_projects("stream", "list").stdout
    assert ensure_stream_directory(*get_project_and_stream(main)) == str(auth.path)
    with pytest.raises(UnsafeOperationError, match="untracked files"):
        archive_stream(*get_project_and_stream(main))
    moved_path = auth.path.rename(auth.path.with_name("moved-by-hand"))
    with pytest.raises(UnsafeOperationError, match="moved-by-hand, and would be disconnected"):
        archive_stream(*get_project_and_stream(main))
    moved_path.rename(auth.path)
    assert not restore_stream(*get_project_and_stream(main)).is_archived_remotely

    (auth.path / "draft.py").unlink()
    auth.get_scope().update({"status": "archived", "archive_reason": "Done there"})
    stream = archive_stream(*get_project_and_stream(main)).stream
    assert (stream.status, stream.record["archive_reason"]) == ("archived", "Done there")


def test_archive_preserves_ignored_files_except_caches(main):
    main.commit_file(".worktreeinclude", ".env\n")
    main.commit_file("api/app.py", "")
    main.write_file(".env", "KEY=main")
    auth = create_test_stream(main)
    commit = auth.commit_file("auth.py", "", "Add auth")
    auth.run_git("update-index", "--assume-unchanged", "README.md")  # unmodified, so it must not block
    for name, content in {
        ".env": "KEY=mine",
        "api/pyvenv.cfg": "",  # a virtual environment in a source directory
        "api/.gitignore": "*",
        "api/.env": "KEY=api",
        "build/notes\n.txt": "notes",
        "build/__pycache__/a.pyc": "",
        "build/target/CACHEDIR.TAG": CACHE_TAG,
        "build/target/.git": "",
        "build/fake/CACHEDIR.TAG": "not the signature",
        "node_modules/a/index.js": "",
        ".venv/pyvenv.cfg": "",
        ".venv/.gitignore": "*",
        ".venv/lib/a.py": "",
    }.items():
        auth.write_file(name, content)
    (auth.path / ".env").chmod(0o600)
    (auth.path / "build/link").symlink_to(main.path / "api")
    (auth.path / "node_modules/a").chmod(0o555)
    (auth.path / "build/database").mkdir(0o700)
    (auth.path / "build/database/empty").mkdir()

    result = auth.run_projects("stream", "archive", "--reason", "Later")

    assert f"cd {main.path}" in result.stderr
    assert os.listdir(main.path / ".worktrees") == [".gitignore"]
    assert main.run_git("rev-parse", "stream/auth").strip() == commit
    core_project, stream = get_project_and_stream(main)
    assert (stream.status, stream.record["archive_reason"]) == ("archived", "Later")
    assert stream.record["archived"].startswith("2027-01-04T")
    assert list_preserved_files(core_project, "auth") == [
        *(".env", "api/.env", "api/.gitignore", "api/pyvenv.cfg"),
        *("build/fake/CACHEDIR.TAG", "build/link", "build/notes\n.txt"),
    ]
    # No hook ran, so only the catch-up before the removal can have logged it.
    assert commit in [entry["commit"] for entry in main.read_json("--stream", "auth", "log")]

    main.run_git("branch", "-D", "stream/auth")
    main.run_projects("stream", "restore", "auth")

    assert auth.get_head() == commit
    assert (auth.read_file(".env"), auth.read_file("build/notes\n.txt")) == ("KEY=mine", "notes")
    assert (auth.path / ".env").stat().st_mode & 0o777 == 0o600
    assert (auth.path / "build/link").is_symlink()
    assert (auth.path / "build/database").stat().st_mode & 0o777 == 0o700
    assert (auth.path / "build/database/empty").is_dir()
    assert list_preserved_files(core_project, "auth") == []
    assert "is not archived" in main.run_expecting_error("stream", "restore", "auth")


def test_restore_and_archive_never_overwrite_files(main):
    auth = create_test_stream(main)
    auth.write_file(".env", "first")
    auth.write_file("build/a", "kept")
    archive_stream(*get_project_and_stream(main))
    external_directory = main.sandbox.create_directory("outside")
    main.run_git("switch", "-q", "stream/auth")
    main.write_file(".env", "tracked now")
    (main.path / "build").symlink_to(external_directory.path)
    main.run_git("add", "-f", ".env", "build")
    main.run_git("commit", "-qm", "Track them")
    main.run_git("switch", "-q", "main")

    restore_stream(*get_project_and_stream(main))

    assert auth.read_file(".env") == "tracked now"
    assert os.listdir(external_directory.path) == []
    auth.run_git("rm", "-q", "--cached", ".env")
    auth.run_git("commit", "-qm", "Ignore it again")
    archive_stream(*get_project_and_stream(main))
    preserved_directory = main.store_directory / "local/streams/auth/kept"
    assert (preserved_directory.read_file("1/.env"), preserved_directory.read_file("2/.env")) == (
        "first",
        "tracked now",
    )


def test_large_ignored_files_require_explicit_option(main, monkeypatch):
    auth = create_test_stream(main)
    os.truncate(auth.write_file("build/model.bin", ""), 51 * 1024 * 1024)

    assert main.run_expecting_error("stream", "archive", "auth") == (
        "error: 'auth' has 51 MB of ignored files outside cache directories: build/\n"
        "hint: choose with --keep-ignored or --drop-ignored\n"
    )
    monkeypatch.setattr(archive, "CONFIRMATION_THRESHOLD_BYTES", 3)
    auth.write_file("build/model.bin", "four")
    with pytest.raises(ConfirmationRequiredError):
        archive_stream(*get_project_and_stream(main))
    assert archive_stream(*get_project_and_stream(main), keep_ignored=True).preserved_files == ["build/model.bin"]
    restore_stream(*get_project_and_stream(main))
    assert archive_stream(*get_project_and_stream(main), keep_ignored=False).preserved_files == []
    assert list_preserved_files(get_project_and_stream(main)[0], "auth") == []


def test_file_created_after_checks_aborts_removal(main, monkeypatch):
    auth = create_test_stream(main)
    monkeypatch.setattr(archive, "check_removable", lambda *_: auth.write_file("late.py", "work"))

    with pytest.raises(UnsafeOperationError, match=r"late\.py"):
        archive_stream(*get_project_and_stream(main))

    assert auth.run_git("status", "--porcelain") == "?? late.py\n"
    assert f"worktree {auth.path}\n" in main.run_git("worktree", "list", "--porcelain")


def test_archive_handles_shared_pending_moved_and_missing(main):
    core_project = main.get_scope().project
    for workspace in ("shared", "pending"):
        create_stream(core_project, workspace, workspace=workspace)
        assert archive_stream(*get_project_and_stream(main, workspace)).removed_path is None
        assert restore_stream(*get_project_and_stream(main, workspace)).workspace == workspace
    assert main.read_file("README.md") == "# Shop\n"

    moved_path = main.sandbox.root / "moved"
    main.run_git("worktree", "move", create_test_stream(main, "moved").path, moved_path)
    assert archive_stream(*get_project_and_stream(main, "moved")).removed_path == str(moved_path)
    assert restore_stream(*get_project_and_stream(main, "moved")).directory == str(moved_path)

    auth = create_test_stream(main)
    commit_on_detached_head(auth)
    commit = auth.get_head()
    shutil.rmtree(auth.path)
    with pytest.raises(UnsafeOperationError, match=commit[:12]):
        archive_stream(*get_project_and_stream(main))
    main.run_git("branch", "saved", commit)
    archive_stream(*get_project_and_stream(main))
    assert main.run_git("worktree", "list").count("\n") == 2


def test_archive_in_copy_rejects_original_worktree(main):
    auth = create_test_stream(main)
    copy = Directory(main.sandbox, shutil.copytree(main.path, main.sandbox.root / "copy", symlinks=True))

    with pytest.raises(ProjectsError, match="belongs to another copy"):
        archive_stream(*get_project_and_stream(copy))

    assert auth.get_scope().stream.is_active


def test_rename_pin_and_delete(main):
    auth = create_test_stream(main)
    create_test_stream(main, "other")
    auth.commit_file("auth.py", "")
    auth.write_file(".env", "KEY=1")
    auth.run_projects("stream", "rename", "Log in")
    auth.run_projects("stream", "pin")
    auth.run_projects("log", "add", "note", "Quokka")
    create_plan(auth.get_scope(), "Route", "Past the wombat")
    assert main.read_json("search", "quokka") and main.read_json("search", "wombat")
    stream = get_project_and_stream(main, "log IN")[1]
    assert (stream.id, stream.path, stream.pinned) == ("auth", str(auth.path), True)
    assert "already names stream 'other'" in auth.run_expecting_error("stream", "rename", "auth", "Other")
    assert "limit of 200" in auth.run_expecting_error("stream", "rename", "x" * 201, code=2)
    assert "is not archived" in main.run_expecting_error("stream", "delete", "auth", "--yes")
    archive_stream(*get_project_and_stream(main))

    assert "full name" in main.run_expecting_error("stream", "delete", "au", "--yes")
    error_message = main.run_expecting_error("stream", "delete", "auth")
    assert "1 preserved file, of which there is no other copy:\n    .env\n" in error_message
    assert "confirm with --yes" in error_message
    main.run_projects("stream", "delete", "auth", "--yes")

    assert not [path for path in main.store_directory.path.rglob("*") if path.name in ("auth", ".env")]
    store_files = [path for path in main.store_directory.path.rglob("*") if path.is_file()]
    assert not [path for path in store_files if b"quokka" in path.read_bytes().lower()]
    assert b"wombat" not in (main.store_directory.path / "cache/index.sqlite").read_bytes()
    assert main.run_git("show", "stream/auth:auth.py") == ""
