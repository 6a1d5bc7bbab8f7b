"""Branch operations and ancestry queries."""

import re
from functools import lru_cache
from typing import NamedTuple

from gitprojects.git.config import find_config_entries
from gitprojects.git.run import OFFLINE_ENV, run_git, run_in_git_dir

HEADS, REMOTES, TAGS = "refs/heads/", "refs/remotes/", "refs/tags/"
# Without it, `--symbolic-full-name` prints nothing for a name that has a second match.
FIRST_MATCH_OPTIONS = ("-c", "core.warnAmbiguousRefs=false")


class BranchTip(NamedTuple):
    commit: str
    commit_time: int  # the committer date, in seconds since the epoch


class RefUpdate(NamedTuple):
    """An entry of a reflog."""

    commit: str
    subject: str


def read_branch_tips(directory: str) -> dict[str, BranchTip]:
    """Map the full ref name of each local and remote-tracking branch to its tip."""
    format_option = "--format=%(refname) %(objectname) %(committerdate:unix)"
    output = run_git(directory, "for-each-ref", format_option, HEADS, REMOTES).text
    rows = (line.split(" ") for line in output.split("\n") if line)
    return {ref: BranchTip(commit, int(time or 0)) for ref, commit, time in rows}


@lru_cache(maxsize=1)  # stream creation validates the same name twice
def is_valid_branch_name(directory: str, name: str) -> bool:
    if name.startswith("-") or name in ("HEAD", "@") or "\0" in name:
        return False
    return not run_git(directory, "check-ref-format", HEADS + name, check=False).exit_code


def resolve_ref_name(directory: str, revision: str) -> str | None:
    """Return the full name of the ref that `revision` names, or None if it is not a plain ref."""
    options = ("-q", "--verify", "--symbolic-full-name", "--end-of-options")
    name = run_git(directory, *FIRST_MATCH_OPTIONS, "rev-parse", *options, revision, check=False).text
    return name if name.startswith("refs/") else None


def create_branch(directory: str, name: str, commit: str) -> None:
    """Create branch `name` at `commit`, without an upstream. Raise `GitError` if it exists."""
    reflog_options = ("--create-reflog", "-m", f"branch: Created from {commit}")
    run_git(directory, "update-ref", *reflog_options, HEADS + name, commit, "", start_new_session=True)


def delete_branch_if_unchanged(directory: str, name: str, expected_commit: str) -> None:
    run_git(directory, "update-ref", "-d", HEADS + name, expected_commit, check=False, start_new_session=True)


def get_merge_base(directory: str, first: str, second: str) -> str | None:
    arguments = ("merge-base", "--end-of-options", first, second)
    return run_git(directory, *arguments, env=OFFLINE_ENV, check=False).text or None


def create_virtual_merge(directory: str, commit: str, squashed_commit: str) -> str:
    """Return an unreferenced commit with the tree of `commit` and `squashed_commit` as its second parent."""
    parents = ("-p", commit, "-p", squashed_commit)
    return run_git(directory, "commit-tree", *parents, "-m", "Stand-in", f"{commit}^{{tree}}").text


def count_ahead_behind(directory: str, base: str, tip: str) -> tuple[int, int]:
    counts = run_git(directory, "rev-list", "--left-right", "--count", f"{tip}...{base}", "--").text
    ahead, behind = counts.split()
    return int(ahead), int(behind)


def find_last_branch_commit(directory: str, base: str, tip: str) -> str | None:
    """Return the newest first-parent, non-merge commit in `base..tip`, or None."""
    options = ("--first-parent", "--no-merges", "-1")
    return run_git(directory, "rev-list", *options, f"{base}..{tip}", "--").text or None


def read_ref_updates(git_dir: str, ref: str) -> list[RefUpdate]:
    """Return the reflog of `ref`, oldest first."""
    options = ("--walk-reflogs", "-z", "--format=%H %gs")
    entries = run_in_git_dir(git_dir, "log", *options, ref, "--", check=False).fields
    return [RefUpdate(*entry.split(" ", 1)) for entry in reversed(entries)]


def list_previous_branch_names(git_dir: str, branch: str) -> list[str]:
    """Return the former names of `branch` from its reflog, which `git branch -m` preserves."""
    subjects = (update.subject for update in read_ref_updates(git_dir, HEADS + branch))
    renames = (re.match(rf"Branch: renamed {HEADS}(\S+) to ", subject) for subject in subjects)
    return [rename[1] for rename in renames if rename]


def resolve_commit(directory: str, revision: str) -> str | None:
    arguments = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return run_git(directory, *arguments, env=OFFLINE_ENV, check=False).text or None


def is_ancestor(directory: str, commit: str, descendant: str) -> bool:
    arguments = ("merge-base", "--is-ancestor", "--end-of-options", commit, descendant)
    return run_git(directory, *arguments, env=OFFLINE_ENV, check=False).exit_code == 0


def is_branch_published(directory: str, git_dir: str, branch: str) -> bool:
    """Return whether `branch` tracks a remote branch of the same name, or was pushed to one."""
    upstream = (f"branch.{branch}.merge", HEADS + branch)
    return upstream in find_config_entries(directory, r"^branch\..*\.merge$") or any(
        entry.subject == "update by push"
        for ref in read_branch_tips(directory)
        if ref.startswith(REMOTES) and ref.split("/", 3)[3:] == [branch]
        for entry in read_ref_updates(git_dir, ref)
    )


def rename_branch(directory: str, old_name: str, new_name: str) -> bool:
    """Rename `old_name` to `new_name`. Return False if git fails, as during a rebase or if `new_name` exists."""
    arguments = ("branch", "--move", "--", old_name, new_name)
    return not run_git(directory, *arguments, check=False, start_new_session=True).exit_code
