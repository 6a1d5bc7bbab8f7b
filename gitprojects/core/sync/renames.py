"""Renaming a local record whose id collides with a different record on the remote."""

import os
from contextlib import suppress
from typing import NamedTuple

from gitprojects import clock, filesystem, notices
from gitprojects.core.hooks.missed_ticks import reassign_missed_ticks
from gitprojects.core.model.names import iter_numbered_names
from gitprojects.core.model.project import Project, edit_checkouts, list_checkout_records
from gitprojects.core.model.scope import record_stream_rename
from gitprojects.core.model.stream import list_streams
from gitprojects.core.plans.remove import list_plan_paths, replace_plan_references
from gitprojects.core.sessions.pending_events import find_pending_events
from gitprojects.core.sessions.spooled_event import replace_selection
from gitprojects.core.streams import creation_state
from gitprojects.core.streams.caches import reassign_caches
from gitprojects.core.streams.naming import format_branch_name
from gitprojects.core.sync.stream_usage import list_stream_sessions, list_stream_worktrees
from gitprojects.core.tasks.blockers import rename_closing_tick_branches
from gitprojects.core.worklog.record import derive_rollup_id
from gitprojects.git import branches
from gitprojects.git.branches import HEADS
from gitprojects.git.worktree_files import read_worktree_label, write_worktree_label
from gitprojects.i18n import _
from gitprojects.store import frontmatter, history
from gitprojects.store.entries import Query, find_entries, update_entries
from gitprojects.store.entry import Entry
from gitprojects.store.frontmatter import Fields, InvalidDocumentError, get_text_field
from gitprojects.store.history_rewrite import rewrite_revisions
from gitprojects.store.plan_files import write_plan
from gitprojects.store.record_identity import compare_identities, parse_document_leniently
from gitprojects.store.revisions import PendingRevision, map_path
from gitprojects.store.store import Store, get_local_directory, get_record_path
from gitprojects.store.sync.layout import ENTRY, PLAN, RECORD, classify_path, parse_stream_id
from gitprojects.store.sync.state import RENAMING_KEY, SYNC_STATE


class RecordRename(NamedTuple):
    kind: str  # RECORD for a stream, PLAN or ENTRY
    stream_id: str | None  # the scope of a plan or an entry
    old: str  # an id; for an entry, its path
    new: str

    @property
    def mapping(self) -> dict[str, str]:
        """The new path of each file or directory that moves."""
        if self.kind == RECORD:
            return {f"streams/{self.old}": f"streams/{self.new}"}
        if self.kind == ENTRY:
            return {self.old: self.new}
        old, new = (list_plan_paths(self.stream_id, plan_id) for plan_id in (self.old, self.new))
        return dict(zip(old, new, strict=True))

    def map_path(self, path: str) -> str:
        return map_path(self.mapping, path) or path

    def can_affect(self, path: str) -> bool:
        """Return whether `map_fields` can return changes for the file at `path`."""
        return parse_stream_id(path) in (None, self.stream_id) or path == get_record_path(self.old)

    def map_fields(self, path: str, fields: Fields) -> Fields:
        """Return the frontmatter changes that the file at the old `path` needs."""
        if self.kind == RECORD:
            key = "id" if path == get_record_path(self.old) else classify_path(path) == ENTRY and "stream"
        elif classify_path(path) == ENTRY:
            key = (parse_stream_id(path) or fields.get("stream")) == self.stream_id and "plan"
        elif path in self.mapping:
            key = "id"
        else:
            key = path == get_record_path(self.stream_id) and "current_plan"
        return {key: self.new} if key and fields.get(key) == self.old else {}


def apply_rename(project: Project, rename: RecordRename, remote_records: dict[str, Fields]) -> None:
    """Apply `rename` to the store. The record moves last, so that an interrupted sync repeats the rename.

    Requires the history lock. `remote_records` has the frontmatter of the remote's streams, by id.
    """
    store = project.store
    if rename.kind == RECORD:
        with (
            creation_state.lock_creation(project, rename.old),
            creation_state.lock_worktrees(project),
            store.lock("commits"),
        ):
            if _is_applicable(store, rename):
                with store.edit_state(SYNC_STATE) as state:
                    state[RENAMING_KEY] = rename.old
                reassign_caches(project, rename.old, rename.new)
                with store.edit_state(SYNC_STATE) as state:
                    _rename_stream(project, rename, remote_records)
                    del state[RENAMING_KEY]
        return
    with store.lock():
        if not _is_applicable(store, rename):
            return
        if rename.kind == PLAN:
            _rename_plan(store, rename)
        else:
            filesystem.rename_durably(store.get_path(rename.old), store.get_path(rename.new))


def _is_applicable(store: Store, rename: RecordRename) -> bool:
    """Return False if a concurrent command has deleted the record or used the new id."""
    targets = rename.mapping.values()
    for target in targets:
        if os.path.isdir(store.get_path(target)) and not any(filesystem.iter_files(store.get_path(target))):
            filesystem.remove_tree(store.get_path(target))
    return any(map(store.exists, rename.mapping)) and not any(map(store.exists, targets))


def _rename_plan(store: Store, rename: RecordRename) -> None:
    _move_revisions(store, rename.mapping)
    replace_plan_references(store, rename.stream_id, rename.old, rename.new)
    for source, target in rename.mapping.items():
        if store.exists(source):
            data = store.read(source)
            if fields := rename.map_fields(source, parse_document_leniently(data).fields):
                data = frontmatter.rewrite_document(data, source, fields)
            write_plan(store, PendingRevision(target, clock.generate_timestamp(), "renamed", None, source), data)
    history.commit_pending_revisions(store)
    message = _("Plan '{old}' is now '{new}', to keep it separate from the remote's plans")
    notices.post_info(message.format(old=rename.old, new=rename.new))


