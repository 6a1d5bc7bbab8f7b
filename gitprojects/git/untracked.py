"""Queries of untracked, ignored and uncommitted files, which a new worktree would lack."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from gitprojects.git.run import GitProcess, run_git


def find_ignored_files(worktree_root: str, patterns_file: str) -> list[str]:
    """Return the ignored files that match a gitignore pattern in `patterns_file`, outside nested repositories."""
    options = ("-z", "--others", "--ignored", f"--exclude-from={patterns_file}")
    matches = [name for name in run_git(worktree_root, "ls-files", *options).fields if not name.endswith("/")]
    # The prefix keeps a name that begins with a colon from being read as pathspec magic.
    stdin = os.fsencode("".join(f"./{name}\0" for name in matches))
    ignored = run_git(worktree_root, "check-ignore", "-z", "--stdin", stdin=stdin, check=False).fields
    return [name.removeprefix("./") for name in ignored]


def is_in_commit(directory: str, commit: str, path: str) -> bool:
    return not run_git(directory, "cat-file", "-e", f"{commit}:{path}", check=False).exit_code


def unstage_new_files(worktree_root: str, names: list[str]) -> None:
    """Remove `names` from the index. Git fails if that would lose a staged version that differs from its file."""
    paths = os.fsencode("".join(f"{name}\0" for name in names))
    options = ("--cached", "--ignore-unmatch", "--pathspec-from-file=-", "--pathspec-file-nul")
    run_git(worktree_root, "--literal-pathspecs", "rm", "--quiet", *options, stdin=paths, start_new_session=True)


def list_committed_files(worktree_root: str, *paths: str) -> set[str]:
    options = ("-r", "-z", "--name-only", "HEAD", "--", *paths)
    return set(run_git(worktree_root, "--literal-pathspecs", "ls-tree", *options, check=False).fields)


def list_changed_files(worktree_root: str, revisions: Sequence[str], paths: Sequence[str]) -> set[str]:
    """Return the files at or below `paths` that a commit in `revisions` added or changed."""
    commits = run_git(worktree_root, "rev-list", "--ignore-missing", *revisions, "--", check=False).text
    options = ("--stdin", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--", *paths)
    stdin = f"{commits}\n".encode()
    return set(run_git(worktree_root, "--literal-pathspecs", "diff-tree", *options, stdin=stdin).fields)


def differs_from_commit(worktree_root: str, commit: str, path: str) -> bool:
    """Return whether the tracked files at `path` differ from their version in `commit`."""
    arguments = ("--literal-pathspecs", "diff", "--quiet", "--no-ext-diff", commit, "--", path)
    return run_git(worktree_root, *arguments, check=False).exit_code == 1


def list_untracked_files(worktree_root: str, paths: Sequence[str]) -> list[str]:
    """Return the files at or below `paths` that are neither tracked nor ignored."""
    options = ("-z", "--others", "--exclude-standard", "--", *paths)
    return run_git(worktree_root, "--literal-pathspecs", "ls-files", *options).fields


def exclude_untracked_files(worktree_root: str, entries: list[str], excluded: Collection[str]) -> list[str]:
    """Remove `excluded` from the untracked `entries` of `git status`, which may be directories."""
    affected_entries = [entry for entry in entries if any(name.startswith(entry) for name in excluded)]
    expanded_paths = list_untracked_files(worktree_root, affected_entries) if affected_entries else []
    return sorted({*entries}.difference(affected_entries) | {*expanded_paths}.difference(excluded))


@contextmanager
def start_status_query(worktree_root: str, pathspecs: Sequence[str]) -> Iterator[Callable[[], dict[str, str]]]:
    """Yield a function that waits for the porcelain status of each uncommitted match and each ignored directory."""
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all")
    selection = ("--untracked-files=all", "--ignored=matching", "--", *pathspecs)
    process = GitProcess(worktree_root, "status", *options, *selection, env={"GIT_LITERAL_PATHSPECS": "0"})
    get_statuses = cache(lambda: {line[3:]: line[:2] for line in process.read_result().fields})
    try:
        yield get_statuses
    finally:
        get_statuses()  # reaps the process
