"""The status of each git hook, with a suggested fix if git does not run it."""

import os
from enum import StrEnum
from typing import Any, NamedTuple

from gitprojects import notices, posix
from gitprojects.core.model.project import Project
from gitprojects.errors import CommandHint
from gitprojects.git.config_hooks import ConfigHook, get_config_hook_name, read_config_hooks, supports_config_hooks
from gitprojects.git.hooks import installer, locations, scripts
from gitprojects.git.hooks.edits import is_executable, is_on_noexec_mount, read_hook, read_text
from gitprojects.git.hooks.manifest import HOOK_EVENTS, read_installation
from gitprojects.git.state_directory import get_state_path
from gitprojects.i18n import _, ngettext, pgettext
from gitprojects.text import escape_shell_word


class HookState(StrEnum):
    """Whether a git hook runs, and if not, why."""

    ACTIVE = "active"
    DECLINED = "declined"
    MISSING = "missing"
    DISABLED = "disabled"
    DISPLACED = "displaced"  # by another tool
    BLOCKED = "blocked"  # by something that only the user may change
    BROKEN = "broken"  # the script or the program is missing
    OUTDATED = "outdated"  # it still runs


class HookStatus(NamedTuple):
    event: str
    state: HookState
    location: str | None = None  # a file, or a section of git's config
    detail: str | None = None
    suggested_fix: str | None = None

    @property
    def needs_repair(self) -> bool:
        """Whether the state is a problem rather than the user's choice."""
        return self.state not in (HookState.ACTIVE, HookState.DECLINED, HookState.DISABLED)

    @property
    def is_running(self) -> bool:
        return self.state in (HookState.ACTIVE, HookState.OUTDATED)

    @property
    def is_failing(self) -> bool:
        return self.needs_repair and self.state != HookState.OUTDATED

    @property
    def is_fixed_by_install(self) -> bool:
        return self.state not in (HookState.ACTIVE, HookState.DISABLED, HookState.BLOCKED)

    @property
    def state_label(self) -> str:
        return {
            HookState.ACTIVE: pgettext("hook", "active"),
            HookState.DECLINED: pgettext("hook", "declined"),
            HookState.MISSING: pgettext("hook", "missing"),
            HookState.DISABLED: pgettext("hook", "disabled"),
            HookState.DISPLACED: pgettext("hook", "displaced"),
            HookState.BLOCKED: pgettext("hook", "blocked"),
            HookState.BROKEN: pgettext("hook", "broken"),
            HookState.OUTDATED: pgettext("hook", "outdated"),
        }[self.state]

    def to_json(self) -> dict[str, Any]:
        return {
            "event": self.event,
            "state": self.state,
            "place": self.location,
            "detail": self.detail,
            "mend": self.suggested_fix,
        }


class HookReport(NamedTuple):
    statuses: list[HookStatus]

    @property
    def failures(self) -> list[HookStatus]:
        return [hook for hook in self.statuses if not hook.is_running]

    @property
    def running_events(self) -> list[str]:
        """The events whose hook git runs in every worktree."""
        events = {hook.event for hook in self.statuses} - {hook.event for hook in self.failures}
        return [event for event in HOOK_EVENTS if event in events]

    @property
    def is_installed(self) -> bool:
        return len(self.running_events) == len(HOOK_EVENTS)

    def to_json(self) -> dict[str, Any]:
        return {
            "installed": self.is_installed,
            "running": self.running_events,
            "not_running": [hook.to_json() for hook in self.failures],
        }


