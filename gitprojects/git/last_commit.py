"""Queries that a post-commit hook makes about the new commit."""

import os
from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

from gitprojects.git.checkout import start_branch_query
from gitprojects.git.run import GitProcess

_CAT_FILE_ARGUMENTS = ("--no-replace-objects", "cat-file", "--batch", "-z")
_STATE_FILES = ("rebase-merge", "rebase-apply", "sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class GitObject(NamedTuple):
    name: str
    kind: str
    data: bytes


class HeadReflogEntry(NamedTuple):
    commit: str
    short_hash: str
    subject: str
    has_notes: bool
    message: str


class HeadReader:
    """Queries of HEAD that start in the background on construction."""

    def __init__(self, directory: str) -> None:
        options = ("-g", "-2", "-z", "--no-show-signature", "--encoding=UTF-8", "--notes=*")
        format_option = "--format=%H%x00%h%x00%gs%x00%N%x00%B"
        self._reflog = GitProcess(directory, "log", *options, format_option, "HEAD", "--")
        self._commit = GitProcess(directory, *_CAT_FILE_ARGUMENTS)
        self._read_branch = start_branch_query(directory)

    def read(self) -> tuple[GitObject | None, list[HeadReflogEntry], str | None]:
        """Return HEAD's commit, its last two reflog entries (newest first), and its branch."""
        rows = (row for row in batched(self._reflog.read_result().fields, 5, strict=False) if len(row) == 5)
        reflog = [HeadReflogEntry(oid, short, subject, bool(notes), text) for oid, short, subject, notes, text in rows]
        return _read_batch(self._commit, ["HEAD"])[0], reflog, self._read_branch()


def read_objects(worktree_root: str, names: Sequence[str]) -> list[GitObject | None]:
    """Return the raw object for each of `names`, or None for a name that does not resolve."""
    return _read_batch(GitProcess(worktree_root, *_CAT_FILE_ARGUMENTS), names)


def _read_batch(reader: GitProcess, names: Sequence[str]) -> list[GitObject | None]:
    output = reader.read_result(b"".join(os.fsencode(name) + b"\0" for name in names), check=True).stdout
    objects: list[GitObject | None] = []
    offset = 0
    for name in names:
        if output.startswith(missing_line := os.fsencode(name) + b" missing\n", offset):
            objects.append(None)
            offset += len(missing_line)
            continue
        body_offset = output.index(b"\n", offset) + 1
        oid, kind, size = output[offset:body_offset].decode().split()
        objects.append(GitObject(oid, kind, output[body_offset : body_offset + int(size)]))
        offset = body_offset + int(size) + 1
    return objects


def get_header_values(commit: GitObject, key: bytes) -> list[bytes]:
    lines = commit.data.partition(b"\n\n")[0].split(b"\n")
    return [line[len(key) + 1 :] for line in lines if line.startswith(key + b" ")]


def is_signed(commit: GitObject) -> bool:
    return any(get_header_values(commit, key) for key in (b"gpgsig", b"gpgsig-sha256"))


def is_mid_operation(git_dir: str) -> bool:
    return any(os.path.exists(os.path.join(git_dir, name)) for name in _STATE_FILES)


def is_merging(git_dir: str) -> bool:
    """Return whether MERGE_HEAD exists. `git merge` removes it after its hook, `git commit` before."""
    return os.path.exists(os.path.join(git_dir, "MERGE_HEAD"))


def start_other_ref_query(worktree_root: str, commit: str, branch: str | None) -> Callable[[], bool]:
    """Start git, and return a function that waits for whether a ref other than `branch` contains `commit`."""
    # `for-each-ref --contains` would walk history once for every old tag.
    exclusions = [f"--exclude=refs/heads/{branch}"] if branch else []
    process = GitProcess(worktree_root, "rev-list", "-1", commit, "--not", *exclusions, "--glob=refs/*", "--")
    return lambda: not process.read_result(check=True).stdout


def start_conversion_query(worktree_root: str, paths: Sequence[str]) -> Callable[[], dict[str, str]]:
    """Start git, and return a function that maps each of `paths` that git converts to the responsible attribute."""
    process = GitProcess(worktree_root, "check-attr", "-z", "filter", "working-tree-encoding", "--", *paths)
    return lambda: _parse_attributes(process.read_result(check=True).fields)


def _parse_attributes(fields: list[str]) -> dict[str, str]:
    rows = batched(fields, 3, strict=True)
    return {path: name for path, name, value in rows if value not in ("unspecified", "unset")}
