"""Initializing a project: registering it and installing its hooks."""

import os
from typing import NamedTuple

from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.hooks.install import decline_hooks, install_hooks
from gitprojects.core.hooks.missed_ticks import check_missed_ticks
from gitprojects.core.hooks.status import HookReport, get_hook_statuses, warn_of_hook_failures
from gitprojects.core.model.project import Project
from gitprojects.core.projects.register import register_project
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.store.spool import create_spool


class InitResult(NamedTuple):
    project: Project
    is_new: bool
    has_changed_hooks: bool


def initialize_project(directory: str, name: str | None = None, *, hooks: bool = True) -> InitResult:
    if name is not None and not name.strip():
        raise UsageError(_("the name is empty"), hint=_("omit it to use the directory name"))
    project, is_new = register_project(directory, name)
    create_spool(os.path.dirname(project.store.directory))
    if not hooks:
        decline_hooks(project)
        return InitResult(project, is_new, False)
    has_changed_hooks = install_hooks(project)
    warn_of_hook_failures(HookReport(get_hook_statuses(project)).failures)
    if not is_new:
        run_catch_up(project)
        check_missed_ticks(project)
    return InitResult(project, is_new, has_changed_hooks)
