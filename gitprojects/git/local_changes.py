"""Detection of data that exists only in one worktree, including what `git status` omits."""

import os
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from gitprojects.git.branches import RefUpdate
from gitprojects.git.run import OFFLINE_ENV, GitResult, run_git, run_in_git_dir
from gitprojects.git.worktree_files import get_git_dir

_SYMLINK_MODE, _GITLINK_MODE = "120000", "160000"
_MAX_ARGUMENTS = 200
_OPERATION_FILES = frozendict(
    {
        "rebase-merge": "rebase",
        "rebase-apply/applying": "am",
        "rebase-apply": "rebase",
        "MERGE_HEAD": "merge",
        "sequencer": "cherry-pick",
        "BISECT_LOG": "bisect",
        "NOTES_MERGE_WORKTREE": "notes merge",
    }
)
# With reftable these have no file.
_OPERATION_REFS = frozendict({"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"})
# Overrides a submodule's `core.worktree`, which is stale once its directory is renamed or deleted.
_WORK_TREE_ENV = frozendict({"GIT_WORK_TREE": "."})


class WorktreeChanges(NamedTuple):
    changed: list[str]
    untracked: list[str]
    ignored: list[str]


class TrackedFile(NamedTuple):
    path: str
    mode: str
    blob: str
    is_hidden: bool  # assume-unchanged or skip-worktree: git never checks the file

    @property
    def is_submodule(self) -> bool:
        return self.mode == _GITLINK_MODE


def query_git_dir(
    git_dir: str, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True
) -> GitResult:
    """Run a read-only command on `git_dir`, whether or not its work tree exists."""
    variables = {**_WORK_TREE_ENV, **OFFLINE_ENV, **(env or {})}
    return run_in_git_dir(git_dir, *arguments, stdin=stdin, env=variables, check=check)


def read_reflog(git_dir: str, *revisions: str) -> list[RefUpdate]:
    """Return the reflog entries of `revisions`, oldest first."""
    options = ("--walk-reflogs", "--no-show-signature", "-z", "--format=%H %gs")
    entries = query_git_dir(git_dir, "log", *options, *revisions, "--", check=False).fields
    return [RefUpdate(*entry.split(" ", 1)) for entry in reversed(entries)]


def read_worktree_changes(worktree_root: str) -> WorktreeChanges:
    """Return the complete status of `worktree_root`, overriding config that would omit paths.

    Of a submodule, only HEAD is compared; call this again on its directory for its files.
    """
    options = ("--untracked-files=normal", "--ignored=matching", "--ignore-submodules=dirty")
    arguments = ("status", "--porcelain", "-z", "--no-renames", *options)
    changes = WorktreeChanges([], [], [])
    for line in run_git(worktree_root, *arguments, env=_WORK_TREE_ENV).fields:
        paths = {"??": changes.untracked, "!!": changes.ignored}.get(line[:2], changes.changed)
        paths.append(line[3:])
    return changes


