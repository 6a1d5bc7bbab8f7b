"""Detect the tasks that an agent's file edit ticks."""

import os
from collections.abc import Iterable, Sequence

from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.event import FileEdit
from gitprojects.core.tasks.file import read_task_file, resolve_checkout_path
from gitprojects.core.tasks.history import is_task_file, log_ticks
from gitprojects.core.tasks.parse import NamedTask, find_newly_ticked_tasks
from gitprojects.errors import ProjectsError


def predict_edit_ticks(scope: Scope, directory: str, edits: Iterable[FileEdit]) -> list[NamedTask]:
    """Return the tasks that `edits` would tick, applied to each file's `original` or else its current content."""
    ticks = []
    for edit in edits:
        try:
            file = resolve_checkout_path(scope, scope.directory or "", os.path.join(directory, edit.path))
            if not scope.directory or not is_task_file(scope, file):
                continue
            before = _encode_text(edit.original) if edit.original else read_task_file(scope, file).data
            before = before.replace(b"\r\n", b"\n")
            ticks += [NamedTask(file, t) for t in find_newly_ticked_tasks(before, _apply_edit(before, edit), file)]
        except ProjectsError, OSError, UnicodeEncodeError:
            continue  # a new file, another checkout's, or an invalid file name
    return ticks


def log_confirmed_ticks(scope: Scope, expected: Sequence[Sequence[str]], time: str | None, timeout: float) -> None:
    """Log those of the `(file, key)` pairs in `expected` whose boxes are now ticked."""
    pairs = set(map(tuple, expected))
    ticks = [
        NamedTask(file, task)
        for file in dict.fromkeys(file for file, _ in expected)
        for task in read_task_file(scope, file).tasks
        if task.done and (file, task.key) in pairs
    ]
    log_ticks(scope, ticks, time=time, timeout=timeout)


def _apply_edit(data: bytes, edit: FileEdit) -> bytes:
    if edit.content is not None:
        return _encode_text(edit.content)
    offset = 0
    for old_text, new_text, replace_all in edit.replacements:
        old, new = _encode_text(old_text), _encode_text(new_text)
        if not old.strip():
            continue
        if replace_all and old in data:
            data = data.replace(old, new)
        elif span := _find_span(data, old, offset) or _find_span(data, old, 0):
            data, offset = data[: span[0]] + new + data[span[1] :], span[0] + len(new)
        else:
            data = _replace_lines(data, old, new)
    return data


def _replace_lines(data: bytes, old: bytes, new: bytes) -> bytes:
    """Replace the lines of `old` in `data` one by one, since OpenCode also applies a partial match."""
    replacements = dict(zip(map(bytes.strip, old.split(b"\n")), new.split(b"\n"), strict=False))
    return b"\n".join(replacements.pop(line.strip(), line) for line in data.split(b"\n"))


def _find_span(data: bytes, old: bytes, start: int) -> tuple[int, int] | None:
    """Return the byte range of `old` in `data` from `start`, ignoring whitespace differences as hosts do."""
    if (offset := data.find(old, start)) >= 0:
        return offset, offset + len(old)
    expected = [line.split() for line in old.strip().split(b"\n")]
    lines = data[start:].split(b"\n")
    tokens = [line.split() for line in lines]
    for index, line in enumerate(lines):
        if tokens[index] == expected[0] and tokens[index : index + len(expected)] == expected:
            return start, start + len(b"\n".join(lines[index : index + len(expected)]))
        start += len(line) + 1
    return None


def _encode_text(text: str) -> bytes:
    return text.encode(errors="replace").replace(b"\r\n", b"\n")
