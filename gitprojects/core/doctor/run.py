"""Execution of the doctor's checks and fixes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gitprojects.core.commits.catch_up import list_catch_up_failures, run_catch_up
from gitprojects.core.doctor import store_checks, worktrees
from gitprojects.core.doctor.exposure import find_exposed_worktrees
from gitprojects.core.doctor.git_crypt import find_git_crypt_mismatches
from gitprojects.core.doctor.manpage import can_find_manual, link_manual
from gitprojects.core.doctor.problem import Problem
from gitprojects.core.hooks.install import repair_hooks, update_hook_script
from gitprojects.core.hooks.missed_ticks import check_missed_ticks
from gitprojects.core.hooks.status import HookStatus, get_hook_statuses
from gitprojects.core.model.project import Project, list_checkout_records
from gitprojects.core.projects.register import ensure_registered, register_project
from gitprojects.core.streams.caches import purge_expired_caches
from gitprojects.errors import CommandHint, ProjectsError, convert_to_projects_error
from gitprojects.i18n import _, ngettext

Check = Callable[[Project], Iterator[Problem]]


class DoctorReport(NamedTuple):
    problems: list[Problem]  # not fixed
    fixed_problems: list[Problem]

    @property
    def is_healthy(self) -> bool:
        return all(problem.is_warning for problem in self.problems)

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.is_healthy,
            "problems": [problem.to_json() for problem in self.problems],
            "fixed": [problem.to_json() for problem in self.fixed_problems],
        }


def run_doctor(project: Project, *, fix: bool) -> DoctorReport:
    """Run every check on `project` and, with `fix`, its fixes. A failure never stops the others."""
    report = DoctorReport([], [])
    for check in _list_checks(project):
        problems = _run_check(check, project)
        if fix and any(problem.fix for problem in problems):
            failures = {p.message: failure for p in problems if (failure := _try_fix(p))}
            initial_problems, problems = problems, _run_check(check, project)
            remaining_messages = {problem.message for problem in problems}
            report.fixed_problems.extend(
                p for p in initial_problems if p.fix and p.message not in {*remaining_messages, *failures}
            )
            problems = [
                p._replace(suggested_fix=failures[p.message], fix=None) if p.message in failures else p
                for p in problems
            ]
        report.problems.extend(problems)
    if fix and project.root and project.is_present:
        # A registered copy is not mistaken for the original if the original is moved later.
        ensure_registered(project, project.root)
        with suppress(OSError):  # a read-only store is reported by the checks
            purge_expired_caches(project)
    return report


def _list_checks(project: Project) -> list[Check]:
    """Return the checks in repair order: each depends on the preceding ones."""
    git_checks: list[Check] = [
        worktrees.find_disconnected_worktrees,
        worktrees.find_interrupted_streams,
        worktrees.find_missing_worktrees,
        worktrees.check_excludes,
        find_exposed_worktrees,
        find_git_crypt_mismatches,
        _check_hooks,
        _check_catch_up,
    ]
    return [
        store_checks.check_index,
        store_checks.check_local_state,
        _check_registration,
        *(git_checks if project.git_dir and project.is_present else ()),
        store_checks.check_documents,
        store_checks.check_temporary_files,
        _check_manpage,
    ]


def _run_check(check: Check, project: Project) -> list[Problem]:
    try:
        return list(check(project))
    except (ProjectsError, OSError) as error:
        projects_error = convert_to_projects_error(error)
        return [Problem("check", str(projects_error), projects_error.hint or _("fix the cause, and run this again"))]


def _try_fix(problem: Problem) -> str | None:
    """Run the fix of `problem`. Return an error message if it fails, else None."""
    try:
        if problem.fix:
            problem.fix()
    except (ProjectsError, OSError) as error:
        projects_error = convert_to_projects_error(error)
        message = _("could not repair it: {error}").format(error=projects_error)
        return "\n".join(filter(None, (message, projects_error.hint)))
    return None


def _check_registration(project: Project) -> Iterator[Problem]:
    root = project.require_root()
    if not list_checkout_records(project.store):
        message = _("this machine has no record that the project is at {root}").format(root=root)
        yield Problem("checkout", message, _("record that"), partial(register_project, root))


def _check_hooks(project: Project) -> Iterator[Problem]:
    hooks_by_cause: dict[tuple[str, str | None, str | None], list[HookStatus]] = {}
    update_hook_script(project)
    for hook in get_hook_statuses(project):
        if hook.needs_repair:
            hooks_by_cause.setdefault((hook.state_label, hook.detail, hook.suggested_fix), []).append(hook)
    for (state, detail, suggested_fix), hooks in hooks_by_cause.items():
        events = list(dict.fromkeys(hook.event for hook in hooks))
        message = ngettext("the {events} hook is {state}", "the {events} hooks are {state}", len(events)).format(
            events=", ".join(events), state=state
        ) + (f": {detail}" if detail else "")
        if hooks[0].is_fixed_by_install:
            yield Problem("hooks", message, _("install the hooks"), partial(repair_hooks, project, events))
        else:
            yield Problem("hooks", message, suggested_fix or CommandHint(_("see {command}"), "hooks status"))


def _check_catch_up(project: Project) -> Iterator[Problem]:
    run_catch_up(project)
    check_missed_ticks(project)
    for failure in list_catch_up_failures(project):
        yield Problem("catch-up", failure, _("fix the cause; the next command logs the commits that were missed"))


def _check_manpage(_project: Project) -> Iterator[Problem]:
    if can_find_manual() is False:
        message = _("man does not find the manual, so 'git projects --help' fails ('-h' works)")
        yield Problem("manual", message, _("link it into ~/.local/share/man"), link_manual, is_warning=True)
