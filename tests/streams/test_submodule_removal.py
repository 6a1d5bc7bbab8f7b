"""Merging, archiving and restoring a stream that has submodules."""

import shutil

import pytest

from gitprojects.core.streams.archive import archive_stream
from gitprojects.core.streams.delete import preview_stream_deletion
from gitprojects.core.streams.merge import merge_stream
from gitprojects.core.streams.removal_checks import UnsafeOperationError
from gitprojects.core.streams.restore import restore_stream
from tests.streams.test_crash_recovery import iter_kill_points
from tests.support.streams import create_test_stream, get_project_and_stream
from tests.support.submodules import SUBMODULE, UPDATE_COMMAND, create_superproject, run_hint


@pytest.fixture
def main(sandbox):
    return create_superproject(sandbox)


def read_submodule_state(main):
    library = main / SUBMODULE
    return main.read_file(".git/config"), library.run_git("show-ref", "--head"), library.run_git("status", "-s")


def list_preserved_files(main):
    return preview_stream_deletion(*get_project_and_stream(main)).preserved_files


def get_archive_error(main):
    with pytest.raises(UnsafeOperationError) as exc_info:
        archive_stream(*get_project_and_stream(main))
    return exc_info.value


def commit_gitlink(stream):
    stream.run_git("update-index", "--", SUBMODULE)
    stream.run_git("commit", "-m", "Move the gitlink")


@pytest.mark.parametrize("command", ["merge", "archive", "prune"])
def test_unmodified_nested_submodules_are_deleted(sandbox, command):
    main = create_superproject(sandbox, nested=True)
    stream = create_test_stream(main)
    stream.commit_file("auth.py", "")
    expected = read_submodule_state(main)
    if command == "prune":
        main.run_git("merge", "stream/auth")

    main.run_projects("stream", command, "--yes" if command == "prune" else "auth")

    assert not stream.path.exists() and not (main.path / ".git/worktrees/auth").exists()
    assert read_submodule_state(main) == expected
    assert list_preserved_files(main) == []
    restore_stream(*get_project_and_stream(main))
    assert stream.read_file(f"{SUBMODULE}/inner/README.md") == "# Shop\n"


def create_hidden_edit(library):
    library.run_git("update-index", "--assume-unchanged", "README.md")
    library.write_file("README.md", "edited")


def create_stash(library):
    library.write_file("README.md", "edited")
    library.run_git("stash")


def create_unpushed_commit(library, *checkout_arguments):
    original_head = library.get_head()
    library.run_git("checkout", *checkout_arguments)
    commit = library.commit_file("patch.py", "")
    library.run_git("checkout", original_head)
    return commit


def create_tagged_commit(library):
    library.run_git("tag", "-m", "Patch", "patched", create_unpushed_commit(library, "--detach"))


DATA_LOSS_SETUPS = {
    "uncommitted changes: .*/README.md": lambda library: library.write_file("README.md", "edited"),
    "untracked files: .*/draft.py": lambda library: library.write_file("draft.py", ""),
    "edits hidden by": create_hidden_edit,
    "stashed changes": create_stash,
    "unpushed commits": lambda library: create_unpushed_commit(library, "-b", "patch"),
    "has unpushed commits": lambda library: create_unpushed_commit(library, "--detach"),
    "it has unpushed commits": create_tagged_commit,
    "'git bisect' is in progress": lambda library: library.run_git("bisect", "start"),
    "linked worktrees": lambda library: library.run_git("worktree", "add", library.sandbox.root / "w"),
    "another repository": lambda library: library.run_git("init", "__pycache__/clone"),
}


@pytest.mark.parametrize("cause", DATA_LOSS_SETUPS)
@pytest.mark.parametrize("path", [SUBMODULE, f"{SUBMODULE}/inner"])
def test_local_changes_block_archive_despite_ignore_settings(sandbox, cause, path):
    main = create_superproject(sandbox, nested=True)
    main.run_git("config", "--global", "diff.ignoreSubmodules", "all")
    main.run_git("config", "--global", "status.showUntrackedFiles", "no")
    for name in (SUBMODULE, "inner"):
        main.run_git("config", "--global", f"submodule.{name}.ignore", "all")
    library = create_test_stream(main) / path
    library.run_git("config", "core.excludesFile", main.path / ".gitignore")
    DATA_LOSS_SETUPS[cause](library)

    with pytest.raises(UnsafeOperationError, match=cause):
        archive_stream(*get_project_and_stream(main))

    assert library.run_git("rev-parse", "--show-toplevel").strip() == str(library.path)


