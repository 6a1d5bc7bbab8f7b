"""`stream list`."""

import click

from gitprojects import clock
from gitprojects.core.streams.overview import REPAIRABLE_STATES, StreamOverview, StreamState, list_stream_overviews
from gitprojects.errors import CommandHint
from gitprojects.i18n import _
from gitprojects.text import flatten_text, measure_width, truncate_text
from gitprojects.ui import output
from gitprojects.ui.command import Command, all_option, json_option, option
from gitprojects.ui.context import open_read_scope

_HEADINGS = ("  STREAM", "STATE", "BASE", "AGE", "TASKS")
_COLUMN_GAP = 2
_MIN_NAME_WIDTH = 14
_MIN_TASK_WIDTH = 16
_INDENT = "    "
_STATE_COLORS = frozendict(
    {
        **dict.fromkeys((StreamState.CLEAN, StreamState.SHARED, StreamState.PENDING)),
        StreamState.DIRTY: "yellow",
        StreamState.MERGED: "green",
    }
)


@click.command("list", cls=Command, examples=["stream list", "stream list --all --json"])
@all_option("include_all", "Archived streams too.")
@option("--archived", is_flag=True, help="Only archived streams.")
@json_option
def list_streams_command(include_all: bool, archived: bool, as_json: bool) -> None:
    """Show the state of every stream.

    Pinned streams (^) come first, then the most recently active; * marks the current one. BASE
    counts commits ahead (↑) and behind (↓). Blockers, and conflicts that a merge with the base or
    another stream would meet, appear under a stream.
    """
    scope = open_read_scope()
    rows = list_stream_overviews(scope.project, include_archived=include_all or archived)
    if archived and not include_all:
        rows = [row for row in rows if not row.stream.is_active]
    if as_json:
        output.print_json([row.to_json() for row in rows])
    elif rows:
        output.print_lines(*_format_table(rows, scope.id))
    elif archived:
        output.print_stderr(_("No archived streams"))
    else:
        output.print_stderr(_("No streams"))
        output.print_hint(CommandHint(_("start one with {command}"), "stream new NAME"))
    if any(row.problem in REPAIRABLE_STATES for row in rows):
        output.print_hint(CommandHint(_("{command} repairs missing, broken and incomplete worktrees"), "doctor --fix"))
    if any(row.problem and row.problem not in REPAIRABLE_STATES for row in rows):
        output.print_hint(
            CommandHint(
                _("in its worktree, {command} gives a stream the branch that is checked out, or another base"),
                "stream adopt [--base REV]",
            )
        )


def _format_table(rows: list[StreamOverview], current_id: str | None) -> list[str]:
    cells = [_HEADINGS, *(_build_cells(row, current_id) for row in rows)]
    widths = [max(map(measure_width, column)) for column in zip(*cells, strict=True)]
    available_width = output.get_output_width() - sum(widths[1:]) - _COLUMN_GAP * (len(widths) - 1)
    tasks = [_format_current_task(row) for row in rows]
    name_width = min(widths[0], max(_MIN_NAME_WIDTH, available_width - _MIN_TASK_WIDTH * any(tasks)))
    task_width = available_width - name_width - _COLUMN_GAP
    heading, *body = output.format_table(
        [
            [*(output.style_text(title, dim=True) for title in _HEADINGS), ""],
            *(
                [
                    output.style_text(_truncate_name(name, name_width), bold=row.stream.id == current_id),
                    output.style_text(state, _STATE_COLORS.get(row.states[0], "red"))
                    if row.stream.is_active
                    else output.style_text(state, dim=True),
                    base,
                    output.style_text(age, dim=True),
                    progress,
                    truncate_text(task, task_width),
                ]
                for row, (name, state, base, age, progress), task in zip(rows, cells[1:], tasks, strict=True)
            ),
        ]
    )
    lines = [heading]
    for row, line in zip(rows, body, strict=True):
        lines += [line, *(output.style_text(warning, "red") for warning in _format_warnings(row))]
    return lines


def _build_cells(row: StreamOverview, current_id: str | None) -> tuple[str, ...]:
    stream, progress = row.stream, row.progress
    marker = "*" if stream.id == current_id else " "
    counts = (f"{arrow}{count}" for arrow, count in (("↑", row.ahead), ("↓", row.behind)) if count)
    return (
        f"{marker}{'^' if stream.pinned else ' '}{flatten_text(stream.id)}",
        ", ".join(row.states),
        " ".join(counts),
        _format_age(row.last_activity),
        f"{progress.done}/{progress.total}" if progress else "",
    )


def _truncate_name(name: str, max_width: int) -> str:
    """Truncate `name` to `max_width` in the middle, since long ids often differ only in their suffix."""
    if measure_width(name) <= max_width:
        return name
    return truncate_text(name, max_width - measure_width(name[-3:])) + name[-3:]


def _format_age(timestamp: str | None) -> str:
    if not timestamp:
        return ""
    seconds = clock.get_time() - clock.parse_iso(timestamp)
    return "now" if seconds < clock.MINUTE else clock.format_duration(seconds)


def _format_current_task(row: StreamOverview) -> str:
    task = row.progress.current if row.progress else None
    return flatten_text(task.label) if task else ""


def _format_warnings(row: StreamOverview) -> list[str]:
    available_width = output.get_output_width() - len(_INDENT)
    warnings = []
    if row.stream.is_archived_remotely:
        warnings.append("archived on another machine: 'stream archive' or 'stream restore' it")
    if row.blocker and row.stream.is_active:
        warnings.append(f"blocked: {row.blocker.blocker_text}")
    names = [f"{row.stream.base} (its base)"] if row.conflicts_with_base else []
    names += [stream.id for stream in row.conflicting_streams]
    if names:
        warnings.append(_format_conflicts(names, available_width))
    return [_INDENT + truncate_text(flatten_text(warning), available_width) for warning in warnings]


def _format_conflicts(names: list[str], max_width: int) -> str:
    for count in range(min(len(names), max_width), 0, -1):
        suffix = f" and {len(names) - count} more" if count < len(names) else ""
        text = f"conflicts with {', '.join(names[:count])}{suffix}"
        if measure_width(text) <= max_width:
            break
    return text
