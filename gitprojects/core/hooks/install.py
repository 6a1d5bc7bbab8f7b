"""Installation and removal of the hooks: in git's config if git supports that, else as files."""

import os
from collections.abc import Collection
from contextlib import suppress
from itertools import product

from gitprojects import notices, posix
from gitprojects.core.hooks.status import get_hook_statuses, warn_of_hook_failures
from gitprojects.core.model.project import Project
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git import config_hooks
from gitprojects.git.hooks import installer, locations, scripts
from gitprojects.git.hooks.edits import EXECUTABLE_MODE, is_executable, read_text, remove_if_exists, write_if_changed
from gitprojects.git.hooks.locations import HookDirectory
from gitprojects.git.hooks.manifest import (
    HOOK_EVENTS,
    HookInstallation,
    compute_checksum,
    read_installation,
    write_installation,
)
from gitprojects.git.state_directory import get_state_path, lock_state
from gitprojects.i18n import _
from gitprojects.store.data_directory import get_data_directory


def install_hooks(project: Project) -> bool:
    """Install or repair the hooks, and return whether anything changed. Does nothing outside a git repository."""
    if not project.git_dir:
        return False
    project.require_root()
    with lock_state(project.git_dir, "hooks"):
        return _install_hooks(project, project.git_dir, None)


def repair_hooks(project: Project, events: Collection[str]) -> None:
    """Install the hooks, and raise unless git then runs those of `events`."""
    install_hooks(project)
    if failures := [hook for hook in get_hook_statuses(project) if not hook.is_running and hook.event in events]:
        warn_of_hook_failures([hook for hook in failures if not hook.needs_repair])
        raise ProjectsError(failures[0].detail or failures[0].state_label)


def uninstall_hooks(project: Project) -> bool:
    """Restore the hook files and config until the next `install_hooks`. Return whether anything changed."""
    if not (common_dir := project.git_dir):
        return False
    root = project.require_root()
    with lock_state(common_dir, "hooks"):
        previous = read_installation(common_dir)
        installer.back_up_edited_script(common_dir, previous)
        write_installation(common_dir, previous._replace(is_declined=True))
        changes = [
            remove_if_exists(get_state_path(common_dir, scripts.FILE_LINK_NAME)),
            _remove_from_config(root),
            installer.remove_all_hooks(locations.list_hook_directories(root, common_dir), common_dir),
            remove_if_exists(get_state_path(common_dir, scripts.SCRIPT_NAME)),
        ]
        if previous.has_created_directory:
            installer.remove_empty_hooks_directory(common_dir)
        write_installation(common_dir, HookInstallation(is_declined=True))
    return any(changes)


def decline_hooks(project: Project) -> None:
    """Prevent new streams from installing hooks, unless hooks are already installed."""
    if common_dir := project.git_dir:
        with lock_state(common_dir, "hooks"):
            if not read_installation(common_dir).command:
                write_installation(common_dir, HookInstallation(is_declined=True))


def prepare_worktree(project: Project, path: str) -> None:
    """Install the hooks in the new worktree at `path`. A failure only warns: the worktree is still usable."""
    if not (common_dir := project.git_dir):
        return
    try:
        with lock_state(common_dir, "hooks"):
            if directory := locations.find_hook_directory(path, common_dir):
                installer.copy_husky_launchers(project.require_root(), directory)
            if not read_installation(common_dir).is_declined:
                _install_hooks(project, common_dir, directory)
                warn_of_hook_failures([h for h in get_hook_statuses(project, path, directory) if h.is_failing])
            elif directory:  # a restored stream restores its ignored files, including managed hooks
                installer.remove_all_hooks([directory], common_dir)
    except (ProjectsError, OSError) as error:
        message = _("hooks were not installed: {error}; see 'git projects hooks status'")
        notices.post_warning(message.format(error=convert_to_projects_error(error)))