def get_hook_statuses(
    project: Project, worktree_root: str | None = None, directory: locations.HookDirectory | None = None
) -> list[HookStatus]:
    """Return one status per event, or several if worktrees differ. Return [] outside a git repository."""
    if not (common_dir := project.git_dir):
        return []
    root = project.require_root()
    installation = read_installation(common_dir)
    if installation.is_declined or not installation.command:
        state = HookState.DECLINED if installation.is_declined else HookState.MISSING
        return [HookStatus(event, state, suggested_fix=get_install_hint()) for event in HOOK_EVENTS]
    if os.path.lexists(get_state_path(common_dir, scripts.FILE_LINK_NAME)):
        directory = directory or (locations.find_hook_directory(worktree_root, common_dir) if worktree_root else None)
        directories = [directory] if directory else locations.list_hook_directories(root, common_dir)
        statuses = [_get_file_hook_status(directory, event) for event in HOOK_EVENTS for directory in directories]
    else:
        hooks, is_supported = read_config_hooks(worktree_root or root), supports_config_hooks(root)
        statuses = [_get_config_hook_status(hooks, event, is_supported) for event in HOOK_EVENTS]
    if is_on_noexec_mount(script := get_state_path(common_dir, scripts.SCRIPT_NAME)):
        statuses = [_get_noexec_status(hook.event, script) for hook in statuses]
    elif problem := _find_script_problem(script, installation.command, installation.data_directory):
        statuses = [
            hook._replace(state=problem[0], detail=problem[1], suggested_fix=get_install_hint())
            if hook.state == HookState.ACTIVE
            else hook
            for hook in statuses
        ]
    return list(dict.fromkeys(statuses))


def get_install_hint() -> str:
    return CommandHint(_("run {command}"), "hooks install")


def warn_of_hook_failures(failures: list[HookStatus]) -> None:
    """Post one warning per cause in `failures`, with its effect and the next step."""
    hooks_by_cause: dict[str, list[HookStatus]] = {}
    for hook in failures:
        hooks_by_cause.setdefault(hook.detail or hook.state_label, []).append(hook)
    for cause, hooks in hooks_by_cause.items():
        events = list(dict.fromkeys(hook.event for hook in hooks))
        problem = ngettext(
            "git does not run the {events} hook: {cause}", "git does not run the {events} hooks: {cause}", len(events)
        ).format(events=", ".join(events), cause=cause)
        effect = (
            _("Task: lines tick nothing, and commits are logged at the next command")
            if "post-commit" in events
            else _("some commits are logged only at the next command")
        )
        notices.post_warning(f"{problem}; {effect}; {_get_next_step(hooks)}")


def _get_config_hook_status(hooks: dict[str, ConfigHook], event: str, is_supported: bool) -> HookStatus:
    name = get_config_hook_name(event)
    hook, section = hooks.get(name), f"hook.{name}"
    if not hook or hook[:2] != (scripts.render_config_command(event), [event]):
        detail = _("it is not in git's config")
        return HookStatus(event, HookState.MISSING, section, detail, get_install_hint())
    if not is_supported:
        detail = _("this git is older than 2.54, and ignores hooks in its config")
        return HookStatus(event, HookState.MISSING, section, detail, get_install_hint())
    for key in (name, event):
        if key in hooks and not hooks[key].is_enabled:
            suggested_fix = _("run 'git config hook.{key}.enabled true'").format(key=key)
            detail = _("hook.{key}.enabled is false").format(key=key)
            return HookStatus(event, HookState.DISABLED, section, detail, suggested_fix)
    return HookStatus(event, HookState.ACTIVE, section)


