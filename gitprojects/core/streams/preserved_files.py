"""The ignored files of an archived stream, preserved in the store's local state for a restore.

Each archiving adds a numbered directory, so a file that could not be restored is never overwritten.
"""

import os
from collections.abc import Iterable, Sequence

from gitprojects import filesystem, notices
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.streams.caches import restore_caches
from gitprojects.i18n import _, ngettext
from gitprojects.store.store import get_local_directory


def get_preserved_directory(project: Project, stream_id: str) -> str:
    return project.store.get_path(_get_relative_directory(stream_id))


def list_preserved_files(project: Project, stream_id: str) -> list[str]:
    """Return the preserved files of `stream_id`, as sorted paths relative to the worktree."""
    return sorted(locate_preserved_files(project, stream_id))


def locate_preserved_files(project: Project, stream_id: str) -> dict[str, str]:
    """Return the absolute path of the newest copy of each file, by its path in the worktree."""
    return {
        name: os.path.join(directory, name)
        for directory in reversed(_list_set_directories(project, stream_id))
        for name in filesystem.iter_files(directory)
    }


def remove_empty_directories(project: Project, stream_id: str, names: Sequence[str]) -> None:
    """Delete the directories that became empty when the files `names` were moved out."""
    for directory in _list_set_directories(project, stream_id):
        filesystem.remove_empty_parents(directory, names)


def get_next_set_name(project: Project, stream_id: str) -> str:
    """Return the name of the directory that the next call of `preserve_files` creates."""
    sets = _list_set_directories(project, stream_id)
    return str(int(os.path.basename(sets[0])) + 1 if sets else 1)


def preserve_files(
    project: Project, stream_id: str, worktree_root: str, names: Sequence[str], directories: Iterable[str]
) -> str:
    """Copy `names` and `directories` out of `worktree_root` atomically. Return the destination directory."""
    project.store.create_directory(_get_relative_directory(stream_id))
    parent = get_preserved_directory(project, stream_id)
    partial_path = os.path.join(parent, ".partial")
    final_path = os.path.join(parent, get_next_set_name(project, stream_id))
    filesystem.remove_tree(partial_path)
    try:
        filesystem.copy_files(worktree_root, partial_path, names, directories)
        filesystem.rename_durably(partial_path, final_path)
    finally:
        filesystem.remove_tree(partial_path)
    return final_path


def restore_preserved_files(project: Project, stream_id: str, worktree_root: str) -> None:
    """Move the preserved files and caches into `worktree_root`, overwriting nothing."""
    moved_count = 0
    for directory in _list_set_directories(project, stream_id):
        filesystem.copy_directories(directory, worktree_root, filesystem.iter_directories(directory))
        names = sorted(filesystem.iter_files(directory))
        conflicts = [
            name for name in names if not filesystem.move_file_into(os.path.join(directory, name), worktree_root, name)
        ]
        moved_count += len(names) - len(conflicts)
        if conflicts:
            message = _("the worktree already has {files}; the preserved copy is in {directory}")
            notices.post_warning(message.format(files=format_name_list(conflicts), directory=directory))
        else:
            filesystem.remove_tree(directory)
    if moved_count:
        message = ngettext("Restored {count} ignored file", "Restored {count} ignored files", moved_count)
        notices.post_info(message.format(count=moved_count))
    restore_caches(project, stream_id, worktree_root)


def _get_relative_directory(stream_id: str) -> str:
    return f"{get_local_directory(stream_id)}/kept"


def _list_set_directories(project: Project, stream_id: str) -> list[str]:
    """Return the numbered directories of `stream_id`, newest first."""
    names = sorted(filter(str.isdecimal, project.store.list_names(_get_relative_directory(stream_id))), key=int)
    return [os.path.join(get_preserved_directory(project, stream_id), name) for name in reversed(names)]
