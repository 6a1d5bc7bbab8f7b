"""Parse the tasks of a file, and edit their checkboxes."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from gitprojects.core.tasks.markdown import iter_visible_lines

TASK_ID_PATTERN = (
    r"(?:[A-Za-z]{1,12}(?:[-_][A-Za-z]{1,12}){0,2}[-_.]?)?\d{1,9}[A-Za-z]{0,2}"
    r"(?:\.(?:\d{1,9}[A-Za-z]?|[A-Za-z]\d{0,9})|-(?:[A-Z]?\d{1,9}|[A-Z]{1,3})){0,8}"
)
# A letter or digit in brackets is a label, as in spec-kit's `- [P] tasks`; `[x](a.md)` is a link.
_CHECKBOX_PATTERN = (
    r"[\s>]*+(?:(?:[-*+]|\d{1,9}[.)])\s*+)++"
    r"\[(?P<inside>\s*+(?:[xX]|[^\w\s\]]\ufe0f?)?\s*+)\](?!\([^\s)/.#]*+[/.#])(?:\\?\*(?=\s))?"
)
_LEADING_ID_PATTERN = (
    r"(?P<label>\[P\] )?(?P<open>[*_~`\[(]{0,5})(?:Task |Step )?(?!\d{4}-\d\d-\d\d)"
    rf"(?P<id>{TASK_ID_PATTERN})"
    r"(?P<close>[*_~`\]).:：、]{0,6})(?:\s++(?:[-–—:·]\s++)?|$|(?<=[:：、])(?!\d))"
)
_MAX_SECTION_LENGTH = 500  # each of its tasks carries a copy


class Task(NamedTuple):
    id: str | None
    title: str
    done: bool
    line: int
    section: str | None
    position: int  # among the file's tasks, from 1
    offset: int  # of the box's character, in bytes
    mark: str = " "  # that character; empty in `[]`
    name: str = ""  # what the user types: the id, else the position
    key: str = ""  # stable when other tasks are added or removed

    @property
    def label(self) -> str:
        """The id, if the task has one, and the title."""
        return f"{self.id} {self.title}" if self.id else self.title

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "done": self.done,
            "line": self.line,
            "section": self.section,
            "position": self.position,
            "name": self.name,
        }


class NamedTask(NamedTuple):
    file: str  # relative to the worktree root
    task: Task


class _Checkbox(NamedTuple):
    text: str
    line: int
    section: str | None
    offset: int
    mark: str


@lru_cache(maxsize=2)  # one command finds, ticks and counts the same file
def parse_tasks(data: bytes, name: str) -> list[Task]:
    """Return the tasks in `data`. Raise an error that cites the file `name` if `data` is not UTF-8."""
    checkboxes = list(_iter_checkboxes(data, name))
    labels = _split_ids_and_titles([box.text for box in checkboxes])
    id_counts = Counter(task_id.lower() for task_id, _ in labels if task_id)
    tasks = []
    title_counts: dict[str, int] = {}
    for position, (box, (task_id, title)) in enumerate(zip(checkboxes, labels, strict=True), 1):
        key = (task_id or "").lower()
        if id_counts.get(key) != 1:
            title_counts[title] = title_counts.get(title, 0) + 1
            key = f"{key} {title_counts[title]} {title}"
        task_name = task_id or (f"@{position}" if str(position) in id_counts else str(position))
        location = (box.line, box.section, position, box.offset)
        tasks.append(Task(task_id, title, box.mark in ("x", "X"), *location, box.mark, task_name, key))
    return tasks


def tick_checkboxes(data: bytes, tasks: Iterable[Task]) -> bytes:
    """Return `data` with `tasks` ticked. They must have been parsed from `data`."""
    return replace_checkbox_marks(data, {task: "x" for task in tasks if not task.done})


def replace_checkbox_marks(data: bytes, marks: Mapping[Task, str]) -> bytes:
    chunks, start = [], 0
    for task in sorted(marks, key=lambda task: task.offset):
        chunks += [data[start : task.offset], marks[task].encode()]
        start = task.offset + len(task.mark.encode())
    return b"".join([*chunks, data[start:]])


def find_newly_ticked_tasks(before: bytes, after: bytes, name: str) -> list[Task]:
    """Return the ticked tasks of `after` that were open in `before`, which excludes those added ticked."""
    return [new for new, old in pair_ticked_tasks(before, after, name) if old and not old.done]


def pair_ticked_tasks(before: bytes, after: bytes, name: str) -> list[tuple[Task, Task | None]]:
    """Return each ticked task of `after`, paired with its version in `before` or None.

    The most reliable key is tried first, since one edit may also renumber or reword tasks.
    """
    old_tasks, new_tasks = parse_tasks(before, name), parse_tasks(after, name)
    key_functions: list[Callable[[Task], Hashable]] = [
        lambda task: (task.id, task.title, task.section),
        lambda task: task.title,
        lambda task: task.key,
        lambda task: (task.id, task.position, len(old_tasks) == len(new_tasks) or task),
    ]
    old_by_position: dict[int, Task] = {}
    for get_key in key_functions:
        matched_positions = {old.position for old in old_by_position.values()}
        unmatched: dict[Hashable, list[Task]] = {}
        for old in reversed(old_tasks):
            if old.position not in matched_positions:
                unmatched.setdefault(get_key(old), []).append(old)
        for new in new_tasks:
            if new.position not in old_by_position and (matches := unmatched.get(get_key(new))):
                old_by_position[new.position] = matches.pop()
    return [(new, old_by_position.get(new.position)) for new in new_tasks if new.done]


def _iter_checkboxes(data: bytes, name: str) -> Iterator[_Checkbox]:
    section, previous = None, ""
    pattern = re.compile(_CHECKBOX_PATTERN)
    for line_number, offset, line in iter_visible_lines(data, name):
        text = line.strip()
        if match := pattern.match(line):
            content = match["inside"]
            mark = content.strip() or content[:1]
            column = match.start("inside") + content.find(mark)
            start = offset + len(line[:column].encode())
            yield _Checkbox(line[match.end() :].strip(), line_number, section, start, mark)
        elif text.startswith("#") and text.lstrip("#")[:1].isspace():
            section = text.strip("#").strip()[:_MAX_SECTION_LENGTH]
        elif previous[:1].isalnum() and len(text) > 2 and not text.strip("="):
            section = previous[:_MAX_SECTION_LENGTH]
        previous = text


def _split_ids_and_titles(texts: list[str]) -> list[tuple[str | None, str]]:
    matches = list(map(re.compile(_LEADING_ID_PATTERN).match, texts))
    # `3 retries` and `S3 bucket` begin with an id only in a file that numbers its tasks.
    is_numbered = 2 * sum(map(bool, matches)) >= len(texts)
    return [
        (match["id"], _extract_title(text, match))
        if match and (is_numbered or _is_unambiguous_id(match))
        else (None, text)
        for text, match in zip(texts, matches, strict=True)
    ]


def _is_unambiguous_id(match: re.Match[str]) -> bool:
    return bool(match["close"].strip("`") or re.search(r"[.-]|^T\d", match["id"]))


def _extract_title(text: str, match: re.Match[str]) -> str:
    """Return `text` after the id in `match`, prefixed with any emphasis that is still open there."""
    unclosed_markup = match["open"]
    for character in match["close"].replace("]", "[").replace(")", "("):
        unclosed_markup = unclosed_markup.replace(character, "", 1)
    return (match["label"] or "") + unclosed_markup + text[match.end() :]
