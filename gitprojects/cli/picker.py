"""An inline fuzzy picker, drawn below the prompt."""

import codecs
import os
import re
import sys
from collections.abc import Iterator, Sequence

import click

from gitprojects.text import flatten_text, truncate_text
from gitprojects.ui.output import get_output_width

_MAX_ROWS = 10
_UP_KEYS, _DOWN_KEYS = ("\x1b[A", "\x1bOA", "\x10", "\x1b[Z"), ("\x1b[B", "\x1bOB", "\x0e", "\t")
_CANCEL_KEYS = ("\x1b", "\x03", "\x04")
_KEY_PATTERN = re.compile(r"\x1b\[[0-9;]*[@-~]|\x1bO.|.", re.DOTALL)


def find_fuzzy_matches(query: str, labels: Sequence[str]) -> list[int]:
    """Return the indexes of `labels` containing `query` as a subsequence, by match length, then offset."""
    letters = "".join(query.casefold().split())
    scores = ((_score_match(letters, label.casefold()), index) for index, label in enumerate(labels))
    return [index for _, index in sorted((score, index) for score, index in scores if score is not None)]


def pick_label(prompt: str, labels: Sequence[str]) -> int:
    """Return the index in `labels` that the user selects. Escape and Ctrl-C raise `click.Abort`."""
    query, row = "", 0
    with click.termui.raw_terminal() as terminal:
        keys = _iter_keys(terminal)
        try:
            while True:
                matches = find_fuzzy_matches(query, labels)
                row %= len(matches) or 1
                _draw_menu(f"{prompt} {query}", [labels[index] for index in matches], row)
                key = next(keys, _CANCEL_KEYS[0])
                if key in _CANCEL_KEYS:
                    raise click.Abort
                if key in ("\r", "\n") and matches:
                    return matches[row]
                if key in _UP_KEYS or key in _DOWN_KEYS:
                    row += 1 if key in _DOWN_KEYS else -1
                else:
                    query, row = _edit_query(query, key), 0
        finally:
            _write_stderr("\r\x1b[J")


def _score_match(letters: str, label: str) -> tuple[int, int] | None:
    spans = []
    for start in range(len(label)):
        if label.startswith(letters[:1], start):
            end = start
            if all(end := label.find(letter, end) + 1 for letter in letters):
                spans.append((end - start, start))
    return min(spans, default=None)


def _edit_query(query: str, key: str) -> str:
    if key in ("\x7f", "\b"):
        return query[:-1]
    if key in ("\x15", "\x17"):  # Ctrl-U, Ctrl-W
        return ""
    return query + key if key.isprintable() else query


def _iter_keys(terminal_fd: int) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    while data := os.read(terminal_fd, 1024):
        yield from _KEY_PATTERN.findall(decoder.decode(data))


def _draw_menu(prompt: str, labels: Sequence[str], row: int) -> None:
    available_width = get_output_width() - 3
    first_row = max(0, row - _MAX_ROWS + 1)
    visible_labels = (truncate_text(label, available_width) for label in labels[first_row : first_row + _MAX_ROWS])
    lines = [
        f"\x1b[7m> {label}\x1b[m" if index == row else f"  {label}"
        for index, label in enumerate(visible_labels, first_row)
    ] or ["  (no match)"]
    menu = "".join(f"\r\n{line}" for line in lines)
    _write_stderr(f"\r\x1b[J{menu}\x1b[{len(lines)}A\r{truncate_text(flatten_text(prompt), available_width)}")


def _write_stderr(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()
