"""Formatting of frames as static text, for `--once` and output that is not a terminal."""

from collections.abc import Iterator, Sequence

from gitprojects.board.detail import render_detail
from gitprojects.board.lines import StyledLine, dim_text, justify_line, style_span, truncate_line
from gitprojects.board.model import ProjectFrame
from gitprojects.board.tables import ListTable, build_project_table, build_stream_table, render_state_counts
from gitprojects.i18n import _
from gitprojects.ui.output import style_text

_UNLIMITED_HEIGHT = 1 << 30
_TEXT_ATTRIBUTES = ("bold", "dim", "reverse")


def format_project_frame(frame: ProjectFrame, stream_id: str | None, width: int) -> list[str]:
    """Format the stream table of `frame` and the detail of `stream_id`, or of the project if no row matches."""
    row = next((row for row in frame.rows if row.id == stream_id), frame.rows[0])
    lines = [
        justify_line(style_span(frame.name, "bold"), render_state_counts(frame.active_rows), width),
        (),
        *_iter_table_lines(build_stream_table(frame, width, _UNLIMITED_HEIGHT)),
        (),
        dim_text("── ") + style_span(row.label, "bold") + dim_text(" ──"),
        *render_detail(frame, row, width),
    ]
    return [_format_line(truncate_line(line, width)) for line in lines]


def format_project_frames(frames: Sequence[ProjectFrame], width: int) -> list[str]:
    if not frames:
        return [_("No projects yet; create one with 'git projects init'")]
    return [_format_line(truncate_line(line, width)) for line in _iter_table_lines(build_project_table(frames, width))]


def _iter_table_lines(table: ListTable) -> Iterator[StyledLine]:
    yield table.heading
    for item in table.items:
        yield from item.lines


def _format_line(line: StyledLine) -> str:
    return "".join(_apply_styles(text, style_name.split()) for text, style_name in line).rstrip()


def _apply_styles(text: str, styles: list[str]) -> str:
    color = next((name for name in styles if name not in _TEXT_ATTRIBUTES), None)
    if not styles or text.isspace():
        return text
    return style_text(text, color, bold="bold" in styles, dim="dim" in styles)
