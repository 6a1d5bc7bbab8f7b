"""Finding the commits that this machine and a remote have in common.

A pushed commit has the remote's tip as its only parent, so a push contains no earlier text. `Merged:` trailers list
the other commits that it incorporates, such as another remote's. Parents and trailers form the logical ancestry.
"""

import re
from collections.abc import Iterable

import pygit2

from gitprojects.store.synced_commits import list_synced_heads

_MERGED_TRAILER = re.compile(rb"(?m)^Merged: ([0-9a-f]{40})$")


def find_merge_base(repository: pygit2.Repository, tip: str) -> str | None:
    """Return the latest logical ancestor of `tip` that this machine has pushed or merged, or None."""
    heads = list_synced_heads(repository)
    if _is_fast_forward(repository, heads, tip):
        return heads[0]
    common_ancestors = _collect_ancestors(repository, heads) & _collect_ancestors(repository, [tip])
    commits = [commit for name in common_ancestors if (commit := _find_commit(repository, name))]
    parents = (parent for commit in commits for parent in _list_parents(commit))
    superseded = _collect_ancestors(repository, parents)
    candidates = [(c.commit_time, str(c.id)) for c in commits if str(c.id) not in superseded]
    return max(candidates)[1] if candidates else None


def format_merged_trailers(repository: pygit2.Repository, tip: str | None) -> list[str]:
    """Return one trailer for each synced commit that is not a logical ancestor of `tip`."""
    heads = list_synced_heads(repository)
    if heads == [tip]:
        return []
    tip_ancestors = _collect_ancestors(repository, [tip] if tip else [])
    return [f"Merged: {name}" for name in sorted(_collect_ancestors(repository, heads) - tip_ancestors)]


def _is_fast_forward(repository: pygit2.Repository, heads: list[str], tip: str) -> bool:
    return len(heads) == 1 and (heads[0] == tip or repository.descendant_of(tip, heads[0]))


def _collect_ancestors(repository: pygit2.Repository, start_commits: Iterable[str]) -> set[str]:
    """Return `start_commits` and their logical ancestors, including those whose objects are missing."""
    visited: set[str] = set()
    pending = list(start_commits)
    while pending:
        name = pending.pop()
        if name not in visited:
            visited.add(name)
            if commit := _find_commit(repository, name):
                pending += _list_parents(commit)
    return visited


def _list_parents(commit: pygit2.Commit) -> list[str]:
    merged = _MERGED_TRAILER.findall(commit.raw_message)
    return [*map(str, commit.parent_ids), *(name.decode() for name in merged)]


def _find_commit(repository: pygit2.Repository, name: str) -> pygit2.Commit | None:
    git_object = repository.get(name)
    return git_object if isinstance(git_object, pygit2.Commit) else None
