"""Detection of HEAD and branch updates, and of rebases, without starting git.

A signature shows only which ref may have changed. The change itself is always read from git.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

MAIN_WORKTREE = ""  # the main worktree's name


class RefSignatures(NamedTuple):
    heads: dict[str, str]  # by worktree name
    branches: dict[str, str]  # by the path of a file or directory that stores branches


def read_ref_signatures(common_dir: str) -> RefSignatures:
    heads = _read_head_signatures(common_dir)
    return RefSignatures(heads, _read_signatures(common_dir, _list_branch_paths(common_dir)))


def are_signatures_current(common_dir: str, signatures: RefSignatures) -> bool:
    """Return whether `signatures` still match, using a few stat calls plus one per worktree."""
    return signatures == (_read_head_signatures(common_dir), _read_signatures(common_dir, signatures.branches))


def list_config_and_fetch_paths(common_dir: str) -> list[str]:
    """Return the files that change with the repository's config, or when a fetch may have moved a base."""
    return [f"{common_dir}/{name}" for name in ("config", "FETCH_HEAD")]


def get_worktree_git_dir(common_dir: str, name: str) -> str:
    return f"{common_dir}/worktrees/{name}" if name else common_dir


def is_rebasing(git_dir: str) -> bool:
    return any(os.path.exists(f"{git_dir}/{n}") for n in ("rebase-merge", "rebase-apply/rebasing"))


def get_rebasing_branch(git_dir: str) -> str | None:
    """Return the branch that a stopped rebase will update, or None. Git lists its worktree as detached."""
    for state_directory in ("rebase-merge", "rebase-apply"):
        path = os.path.join(git_dir, state_directory, "head-name")
        with suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
            return os.fsdecode(file.read()).strip().removeprefix("refs/heads/")
    return None


def get_signature_timestamp(signature: str) -> float:
    """Return the modification time in the HEAD `signature`, in seconds since the epoch."""
    return int(signature.partition(":")[0] or 0) / 1e9


def _read_head_signatures(common_dir: str) -> dict[str, str]:
    """Map each worktree name to a signature that changes whenever its HEAD moves."""
    try:
        names = [MAIN_WORKTREE, *os.listdir(f"{common_dir}/worktrees")]
    except FileNotFoundError:
        names = [MAIN_WORKTREE]
    return {name: _read_head_signature(get_worktree_git_dir(common_dir, name)) for name in names}


def _list_branch_paths(common_dir: str) -> list[str]:
    """Return the paths that change with any branch. A new subdirectory of refs/heads changes its parent."""
    directories = [directory for directory, _, _ in os.walk(f"{common_dir}/refs/heads")]
    return ["packed-refs", "reftable/tables.list", *(path[len(common_dir) + 1 :] for path in directories)]


def _read_signatures(common_dir: str, paths: Iterable[str]) -> dict[str, str]:
    return {path: _read_signature(f"{common_dir}/{path}") for path in paths}


def _read_head_signature(git_dir: str) -> str:
    signatures = (_read_signature(f"{git_dir}/{name}") for name in ("logs/HEAD", "reftable/tables.list", "HEAD"))
    return next(filter(None, signatures), "")


def _read_signature(path: str) -> str:
    try:
        status = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return ""
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}"
