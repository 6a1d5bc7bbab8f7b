"""Derive new commits and rewrites from reflog entries and spool records."""

from collections.abc import Sequence
from typing import NamedTuple

from gitprojects.core.commits.rebase import is_amend_move, record_rebase_rewrites, record_rewrite_pairs
from gitprojects.core.commits.rewrites import RewriteGraph
from gitprojects.core.commits.scan import ReflogSegment, RepositoryScan
from gitprojects.git.commit_graph import CommitGraph, GraphCommit
from gitprojects.git.reflogs import NO_REFLOG_MESSAGE, ReflogEntry
from gitprojects.git.spool import SpoolRecord


class LocalCommit(NamedTuple):
    """A commit that was created in this repository."""

    commit: GraphCommit
    worktree: str | None  # None when only a branch's reflog records it
    branch: str | None
    timestamp: float = 0  # by the file system's clock, which is finer than git's; 0 if unknown
    amended_hash: str | None = None
    spool_record: SpoolRecord | None = None


class CommitClassifier:
    def __init__(self, graph: CommitGraph, scan: RepositoryScan, rewrites: RewriteGraph) -> None:
        self._graph, self._scan, self._rewrites = graph, scan, rewrites
        self._records = [record for record in scan.spool_records if record.is_complete]
        self._local_commits: dict[str, LocalCommit] = {}
        self._visited_hashes: set[str] = set()  # targets of the moves read so far
        self.jj_heads: set[str] = set()  # jj keeps a commit that no branch or HEAD reaches
        moves = [move for log in scan.reflogs for move in log.moves]
        visited = {move.new for move in moves} | {record.commit for record in self._records}
        graph.load_commits(visited | {move.old for move in moves if move.old})
        before, after = scan.before.tips, scan.after.tips
        self.added_hashes = graph.list_range(before, after | visited)
        self.unreachable_hashes = set(graph.list_range(after, before | visited))
        self._is_new = set(self.added_hashes).__contains__
        for log in scan.reflogs:
            self._read_reflog(log)
        for record in self._records:
            self._read_spool_record(record)

    @property
    def local_commits(self) -> list[LocalCommit]:
        """The local commits, except those that a tick replaced."""
        discarded = {record.replaced_commit for record in self._records}
        return [local for oid, local in self._local_commits.items() if oid not in discarded]

    def _read_reflog(self, log: ReflogSegment) -> None:
        moves, branches = log.moves, log.list_branches()
        index = 0
        while index < len(moves):
            end = index + 1
            if moves[index].kind == "start":
                end = _find_rebase_end(moves, index)
                self._read_rebase(log, moves[index:end], branches[end - 1])
            elif log.worktree is not None or moves[index].new not in self._visited_hashes:
                timestamp = log.updated_at if end == len(moves) else 0
                self._read_move(moves[index], log.worktree, branches[index], timestamp)
            index = end
        self._visited_hashes.update(move.new for move in moves)

    def _read_move(self, move: ReflogEntry, worktree: str | None, branch: str | None, timestamp: float) -> None:
        kind = move.kind
        if kind in ("commit", "amend") and (commit := self._graph.get_commit(move.new)):
            amended_hash = move.old if is_amend_move(self._graph, move) else None
            if self._is_new(commit.hash):
                local = LocalCommit(commit, worktree, branch, timestamp, amended_hash)
                self._local_commits.setdefault(commit.hash, local)
            elif amended_hash:
                self._rewrites.add_replacement(amended_hash, commit.hash)
        elif kind in ("jj", "unknown"):
            if kind == "jj" and move.old and worktree is not None:
                self.jj_heads.add(move.old)
            for commit in self._find_local_commits(move):
                old_hash = self._find_earlier_version(commit)
                self._local_commits.setdefault(commit.hash, LocalCommit(commit, worktree, branch, timestamp, old_hash))

    def _find_local_commits(self, move: ReflogEntry) -> list[GraphCommit]:
        """Return the commits that an unknown tool's `move` added, except those from a remote."""
        graph, before = self._graph, self._scan.before
        known_tips = {*before.tips, *filter(None, [move.old])}
        commits = graph.get_commits(graph.list_range(known_tips, [move.new], since=before.since))
        if not commits:
            return []
        external_tips = [*known_tips, *graph.read_refs("refs/remotes").values(), "FETCH_HEAD"]
        external_hashes = graph.filter_reachable(external_tips, [commit.hash for commit in commits])
        email = graph.get_committer_email()
        # jj has an identity of its own, and gives its working copy a commit with no message.
        if move.kind == "jj":
            return [c for c in commits if c.subject and (c.committer_email == email or c.hash not in external_hashes)]
        return [c for c in commits if c.committer_email == email and c.hash not in external_hashes]

    def _find_earlier_version(self, commit: GraphCommit) -> str | None:
        unreachable = self._graph.get_commits(sorted(self.unreachable_hashes - {commit.hash}))
        candidates = [
            old
            for old in unreachable
            if old.author_key == commit.author_key and (old.hash in self._local_commits or not self._is_new(old.hash))
        ]
        matches = [old for old in candidates if old.subject == commit.subject]
        matches = matches or [old for old in candidates if old.parents == commit.parents]
        return max(matches, key=lambda old: old.commit_time).hash if matches else None

    def _read_rebase(self, log: ReflogSegment, steps: Sequence[ReflogEntry], branch: str | None) -> None:
        start, end = steps[0], steps[-1]
        if end.kind == "abort":
            return
        record = next((r for r in self._records if r.is_rebase_end and r.commit == end.new), None)
        pairs = dict(record.rewrites) if record else {}
        tips = [*filter(None, [self._find_tip_before_rebase(end, branch) or start.old]), *pairs]
        originals = self._graph.get_commits(self._graph.list_range([start.new, end.new], tips))
        # Within the same second, a forced pick recreates the identical commit, which replaces no other.
        unchanged = self._graph.filter_reachable(tips, [step.new for step in steps])
        steps = [step for step in steps if step.new not in unchanged]
        manual_hashes = record_rebase_rewrites(self._graph, steps, originals, pairs, self._rewrites)
        for commit in self._graph.get_commits(manual_hashes):
            commit_record = next((r for r in self._records if r.commit == commit.hash), None)
            timestamp = commit_record.timestamp if commit_record else 0
            local = LocalCommit(commit, log.worktree, branch, timestamp, spool_record=commit_record)
            self._local_commits.setdefault(commit.hash, local)

    def _find_tip_before_rebase(self, finish: ReflogEntry, branch: str | None) -> str | None:
        """Return the old tip from the reflog of `branch`: `git rebase BASE BRANCH` can start from any HEAD."""
        for log in self._scan.reflogs:
            if log.worktree is None and log.branch == branch:
                for move in log.moves:
                    if move.kind == "finish" and move.new == finish.new:
                        return move.old
        return None

    def _read_spool_record(self, record: SpoolRecord) -> None:
        commit = self._graph.get_commit(record.commit)
        local = self._local_commits.get(record.commit)
        if record.is_rebase_end:
            if not self._has_rebase_in_reflog(record.commit):
                record_rewrite_pairs(self._graph, dict(record.rewrites), self._rewrites)
        elif record.is_mid_rebase:
            return  # read with its rebase, if that was not aborted
        elif commit and record.has_new_commit:
            original = self._local_commits.get(record.replaced_commit or "") or local
            amended_hash = original and original.amended_hash
            self._local_commits[commit.hash] = LocalCommit(
                commit, record.worktree, record.branch, record.timestamp, amended_hash or None, record
            )
        elif local and record.rewrites:  # an amend, whose new hash may be one that a tick discarded
            self._local_commits[record.commit] = local._replace(amended_hash=record.rewrites[0][0])
        elif record.rewrites:
            self._rewrites.add_replacement(record.rewrites[0][0], record.commit)

    def _has_rebase_in_reflog(self, commit: str) -> bool:
        return any(
            move.new == commit and move.message != NO_REFLOG_MESSAGE
            for log in self._scan.reflogs
            if any(move.kind == "start" for move in log.moves)
            for move in log.moves
        )


def _find_rebase_end(moves: Sequence[ReflogEntry], start: int) -> int:
    """Return the index after the rebase's last step. With a detached HEAD or --quit, it has no finish entry."""
    last_step = start
    for index in range(start + 1, len(moves)):
        kind = moves[index].kind
        if kind in ("finish", "abort"):
            return index + 1
        if kind == "start":
            break
        if kind not in ("commit", "amend", "ref_move", "jj", "unknown"):
            last_step = index
    return last_step + 1
