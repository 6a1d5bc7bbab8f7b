"""The `list` command, also available as `project list`."""

import sys
from collections.abc import Sequence

import click

from gitprojects.core.model.enums import ScopeStatus
from gitprojects.core.model.labels import format_relative_time
from gitprojects.files import abbreviate_home
from gitprojects.i18n import _, set_language
from gitprojects.text import flatten_text, format_count, measure_width, truncate_text
from gitprojects.ui import output
from gitprojects.ui.command import SECTION_START, Command, all_option, json_option, option
lazy from gitprojects.core.projects.overview import ProjectOverview, list_project_overviews
lazy from gitprojects.core.tasks.progress import TaskProgress

_MAX_NAME_WIDTH = 26
_MAX_STREAMS = 5


@click.command("list", cls=Command, help_section=SECTION_START, scoped=False, examples=["list", "list --all"])
@all_option("include_all", "Archived projects too.")
@option("--archived", is_flag=True, help="Only archived projects.")
@json_option
def list_projects_command(include_all: bool, archived: bool, as_json: bool) -> None:
    """List all projects, with their streams and progress.

    Pinned projects (*) come first, then the most recently active.
    """
    overviews = list_project_overviews(include_all or archived, sys.maxsize if as_json else _MAX_STREAMS)
    if archived and not include_all:
        overviews = [row for row in overviews if row.project.status == ScopeStatus.ARCHIVED]
    if as_json:
        output.print_json([overview.to_json() for overview in overviews])
    elif overviews:
        set_language("en")  # matches the rest of the table; reading the setting would cost a git process
        output.print_paged(_format_table(overviews))
    elif archived:
        output.print_stderr(_("No archived projects"))
    else:
        output.print_stderr(_("No projects") if include_all else _("No active projects"))
        output.print_hint(_("create one with 'git projects init'"))


def _format_table(overviews: Sequence[ProjectOverview]) -> list[str]:
    rows = [row for overview in overviews for row in _build_rows(overview)]
    used_width = (
        max(map(measure_width, map(click.unstyle, output.format_table([(*row[:-1], "|") for row in rows])))) - 1
    )
    return output.format_table(
        [(*row[:-1], truncate_text(row[-1], max(10, output.get_output_width() - used_width))) for row in rows]
    )


def _build_rows(overview: ProjectOverview) -> list[tuple[str, ...]]:
    project, streams = overview.project, overview.streams
    flags = {
        "archived": project.status == ScopeStatus.ARCHIVED,
        "paused": project.paused,
        "missing": bool(project.root) and not project.is_present,
    }
    labels = [f"({label})" for label, is_set in flags.items() if is_set]
    location = abbreviate_home(project.root) if project.root else "(not on this machine)"
    rows: list[tuple[str, ...]] = [
        (
            output.style_text(_format_name(project.name, project.pinned), bold=True),
            _format_task_count(overview.progress),
            output.style_text(format_relative_time(overview.last_activity), dim=True) if overview.last_activity else "",
            flatten_text(" ".join([*labels, location])),
        )
    ]
    for stream, progress in streams[:_MAX_STREAMS]:
        task_title = flatten_text(progress.current.title) if progress and progress.current else ""
        rows.append((f"  {_format_name(stream.name, stream.pinned)}", _format_task_count(progress), "", task_title))
    if len(streams) > _MAX_STREAMS:
        overflow_text = format_count(len(streams) - _MAX_STREAMS, "more stream")
        rows.append((output.style_text(f"  and {overflow_text}", dim=True), "", "", ""))
    return rows


def _format_name(name: str, is_pinned: bool) -> str:
    return truncate_text(flatten_text(name), _MAX_NAME_WIDTH) + " *" * is_pinned


def _format_task_count(progress: TaskProgress | None) -> str:
    return f"{progress.done}/{progress.total}" if progress else ""
