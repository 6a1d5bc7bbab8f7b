"""The catch-up, which updates the worklog from the repository. Every command runs it first."""

import errno
import os
import time
from contextlib import ExitStack, suppress

from gitprojects import clock, notices
from gitprojects.core.maintenance.excludes import write_ignore_file
from gitprojects.core.maintenance.purge_schedule import start_purge_if_due
from gitprojects.core.model.project import Project
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git import ref_signatures
from gitprojects.git.state_directory import (
    clear_waiting_marker,
    create_state_directory,
    get_state_directory,
    list_spool_paths,
)
from gitprojects.git.worktree_files import get_index_lock_path
from gitprojects.i18n import _
from gitprojects.posix import LockTimeoutError
from gitprojects.store.checkpoint import Checkpoint, read_catch_up_error, set_catch_up_error
lazy from gitprojects.core.commits.record import process_repository_changes
lazy from gitprojects.core.commits.scan import read_baseline
lazy from gitprojects.git.index_lock import IndexLock
lazy from gitprojects.git.spool import read_spool_records, remove_spool_records

_LOCK_NAME = "commits"
_LOCK_TIMEOUTS = {False: 10, True: 60}  # seconds, for a command and for the background catch-up
_NOTICE_DELAY_SECONDS = 3
_READ_ONLY_ERRNOS = (errno.EACCES, errno.EPERM, errno.EROFS)


def start_commit_tracking(project: Project) -> None:
    """Save a baseline checkpoint, unless one exists, so that only later commits are logged."""
    if not project.git_dir:
        return
    checkpoint = _open_checkpoint(project, project.git_dir)
    with project.store.lock(_LOCK_NAME):
        if checkpoint.read_state() is None:
            create_state_directory(project.git_dir)
            remove_spool_records(read_spool_records(project.git_dir))
            checkpoint.save(*read_baseline(project.git_dir))


def run_catch_up(project: Project, *, is_background: bool = False) -> None:
    """Log the repository's changes since the checkpoint. After a failure, the next run retries them."""
    git_dir = project.git_dir
    if not git_dir or not project.is_registered or not project.is_present:
        return
    recover_interrupted_tick(project)
    with suppress(OSError):  # `doctor` reports it
        write_ignore_file(project)  # `git clean -x` deletes it
    start_purge_if_due(project.store, project.require_root())
    checkpoint = _open_checkpoint(project, git_dir)
    try:
        if not is_background and not _has_changes(checkpoint, git_dir) and not list_catch_up_failures(project):
            return
        # Resolve the lazy import before locking: a command may be waiting for this low-priority process.
        process_changes = process_repository_changes
        deadline = time.monotonic() + _LOCK_TIMEOUTS[is_background]
        with _acquire_lock(project, _LOCK_NAME, deadline):
            if project.is_detached and not os.path.isdir(get_state_directory(git_dir)):
                return  # a running board or MCP server still has the checkout open
            clear_waiting_marker(git_dir, only_if_stale=not is_background)
            if not is_background:
                create_state_directory(git_dir)
            if _has_changes(checkpoint, git_dir):
                with _acquire_lock(project, "store", deadline):
                    pass  # time out here, not in mid-write, if a writer hangs
                process_changes(project, git_dir, checkpoint, is_background)
    except Exception as error:  # whatever the repository contains, the command itself must still run
        clear_waiting_marker(git_dir, only_if_stale=not is_background)
        message = save_catch_up_failure(git_dir, error)
        if getattr(error, "errno", None) not in _READ_ONLY_ERRNOS:
            notices.post_warning(message)
    else:
        set_catch_up_error(get_state_directory(git_dir), None)


def recover_interrupted_tick(project: Project) -> None:
    """Release the index lock of the current worktree if a killed tick left it behind."""
    checkout = project.current_checkout
    if checkout and checkout.worktree_root and os.path.exists(get_index_lock_path(checkout.git_dir)):
        IndexLock(checkout.worktree_root, checkout.git_dir, checkout.common_dir).recover()


def save_catch_up_failure(git_dir: str, error: Exception) -> str:
    """Save `error` for `doctor`, and return its message."""
    reason = convert_to_projects_error(error) if isinstance(error, ProjectsError | OSError) else repr(error)
    message = _("new commits could not be logged: {reason}").format(reason=reason)
    set_catch_up_error(get_state_directory(git_dir), f"{message} (at {clock.generate_timestamp()})")
    return message


def list_catch_up_failures(project: Project) -> list[str]:
    """Return the error message of the last catch-up; empty if it succeeded."""
    failure = project.git_dir and read_catch_up_error(get_state_directory(project.git_dir))
    return [failure] if failure else []


def _acquire_lock(project: Project, name: str, deadline: float) -> ExitStack:
    """Acquire the store lock `name` by `deadline`, and post a notice if the wait is long."""
    stack = ExitStack()
    try:
        stack.enter_context(project.store.lock(name, timeout=_NOTICE_DELAY_SECONDS))
    except LockTimeoutError:
        notices.post_info(_("Waiting for another git projects process, to log new commits"))
        stack.enter_context(project.store.lock(name, timeout=deadline - time.monotonic()))
    return stack


def _open_checkpoint(project: Project, git_dir: str) -> Checkpoint:
    return Checkpoint(project.store, get_state_directory(git_dir))


def _has_changes(checkpoint: Checkpoint, git_dir: str) -> bool:
    signatures = checkpoint.read_signatures()
    if not signatures or list_spool_paths(git_dir):
        return True
    return not ref_signatures.are_signatures_current(git_dir, ref_signatures.RefSignatures(*signatures))
