"""Line attribution with `git blame`, and queries of the changes that commits made."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple
lazy import tempfile

from gitprojects import notices
from gitprojects.git.last_commit import start_conversion_query
from gitprojects.git.run import OFFLINE_ENV, GitError, run_git
from gitprojects.i18n import _
from gitprojects.text import is_hash

_LITERAL_PATHSPECS = frozendict({"GIT_LITERAL_PATHSPECS": "1"})

# A file's diff header, and one line that was added (`+…`) or removed (`-…`) in it.
LineChange = tuple[bytes, bytes]


class CommitSummary(NamedTuple):
    hash: str
    commit_time: int  # seconds since the epoch
    author: str
    subject: str
    message: str


class BlameLine(NamedTuple):
    commit: str | None  # None for an uncommitted line
    path: str  # as of that commit
    text: str


def blame_line(directory: str, path: str, line_number: int) -> BlameLine:
    """Return the commit that wrote line `line_number` of `path`, ignoring whitespace changes and moves."""
    # A textconv driver renumbers lines, but is the only way to read a blob that a filter encrypts.
    source: tuple[str, ...] = ("--no-textconv",)
    if start_conversion_query(directory, [path])():
        # Blame would run the clean filter on the worktree file, and compare ciphertext to plaintext.
        if (head_line_number := _map_line_to_head(directory, path, line_number)) is None:
            return BlameLine(None, path, "")
        source, line_number = ("--textconv", "HEAD"), head_line_number
    options = ("--porcelain", "-w", "-M", f"-L{line_number},{line_number}", *source)
    header, *lines = _run_blame(directory, options, path).split("\n")
    commit = header.split()[0]
    name = next(line.removeprefix("filename ") for line in lines if line.startswith("filename "))
    return BlameLine(commit if commit.strip("0") else None, path if name[0] == '"' else name, lines[-1][1:])


def find_last_commit(directory: str, path: str) -> str | None:
    return run_git(directory, "rev-list", "-1", "HEAD", "--", path, env=_LITERAL_PATHSPECS, check=False).text or None


def read_commit_summary(directory: str, commit: str) -> CommitSummary:
    format_option = "--format=%ct%x00%an%x00%s%x00%B"
    result = run_git(directory, "rev-list", "-1", "--no-commit-header", format_option, commit, "--")
    time, author, subject, message = result.text.split("\0", 3)
    return CommitSummary(commit, int(time or 0), author, subject, message)


def list_commit_files(directory: str, commit: str) -> list[str]:
    return run_git(directory, "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", commit).fields


def filter_existing_commits(directory: str, commits: Sequence[str]) -> list[str]:
    """Return the `commits` that are hashes of commits in this repository. The input may be hand-edited."""
    hashes = list(filter(is_hash, commits))
    if not hashes:
        return []
    options = ("--no-walk", "--ignore-missing", "--stdin")
    result = run_git(directory, "rev-list", *options, stdin=_encode_lines(hashes), env=OFFLINE_ENV)
    existing_hashes = set(result.text.split())
    return [name for name in hashes if name in existing_hashes]


def filter_unreachable_commits(directory: str, commit: str, commits: Sequence[str]) -> list[str]:
    if not commits:
        return []
    stdin = _encode_lines([*commits, f"^{commit}"])
    unreachable = set(run_git(directory, "rev-list", "--stdin", stdin=stdin).text.split())
    return [name for name in commits if name in unreachable]


def read_line_changes(directory: str, commits: Sequence[str], paths: Sequence[str]) -> dict[str, set[LineChange]]:
    """Map each of `commits` to the lines that it changed in `paths`, ignoring position and whitespace."""
    changes: dict[str, set[LineChange]] = {commit: set() for commit in commits}
    if not commits:
        return changes
    options = ("--stdin", "--root", "-r", "-p", "-U0", "--full-index", "--format=%x00%H", "--", *paths)
    patch = run_git(directory, "diff-tree", *options, stdin=_encode_lines(commits), env=_LITERAL_PATHSPECS)
    commit_changes: set[LineChange] = set()
    file, blob, in_hunk = b"", b"", False
    for line in patch.stdout.split(b"\n"):
        if line.startswith(b"\0"):
            commit_changes = changes[line[1:].decode()]
        elif line.startswith(b"diff --git "):
            file, in_hunk = line, False
        elif line.startswith(b"index "):
            blob = line.partition(b"..")[2]
        elif line.startswith(b"Binary files "):
            commit_changes.add((file, blob))
        elif line.startswith(b"@@"):
            in_hunk = True
        elif in_hunk and line[:1] in (b"+", b"-") and line[1:].strip():
            commit_changes.add((file, line[:1] + b"".join(line[1:].split())))
    return changes


def has_added_line(changes: set[LineChange], text: str) -> bool:
    added_line = b"+" + b"".join(os.fsencode(text).split())
    return any(line == added_line for _, line in changes)


def read_ignored_revisions(worktree: str) -> list[str] | None:
    """Return the valid hashes in every readable blame.ignoreRevsFile, or None if the setting has no value."""
    arguments = ("config", "-z", "--type=path", "--get-all", "blame.ignoreRevsFile")
    values = run_git(worktree, *arguments, check=False).fields
    if not values:
        return None
    hash_length = 64 if run_git(worktree, "rev-parse", "--show-object-format").text == "sha256" else 40
    # Older releases of git leave the `:(optional)` prefix, and a `~` after it, in the value.
    paths = (os.path.expanduser(value.removeprefix(":(optional)")) for value in values if value)
    return [commit for path in paths for commit in _read_ignore_revs_file(os.path.join(worktree, path), hash_length)]


def _read_ignore_revs_file(path: str, hash_length: int) -> list[str]:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return []  # a global setting names a file that most repositories lack
    hashes, invalid_line_numbers = [], []
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line_number, line in enumerate(file, 1):
            value = line.partition("#")[0].strip()
            if len(value) == hash_length and re.fullmatch("[0-9a-fA-F]+", value):
                hashes.append(value)
            elif value:
                invalid_line_numbers.append(line_number)
    if invalid_line_numbers:
        message = _("{path}:{line_number} is not a full commit hash; such lines of blame.ignoreRevsFile were skipped")
        notices.post_warning(message.format(path=path, line_number=invalid_line_numbers[0]))
    return hashes


def _map_line_to_head(worktree: str, path: str, line_number: int) -> int | None:
    """Return the line number in HEAD of line `line_number` of `path`, or None if the line has changed."""
    options = ("-U0", "--inter-hunk-context=0", "-w", "--text", "--textconv", "--no-ext-diff")
    diff = run_git(worktree, "diff", *options, "--no-color", "HEAD", "--", path, env=_LITERAL_PATHSPECS).text
    offset = 0
    for hunk in re.finditer(r"(?m)^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", diff):
        removed_count, start, added_count = map(int, hunk.groups("1"))
        if start <= line_number < start + added_count:
            return None
        if start < line_number:
            offset += removed_count - added_count
    return line_number + offset


def _run_blame(worktree: str, options: Sequence[str], path: str) -> str:
    command = ("-c", "core.quotePath=false", "blame", *options)
    try:
        return run_git(worktree, *command, "--", path).text
    except GitError:  # one missing or malformed blame.ignoreRevsFile is fatal to git
        if (ignored_revisions := read_ignored_revisions(worktree)) is None:
            raise
    with tempfile.NamedTemporaryFile(prefix="git-projects-") as file:
        file.write(_encode_lines(ignored_revisions))
        file.flush()
        # Only the negated option drops the configured files; an empty value still opens them.
        replacement = ("--no-ignore-revs-file", f"--ignore-revs-file={file.name}")
        return run_git(worktree, *command, *replacement, "--", path).text


def _encode_lines(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
