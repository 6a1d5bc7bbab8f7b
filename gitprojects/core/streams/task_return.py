"""Returning uncommitted task files to the main checkout when their stream ends.

They pass through the stream's preserved files, and stay there if the main checkout has another version.
"""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from gitprojects import filesystem, notices
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import Stream
from gitprojects.core.streams import preserved_files, task_transfer
from gitprojects.core.streams.ignored_files import IgnoredFiles
from gitprojects.core.streams.task_transfer import MovedTasks
from gitprojects.core.tasks import backup
from gitprojects.core.tasks.paths import TASK_FILE_NAMES
from gitprojects.git.branches import HEADS
from gitprojects.git.local_changes import WorktreeChanges
from gitprojects.git.untracked import exclude_untracked_files, list_changed_files, list_untracked_files
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field


class _ReturnPlan(NamedTuple):
    checkout: str
    sources: dict[str, str]  # the preserved copy of each file to move, by its path in the checkout
    conflicts: dict[str, str]  # the preserved copy of each file of which the checkout has a different version


def split_task_files(
    project: Project, stream: Stream, worktree_root: str, changes: WorktreeChanges
) -> tuple[WorktreeChanges, list[str]]:
    """Return `changes` without the untracked task files of `worktree_root`, and the paths of those files."""
    moved_tasks = task_transfer.read_moved_tasks(project, stream.id)
    if not moved_tasks.files or not changes.untracked:
        return changes, []
    names = _select_task_files(moved_tasks, list_untracked_files(worktree_root, _list_pathspecs(moved_tasks)))
    # Once the moved files are committed, a new file next to them is ordinary uncommitted work.
    if not any(n in moved_tasks.files or os.path.basename(n).lower() in TASK_FILE_NAMES for n in names):
        return changes, []
    return changes._replace(untracked=exclude_untracked_files(worktree_root, changes.untracked, names)), names


def list_ignored_task_files(project: Project, stream: Stream, worktree_root: str, ignored: IgnoredFiles) -> list[str]:
    moved_tasks = _infer_moved_tasks(project, stream)
    cache_prefixes = tuple(f"{cache}/" for cache in ignored.caches)
    names = (name for name in moved_tasks.files if name.startswith(cache_prefixes))
    cached_files = [name for name in names if os.path.lexists(os.path.join(worktree_root, name))]
    return _select_task_files(moved_tasks, {*ignored.sizes, *cached_files})


def list_returnable_files(project: Project, stream: Stream) -> list[str]:
    return list(_plan_return(project, stream).sources)


def return_task_files(project: Project, stream: Stream) -> list[str]:
    """Move the preserved task files to the main checkout, and return their paths. Idempotent."""
    checkout, sources, conflicts = _plan_return(project, stream)
    if sources:
        moved_tasks = _infer_moved_tasks(project, stream)
        # The inference depends on the main checkout, which the first move changes.
        task_transfer.record_moved_tasks(project, stream.id, moved_tasks)
        task_transfer.record_returned_files(project, stream.id, checkout, moved_tasks, list(sources))
    returned_files = []
    for name, source in sources.items():
        try:
            is_moved = filesystem.move_file_into(source, checkout, name)
        except PermissionError:
            is_moved = False
        if is_moved:
            returned_files.append(name)
        else:
            conflicts[name] = source
    if returned_files:
        preserved_files.remove_empty_directories(project, stream.id, returned_files)
    for name, source in conflicts.items():
        message = _("{path} was not replaced; the stream's version is kept at {source}")
        notices.post_warning(message.format(path=os.path.join(checkout, name), source=source))
    return returned_files


def back_up_preserved_task_files(project: Project, stream_id: str) -> None:
    """Back up the task files that could not be returned, before a restore moves them."""
    moved_files = task_transfer.read_moved_tasks(project, stream_id).files
    for name, path in preserved_files.locate_preserved_files(project, stream_id).items():
        if name in moved_files:
            backup.save_task_backup(project, stream_id, name, path)


def restore_task_backups(project: Project, stream: Stream, worktree_root: str) -> None:
    """Copy the backed-up task files that are missing from the recreated worktree at `worktree_root`."""
    directory = backup.get_task_backup_directory(project, stream.id)
    missing_files = [n for n in filesystem.iter_files(directory) if not os.path.lexists(f"{worktree_root}/{n}")]
    for name in _exclude_committed_files(project, stream, missing_files):
        filesystem.copy_file_into(os.path.join(directory, name), worktree_root, name)


