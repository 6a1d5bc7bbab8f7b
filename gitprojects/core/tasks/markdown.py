"""Extract the lines of a Markdown file that are outside code fences and comments."""

import codecs
import re
from collections.abc import Iterator

from gitprojects.errors import ProjectsError
from gitprojects.i18n import _

# UTF-32's little-endian BOM begins with UTF-16's.
_BOMS = (("UTF-32", (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)), ("UTF-16", (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)))
# Compiled on use: most files have neither fences nor comments.
_OPENING_FENCE = r"[\s>]*+(?:(?:[-*+]|\d{1,9}[.)])\s++)?(`{3,}+(?!.*`)|~{3,}+(?!.*~~))"
_CODE_OR_COMMENT = r"`[^`]*+`|<!--"


def iter_visible_lines(data: bytes, name: str) -> Iterator[tuple[int, int, str]]:
    """Yield the number, byte offset and text of each line of `data` outside closed fences and comments."""
    _require_utf8(data, name)
    body = data.removeprefix(codecs.BOM_UTF8)
    raw_lines = body.splitlines(keepends=True)
    lines = [line.decode().rstrip("\r\n") for line in raw_lines]
    hidden_indexes = _find_hidden_lines(lines)
    offset = len(data) - len(body)
    for index, raw_line in enumerate(raw_lines):
        if index not in hidden_indexes:
            yield index + 1, offset, lines[index]
        offset += len(raw_line)


def _require_utf8(data: bytes, name: str) -> None:
    encoding = next((encoding for encoding, boms in _BOMS if data.startswith(boms)), None)
    if not encoding and b"[\0" in data:  # without a BOM, these would decode as UTF-8
        encoding = "UTF-32" if b"[\0\0\0" in data else "UTF-16"
    if not encoding:
        try:
            data.decode()
            return
        except UnicodeDecodeError as error:
            line = len(data[: error.start + 1].splitlines())
            encoding = _("a legacy encoding such as Windows-1252, Shift-JIS or GBK (line {line})").format(line=line)
    raise ProjectsError(
        _("'{name}' is in {encoding}, not UTF-8").format(name=name, encoding=encoding),
        hint=_("save it as UTF-8; it was not changed"),
    )


def _find_hidden_lines(lines: list[str]) -> set[int]:
    # Indexing the block ends first avoids a scan for each unclosed block.
    closing_fences = _index_closing_fences(lines)
    last_comment_end = max((i for i, line in enumerate(lines) if "-->" in line), default=-1)
    hidden_indexes = set()
    fence, in_comment = "", False
    for index, line in enumerate(lines):
        if fence or in_comment:
            hidden_indexes.add(index)
        if fence:
            fence = "" if _parse_closing_fence(line).startswith(fence) else fence
        elif not in_comment and (opening_fence := _parse_opening_fence(line)):
            later_fences = closing_fences[opening_fence[0]]
            while later_fences and later_fences[-1][0] <= index:
                later_fences.pop()
            fence = opening_fence if later_fences and later_fences[-1][1] >= len(opening_fence) else ""
        elif in_comment or "<!--" in line:
            in_comment = _has_unclosed_comment(line, in_comment) and index < last_comment_end
    return hidden_indexes


def _parse_opening_fence(line: str) -> str:
    match = ("```" in line or "~~~" in line) and re.match(_OPENING_FENCE, line)
    return match[1] if match else ""


def _parse_closing_fence(line: str) -> str:
    fence = line.lstrip(" \t>").rstrip()
    return fence if fence.startswith(("```", "~~~")) and not fence.strip(fence[0]) else ""


def _index_closing_fences(lines: list[str]) -> dict[str, list[tuple[int, int]]]:
    """Map each fence character to the index and length of each closing fence that is longer than all later ones."""
    fences_by_character: dict[str, list[tuple[int, int]]] = {"`": [], "~": []}
    for index in reversed(range(len(lines))):
        if fence := _parse_closing_fence(lines[index]):
            fences = fences_by_character[fence[0]]
            if not fences or len(fence) > fences[-1][1]:
                fences.append((index, len(fence)))
    return fences_by_character


def _has_unclosed_comment(line: str, in_comment: bool) -> bool:
    offset = 0
    while True:
        if in_comment:
            offset = line.find("-->", offset)
            if offset < 0:
                return True
        match = re.compile(_CODE_OR_COMMENT).search(line, offset)
        if not match:
            return False
        offset, in_comment = match.end(), match[0] == "<!--"