def _rename_stream(project: Project, rename: RecordRename, remote_records: dict[str, Fields]) -> None:
    store, old_id, new_id = project.store, rename.old, rename.new
    _move_revisions(store, {f"{old}/plans": f"{new}/plans" for old, new in rename.mapping.items()})
    update_entries(store, [(entry, {"stream": new_id}) for entry in _find_rollups(store, old_id)])
    with suppress(InvalidDocumentError):
        rename_colliding_branch(project, old_id, new_id, remote_records)
        store.update(get_record_path(old_id), {"id": new_id})
    _move_local_state(project, old_id, new_id)
    filesystem.rename_durably(store.get_path(f"streams/{old_id}"), store.get_path(f"streams/{new_id}"))
    message = _("Stream '{old}' is now '{new}', to keep it separate from the remote's streams")
    notices.post_info(message.format(old=old_id, new=new_id))


def _find_rollups(store: Store, stream_id: str) -> list[Entry]:
    """Return the rollups of `stream_id`, except those of a deleted stream with the same id."""
    ids = [derive_rollup_id(entry.id) for entry in find_entries(store, Query([stream_id]))]
    return [e for e in find_entries(store, Query([None], ids=ids)) if e.stream == stream_id]


def _move_revisions(store: Store, mapping: dict[str, str]) -> None:
    history.commit_pending_revisions(store)
    rewrite_revisions(store, mapping)


def _move_local_state(project: Project, old_id: str, new_id: str) -> None:
    store = project.store
    reassign_missed_ticks(project, old_id, new_id)
    for spooled in (pending := find_pending_events(project)).events:
        if spooled.event.selection and pending.get_stream_id(spooled) == old_id:
            replace_selection(spooled, new_id)
    for session in list_stream_sessions(project, old_id):
        with store.edit_state(f"sessions/{session}") as owner:
            owner["stream"] = new_id
    store.create_directory(get_local_directory(new_id))
    for name in store.list_names(get_local_directory(old_id)):
        source, target = (store.get_path(f"{get_local_directory(i)}/{name}") for i in (old_id, new_id))
        is_occupied = os.path.isdir(target) and os.listdir(target)
        if not name.endswith(".lock") and not is_occupied:
            filesystem.rename_durably(source, target)
    for worktree in list_stream_worktrees(project, old_id):
        if read_worktree_label(worktree) == old_id:
            write_worktree_label(worktree, new_id)
    with edit_checkouts(store) as state:
        for checkout in state.get("checkouts", []):
            if old_id in (worktrees := checkout.get("worktrees", {})):
                worktrees[new_id] = worktrees.pop(old_id)
    record_stream_rename(project, old_id, new_id)
    project.invalidate_worktrees()


def rename_colliding_branch(project: Project, old_id: str, new_id: str, remote_records: dict[str, Fields]) -> None:
    """Rename the branch of stream `old_id` if its name was generated and it was never pushed.

    If the branch is not renamed, `require_branch_ownership` prevents the remote's stream from using it.
    """
    record = project.store.read_fields(get_record_path(old_id)) or {}
    branch = get_text_field(record, "branch")
    matches = [other for other in remote_records.values() if compare_identities(record, other)]
    remote_branches = [other.get("branch") for other in remote_records.values() if other not in matches]
    if not branch or branch not in remote_branches:
        return
    if not project.git_dir or not project.is_present or branch != format_branch_name(project, old_id):
        return
    preferred_name = (matches and get_text_field(matches[0], "branch")) or format_branch_name(project, new_id)
    new_branch = _rename_in_checkouts(project, branch, preferred_name, remote_branches)
    if new_branch is None:
        return
    for stream in list_streams(project):
        if (stream.base_ref or "").removeprefix(HEADS) == branch:
            project.store.update(get_record_path(stream.id), {"base": new_branch, "base_ref": HEADS + new_branch})
    rename_closing_tick_branches(project.store, {branch: new_branch})
    project.store.update(get_record_path(old_id), {"branch": new_branch})
    notices.post_info(_("Branch '{old}' is now '{new}'").format(old=branch, new=new_branch))


def _rename_in_checkouts(
    project: Project, branch: str, preferred_name: str, remote_branches: list[object]
) -> str | None:
    """Rename `branch` in every checkout. Return the new name, or None if it cannot be renamed."""
    git_dirs = [checkout.get("git_dir") or "" for checkout in list_checkout_records(project.store)]
    tips = {git_dir: branches.read_branch_tips(git_dir) for git_dir in filter(os.path.isdir, git_dirs)}
    owners = [git_dir for git_dir in tips if HEADS + branch in tips[git_dir]]
    if any(branches.is_branch_published(git_dir, git_dir, branch) for git_dir in owners):
        return None

    def is_available(name: str) -> bool:
        # An interrupted sync may have renamed the branch already.
        return name not in remote_branches and all(
            HEADS + name not in refs or branch in branches.list_previous_branch_names(git_dir, name)
            for git_dir, refs in tips.items()
        )

    new_branch = next(filter(is_available, iter_numbered_names(preferred_name)))
    return new_branch if all(branches.rename_branch(d, branch, new_branch) for d in owners) else None
