"""Styled lines as immutable values, and their layout. Text is never parsed as markup."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from gitprojects.text import escape_controls, replace_surrogates

StyledLine = tuple[tuple[str, str], ...]  # (text, style) spans; a style is like "bold red"

_CACHE_SIZE = 512  # most cells do not change between redraws
_MAX_SPAN_LENGTH = 4000  # characters; no terminal is wider


class ListItem(NamedTuple):
    """An item of a `Rows` list. The cursor skips items whose `key` is None."""

    lines: Sequence[StyledLine]
    key: Hashable = None


class Column(NamedTuple):
    title: str
    min_width: int = 0  # if nonzero, the column may shrink to this width
    drop_order: int = 0  # if nonzero, the column may be dropped; lowest first
    max_width: int = 0  # if nonzero, cells are truncated to this width
    reserved_width: int = 0  # lower bound, so that changing values do not shift other columns
    align_right: bool = False


def style_span(text: str | None, style: str = "") -> StyledLine:
    if not text:
        return ()
    text = text[:_MAX_SPAN_LENGTH]
    if not text.isprintable():
        text = escape_controls(replace_surrogates(text)).replace("\n", " ").replace("\t", " ")
    return ((text, style),)


def dim_text(text: str | None) -> StyledLine:
    return style_span(text, "dim")


def join_spans(parts: Iterable[StyledLine], separator: str = " ") -> StyledLine:
    """Join the non-empty `parts` with a dimmed `separator`."""
    line: StyledLine = ()
    for part in filter(None, parts):
        line += (dim_text(separator) if line else ()) + part
    return line


def strip_styles(line: StyledLine) -> str:
    return "".join(text for text, _ in line)


def measure_line(line: StyledLine) -> int:
    return sum(len(text) if text.isascii() else cell_len(text) for text, _ in line)


def truncate_line(line: StyledLine, width: int) -> StyledLine:
    """Truncate `line` to `width` cells, ending with an ellipsis if text was removed."""
    if measure_line(line) <= width:
        return line
    result: StyledLine = ()
    remaining = width - 1
    for text, style in line if width > 0 else ():
        if cell_len(text) > remaining:
            return (*result, (set_cell_size(text, remaining).rstrip() + "…", style))
        result += ((text, style),)
        remaining -= cell_len(text)
    return result


@lru_cache(_CACHE_SIZE)
def fit_line(line: StyledLine, width: int, align_right: bool = False) -> StyledLine:
    """Truncate or pad `line` to exactly `width` cells."""
    line_width = measure_line(line)
    if line_width > width:
        line = truncate_line(line, width)
        line_width = measure_line(line)
    padding = style_span(" " * (width - line_width))
    return padding + line if align_right else line + padding


def justify_line(left: StyledLine, right: StyledLine, width: int) -> StyledLine:
    """Return a line of `width` cells with `left` aligned left and `right` aligned right."""
    right = truncate_line(right, width * 2 // 3)
    return fit_line(truncate_line(left, width - measure_line(right) - bool(right)), width - measure_line(right)) + right


def wrap_text(text: str, width: int, style: str = "") -> list[StyledLine]:
    """Wrap `text` to `width` at spaces, splitting any word that is longer than a line."""
    lines = []
    for paragraph in escape_controls(replace_surrogates(text)).expandtabs(4).split("\n"):
        line = None
        for word in paragraph.split(" "):
            candidate = word if line is None else f"{line} {word}"
            if cell_len(candidate) <= width:
                line = candidate
                continue
            if line and cell_len(word) <= width and word.isascii():
                lines.append(line)
                candidate = word
            *full_lines, line = chop_cells(candidate, max(2, width)) or [""]
            lines += full_lines
        lines.append(line or "")
    return [style_span(line, style) for line in lines]


def render_fields(fields: Sequence[tuple[str, Sequence[StyledLine]]], label_width: int) -> list[StyledLine]:
    """Render (label, lines) pairs, with each label to the left of its first line."""
    return [
        fit_line(dim_text("" if index else label), label_width) + line
        for label, lines in fields
        for index, line in enumerate(lines)
    ]


def build_static_items(lines: Iterable[StyledLine]) -> list[ListItem]:
    """Convert `lines` to list items that cannot be selected."""
    return [ListItem([line]) for line in lines]


def render_grid(columns: Sequence[Column], rows: Sequence[Sequence[StyledLine]], width: int) -> list[StyledLine]:
    """Render a heading and one line per row, fitted to `width`. Empty columns are omitted."""
    heading = [dim_text(column.title) for column in columns]
    widths = {}
    for index, column in enumerate(columns):
        if cell_width := max((measure_line(row[index]) for row in rows), default=0):
            capped_width = min(cell_width, column.max_width or cell_width)
            widths[index] = max(capped_width, measure_line(heading[index]), column.reserved_width)
    gap = _shrink_columns(columns, widths, width)
    return [
        join_spans((fit_line(row[i], size, columns[i].align_right) for i, size in widths.items()), " " * gap)
        for row in (heading, *rows)
    ]


def _shrink_columns(columns: Sequence[Column], widths: dict[int, int], width: int) -> int:
    """Drop and shrink columns in `widths`, in place, until they fit in `width`. Return the gap between columns."""

    def get_min_width(index: int) -> int:
        column = columns[index]
        return min(widths[index], max(column.min_width or widths[index], cell_len(column.title)))

    def get_overflow(sizes: Iterable[int], gap: int = 1) -> int:
        return sum(sizes) + gap * (len(widths) - 1) - width

    for index in sorted((i for i in widths if columns[i].drop_order), key=lambda i: columns[i].drop_order):
        if get_overflow(map(get_min_width, widths)) > 0:
            del widths[index]
    gap = 2 if get_overflow(map(get_min_width, widths), 2) <= 0 else 1
    while (overflow := get_overflow(widths.values(), gap)) > 0:
        slack = sorted(((widths[i] - get_min_width(i), i) for i in widths), reverse=True)
        if not slack or not slack[0][0]:
            break
        difference = slack[0][0] - (slack[1][0] if slack[1:] else 0)
        widths[slack[0][1]] -= max(1, min(overflow, difference))
    return gap