def _get_file_hook_status(directory: locations.HookDirectory, event: str) -> HookStatus:
    location = locations.get_hook_location(directory, event)
    if location.kind == locations.HUSKY and not is_executable(launcher := f"{directory.path}/{event}"):
        return HookStatus(event, HookState.BLOCKED, launcher, *_describe_missing_husky())
    if locations.is_hook_installed(location, event):
        detail = location.tool and _("beside {tool}").format(tool=location.tool)
        return HookStatus(event, HookState.ACTIVE, location.path, detail)
    if location.kind == locations.MANUAL:
        return HookStatus(event, HookState.BLOCKED, location.path, *_describe_manual_setup(directory, location, event))
    if is_on_noexec_mount(location.path):
        return _get_noexec_status(event, location.path)
    if unwritable_directory := locations.find_unwritable_directory(location.path):
        detail = _("{directory} is not writable").format(directory=unwritable_directory)
        suggested_fix = CommandHint(_("make it writable, then run {command}"), "hooks install")
        return HookStatus(event, HookState.BLOCKED, location.path, detail, suggested_fix)
    if scripts.is_managed_hook(read_hook(location.path)):
        detail = _("it is not executable")
        return HookStatus(event, HookState.BROKEN, location.path, detail, get_install_hint())
    if location.tool or os.path.lexists(location.path) or installer.has_orphaned_hook(directory, event):
        detail = _("{tool} has replaced it").format(tool=location.tool or _("another hook"))
        return HookStatus(event, HookState.DISPLACED, location.path, detail, get_install_hint())
    return HookStatus(event, HookState.MISSING, location.path, _("its file does not exist"), get_install_hint())


def _get_noexec_status(event: str, path: str) -> HookStatus:
    detail = _("{directory} is on a file system that is mounted noexec")
    suggested_fix = _("mount it with the exec option, or move the repository to another file system")
    return HookStatus(event, HookState.BLOCKED, path, detail.format(directory=os.path.dirname(path)), suggested_fix)


def _describe_missing_husky() -> tuple[str, str]:
    hint = CommandHint(_("run husky there, then run {command}"), "hooks install")
    return _("husky is not set up in this worktree"), hint


def _describe_manual_setup(
    directory: locations.HookDirectory, location: locations.HookLocation, event: str
) -> tuple[str, str]:
    upgrade_hint = CommandHint(_("use git 2.54 or later and run {command}"), "hooks install")
    if location.tool == "lefthook":
        job = scripts.render_lefthook_job(event).rstrip()
        suggested_fix = _("{upgrade}, or add this to it:\n{job}").format(upgrade=upgrade_hint, job=job)
        return _("lefthook's local config is yours"), suggested_fix
    if os.path.basename(directory.path) == "_" and not os.path.isdir(directory.path):
        return _describe_missing_husky()
    if os.path.exists(directory.path) and not os.path.isdir(directory.path):
        detail = _("core.hooksPath is {path}, which turns hook files off").format(path=directory.path)
        template = _("run 'git config core.hooksPath {directory}', then {command}")
        default_directory = installer.get_default_hooks_directory(directory.common_dir)
        return detail, CommandHint(template, "hooks install", directory=escape_shell_word(default_directory))
    detail = _("the hooks directory {directory} is tracked or shared").format(directory=directory.path)
    line = scripts.render_one_line_call(event)
    if not is_executable(location.path):
        suggested_fix = _("{upgrade}, or make {path} an executable sh script that starts with:\n{line}")
        return detail, suggested_fix.format(upgrade=upgrade_hint, path=location.path, line=line)
    suggested_fix = _("{upgrade}, or make this the hook's first command:\n{line}")
    return detail, suggested_fix.format(upgrade=upgrade_hint, line=line)


def _find_script_problem(script: str, command: list[str], data_directory: str) -> tuple[HookState, str] | None:
    if not is_executable(script):
        return HookState.BROKEN, _("{script} is missing or not executable").format(script=script)
    if not is_executable(command[0]):
        return HookState.BROKEN, _("it starts {program}, which is missing").format(program=command[0])
    if not posix.is_this_installation(command):
        return HookState.OUTDATED, _("it starts another installation, {program}").format(program=command[0])
    if read_text(script) != scripts.render_recording_script(command, data_directory):
        return HookState.OUTDATED, _("its script is from another release, or was edited")
    return None


def _get_next_step(hooks: list[HookStatus]) -> str:
    step, *other_steps = {hook.suggested_fix for hook in hooks}
    if step and not other_steps and "\n" not in step and not hooks[0].is_fixed_by_install:
        return step
    return CommandHint(_("see {command}"), "hooks status")
