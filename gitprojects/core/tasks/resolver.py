"""Resolve user-supplied names to tasks."""

import re
from collections.abc import Sequence
from contextlib import suppress

from gitprojects.core.model.names import fold_name, format_name_list
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.candidates import find_change_task_file, list_task_files
from gitprojects.core.tasks.discovery import AmbiguousTaskFileError, require_writable_task_file
from gitprojects.core.tasks.file import TaskFile, get_bound_task_file, read_task_file, require_scope_directory
from gitprojects.core.tasks.parse import TASK_ID_PATTERN, NamedTask, Task
from gitprojects.core.tasks.paths import get_change_name
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.i18n import _
from gitprojects.text import truncate_text

RANGE_SEPARATOR = r"(?:\.{2,3}|[-~–—〜～])"
ID_RANGE_PATTERN = rf"{TASK_ID_PATTERN}(?:{RANGE_SEPARATOR}{TASK_ID_PATTERN})?"


class _TaskNotFoundError(ProjectsError):
    """No task has the name."""


class TaskResolver:
    """A resolver of task names that reads each task file once."""

    def __init__(self, scope: Scope, *, ids_only: bool = False) -> None:
        self.scope = scope
        self.ids_only = ids_only
        self.files: dict[str, TaskFile] = {}
        self._by_change: dict[str | None, TaskFile] = {}
        self._last_explicit_file: TaskFile | None = None

    def resolve(self, name: str | NamedTask) -> list[NamedTask]:
        """Return the tasks for `name`: an id, a range, a position or title words, after an optional `<change>/`."""
        task_file, name = self._split_change_prefix(self.get_name(name).strip())
        tasks = _match_by_id(task_file, name) or _match_by_range(task_file, name)
        if not tasks and not self.ids_only:
            tasks = _match_by_position(task_file, name) or _match_by_title(task_file, name)
        if not tasks:
            raise _build_not_found_error(task_file, name, self.ids_only)
        return [NamedTask(task_file.file, task) for task in tasks]

    def resolve_all(self, names: Sequence[str | NamedTask]) -> list[NamedTask]:
        """Return the tasks for `names`. Unquoted words name one task if its title contains them all."""
        words = [name for name in names if isinstance(name, str) and name.isalpha()]
        if len(words) == len(names) > 1:
            with suppress(_TaskNotFoundError):
                return self.resolve(" ".join(words))
        return [item for name in names for item in self.resolve(name)]

    def reset_change_prefix(self) -> None:
        """Forget the last `<change>/` prefix, which applies only to the rest of its own list."""
        self._last_explicit_file = None

    def get_name(self, target: str | NamedTask) -> str:
        """Return a name for `target`. Raise if its task has changed or its file is ambiguous."""
        if isinstance(target, str):
            return target
        file, task = target
        tasks = self._read_file(file).tasks
        match = next((t for t in tasks if (t.key, t.title) == (task.key, task.title)), None)
        if not match:
            message = _("task {task} has changed in {file}").format(task=task.name, file=file)
            raise ProjectsError(message, hint=_("pick it again"))
        for prefix in ("", f"{get_change_name(file) or file}/"):
            with suppress(ProjectsError):
                if self._split_change_prefix(prefix)[0].file == file:
                    return f"{prefix}@{match.position}"
        raise ProjectsError(
            _("'{file}' is only a guess among several task files").format(file=file),
            hint=CommandHint(_("choose it with {command}"), "task use", file),
        )

    def _split_change_prefix(self, name: str) -> tuple[TaskFile, str]:
        change, _slash, rest = name.rpartition("/")
        if change and (task_file := self._load_change_file(change)):
            self._last_explicit_file = task_file
            return task_file, rest
        if change and re.fullmatch(ID_RANGE_PATTERN, rest):
            choices = format_name_list(list(list_task_files(self.scope, require_scope_directory(self.scope))))
            hint = _("the task files are {choices}").format(choices=choices) if choices else _("leave the change out")
            raise ProjectsError(_("no open change is named '{change}'").format(change=change), hint=hint)
        try:
            if None not in self._by_change:
                self._by_change[None] = self._read_file(require_writable_task_file(self.scope))
        except AmbiguousTaskFileError:
            if not self._last_explicit_file:
                raise
            return self._last_explicit_file, name  # `add-auth/1.1, 1.2`
        return self._by_change[None], name

    def _load_change_file(self, change: str) -> TaskFile | None:
        if change not in self._by_change:
            bound_file = get_bound_task_file(self.scope)
            file = find_change_task_file(self.scope, require_scope_directory(self.scope), change)
            if not file and bound_file and change in (bound_file, get_change_name(bound_file)):
                file = bound_file
            if not file:
                return None
            self._by_change[change] = self._read_file(file)
        return self._by_change[change]

    def _read_file(self, file: str) -> TaskFile:
        task_file = read_task_file(self.scope, file)
        return self.files.setdefault(task_file.file, task_file)


