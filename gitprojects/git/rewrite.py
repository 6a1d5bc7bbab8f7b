"""Atomic replacement of files in both the latest commit and the index."""

import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple
lazy import hashlib

from gitprojects import posix
from gitprojects.git.index_lock import INDEX_COPY_PREFIX, IndexLock
from gitprojects.git.last_commit import GitObject, read_objects
from gitprojects.git.run import GitError, GitProcess, GitResult, run_git
from gitprojects.i18n import _

REGULAR_MODES = ("100644", "100755")
_PACK_V2_SIGNATURE = b"PACK\0\0\0\2"
_PACK_TYPES = frozendict({"commit": 1, "tree": 2, "blob": 3})


class ConcurrentUpdateError(GitError):
    """A concurrent update of HEAD or the index by another process. Nothing was changed."""


class TreeEntry(NamedTuple):
    mode: str
    offset: int  # of its hash in the tree's data


class IndexEntry(NamedTuple):
    tag: str  # as `git ls-files -v` gives it
    mode: str
    blob: str


class CommitBuilder:
    """A commit's trees along some paths, and the objects that would replace them."""

    def __init__(self, worktree_root: str, commit: GitObject, paths: Sequence[str]) -> None:
        self._worktree_root, self._commit = worktree_root, commit
        self._new_objects: dict[str, GitObject] = {}
        tree_paths = sorted({ancestor for path in paths for ancestor in _iter_path_and_parents(path)})
        objects = read_objects(worktree_root, [f"{commit.name}:{path}" for path in tree_paths])
        self._objects = {path: item for path, item in zip(tree_paths, objects, strict=True) if item}

    def get_blob(self, path: str) -> GitObject | None:
        """Return the blob at `path`, or None if it is not a regular file in the commit."""
        entry = self._find_tree_entry(path) if path in self._objects else None
        return self._objects[path] if entry and entry.mode in REGULAR_MODES else None

    def add_object(self, kind: str, data: bytes) -> GitObject:
        name = self._compute_hash(b"%s %d\0%s" % (kind.encode(), len(data), data)).hex()
        return self._new_objects.setdefault(name, GitObject(name, kind, data))

    def replace_blob(self, path: str, data: bytes) -> None:
        self._objects[path] = self.add_object("blob", data)
        while path:
            directory, entry = os.path.dirname(path), self._find_tree_entry(path)
            assert entry
            tree, name = self._objects[directory].data, bytes.fromhex(self._objects[path].name)
            new_tree = tree[: entry.offset] + name + tree[entry.offset + len(name) :]
            self._objects[directory] = self.add_object("tree", new_tree)
            path = directory

    def start_write(self) -> tuple[str, Callable[[], GitResult]]:
        """Return the hash of a commit that differs only in its `tree` line, and a function that completes its write."""
        remainder = self._commit.data.partition(b"\n")[2]
        commit = self.add_object("commit", f"tree {self._objects[''].name}\n".encode() + remainder)
        # As a pack, since a process for each object would double the hook's latency.
        pack = _PACK_V2_SIGNATURE + len(self._new_objects).to_bytes(4)
        pack += b"".join(map(_encode_pack_object, self._new_objects.values()))
        process = GitProcess(self._worktree_root, "unpack-objects", "-q")
        return commit.name, lambda: process.read_result(pack + self._compute_hash(pack), check=True)

    def _compute_hash(self, data: bytes) -> bytes:
        return hashlib.new("sha1" if len(self._commit.name) == 40 else "sha256", data).digest()

    def _find_tree_entry(self, path: str) -> TreeEntry | None:
        directory, name = os.path.split(path)
        tree, start = self._objects[directory].data, 0
        while start < len(tree):
            offset = tree.index(b"\0", start) + 1
            mode, _, entry_name = tree[start : offset - 1].partition(b" ")
            if entry_name == os.fsencode(name):
                return TreeEntry(mode.decode(), offset)
            start = offset + len(self._commit.name) // 2
        return None


