"""Queries of commits, their changes and their reachability. None of them fetches."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitprojects.git.branches import FIRST_MATCH_OPTIONS
from gitprojects.git.run import OFFLINE_ENV, GitResult, run_in_git_dir

_COMMIT_FORMAT = "--format=%x00%H%x00%P%x00%ae%x00%at%x00%ce%x00%ct%x00%s%x00%B"
_FIELD_COUNT = 8
_MAX_MERGE_BASE_CHECKS = 10
_MAX_ARGUMENTS = 2000


class GraphCommit(NamedTuple):
    hash: str
    parents: list[str]
    author_email: str
    author_time: str
    committer_email: str
    commit_time: int
    subject: str
    message: str

    @property
    def author_key(self) -> tuple[str, str]:
        """The author fields that an amend or a rebase preserves."""
        return self.author_email, self.author_time

    @property
    def match_key(self) -> tuple[str, str, str]:
        return *self.author_key, self.subject


class BlobChange(NamedTuple):
    path: str
    old_blob: str | None
    new_blob: str | None


class CommitGraph:
    """A repository's history, as seen from one of its git directories."""

    def __init__(self, git_dir: str) -> None:
        self.git_dir = git_dir
        self._commits: dict[str, GraphCommit | None] = {}

    def run_git(self, *arguments: str, lines: Iterable[str] = (), check: bool = True) -> GitResult:
        stdin = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        return self._run_offline(*arguments, stdin=stdin, check=check)

    def read_refs(self, *prefixes: str) -> dict[str, str]:
        output = self.run_git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).text
        return dict(line.partition(" ")[::2] for line in output.split("\n") if line)

    def read_branches(self) -> dict[str, str]:
        refs = self.read_refs("refs/heads")
        return {ref.removeprefix("refs/heads/"): tip for ref, tip in refs.items()}

    def read_head(self) -> tuple[str | None, str | None]:
        """Return HEAD's commit and branch. Both are None before the first commit."""
        arguments = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
        result = self.run_git(*FIRST_MATCH_OPTIONS, *arguments, check=False)
        if result.exit_code:
            return None, None
        commit, ref, *_ = result.text.split("\n")
        return commit, ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None

    def is_bare(self) -> bool:
        return self.run_git("rev-parse", "--is-bare-repository").text == "true"

    def get_committer_email(self) -> str:
        ident = self.run_git("var", "GIT_COMMITTER_IDENT", check=False).text
        return ident.partition("<")[2].partition(">")[0].lower()

    def load_commits(self, hashes: Iterable[str]) -> None:
        """Cache the commits `hashes` with one git process, so that `get_commit` starts none."""
        if uncached_hashes := [oid for oid in dict.fromkeys(hashes) if oid not in self._commits]:
            options = ("--no-walk", "--no-commit-header", _COMMIT_FORMAT)
            output = self.run_git("rev-list", "--ignore-missing", *options, "--stdin", lines=uncached_hashes)
            fields = output.stdout.decode(errors="replace").split("\0")[1:]
            self._commits.update(dict.fromkeys(uncached_hashes))
            for start in range(0, len(fields), _FIELD_COUNT):
                self._commits[fields[start]] = _parse_commit(*fields[start : start + _FIELD_COUNT])

    def get_commit(self, oid: str | None) -> GraphCommit | None:
        """Return the commit `oid`, or None if the repository does not contain it."""
        self.load_commits([oid] if oid else [])
        return self._commits.get(oid or "")

    def get_commits(self, hashes: Iterable[str]) -> list[GraphCommit]:
        oids = list(hashes)
        self.load_commits(oids)
        return [commit for oid in oids if (commit := self._commits[oid])]

    def list_range(
        self, excluded_tips: Iterable[str], tips: Iterable[str], *, since: int | None = None, limit: int | None = None
    ) -> list[str]:
        """Return the commits reachable from `tips` but not `excluded_tips`, parents first; at most `limit` newest."""
        excluded = set(excluded_tips)
        included = [tip for tip in dict.fromkeys(tips) if tip not in excluded]
        if not included:
            return []
        options = ["--ignore-missing", "--date-order", "--reverse"]
        options += [f"--max-age={since}"] if since else []
        options += [f"--max-count={limit}"] if limit else []
        lines = [*included, *(f"^{oid}" for oid in excluded)]
        return self.run_git("rev-list", *options, "--stdin", lines=lines).text.split()

    def filter_reachable(self, tips: Iterable[str], hashes: Iterable[str]) -> set[str]:
        """Return the `hashes` that are reachable from `tips`."""
        existing_hashes = {commit.hash for commit in self.get_commits(hashes)}
        tip_hashes = list(tips)
        unreachable = self.list_range(tip_hashes, existing_hashes)
        if unreachable and self._is_any_reachable(tip_hashes, unreachable):
            return existing_hashes.intersection(self.list_range([], tip_hashes))
        return existing_hashes.difference(unreachable)

    def _is_any_reachable(self, tips: list[str], hashes: list[str]) -> bool:
        """Check `hashes` with merge-base, since rev-list stops early if a child is dated before its parent."""
        candidates = set(hashes)
        roots = [c.hash for c in self.get_commits(hashes) if candidates.isdisjoint(c.parents)]
        return any(
            self.run_git("merge-base", oid, *tips[:_MAX_ARGUMENTS], check=False).text == oid
            for oid in roots[:_MAX_MERGE_BASE_CHECKS]
        )

    def read_changes(self, hashes: Sequence[str]) -> dict[str, list[BlobChange]]:
        """Map each of `hashes` to its changes. For a merge, those are the files that differ from every parent."""
        options = ("-r", "-z", "-c", "--raw", "--root", "--always", "--no-renames", "--no-abbrev")
        changes: dict[str, list[BlobChange]] = {oid: [] for oid in hashes}
        if not hashes:
            return changes
        # A partial clone may lack a tree; the commit is still worth logging.
        fields = iter(self.run_git("diff-tree", *options, "--stdin", lines=changes, check=False).fields)
        commit_changes: list[BlobChange] = []
        for field in fields:
            if field.startswith(":"):
                old, new = (blob if blob.strip("0") else None for blob in field.split()[-3:-1])
                commit_changes.append(BlobChange(next(fields, ""), old, new))
            else:
                commit_changes = changes.get(field, [])
        return changes

    def read_commit_paths(self, hashes: Sequence[str]) -> dict[str, frozenset[str]]:
        changes = self.read_changes(hashes)
        return {oid: frozenset(change.path for change in changes[oid]) for oid in changes}

    def read_blob(self, name: str, max_bytes: int) -> bytes | None:
        """Return the blob `name` (a hash or `<commit>:<path>`), or None if it is missing or exceeds `max_bytes`."""
        size = self.run_git("cat-file", "-s", "--end-of-options", name, check=False)
        if size.exit_code or int(size.text) > max_bytes:
            return None
        return self.run_git("cat-file", "blob", "--end-of-options", name, check=False).stdout

    def compute_patch_id(self, base: str, tip: str) -> str:
        """Return the stable patch id of the diff from `base` to `tip`, or "" if the diff is empty."""
        diff = self.run_git("diff-tree", "-p", "-U0", "--full-index", base, tip, check=False).stdout
        return self._run_offline("patch-id", "--stable", stdin=diff).text.partition(" ")[0]

    def list_changed_paths(self, base: str, tip: str) -> set[str]:
        options = ("-r", "-z", "--name-only", "--no-renames")
        return set(self.run_git("diff-tree", *options, base, tip, check=False).fields)

    def _run_offline(self, *arguments: str, stdin: bytes, check: bool = True) -> GitResult:
        return run_in_git_dir(self.git_dir, *arguments, stdin=stdin, env=OFFLINE_ENV, check=check)


def _parse_commit(*fields: str) -> GraphCommit:
    oid, parents, author, author_time, committer, commit_time, subject, message = fields
    timestamp = int(commit_time) if commit_time.isdecimal() else 0
    return GraphCommit(oid, parents.split(), author, author_time, committer.lower(), timestamp, subject, message)
