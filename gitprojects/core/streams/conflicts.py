"""Detecting which streams would conflict with each other."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from gitprojects import notices
from gitprojects.core.model.repository import Repository
from gitprojects.git.merge_tree import try_merges
from gitprojects.i18n import _
from gitprojects.store.index import Index

_CONFLICTS_CACHE = "stream-rivalry"
_PROGRESS_THRESHOLD = 500
_KEY_LENGTH = 16  # a hash prefix, because 100 streams can form 5,000 pairs


class BranchDiff(NamedTuple):
    """The changes of a stream that its base lacks."""

    stream_id: str
    tip: str
    paths: Mapping[str, str]  # git's status letter by path


def find_stream_conflicts(
    index: Index, repository: Repository, diffs: Sequence[BranchDiff], only_id: str | None = None
) -> dict[str, list[str]]:
    """Return the ids of conflicting streams, by stream id. With `only_id`, test only the pairs that include it."""
    diffs = sorted(diffs, key=lambda diff: diff.stream_id)
    signature = "\n".join(f"{diff.stream_id} {diff.tip} {len(diff.paths)}" for diff in diffs)
    conflicts: dict[str, list[str]] = index.get_or_compute(
        f"{_CONFLICTS_CACHE}/{only_id or ''}", signature, lambda: _compute_conflicts(index, repository, diffs, only_id)
    )
    return conflicts


def _compute_conflicts(
    index: Index, repository: Repository, diffs: Sequence[BranchDiff], only_id: str | None
) -> dict[str, list[str]]:
    """Run a trial merge for each pair of `diffs` whose paths overlap and whose result is not cached."""
    overlaps = [(diffs[first], diffs[second]) for first, second in sorted(set(_iter_overlapping_pairs(diffs)))]
    pairs = [(a, b) for a, b in overlaps if only_id in (None, a.stream_id, b.stream_id)]
    cached_paths: dict[str, list[str]] = index.get_or_compute(f"{_CONFLICTS_CACHE}:pairs", "", dict)
    new_pairs = [pair for pair in pairs if _get_pair_key(pair) not in cached_paths]
    if len(new_pairs) > _PROGRESS_THRESHOLD:
        notices.post_progress(_("Trying {count} merges between streams…").format(count=len(new_pairs)))
    results = try_merges(repository.directory, repository.git_dir, [(a.tip, b.tip) for a, b in new_pairs])
    if len(new_pairs) > _PROGRESS_THRESHOLD:
        notices.post_progress("")
    for pair, result in zip(new_pairs, results, strict=True):
        if result:
            # Some conflicts, such as a directory rename split, name no file.
            cached_paths[_get_pair_key(pair)] = [] if result.is_clean else result.conflicts or [""]
    if new_pairs:
        current_entries = {key: cached_paths[key] for key in map(_get_pair_key, overlaps) if key in cached_paths}
        index.set_cached(f"{_CONFLICTS_CACHE}:pairs", "", current_entries)
    conflicts = defaultdict(list)
    for first, second in pairs:
        # A file that only one of them touches conflicts with the base, which the other contains.
        paths = cached_paths.get(_get_pair_key((first, second)), ())
        if any((path in first.paths) == (path in second.paths) for path in paths):
            conflicts[first.stream_id].append(second.stream_id)
            conflicts[second.stream_id].append(first.stream_id)
    return dict(conflicts)


def _get_pair_key(pair: tuple[BranchDiff, BranchDiff]) -> str:
    return pair[0].tip[:_KEY_LENGTH] + pair[1].tip[:_KEY_LENGTH]


def _iter_overlapping_pairs(diffs: Sequence[BranchDiff]) -> Iterator[tuple[int, int]]:
    by_path: dict[str, set[int]] = defaultdict(set)
    additions: dict[str, set[int]] = defaultdict(set)
    deletions: dict[str, set[int]] = defaultdict(set)
    for index, diff in enumerate(diffs):
        for path, status in diff.paths.items():
            by_path[path].add(index)
            directory = path
            while status in "AD" and (directory := posixpath.dirname(directory)):
                (additions if status == "A" else deletions)[directory].add(index)
    for group in {tuple(sorted(indexes)) for indexes in by_path.values()}:
        yield from combinations(group, 2)
    # One adds a file in a directory that the other has renamed or replaced with a file.
    for directory, added_by in additions.items():
        for first, second in product(added_by, deletions[directory] | by_path.get(directory, set())):
            if first != second:
                yield min(first, second), max(first, second)
