"""Populating a new worktree. A failed step is reported, and the worktree is not removed."""

import os
from collections.abc import Callable, Iterable, Iterator

from gitprojects import filesystem, notices
from gitprojects.core.hooks.install import prepare_worktree
from gitprojects.core.maintenance.excludes import DEFAULT_EXCLUDE_ENTRY
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import find_stream_by_name
from gitprojects.core.streams.preserved_files import restore_preserved_files
from gitprojects.core.streams.snapshots import restore_snapshot
from gitprojects.core.streams.task_return import back_up_preserved_task_files, restore_task_backups
from gitprojects.core.streams.task_transfer import restore_returned_files, transfer_task_files
from gitprojects.errors import CommandHint, ProjectsError, convert_to_projects_error, translate_os_error
from gitprojects.files import is_within
from gitprojects.git.untracked import find_ignored_files
from gitprojects.i18n import _, ngettext

INCLUDE_FILE = ".worktreeinclude"


def set_up_worktree(project: Project, stream_id: str, path: str, report_task_files: Callable[[str], None]) -> None:
    """Populate the worktree at `path`. Idempotent. No step overwrites, so a preserved file wins over a copied one."""
    # These steps raise instead of warning: nothing retries them once the worktree is marked as complete.
    restore_snapshot(project, stream_id, path)
    back_up_preserved_task_files(project, stream_id)
    restore_preserved_files(project, stream_id, path)
    restore_returned_files(project, stream_id, path)
    try:
        transfer_task_files(project, stream_id, path)
    except (ProjectsError, OSError) as error:
        raise ProjectsError(
            f"{_('the tasks were not moved')}: {convert_to_projects_error(error)}",
            hint=CommandHint(_("fix the cause, then run {command} to finish the worktree"), "doctor --fix"),
        ) from error
    restore_task_backups(project, find_stream_by_name(project, stream_id), path)
    steps: dict[str, Callable[[], None]] = {
        _("{file} was not followed").format(file=INCLUDE_FILE): lambda: _copy_included_files(project, path),
        _("uncommitted task files were not checked"): lambda: report_task_files(path),
    }
    for failure_message, step in steps.items():
        try:
            step()
        except (ProjectsError, OSError) as error:
            notices.post_warning(f"{failure_message}: {convert_to_projects_error(error)}")
    prepare_worktree(project, path)


def _copy_included_files(project: Project, path: str) -> None:
    # A bare repository has no main checkout, so the caller's worktree is the fallback.
    for source in filter(None, (project.root, project.current_worktree)):
        pattern_file = os.path.join(source, INCLUDE_FILE)
        if os.path.isfile(pattern_file):
            names = find_ignored_files(source, pattern_file)
            names = [name for name in names if not name.startswith(DEFAULT_EXCLUDE_ENTRY)]
            links = dict.fromkeys(n for n in names if os.path.islink(os.path.join(source, n)))
            # Links come last, because a link's target depends on which files were copied.
            names = [*(name for name in names if name not in links), *sort_symlinks(source, links)]
            if count := sum(_copy_file(source, path, name) for name in names):
                message = ngettext("Copied {count} file named in {file}", "Copied {count} files named in {file}", count)
                notices.post_info(message.format(count=count, file=INCLUDE_FILE))
            return


def _copy_file(source: str, worktree_root: str, name: str) -> bool:
    target = os.path.join(worktree_root, name)
    if os.path.lexists(target) or not filesystem.is_contained_path(worktree_root, name):
        return False
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.islink(source_path := os.path.join(source, name)):
            os.symlink(choose_symlink_target(source, worktree_root, name), target)
        else:
            filesystem.copy_file_atomically(source_path, target, durable=False)
    except OSError as error:
        notices.post_warning(_("'{name}' was not copied: {error}").format(name=name, error=translate_os_error(error)))
        return False
    return True


def sort_symlinks(source: str, names: Iterable[str]) -> Iterator[str]:
    """Yield each of `names` after the other links of `names` that its target passes through."""
    unvisited_names = dict.fromkeys(names)

    def visit_link(name: str) -> Iterator[str]:
        del unvisited_names[name]
        path = os.path.dirname(name)
        for segment in os.readlink(os.path.join(source, name)).split("/"):
            if (path := os.path.normpath(os.path.join(path, segment))) in unvisited_names:
                yield from visit_link(path)
        yield name

    for name in list(unvisited_names):
        if name in unvisited_names:
            yield from visit_link(name)


def choose_symlink_target(source: str, worktree: str, name: str) -> str:
    """Return a target for the copy in `worktree` of the link `name` in the checkout `source`.

    A relative target is kept if `worktree` has its own file there. Otherwise it becomes the
    absolute path that the original link refers to, which also survives `git worktree move`.
    """
    source_link = os.path.join(source, name)
    target = os.readlink(source_link)
    if os.path.isabs(target):
        return target
    relative_path = os.path.join(os.path.dirname(name), target)
    is_internal = os.path.normpath(relative_path).split("/")[0] != ".."
    if is_internal and not os.path.exists(source_link):
        return target  # projects.setup may generate that file
    resolved_path = os.path.realpath(os.path.join(worktree, relative_path))
    # A tracked link on the way can lead out of the worktree, to an unrelated file.
    is_equivalent = is_within(resolved_path, worktree) or resolved_path == os.path.realpath(source_link)
    if is_internal and is_equivalent and os.path.exists(resolved_path):
        return target
    parent, basename = os.path.split(os.path.join(source, relative_path).rstrip("/"))
    return os.path.normpath(os.path.join(os.path.realpath(parent), basename))
