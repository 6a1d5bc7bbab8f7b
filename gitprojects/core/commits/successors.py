"""Find the successors of unreachable commits whose rewrite was not recorded, as after a forge's merge."""

import re
from collections.abc import Callable, Iterable, Sequence

from gitprojects import clock
from gitprojects.core.commits.rewrites import RewriteGraph
from gitprojects.git.commit_graph import CommitGraph, GraphCommit

# Maps those of the hashes that have an entry to its time.
GetLogTimes = Callable[[Sequence[str]], dict[str, str]]

_MAX_CANDIDATES = 1000
_MAX_ATTEMPTS = 20
_MAX_LOG_DELAY_SECONDS = 2  # from the author date of a new commit to its entry


def find_successors(
    graph: CommitGraph,
    hashes: Iterable[str],
    tips: set[str],
    remote_tips: Iterable[str],
    rewrites: RewriteGraph,
    get_log_times: GetLogTimes,
) -> set[str]:
    """Add a successor to `rewrites` for each of `hashes` that has one, and return the successors."""
    orphans = {commit.hash: commit for commit in graph.get_commits(hashes)}
    if not orphans:
        return set()
    oldest_time = min(commit.commit_time for commit in orphans.values())
    candidate_hashes = graph.list_range(orphans, [*tips, *remote_tips], since=oldest_time, limit=_MAX_CANDIDATES)
    predecessors = set(rewrites.list_sources(orphans))
    candidates = graph.get_commits(oid for oid in candidate_hashes if oid not in predecessors)
    successors = _match_duplicates(graph, orphans, candidates, rewrites, get_log_times)
    successors |= _match_by_listed_hash(orphans, candidates, rewrites)
    successors |= _match_by_patch_id(graph, orphans, tips, candidates, rewrites)
    return successors | _match_by_subject(graph, orphans, candidates, rewrites)


def _match_duplicates(
    graph: CommitGraph,
    orphans: dict[str, GraphCommit],
    candidates: list[GraphCommit],
    rewrites: RewriteGraph,
    get_log_times: GetLogTimes,
) -> set[str]:
    """Match `orphans` to `candidates` with the same author, date and subject: remote rebases and cherry-picks."""
    by_fingerprint: dict[object, list[GraphCommit]] = {}
    for candidate in candidates:
        by_fingerprint.setdefault(candidate.match_key, []).append(candidate)
    duplicates = [duplicate.hash for old in orphans.values() for duplicate in by_fingerprint.get(old.match_key, ())]
    if not duplicates:
        return set()
    times, paths = get_log_times([*orphans, *duplicates]), graph.read_commit_paths([*orphans, *duplicates])
    successors = set()
    for old in list(orphans.values()):
        for duplicate in by_fingerprint.get(old.match_key, ()):
            if duplicate.commit_time < old.commit_time or duplicate.hash in successors:
                continue
            if paths[old.hash] and paths[old.hash].isdisjoint(paths[duplicate.hash]):
                continue
            if (log_time := times.get(duplicate.hash)) is None:
                rewrites.add_replacement(old.hash, duplicate.hash)
            elif log_time > times.get(old.hash, "") and _is_cherry_pick(graph, old, duplicate, log_time):
                rewrites.add_squash(old.hash, duplicate.hash)  # the copy has an entry of its own
            else:
                continue
            successors.add(duplicate.hash)
            del orphans[old.hash]
            break
    return successors


def _is_cherry_pick(graph: CommitGraph, old: GraphCommit, duplicate: GraphCommit, log_time: str) -> bool:
    """Return whether `duplicate` copies `old`. Scripted commits can share subject and second, so compare patches."""
    if not old.author_time.isdecimal() or clock.parse_iso(log_time) >= int(old.author_time) + _MAX_LOG_DELAY_SECONDS:
        return True
    return bool(old.parents and duplicate.parents) and (
        graph.compute_patch_id(old.parents[0], old.hash) == graph.compute_patch_id(duplicate.parents[0], duplicate.hash)
    )


