"""Archiving a stream: its worktree is removed, and its branch and data are retained."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.model.branch_ownership import find_branch_conflict
from gitprojects.core.model.checkouts import reject_copied_worktree
from gitprojects.core.model.enums import ScopeStatus, Workspace
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project, list_roots_with_worktree
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, reload_stream, update_stream
from gitprojects.core.streams import caches, creation_state, removal, task_return
from gitprojects.core.streams.caches import CacheSummary
from gitprojects.core.streams.ignored_files import IgnoredFiles
from gitprojects.core.streams.removal_checks import RemovalBlocker, UnsafeOperationError, iter_session_blockers
from gitprojects.core.streams.workspace import attach_worktree
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.files import MEGABYTE, is_within
from gitprojects.git.branches import HEADS, resolve_commit
from gitprojects.git.worktree_files import find_worktree_by_label, is_worktree_of, resolve_linked_git_dir
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field

CONFIRMATION_THRESHOLD_BYTES = 50 * MEGABYTE


class ArchiveResult(NamedTuple):
    stream: Stream
    removed_path: str | None  # the worktree directory that was removed
    preserved_files: list[str]  # ignored files that were saved for a restore
    caches: CacheSummary = CacheSummary()
    returned_files: Sequence[str] = ()  # task files that were moved to the main checkout

    def describe_files(self) -> list[str]:
        """Return the lines about caches and task files, which the CLI and the board share."""
        lines = [self.caches.format_message()] if self.caches.sizes else []
        if self.returned_files:
            message = _("Returned to the main checkout: {files}")
            lines.append(message.format(files=format_name_list(self.returned_files)))
        return lines


def serialize_archived_files(result: ArchiveResult | None) -> dict[str, Any]:
    """Return the JSON keys that `archive`, `merge` and `prune` share."""
    return {
        "kept": result.preserved_files if result else [],
        "caches": result.caches.to_json() if result else [],
        "returned": list(result.returned_files) if result else [],
    }


class ConfirmationRequiredError(ProjectsError):
    """An error raised before any change. Prompt the user, then call again with `keep_ignored` set."""

    def __init__(self, stream: Stream, ignored: IgnoredFiles) -> None:
        message = _("'{name}' has {size:.0f} MB of ignored files outside cache directories: {files}").format(
            name=stream.name, size=ignored.total_bytes / MEGABYTE, files=format_name_list(ignored.list_largest_paths())
        )
        if ignored.caches:
            message += "\n" + _("dropping them also deletes the caches: {caches}").format(
                caches=format_name_list([f"{path}/" for path in sorted(ignored.caches)])
            )
        super().__init__(message, hint=_("choose with --keep-ignored or --drop-ignored"))
        self.ignored = ignored


@contextmanager
def lock_stream(project: Project, stream: Stream) -> Iterator[None]:
    """Prevent other processes from creating, merging or removing worktrees inside this block."""
    with creation_state.lock_creation(project, stream.id), creation_state.lock_worktrees(project):
        yield


def archive_stream(
    project: Project, stream: Stream, *, reason: str | None = None, keep_ignored: bool | None = None
) -> ArchiveResult:
    """Remove the worktree and archive `stream`, or raise without changing anything. Safe to rerun after a kill."""
    result = _archive_worktree(project, stream, reason, keep_ignored)
    if keep_ignored is False:
        sizes = Counter(result.caches.sizes if not result.caches.expires else {})
        sizes.update(caches.get_cache_sizes(project, stream.id))
        caches.delete_caches(project, stream.id)
        result = result._replace(caches=CacheSummary(sizes))
    caches.purge_expired_caches(project)
    return result


def _archive_worktree(project: Project, stream: Stream, reason: str | None, keep_ignored: bool | None) -> ArchiveResult:
    with lock_stream(project, stream):
        stream = reload_stream(project, stream)
        if recovered_result := recover_archive(project, stream):
            return recovered_result
        stream = reattach_moved_worktree(project, stream)
        path = project.worktrees.get(stream.id)
        if not stream.is_active and not path:
            if keep_ignored is False and caches.get_cache_sizes(project, stream.id):
                return ArchiveResult(stream, None, [])
            raise ProjectsError(
                _("stream '{name}' is already archived").format(name=stream.name),
                hint=CommandHint(_("restore it with {command}"), "stream restore", stream.id),
            )
        check_removable(project, stream, "archive", keep_ignored)
        # A worktree's reflog is deleted with it, and may be the only link between a commit and its stream.
        run_catch_up(project)
        synced_reason = get_text_field(stream.record, "archive_reason")
        reason = (reason or "").strip() or synced_reason or "archived by hand"
        preserved_names: list[str] = []
        deleted_caches: dict[str, int] = {}
        if path and os.path.isdir(path):
            _leave_directory(path, project.require_root())
            preserved_names, deleted_caches = removal.remove_stream_worktree(
                project, stream, reason, keep_ignored=keep_ignored is not False
            )
        elif path:
            removal.drop_stale_entry(project, stream, path)
        result = _complete_archiving(project, stream, reason, path, preserved_names)
        return result._replace(caches=CacheSummary(deleted_caches)) if deleted_caches else result


def recover_archive(project: Project, stream: Stream) -> ArchiveResult | None:
    """Complete or roll back an interrupted removal. Return None if it was rolled back, or if there was none."""
    with lock_stream(project, stream):
        if removal.is_removal_interrupted(project, stream) and (reason := removal.recover_removal(project, stream)):
            return _complete_archiving(project, stream, reason, stream.path, [])
        return None


def reattach_moved_worktree(project: Project, stream: Stream) -> Stream:
    """Reattach a worktree that has the label of `stream` but is missing from the local record. Return the stream."""
    is_missing = project.git_dir and stream.workspace != Workspace.SHARED and not stream.directory
    if is_missing and (path := find_worktree_by_label(project.git_dir or "", stream.id)):
        attach_worktree(project, stream.id, path)
    removal.update_worktree_entry(project, stream)
    return reload_stream(project, stream)


def check_removable(project: Project, stream: Stream, operation: str, keep_ignored: bool | None = True) -> None:
    """Raise `UnsafeOperationError` or `ConfirmationRequiredError` unless `stream` can be archived now."""
    blockers = list(iter_session_blockers(Scope(project, stream)))
    ignored = IgnoredFiles({}, [], [])
    path = project.worktrees.get(stream.id)
    if creation_state.read_creation_marker(project, stream.id):
        hint = CommandHint(_("run {command} first"), "doctor --fix")
        blockers.append(RemovalBlocker(_("its worktree is incomplete"), hint))
    elif not path:
        blockers += _list_other_checkout_blockers(project, stream)
    elif not os.path.lexists(path):
        project.require_root()
        blockers += removal.list_stale_entry_blockers(project, path)
    else:
        inspection = removal.inspect_stream(project, stream, path, require_worktree_git_dir(project, path))
        blockers += inspection.blockers
        ignored = inspection.ignored
    if blockers:
        raise UnsafeOperationError(operation, stream.name, blockers)
    if keep_ignored is None and ignored.total_bytes > CONFIRMATION_THRESHOLD_BYTES:
        raise ConfirmationRequiredError(stream, ignored)


def require_worktree_git_dir(project: Project, path: str) -> str:
    """Return the git directory of the worktree at `path`. Raise unless it belongs to this repository, not a copy."""
    reject_copied_worktree(project)
    git_dir = resolve_linked_git_dir(path)
    if not git_dir or not is_worktree_of(path, project.git_dir or ""):
        raise ProjectsError(
            _("'{path}' is not a worktree of this repository, and was not changed").format(path=path),
            hint=CommandHint(_("{command} shows the cause, and repairs it if the repository was moved"), "doctor"),
        )
    return git_dir


def _list_other_checkout_blockers(project: Project, stream: Stream) -> list[RemovalBlocker]:
    cause = _("its worktree belongs to another copy of this repository, {root}")
    roots = list_roots_with_worktree(project.store, stream.id)
    return [RemovalBlocker(cause.format(root=root), _("run the command there")) for root in roots]


def _leave_directory(path: str, root: str) -> None:
    """Change to `root` if the current directory is in `path`: Python, hooks and the board need one that exists."""
    if is_within(os.path.realpath(os.curdir), os.path.realpath(path)):
        os.chdir(root)


def _complete_archiving(
    project: Project, stream: Stream, reason: str, removed_path: str | None, preserved_names: list[str]
) -> ArchiveResult:
    """Run the steps that follow the worktree's removal. Each is idempotent, and the status changes last."""
    summary = caches.commit_cache_stash(project, stream.id)
    task_return.release_task_backups(project, stream)
    returned_files = task_return.return_task_files(project, stream)
    stream = _mark_archived(project, stream, reason)
    return ArchiveResult(stream, removed_path, sorted({*preserved_names} - {*returned_files}), summary, returned_files)


def _mark_archived(project: Project, stream: Stream, reason: str) -> Stream:
    """Set the status, then unregister the worktree. After a kill in between, `archive` completes the operation."""
    if stream.is_active:
        has_branch = stream.branch and project.git_dir and project.is_present
        has_branch = has_branch and not find_branch_conflict(project, stream)
        tip = has_branch and resolve_commit(project.require_root(), f"{HEADS}{stream.branch}")
        fields = {"archived": clock.generate_timestamp(), "archive_reason": reason, "tip": tip or None}
        update_stream(project, stream, {"status": ScopeStatus.ARCHIVED, **fields})
    if stream.id in project.worktrees:
        with Scope(project, stream).edit_state() as state:
            state["former_folder"] = {"root": project.root, "path": project.worktrees[stream.id]}
        project.set_worktree(stream.id, None)
        removal.clear_removal_state(project, stream)
    return reload_stream(project, stream)