@pytest.mark.parametrize("hint_index", [0, 1])
def test_gitlink_to_unpushed_commit_merges_after_hint(main, hint_index):
    stream = create_test_stream(main)
    commit = (stream / SUBMODULE).commit_file("patch.py", "")
    commit_gitlink(stream)
    base = main.get_head()

    output = main.run_expecting_error("stream", "merge", "auth")
    assert f"unpushed commits: {commit[:12]}" in output and main.get_head() == base
    run_hint(main, output, hint_index)
    run_hint(main, main.run_projects("stream", "merge", "auth").stderr)

    assert (main / SUBMODULE).get_head() == commit


def test_amended_commit_blocks_only_if_gitlink_references_it(main):
    stream = create_test_stream(main)
    library = stream / SUBMODULE
    library.commit_file("patch.py", "")
    library.run_git("commit", "--amend", "-m", "Referenced")
    referenced_commit = library.get_head()
    commit_gitlink(stream)
    library.run_git("commit", "--amend", "-m", "Final")
    library.run_git("push", "origin", "HEAD:refs/heads/final")
    commit_gitlink(stream)

    assert str(get_archive_error(main)).endswith(f"unpushed commits: {referenced_commit[:12]}")


def test_moved_gitlink_does_not_block_later_merges(sandbox, main):
    first_stream, second_stream = create_test_stream(main), create_test_stream(main, "second")
    commit = (sandbox.create_directory("lib upstream")).commit_file("new.py", "")
    first_stream.run_git("submodule", "update", "--remote")
    commit_gitlink(first_stream)
    expected = read_submodule_state(main)

    merge_stream(*get_project_and_stream(main))
    second_stream.commit_file("second.py", "")
    second_stream.run_git("merge", "--no-edit", "main")
    merge_stream(*get_project_and_stream(main, "second"))

    assert main.run_git("rev-parse", f"HEAD:{SUBMODULE}").strip() == commit
    assert read_submodule_state(main) == expected


def test_uncommitted_upgrade_and_downgrade_block_archive(sandbox, main):
    stream = create_test_stream(main)
    original_head = (stream / SUBMODULE).get_head()
    sandbox.create_directory("lib upstream").commit_file("new.py", "")
    stream.run_git("submodule", "update", "--remote")
    assert f"uncommitted changes: {SUBMODULE}" in str(get_archive_error(main))

    commit_gitlink(stream)
    (stream / SUBMODULE).run_git("checkout", original_head)
    assert f"uncommitted changes: {SUBMODULE}" in str(get_archive_error(main))


def test_tags_config_and_ignored_files_are_restored_offline(sandbox):
    main = create_superproject(sandbox, nested=True)
    stream = create_test_stream(main)
    inner = stream / SUBMODULE / "inner"
    inner.run_git("tag", "-m", "Reviewed", "reviewed")
    inner.run_git("remote", "add", "fork", "../fork")
    stream.write_file(f"{SUBMODULE}/.env", "KEY=1")
    stream.write_file(f"{SUBMODULE}/__pycache__/module.pyc", "bytecode")

    archive_stream(*get_project_and_stream(main))
    assert f"{SUBMODULE}/inner/.git" in list_preserved_files(main)
    shutil.rmtree(sandbox.root / "lib upstream")
    restore_stream(*get_project_and_stream(main))

    assert stream.read_file(f"{SUBMODULE}/.env") == "KEY=1"
    assert stream.read_file(f"{SUBMODULE}/__pycache__/module.pyc") == "bytecode"
    assert (inner.run_git("tag"), inner.run_git("remote")) == ("reviewed\n", "fork\norigin\n")
    assert stream.run_git("status", "--porcelain") == ""


