"""Access to the history's git objects for sync. Commits, trees and blobs are passed as hashes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pygit2
from pygit2.enums import FileMode

from gitprojects import clock
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _
from gitprojects.store import history
from gitprojects.store.record_identity import compare_identities, parse_document_leniently
from gitprojects.store.revisions import HISTORY_DIRECTORY, PendingRevision
from gitprojects.store.store import MAX_DOCUMENT_BYTES, Store
from gitprojects.store.sync import ancestry, layout, plan_revisions
from gitprojects.store.sync.layout import CONFLICT_MARKER, OURS_LABEL, THEIRS_LABEL, classify_path, get_plan_locations
from gitprojects.store.synced_commits import SYNC_MESSAGE, add_synced_head, list_synced_heads, migrate_synced_heads

TreeChanges = dict[str, str | None]  # a blob for each path; None removes it

_MAX_PATH_COUNT = 2_000_000


class InvalidRemoteDataError(ProjectsError):
    def __init__(self, problem: str) -> None:
        super().__init__(
            _("the remote's copy of the project was rejected: {problem}").format(problem=problem),
            hint=_("nothing was changed; repair or delete its ref under refs/projects/ on the remote"),
        )


@contextmanager
def open_object_store(store: Store) -> Iterator[ObjectStore]:
    with history.open_history(store) as repository:
        migrate_synced_heads(repository)
        yield ObjectStore(repository, store.get_path(HISTORY_DIRECTORY))


def hash_blob(data: bytes) -> str:
    return str(pygit2.hash(data))


class ObjectStore:
    def __init__(self, repository: pygit2.Repository, directory: str) -> None:
        self._repository = repository
        self.directory = directory
        self._diff_cache: dict[tuple[str | None, str | None], TreeChanges] = {}

    def is_synced(self, commit: str) -> bool:
        """Return whether this machine has pushed or merged `commit`, and has all its objects."""
        return any(self.has_ancestor(head, commit) for head in list_synced_heads(self._repository))

    def mark_synced(self, commit: str) -> None:
        add_synced_head(self._repository, commit)

    def find_merge_base(self, tip: str, unconfirmed_push: str | None) -> str | None:
        """Return the merge base with `tip`, which may contain `unconfirmed_push`, an interrupted push's commit."""
        migrate_synced_heads(self._repository, tip)
        if unconfirmed_push and self.has_ancestor(tip, unconfirmed_push):
            self.mark_synced(unconfirmed_push)
        return ancestry.find_merge_base(self._repository, tip)

    def has_object(self, object_id: str) -> bool:
        return object_id in self._repository

    def find_common_ancestor(self, first: str | None, second: str | None) -> str | None:
        if not (first and second and self.has_object(first) and self.has_object(second)):
            return None
        base = self._repository.merge_base(first, second)
        return str(base) if base else None

    def has_ancestor(self, commit: str | None, ancestor: str) -> bool:
        return self.find_common_ancestor(commit, ancestor) == ancestor

    def get_tree_id(self, commit: str | None) -> str | None:
        if commit and not isinstance(self._repository[commit], pygit2.Commit):
            raise InvalidRemoteDataError(_("its ref is not a commit"))
        return commit and str(self._repository[commit].peel(pygit2.Tree).id)

    def create_push_commit(self, tree: str, tip: str | None, plan_blobs: dict[str, str]) -> str:
        """Create a commit of `tree` whose only parent is `tip`. `plan_blobs` has the changed plans by path."""
        repository, author = self._repository, history.build_author(clock.generate_timestamp())
        trailers = [
            *plan_revisions.format_revision_trailers(repository, plan_blobs),
            *ancestry.format_merged_trailers(repository, tip),
        ]
        message = "\n".join([SYNC_MESSAGE, *trailers, ""]) if trailers else SYNC_MESSAGE
        parents = [tip] if tip else []
        return str(repository.create_commit(None, author, author, message, tree, parents))

    def list_incoming_revisions(self, tip: str, plan_blobs: Mapping[str, str]) -> list[tuple[PendingRevision, str]]:
        """Return the remote's new revisions of `plan_blobs`, except those of a deleted plan with the same id."""
        current_blobs = {get_plan_locations(path): blob for path, blob in plan_blobs.items()}

        def is_same_plan(first: str, second: str) -> bool:
            fields = (parse_document_leniently(self.read(blob)).fields for blob in (first, second))
            return first == second or compare_identities(*fields) is not False

        revisions = plan_revisions.list_incoming_revisions(self._repository, tip, plan_blobs)
        return [(r, blob) for r, blob in revisions if is_same_plan(current_blobs[get_plan_locations(r.path)], blob)]

    def commit_revisions(self, revisions: Sequence[tuple[PendingRevision, str]]) -> None:
        for revision, blob in revisions:
            history.commit_revision(self._repository, revision, self.read(blob))

    def list_files(self, tree: str | None, path: str) -> list[tuple[str, str]]:
        """Return the path and blob of the file at `path`, or of every file below it."""
        root = self._load_tree(tree)
        return [(p, str(blob)) for p, blob in history.list_blobs(root, path)] if root else []

    def find_blob(self, tree: str | None, path: str) -> str | None:
        node = self._find_node(tree, path)
        return str(node.id) if isinstance(node, pygit2.Blob) else None

    def list_names(self, tree: str | None, directory: str) -> list[str]:
        node = self._find_node(tree, directory)
        return [child.name or "" for child in node] if isinstance(node, pygit2.Tree) else []

    def read(self, blob: str) -> bytes:
        self.check_size(blob)
        return self._repository[blob].peel(pygit2.Blob).data

    def check_size(self, blob: str) -> None:
        if self._repository.odb.read_header(blob)[1] > MAX_DOCUMENT_BYTES:
            raise InvalidRemoteDataError(_("it contains a file larger than the limit of 10 MB"))

    def write(self, data: bytes) -> str:
        return str(self._repository.create_blob(data))

    def update_tree(self, tree: str | None, changes: Mapping[str, str | None]) -> str:
        blobs = {path: pygit2.Oid(hex=blob) if blob else None for path, blob in changes.items()}
        return str(history.write_updated_tree(self._repository, self._load_tree(tree), blobs))

    def diff_trees(self, old: str | None, new: str | None) -> TreeChanges:
        """Return the changes from tree `old` to `new`. Raise InvalidRemoteDataError for a path that is not synced."""
        if (old, new) not in self._diff_cache:
            self._diff_cache[old, new] = self._compute_diff(old, new)
        return dict(self._diff_cache[old, new])

    def _compute_diff(self, old: str | None, new: str | None) -> TreeChanges:
        changes: TreeChanges = {}
        differences = self._iter_tree_diff(self._load_tree(old), self._load_tree(new), "")
        for count, (path, blob) in enumerate(differences):
            if count > _MAX_PATH_COUNT:
                raise InvalidRemoteDataError(_("it contains more than {limit:,} files").format(limit=_MAX_PATH_COUNT))
            if classify_path(path):
                changes[path] = blob
            elif blob:
                raise InvalidRemoteDataError(_("unexpected file '{path}'").format(path=path))
        return changes

    def merge_text(self, base: str, ours: str, theirs: str) -> str:
        """Return the three-way merge of the texts, with conflict markers around lines that both sides changed."""
        texts = {"before": base, OURS_LABEL: ours, THEIRS_LABEL: theirs}
        base_entry, our_entry, their_entry = [
            pygit2.IndexEntry(label, pygit2.Oid(hex=self.write(f"{text}\n".encode())), FileMode.BLOB)
            for label, text in texts.items()
        ]
        if "\0" in base + ours + theirs:  # libgit2 does not merge text that it detects as binary
            return f"{CONFLICT_MARKER}\n{ours}\n=======\n{theirs}\n>>>>>>> {THEIRS_LABEL}"
        merged = self._repository.merge_file_from_index(base_entry, our_entry, their_entry)
        return str(merged.contents).removesuffix("\n")

    def _iter_tree_diff(
        self, old: pygit2.Tree | None, new: pygit2.Tree | None, prefix: str
    ) -> Iterator[tuple[str, str | None]]:
        """Yield each differing path and its new blob. libgit2's diff would also traverse identical subtrees."""
        yield prefix, None  # counts the directory toward `_MAX_PATH_COUNT`; never a synced path
        if old is not None and new is not None and old.id == new.id:
            return
        old_children = {child.raw_name: child for child in old or ()}
        for child in new or ():
            old_child = old_children.pop(child.raw_name, None)
            if old_child is None or old_child.id != child.id or old_child.filemode != child.filemode:
                yield from self._iter_child_diff(old_child, child, prefix + _decode_name(child))
        for old_child in old_children.values():
            yield from self._iter_child_diff(old_child, None, prefix + _decode_name(old_child))

    def _iter_child_diff(
        self, old: pygit2.Object | None, new: pygit2.Object | None, path: str
    ) -> Iterator[tuple[str, str | None]]:
        subtrees = [node if isinstance(node, pygit2.Tree) else None for node in (old, new)]
        if any(subtree is not None for subtree in subtrees):
            if path.count("/") >= layout.MAX_PATH_DEPTH:
                raise InvalidRemoteDataError(_("unexpected directory '{path}'").format(path=path))
            yield from self._iter_tree_diff(subtrees[0], subtrees[1], f"{path}/")
        if new is None or subtrees[1] is not None:
            if old is not None and subtrees[0] is None:
                yield path, None
        elif new.filemode in (FileMode.BLOB, FileMode.BLOB_EXECUTABLE):
            yield path, str(new.id)
        else:
            raise InvalidRemoteDataError(_("'{path}' is a symbolic link or a submodule").format(path=path))

    def _load_tree(self, tree: str | None) -> pygit2.Tree | None:
        return self._repository[tree].peel(pygit2.Tree) if tree else None

    def _find_node(self, tree: str | None, path: str) -> pygit2.Object | None:
        root = self._load_tree(tree)
        return root[path] if root is not None and path in root else None


def _decode_name(child: pygit2.Object) -> str:
    return (child.raw_name or b"").decode(errors="surrogateescape")
