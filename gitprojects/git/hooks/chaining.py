"""Chaining of a user's hook that a wrapper replaced. It runs from a sibling of the hooks directory.

There it has the same name and depth, and symlinks to its former siblings, so a hook that reads
`$0`, loads an adjacent file, or is a relative symlink behaves as before.
"""

import os
from contextlib import suppress

from gitprojects import notices
from gitprojects.git.hooks import scripts
from gitprojects.git.hooks.edits import EXECUTABLE_MODE, read_hook, write_if_changed
from gitprojects.git.hooks.manifest import HOOK_EVENTS
from gitprojects.i18n import _

# Suffixes of a managed file: none, or the one that pre-commit or lefthook adds when it renames the file.
SUFFIXES = ("", ".legacy", ".old")
_HOOK_NAMES = {event + suffix for event in HOOK_EVENTS for suffix in SUFFIXES}


def get_chained_directory(hooks_directory: str) -> str:
    return f"{hooks_directory}.git-projects"


def get_chained_hook_path(hooks_directory: str, event: str) -> str:
    return os.path.join(get_chained_directory(hooks_directory), event)


def install_hook_file(path: str, event: str) -> bool:
    """Make `path` run the recording script, then any hook that was there. Return whether anything changed."""
    hooks_directory = os.path.dirname(path)
    chained_hook = get_chained_hook_path(hooks_directory, event)
    wrapper = scripts.render_wrapper(event, os.path.basename(get_chained_directory(hooks_directory)))
    if os.path.lexists(path) and not _is_managed_file(path):
        _wrap_hook(path, chained_hook, wrapper)
        return True
    appended_text = scripts.get_appended_text(read_hook(path))
    if os.path.lexists(chained_hook):
        _link_siblings(hooks_directory)
        return write_if_changed(path, wrapper + appended_text, EXECUTABLE_MODE)
    shim = scripts.render_shim(event, replaces_lfs=os.path.basename(path) == event)
    return write_if_changed(path, shim + appended_text, EXECUTABLE_MODE)


def remove_hook_files(hooks_directory: str, event: str, *, excluded_path: str | None = None) -> bool:
    """Remove the managed files for `event` except `excluded_path`, restore the chained hook; True if changed."""
    chained_hook = get_chained_hook_path(hooks_directory, event)
    paths = [os.path.join(hooks_directory, event + suffix) for suffix in SUFFIXES]
    managed_paths = [path for path in paths if path != excluded_path and _is_managed_file(path)]
    is_retained = bool(excluded_path and _is_managed_file(excluded_path))
    for path in managed_paths:
        user_text = scripts.strip_managed_text(read_hook(path))
        if os.path.lexists(chained_hook) and not is_retained:
            if user_text:
                write_if_changed(backup_path := _find_unused_path(f"{path}.added"), user_text, EXECUTABLE_MODE)
                message = _("the lines that were added to {path} are now in {backup}, unused")
                notices.post_warning(message.format(path=path, backup=backup_path))
            os.replace(chained_hook, path)
        elif user_text:
            write_if_changed(path, user_text, EXECUTABLE_MODE)
        else:
            os.unlink(path)
    is_orphaned = os.path.lexists(chained_hook) and not is_retained
    if is_orphaned:
        _restore_hook(chained_hook, paths[0])
    _remove_directory_if_unused(get_chained_directory(hooks_directory))
    return bool(managed_paths) or is_orphaned


def _is_managed_file(path: str) -> bool:
    return not os.path.islink(path) and scripts.is_managed_hook(read_hook(path))


def _wrap_hook(path: str, chained_hook: str, wrapper: str) -> None:
    os.makedirs(os.path.dirname(chained_hook), exist_ok=True)
    _link_siblings(os.path.dirname(path))
    # Use a temporary file, since writing to a symlinked hook would modify its target.
    temporary_path = f"{chained_hook}.new"
    write_if_changed(temporary_path, wrapper, EXECUTABLE_MODE)
    os.rename(path, chained_hook)
    os.rename(temporary_path, path)


def _restore_hook(chained_hook: str, path: str) -> None:
    """Move `chained_hook` back to `path` after its wrapper was deleted, or to a backup if it was overwritten."""
    if not os.path.lexists(path):
        os.rename(chained_hook, path)
        return
    backup_path = _find_unused_path(f"{path}.replaced")
    os.rename(chained_hook, backup_path)
    notices.post_info(_("A newer hook has replaced your earlier one, which is now {backup}").format(backup=backup_path))


def _find_unused_path(path: str) -> str:
    while os.path.lexists(path):
        path += "~"
    return path


def _link_siblings(hooks_directory: str) -> None:
    for name in os.listdir(hooks_directory):
        path, link = os.path.join(hooks_directory, name), os.path.join(get_chained_directory(hooks_directory), name)
        if name not in _HOOK_NAMES and not name.endswith(".sample") and not os.path.lexists(link):
            # Copy a symlink's target unchanged, so that a link to a chained hook resolves to that hook.
            relative_target = os.path.join(os.pardir, os.path.basename(hooks_directory), name)
            os.symlink(os.readlink(path) if os.path.islink(path) else relative_target, link)


def _remove_directory_if_unused(directory: str) -> None:
    names = os.listdir(directory) if os.path.isdir(directory) else []
    if _HOOK_NAMES.isdisjoint(names):
        for path in (os.path.join(directory, name) for name in names):
            if os.path.islink(path) or _is_managed_file(path):
                os.unlink(path)
        with suppress(OSError):  # files that a hook created in the directory are preserved
            os.rmdir(directory)