def _match_by_listed_hash(
    orphans: dict[str, GraphCommit], candidates: list[GraphCommit], rewrites: RewriteGraph
) -> set[str]:
    """Match `orphans` to the `candidates` that list their hashes, as the message of `git merge --squash` does."""
    successors = set()
    for candidate in candidates:
        for oid in re.findall(r"^commit ([0-9a-f]{40,64})$", candidate.message, re.MULTILINE):
            if orphans.pop(oid, None):
                rewrites.add_squash(oid, candidate.hash)
                successors.add(candidate.hash)
    return successors


def _match_by_patch_id(
    graph: CommitGraph,
    orphans: dict[str, GraphCommit],
    tips: set[str],
    candidates: list[GraphCommit],
    rewrites: RewriteGraph,
) -> set[str]:
    """Match each range of `orphans` to one of `candidates` that has the same patch id."""
    non_merges = {commit.hash: commit for commit in candidates if len(commit.parents) == 1}
    if not orphans or not non_merges:
        return set()
    by_paths: dict[frozenset[str], list[GraphCommit]] = {}
    for oid, paths in graph.read_commit_paths(list(non_merges)).items():
        by_paths.setdefault(paths, []).append(non_merges[oid])
    # A commit that was rewritten to another hash is not part of the change.
    unreachable = {
        commit.hash: commit
        for commit in graph.get_commits(graph.list_range(tips, orphans))
        if commit.hash in orphans or len(rewrites.list_later_versions([commit.hash])) == 1
    }
    successors = set()
    for tip in [commit for commit in reversed(unreachable.values()) if commit.hash in orphans][:_MAX_ATTEMPTS]:
        ancestors, bases = _collect_ancestors(tip, unreachable)
        # A merge that a rebase flattened has no change of its own to find.
        if tip.hash not in orphans or all(len(orphans[oid].parents) > 1 for oid in ancestors & orphans.keys()):
            continue
        for base in bases[:_MAX_ATTEMPTS]:
            same_paths = by_paths.get(frozenset(graph.list_changed_paths(base, tip.hash)), [])
            if target := _find_same_patch(graph, base, tip, same_paths):
                successors.add(target)
                for oid in ancestors & orphans.keys():
                    rewrites.add_squash(orphans.pop(oid).hash, target)
                break
    return successors


def _match_by_subject(
    graph: CommitGraph, orphans: dict[str, GraphCommit], candidates: list[GraphCommit], rewrites: RewriteGraph
) -> set[str]:
    """Match `orphans` to a forge's squash that lists their subjects, even if a reviewer changed the patch."""
    by_subject: dict[str, GraphCommit] = {}
    for candidate in candidates:
        subjects = re.findall(r"^\* (.+?)\r?$", candidate.message, re.MULTILINE)
        subjects += re.findall(r"^(.+) \(#\d+\)$", candidate.subject)
        by_subject.update(dict.fromkeys(subjects, candidate))
    pairs = {
        old.hash: new.hash
        for old in orphans.values()
        if (new := by_subject.get(old.subject)) and new.commit_time >= old.commit_time
    }
    paths = graph.read_commit_paths([*pairs, *pairs.values()])
    successors = set()
    for oid, target in pairs.items():
        if paths[oid] & paths[target]:
            rewrites.add_squash(oid, target)
            successors.add(target)
    return successors


def _collect_ancestors(tip: GraphCommit, unreachable: dict[str, GraphCommit]) -> tuple[set[str], list[str]]:
    """Return the `unreachable` commits that `tip` reaches, and their parents outside `unreachable`."""
    ancestors, bases, queue = {tip.hash}, [], [tip]
    for commit in queue:
        for parent in commit.parents:
            if parent not in unreachable:
                bases.append(parent)
            elif parent not in ancestors:
                ancestors.add(parent)
                queue.append(unreachable[parent])
    return ancestors, bases


def _find_same_patch(graph: CommitGraph, base: str, tip: GraphCommit, candidates: list[GraphCommit]) -> str | None:
    newer_commits = [commit for commit in candidates if commit.commit_time >= tip.commit_time][:_MAX_ATTEMPTS]
    patch_id = graph.compute_patch_id(base, tip.hash) if newer_commits else ""
    matches = (c.hash for c in newer_commits if patch_id and graph.compute_patch_id(c.parents[0], c.hash) == patch_id)
    return next(matches, None)
