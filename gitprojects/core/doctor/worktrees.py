"""Checks for worktrees that were moved or deleted, or whose creation or removal was interrupted."""

import os
from collections.abc import Iterator
from functools import partial

from gitprojects import files, filesystem
from gitprojects.core.doctor.problem import Problem
from gitprojects.core.maintenance.excludes import add_excludes, list_missing_excludes, write_ignore_file
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import Stream, list_streams
from gitprojects.core.streams import archive, creation_state, removal
from gitprojects.core.streams.moved_worktrees import find_moved_worktree
from gitprojects.core.streams.workspace import create_stream_worktree, ensure_stream_directory, list_incomplete_streams
from gitprojects.errors import CommandHint, format_command
from gitprojects.git.submodules import reconnect_submodules
from gitprojects.git.worktree_files import (
    find_worktree_by_label,
    is_worktree_of,
    read_worktree_git_dirs,
    reconnect_worktree,
)
from gitprojects.git.worktrees import rebuild_worktree
from gitprojects.i18n import _


def find_disconnected_worktrees(project: Project) -> Iterator[Problem]:
    """Yield a problem per worktree, a stream's or not, that a move has disconnected from the repository."""
    common_dir = project.git_dir or ""
    for registered_path, git_dir in sorted(read_worktree_git_dirs(common_dir).items()):
        if is_worktree_of(registered_path, common_dir):
            continue
        if path := find_moved_worktree(project, registered_path, git_dir):
            message = _("the worktree {path} is disconnected from its repository").format(path=path)
            yield Problem("moved", message, _("reconnect them"), partial(_reconnect_with_submodules, git_dir, path))


def _reconnect_with_submodules(git_dir: str, path: str) -> None:
    reconnect_submodules(git_dir, path)  # first, so that a killed repair is detected again
    reconnect_worktree(git_dir, path)


def find_interrupted_streams(project: Project) -> Iterator[Problem]:
    for stream in list_streams(project):
        if removal.is_removal_interrupted(project, stream):
            message = _("archiving stream '{id}' was interrupted").format(id=stream.id)
            suggested_fix = _("finish archiving, or restore the worktree if nothing was deleted yet")
            yield Problem("half-archived", message, suggested_fix, partial(archive.recover_archive, project, stream))
    for stream in list_incomplete_streams(project):
        message = _("creating the worktree of stream '{id}' was interrupted").format(id=stream.id)
        yield Problem("half-made", message, _("finish it"), partial(ensure_stream_directory, project, stream))


def find_missing_worktrees(project: Project) -> Iterator[Problem]:
    has_moved = any(find_disconnected_worktrees(project))
    for stream in list_streams(project):
        is_being_created = creation_state.read_creation_marker(project, stream.id)
        is_busy = is_being_created or removal.is_removal_interrupted(project, stream)
        if stream.workspace != Workspace.SHARED and not is_busy:
            yield from _check_stream_worktree(project, stream, has_moved)


def check_excludes(project: Project) -> Iterator[Problem]:
    if missing_patterns := list_missing_excludes(project):
        message = _("info/exclude lacks {patterns}, so 'git add -A' would stage worktrees")
        message = message.format(patterns=format_name_list(missing_patterns))
        yield Problem("exclude", message, _("add the entry"), partial(add_excludes, project))
    write_ignore_file(project)  # every command does this, and only `doctor` reports a failure


def _check_stream_worktree(project: Project, stream: Stream, has_moved: bool) -> Iterator[Problem]:
    common_dir, path = project.git_dir or "", stream.path
    git_dir = path and not is_worktree_of(path, common_dir) and removal.find_worktree_git_dir(project, path)
    archive_command = format_command(f"stream archive {stream.id}")
    if not stream.directory and (new_path := find_worktree_by_label(common_dir, stream.id)):
        message = _("the worktree of stream '{id}' is now at {path}").format(id=stream.id, path=new_path)
        yield Problem("moved", message, _("record that"), partial(archive.reattach_moved_worktree, project, stream))
    elif not path:
        return
    elif not stream.is_active:
        message = _("stream '{id}' is archived, but its worktree is still registered here").format(id=stream.id)
        suggested_fix = _("drop it with '{command}', or restore the stream").format(command=archive_command)
        yield Problem("archived", message, suggested_fix)
    elif has_moved or is_worktree_of(path, common_dir):
        return  # a missing worktree is detectable only after the moved ones are reconnected
    elif stream.directory and not os.path.lexists(f"{path}/.git") and git_dir:
        message = _("the worktree of stream '{id}' is missing its .git file").format(id=stream.id)
        yield Problem("unlinked", message, _("write it"), partial(reconnect_worktree, git_dir, path))
    elif os.path.lexists(path):
        message = _("{path} is not a worktree of this repository, but stream '{id}' has it")
        suggested_fix = CommandHint(_("move that directory away, and run {command}"), "doctor --fix")
        yield Problem("foreign", message.format(path=path, id=stream.id), suggested_fix)
    elif files.is_within(path, project.require_root()) or os.path.isdir(os.path.dirname(path)):
        message = _("the worktree of stream '{id}' is missing from {path}").format(id=stream.id, path=path)
        suggested_fix = _("check it out again (to discard it instead: {command})").format(command=archive_command)
        yield Problem("removed", message, suggested_fix, partial(_recreate_worktree, project, stream, path))
    else:
        message = _("the parent directory of the worktree of stream '{id}' is missing: {path}")
        suggested_fix = _("mount or create {directory}, or discard the worktree with '{command}'")
        suggested_fix = suggested_fix.format(directory=os.path.dirname(path), command=archive_command)
        yield Problem("removed", message.format(id=stream.id, path=path), suggested_fix)


def _recreate_worktree(project: Project, stream: Stream, path: str) -> None:
    """Recreate the worktree at `path` from its git directory, which retains the index, HEAD, reflog and rebase."""
    with archive.lock_stream(project, stream):
        removal.update_worktree_entry(project, stream)
        if not os.path.lexists(path) and (git_dir := removal.find_worktree_git_dir(project, path)):
            parent, name = os.path.split(path)
            temporary_path = os.path.join(parent, f".{name}.rebuilding")
            filesystem.remove_tree(temporary_path)
            os.makedirs(temporary_path)
            rebuild_worktree(git_dir, temporary_path)
            filesystem.rename_durably(temporary_path, path)
            creation_state.update_creation_marker(project, stream.id)  # it still needs its ignored files and setup
    create_stream_worktree(project, stream)
