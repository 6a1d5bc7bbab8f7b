"""The graph of commit rewrites. It persists across catch-ups, so that a rewrite can be undone."""

from collections.abc import Iterable, Sequence

_MAX_STORED_EDGES = 10_000


class RewriteGraph:
    """Edges from old to new commits: replacements (amend, rebase) and squashes."""

    def __init__(self, edges: Iterable[Sequence[str]] = ()) -> None:
        self.changed: set[str] = set()  # the commits that have a successor since loading
        self._edges: dict[tuple[str, str], str] = {}
        self._successors: dict[str, list[str]] = {}
        self._predecessors: dict[str, list[str]] = {}
        for old, new, kind in edges:
            self._add_edge(old, new, kind)
        self.changed.clear()

    def to_json(self) -> list[tuple[str, str, str]]:
        return [(old, new, kind) for (old, new), kind in self._edges.items()][-_MAX_STORED_EDGES:]

    def add_replacement(self, old: str, new: str) -> None:
        self._add_edge(old, new, "replaced")

    def add_squash(self, old: str, target: str) -> None:
        self._add_edge(old, target, "squashed")

    def list_later_versions(self, hashes: Iterable[str]) -> list[str]:
        """Return `hashes` and their transitive replacements, latest last."""
        return self._traverse_edges(hashes, forward=True, kind="replaced")

    def list_earlier_versions(self, oid: str) -> list[str]:
        """Return the commits that `oid` transitively replaced, oldest first."""
        return self._traverse_edges([oid], forward=False, kind="replaced")[:0:-1]

    def list_squash_targets(self, hashes: Iterable[str]) -> list[str]:
        return [new for old in hashes for new in self._successors.get(old, ()) if self._edges[old, new] == "squashed"]

    def list_sources(self, hashes: Iterable[str]) -> list[str]:
        """Return `hashes` and all commits that were replaced by or squashed into them."""
        return self._traverse_edges(hashes, forward=False, kind=None)

    def _add_edge(self, old: str, new: str, kind: str) -> None:
        if old == new:
            return
        self.changed.add(old)
        if (old, new) not in self._edges:
            self._edges[old, new] = kind
            self._successors.setdefault(old, []).append(new)
            self._predecessors.setdefault(new, []).append(old)

    def _traverse_edges(self, start: Iterable[str], *, forward: bool, kind: str | None) -> list[str]:
        queue = list(dict.fromkeys(start))
        visited = set(queue)
        for oid in queue:
            for neighbor in (self._successors if forward else self._predecessors).get(oid, ()):
                edge = (oid, neighbor) if forward else (neighbor, oid)
                if neighbor not in visited and kind in (None, self._edges[edge]):
                    visited.add(neighbor)
                    queue.append(neighbor)
        return queue
