"""One sync round: fetch and merge the remote's changes, then push the local ones.

A push is one commit of the current files on top of the remote's tip. No other commit is pushed, so text that was
deleted or replaced before a push never leaves the machine.
"""

from functools import partial

from gitprojects import clock, notices
from gitprojects.core.model.branch_ownership import record_shared_branches
from gitprojects.core.model.project import Project
from gitprojects.core.plans.history import flush_plan_revisions
from gitprojects.core.plans.purge import get_plans_directory, prune_history, purge_revisions
from gitprojects.core.plans.remove import purge_plan
from gitprojects.core.sync.alignment import Alignment
from gitprojects.core.sync.conflicts import record_conflicts
from gitprojects.core.sync.merge import MergeTrees, TreeMergeResult, check_remote_tree, merge_trees
from gitprojects.core.sync.prediction import SyncPrediction
from gitprojects.core.sync.project_matching import ProjectIdentity
from gitprojects.core.sync.renames import apply_rename
from gitprojects.core.sync.stream_usage import is_stream_in_use
from gitprojects.core.sync.summary import SyncSummary
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git.transport import Remote, pack_blobs
from gitprojects.i18n import _
from gitprojects.store.frontmatter import Fields
from gitprojects.store.record_identity import parse_document_leniently
from gitprojects.store.revisions import PendingRevision
from gitprojects.store.store import get_record_path
from gitprojects.store.sync import apply
from gitprojects.store.sync.layout import PLAN, RECORD, classify_path, parse_stream_id
from gitprojects.store.sync.objects import ObjectStore, TreeChanges
from gitprojects.store.sync.plan_revisions import SYNCED_ACTION, create_revision
from gitprojects.store.sync.snapshot import create_snapshot, load_store_snapshot, refresh_snapshot, save_store_snapshot
from gitprojects.store.sync.state import PRUNE_PENDING_KEY, PUSHING_KEY, SYNC_STATE

_MAX_ALIGNMENT_ATTEMPTS = 5


