"""Branch merges that are computed without a worktree, so that a conflict modifies no file."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from gitprojects.git.branches import HEADS, REMOTES
from gitprojects.git.local_changes import TrackedFile, is_truncated, list_modified_files
from gitprojects.git.run import GitError, run_git


class MergedTree(NamedTuple):
    tree: str
    is_clean: bool
    conflicts: list[str]


def write_merged_tree(directory: str, base: str, tip: str) -> MergedTree:
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    result = run_git(directory, "merge-tree", *options, base, tip, check=False)
    if result.exit_code > 1 or not result.fields:
        raise GitError(result.error_message)
    tree, *paths = result.fields
    return MergedTree(tree, result.exit_code == 0, list(filter(None, paths)))


def read_commit_subjects(directory: str, base: str, tip: str) -> dict[str, str]:
    """Map each commit in `base..tip` to its subject, oldest first."""
    options = ("--reverse", "--topo-order", "--no-commit-header", "--format=%H %s")
    lines = run_git(directory, "rev-list", *options, tip, f"^{base}", "--").text.split("\n")
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in lines if line}


def write_commit(directory: str, tree: str, parents: Sequence[str], message: str) -> str:
    """Write an unreferenced commit, signed if commit.gpgSign is set, and return its hash."""
    should_sign = run_git(directory, "config", "--type=bool", "commit.gpgSign", check=False).text == "true"
    options = [argument for parent in parents for argument in ("-p", parent)] + ["-S"] * should_sign
    try:
        data, encoding = message.encode(), ["-c", "i18n.commitEncoding=UTF-8"]
    except UnicodeEncodeError:  # `message` was typed in the user's own i18n.commitEncoding
        data, encoding = os.fsencode(message), []
    return run_git(directory, *encoding, "commit-tree", *options, tree, stdin=data + b"\n").text


def is_fast_forward_disabled(directory: str) -> bool:
    return run_git(directory, "config", "--type=bool-or-str", "merge.ff", check=False).text == "false"


def find_tracking_branch(directory: str, remote_ref: str) -> str | None:
    """Return the local branch with the name and upstream of `remote_ref`, a full ref name."""
    branch = remote_ref.removeprefix(REMOTES).partition("/")[2]
    lines = run_git(directory, "for-each-ref", "--format=%(refname) %(upstream)", HEADS).text.split("\n")
    return branch if f"{HEADS}{branch} {remote_ref}" in lines else None


def recover_fast_forward(worktree_root: str, old: str, new: str) -> set[str]:
    """Stage the changes that a killed fast-forward from `old` to `new` had written, and return their paths.

    Git can then resume; otherwise it would refuse to overwrite the partially updated files.
    """
    fields = run_git(worktree_root, "diff-tree", "-r", "-z", "--no-renames", old, new, "--").fields
    old_files, new_files, completed_paths, truncated_paths = [], [], set(), set()
    for line, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, mode, old_blob, blob, status = line.removeprefix(":").split()
        file = TrackedFile(path, mode, blob, False)
        if os.path.lexists(os.path.join(worktree_root, path)):
            if status != "D" and not file.is_submodule:
                new_files.append(file)
                old_files.append(TrackedFile(path, old_mode, old_blob, False))
        elif status == "D":
            completed_paths.add(path)
        elif status != "A":
            truncated_paths.add(path)  # git removes a file before rewriting it
    differing_from_new = set(list_modified_files(worktree_root, new_files))
    completed_paths |= {file.path for file in new_files} - differing_from_new
    old_files = [file for file in old_files if file.path in differing_from_new]
    differing_from_both = list_modified_files(worktree_root, old_files)
    truncated_paths.update(path for path in differing_from_both if is_truncated(worktree_root, new, path))
    # An index entry that is neither the old nor the new version is the user's staged work.
    staged_diffs = (run_git(worktree_root, "diff-index", "--cached", "--name-only", "-z", c, "--") for c in (old, new))
    user_paths = set.intersection(*(set(result.fields) for result in staged_diffs))
    for path in truncated_paths - user_paths:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(worktree_root, path))  # git recreates a missing file
    stdin = b"".join(os.fsencode(f"{path}\0") for path in sorted(completed_paths - user_paths))
    options = ("--add", "--remove", "--replace", "-z", "--stdin")
    run_git(worktree_root, "update-index", *options, stdin=stdin, start_new_session=True)
    return (completed_paths | truncated_paths) - user_paths


def fast_forward_checkout(worktree_root: str, branch: str, commit: str, source: str) -> None:
    """Fast-forward `branch`, which is checked out in `worktree_root`, and its files to `commit`."""
    env = {"GIT_REFLOG_ACTION": f"merge {source}", "NO_OPTIONS": ""}
    options = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--quiet")
    # The branch's own options could turn this into a squash that moves nothing.
    config_override = f"--config-env=branch.{branch}.mergeOptions=NO_OPTIONS"
    run_git(worktree_root, config_override, "merge", *options, commit, env=env, start_new_session=True)


def fast_forward_branch(directory: str, branch: str, old_commit: str, commit: str, source: str) -> None:
    """Move `branch`, which is not checked out, to `commit` if it is still at `old_commit`."""
    reason = f"merge {source}: Fast-forward"
    run_git(directory, "update-ref", "-m", reason, f"refs/heads/{branch}", commit, old_commit, start_new_session=True)
