"""Map the original commits of a rebase to their successors.

The pairs that git gives post-rewrite cannot be trusted alone: a skipped commit is paired with
its predecessor, just as a squashed one is, and an edited one with whatever was committed last.
So the steps in the reflog decide, and the pairs only resolve the remaining cases.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence

from gitprojects.core.commits.rewrites import RewriteGraph
from gitprojects.git.commit_graph import CommitGraph, GraphCommit
from gitprojects.git.reflogs import ReflogEntry

_SQUASH_KINDS = ("squash", "fixup", "continue")
_REPLACING_KINDS = (*_SQUASH_KINDS, "reword", "edit", "amend", "commit")
_COMMITTING_KINDS = (*_REPLACING_KINDS, "pick", "merge")
_MAX_PATCH_IDS = 200

type _KeyFunction[T] = Callable[[T], Hashable]


class _RewriteChain:
    """The successive versions of one commit during a rebase."""

    def __init__(self, first: GraphCommit, *, original: str | None = None, is_manual: bool = False):
        self.first = first
        self.last = first.hash
        self.original = original
        self.is_manual = is_manual
        self.squash_steps: list[ReflogEntry] = []  # the steps that may have squashed another into it


def is_amend_move(graph: CommitGraph, move: ReflogEntry) -> bool:
    """Return whether `move` is an amend. Its reflog message is unreliable: libgit2 writes "commit" for both."""
    old, new = graph.get_commit(move.old), graph.get_commit(move.new)
    if not old or not new or old == new or move.message.startswith("commit (initial)"):
        return False
    return old.parents == new.parents and (move.kind != "commit" or old.author_key == new.author_key)


def record_rebase_rewrites(
    graph: CommitGraph,
    steps: Sequence[ReflogEntry],
    originals: Sequence[GraphCommit],
    pairs: Mapping[str, str],
    rewrites: RewriteGraph,
) -> list[str]:
    """Add the successors of `originals` to `rewrites`. Return the commits created manually at a rebase stop."""
    chains: dict[str, _RewriteChain] = {}
    for step in steps:
        new = graph.get_commit(step.new)
        if not new or step.kind not in _COMMITTING_KINDS:
            continue
        if step.kind in _REPLACING_KINDS and is_amend_move(graph, step) and (old := graph.get_commit(step.old)):
            chain = chains[new.hash] = chains.setdefault(old.hash, _RewriteChain(old, original=old.hash))
            chain.last = new.hash
            chain.squash_steps += [step] if step.kind in _SQUASH_KINDS else []
        else:
            chains.setdefault(new.hash, _RewriteChain(new, is_manual=step.kind == "commit"))
    unmatched = _match_originals(graph, chains, originals, pairs, rewrites)
    if pairs:
        for old_hash, new_hash in pairs.items():
            if old_hash in unmatched and new_hash in chains and chains[new_hash].squash_steps:
                chains[new_hash].squash_steps.pop()
                rewrites.add_squash(old_hash, chains[new_hash].last)
    else:
        _record_squashes_by_patch_id(graph, chains, unmatched, rewrites)
    return [chain.last for chain in dict.fromkeys(chains.values()) if chain.is_manual and not chain.original]


def record_rewrite_pairs(graph: CommitGraph, pairs: Mapping[str, str], rewrites: RewriteGraph) -> None:
    """Add `pairs` to `rewrites` for a rebase with no reflog, where a skip is indistinguishable from a squash."""
    chains = {new.hash: _RewriteChain(new) for new in graph.get_commits(pairs.values())}
    for old in _match_originals(graph, chains, graph.get_commits(pairs), pairs, rewrites):
        rewrites.add_squash(old, pairs[old])


def _match_originals(
    graph: CommitGraph,
    chains: Mapping[str, _RewriteChain],
    originals: Sequence[GraphCommit],
    pairs: Mapping[str, str],
    rewrites: RewriteGraph,
) -> dict[str, GraphCommit]:
    """Assign `originals` to `chains`, by the most reliable key first. Return the unmatched originals."""
    unique_chains = list(dict.fromkeys(chains.values()))
    matched = {chain.original for chain in unique_chains}
    unmatched = {commit.hash: commit for commit in originals if commit.hash not in matched}

    def match_by_key(commit_key: _KeyFunction[GraphCommit], chain_key: _KeyFunction[_RewriteChain]) -> None:
        hashes_by_key: dict[Hashable, list[str]] = {}
        for commit in unmatched.values():
            hashes_by_key.setdefault(commit_key(commit), []).append(commit.hash)
        for chain in unique_chains:
            if not chain.original and (hashes := hashes_by_key.get(chain_key(chain))):
                chain.original = unmatched.pop(hashes.pop(0)).hash

    def get_paired_chain(old: GraphCommit) -> _RewriteChain | None:
        return chains.get(pairs.get(old.hash, ""))

    # A script gives many commits one subject and one second. Their changed paths distinguish them.
    if len({old.match_key for old in originals}) < len(originals):
        paths = graph.read_commit_paths([*unmatched, *(chain.first.hash for chain in unique_chains)])

        def get_fingerprint(commit: GraphCommit) -> Hashable:
            return commit.match_key, paths[commit.hash]

        match_by_key(
            lambda old: (get_fingerprint(old), get_paired_chain(old)),
            lambda chain: (get_fingerprint(chain.first), chain),
        )
        match_by_key(get_fingerprint, lambda chain: get_fingerprint(chain.first))
    match_by_key(lambda old: old.match_key, lambda chain: chain.first.match_key)
    match_by_key(get_paired_chain, lambda chain: chain)
    match_by_key(lambda old: old.author_key, lambda chain: not chain.is_manual and chain.first.author_key)
    match_by_key(lambda old: old.subject, lambda chain: chain.first.subject)
    for chain in unique_chains:
        if chain.original:
            rewrites.add_replacement(chain.original, chain.last)
    return unmatched


def _record_squashes_by_patch_id(
    graph: CommitGraph, chains: Mapping[str, _RewriteChain], unmatched: dict[str, GraphCommit], rewrites: RewriteGraph
) -> None:
    """Record a squash for each step with the patch id of an `unmatched` commit. Used when no hook ran."""
    squash_steps = [(step, chain) for chain in dict.fromkeys(chains.values()) for step in chain.squash_steps]
    if not squash_steps or not unmatched or len(squash_steps) + len(unmatched) > _MAX_PATCH_IDS:
        return
    by_patch_id = {graph.compute_patch_id(c.parents[0], oid): oid for oid, c in unmatched.items() if c.parents}
    for step, chain in squash_steps:
        patch_id = graph.compute_patch_id(step.old or step.new, step.new)
        if patch_id and patch_id in by_patch_id:
            rewrites.add_squash(by_patch_id.pop(patch_id), chain.last)
