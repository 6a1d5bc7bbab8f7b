"""Each hint's command works in the directory where it was printed, with spaces in every path."""

import shutil

import pytest

from tests.support.streams import create_project_without_hooks, create_test_stream
from tests.support.submodules import SUBMODULE, create_superproject, run_hint


@pytest.fixture
def checkout(sandbox):
    return create_project_without_hooks(sandbox.create_repository("my shop"))


def test_hint_targets_specified_project(sandbox, checkout):
    other_project = create_project_without_hooks(sandbox.create_repository("other shop"))
    streams = [create_test_stream(project) for project in (checkout, other_project)]

    run_hint(other_project, other_project.run_expecting_error("--project", "my shop", "stream", "delete", "auth"))

    assert [stream.path.exists() for stream in streams] == [False, True]


def test_hint_targets_specified_stream_and_task_file(checkout):
    names = [f"openspec/changes/{change}/tasks.md" for change in ("add auth", "search")]
    for name in names:
        checkout.commit_file(name, "- [x] 1.1 Done\n- [ ] 1.2 Open\n")
    stream = create_test_stream(checkout)

    run_hint(checkout, checkout.run_expecting_error("task", "start", "add auth/1.1", "--stream", "auth"))

    assert stream.run_git("diff", "--name-only") == f"{names[0]}\n"
    assert checkout.run_git("status", "--porcelain") == ""


def test_first_commit_hint_commits_no_staged_file(sandbox):
    empty_repo = sandbox.create_directory("new shop")
    empty_repo.run_git("init")
    empty_repo.write_file(".env", "KEY=1")
    empty_repo.run_git("add", ".env")
    empty_repo.run_projects("init")

    run_hint(empty_repo, empty_repo.run_expecting_error("stream", "new", "auth"))

    assert not (empty_repo.run_stream_new("auth").path / ".env").exists()


@pytest.mark.parametrize(("hint_index", "expected"), [(0, "auth.py"), (1, "other.py")])
def test_merge_hints_handle_worktree_on_another_branch(checkout, hint_index, expected):
    stream = create_test_stream(checkout)
    stream.commit_file("auth.py", "")
    stream.run_git("switch", "-c", "other", "main")
    stream.commit_file("other.py", "")

    run_hint(checkout, checkout.run_expecting_error("stream", "merge", "auth"), hint_index)
    checkout.run_projects("stream", "merge", "auth")

    assert [path.name for path in checkout.path.glob("*.py")] == [expected]


def create_conflict(stream, *command):
    """Run `command` with a commit that conflicts with the stream's HEAD as its last argument."""
    stream.run_git("switch", "-c", "conflicting")
    stream.commit_file("README.md", "theirs")
    stream.run_git("switch", "-")
    stream.commit_file("README.md", "ours")
    stream.run_git(*command, "conflicting", code=1)


def create_detached_commit(stream):
    stream.run_git("switch", "--detach")
    stream.commit_file("draft.py", "")


REMOVAL_BLOCKERS = {
    "lock": lambda stream: stream.run_git("worktree", "lock", "."),
    "private-ref": lambda stream: stream.run_git("update-ref", "refs/worktree/it's", "HEAD"),
    "detached-commit": create_detached_commit,
    "bisect": lambda stream: stream.run_git("bisect", "start"),
    "merge": lambda stream: create_conflict(stream, "merge"),
    "rebase": lambda stream: create_conflict(stream, "rebase"),
    "cherry-pick": lambda stream: create_conflict(stream, "cherry-pick"),
    "revert": lambda stream: create_conflict(stream, "revert"),
}


@pytest.mark.parametrize("blocker", REMOVAL_BLOCKERS)
@pytest.mark.parametrize("is_deleted", [False, True])
def test_removal_hint_unblocks_archive(checkout, blocker, is_deleted):
    checkout.run_git("config", "--global", "safe.bareRepository", "explicit")
    stream = create_test_stream(checkout)
    REMOVAL_BLOCKERS[blocker](stream)
    if is_deleted:
        shutil.rmtree(stream.path)

    output = checkout.run_expecting_error("stream", "archive", "auth")
    if "doctor --fix" in output:
        run_hint(checkout, output)
        output = checkout.run_expecting_error("stream", "archive", "auth")
    run_hint(checkout, output)

    checkout.run_projects("stream", "archive", "auth")


