"""Creating a stream's worktree and attaching it to the stream."""

import os
from contextlib import ExitStack, suppress

from gitprojects import notices
from gitprojects.core.maintenance.excludes import add_excludes
from gitprojects.core.model.branch_ownership import require_branch_ownership
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import Repository, open_repository
from gitprojects.core.model.stream import (
    Stream,
    find_stream_by_worktree,
    load_stream,
    reload_stream,
    require_stream_directory,
)
from gitprojects.core.streams import creation_state, naming, setup_command
from gitprojects.core.streams.location import choose_location
from gitprojects.core.streams.worktree_setup import set_up_worktree
from gitprojects.core.tasks.uncommitted import start_task_file_check
from gitprojects.errors import ProjectsError
from gitprojects.git.branches import create_branch, delete_branch_if_unchanged
from gitprojects.git.run import GitError
from gitprojects.git.worktree_files import is_checked_out, is_registered_worktree, is_worktree_of, write_worktree_label
from gitprojects.git.worktrees import add_worktree, list_worktrees, recover_interrupted_add, share_git_crypt_keys
from gitprojects.i18n import _
from gitprojects.store.store import get_record_path
from gitprojects.text import escape_shell_word


def ensure_stream_directory(project: Project, stream: Stream) -> str:
    """Return the directory of `stream`. Create a pending or incomplete worktree first."""
    is_ready = stream.workspace != Workspace.PENDING and not creation_state.read_creation_marker(project, stream.id)
    if is_ready and stream.directory and not setup_command.is_called_by_setup(stream.directory):
        is_ready = not creation_state.is_creation_incomplete(project, stream.id)
    if stream.is_active and not is_ready:
        return create_stream_worktree(project, stream)
    return require_stream_directory(project, stream)


def create_stream_worktree(project: Project, stream: Stream) -> str:
    """Create and set up the worktree of `stream` from its local or remote branch or its base. Return the path."""
    notices.post_progress(_("Creating the worktree of '{id}'…").format(id=stream.id))
    with ExitStack() as locks:
        try:
            locks.enter_context(creation_state.lock_creation(project, stream.id))
            current_stream = reload_stream(project, stream)  # another process may have created it meanwhile
            path = current_stream.directory
            if not path or creation_state.read_creation_marker(project, stream.id):
                path = build_worktree(project, current_stream)
        finally:
            notices.post_progress("")
        setup_command.run_setup(project, path)
    return path


def build_worktree(project: Project, stream: Stream, repository: Repository | None = None) -> str:
    """Create the worktree without running projects.setup. Requires the creation lock. Safe to rerun after a kill."""
    with start_task_file_check(project, stream) as report_task_files:
        with creation_state.lock_worktrees(project):
            path, is_new = _check_out_branch(project, stream, repository or open_repository(project))
            attach_worktree(project, stream.id, path, share_keys=not is_new)  # `add_worktree` shares them
        set_up_worktree(project, stream.id, path, report_task_files)
    setup_command.schedule_setup(project, path, creation_state.get_requested_name(project, stream.id))
    creation_state.remove_creation_marker(project, stream.id)
    return path


def attach_worktree(project: Project, stream_id: str, path: str, *, share_keys: bool = True) -> None:
    """Record that the worktree at `path` is this stream's."""
    add_excludes(project, [path])
    write_worktree_label(path, stream_id)
    if share_keys:
        share_git_crypt_keys(project.require_root(), path)
    project.set_worktree(stream_id, path)


def list_incomplete_streams(project: Project) -> list[Stream]:
    """Return the active streams whose creation was interrupted. `ensure_stream_directory` completes one."""
    ids = [i for i in project.store.list_names("local/streams") if creation_state.is_creation_interrupted(project, i)]
    return [s for stream_id in ids if (s := load_stream(project, stream_id)) and s.is_active]


