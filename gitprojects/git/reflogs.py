"""Incremental reading of reflogs, and classification of their entries."""

import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from gitprojects.git.commit_graph import CommitGraph

NO_REFLOG_MESSAGE = "(no reflog)"  # the message of an inferred entry

_INITIAL_PAGE_SIZE = 64
_CURSOR_LENGTH = 4

# The first match wins. A rebase's steps begin with whatever started it, such as `pull --rebase`.
_KIND_PATTERNS = (
    ("ref_move", r"(checkout|reset): moving "),  # the most common, so the other patterns are rarely compiled
    ("amend", r"commit \(amend\)"),
    ("ref_move", r"cherry-pick: fast-forward$"),
    ("commit", r"(commit( \([a-z-]+\))?|cherry-pick|revert|am):"),
    ("step", r".*? \((start|finish|abort|pick|reword|edit|squash|fixup|continue|merge|reset)\):"),
    ("commit", r"(merge|pull)\b.*: (Merge made by|In-index merge)"),
    ("jj", r"export from jj"),
    (
        "ref_move",
        r"(?i)(checkout|reset|merge|pull|fetch|clone|branch|rebase|push|am|initial pull"
        r"|fast-import|updating HEAD)\b|.*: fast-forward$",
    ),
)


class ReflogEntry(NamedTuple):
    old: str | None  # None at the start of a reflog
    new: str
    time: int
    message: str

    @property
    def kind(self) -> str:
        """One of commit, amend, ref_move, jj, unknown, or a rebase step such as start or pick."""
        if not self.message:
            return "unknown" if self.old else "ref_move"
        for kind, pattern in _KIND_PATTERNS:
            if match := re.match(pattern, self.message):
                return match[1] if kind == "step" else kind
        return "unknown"

    @property
    def key(self) -> str:
        return f"{self.time} {self.new} {self.message[:80]}"

    def get_previous_branch(self, branch_after: str | None) -> str | None:
        """Return the branch that HEAD was on before this entry, given that it was on `branch_after` afterwards."""
        if match := re.match(r"checkout: moving from (\S+) to ", self.message):
            return None if re.fullmatch(r"[0-9a-f]{40,64}", match[1]) else match[1]
        match = re.match(r"Branch: renamed refs/heads/(\S+) to ", self.message)
        return match[1] if match else branch_after


def build_reflog_cursor(entries: Sequence[ReflogEntry], previous_cursor: Sequence[str] = ()) -> list[str]:
    """Return a reflog position: the keys of the last entries, newest first. Dates alone can be overridden."""
    return [*(entry.key for entry in reversed(entries)), *previous_cursor][:_CURSOR_LENGTH]


def read_head_cursor(graph: CommitGraph) -> list[str]:
    return build_reflog_cursor(_read_entries(graph, "HEAD", _CURSOR_LENGTH)[::-1])


def read_head_reflog(graph: CommitGraph, cursor: list[str]) -> list[ReflogEntry]:
    """Return HEAD's reflog entries after `cursor`, oldest first."""

    def find_index(entries: list[ReflogEntry]) -> int | None:
        keys = [entry.key for entry in entries]
        indexes = (n for n in range(len(keys)) if keys[n : n + len(cursor)] == cursor)
        return next(indexes, None) if cursor else None

    entries, index = _read_until(graph, "HEAD", find_index)
    if index is None and cursor:  # entries were deleted or have expired
        cursor_time = int(cursor[0].partition(" ")[0])
        seen_indexes = (n for n, entry in enumerate(entries) if entry.key in cursor or entry.time < cursor_time)
        index = next(seen_indexes, None)
    return entries[:index][::-1]


def read_branch_reflog(graph: CommitGraph, branch: str, recorded_tips: Container[str]) -> list[ReflogEntry]:
    """Return the reflog entries of `branch` since it was last at one of `recorded_tips`, oldest first."""

    def find_index(entries: list[ReflogEntry]) -> int | None:
        return next((n for n, entry in enumerate(entries) if entry.new in recorded_tips), None)

    entries, index = _read_until(graph, f"refs/heads/{branch}", find_index)
    return entries[:index][::-1]


def _read_until(
    graph: CommitGraph, ref: str, find_index: Callable[[list[ReflogEntry]], int | None]
) -> tuple[list[ReflogEntry], int | None]:
    count = _INITIAL_PAGE_SIZE
    while True:
        entries = _read_entries(graph, ref, count)
        index = find_index(entries)
        if index is not None or len(entries) < count:
            return entries, index
        count *= 16


def _read_entries(graph: CommitGraph, ref: str, count: int) -> list[ReflogEntry]:
    """Return the last `count` reflog entries of `ref`, newest first, or [] if it has no commit or reflog."""
    options = ("-g", "-z", "--date=unix", "--format=%H%x00%gd%x00%gs")
    fields = graph.run_git("log", *options, f"-{count}", ref, "--", check=False).fields
    hashes = fields[::3]
    return [
        ReflogEntry(old, new, int(selector.rpartition("{")[2].rstrip("}")), message)
        for old, new, selector, message in zip([*hashes[1:], None], hashes, fields[1::3], fields[2::3], strict=False)
    ]
