"""The store's git history: a bare repository in `.git`, written with pygit2.

Its branch contains the plan revisions and is never pushed. This module is slow to import; import it lazily.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from glob import glob
from itertools import dropwhile
from typing import NamedTuple

import pygit2
from pygit2.enums import ConfigLevel, DiffOption, FileMode, RepositoryOpenFlag, SortMode

from gitprojects import clock, posix
from gitprojects.errors import ProjectsError
from gitprojects.files import sync_file
from gitprojects.i18n import _
from gitprojects.store import revisions
from gitprojects.store.revisions import HISTORY_DIRECTORY, PendingRevision
from gitprojects.store.store import TEMP_DIRECTORY, Store

HISTORY_BRANCH = "refs/heads/main"


class Revision(NamedTuple):
    commit: str
    time: str
    action: str
    entry: str | None
    blob: str


@contextmanager
def open_history(store: Store) -> Iterator[pygit2.Repository]:
    """Lock and yield the history repository, creating it if needed. Call this before acquiring the store lock."""
    _configure_libgit2()
    with store.lock("history"):
        try:
            if not store.exists(HISTORY_DIRECTORY):
                _create_repository(store)
            # These files are stale, because this process holds the history lock.
            for lock in ("packed-refs.lock", *glob("refs/*/*.lock", root_dir=store.get_path(HISTORY_DIRECTORY))):
                with suppress(FileNotFoundError):
                    os.unlink(store.get_path(f"{HISTORY_DIRECTORY}/{lock}"))
            yield _open_repository(store)
            _flush_drive_cache(store)
        except pygit2.GitError as error:
            raise _build_history_error(store, error) from None


def commit_pending_revisions(store: Store) -> None:
    """Commit the pending plan revisions, each with its recorded time."""
    if not revisions.has_pending_revisions(store):
        return
    with open_history(store) as repository:
        for revision, data in revisions.consume_pending_revisions(store):
            commit_revision(repository, revision, data)
            _flush_drive_cache(store)  # before the iterator deletes the only other copy


def _flush_drive_cache(store: Store) -> None:
    """Flush the drive's cache, which libgit2's plain `fsync` does not do on macOS."""
    posix.sync_directory(store.get_path(HISTORY_DIRECTORY))


def get_head_commit(repository: pygit2.Repository) -> pygit2.Commit | None:
    return None if repository.head_is_unborn else repository.head.peel(pygit2.Commit)


def build_author(time: str) -> pygit2.Signature:
    """Return a fixed signature dated `time`, so that the history identifies no person or machine."""
    return pygit2.Signature("git projects", "git-projects@invalid", int(clock.parse_iso(time)), 0)


def write_updated_tree(
    repository: pygit2.Repository, tree: pygit2.Tree | None, changes: Mapping[str, pygit2.Oid | None]
) -> pygit2.Oid:
    """Write `tree` with `changes` applied (None removes a path) and return its id. Read only affected subtrees."""
    return _build_tree(repository, tree, changes).write()


def _build_tree(
    repository: pygit2.Repository, tree: pygit2.Tree | None, changes: Mapping[str, pygit2.Oid | None]
) -> pygit2.TreeBuilder:
    builder = repository.TreeBuilder() if tree is None else repository.TreeBuilder(tree)
    subtree_changes: dict[str, dict[str, pygit2.Oid | None]] = {}
    for path, blob in changes.items():
        name, _, subpath = path.partition("/")
        if subpath:
            subtree_changes.setdefault(name, {})[subpath] = blob
        elif blob is not None:
            builder.insert(name, blob, FileMode.BLOB)
        elif builder.get(name) is not None:
            builder.remove(name)
    for name, child_changes in subtree_changes.items():
        old_subtree = tree[name] if tree is not None and name in tree else None
        subtree = _build_tree(repository, old_subtree if isinstance(old_subtree, pygit2.Tree) else None, child_changes)
        if len(subtree):
            builder.insert(name, subtree.write(), FileMode.TREE)
        elif old_subtree is not None:
            builder.remove(name)
    return builder


def list_blobs(tree: pygit2.Tree, path: str) -> Iterator[tuple[str, pygit2.Oid]]:
    if path not in tree:
        return
    node = tree[path]
    if isinstance(node, pygit2.Tree):
        for child in node:
            yield from list_blobs(tree, f"{path}/{child.name}")
    else:
        yield path, node.id


def list_revisions(store: Store, paths: Sequence[str]) -> list[Revision]:
    """Return every revision of the file that has been at any of `paths`, oldest first."""
    with _open_read_only(store) as repository:
        head = repository and get_head_commit(repository)
        if not repository or not head:
            return []
        order = SortMode.TOPOLOGICAL | SortMode.TIME | SortMode.REVERSE
        return [
            parse_revision(commit, blob)
            for commit in repository.walk(head.id, order)
            if (blob := _find_blob(commit, paths))
            and all(_find_blob(parent, paths) != blob for parent in commit.parents)
        ]


def read_revision(store: Store, revision: Revision) -> bytes:
    with _open_read_only(store) as repository:
        assert repository
        return repository[revision.blob].peel(pygit2.Blob).data


def compute_diff_hunks(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Return the unified diff of `old` and `new` without its header. difflib can take quadratic time."""
    old_data, new_data = ("".join(f"{line}\n" for line in lines).encode() for lines in (old, new))
    patch = pygit2.Patch.create_from(old_data, new_data, flag=DiffOption.FORCE_TEXT)
    # Git appends a function context to each hunk header, and may truncate it inside a character.
    text = re.sub(rb"(?m)^(@@ [^@]* @@).*", rb"\1", patch.data).decode()
    return list(dropwhile(lambda line: not line.startswith("@@"), text.splitlines()))


