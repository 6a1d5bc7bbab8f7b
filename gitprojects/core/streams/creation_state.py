"""The creation marker, which exists in a stream's local state while its worktree is being created.

The creating process holds the creation lock throughout, so a marker without a lock holder was left by a kill.
"""

import os
from contextlib import AbstractContextManager

from gitprojects import posix
from gitprojects.core.model.checkouts import reject_copied_worktree
from gitprojects.core.model.project import Project
from gitprojects.git import setup_marker
from gitprojects.store.frontmatter import Fields
from gitprojects.store.store import get_local_directory


def lock_creation(project: Project, stream_id: str, *, timeout: float | None = None) -> AbstractContextManager[None]:
    project.store.create_directory(get_local_directory(stream_id))
    return project.store.lock(_get_marker_name(stream_id), timeout=timeout)


def lock_worktrees(project: Project) -> AbstractContextManager[None]:
    """Return the lock for choosing names and adding a worktree: concurrent `git worktree add` calls can race."""
    # Linked worktrees are exempt, because `doctor --fix` may run in a moved one.
    if project.current_checkout and not project.current_checkout.is_linked:
        reject_copied_worktree(project)
    return project.store.lock("worktrees")


def read_creation_marker(project: Project, stream_id: str) -> Fields:
    """Return the marker's fields. Empty unless this checkout started creating the worktree and has not finished."""
    marker = project.store.read_state(_get_marker_name(stream_id))
    return marker if marker.get("git_dir") == project.git_dir or _has_repository_moved(marker) else {}


def update_creation_marker(project: Project, stream_id: str, fields: Fields | None = None) -> None:
    with project.store.edit_state(_get_marker_name(stream_id)) as marker:
        marker.update({**(fields or {}), "git_dir": project.git_dir})


def remove_creation_marker(project: Project, stream_id: str) -> None:
    project.store.remove_state(_get_marker_name(stream_id))


def is_creation_incomplete(project: Project, stream_id: str) -> bool:
    """Return whether the worktree's creation or setup is in progress or was killed."""
    path = project.worktrees.get(stream_id)
    return bool(read_creation_marker(project, stream_id) or (path and setup_marker.has_marker(path)))


def get_requested_name(project: Project, stream_id: str) -> str | None:
    """Return the name given to the `stream new` that has not finished this stream."""
    path = project.worktrees.get(stream_id)
    name: str | None = read_creation_marker(project, stream_id).get("name")
    return name or (path and setup_marker.read_marker(path)) or None


def is_creation_interrupted(project: Project, stream_id: str) -> bool:
    """Return whether the worktree's creation is incomplete and no process is running it."""
    if not is_creation_incomplete(project, stream_id):
        return False
    try:
        with lock_creation(project, stream_id, timeout=0):
            return is_creation_incomplete(project, stream_id)
    except posix.LockTimeoutError:
        return False
    except OSError:  # no process can be creating it in a read-only store
        return True


def _has_repository_moved(marker: Fields) -> bool:
    return not os.path.isdir(marker.get("git_dir") or "")


def _get_marker_name(stream_id: str) -> str:
    return f"streams/{stream_id}/making"
