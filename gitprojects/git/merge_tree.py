"""Trial merges and tree comparisons, which change no worktree, index, ref or object of the repository."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple
lazy import tempfile

from gitprojects.git.run import OFFLINE_ENV, GitError, run_git


class TrialMerge(NamedTuple):
    is_clean: bool
    tree: str
    conflicts: list[str]  # paths


class CommitPaths(NamedTuple):
    commit: str
    tree: str
    paths: set[str]


def try_merges(directory: str, git_dir: str, pairs: Sequence[tuple[str, str]]) -> list[TrialMerge | None]:
    """Merge `pairs` of commit hashes in one process. A result is None if objects are missing for its pair."""
    results: list[TrialMerge | None] = []
    while len(results) < len(pairs):
        results += _merge_until_failure(directory, git_dir, pairs[len(results) :])
        if len(results) < len(pairs):
            results.append(None)
    return results


def _merge_until_failure(directory: str, git_dir: str, pairs: Sequence[tuple[str, str]]) -> list[TrialMerge]:
    options = ("--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories")
    stdin = "".join(f"{first} {second}\n" for first, second in pairs).encode()
    with tempfile.TemporaryDirectory(prefix="git-projects-") as object_directory:
        os.mkdir(os.path.join(object_directory, "info"))
        with open(os.path.join(object_directory, "info", "alternates"), "wb") as alternates:
            alternates.write(os.fsencode(os.path.join(git_dir, "objects")))
        env = {**OFFLINE_ENV, "GIT_OBJECT_DIRECTORY": object_directory}
        output = run_git(directory, "merge-tree", *options, stdin=stdin, env=env, check=False).text
    rows = (record.split("\0") for record in output.split("\0\0")[:-1])
    return [TrialMerge(status == "1", tree, paths) for status, tree, *paths in rows]


def resolve_tree(directory: str, commit: str) -> str:
    return run_git(directory, "rev-parse", "--verify", f"{commit}^{{tree}}").text


def read_path_statuses(directory: str, base: str, tip: str) -> dict[str, str]:
    """Map each path changed in `base...tip` to git's status letter. A rename counts as two paths."""
    options = ("-r", "-z", "--name-status", "--no-renames", "--merge-base")
    fields = run_git(directory, "diff-tree", *options, base, tip, "--", env=OFFLINE_ENV, check=False).fields
    return dict(zip(fields[1::2], fields[::2], strict=True))


def read_path_statuses_batch(directory: str, pairs: Sequence[tuple[str, str]]) -> list[dict[str, str]]:
    """Return `read_path_statuses` for each base and tip in `pairs`, using two processes."""
    try:
        merge_bases = _find_merge_bases(directory, pairs)
        stdin = "".join(f"{tip} {merge_base}\n" for (_, tip), merge_base in zip(pairs, merge_bases, strict=True))
        options = ("--stdin", "--always", "-r", "-z", "--name-status", "--no-renames", "--format=/%H")
        fields = iter(run_git(directory, "diff-tree", *options, stdin=stdin.encode(), env=OFFLINE_ENV).fields)
    except GitError:  # one corrupt branch must not hide the others
        return [read_path_statuses(directory, *pair) for pair in pairs]
    statuses: list[dict[str, str]] = []
    for field in fields:
        if field.startswith("/"):
            statuses.append({})
        else:
            statuses[-1][next(fields)] = field.strip()
    return statuses


def _find_merge_bases(directory: str, pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Return the merge base of each of `pairs`, or its tip (an empty diff) unless it has exactly one."""
    ranges = (f"{base}...{tip}" for base, tip in pairs)
    # For each range, rev-parse prints its tip, its base, and a "^" line for each merge base.
    matches = re.findall(r"(\w+)\n\w+((?:\n\^\w+)*)", run_git(directory, "rev-parse", *ranges, env=OFFLINE_ENV).text)
    return [bases.strip("\n^") if bases.count("^") == 1 else tip for tip, bases in matches]


def list_commit_paths(directory: str, old: str, new: str) -> list[CommitPaths]:
    """Return the non-merge commits in `old..new` with their changed paths, parents first."""
    order = ("--no-merges", "--topo-order", "--reverse")
    commits = run_git(directory, "rev-list", *order, f"{old}..{new}", "--").stdout
    # No path begins with a slash.
    options = ("--stdin", "-r", "-z", "--name-only", "--no-renames", "--format=/%H %T")
    changes: list[CommitPaths] = []
    for field in run_git(directory, "diff-tree", *options, stdin=commits, env=OFFLINE_ENV, check=False).fields:
        if field.startswith("/"):
            commit, tree = field[1:].split()
            changes.append(CommitPaths(commit, tree, set()))
        else:
            changes[-1].paths.add(field if changes[-1].paths else field.removeprefix("\n"))
    return changes


def find_outdated_paths(directory: str, base: str, tip: str) -> set[str]:
    """Return the paths whose version in `base` was written by a commit in `base..tip` but differs in `tip`."""

    def read_versions(*command: str) -> set[tuple[str, str]]:
        options = ("-r", "-z", "--no-renames", "--")
        fields = run_git(directory, *command, *options, stdin=commits, env=OFFLINE_ENV, check=False).fields
        return {(path, line.split()[3]) for line, path in zip(fields[::2], fields[1::2], strict=True)}

    commits = run_git(directory, "rev-list", "--no-merges", f"{base}..{tip}", "--").stdout
    branch_versions = read_versions("diff-tree", "--stdin", "--no-commit-id")
    return {path for path, _ in branch_versions & read_versions("diff-tree", tip, base)}
