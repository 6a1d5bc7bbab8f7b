"""Transferring task files to a new stream. Uncommitted files are moved, because a checkout would omit them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from gitprojects import filesystem, notices
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope, resolve_scope
from gitprojects.core.tasks.backup import save_task_backup
from gitprojects.errors import ProjectsError
from gitprojects.git.untracked import differs_from_commit, is_in_commit, list_committed_files, unstage_new_files
from gitprojects.i18n import _
lazy from gitprojects.core.streams.creation_state import lock_creation
lazy from gitprojects.core.tasks.binding import locate_task_file


class TaskFileTransfer(NamedTuple):
    file: str  # the task file, relative to the worktree root
    source: str | None = None  # the checkout to move from
    subpath: str | None = None  # what to move: the file, or its change's directory


class MovedTasks(NamedTuple):
    """The uncommitted files that were moved into a stream, and that return when it ends."""

    files: Sequence[str] = ()
    directories: Sequence[str] = ()  # files created below these return too
    source: str = os.curdir  # the checkout that they came from, relative to the project's root


def is_change_directory(directory: str) -> bool:
    return os.path.basename(os.path.dirname(directory)) in ("changes", "specs")


def plan_task_transfer(project: Project, query: str, start_commit: str) -> TaskFileTransfer:
    """Resolve `query`, the value of `--tasks`, for a stream that starts at `start_commit`. Change nothing."""
    scope = resolve_scope(project, project.current_worktree, None, None)
    source = scope.directory or project.require_root()
    try:
        file = locate_task_file(scope, query)
    except ProjectsError:
        file = os.path.normpath(query)
        is_relative_markdown = file.isprintable() and file.lower().endswith(".md") and file[0] != "/"
        if is_relative_markdown and not os.path.lexists(file) and is_in_commit(source, start_commit, file):
            return TaskFileTransfer(file)
        raise
    if is_in_commit(source, "HEAD", file) and not is_in_commit(source, start_commit, file):
        message = _("'{file}' is committed here, but is not in the commit that the stream starts at").format(file=file)
        raise ProjectsError(message, hint=_("start from here with '--base HEAD'"))
    return TaskFileTransfer(file, source, _select_subpath(file, query))


def move_tasks_into_stream(scope: Scope, query: str) -> None:
    """Move the task file `query` into the stream if only the main checkout has it, uncommitted."""
    project, stream = scope.project, scope.stream
    if not stream or stream.workspace != Workspace.WORKTREE or not stream.directory:
        return
    if project.store.read_state(_get_state_name(stream.id)).get("part"):  # an earlier run was interrupted
        with lock_creation(project, stream.id):
            transfer_task_files(project, stream.id, stream.directory)
    with suppress(ProjectsError):
        locate_task_file(scope, query)
        return
    root = project.require_root()
    try:
        file = locate_task_file(Scope(Project(project.store, root, project.git_dir)), query)
    except ProjectsError:
        return  # the caller reports the error for the stream
    if not is_in_commit(root, "HEAD", file) and not os.path.lexists(f"{stream.directory}/{file}"):
        with lock_creation(project, stream.id):
            schedule_task_transfer(project, stream.id, TaskFileTransfer(file, root, _select_subpath(file, query)))
            transfer_task_files(project, stream.id, stream.directory)


def _select_subpath(file: str, query: str) -> str:
    directory = os.path.dirname(file)
    # Any other directory may contain files that are unrelated to these tasks.
    is_directory_query = os.path.basename(query.rstrip("/")) == os.path.basename(directory) != ""
    return directory if is_change_directory(directory) or is_directory_query else file


def schedule_task_transfer(project: Project, stream_id: str, transfer: TaskFileTransfer | None) -> None:
    """Save `transfer` to run when the worktree exists. None cancels a scheduled transfer."""
    if transfer and transfer.source:
        source = os.path.relpath(transfer.source, project.require_root())
        with project.store.edit_state(_get_state_name(stream_id)) as state:
            state.clear()
            state.update({"source": source, "part": transfer.subpath})
    else:
        project.store.remove_state(_get_state_name(stream_id))


def record_returned_files(
    project: Project, stream_id: str, checkout: str, moved_tasks: MovedTasks, names: list[str]
) -> None:
    """Make a restore move the files `names`, and their change directories, out of `checkout`."""
    change_directories = filter(is_change_directory, moved_tasks.directories)
    directories = [path for path in change_directories if any(name.startswith(f"{path}/") for name in names)]
    with project.store.edit_state(_get_state_name(stream_id)) as state:
        state["source"] = os.path.relpath(checkout, project.require_root())
        state["returned"] = sorted({*state.get("returned", ()), *names, *directories})


def list_returned_files(project: Project, stream_id: str) -> list[str]:
    return list(project.store.read_state(_get_state_name(stream_id)).get("returned", ()))


def read_moved_tasks(project: Project, stream_id: str) -> MovedTasks:
    state = project.store.read_state(_get_record_name(stream_id))
    return MovedTasks(state.get("files", ()), state.get("directories", ()), state.get("source", os.curdir))


def record_moved_tasks(project: Project, stream_id: str, moved_tasks: MovedTasks) -> None:
    """Add `moved_tasks` to the stream's record, so that a repeated or second move loses no entry."""
    with project.store.edit_state(_get_record_name(stream_id)) as state:
        state["files"] = sorted({*state.get("files", ()), *moved_tasks.files})
        state["directories"] = sorted({*state.get("directories", ()), *moved_tasks.directories})
        state["source"] = moved_tasks.source