class SyncRound:
    def __init__(
        self, project: Project, objects: ObjectStore, remote: Remote, identity: ProjectIdentity, tip: str | None
    ) -> None:
        self.project, self.store, self.objects = project, project.store, objects
        self.remote, self.identity = remote, identity
        if tip and not objects.is_synced(tip):
            tip = remote.fetch(objects.directory, identity.ref)
        self.tip = tip
        self.snapshot = load_store_snapshot(self.store, objects)
        self._is_in_use = partial(is_stream_in_use, project)

    def preview(self) -> tuple[SyncSummary, SyncSummary]:
        """Return the summaries of the incoming and outgoing changes without modifying any file."""
        objects = self.objects
        with self.store.lock():
            alignment, result = self._compute_merge()
            merged = SyncPrediction(self.store, objects, self.identity, alignment, result).tree
        outgoing = objects.diff_trees(objects.get_tree_id(self.tip), merged)
        revisions = self._list_incoming_revisions(result.changes)
        return SyncSummary(result.changes, len(revisions)), SyncSummary.from_push(outgoing)

    def receive(self) -> SyncSummary:
        flush_plan_revisions(self.project)
        synced_row = self.snapshot.last_row
        for _attempt in range(_MAX_ALIGNMENT_ATTEMPTS):
            with self.store.lock():
                alignment, result = self._compute_merge()
                if not alignment.removed_plans and not alignment.renames:
                    return self._apply_merge(alignment, result, synced_row)
            # Renaming a stream acquires locks that must precede the store lock.
            self._apply_alignment(alignment)
        raise ProjectsError(
            _("records with colliding ids kept changing during the sync"),
            hint=CommandHint(_("nothing was sent; run {command} again"), "sync"),
        )

    def get_outgoing_changes(self) -> TreeChanges:
        return self.objects.diff_trees(self.objects.get_tree_id(self.tip), self.snapshot.tree)

    @property
    def has_outgoing_changes(self) -> bool:
        return self.objects.get_tree_id(self.tip) != self.snapshot.tree

    def send(self) -> None:
        if self.has_outgoing_changes:
            plans = _filter_plan_blobs(self.get_outgoing_changes())
            commit = self.objects.create_push_commit(self.snapshot.tree or "", self.tip, plans)
            with self.store.edit_state(SYNC_STATE) as state:
                state[PUSHING_KEY] = commit
            self.remote.push(self.objects.directory, commit, self.identity.ref)
            self.objects.mark_synced(commit)
        self.clear_pending_push()
        save_store_snapshot(self.store, self.snapshot)
        if self.store.read_state(SYNC_STATE).get(PRUNE_PENDING_KEY):
            prune_history(self.store)
            with self.store.edit_state(SYNC_STATE) as state:
                del state[PRUNE_PENDING_KEY]

    def clear_pending_push(self) -> None:
        """Clear the record of the last push. Call this once its outcome is known."""
        with self.store.edit_state(SYNC_STATE) as state:
            state.pop(PUSHING_KEY, None)

    def _compute_merge(self) -> tuple[Alignment, TreeMergeResult]:
        objects, state = self.objects, self.store.read_state(SYNC_STATE)
        cached_tree = self.snapshot.tree
        self._create_snapshot()
        theirs = objects.get_tree_id(self.tip)
        base = self.tip and objects.get_tree_id(objects.find_merge_base(self.tip, state.get(PUSHING_KEY)))
        if cached_tree:
            # The snapshot can miss an old entry's edit in place, which may have deleted text.
            self._refresh_snapshot(objects.diff_trees(base, cached_tree))
        if not self.tip:  # a deleted remote ref must not delete local files
            trees = MergeTrees(None, self.snapshot.tree, None)
            return Alignment(objects, trees, self._is_in_use), TreeMergeResult({}, {})
        incoming = check_remote_tree(objects, base, theirs)
        merging = state.get("merging")
        prior_merges = merging["blended"] if merging and objects.has_ancestor(self.tip, merging["tip"]) else {}
        self._refresh_snapshot(incoming)  # an incoming change must not overwrite such an edit
        alignment = Alignment(objects, MergeTrees(base, self.snapshot.tree, theirs), self._is_in_use)
        return alignment, merge_trees(objects, alignment.trees, self._is_in_use, prior_merges)

    def _apply_alignment(self, alignment: Alignment) -> None:
        for stream_id, plan_id in alignment.removed_plans:
            self._schedule_prune()
            purge_plan(self.store, stream_id, plan_id, prune=False)
        remote_records = self._read_remote_streams()
        for rename in alignment.renames:
            apply_rename(self.project, rename, remote_records)

    def _apply_merge(self, alignment: Alignment, result: TreeMergeResult, synced_row: int) -> SyncSummary:
        store, changes = self.store, result.changes
        if result.content_merges:
            with store.edit_state(SYNC_STATE) as state:
                state["merging"] = {"tip": self.tip, "blended": result.content_merges}
        deleted_streams = [parse_stream_id(p) for p, blob in changes.items() if not blob and classify_path(p) == RECORD]
        obsolete_paths = [*alignment.replaced_paths, *map(get_plans_directory, filter(None, deleted_streams))]
        if obsolete_paths and purge_revisions(store, obsolete_paths):
            self._schedule_prune()
        # Without its record, a partially restored stream is restored again by the next sync.
        records = {p: changes[p] for p in map(get_record_path, result.retained_streams) if p in changes}
        for batch in ({p: blob for p, blob in changes.items() if p not in records}, records):
            apply.write_changes(store, self.objects, batch)
        revision_count = self._record_revisions(changes)
        apply.purge_tombstoned_entries(store, result.has_tombstones or bool(obsolete_paths))
        is_behind = self.tip and not self.objects.is_synced(self.tip)
        if is_behind:
            apply.merge_duplicate_entries(store, synced_row)
            record_shared_branches(self.project)
        record_conflicts(self.project, result.content_merges)
        self.project.update({"id": self.identity.id, "root_commit": self.identity.root_commit})
        self._create_snapshot()
        if is_behind and self.tip:
            self.objects.mark_synced(self.tip)
        if result.content_merges:
            with store.edit_state(SYNC_STATE) as state:
                del state["merging"]
        for stream_id in result.retained_streams:
            notices.post_info(
                _("Stream '{id}' was deleted on one machine and is kept: another uses it").format(id=stream_id)
            )
        return SyncSummary(changes, revision_count)

    def _list_incoming_revisions(self, changes: TreeChanges) -> list[tuple[PendingRevision, str]]:
        return self.objects.list_incoming_revisions(self.tip, _filter_plan_blobs(changes)) if self.tip else []

    def _record_revisions(self, changes: TreeChanges) -> int:
        """Commit the remote's revisions and each merged version locally. Return the number of the remote's."""
        revisions = self._list_incoming_revisions(changes)
        merge_revisions = [
            (create_revision(path, clock.generate_timestamp(), SYNCED_ACTION), blob)
            for path, blob in _filter_plan_blobs(changes).items()
        ]
        self.objects.commit_revisions(revisions + merge_revisions)
        return len(revisions)

    def _read_remote_streams(self) -> dict[str, Fields]:
        objects, tree = self.objects, self.objects.get_tree_id(self.tip)
        return {
            stream_id: parse_document_leniently(objects.read(blob)).fields
            for stream_id in objects.list_names(tree, "streams")
            if (blob := objects.find_blob(tree, get_record_path(stream_id)))
        }

    def _schedule_prune(self) -> None:
        """Defer pruning until after the push, because it would delete the objects of the uncommitted snapshot."""
        with self.store.edit_state(SYNC_STATE) as state:
            state[PRUNE_PENDING_KEY] = True

    def _create_snapshot(self) -> None:
        self.snapshot = create_snapshot(self.store, self.objects, self.snapshot, pack_blobs)

    def _refresh_snapshot(self, changes: TreeChanges) -> None:
        if changes:
            self.snapshot = refresh_snapshot(self.store, self.objects, self.snapshot, changes, pack_blobs)


def _filter_plan_blobs(changes: TreeChanges) -> dict[str, str]:
    return {path: blob for path, blob in changes.items() if blob and classify_path(path) == PLAN}
