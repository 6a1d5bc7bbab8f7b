"""Restoring an archived stream."""

import os
from contextlib import suppress

from gitprojects import notices
from gitprojects.core.model.branch_ownership import require_branch_ownership
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import open_repository
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, reload_stream, update_stream
from gitprojects.core.streams import creation_state, naming, removal
from gitprojects.core.streams.archive import lock_stream, recover_archive
from gitprojects.core.streams.caches import purge_expired_caches
from gitprojects.core.streams.location import find_path_exposure
from gitprojects.core.streams.removal_checks import UnsafeOperationError
from gitprojects.core.streams.setup_command import run_setup
from gitprojects.core.streams.workspace import build_worktree, create_stream_worktree
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git.branches import create_branch, is_ancestor, is_valid_branch_name, resolve_commit
from gitprojects.git.run import GitError
from gitprojects.git.worktrees import add_worktree
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field
from gitprojects.text import is_hash


def restore_stream(project: Project, stream: Stream) -> Stream:
    """Restore `stream` and return it. It becomes active last, so this can be rerun after a kill or an error."""
    purge_expired_caches(project)
    is_restored = stream.is_active and not stream.is_archived_remotely
    if is_restored and creation_state.is_creation_interrupted(project, stream.id):
        create_stream_worktree(project, stream)  # an earlier restore was killed during projects.setup
        return reload_stream(project, stream)
    with creation_state.lock_creation(project, stream.id):
        return _restore_under_lock(project, stream)


def _restore_under_lock(project: Project, stream: Stream) -> Stream:
    with lock_stream(project, stream):
        recover_archive(project, reload_stream(project, stream))
        stream = reload_stream(project, stream)
        if stream.is_active and not stream.is_archived_remotely:
            raise ProjectsError(
                _("stream '{name}' is not archived").format(name=stream.name),
                hint=CommandHint(_("go there with {command}"), "stream switch", stream.id),
            )
        needs_worktree = _needs_worktree(project, stream)
        path = _restore_worktree(project, stream) if needs_worktree else None
        cleared_fields = dict.fromkeys(("status", "archived", "archive_reason", "tip"))
        stream = update_stream(project, stream, cleared_fields)
    if path:
        run_setup(project, path)
    return stream


def _needs_worktree(project: Project, stream: Stream) -> bool:
    """Return whether to create a worktree. A pending stream that was never used has no branch, and stays pending."""
    if stream.directory and not creation_state.read_creation_marker(project, stream.id):
        return False
    is_unused = stream.record.get("workspace") == Workspace.PENDING and not stream.record.get("tip")
    return stream.workspace != Workspace.SHARED and not is_unused


def _restore_worktree(project: Project, stream: Stream) -> str:
    require_branch_ownership(project, stream)
    if stream.path and not stream.directory:
        removal.update_worktree_entry(project, stream)
        if blockers := removal.list_stale_entry_blockers(project, stream.path):
            raise UnsafeOperationError("restore", stream.name, blockers)
        removal.drop_stale_entry(project, stream, stream.path)
    removal.clear_removal_state(project, stream)
    _recreate_branch(project, stream)
    _add_at_previous_path(project, stream)
    return build_worktree(project, stream)


def _add_at_previous_path(project: Project, stream: Stream) -> None:
    """Add an adopted or moved worktree at its previous path, by which editors and agent sessions identify it."""
    previous_location = Scope(project, stream).state.get("former_folder", {})
    path = previous_location.get("path") if previous_location.get("root") == project.root else None
    if not path or os.path.lexists(path) or path == naming.choose_worktree_path(project, stream.id):
        return
    if find_path_exposure(project, path):
        return
    repository = open_repository(project)
    if stream.branch and repository.get_tip(stream.branch) and os.path.isdir(os.path.dirname(path)):
        creation_state.update_creation_marker(project, stream.id, {"path": path})
        # `build_worktree` attaches the worktree that has the branch, or reports why none can be added.
        with suppress(GitError):
            add_worktree(repository.directory, path, stream.branch)
        if not os.path.isdir(path):
            creation_state.remove_creation_marker(project, stream.id)


def _recreate_branch(project: Project, stream: Stream) -> None:
    """Recreate the deleted branch of `stream` at its recorded tip, if git still has that commit."""
    repository, branch = open_repository(project), stream.branch
    if not branch or repository.get_tip(branch) or not is_valid_branch_name(repository.directory, branch):
        return
    tip = get_text_field(stream.record, "tip") or ""
    if not is_hash(tip) or not resolve_commit(repository.directory, tip):
        return
    remote_tip = repository.get_remote_tip(branch)
    if not remote_tip or not is_ancestor(repository.directory, tip, remote_tip.commit):
        create_branch(repository.directory, branch, tip)
        message = _("The branch {branch} had been deleted, and was recreated at {commit}")
        notices.post_info(message.format(branch=branch, commit=tip[:7]))