def release_task_backups(project: Project, stream: Stream) -> None:
    """Delete the backups of a removed worktree; if it had lost its task files, preserve them first."""
    directory = backup.get_task_backup_directory(project, stream.id)
    moved_tasks = task_transfer.read_moved_tasks(project, stream.id)
    if not _select_task_files(moved_tasks, preserved_files.list_preserved_files(project, stream.id)):
        backups = list(filesystem.iter_files(directory))
        if names := _exclude_committed_files(project, stream, backups):
            preserved_files.preserve_files(project, stream.id, directory, names, ())
    filesystem.remove_tree(directory)


def _exclude_committed_files(project: Project, stream: Stream, names: list[str]) -> list[str]:
    """Remove the `names` that the stream's branch has committed, even if it deleted them later."""
    if not names or not project.is_present:
        return names
    moved_tasks = task_transfer.read_moved_tasks(project, stream.id)
    revisions = [f"{HEADS}{stream.branch}", *([f"^{stream.start}"] if stream.start else [])]
    committed_files = list_changed_files(project.require_root(), revisions, _list_pathspecs(moved_tasks))
    for directory in moved_tasks.directories:
        pattern = re.compile(f"{_format_archive_pattern(directory)}/")
        committed_files |= {
            f"{directory}/{name[match.end() :]}" for name in committed_files if (match := pattern.match(name))
        }
    return sorted({*names} - committed_files)


def _plan_return(project: Project, stream: Stream) -> _ReturnPlan:
    plan = _ReturnPlan(_find_destination(project, stream) or "", {}, {})
    moved_tasks = _infer_moved_tasks(project, stream)
    if not plan.checkout or not moved_tasks.files:
        return plan
    copies = preserved_files.locate_preserved_files(project, stream.id)
    pending_files = task_transfer.list_returned_files(project, stream.id)
    for name in _select_task_files(moved_tasks, copies):
        target = os.path.join(plan.checkout, name)
        if not filesystem.is_contained_path(plan.checkout, name):
            plan.conflicts[name] = copies[name]
        elif not os.path.lexists(target):
            plan.sources[name] = copies[name]
        elif not filesystem.is_same_content(copies[name], target):
            plan.conflicts[name] = copies[name]
        elif name in pending_files:  # otherwise the checkout's own file, which a restore must leave
            plan.sources[name] = copies[name]
    return plan


def _find_destination(project: Project, stream: Stream) -> str | None:
    """Return the main checkout or, in a bare repository, the worktree that the files came from."""
    if not project.root or not project.is_present:
        return None
    source = task_transfer.read_moved_tasks(project, stream.id).source
    checkouts = (project.root, os.path.normpath(os.path.join(project.root, source)))
    return next((path for path in checkouts if os.path.lexists(os.path.join(path, ".git"))), None)


def _infer_moved_tasks(project: Project, stream: Stream) -> MovedTasks:
    """Return the recorded move plus the stream's task file, which is all that release 0.2.0 recorded."""
    moved_tasks = task_transfer.read_moved_tasks(project, stream.id)
    file = get_text_field(stream.record, "tasks")
    if not file or file in moved_tasks.files:
        return moved_tasks
    directory, name = os.path.split(file)
    source_directory = os.path.join(project.root or "", directory)
    was_directory_moved = name.lower() in TASK_FILE_NAMES and not os.path.lexists(source_directory)
    is_entire_directory = task_transfer.is_change_directory(directory) or was_directory_moved
    directories = [*moved_tasks.directories, directory] if is_entire_directory else list(moved_tasks.directories)
    return moved_tasks._replace(files=[*moved_tasks.files, file], directories=directories)


def _select_task_files(moved_tasks: MovedTasks, names: Iterable[str]) -> list[str]:
    prefixes = [re.escape(directory) for directory in moved_tasks.directories]
    prefixes += map(_format_archive_pattern, moved_tasks.directories)
    pattern = re.compile("|".join(f"{prefix}/" for prefix in prefixes) or "(?!)")
    files = set(moved_tasks.files)
    return sorted(name for name in names if name in files or pattern.match(name))


def _list_pathspecs(moved_tasks: MovedTasks) -> list[str]:
    return [*moved_tasks.directories, *moved_tasks.files, *map(_get_archive_directory, moved_tasks.directories)]


def _format_archive_pattern(directory: str) -> str:
    """Return a regex for changes/archive/<date>-<name>, to which `openspec archive` renames changes/<name>."""
    parent, name = _get_archive_directory(directory), os.path.basename(directory)
    return rf"{re.escape(parent)}/(?:\d{{4}}-\d\d-\d\d-)?{re.escape(name)}"


def _get_archive_directory(directory: str) -> str:
    return os.path.join(os.path.dirname(directory), "archive")
