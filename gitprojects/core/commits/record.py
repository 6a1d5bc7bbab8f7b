"""Write the results of a repository scan to the worklog. The caller holds the catch-up lock.

Writes are idempotent and the checkpoint is saved last, so a rerun after SIGKILL is safe.
What only `_record_commits` needs is imported lazily, to keep a plain checkout fast.
"""

from collections.abc import Sequence

from gitprojects import clock
from gitprojects.core.commits.branch_renames import apply_branch_renames
from gitprojects.core.commits.scan import RefSnapshot, RepositoryScan, read_baseline, scan_repository
from gitprojects.core.model.project import Project
from gitprojects.core.tasks.blockers import reconcile_blockers
from gitprojects.git.commit_graph import CommitGraph
from gitprojects.git.ref_signatures import RefSignatures
from gitprojects.git.spool import remove_spool_records
from gitprojects.store.checkpoint import Checkpoint
from gitprojects.text import is_hash
lazy from gitprojects.core.commits.classify import CommitClassifier
lazy from gitprojects.core.commits.new_entries import CommitEntryBuilder, CommitWithEntry
lazy from gitprojects.core.commits.reconcile import EntryReconciler, FieldUpdates
lazy from gitprojects.core.commits.rewrites import RewriteGraph
lazy from gitprojects.core.commits.task_links import log_and_link_commit_tasks
lazy from gitprojects.core.worklog.record import record_entries
lazy from gitprojects.store.entries import Query, delete_entries, find_entries, update_entries
lazy from gitprojects.store.entry import Entry

_MAX_ORPHANS = 200
_ORPHAN_TTL_SECONDS = 14 * clock.DAY
_RECOMMIT_WINDOW_SECONDS = 10 * clock.MINUTE  # from `reset --soft` to the commit that follows it
_MAX_PENDING_SQUASHES = 10
_MAX_RECENT_ENTRIES = 500


def process_repository_changes(project: Project, git_dir: str, checkpoint: Checkpoint, is_background: bool) -> None:
    signatures, state = checkpoint.read_signatures(), checkpoint.read_state()
    # Without a checkpoint, only the spool records are processed.
    saved = (RefSignatures(*signatures), RefSnapshot.from_json(state)) if signatures and state else None
    start = saved or read_baseline(git_dir)
    scan = scan_repository(git_dir, *start, is_background)
    snapshot = scan.after
    apply_branch_renames(project, scan.before.branches, snapshot.branches)
    if _may_affect_commits(scan):
        snapshot = _record_commits(project, CommitGraph(git_dir), scan, checkpoint)
    if project.paused:
        snapshot = snapshot._replace(since=int(clock.get_time()))
    else:  # also after a fast-forward or a reset, which changes boxes without a new commit
        reconcile_blockers(project)
    if (scan.checkpoint_signatures, snapshot) != start or not state:
        checkpoint.save(scan.checkpoint_signatures, snapshot)
    remove_spool_records(scan.spool_records)


def _may_affect_commits(scan: RepositoryScan) -> bool:
    """Return False if `scan` has only checkouts, new branches or new worktrees at existing tips."""
    tips = scan.before.tips
    moves = (move for log in scan.reflogs for move in log.moves)
    has_other_moves = any(move.new not in tips or move.kind != "ref_move" for move in moves)
    return bool(scan.spool_records) or scan.after.tips != tips or has_other_moves


def _record_commits(project: Project, graph: CommitGraph, scan: RepositoryScan, checkpoint: Checkpoint) -> RefSnapshot:
    store, snapshot = project.store, scan.after
    rewrites = RewriteGraph(checkpoint.read_rewrites())
    classifier = CommitClassifier(graph, scan, rewrites)
    builder = CommitEntryBuilder(project, graph, rewrites, snapshot.branches)
    builder.add_commits(classifier.local_commits, paused=project.paused)
    pending_squashes = _record_squash_merges(graph, scan, builder.logged_commits, rewrites)
    retry_hashes = _select_orphans_to_retry(snapshot, classifier)
    delete_entries(store, builder.premature_entries)
    new_entries = _link_entries_to_tasks(project, graph, builder)

    entries = [*_find_affected_entries(project, graph, scan, classifier, rewrites, retry_hashes), *new_entries]
    reconciler = EntryReconciler(project, graph, rewrites, snapshot, classifier.jj_heads)
    changes = list(zip(entries, reconciler.compute_updates(entries), strict=True))
    if rewrites.changed:
        checkpoint.save_rewrites(rewrites.to_json())
    update_entries(store, [(entry, fields) for entry, fields in changes if entry.path and fields])
    if new_entries:
        record_entries(store, [_apply_field_updates(entry, fields) for entry, fields in changes if not entry.path])
    orphans = _update_orphans(snapshot, retry_hashes, reconciler.orphans)
    return snapshot._replace(orphans=orphans, pending_squashes=pending_squashes)