@pytest.mark.parametrize("removal", ["deinit", "rm", "delete the worktree"])
def test_repository_without_checkout_is_inspected(main, removal):
    stream = create_test_stream(main)
    create_unpushed_commit(stream / SUBMODULE, "-b", "patch")
    create_stash(stream / SUBMODULE)
    if removal == "deinit":
        stream.run_git("submodule", "deinit", "--all")
    elif removal == "rm":
        stream.run_git("rm", SUBMODULE)
        stream.run_git("commit", "-m", "Remove the submodule")
    else:
        shutil.rmtree(stream.path)

    run_hint(main, main.run_expecting_error("stream", "archive", "auth"))
    archive_stream(*get_project_and_stream(main))
    restore_stream(*get_project_and_stream(main))

    git_dir = main / ".git/worktrees/auth/modules" / SUBMODULE
    assert git_dir.run_git("--git-dir=.", "show", "refs/stash:README.md") == "edited"


def test_archive_handles_shallow_clone_of_commit_on_no_branch(sandbox):
    main = create_superproject(sandbox, setup=f"{UPDATE_COMMAND} --depth 1")
    upstream = sandbox.create_directory("lib upstream")
    upstream.run_git("commit", "--amend", "-m", "Rewritten")
    upstream.run_git("tag", "old", "HEAD@{1}")
    main.run_git("submodule", "deinit", "--all")
    shutil.rmtree(main.path / ".git/modules")
    create_test_stream(main, "unmodified")
    archive_stream(*get_project_and_stream(main, "unmodified"))

    stream = create_test_stream(main)
    assert (stream / SUBMODULE).run_git("rev-parse", "--is-shallow-repository") == "true\n"
    (stream / SUBMODULE).commit_file("patch.py", "")
    commit_gitlink(stream)
    run_hint(main, main.run_expecting_error("stream", "archive", "auth"))
    assert archive_stream(*get_project_and_stream(main)).removed_path


def test_embedded_repository_is_restored(sandbox, main):
    stream = create_test_stream(main)
    stream.run_git("clone", sandbox.root / "lib upstream", "embedded")
    stream.run_git("submodule", "add", sandbox.root / "lib upstream", "embedded")
    stream.run_git("commit", "-m", "Add another submodule")
    (stream / "embedded").run_git("tag", "local")

    archive_stream(*get_project_and_stream(main))
    restore_stream(*get_project_and_stream(main))

    assert (stream / "embedded").run_git("tag") == "local\n"
    assert stream.run_git("status", "--porcelain") == ""


def test_preserved_repository_survives_post_checkout_clone(main):
    (create_test_stream(main) / SUBMODULE).run_git("tag", "local")
    archive_stream(*get_project_and_stream(main))
    hook = f"#!/bin/sh\nunset GIT_DIR\n{UPDATE_COMMAND}\n"
    main.write_file(".git/hooks/post-checkout", hook).chmod(0o755)

    assert "the saved repositories are in" in main.run_projects("stream", "restore", "auth").stderr
    archive_stream(*get_project_and_stream(main))

    assert list_preserved_files(main) == [f"{SUBMODULE}/.git"]


@pytest.mark.parametrize("operation", [archive_stream, restore_stream])
def test_killed_command_preserves_submodule_state(sandbox, main, operation):
    library = create_test_stream(main) / SUBMODULE
    library.run_git("tag", "local")
    library.write_file(".env", "KEY=1")
    main.run_git("config", "--unset", "projects.setup")
    if operation is restore_stream:
        archive_stream(*get_project_and_stream(main))

    for _ in iter_kill_points(sandbox, main, lambda: operation(*get_project_and_stream(main))):
        if operation is archive_stream and get_project_and_stream(main)[1].path:
            archive_stream(*get_project_and_stream(main))
        if not get_project_and_stream(main)[1].is_active or get_project_and_stream(main)[1].is_archived_remotely:
            restore_stream(*get_project_and_stream(main))
        assert (library.run_git("tag"), library.read_file(".env")) == ("local\n", "KEY=1")
        assert library.run_git("status", "--porcelain") == ""