def _check_out_branch(project: Project, stream: Stream, repository: Repository) -> tuple[str, bool]:
    """Return the path of the stream's worktree, and whether this call added it."""
    partial_path = creation_state.read_creation_marker(project, stream.id).get("path")
    if partial_path:
        recover_interrupted_add(repository.git_dir, partial_path)
        with suppress(OSError):
            os.rmdir(partial_path)
    if stream.directory:
        return stream.directory, False
    require_branch_ownership(project, stream)
    branch = naming.validate_branch_name(repository, stream.branch or naming.format_branch_name(project, stream.id))
    if repository.get_tip(branch) and (path := _find_branch_worktree(project, repository, branch)):
        return path, False
    if stream.path:
        project.set_worktree(stream.id, None)
    start = None if repository.get_tip(branch) else _resolve_start_commit(project, repository, stream, branch)
    location = choose_location(project)
    path = naming.find_unused_path(project, location, stream.id)
    creation_state.update_creation_marker(project, stream.id, {"path": path})
    try:
        add_excludes(project, [path])
        _add_branch_and_worktree(repository, path, branch, start)
    except BaseException:
        if not is_registered_worktree(repository.git_dir, path):
            creation_state.remove_creation_marker(project, stream.id)
        raise
    if reason := location.describe_reason():
        notices.post_info(reason)
    return path, True


def _add_branch_and_worktree(repository: Repository, path: str, branch: str, start: str | None) -> None:
    """Add the worktree, and its branch at `start`. If that fails, neither is left."""
    new_directories = _list_missing_directories(path)
    try:
        if start:
            try:
                create_branch(repository.directory, branch, start)
            except GitError:
                start = None  # another process created that branch, so it must not be deleted
                raise
        add_worktree(repository.directory, path, branch)
    except BaseException as error:
        if not is_registered_worktree(repository.git_dir, path):
            if start:
                delete_branch_if_unchanged(repository.directory, branch, start)
            for directory in new_directories:
                with suppress(OSError):
                    os.rmdir(directory)
        elif isinstance(error, GitError) and is_checked_out(path):
            message = _("the worktree was created, but the post-checkout hook failed: {error}").format(error=error)
            notices.post_warning(message)
            return
        raise


def _list_missing_directories(path: str) -> list[str]:
    return [] if os.path.lexists(path) else [path, *_list_missing_directories(os.path.dirname(path))]


def _resolve_start_commit(project: Project, repository: Repository, stream: Stream, branch: str) -> str:
    if remote_tip := repository.get_remote_tip(branch):
        return remote_tip.commit
    commit = repository.resolve_base(stream.base_ref or "HEAD")
    if not commit:
        raise ProjectsError(
            _("neither the branch '{branch}' nor its base '{base}' is in this repository").format(
                branch=branch, base=stream.base
            ),
            hint=_("fetch one of them, or create the branch with 'git branch {branch} <commit>'").format(
                branch=escape_shell_word(branch)
            ),
        )
    if stream.start and not creation_state.read_creation_marker(project, stream.id):
        notices.post_warning(
            _(
                "the branch '{branch}' is not in this repository or its remotes, so it is "
                "recreated from {base}; commits made elsewhere need a push and a fetch"
            ).format(branch=branch, base=stream.base)
        )
    if (stream.branch, stream.start) != (branch, commit):
        project.store.update(get_record_path(stream.id), {"branch": branch, "start": commit})
    return commit


def _find_branch_worktree(project: Project, repository: Repository, branch: str) -> str | None:
    """Return the worktree that has `branch`, or None. Raise if the stream cannot use it: git allows only one."""
    main, *linked_worktrees = list_worktrees(repository.directory)
    if main.branch == branch:
        message = _("the branch '{branch}' is checked out in the main checkout").format(branch=branch)
        raise ProjectsError(message, hint=_("switch that to another branch first"))
    path = next((worktree.path for worktree in linked_worktrees if worktree.branch == branch), None)
    if not path:
        return None
    if not os.path.lexists(path):
        raise ProjectsError(
            _("git has the branch '{branch}' checked out at '{path}', which is missing").format(
                branch=branch, path=path
            ),
            hint=_(
                "if it was deleted, run 'git -C {root} worktree remove {path}'; "
                "if it was moved, run 'git -C <directory> worktree repair'"
            ).format(root=escape_shell_word(repository.directory), path=escape_shell_word(path)),
        )
    if not is_worktree_of(path, repository.git_dir):
        raise ProjectsError(
            _(
                "the branch '{branch}' is checked out at '{path}', a worktree of the repository "
                "that this one was copied from"
            ).format(branch=branch, path=path),
            hint=_("work on it there, or start another stream from that branch with --base"),
        )
    if owner := find_stream_by_worktree(project, path):
        message = _("the branch '{branch}' is checked out in stream '{id}'").format(branch=branch, id=owner.id)
        raise ProjectsError(message, hint=_("switch that worktree to another branch first"))
    return path