@contextmanager
def _open_read_only(store: Store) -> Iterator[pygit2.Repository | None]:
    """Yield the repository, or None, without locking or creating anything, so that a read-only store works."""
    _configure_libgit2()
    try:
        yield _open_repository(store) if store.exists(HISTORY_DIRECTORY) else None
    except (pygit2.GitError, KeyError) as error:
        raise _build_history_error(store, error) from None


def _configure_libgit2() -> None:
    pygit2.settings.enable_fsync_gitdir(True)
    for level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
        pygit2.settings.search_path[level] = ""


def _open_repository(store: Store) -> pygit2.Repository:
    return pygit2.Repository(store.get_path(HISTORY_DIRECTORY), RepositoryOpenFlag.NO_SEARCH)


def _create_repository(store: Store) -> None:
    """Create the repository in a staging directory and rename it, so that creation is atomic."""
    store.create_directory(TEMP_DIRECTORY)
    staging_path = store.get_path(f"{TEMP_DIRECTORY}/history")
    shutil.rmtree(staging_path, ignore_errors=True)
    pygit2.init_repository(staging_path, bare=True, initial_head=HISTORY_BRANCH)
    for name in ("HEAD", "config"):
        sync_file(os.path.join(staging_path, name))
    posix.sync_directory(staging_path)
    os.rename(staging_path, store.get_path(HISTORY_DIRECTORY))
    posix.sync_directory(store.directory)


def commit_revision(repository: pygit2.Repository, revision: PendingRevision, data: bytes) -> None:
    parent = get_head_commit(repository)
    changes: dict[str, pygit2.Oid | None] = {revision.path: repository.create_blob(data)}
    if revision.moved_from:
        changes[revision.moved_from] = None
    tree = write_updated_tree(repository, parent.tree if parent else None, changes)
    if parent and tree == parent.tree_id:
        return  # a duplicate after an interruption, a sync or an index rebuild
    message = f"{revision.action}: {revision.path}\n\nTime: {revision.time}\n"
    if revision.entry:
        message += f"Entry: {revision.entry}\n"
    author = build_author(revision.time)
    repository.create_commit(HISTORY_BRANCH, author, author, message, tree, [parent.id] if parent else [])


def _find_blob(commit: pygit2.Commit, paths: Sequence[str]) -> str | None:
    tree = commit.tree
    return next((str(tree[path].id) for path in paths if path in tree), None)


def get_revision_path(commit: pygit2.Commit) -> str:
    """Return the plan path in the subject of `commit`, or an empty string if it is not a revision."""
    return commit.message.partition("\n")[0].partition(": ")[2]


def parse_revision(commit: pygit2.Commit, blob: str) -> Revision:
    trailers = commit.message_trailers
    try:
        time, action = clock.parse_iso(trailers["Time"]), commit.message.partition(":")[0]
    except KeyError, ValueError:
        time, action = commit.commit_time, "synced"
    return Revision(str(commit.id), clock.format_iso(time), action, trailers.get("Entry"), blob)


def _build_history_error(store: Store, error: Exception) -> ProjectsError:
    return ProjectsError(
        _("cannot use the history in '{path}': {error}").format(path=store.get_path(HISTORY_DIRECTORY), error=error),
        hint=_("check the free space, then 'git fsck' there; the plans themselves are not affected"),
    )
