"""Removing a worktree, in steps that lose no data if the process is killed.

1. The directory is renamed to a hidden staging path, to which no editor or agent writes.
2. Its ignored files are copied and its caches renamed. Up to here, recovery rolls everything back.
3. `deleting` is set in the local state, and git deletes the worktree. From here, recovery completes the removal,
   so that a partial deletion is never mistaken for the user's changes.
"""

import os
from typing import NamedTuple

from gitprojects import filesystem
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream
from gitprojects.core.streams import caches, preserved_files, task_return
from gitprojects.core.streams.ignored_files import IgnoredFiles
from gitprojects.core.streams.moved_worktrees import find_moved_worktree
from gitprojects.core.streams.removal_checks import (
    RemovalBlocker,
    UnsafeOperationError,
    inspect_worktree,
    iter_git_dir_blockers,
)
from gitprojects.core.streams.snapshots import save_snapshot
from gitprojects.errors import CommandHint
from gitprojects.git import local_changes
from gitprojects.git.run import GitError
from gitprojects.git.worktree_files import (
    is_worktree_of,
    read_worktree_git_dirs,
    relocate_worktree_entry,
    resolve_linked_git_dir,
    write_registered_path,
    write_worktree_label,
)
from gitprojects.git.worktree_status import WorktreeStatus, has_submodules, read_worktree_status
from gitprojects.git.worktrees import remove_worktree
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field


class WorktreeInspection(NamedTuple):
    blockers: list[RemovalBlocker]
    ignored: IgnoredFiles  # without the task files
    ignored_task_files: list[str]
    untracked_task_files: list[str]
    status: WorktreeStatus


def get_staging_path(path: str) -> str:
    parent, name = os.path.split(path)
    return os.path.join(parent, f".{name}.archiving")


def find_worktree_git_dir(project: Project, path: str) -> str | None:
    """Return the git directory that this repository has registered for the worktree at `path`, or None."""
    return read_worktree_git_dirs(project.git_dir or "").get(os.path.realpath(path))


def is_removal_interrupted(project: Project, stream: Stream) -> bool:
    path = project.worktrees.get(stream.id)
    return bool(path and (os.path.isdir(get_staging_path(path)) or _get_deletion_reason(project, stream)))


def inspect_stream(project: Project, stream: Stream, worktree_root: str, git_dir: str) -> WorktreeInspection:
    """Inspect the worktree. Uncommitted task files are not blockers, because they return to the main checkout."""
    status = read_worktree_status(worktree_root, git_dir)
    changes, untracked_tasks = task_return.split_task_files(project, stream, worktree_root, status.changes)
    blockers, ignored = inspect_worktree(worktree_root, git_dir, status._replace(changes=changes))
    ignored_tasks = task_return.list_ignored_task_files(project, stream, worktree_root, ignored)
    for name in ignored_tasks:
        ignored.sizes.pop(name, None)
    return WorktreeInspection(blockers, ignored, ignored_tasks, untracked_tasks, status)


def remove_stream_worktree(
    project: Project, stream: Stream, reason: str, *, keep_ignored: bool
) -> tuple[list[str], dict[str, int]]:
    """Remove the inspected worktree of `stream`. Return the preserved files and the sizes of the deleted caches."""
    root, path = project.require_root(), project.worktrees[stream.id]
    staging_path = get_staging_path(path)
    with Scope(project, stream).edit_state() as state:
        state["kept_set"] = preserved_files.get_next_set_name(project, stream.id)
    _move_to_staging(stream, path)
    git_dir = resolve_linked_git_dir(staging_path) or ""
    try:
        # Inspect again, to detect files that were written during the confirmation prompt.
        inspection = inspect_stream(project, stream, staging_path, git_dir)
        blockers, ignored, ignored_tasks, untracked_tasks, status = inspection
        if blockers:
            new_blockers = [RemovalBlocker(blocker.cause, _("run the command again")) for blocker in blockers]
            raise UnsafeOperationError("archive", stream.name, new_blockers)
        names = sorted({*(ignored.sizes if keep_ignored else ()), *ignored_tasks, *untracked_tasks})
        directories = ignored.directories if keep_ignored else ()
        preserved_directory = (
            preserved_files.preserve_files(project, stream.id, staging_path, names, directories) if names else ""
        )
        save_snapshot(project, stream.id, staging_path, git_dir, status, keep_ignored=keep_ignored)
        deleted_caches = {} if keep_ignored else caches.measure_caches(staging_path, ignored.caches)
        if keep_ignored:
            caches.stash_caches(project, stream.id, staging_path, ignored.caches)
        _set_deletion_reason(project, stream, reason)
    except BaseException:
        _restore_from_staging(project, stream)
        raise
    filesystem.remove_files(staging_path, untracked_tasks)  # git refuses a worktree with untracked files
    # It also refuses every submodule and untracked symlink; these were inspected and saved above.
    if status.links or has_submodules(git_dir, status):
        filesystem.remove_tree(staging_path)
    try:
        remove_worktree(root, staging_path)
    except GitError:
        # Git keeps its entry only if it refused before deleting anything.
        if find_worktree_git_dir(project, staging_path):
            if not os.path.isdir(staging_path):
                raise  # `recover_removal` completes the removal
            if untracked_tasks:
                filesystem.copy_files(preserved_directory, staging_path, untracked_tasks, ())
            _restore_from_staging(project, stream)
            raise
        filesystem.remove_tree(staging_path)  # git cannot empty a read-only directory
    return names, deleted_caches


