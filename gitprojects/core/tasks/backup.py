"""Backups of the uncommitted task files that were moved into a worktree, which can be deleted."""

import os
from contextlib import suppress

from gitprojects import filesystem, posix
from gitprojects.core.model.project import Project
from gitprojects.store.store import get_local_directory


def get_task_backup_directory(project: Project, stream_id: str) -> str:
    return project.store.get_path(_get_relative_directory(stream_id))


def save_task_backup(project: Project, stream_id: str, name: str, source_path: str) -> None:
    """Copy `source_path` as the backup of `name`, a path relative to the worktree."""
    target = f"{_get_relative_directory(stream_id)}/{name}"
    project.store.create_directory(os.path.dirname(target))
    filesystem.copy_file_atomically(source_path, project.store.get_path(target), durable=True)
    posix.sync_directory(os.path.dirname(project.store.get_path(target)))


def refresh_task_backup(project: Project, stream_id: str, name: str, source_path: str) -> None:
    """Update the backup of `name` if it has one. A read-only store must not fail a tick."""
    if os.path.isfile(os.path.join(get_task_backup_directory(project, stream_id), name)):
        with suppress(OSError):
            save_task_backup(project, stream_id, name, source_path)


def _get_relative_directory(stream_id: str) -> str:
    return f"{get_local_directory(stream_id)}/task-backup"