class IndexCopy:
    """A private copy of the index, prepared so that index.lock is held only for the swap."""

    def __init__(self, lock: IndexLock, path: str) -> None:
        self._lock, self._worktree_root, self._index_path, self.path = lock, lock.worktree_root, lock.index_path, path
        with open(self._index_path, "rb") as source, open(self.path, "wb") as copy:
            self._original_stat = os.fstat(source.fileno())
            copy.write(source.read())
        # Git trusts an entry's stat data only if it is older than the index file.
        os.utime(self.path, ns=(self._original_stat.st_atime_ns, self._original_stat.st_mtime_ns))

    def read_entries(self, paths: Sequence[str]) -> dict[str, IndexEntry]:
        entries = {}
        for field in self._run_git("ls-files", "-z", "--stage", "-v", "--", *paths).fields:
            metadata, _, path = field.partition("\t")
            entries[path] = IndexEntry(*metadata.split()[:3])
        return entries

    def stage_entries(self, entries: Mapping[str, IndexEntry]) -> None:
        lines = (f"{entry.mode} {entry.blob}\t{path}\0" for path, entry in entries.items())
        self._run_git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)))

    def refresh(self, paths: Sequence[str]) -> None:
        """Update the stat data of `paths`, or plumbing such as `diff-files` would report them as modified."""
        self._run_git("add", "--refresh", "--", *paths)

    def replace_head_and_index(self, old: str, new: str, branch: str | None, reflog_subject: str) -> None:
        """Move HEAD from `old` to `new` and install this copy as the index, with termination signals blocked."""
        with posix.block_termination_signals(), self._lock_index(new):
            update_ref = ("update-ref", "-m", reflog_subject, "HEAD")
            if run_git(self._worktree_root, *update_ref, new, old, check=False, start_new_session=True).exit_code:
                raise ConcurrentUpdateError(_("HEAD could not be moved"))
            try:
                os.replace(self.path, self._index_path)
            except OSError:
                run_git(self._worktree_root, *update_ref, old, new, start_new_session=True)
                raise
            # Without the original commit's entry, `git reset HEAD@{1}` undoes the whole commit.
            reflog_entries = ["HEAD@{1}", *([f"refs/heads/{branch}@{{1}}"] if branch else [])]
            arguments = ("reflog", "delete", "--rewrite", *reflog_entries)
            run_git(self._worktree_root, *arguments, check=False, start_new_session=True)

    @contextmanager
    def _lock_index(self, new: str) -> Iterator[None]:
        try:
            with self._lock.lock_index(new, self.path):
                if _get_stat_signature(os.stat(self._index_path)) != _get_stat_signature(self._original_stat):
                    raise ConcurrentUpdateError(_("the index changed meanwhile"))
                yield
        except FileExistsError:
            raise ConcurrentUpdateError(_("the index is busy")) from None

    def _run_git(self, *arguments: str, stdin: bytes = b"") -> GitResult:
        env = {"GIT_INDEX_FILE": self.path}
        return run_git(self._worktree_root, "--literal-pathspecs", *arguments, stdin=stdin, env=env)


@contextmanager
def open_index_copy(lock: IndexLock) -> Iterator[IndexCopy]:
    path = os.path.join(lock.git_dir, f"{INDEX_COPY_PREFIX}{os.getpid()}")
    with lock.lock_worktree_ticks():
        try:
            yield IndexCopy(lock, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(path)


def uses_worktree_index(worktree_root: str, git_dir: str) -> bool:
    """Return whether the command that ran this hook committed from the worktree's regular index."""
    worktree_index = os.path.join(git_dir, "index")
    active_index = os.path.join(worktree_root, os.environ.get("GIT_INDEX_FILE") or worktree_index)
    return os.path.realpath(active_index) == os.path.realpath(worktree_index)


def _get_stat_signature(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_mtime_ns, status.st_size


def _iter_path_and_parents(path: str) -> Iterator[str]:
    while path:
        yield path
        path = os.path.dirname(path)
    yield ""


def _encode_pack_object(item: GitObject) -> bytes:
    size = len(item.data)
    header = [_PACK_TYPES[item.kind] << 4 | size & 0x0F]
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header) + zlib.compress(item.data, 1)