def test_index_lock_hint_unblocks_archive(checkout):
    create_test_stream(checkout)
    checkout.write_file(".git/worktrees/auth/index.lock", "")
    run_hint(checkout, checkout.run_expecting_error("stream", "archive", "auth"))
    checkout.run_projects("stream", "archive", "auth")


def test_hidden_edit_hint_exposes_edits(checkout):
    flags = {"a b.txt": "--assume-unchanged", "-c.txt": "--skip-worktree"}
    stream = create_test_stream(checkout)
    for name, flag in flags.items():
        stream.commit_file(name, "")
        stream.run_git("update-index", flag, "--", name)
        stream.write_file(name, "edited")

    run_hint(checkout, checkout.run_expecting_error("stream", "archive", "auth"))

    assert stream.run_git("diff", "--name-only").splitlines() == sorted(flags)


def test_submodule_hints_unblock_archive(sandbox):
    checkout = create_superproject(sandbox)
    library = create_test_stream(checkout) / SUBMODULE
    library.run_git("worktree", "add", "--detach", sandbox.root / "linked worktree")
    library.write_file("README.md", "stashed")
    library.run_git("stash")

    output = checkout.run_expecting_error("stream", "archive", "auth")
    for hint_index in (0, 1):
        run_hint(checkout, output, hint_index)

    assert library.read_file("README.md") == "stashed"
    library.run_git("restore", ".")
    checkout.run_projects("stream", "archive", "auth")
    assert checkout.run_git("submodule", "status").startswith(" ")


def test_push_hint_preserves_commits_of_submodule_without_remote(sandbox, checkout):
    stream = create_test_stream(checkout)
    stream.run_git("init", "my lib")
    commit = (stream / "my lib").commit_file("lib.py", "")
    stream.run_git("submodule", "add", "./my lib", "my lib")
    stream.run_git("commit", "-m", "Add a submodule")
    remote = sandbox.create_directory("remote.git")
    remote.run_git("init", "--bare")

    run_hint(checkout, checkout.run_expecting_error("stream", "archive", "auth"), url=remote.path)
    checkout.run_projects("stream", "archive", "auth")

    assert remote.run_git("rev-parse", "rescued").strip() == commit


def test_hints_resolve_failed_merge_preconditions(checkout):
    create_test_stream(checkout)
    create_test_stream(checkout, "search").commit_file("search.py", "")
    create_conflict(checkout, "merge")

    run_hint(checkout, checkout.run_expecting_error("stream", "merge", "search"))
    checkout.run_projects("stream", "merge", "search")
    run_hint(checkout, checkout.run_expecting_error("stream", "merge", "auth"))

    assert checkout.read_json("stream", "list") == []


@pytest.mark.parametrize("command", ["stream archive auth", "doctor --fix"])
def test_doctor_hints_work_outside_repository(sandbox, checkout, command):
    stream, outside = create_test_stream(checkout), sandbox.create_directory("outside")
    shutil.rmtree(stream.path)

    result = outside.run_projects("--project", "my shop", "doctor", code=1)
    run_hint(outside, result.stderr if command == "doctor --fix" else result.stdout.split("warn")[0])

    assert stream.path.exists() == (command == "doctor --fix")
    assert checkout.read_json("doctor")["ok"]


def test_deleted_worktree_hint_preserves_other_worktree_entries(sandbox, checkout):
    create_test_stream(checkout)
    checkout.run_projects("stream", "archive", "auth")
    checkout.run_git("worktree", "add", sandbox.root / "old worktree", "stream/auth")
    other_stream = create_test_stream(checkout, "search")
    other_stream.write_file("staged.py", "work")
    other_stream.run_git("add", "staged.py")
    for path in (sandbox.root / "old worktree", other_stream.path):
        shutil.rmtree(path)

    run_hint(checkout, checkout.run_expecting_error("stream", "restore", "auth"))
    checkout.run_projects("stream", "restore", "auth")
    checkout.run_projects("doctor", "--fix")

    assert other_stream.read_file("staged.py") == "work"


def test_adopt_hint_adopts_only_specified_worktree(sandbox, checkout):
    for name in ("first", "second"):
        checkout.run_git("worktree", "add", "-b", name, sandbox.root / f"{name} worktree")

    run_hint(checkout, checkout.run_expecting_error("stream", "new", "auth", "--branch", "first"))

    assert [stream["branch"] for stream in checkout.read_json("stream", "list")] == ["first"]
