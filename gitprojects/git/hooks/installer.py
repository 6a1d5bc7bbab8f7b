"""Installation and removal of hook files at their locations."""

import os
from contextlib import suppress
from itertools import count, product
lazy import shutil

from gitprojects import notices
from gitprojects.git.exclude import build_exclude_pattern, edit_excludes, read_excludes
from gitprojects.git.hooks import chaining, edits, locations, scripts
from gitprojects.git.hooks.edits import EXECUTABLE_MODE, REGULAR_MODE, read_hook, read_text, write_if_changed
from gitprojects.git.hooks.locations import HookDirectory, HookLocation, is_tracked
from gitprojects.git.hooks.manifest import HOOK_EVENTS, HookInstallation, compute_checksum
from gitprojects.git.state_directory import get_state_path
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word

# git-lfs identifies its script by this many leading bytes, ignoring whitespace, and rejects any other.
_LFS_COMPARED_BYTES = 1024
_EXCLUDE_BLOCK_LABEL = "hooks"


def install_hook(directory: HookDirectory, event: str) -> bool:
    """Install the `event` hook at its location and remove it from all others. Return whether anything changed."""
    location = locations.get_hook_location(directory, event)
    if changed := _remove_hook(directory, event, location):  # may have restored a chained hook
        location = locations.get_hook_location(directory, event)
    return _write_hook(directory, event, location) or changed


def install_all_hooks(directories: list[HookDirectory], link: str) -> bool:
    """Create the symlink `link` and install every hook in `directories`. Return whether anything changed."""
    changed = not os.path.lexists(link)
    if changed:
        os.symlink(scripts.SCRIPT_NAME, link)
    for directory, event in product(directories, HOOK_EVENTS):
        try:
            changed |= install_hook(directory, event)
        except OSError:
            if not locations.find_unwritable_directory(locations.get_hook_location(directory, event).path):
                raise  # an unwritable directory is reported by the hook's status
    return changed


def copy_husky_launchers(root: str, directory: HookDirectory) -> None:
    """Copy husky's untracked launchers from `root`. Without them, git silently skips its hooks in a worktree."""
    is_missing = directory.path.endswith("/_") and not os.path.lexists(directory.path)
    main_hooks = locations.find_hook_directory(root, directory.common_dir) if is_missing else None
    if not main_hooks or not main_hooks.has_husky:
        return
    relative_path = os.path.relpath(directory.path, directory.worktree_root)
    if os.path.relpath(main_hooks.path, main_hooks.worktree_root) == relative_path:
        shutil.copytree(main_hooks.path, directory.path, symlinks=True)


def remove_all_hooks(directories: list[HookDirectory], common_dir: str) -> bool:
    """Remove the hooks from `directories` and from the default directory, which core.hooksPath may hide."""
    default_hooks = HookDirectory(common_dir, os.path.realpath(get_default_hooks_directory(common_dir)), common_dir)
    changes = [_remove_hook(directory, event) for directory in (*directories, default_hooks) for event in HOOK_EVENTS]
    return _write_exclude_patterns(common_dir, []) or any(changes)


def get_default_hooks_directory(common_dir: str) -> str:
    return os.path.join(common_dir, "hooks")


def remove_empty_hooks_directory(common_dir: str) -> None:
    with suppress(OSError):
        os.rmdir(get_default_hooks_directory(common_dir))


def has_orphaned_hook(directory: HookDirectory, event: str) -> bool:
    """Return whether the default hooks directory has a managed file for `event`, which git may no longer run."""
    default_path = os.path.join(get_default_hooks_directory(directory.common_dir), event)
    return any(scripts.is_managed_hook(read_hook(default_path + suffix)) for suffix in chaining.SUFFIXES)


def remove_unused_excludes(directories: list[HookDirectory], common_dir: str) -> bool:
    """Remove the patterns of uninstalled hook files, which would stop the user from adding a file of that name."""
    patterns, used_patterns, hidden_files = _read_exclude_patterns(common_dir), set(), []
    for directory, event in product(directories, HOOK_EVENTS):
        for path in _list_worktree_hook_paths(directory, event):
            text, pattern = read_hook(path), build_exclude_pattern(os.path.relpath(path, directory.worktree_root))
            if scripts.is_unmodified_hook(text) or edits.find_block(text, event):
                used_patterns.add(pattern)
            elif text and path.endswith(event) and pattern in patterns:
                hidden_files += [] if is_tracked(directory.worktree_root, path) else [(pattern, path)]
    for pattern, path in hidden_files:
        if pattern in used_patterns:
            parent, name = map(escape_shell_word, os.path.split(path))
            message = _("{path} is excluded for other worktrees; add it with: {command}")
            notices.post_warning(message.format(path=path, command=f"git -C {parent} add -f -- {name}"))
    return _write_exclude_patterns(common_dir, [line for line in patterns if line in used_patterns])