def _link_entries_to_tasks(project: Project, graph: CommitGraph, builder: CommitEntryBuilder) -> list[Entry]:
    """Return the new entries with their task links, and update the links of stored entries after an amend."""
    links: dict[str, FieldUpdates] = {}
    for logged_commit in builder.logged_commits:
        links.setdefault(logged_commit.entry.id, {}).update(log_and_link_commit_tasks(graph, logged_commit))
    stored = {logged.entry.id: logged.entry for logged in builder.logged_commits if logged.entry.path}
    update_entries(project.store, [(entry, links[entry.id]) for entry in stored.values() if links[entry.id]])
    return [_apply_field_updates(entry, links[entry.id]) for entry in builder.new_entries]


def _find_affected_entries(
    project: Project,
    graph: CommitGraph,
    scan: RepositoryScan,
    classifier: CommitClassifier,
    rewrites: RewriteGraph,
    retry_hashes: set[str],
) -> list[Entry]:
    """Return the stored entries whose commits may have been rewritten, dropped or restored."""
    pruned_hashes = _find_pruned_commits(project, graph, scan)
    stale_hashes = {*classifier.unreachable_hashes, *rewrites.changed, *retry_hashes, *pruned_hashes}
    added_hashes = set(classifier.added_hashes)
    hashes = rewrites.list_sources([*stale_hashes, *added_hashes])
    entries = find_entries(project.store, Query(commits=hashes)) if hashes else []

    def is_affected(entry: Entry) -> bool:
        # Fetching an old version must not revert an entry that another machine has updated.
        is_superseded = bool(entry.fields.get("dropped") or entry.get("squashed_into"))
        was_rewritten = not rewrites.changed.isdisjoint(entry.hashes)
        return is_superseded or was_rewritten or entry.get("commit") in stale_hashes

    return [
        entry
        for entry in entries
        if entry.get("commit")
        and all(map(is_hash, [*entry.hashes, entry.get("squashed_into") or entry.hashes[0]]))
        and is_affected(entry)
    ]


def _find_pruned_commits(project: Project, graph: CommitGraph, scan: RepositoryScan) -> list[str]:
    """Return the logged commits that `git gc` pruned before a catch-up found them unreachable."""
    old_tips = scan.before.tips - scan.after.tips
    graph.load_commits(old_tips)
    missing_tips = {oid for oid in old_tips if not graph.get_commit(oid)}
    if not missing_tips:
        return []
    branches = {branch for branch, tip in scan.before.branches.items() if tip in missing_tips}
    recent_entries = find_entries(project.store, Query(types=["commit"]), _MAX_RECENT_ENTRIES)
    hashes = [entry.get("commit") or "" for entry in recent_entries if entry.get("branch") in branches]
    return [*missing_tips, *hashes]


def _record_squash_merges(
    graph: CommitGraph, scan: RepositoryScan, logged_commits: Sequence[CommitWithEntry], rewrites: RewriteGraph
) -> dict[str, list[str]]:
    """Record each `merge --squash` as a squash into the next commit. Return the squashes still pending."""
    pending = scan.before.pending_squashes | {
        record.commit: record.squashed_commits for record in scan.spool_records if record.squashed_commits
    }
    for logged_commit in logged_commits:
        commit = logged_commit.local.commit
        squashed = pending.get(commit.parents[0], []) if len(commit.parents) == 1 else []
        paths = {change.path for changes in graph.read_changes(squashed).values() for change in changes}
        if any(change.path in paths for change in logged_commit.changes):  # otherwise it was abandoned
            for oid in pending.pop(commit.parents[0]):
                rewrites.add_squash(oid, commit.hash)
    return dict(list(pending.items())[-_MAX_PENDING_SQUASHES:])


def _select_orphans_to_retry(snapshot: RefSnapshot, classifier: CommitClassifier) -> set[str]:
    """Return the orphans to search again: a forge's squash may be fetched days after its branch was deleted."""
    added_hashes = set(classifier.added_hashes) - classifier.unreachable_hashes
    has_external_commits = bool(added_hashes - {local.commit.hash for local in classifier.local_commits})
    cutoff = clock.get_time() - (_ORPHAN_TTL_SECONDS if has_external_commits else _RECOMMIT_WINDOW_SECONDS)
    return {oid for oid, orphaned_at in snapshot.orphans.items() if added_hashes and orphaned_at >= cutoff}


def _update_orphans(snapshot: RefSnapshot, retry_hashes: set[str], unreachable: set[str]) -> dict[str, float]:
    now = clock.get_time()
    orphans = {
        oid: orphaned_at
        for oid, orphaned_at in snapshot.orphans.items()
        if orphaned_at > now - _ORPHAN_TTL_SECONDS and (oid in unreachable or oid not in retry_hashes)
    }
    orphans |= {oid: now for oid in sorted(unreachable) if oid not in orphans}
    return dict(list(orphans.items())[-_MAX_ORPHANS:])


def _apply_field_updates(entry: Entry, updates: FieldUpdates) -> Entry:
    fields = {key: value for key, value in (entry.fields | updates).items() if value is not None}
    return entry._replace(summary=fields.pop("summary", entry.summary), fields=fields)