def repair_displaced_hooks(project: Project) -> bool:
    """Reinstall hooks that a supported tool displaced, and return whether any were. Other changes are deliberate."""
    common_dir = project.git_dir
    assert common_dir
    with lock_state(common_dir, "hooks"):
        if not os.path.lexists(get_state_path(common_dir, scripts.FILE_LINK_NAME)):  # no hook files
            return False
        directories, tools = locations.list_hook_directories(project.require_root(), common_dir), set()
        _copy_husky_to_streams(project, directories)
        for directory, event in product(directories, HOOK_EVENTS):
            location = locations.get_hook_location(directory, event)
            if not location.tool or locations.is_hook_installed(location, event):
                continue
            if installer.install_hook(directory, event):
                tools.add(location.tool)
    if tools:
        notices.post_info(_("Reinstalled the git hooks alongside {tools}").format(tools=_(" and ").join(sorted(tools))))
    return bool(tools)


def update_hook_script(project: Project) -> None:
    """Regenerate the recording script after an upgrade of the installation that it runs, unless it was edited."""
    if not (common_dir := project.git_dir) or not read_installation(common_dir).command:
        return
    # In a read-only git directory, the older script continues to work.
    with suppress(ProjectsError, OSError), lock_state(common_dir, "hooks"):
        installation, path = read_installation(common_dir), get_state_path(common_dir, scripts.SCRIPT_NAME)
        if (
            installation.command
            and posix.is_this_installation(installation.command)
            and is_executable(path)
            and installation.matches_checksum(read_text(path))
        ):
            _write_script(common_dir, installation)


def _write_script(common_dir: str, installation: HookInstallation) -> bool:
    assert installation.command
    script = scripts.render_recording_script(installation.command, installation.data_directory)
    installer.back_up_edited_script(common_dir, read_installation(common_dir), script)
    changed = write_if_changed(get_state_path(common_dir, scripts.SCRIPT_NAME), script, EXECUTABLE_MODE)
    write_installation(common_dir, installation._replace(checksum=compute_checksum(script)))
    return changed


def _install_hooks(project: Project, common_dir: str, only_directory: HookDirectory | None) -> bool:
    """Return whether anything changed. `only_directory` is ignored if the hooks are new or change their kind."""
    root = project.require_root()
    link = get_state_path(common_dir, scripts.FILE_LINK_NAME)
    uses_config = config_hooks.supports_config_hooks(root)
    previous = read_installation(common_dir)
    if not previous.command or uses_config == os.path.lexists(link):
        only_directory = None
    directories = [only_directory] if only_directory else locations.list_hook_directories(root, common_dir)
    if not uses_config:
        _copy_husky_to_streams(project, directories)
    is_directory_missing = not uses_config and not os.path.lexists(installer.get_default_hooks_directory(common_dir))
    data_directory = get_data_directory() if os.environ.get("GIT_PROJECTS_HOME") else ""
    is_created = previous.has_created_directory or is_directory_missing
    installation = HookInstallation(posix.get_self_command(), data_directory, has_created_directory=is_created)
    changes = [_write_script(common_dir, installation)]
    # Disable one kind before enabling the other, so that no event fires twice.
    if uses_config:
        changes += [installer.remove_all_hooks(directories, common_dir), remove_if_exists(link)]
        changes.append(_add_to_config(root))
    else:
        changes += [not only_directory and _remove_from_config(root), installer.install_all_hooks(directories, link)]
        changes.append(not only_directory and installer.remove_unused_excludes(directories, common_dir))
    return any(changes)


def _add_to_config(root: str) -> bool:
    hooks = config_hooks.read_config_hooks(root)
    changed = False
    for event in HOOK_EVENTS:
        name, command = config_hooks.get_config_hook_name(event), scripts.render_config_command(event)
        if name not in hooks or hooks[name][:2] != (command, [event]):
            config_hooks.set_config_hook(root, name, event, command)
            changed = True
    return changed


def _remove_from_config(root: str) -> bool:
    hooks = config_hooks.read_config_hooks(root)
    names = [name for name in map(config_hooks.get_config_hook_name, HOOK_EVENTS) if name in hooks]
    for name in names:
        config_hooks.remove_config_hook(root, name)
    return config_hooks.read_config_hooks(root) != hooks if names else False


def _copy_husky_to_streams(project: Project, directories: list[HookDirectory]) -> None:
    """Copy husky's launchers to the streams that predate its setup, in which no hook file runs."""
    stream_paths = set(project.worktrees.values())
    for directory in directories:
        if directory.worktree_root in stream_paths:
            installer.copy_husky_launchers(project.require_root(), directory)