def back_up_edited_script(common_dir: str, installation: HookInstallation, new_text: str = "") -> None:
    """Back up the recording script unless it equals `new_text` or has the checksum in `installation`."""
    script = get_state_path(common_dir, scripts.SCRIPT_NAME)
    text = read_text(script)
    if text in ("", new_text) or compute_checksum(text) == installation.checksum:
        return
    # Outside the state directory, which `project delete` removes.
    paths = (os.path.join(common_dir, f"projects-hook.edited-{index}") for index in count(1))
    backup = next(path for path in paths if not os.path.lexists(path) or read_text(path) == text)
    write_if_changed(backup, text, REGULAR_MODE)
    message = _(
        "{script} was edited; your version is saved as {backup} and no longer runs; "
        "put your commands in a git hook of your own"
    )
    notices.post_warning(message.format(script=script, backup=backup))


def _write_hook(directory: HookDirectory, event: str, location: HookLocation) -> bool:
    if location.kind == locations.MANUAL:
        return False
    if location.kind == locations.FILE:
        os.makedirs(directory.path, exist_ok=True)
        return chaining.install_hook_file(location.path, event)
    if location.kind in (locations.HUSKY, locations.LEFTHOOK):
        pattern = build_exclude_pattern(os.path.relpath(location.path, directory.worktree_root))
        _write_exclude_patterns(directory.common_dir, sorted({*_read_exclude_patterns(directory.common_dir), pattern}))
    if location.kind == locations.HUSKY:
        return write_if_changed(location.path, scripts.render_shim(event, replaces_lfs=False), EXECUTABLE_MODE)
    text = read_text(location.path)
    lines = scripts.render_lefthook_job(event) if location.kind == locations.LEFTHOOK else scripts.render_call(event)
    if edits.find_block(text, event) == lines:
        return False
    text, block = edits.strip_block(text, event), edits.format_block(event, lines)
    if location.kind == locations.LEFTHOOK:
        return write_if_changed(location.path, text + block, REGULAR_MODE)
    if location.kind == locations.LFS:
        return write_if_changed(location.path, f"{text}{' ' * _LFS_COMPARED_BYTES}\n{block}", EXECUTABLE_MODE)
    shebang, newline, remainder = text.partition("\n")
    return write_if_changed(location.path, shebang + newline + block + remainder, EXECUTABLE_MODE)


def _remove_hook(directory: HookDirectory, event: str, retained: HookLocation | None = None) -> bool:
    changed = False
    if directory.is_private:
        retained_path = retained.path if retained and retained.kind == locations.FILE else None
        changed = chaining.remove_hook_files(directory.path, event, excluded_path=retained_path)
    paths = _list_worktree_hook_paths(directory, event)
    if directory.is_private or directory.has_husky:
        paths += [os.path.join(directory.path, event + suffix) for suffix in chaining.SUFFIXES]
    for path in paths:
        if (not retained or path != retained.path) and not os.path.islink(path):
            changed |= _strip_managed_text(directory, path, event)
    return changed


def _strip_managed_text(directory: HookDirectory, path: str, event: str) -> bool:
    text = read_hook(path)
    remainder = scripts.strip_managed_text(text) if scripts.is_managed_hook(text) else edits.strip_block(text, event)
    if remainder == text or is_tracked(directory.worktree_root, path):
        return False
    if remainder:
        write_if_changed(path, remainder, REGULAR_MODE)  # the file keeps its mode
    else:
        os.unlink(path)
    return True


def _list_worktree_hook_paths(directory: HookDirectory, event: str) -> list[str]:
    """Return the paths in the worktree that may contain a managed hook for `event`."""
    root = directory.worktree_root
    husky_directory = os.path.dirname(directory.path) if directory.has_husky else os.path.join(root, ".husky")
    lefthook_paths = [os.path.join(root, name) for name in locations.LEFTHOOK_FILES]
    return [os.path.join(husky_directory, event), *lefthook_paths]


def _read_exclude_patterns(common_dir: str) -> list[str]:
    return (edits.find_block(read_excludes(common_dir), _EXCLUDE_BLOCK_LABEL) or "").splitlines()


def _write_exclude_patterns(common_dir: str, patterns: list[str]) -> bool:
    if patterns == _read_exclude_patterns(common_dir):
        return False
    # Prepended, since the user's last line may lack a line break.
    block = edits.format_block(_EXCLUDE_BLOCK_LABEL, "".join(f"{line}\n" for line in patterns)) if patterns else ""
    edit_excludes(common_dir, lambda text: block + edits.strip_block(text, _EXCLUDE_BLOCK_LABEL))
    return True
