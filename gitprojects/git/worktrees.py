"""Listing, adding, moving and removing a repository's worktrees."""

import os
import time
from contextlib import suppress
from itertools import chain
from typing import NamedTuple
lazy import shutil

from gitprojects.git.run import run_git
from gitprojects.git.worktree_files import (
    get_git_dir,
    get_index_lock_path,
    read_lock_reason,
    read_worktree_git_dirs,
    write_gitfile,
)
lazy from gitprojects.git import git_crypt
lazy from gitprojects.git.directory_links import find_directory_links
lazy from gitprojects.git.local_changes import is_truncated

_IDLE_SECONDS = 1.0


class Worktree(NamedTuple):
    path: str
    branch: str | None  # None when detached
    is_bare: bool


def list_worktrees(directory: str) -> list[Worktree]:
    """Return the worktrees, the main one first. A copied repository lists the original's: see `is_worktree_of`."""
    output = run_git(directory, "worktree", "list", "--porcelain", "-z").text
    worktrees = []
    for block in filter(None, output.split("\0\0")):
        fields = dict(line.partition(" ")[::2] for line in block.split("\0"))
        branch = fields.get("branch", "").removeprefix("refs/heads/") or None
        worktrees.append(Worktree(fields["worktree"], branch, is_bare="bare" in fields))
    return worktrees


def add_worktree(directory: str, path: str, branch: str) -> None:
    """Check out the existing `branch` at `path`. If post-checkout fails, raise and leave the worktree in place."""
    common_dir = _get_common_dir(directory)
    if not git_crypt.uses_git_crypt(common_dir, directory):
        run_git(directory, "worktree", "add", "--quiet", "--", path, branch)
        return
    # The steps of `git worktree add`, with the keys linked before the smudge filter needs them.
    options = ("--quiet", "--no-checkout", "--lock", "--reason", "initializing")
    run_git(directory, "worktree", "add", *options, "--", path, branch)
    try:
        git_crypt.share_keys(common_dir, get_git_dir(path))
        run_git(path, "reset", "--quiet", "--hard", "--no-recurse-submodules")
    except BaseException:
        run_git(directory, "worktree", "remove", "--force", "--force", "--", path, check=False)
        raise
    for checkout in (path, directory):
        git_crypt.backdate_encrypted_files(checkout)
    run_git(directory, "worktree", "unlock", "--", path)
    head = run_git(path, "rev-parse", "HEAD").text
    run_git(path, "hook", "run", "--ignore-missing", "post-checkout", "--", "0" * len(head), head, "1")


def share_git_crypt_keys(directory: str, path: str) -> None:
    """Give the linked worktree at `path` the git-crypt keys, if any, of the checkout at `directory`."""
    common_dir = _get_common_dir(directory)
    if git_crypt.uses_git_crypt(common_dir, directory):
        git_crypt.share_keys(common_dir, get_git_dir(path))


def _get_common_dir(directory: str) -> str:
    if os.path.isfile(os.path.join(directory, ".git", "config")):
        return os.path.join(directory, ".git")  # saves a git call in an ordinary main checkout
    return run_git(directory, "rev-parse", "--path-format=absolute", "--git-common-dir").text


def remove_worktree(directory: str, path: str) -> None:
    """Remove the worktree at `path` without force. If it is already missing, remove git's stale entry."""
    run_git(directory, "worktree", "remove", "--", path)


def rebuild_worktree(git_dir: str, worktree_root: str) -> None:
    """Check out the index of `git_dir` into the empty directory `worktree_root`, restoring staged changes."""
    run_git(worktree_root, f"--git-dir={git_dir}", "--work-tree=.", "checkout-index", "--all", "--index")
    write_gitfile(git_dir, worktree_root)


def recover_interrupted_add(common_dir: str, path: str) -> None:
    """Complete a killed `worktree add` at `path`, preserving edits, or undo it if it wrote no file."""
    git_dir = read_worktree_git_dirs(common_dir).get(path)
    if not git_dir:
        return
    # If only this program was killed, git may still be running.
    while read_lock_reason(git_dir) is not None and _is_recently_modified(git_dir, path):
        time.sleep(_IDLE_SECONDS / 10)
    if not os.path.isdir(git_dir):
        return
    has_index = os.path.exists(os.path.join(git_dir, "index"))
    if not has_index and set(os.listdir(path) if os.path.isdir(path) else ()) <= {".git"}:
        _unlink_if_exists(os.path.join(path, ".git"))
        shutil.rmtree(git_dir)
        return
    if not has_index:
        _unlink_if_exists(get_index_lock_path(git_dir))
        run_git(path, "read-tree", "HEAD")
        _remove_truncated_files(path)
        run_git(path, "checkout-index", "--all", "--index", "--quiet", check=False)
    if not has_index or read_lock_reason(git_dir) == "initializing":
        _unlink_if_exists(os.path.join(git_dir, "locked"))


def _is_recently_modified(*roots: str) -> bool:
    for directory, _, _ in chain.from_iterable(map(os.walk, roots)):
        with suppress(FileNotFoundError):
            if abs(time.time() - os.stat(directory).st_mtime) < _IDLE_SECONDS:
                return True
    return False


def _remove_truncated_files(path: str) -> None:
    run_git(path, "update-index", "-q", "--refresh", check=False)
    for name in run_git(path, "diff-files", "-z", "--name-only", "--diff-filter=M").fields:
        if is_truncated(path, "HEAD", name):
            os.unlink(os.path.join(path, name))


def is_dirty(path: str) -> bool | None:
    """Return whether the worktree at `path` has uncommitted or untracked files, or None if git fails."""
    options = ("--porcelain", "-z", "--untracked-files=normal", "--no-renames")
    result = run_git(path, "status", *options, check=False)
    if result.exit_code or not result.stdout:
        return None if result.exit_code else False
    links = [line[3:] for line in result.fields if line.startswith("??")]
    if len(links) < len(result.fields) or not all(os.path.islink(f"{path}/{n}") for n in links):
        return True
    return len(find_directory_links(path, links)) < len(links)


def _unlink_if_exists(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
