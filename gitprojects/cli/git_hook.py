"""`hooks run`, for hooks/git-hook.sh and detached processes. It starts without click."""

import os
import sys

from gitprojects import notices, posix
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git.checkout import prefetch_repository
from gitprojects.i18n import _
from gitprojects.text import flatten_text
lazy from gitprojects.core.commits.catch_up import recover_interrupted_tick, run_catch_up, save_catch_up_failure
lazy from gitprojects.core.commits.tick import tick_commit
lazy from gitprojects.core.model.project_lookup import find_registered_project, get_current_directory
lazy from gitprojects.core.model.scope import get_current_scope
lazy from gitprojects.core.streams.caches import purge_expired_caches
lazy from gitprojects.core.tasks.candidates import prefetch_task_files
lazy from gitprojects.git.last_commit import HeadReader


def main(arguments: list[str]) -> int | None:
    match arguments:
        case ["tick"]:
            _run_tick()
        case ["mend"]:
            _repair_tick()
        case ["catch-up", worktree_root, git_dir]:
            _run_catch_up(worktree_root if os.path.exists(f"{worktree_root}/.git") else git_dir, git_dir)
        case ["purge-caches", root]:
            _purge_caches(root)
        case _:
            return None
    return 0


def _run_tick() -> None:
    # A signal meant for the commit must not interrupt the tick while git's index is locked.
    posix.leave_process_group()
    notices.set_listener(lambda kind, text: _print_stderr(notices.format_warning(text)) if kind == "warning" else None)
    try:
        for line in _tick_head_commit():
            _print_stderr(line)
    except (ProjectsError, OSError) as error:
        notices.post_warning(_("no task was ticked: {error}").format(error=convert_to_projects_error(error)))


def _tick_head_commit() -> list[str]:
    """Tick the tasks of HEAD and return the messages. Git queries start early, to overlap with imports."""
    prefetch_repository()
    head = HeadReader(get_current_directory())
    project = find_registered_project(get_current_directory())
    if not project:
        raise ProjectsError(_("the project's data is missing; run 'git projects init'"))
    scope = get_current_scope(project)
    prefetch_task_files(scope)
    return tick_commit(scope, head)


def _repair_tick() -> None:
    if project := find_registered_project(get_current_directory()):
        recover_interrupted_tick(project)


def _run_catch_up(directory: str, git_dir: str) -> None:
    posix.detach_process()
    try:
        if project := find_registered_project(directory):
            run_catch_up(project, is_background=True)
    except (ProjectsError, OSError) as error:
        save_catch_up_failure(git_dir, error)


def _purge_caches(root: str) -> None:
    posix.detach_process()
    if project := find_registered_project(root):
        purge_expired_caches(project)


def _print_stderr(line: str) -> None:
    print(flatten_text(line), file=sys.stderr)
