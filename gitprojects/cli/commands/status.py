"""The `status` command."""

from collections.abc import Iterator

import click

from gitprojects.core.model.enums import ScopeStatus, Workspace
from gitprojects.core.model.labels import translate_phase
from gitprojects.core.status import StatusSummary, get_status
from gitprojects.core.tasks.phase import NO_PHASE
from gitprojects.errors import CommandHint
from gitprojects.i18n import _
from gitprojects.text import flatten_text, measure_width, pad_text, truncate_text
from gitprojects.ui.command import SECTION_START, Command, json_option
from gitprojects.ui.context import open_read_scope
from gitprojects.ui.entries import format_blocker, format_entry_table
from gitprojects.ui.output import get_output_width, print_hint, print_json, print_lines, style_text
from gitprojects.ui.tasks import format_progress, format_task_label

_MAX_BLOCKERS = 3


@click.command("status", cls=Command, help_section=SECTION_START, examples=["status", "--stream docs status"])
@json_option
def show_status_command(as_json: bool) -> None:
    """Show where you are: scope, branch, tasks and latest entries."""
    status = get_status(open_read_scope())
    if as_json:
        print_json(status.to_json())
        return
    fields = list(_iter_fields(status))
    label_width = max(measure_width(label) for label, _value in fields)
    print_lines(*(f"{style_text(pad_text(label, label_width), dim=True)}  {value}" for label, value in fields))
    print_lines("", *(format_entry_table(status.entries) or [_("Nothing is logged here yet")]))
    for message in _iter_hints(status):
        print_hint(message)


def _iter_fields(status: StatusSummary) -> Iterator[tuple[str, str]]:
    scope, progress = status.scope, status.progress
    project, stream = scope.project, scope.stream
    available_width = get_output_width() - measure_width(_("Project")) - 2
    flags = {_("archived"): project.status == ScopeStatus.ARCHIVED, _("paused"): project.paused}
    yield _("Project"), _format_name(project.name, flags)
    if stream:
        flags = {
            _("shared"): stream.workspace == Workspace.SHARED,
            _("pending"): stream.workspace == Workspace.PENDING,
            _("archived"): not stream.is_active,
        }
        yield _("Stream"), _format_name(stream.name, flags)
        if stream.purpose:
            yield _("Purpose"), truncate_text(flatten_text(stream.purpose), available_width)
    if project.git_dir:
        branch = style_text(flatten_text(status.branch or _("detached HEAD")), "green")
        if stream and stream.base:
            branch = _("{branch}, from {base}").format(branch=branch, base=flatten_text(stream.base))
        yield _("Branch"), branch
    if status.plan:
        yield _("Plan"), truncate_text(flatten_text(status.plan.title), available_width)
    if status.phase.kind != NO_PHASE:
        yield _("Phase"), flatten_text(f"{translate_phase(status.phase.kind)} {status.phase.change or ''}")
    if progress:
        yield _("Tasks"), format_progress(progress)
        if progress.current:
            suffix = "" if progress.is_declared else " " + _("(a guess)")
            label = format_task_label(progress.current, available_width - measure_width(suffix))
            yield _("Current"), label + style_text(suffix, dim=True)
    for entry in status.blockers[:_MAX_BLOCKERS]:
        yield _("Blocked"), format_blocker(entry, available_width)
    if len(status.blockers) > _MAX_BLOCKERS:
        yield _("Blocked"), _("and more: see 'git projects log --open'")
    for path in status.sync_conflicts:
        message = _("a sync kept both versions in {path}").format(path=flatten_text(path))
        yield _("Conflict"), style_text(message, "red")


def _format_name(name: str, flags: dict[str, bool]) -> str:
    labels = ", ".join(label for label, is_set in flags.items() if is_set)
    return style_text(flatten_text(name), bold=True) + (f" ({labels})" if labels else "")


def _iter_hints(status: StatusSummary) -> Iterator[str]:
    stream = status.scope.stream
    if status.has_inactive_hooks:
        yield CommandHint(_("git does not run all of the hooks here; {command} shows the cause"), "hooks status")
    if stream and stream.is_active and stream.workspace == Workspace.WORKTREE and not stream.directory:
        yield CommandHint(_("its worktree is missing; {command} repairs that"), "doctor --fix")
