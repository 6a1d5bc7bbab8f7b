"""Terminal output: results to stdout or the pager; progress, errors and hints to stderr."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any
lazy import json
lazy import subprocess
lazy from shutil import which

import click

from gitprojects import notices, text
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _
lazy from gitprojects.git.config import get_git_variable, is_color_enabled


@cache
def _is_color_enabled() -> bool:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return is_color_enabled(".")


def style_text(content: str, color: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """Style `content` for stdout. Pass user text through `escape_controls` or `flatten_text` first."""
    if not content or not _is_color_enabled():
        return content
    return click.style(content, fg=color, bold=bold or None, dim=dim or None)


def print_lines(*lines: str) -> None:
    """Print `lines` to stdout. Pass user text through `escape_controls` or `flatten_text` first."""
    sys.stdout.writelines(f"{line}\n" for line in lines)


def print_stderr(message: str) -> None:
    sys.stdout.flush()
    sys.stderr.write(f"{text.escape_controls(message)}\n")


def print_hint(message: str) -> None:
    print_stderr(notices.format_hint(message))


def print_error(error: ProjectsError) -> None:
    print_stderr(_indent_continuation(notices.format_error(error)))
    if error.hint:
        print_hint(error.hint)


def print_notice(kind: str, message: str) -> None:
    if kind != "progress":
        print_stderr(_indent_continuation(notices.format_warning(message) if kind == "warning" else message))
    elif sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{text.flatten_text(message)}")
        sys.stderr.flush()
    elif message:
        print_stderr(message)


def _indent_continuation(message: str) -> str:
    """Indent the continuation lines of `message`, so a name with a newline cannot spoof another message."""
    return re.sub(r"\n(?=\S)", "\n  ", message)


def print_json(value: Any) -> None:
    """Print `value` as JSON; an iterator is streamed as an array."""
    if not isinstance(value, Iterator):
        print_lines(_serialize_json(value))
        return
    separator = "["
    for item in value:
        sys.stdout.write(f"{separator}\n  " + _serialize_json(item).replace("\n", "\n  "))
        separator = ","
    print_lines("[]" if separator == "[" else "\n]")


def _serialize_json(value: Any) -> str:
    # `json.dumps` does not escape C1 and bidi controls, or surrogates, which are invalid in UTF-8.
    serialized = json.dumps(value, indent=2, ensure_ascii=False)
    if serialized.isascii():
        return serialized
    unsafe_pattern = "[\x80-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(unsafe_pattern, lambda match: f"\\u{ord(match[0]):04x}", serialized)


def has_pager() -> bool:
    return sys.stdout.isatty() and bool(_get_pager_command())


def print_paged(lines: Iterable[str]) -> None:
    """Print `lines` through git's pager on a terminal, consuming only as many as the pager reads."""
    if has_pager():
        sys.stdout.flush()
        _run_pager(lines)
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)


def get_output_width() -> int:
    return max(20, text.get_terminal_columns() or 80)


def format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return `rows` as aligned lines. Cells may contain color codes and wide characters."""
    # The last column needs no padding, and measuring its ellipses would import rich.
    columns = list(zip(*rows, strict=True))
    padded_columns = (_pad_column(column) for column in columns[:-1] if any(column))
    return ["  ".join(row).rstrip() for row in zip(*padded_columns, *columns[-1:], strict=True)]


def _pad_column(cells: Sequence[str]) -> list[str]:
    sizes = [text.measure_width(click.unstyle(cell) if "\x1b" in cell else cell) for cell in cells]
    width = max(sizes)
    return [cell + " " * (width - size) for cell, size in zip(cells, sizes, strict=True)]


@cache
def _get_pager_command() -> str:
    """Return git's pager command, or an empty string. A minimal system may lack the default, less."""
    command = get_git_variable(".", "GIT_PAGER")
    return "" if command == "cat" or (command == "less" and not which(command)) else command


def _run_pager(lines: Iterable[str]) -> None:
    env = {"LESS": "FRX", "LV": "-c", **os.environ}
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(_get_pager_command(), shell=True, stdin=subprocess.PIPE, env=env) as process,
    ):
        assert process.stdin
        process.stdin.writelines(f"{line}\n".encode(errors="replace") for line in lines)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def require_confirmation(prompt: str, yes: bool) -> None:
    """Raise `ProjectsError` unless `yes` is set or the user confirms `prompt`."""
    if yes:
        return
    if not is_interactive():
        raise ProjectsError(_("not confirmed: {question}").format(question=prompt), hint=_("confirm with --yes"))
    if not click.confirm(text.escape_controls(prompt), err=True):
        raise ProjectsError(_("cancelled; nothing was changed"))
