"""Per-worktree config, and symlinks to ignored directories, through archive and restore."""

import os
import shutil

import pytest

from gitprojects.core.streams.archive import archive_stream
from gitprojects.core.streams.merge import merge_stream
from gitprojects.core.streams.removal_checks import UnsafeOperationError
from gitprojects.core.streams.restore import restore_stream
from tests.support.streams import create_project_without_hooks, create_test_stream, get_project_and_stream


@pytest.fixture
def main(sandbox):
    main = create_project_without_hooks(sandbox.create_repository("my shop"))
    main.commit_file("api/app.py", "")
    main.commit_file("web/app.js", "")
    main.write_file("node_modules/left-pad/index.js", "code")
    return main


def is_listed_as_dirty(main):
    return main.read_json("stream", "list")[0]["dirty"]


@pytest.mark.parametrize(
    ("target", "link"),
    [
        ("node_modules", "node_modules"),
        ("node_modules", "web/node_modules"),
        ("node_modules/left-pad", "my [deps]"),
        ("build", "build"),  # the target does not exist
    ],
)
def test_setup_symlink_is_not_uncommitted_change(main, target, link):
    main.run_git("config", "projects.setup", f'ln -s "$GIT_PROJECTS_ROOT/{target}" "{link}"')
    stream = create_test_stream(main)
    assert not is_listed_as_dirty(main)
    stream.write_file("auth.py", "")
    stream.run_git("add", "-A")
    assert stream.run_git("diff", "--cached", "--name-only") == "auth.py\n"
    stream.run_git("commit", "-m", "Add auth")

    merge_stream(*get_project_and_stream(main))
    restore_stream(*get_project_and_stream(main))

    assert os.readlink(stream.path / link) == str(main.path / target)
    assert os.listdir(main.path / "node_modules") == ["left-pad"]
    assert os.listdir(main.path / "node_modules/left-pad") == ["index.js"]
    patterns = main.read_file(".git/info/exclude").splitlines()
    assert len(patterns) == len(set(patterns))


def test_exclude_entry_hides_no_directory_in_another_checkout(main):
    main.run_git("config", "projects.setup", 'ln -s "$GIT_PROJECTS_ROOT/node_modules" deps')
    create_test_stream(main)
    main.write_file("deps/draft.py", "")
    assert main.run_git("status", "--porcelain") == "?? deps/\n"


def test_link_created_outside_setup_is_restored(main):
    stream = create_test_stream(main)
    (stream.path / "node_modules").symlink_to(main.path / "node_modules")
    assert not is_listed_as_dirty(main)

    archive_stream(*get_project_and_stream(main))
    restore_stream(*get_project_and_stream(main))

    assert stream.read_file("node_modules/left-pad/index.js") == "code"


def test_symlink_to_tracked_directory_is_uncommitted_change(main):
    main.run_git("config", "projects.setup", "ln -s api current")
    create_test_stream(main)
    assert is_listed_as_dirty(main)
    with pytest.raises(UnsafeOperationError, match="untracked files: current"):
        archive_stream(*get_project_and_stream(main))


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("patterns", [("api",), ("--no-cone", "/api/")])
def test_config_and_sparse_patterns_are_restored(main, patterns, is_deleted):
    stream = create_test_stream(main)
    stream.run_git("sparse-checkout", "set", *patterns)
    stream.run_git("config", "--worktree", "user.email", "stream@example.com")
    expected = stream.run_git("sparse-checkout", "list")
    if is_deleted:
        shutil.rmtree(stream.path)

    archive_stream(*get_project_and_stream(main))
    restore_stream(*get_project_and_stream(main))

    assert stream.run_git("config", "user.email") == "stream@example.com\n"
    assert stream.run_git("sparse-checkout", "list") == expected
    assert (stream.path / "api").is_dir() and not (stream.path / "web").exists()
    assert stream.run_git("status", "--porcelain") == ""
    assert main.run_git("config", "user.email") == "test@example.com\n"


def test_full_checkout_of_sparse_repository_is_restored(main):
    main.run_git("sparse-checkout", "set", "api")
    stream = create_test_stream(main)
    stream.run_git("sparse-checkout", "disable")

    archive_stream(*get_project_and_stream(main))
    restore_stream(*get_project_and_stream(main))

    assert (stream.path / "web").is_dir() and not (main.path / "web").exists()