def list_blocking_changes(worktree_root: str) -> list[str]:
    """Return the uncommitted paths, except in submodule checkouts, which `git merge` never modifies."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=no")
    unstaged = run_git(worktree_root, "status", *options, "--ignore-submodules=all").fields
    options = ("--cached", "--name-only", "-z", "--ignore-submodules=none")
    staged = run_git(worktree_root, "diff-index", *options, "HEAD", "--").fields
    return sorted({*staged, *(line[3:] for line in unstaged)})


def has_gitlink_changes(worktree_root: str, old: str, new: str) -> bool:
    """Return whether commit `new`, checked out in `worktree_root`, adds or moves a gitlink relative to `old`."""
    if not os.path.exists(os.path.join(worktree_root, ".gitmodules")):
        return False
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    entries = run_git(worktree_root, "diff-tree", *options, old, new, "--", check=False).fields[::2]
    return any(entry.split()[1] == _GITLINK_MODE for entry in entries)


def list_tracked_files(worktree_root: str) -> list[TrackedFile]:
    files = []
    for line in run_git(worktree_root, "ls-files", "-z", "-v", "--stage", env=_WORK_TREE_ENV).fields:
        metadata, _, path = line.partition("\t")
        tag, mode, blob, _ = metadata.split()
        files.append(TrackedFile(path, mode, blob, tag.islower() or tag == "S"))
    return files


def list_hidden_edits(worktree_root: str, files: list[TrackedFile]) -> list[str]:
    """Return the assume-unchanged and skip-worktree `files` that differ from the index."""
    return list_modified_files(worktree_root, [file for file in files if file.is_hidden])


def list_modified_files(worktree_root: str, files: list[TrackedFile]) -> list[str]:
    """Return the paths of the `files` that exist in the worktree and differ from their blob."""
    modified_paths, regular_files = [], []
    for file in files:
        path = os.path.join(worktree_root, file.path)
        if file.is_submodule or not os.path.lexists(path):
            continue
        if file.mode == _SYMLINK_MODE and os.path.islink(path):
            target = os.fsencode(os.readlink(path))
            if query_git_dir(get_git_dir(worktree_root), "cat-file", "blob", file.blob, check=False).stdout != target:
                modified_paths.append(file.path)
        elif os.path.isfile(path) and not os.path.islink(path):
            regular_files.append(file)
        else:
            modified_paths.append(file.path)
    for start in range(0, len(regular_files), _MAX_ARGUMENTS):
        batch = regular_files[start : start + _MAX_ARGUMENTS]
        paths = [file.path for file in batch]
        blobs = run_git(worktree_root, "hash-object", "--", *paths, env=_WORK_TREE_ENV).text.split()
        modified_paths += [file.path for file, blob in zip(batch, blobs, strict=True) if blob != file.blob]
    return modified_paths


def is_truncated(worktree_root: str, commit: str, name: str) -> bool:
    """Return whether file `name` is a prefix of its version in `commit`, as after an interrupted checkout."""
    path = os.path.join(worktree_root, name)
    if not os.path.isfile(path) or os.path.islink(path):
        return False
    expected = run_git(worktree_root, "cat-file", "--filters", f"{commit}:{name}", check=False).stdout
    with open(path, "rb") as file:
        return expected.startswith(file.read(len(expected) + 1))


def get_operation_in_progress(git_dir: str) -> str | None:
    """Return the git operation in progress in `git_dir`, such as `rebase`, or None."""
    for name, operation in _OPERATION_FILES.items():
        if os.path.exists(os.path.join(git_dir, name)):
            return operation
    names = "\n".join(_OPERATION_REFS).encode()
    output = query_git_dir(git_dir, "cat-file", "--batch-check=%(objecttype)", stdin=names).text
    pairs = zip(_OPERATION_REFS.values(), output.split("\n"), strict=True)
    return next((operation for operation, object_type in pairs if object_type == "commit"), None)


def list_staged_files(git_dir: str) -> list[str]:
    options = ("--cached", "--name-only", "-z", "--diff-filter=d", "--ignore-submodules=none")
    return query_git_dir(git_dir, "diff-index", *options, "HEAD", "--", check=False).fields


def list_worktree_refs(git_dir: str) -> list[str]:
    """Return the per-worktree refs of `git_dir`, which are deleted with the worktree."""
    namespaces = ("refs/worktree", "refs/bisect", "refs/rewritten")
    return query_git_dir(git_dir, "for-each-ref", "--format=%(refname)", *namespaces).text.split()


def list_unreachable_tips(git_dir: str) -> list[str]:
    """Return the current and former detached HEAD tips that no shared ref other than the stash reaches."""
    tips = [query_git_dir(git_dir, "rev-parse", "-q", "--verify", "HEAD", check=False).text]
    for (commit, subject), (_, next_subject) in reversed([*pairwise(read_reflog(git_dir, "HEAD"))]):
        was_detached = re.match("checkout: moving from [0-9a-f]{40,} to ", next_subject)
        if was_detached and not subject.startswith(("checkout:", "reset:")):
            tips.append(commit)
    tips = list(dict.fromkeys(filter(None, tips)))
    exclusions = ("--not", "--exclude=refs/worktree/*", "--exclude=refs/stash", "--glob=refs/*")
    result = query_git_dir(git_dir, "rev-list", "--stdin", *exclusions, stdin="\n".join(tips).encode())
    unreachable = set(result.text.split())
    return [tip for tip in tips if tip in unreachable]
