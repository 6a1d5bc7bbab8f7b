"""A three-way merge of the synced files that preserves the text of both sides."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitprojects.core.model.project import check_format_version
from gitprojects.core.sync.document_merge import merge_document
from gitprojects.i18n import _
from gitprojects.store import frontmatter
from gitprojects.store.frontmatter import InvalidDocumentError
from gitprojects.store.store import PROJECT_FILE, get_record_path
from gitprojects.store.sync.layout import PLAN, TOMBSTONE, classify_path, get_plan_locations, parse_stream_id
from gitprojects.store.sync.objects import InvalidRemoteDataError, ObjectStore, TreeChanges


class MergeTrees(NamedTuple):
    base: str | None
    ours: str | None
    theirs: str | None


# For each file that both sides had changed: the merged blob, and the remote blob that it incorporates.
ContentMerges = dict[str, Sequence[str]]


class TreeMergeResult(NamedTuple):
    changes: TreeChanges  # to apply to the local files
    content_merges: ContentMerges
    has_tombstones: bool = False
    retained_streams: Sequence[str] = ()  # one side deleted them while the other used them


def check_remote_tree(objects: ObjectStore, base: str | None, theirs: str | None) -> TreeChanges:
    """Return the changes from `base` to `theirs`. Raise an error unless `theirs` is a project of a known format."""
    _check_project_file(objects, theirs)
    incoming = objects.diff_trees(base, theirs)
    for blob in filter(None, incoming.values()):
        objects.check_size(blob)
    return incoming


def merge_trees(
    objects: ObjectStore, trees: MergeTrees, is_in_use: Callable[[str], bool], prior_merges: ContentMerges
) -> TreeMergeResult:
    """Merge `trees`. `prior_merges` are the content merges of an interrupted sync, which may already be applied."""
    incoming = objects.diff_trees(trees.base, trees.theirs)
    if not incoming:
        return TreeMergeResult({}, {})
    local = objects.diff_trees(trees.base, trees.ours)
    if retained_streams := _find_retained_streams(local, incoming, is_in_use):
        trees = _undo_deletions(objects, trees, retained_streams)
        local, incoming = (objects.diff_trees(trees.base, tree) for tree in trees[1:])
    has_tombstones = any(classify_path(path) == TOMBSTONE for path in incoming)
    result = TreeMergeResult({}, dict(prior_merges), has_tombstones, sorted(retained_streams))
    plans = set()
    for path, blob in incoming.items():
        kind = classify_path(path)
        if kind == PLAN:
            plans.add(get_plan_locations(path))
        elif kind == TOMBSTONE and (blob is None or path in local):
            continue  # a tombstone is permanent
        elif path not in local:
            result.changes[path] = blob
        elif local[path] != blob:
            _merge_file(objects, trees, (path,), result)
    for locations in sorted(plans):
        _merge_file(objects, trees, locations, result)
    return result


def _check_project_file(objects: ObjectStore, tree: str | None) -> None:
    blob = objects.find_blob(tree, PROJECT_FILE)
    if not blob:
        raise InvalidRemoteDataError(_("it has no {file}").format(file=PROJECT_FILE))
    try:
        fields = frontmatter.parse_document(objects.read(blob), PROJECT_FILE).fields
    except InvalidDocumentError as error:
        raise InvalidRemoteDataError(str(error)) from None
    check_format_version(fields, _("{file} on the remote").format(file=PROJECT_FILE))


def _merge_file(objects: ObjectStore, trees: MergeTrees, locations: tuple[str, ...], result: TreeMergeResult) -> None:
    """Merge the file at `locations` into `result`. A plan has two, so that an edit follows it into the archive."""
    tree_blobs = [{p: blob for p in locations if (blob := objects.find_blob(tree, p))} for tree in trees]
    if len(locations) > 1 and any(len(blobs) > 1 for blobs in tree_blobs):  # two plans, from a manual copy
        for location in locations:
            _merge_file(objects, trees, (location,), result)
        return
    base, ours, theirs = (next(iter(blobs.items()), None) for blobs in tree_blobs)
    if theirs in (base, ours) or (theirs is None and ours != base):
        return
    if ours and theirs and ours != base:
        location = ours[0] if base and theirs[0] == base[0] else theirs[0]
        theirs = (location, _merge_blobs(objects, location, base and base[1], ours[1], theirs[1], result))
    if ours:
        result.changes[ours[0]] = None
    if theirs:
        result.changes[theirs[0]] = theirs[1]
    if ours and ours == theirs:
        del result.changes[ours[0]]


def _merge_blobs(
    objects: ObjectStore, path: str, base: str | None, ours: str, theirs: str, result: TreeMergeResult
) -> str:
    merged, merged_theirs = result.content_merges.get(path, (None, None))
    if merged == ours:
        base = merged_theirs  # merging that again would repeat its lines
    if theirs in (base, ours) or ours == base:
        return ours if theirs == base else theirs
    versions = (objects.read(ours), objects.read(theirs))
    base_data = objects.read(base) if base else None
    merged = objects.write(merge_document(objects, base_data, *versions, is_project=path == PROJECT_FILE))
    result.content_merges[path] = (merged, theirs)
    return merged


def _find_retained_streams(
    local: TreeChanges, incoming: TreeChanges, is_in_use: Callable[[str], bool]
) -> dict[str, bool]:
    """Map each stream that one side deleted and the other uses to whether the deletion is local."""
    deleted_locally, deleted_remotely = (
        {
            stream_id
            for path, blob in changes.items()
            if not blob and (stream_id := parse_stream_id(path)) and path == get_record_path(stream_id)
        }
        for changes in (local, incoming)
    )
    written_locally, written_remotely = (
        {parse_stream_id(path) for path, blob in changes.items() if blob} for changes in (local, incoming)
    )
    return {
        **{name: True for name in deleted_locally - deleted_remotely if name in written_remotely},
        **{name: False for name in deleted_remotely - deleted_locally if name in written_locally or is_in_use(name)},
    }


def _undo_deletions(objects: ObjectStore, trees: MergeTrees, retained: dict[str, bool]) -> MergeTrees:
    """Remove the deleted files of the `retained` streams from the base, so that the other side's become additions."""
    deleted: TreeChanges = {
        path: None
        for stream_id, is_ours in retained.items()
        for path, _blob in objects.list_files(trees.base, f"streams/{stream_id}")
        if not objects.find_blob(trees.ours if is_ours else trees.theirs, path)
    }
    return trees._replace(base=objects.update_tree(trees.base, deleted))