def _match_by_id(task_file: TaskFile, name: str) -> list[Task]:
    task_id = name.lower().removesuffix(".")
    matches = [task for task in task_file.tasks if task.id and task.id.lower() == task_id]
    return _require_unambiguous(task_file, name, matches)


def _match_by_range(task_file: TaskFile, name: str) -> list[Task]:
    """Return the tasks of the id range `name`, compared numerically because a file may be out of order."""
    if not re.fullmatch(ID_RANGE_PATTERN, name):
        return []
    for separator in re.finditer(RANGE_SEPARATOR, name):
        first, last = name[: separator.start()], name[separator.end() :]
        if last.isdecimal() and not first.isdecimal():  # `T012-19`, `3.1-4`
            last = first[: len(first.rstrip("0123456789"))] + last.zfill(_get_padded_width(first))
        if _match_by_id(task_file, first) and _match_by_id(task_file, last):
            low, high = _build_sort_key(first), _build_sort_key(last)
            if low[0] != high[0] or low > high:
                return []
            depths = range(min(first.count("."), last.count(".")), 1 + max(first.count("."), last.count(".")))
            matches = [
                task
                for task in task_file.tasks
                if task.id and low <= _build_sort_key(task.id) <= high and task.id.count(".") in depths
            ]
            for task in matches:
                if " " in task.key:  # its id is a duplicate, so this raises
                    _match_by_id(task_file, task.name)
            return matches
    return []


def _get_padded_width(task_id: str) -> int:
    digits = task_id[len(task_id.rstrip("0123456789")) :]
    return len(digits) if digits.startswith("0") else 0


def _build_sort_key(task_id: str) -> list[str]:
    """Return a natural sort key for `task_id`, so that 3.9 precedes 3.10."""
    parts = re.split(r"(\d+)", task_id.lower())
    return [part.zfill(10) if part.isdecimal() else part for part in parts]


def _match_by_position(task_file: TaskFile, name: str) -> list[Task]:
    """Return the task at position `name`. `@3` and `#3` match any task, a bare number only one without an id."""
    if name[:1] in ("@", "#"):
        return [task for task in task_file.tasks if str(task.position) == name[1:]]
    return [task for task in task_file.tasks if not task.id and task.name == name]


def _match_by_title(task_file: TaskFile, name: str) -> list[Task]:
    words = fold_name(name).split()
    # A mistyped id must not tick a task that happens to mention it.
    if not words or re.fullmatch(ID_RANGE_PATTERN, name.lstrip("@#").removesuffix(".")):
        return []
    # Scripts that put no spaces between words match anywhere.
    patterns = [re.compile(rf"(?<![a-z0-9]){re.escape(w)}(?![a-z0-9])|{_build_cjk_pattern(w)}") for w in words]
    titles = [(task, fold_name(task.title)) for task in task_file.tasks]
    # With the id, which may be a word of the title after all, as in `UTF-8 support`.
    texts = ((task, f"{(task.id or '').lower()} {title}") for task, title in titles)
    matches = [task for task, title in titles if title.split() == words] or [
        task for task, text in texts if all(pattern.search(text) for pattern in patterns)
    ]
    return _require_unambiguous(task_file, name, matches)


def _build_cjk_pattern(word: str) -> str:
    return "(?!)" if word.isascii() else re.escape(word)


def _require_unambiguous(task_file: TaskFile, name: str, matches: list[Task]) -> list[Task]:
    if len(matches) > 1:
        template = _("@{position} '{title}' (line {line})")
        choices = [template.format(position=t.position, title=truncate_text(t.title, 40), line=t.line) for t in matches]
        message = _("'{name}' could be several tasks in {file}: {choices}")
        hint = _("replace '{name}' with a position, such as @{position}")
        raise ProjectsError(
            message.format(name=name, file=task_file.file, choices=format_name_list(choices)),
            hint=hint.format(name=name, position=matches[0].position),
        )
    return matches


def _build_not_found_error(task_file: TaskFile, name: str, ids_only: bool) -> ProjectsError:
    tasks: Sequence[Task] = [task for task in task_file.tasks if task.id or not ids_only]
    open_names = [task.name for task in tasks if not task.done]
    detail = _("; open tasks are {tasks}").format(tasks=format_name_list(open_names)) if open_names else ""
    if task_file.tasks and not tasks:
        detail = _("; its tasks have no ids")
    template = _("no task is named '{name}' in {file}{known}")
    message = template.format(name=truncate_text(name, 60), file=task_file.file, known=detail)
    return _TaskNotFoundError(message, hint=CommandHint(_("{command} shows them"), "task list --all"))
