"""The `hooks` commands, except `hooks run`, which `cli.git_hook` handles."""

import os

import click

from gitprojects.core.hooks.status import HookState, HookStatus, get_hook_statuses
from gitprojects.core.model.project import Project
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _
from gitprojects.text import flatten_text
from gitprojects.ui.command import SECTION_SETUP, Group, json_option
from gitprojects.ui.context import open_write_scope, resolve_requested_scope
from gitprojects.ui.output import format_table, print_hint, print_json, print_lines, style_text
lazy from gitprojects.core.hooks.install import install_hooks, uninstall_hooks, update_hook_script
lazy from gitprojects.core.model.checkouts import resolve_copied_worktree


@click.group("hooks", cls=Group, help_section=SECTION_SETUP, examples=["hooks status"])
def hooks_group() -> None:
    """Install, check or remove the git hooks."""


@hooks_group.command("install", examples=["hooks install"])
def install_hooks_command() -> None:
    """Install the hooks, or repair them.

    They log each commit and tick the tasks that it names. Hooks that are already there keep
    running, and no tracked file changes.
    """
    project = _require_git_project(open_write_scope().project)
    has_changed = install_hooks(project)
    hooks = get_hook_statuses(project)
    if inactive_hooks := [hook for hook in hooks if hook.state != HookState.ACTIVE]:
        _print_hook_statuses(project, hooks)
        raise ProjectsError(
            _("git does not run {idle} of the {count} hooks").format(idle=len(inactive_hooks), count=len(hooks))
        )
    print_lines("Installed the hooks" if has_changed else "The hooks are already installed")


@hooks_group.command("uninstall", examples=["hooks uninstall"])
def uninstall_hooks_command() -> None:
    """Remove the hooks, and restore the previous ones.

    Commits are still logged, at the next command; Task: lines no longer tick.
    """
    has_changed = uninstall_hooks(_require_git_project(resolve_copied_worktree(resolve_requested_scope().project)))
    print_lines("Removed the hooks" if has_changed else "No hooks were installed")


@hooks_group.command("status", examples=["hooks status --json"])
@json_option
def show_hook_status_command(as_json: bool) -> None:
    """Show whether git runs each hook, and how to repair it if not."""
    project = _require_git_project(resolve_requested_scope().project)
    update_hook_script(project)
    hooks = get_hook_statuses(project)
    if as_json:
        print_json([hook.to_json() for hook in hooks])
    else:
        _print_hook_statuses(project, hooks)


def _require_git_project(project: Project) -> Project:
    if not project.git_dir:
        raise ProjectsError(
            _("only a git repository has hooks"), hint=_("run this in one, or create one with 'git init'")
        )
    return project


def _print_hook_statuses(project: Project, hooks: list[HookStatus]) -> None:
    rows = [
        (
            hook.event,
            style_text(hook.state, "red" if hook.needs_repair else None),
            flatten_text((hook.location or "").removeprefix(f"{project.root}{os.sep}")),
            style_text(flatten_text(hook.detail or ""), dim=True),
        )
        for hook in hooks
    ]
    print_lines(*format_table(rows))
    for suggested_fix in dict.fromkeys(hook.suggested_fix for hook in hooks if hook.suggested_fix):
        print_hint(suggested_fix)
