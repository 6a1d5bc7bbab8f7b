"""Read the latest items of a log, with consecutive commits collapsed into runs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from gitprojects.core.model.scope import Scope
from gitprojects.core.worklog.gaps import Gap, is_gap
from gitprojects.store.entries import Query, find_entries, list_commits_between
from gitprojects.store.entry import Entry

_MAX_COUNTED_COMMITS = 500
_MAX_LISTED_COMMITS = 3


class CommitRun(NamedTuple):
    size: int
    is_truncated: bool  # the run is longer than `size`, the counting limit
    latest_entries: list[Entry]
    start: str
    time: str

    def to_json(self) -> dict[str, Any]:
        return {
            "type": "commits",
            "count": self.size,
            "more": self.is_truncated,
            "from": self.start,
            "time": self.time,
            "latest": [entry.to_json() for entry in self.latest_entries],
        }


def read_collapsed_log(scope: Scope, count: int, threshold: float) -> list[Entry | CommitRun | Gap]:
    """Return `count` items of `scope`, newest first, and the gaps of at least `threshold` seconds between them."""
    items: list[Entry | CommitRun | Gap] = []
    newer_time = None
    for _, item in zip(range(count), _iter_log_items(scope, count, threshold), strict=False):
        if newer_time and is_gap(item.time, newer_time, threshold):
            items.append(Gap(item.time, newer_time))
        items.append(item)
        newer_time = item.time if isinstance(item, Entry) else None if item.is_truncated else item.start
    return items


def _iter_log_items(scope: Scope, count: int, threshold: float) -> Iterator[Entry | CommitRun]:
    non_commits = find_entries(scope.store, Query([scope.id], without_commits=True), count)
    has_split = False
    for newer, older in pairwise([None, *non_commits, None]):
        commits = list_commits_between(scope.store, scope.id, older, newer, _MAX_COUNTED_COMMITS + 1)
        is_truncated, commits = len(commits) > _MAX_COUNTED_COMMITS, commits[:_MAX_COUNTED_COMMITS]
        # Only the latest gap splits a run, or daily commits would use up all `count` items.
        if not has_split and (gap_index := _find_first_gap(commits, threshold)):
            yield from _collapse_commits(scope, commits[:gap_index], is_truncated=False)
            commits, has_split = commits[gap_index:], True
        yield from _collapse_commits(scope, commits, is_truncated=is_truncated)
        if older:
            yield older


def _find_first_gap(commits: Sequence[tuple[str, str]], threshold: float) -> int | None:
    pairs = enumerate(pairwise(time for time, _ in commits), 1)
    return next((n for n, (later, earlier) in pairs if is_gap(earlier, later, threshold)), None)


def _collapse_commits(scope: Scope, commits: Sequence[tuple[str, str]], is_truncated: bool) -> list[Entry | CommitRun]:
    if not commits:
        return []
    entries = find_entries(scope.store, Query([scope.id], ids=[i for _, i in commits[:_MAX_LISTED_COMMITS]]))
    if len(commits) == 1 and not is_truncated:
        return list(entries)
    return [CommitRun(len(commits), is_truncated, entries, commits[-1][0], commits[0][0])]
