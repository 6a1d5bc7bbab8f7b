"""The `doctor` command."""

import click

from gitprojects.core.doctor.run import DoctorReport, run_doctor
from gitprojects.core.projects.register import build_unregistered_error
from gitprojects.errors import CommandHint
from gitprojects.i18n import _, ngettext
from gitprojects.text import escape_controls, flatten_text
from gitprojects.ui.command import SECTION_SETUP, Command, json_option, option
from gitprojects.ui.context import resolve_requested_scope
from gitprojects.ui.output import print_hint, print_json, print_lines, style_text


@click.command("doctor", cls=Command, help_section=SECTION_SETUP, examples=["doctor", "doctor --fix"])
@option("--fix", is_flag=True, help="Repair what can be repaired without data loss.")
@json_option
def run_doctor_command(fix: bool, as_json: bool) -> int:
    """Find problems, and with --fix repair them.

    It looks for a moved repository, missing or incomplete worktrees, worktrees that a build would
    package, a missing exclude entry, displaced hooks, a corrupt index and broken files.
    It exits with 1 while problems remain.
    """
    project = resolve_requested_scope().project
    if not project.is_registered:
        raise build_unregistered_error(project)
    report = run_doctor(project, fix=fix)
    if as_json:
        print_json(report.to_json())
    else:
        _print_report(report)
    return 0 if report.is_healthy else 1


def _print_report(report: DoctorReport) -> None:
    for problem in report.fixed_problems:
        print_lines(f"{style_text(_('fixed:'), 'green')} {flatten_text(problem.message)}")
    for problem in report.problems:
        label = style_text(_("warning:"), "yellow") if problem.is_warning else style_text(_("problem:"), "red")
        suggested_fix = (
            _("--fix will {remedy}").format(remedy=problem.suggested_fix) if problem.fix else problem.suggested_fix
        )
        print_lines(f"{label} {flatten_text(problem.message)}")
        print_lines(*(f"  {line}" for line in escape_controls(suggested_fix).split("\n")))
    if not report.problems:
        print_lines(_("No problems remain") if report.fixed_problems else _("No problems found"))
    elif report.is_healthy:
        count = len(report.problems)
        template = ngettext("{count} warning, and no errors", "{count} warnings, and no errors", count)
        print_lines(template.format(count=count))
    if count := sum(problem.fix is not None for problem in report.problems):
        template = ngettext("{command} repairs {count} finding", "{command} repairs {count} findings", count)
        print_hint(CommandHint(template, "doctor --fix", count=count))
