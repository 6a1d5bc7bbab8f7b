"""The `Task:` lines of a commit message."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.file import lock_task_files, read_task_file, write_task_file
from gitprojects.core.tasks.parse import NamedTask, tick_checkboxes
from gitprojects.core.tasks.resolver import ID_RANGE_PATTERN, RANGE_SEPARATOR, TaskResolver
from gitprojects.core.tasks.state import set_last_task_file
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.text import flatten_text, truncate_text

_LOCK_TIMEOUT_SECONDS = 2


def resolve_message_tasks(scope: Scope, message: str) -> tuple[list[NamedTask], list[str]]:
    """Return the tasks that `message` names, as they are in the worktree, and a warning for each invalid name."""
    resolver = TaskResolver(scope, ids_only=True)
    named: dict[NamedTask, None] = {}
    warnings: dict[str, None] = {}
    for tokens in _iter_task_trailers(message):
        resolver.reset_change_prefix()
        if len(tokens) == 1 or all(re.fullmatch(ID_RANGE_PATTERN, token.rpartition("/")[2]) for token in tokens):
            for token in tokens:
                try:
                    named.update(dict.fromkeys(resolver.resolve(token)))
                except (ProjectsError, OSError) as error:
                    warnings[_format_error(error)] = None
        elif re.fullmatch(ID_RANGE_PATTERN, tokens[0].rpartition("/")[2].rstrip(":")) and not tokens[0].isdecimal():
            line = truncate_text(flatten_text(" ".join(tokens)), 50)
            warnings[_("'Task: {line}' ticks nothing: the line may contain only ids").format(line=line)] = None
    return list(named), list(warnings)


def tick_worktree_tasks(scope: Scope, named: Sequence[NamedTask]) -> list[NamedTask]:
    """Tick the `named` tasks in the worktree, and return those that were open. Works with a read-only store."""
    ticked = []
    with lock_task_files(scope, _LOCK_TIMEOUT_SECONDS):
        for file in dict.fromkeys(item.file for item in named):
            keys = {item.task.key for item in named if item.file == file}
            task_file = read_task_file(scope, file)
            tasks = [task for task in task_file.tasks if task.key in keys and not task.done]
            write_task_file(scope, task_file, tick_checkboxes(task_file.data, tasks))
            ticked += [NamedTask(file, task) for task in tasks]
    if named and scope.state.get("worked_on") != named[-1].file:
        # The catch-up records it too, but the next commit may come first.
        with suppress(ProjectsError, OSError), scope.edit_state(timeout=0) as state:
            set_last_task_file(state, named[-1].file)
    return ticked


def _format_error(error: ProjectsError | OSError) -> str:
    projects_error = convert_to_projects_error(error)
    template = _("{error}; {hint}") if projects_error.hint else "{error}"
    return flatten_text(template.format(error=projects_error, hint=projects_error.hint))


def _iter_task_trailers(message: str) -> Iterator[list[str]]:
    # `git merge --squash` indents the messages that it concatenates.
    for match in re.finditer(r"^[ \t]*+tasks?:(.*)", message, re.IGNORECASE | re.MULTILINE):
        value = " ".join(match[1].split()).removesuffix(".")
        value = re.sub(rf" ?({RANGE_SEPARATOR}) ?", r"\1", value)
        if tokens := [w for w in re.split(r"[ ,;，、]+", value) if w not in ("", "and", "&")]:
            yield tokens
