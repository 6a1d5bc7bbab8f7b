"""Text formatting of plans and their revisions."""

from collections.abc import Iterable, Iterator, Sequence

from gitprojects.core.model.labels import format_relative_time
from gitprojects.core.model.plan import Plan
from gitprojects.store.entry import Entry
from gitprojects.text import escape_controls, flatten_text
from gitprojects.ui.entries import format_entry_table, indent_lines
from gitprojects.ui.output import format_table, style_text
lazy from gitprojects.core.plans.history import PlanRevision

_DIFF_COLORS = frozendict({"+": "green", "-": "red", "@": "cyan"})


def format_plan_list(plans: Sequence[Plan]) -> list[str]:
    return format_table(
        [
            (
                ("* " if plan.is_current else "  ") + style_text(plan.id, "green" if plan.is_current else None),
                "" if plan.status == "active" else plan.status,
                style_text(format_relative_time(plan.updated), dim=True),
                flatten_text(plan.title),
            )
            for plan in plans
        ]
    )


def format_plan_details(plan: Plan, body: str, entries: Sequence[Entry]) -> Iterator[str]:
    yield f"{style_text('plan ' + plan.id, 'yellow')} ({'current' if plan.is_current else plan.status})"
    yield f"Title:   {style_text(flatten_text(plan.title), bold=True)}"
    yield f"Updated: {format_relative_time(plan.updated)}"
    yield f"File:    {escape_controls(plan.path)}"
    if body:
        yield from ("", *indent_lines(body, ""))
    if entries:
        yield from ("", style_text("Latest entries:", bold=True), *format_entry_table(entries, "  "))


def format_plan_history(revisions: Sequence[PlanRevision]) -> list[str]:
    return format_table(
        [
            (
                style_text(str(revision.number), "yellow"),
                style_text(format_relative_time(revision.record.time), dim=True),
                flatten_text(revision.record.action),
                flatten_text(revision.reason or ""),
            )
            for revision in reversed(revisions)
        ]
    )


def format_plan_diff(diff: Iterable[str]) -> list[str]:
    return [
        style_text(line, _DIFF_COLORS[line[0]]) if line[:1] in _DIFF_COLORS else line
        for line in map(escape_controls, diff)
    ]
