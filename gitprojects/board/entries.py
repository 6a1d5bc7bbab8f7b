"""Rendering of worklog entries as styled lines."""

from collections.abc import Sequence

import click

from gitprojects.board.lines import (
    Column,
    StyledLine,
    dim_text,
    fit_line,
    join_spans,
    measure_line,
    render_grid,
    style_span,
    wrap_text,
)
from gitprojects.core.model.labels import format_relative_time, translate_entry_type, translate_reversal
from gitprojects.i18n import _
from gitprojects.store.entry import Entry
from gitprojects.ui.entries import TYPE_COLORS, format_heading, list_fields

_MAX_TEXT_LENGTH = 20_000


def render_entry_table(entries: Sequence[Entry], current_stream: str | None, width: int) -> list[StyledLine]:
    """Render one line per entry. An entry's stream is omitted if it is `current_stream`."""
    columns = [Column("", drop_order=1), Column(""), Column("", max_width=16), Column("", min_width=24)]
    return render_grid(columns, [_render_entry_cells(entry, current_stream) for entry in entries], width)[1:]


def render_entry_details(entry: Entry, current_stream: str | None, width: int) -> list[StyledLine]:
    fields, remaining = [], _MAX_TEXT_LENGTH
    for label, text in list_fields(entry):
        if remaining > 0:
            fields += _render_field(label[:remaining], text[:remaining], width)
        remaining -= len(label) + len(text)
    body = entry.body.rstrip()
    ellipsis = "…" if len(body) > _MAX_TEXT_LENGTH else ""
    return [
        *wrap_text(entry.summary[:_MAX_TEXT_LENGTH], width, "bold"),
        *fields,
        *([(), *wrap_text(body[:_MAX_TEXT_LENGTH] + ellipsis, width)] if body else ()),
        dim_text(click.unstyle(format_heading(entry, current_stream))[:_MAX_TEXT_LENGTH]),
    ]


def _render_entry_cells(entry: Entry, current_stream: str | None) -> list[StyledLine]:
    reversals = (style_span(f"({translate_reversal(reversal)})", "red") for reversal in entry.reversals)
    return [
        dim_text(format_relative_time(entry.time)),
        style_span(translate_entry_type(entry.type)[:12], TYPE_COLORS.get(entry.type, "cyan")),
        style_span(entry.stream if entry.stream != current_stream else "", "green"),
        join_spans([*reversals, style_span(entry.summary[:300])]),
    ]


def _render_field(key: str, text: str, width: int) -> list[StyledLine]:
    label = _translate_label(key)
    indent = max(9, measure_line(dim_text(label)) + 2)
    first, *rest = wrap_text(text.strip(), max(8, width - indent))
    return [fit_line(dim_text(label), indent) + first, *(style_span(" " * indent) + line for line in rest)]


def _translate_label(key: str) -> str:
    """Translate a built-in field name. A user-defined `key` is returned unchanged."""
    return {
        "Date": _("Date"),
        "Reason": _("Reason"),
        "Lesson": _("Lesson"),
        "Blocker": _("Blocker"),
        "Resolves": _("Resolves"),
        "Next": _("Next"),
        "Result": _("Result"),
        "Task": _("Task"),
        "Plan": _("Plan"),
        "Commit": _("Commit"),
        "Branch": _("Branch"),
        "Files": _("Files"),
    }.get(key, key)