def recover_removal(project: Project, stream: Stream) -> str | None:
    """Roll back or complete an interrupted removal. Return the archive reason if the worktree is now removed."""
    path = project.worktrees[stream.id]
    staging_path = get_staging_path(path)
    if reason := _get_deletion_reason(project, stream):
        filesystem.remove_tree(staging_path)
        if find_worktree_git_dir(project, staging_path):
            remove_worktree(project.require_root(), staging_path)
        if not is_worktree_of(path, project.git_dir or ""):
            return reason
        caches.commit_cache_stash(project, stream.id)
        clear_removal_state(project, stream)  # a new worktree has been created there since
    else:
        _restore_from_staging(project, stream)
    return None


def update_worktree_entry(project: Project, stream: Stream) -> None:
    """Keep git's entry for a deleted worktree at the stream's path, when the repository moves."""
    if project.git_dir and project.root and (path := project.worktrees.get(stream.id)):
        relocate_worktree_entry(project.git_dir, stream.id, project.root, path)


def list_stale_entry_blockers(project: Project, path: str) -> list[RemovalBlocker]:
    """Return blockers for the work that git's entry still contains after the worktree at `path` has disappeared."""
    git_dir = find_worktree_git_dir(project, path)
    if not git_dir:
        return []
    if new_path := find_moved_worktree(project, path, git_dir):
        cause = _("its worktree was moved to {path}, and would be disconnected from the repository")
        hint = CommandHint(_("reconnect it first with {command}"), "doctor --fix")
        return [RemovalBlocker(cause.format(path=new_path), hint)]
    blockers = list(iter_git_dir_blockers(path, git_dir))
    if staged_paths := local_changes.list_staged_files(git_dir):
        message = _("its directory is missing, but git still has its staged changes: {files}")
        cause = message.format(files=format_name_list(staged_paths))
        blockers.append(RemovalBlocker(cause, CommandHint(_("recover them with {command}"), "doctor --fix")))
    return blockers


def drop_stale_entry(project: Project, stream: Stream, path: str) -> None:
    if (git_dir := find_worktree_git_dir(project, path)) and not os.path.lexists(path):
        status = WorktreeStatus([], local_changes.WorktreeChanges([], [], []), [])
        save_snapshot(project, stream.id, path, git_dir, status)
        remove_worktree(project.require_root(), path)


def clear_removal_state(project: Project, stream: Stream) -> None:
    _set_deletion_reason(project, stream, None)


def _move_to_staging(stream: Stream, path: str) -> None:
    # Without its label, no other process mistakes this for a move by the user and records the new path.
    write_worktree_label(path, "")
    git_dir, staging_path = resolve_linked_git_dir(path) or "", get_staging_path(path)
    try:
        os.rename(path, staging_path)  # `git worktree move` refuses a worktree with submodules
    except OSError:
        write_worktree_label(path, stream.id)
        raise
    write_registered_path(git_dir, staging_path)


def _restore_from_staging(project: Project, stream: Stream) -> None:
    path = project.worktrees[stream.id]
    staging_path = get_staging_path(path)
    clear_removal_state(project, stream)
    caches.roll_back_cache_stash(project, stream.id, staging_path)
    if set_name := get_text_field(Scope(project, stream).state, "kept_set"):
        filesystem.remove_tree(os.path.join(preserved_files.get_preserved_directory(project, stream.id), set_name))
    # Git's entry is corrected first: a kill in `_move_to_staging` can leave it with either path.
    if git_dir := resolve_linked_git_dir(staging_path):
        write_registered_path(git_dir, path)
    filesystem.rename_durably(staging_path, path)
    write_worktree_label(path, stream.id)


def _get_deletion_reason(project: Project, stream: Stream) -> str | None:
    return get_text_field(Scope(project, stream).state, "deleting")


def _set_deletion_reason(project: Project, stream: Stream, reason: str | None) -> None:
    with Scope(project, stream).edit_state() as state:
        state.pop("deleting", None)
        if reason:
            state["deleting"] = reason
