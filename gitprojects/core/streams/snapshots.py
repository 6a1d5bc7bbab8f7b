"""An archived stream's per-worktree config, submodule repositories and setup symlinks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gitprojects import filesystem, notices
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.git import worktree_snapshot
from gitprojects.git.directory_links import list_untracked_links, register_setup_links
from gitprojects.git.worktree_files import get_git_dir, read_worktree_label
from gitprojects.git.worktree_status import WorktreeStatus
from gitprojects.i18n import _
from gitprojects.store.store import get_local_directory

_LATEST_NAME = "latest"


def save_snapshot(
    project: Project,
    stream_id: str,
    worktree_root: str,
    git_dir: str,
    status: WorktreeStatus,
    *,
    keep_ignored: bool = True,
) -> None:
    """Save a snapshot atomically. `status` must describe `worktree_root`, which may no longer exist."""
    latest_path = _get_path(project, stream_id, _LATEST_NAME)
    partial_path = _get_path(project, stream_id, ".partial")
    project.store.create_directory(_get_directory(stream_id))
    try:
        _discard_snapshot(project, stream_id, git_dir)
        filesystem.remove_tree(partial_path)
        worktree_snapshot.write_snapshot(partial_path, worktree_root, git_dir, status, keep_ignored)
        if os.path.isdir(partial_path):
            filesystem.rename_durably(partial_path, latest_path)
    finally:
        filesystem.remove_tree(partial_path)
    if repositories := worktree_snapshot.list_repositories(latest_path):
        message = _("Kept submodule repositories for a restore: {repositories}")
        notices.post_info(message.format(repositories=format_name_list(repositories)))


def restore_snapshot(project: Project, stream_id: str, worktree_root: str) -> None:
    """Restore the config and submodule repositories. Idempotent. Call it before ignored files are restored."""
    latest_path, git_dir = _get_path(project, stream_id, _LATEST_NAME), get_git_dir(worktree_root)
    if not os.path.isdir(latest_path):
        return
    if worktree_snapshot.is_snapshot_of(latest_path, git_dir):  # left by an interrupted archive
        _discard_snapshot(project, stream_id, git_dir)
        return
    worktree_snapshot.restore_config(latest_path, worktree_root, git_dir)
    worktree_snapshot.restore_repositories(latest_path, worktree_root, git_dir)


def finish_snapshot_restore(project: Project, worktree_root: str) -> None:
    """Restore the symlinks. Call it after `projects.setup`: `ln -s` onto a symlink writes into its target."""
    stream_id = read_worktree_label(worktree_root)
    if not stream_id or not os.path.isdir(latest_path := _get_path(project, stream_id, _LATEST_NAME)):
        return
    if not worktree_snapshot.is_snapshot_of(latest_path, get_git_dir(worktree_root)):  # else an archive owns it
        _register_links(project, worktree_root, worktree_snapshot.restore_links(latest_path, worktree_root))
        _discard_snapshot(project, stream_id, get_git_dir(worktree_root))


def list_saved_repositories(project: Project, stream_id: str) -> list[str]:
    names = project.store.list_names(_get_directory(stream_id))
    snapshots = (_get_path(project, stream_id, name) for name in names)
    return [name for path in snapshots for name in worktree_snapshot.list_repositories(path)]


@contextmanager
def track_setup_links(project: Project, worktree_root: str) -> Iterator[None]:
    """Register the symlinks to directories that are created in `worktree_root` inside this block."""
    existing_links = list_untracked_links(worktree_root)
    yield
    _register_links(project, worktree_root, sorted(list_untracked_links(worktree_root) - existing_links))


def _register_links(project: Project, worktree_root: str, links: list[str]) -> None:
    if links and project.git_dir:
        register_setup_links(worktree_root, project.require_root(), project.git_dir, links)


def _discard_snapshot(project: Project, stream_id: str, git_dir: str) -> None:
    """Delete the latest snapshot, or rename it if it has repositories that `git_dir` lacks."""
    latest_path = _get_path(project, stream_id, _LATEST_NAME)
    repositories = worktree_snapshot.list_repositories(latest_path)
    if repositories and not worktree_snapshot.is_snapshot_of(latest_path, git_dir):
        destination = _get_path(project, stream_id, f"unrestored-{os.urandom(4).hex()}")
        filesystem.rename_durably(latest_path, destination)
        message = _("could not restore {repositories}; the saved repositories are in {directory}")
        notices.post_warning(message.format(repositories=format_name_list(repositories), directory=destination))
    elif os.path.isdir(latest_path):
        filesystem.remove_tree(obsolete_path := _get_path(project, stream_id, ".obsolete"))
        filesystem.rename_durably(latest_path, obsolete_path)
        filesystem.remove_tree(obsolete_path)


def _get_directory(stream_id: str) -> str:
    return f"{get_local_directory(stream_id)}/snapshots"


def _get_path(project: Project, stream_id: str, name: str) -> str:
    return project.store.get_path(f"{_get_directory(stream_id)}/{name}")