def transfer_task_files(project: Project, stream_id: str, worktree_root: str) -> None:
    """Move the files of the scheduled transfer into `worktree_root`, overwriting nothing. Idempotent."""
    state = project.store.read_state(_get_state_name(stream_id))
    if not state:
        return
    source = os.path.normpath(os.path.join(project.require_root(), state["source"]))
    if subpath := state.get("part"):
        committed_files = list_committed_files(source, subpath)
        if names := sorted(set(_list_files(source, subpath)) - committed_files):
            is_entire_directory = is_change_directory(subpath) or not (committed_files or names == [subpath])
            moved_tasks = MovedTasks(names, [subpath] if is_entire_directory else [], state["source"])
            record_moved_tasks(project, stream_id, moved_tasks)
            _move_files(project, stream_id, source, worktree_root, [subpath], names)
        elif not committed_files and not _list_files(worktree_root, subpath):  # moved or deleted while it was pending
            _warn_about_missing_files(source, [subpath])
        if committed_files and differs_from_commit(source, "HEAD", subpath):
            message = _("uncommitted edits to tracked files in {part} stay in {source}")
            notices.post_warning(message.format(part=subpath, source=source))
    schedule_task_transfer(project, stream_id, None)


def restore_returned_files(project: Project, stream_id: str, worktree_root: str) -> None:
    """Move the task files that archiving returned into `worktree_root`. Idempotent."""
    state = project.store.read_state(_get_state_name(stream_id))
    if not (paths := state.get("returned")):
        return
    source = os.path.normpath(os.path.join(project.require_root(), state["source"]))
    files = {name for path in paths for name in _list_files(source, path)}
    if names := sorted(files - list_committed_files(source, *paths)):
        record_moved_tasks(project, stream_id, MovedTasks(names, (), state["source"]))
        prefixes = tuple(f"{path}/" for path in paths)
        subpaths = [path for path in paths if not path.startswith(prefixes)]
        _move_files(project, stream_id, source, worktree_root, subpaths, names)
    moved_files = set(read_moved_tasks(project, stream_id).files).intersection(paths)
    if missing_files := sorted(n for n in moved_files if not os.path.lexists(os.path.join(worktree_root, n))):
        _warn_about_missing_files(source, missing_files)
    with project.store.edit_state(_get_state_name(stream_id)) as state:
        del state["returned"]


def _warn_about_missing_files(source: str, names: list[str]) -> None:
    message = _("this stream's uncommitted task files are no longer in {source}: {files}")
    notices.post_warning(message.format(source=source, files=format_name_list(names)))


def _move_files(
    project: Project, stream_id: str, source: str, worktree_root: str, subpaths: list[str], names: list[str]
) -> None:
    """Copy every file before deleting any, so that one checkout always has the whole change."""
    new_names = [name for name in names if not os.path.lexists(os.path.join(worktree_root, name))]
    try:
        copied_names = [
            name for name in names if filesystem.copy_file_into(os.path.join(source, name), worktree_root, name)
        ]
        for name in copied_names:
            save_task_backup(project, stream_id, name, os.path.join(source, name))
        unstage_new_files(source, names)
    except BaseException:
        # Otherwise a source file that is edited before the retry would conflict with its copy.
        for name in new_names:
            if filesystem.is_contained_path(worktree_root, name):
                with suppress(OSError):
                    os.unlink(os.path.join(worktree_root, name))
        raise
    filesystem.remove_files(source, copied_names)
    conflicts = sorted({*names} - {*copied_names})
    for subpath in subpaths:
        for directory, _directories, _names in os.walk(os.path.join(source, subpath), topdown=False):
            with suppress(OSError):
                os.rmdir(directory)
    if copied_names:
        message = _("Moved the uncommitted {part} into the worktree")
        notices.post_info(message.format(part=format_name_list(subpaths)))
    if conflicts:
        message = _("the worktree already has {files}; yours stays in {source}")
        notices.post_warning(message.format(files=format_name_list(conflicts), source=source))


def _list_files(source: str, subpath: str) -> list[str]:
    path = os.path.join(source, subpath)
    names = [os.path.join(subpath, name) for name in filesystem.iter_files(path)]
    return [name for name in (names if os.path.isdir(path) else [subpath]) if _is_copyable(f"{source}/{name}")]


def _is_copyable(path: str) -> bool:
    """Return False for sockets and named pipes."""
    return os.path.isfile(path) or os.path.islink(path)


def _get_state_name(stream_id: str) -> str:
    return f"streams/{stream_id}/handover"


def _get_record_name(stream_id: str) -> str:
    return f"streams/{stream_id}/moved-tasks"
