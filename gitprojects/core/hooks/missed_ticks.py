"""Tasks that a commit named while git did not run the hooks, and that are therefore still open.

The catch-up that finds them may have no terminal, so they are stored for the next command.
"""

from collections.abc import Sequence
from contextlib import suppress

from gitprojects import notices
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope, get_current_scope
from gitprojects.core.model.stream import load_stream
from gitprojects.errors import ProjectsError
from gitprojects.git.hooks.manifest import read_installation
from gitprojects.i18n import ngettext
from gitprojects.text import escape_shell_word
lazy from gitprojects.core.tasks.file import read_task_file
lazy from gitprojects.core.tasks.parse import NamedTask
lazy from gitprojects.core.tasks.resolver import TaskResolver
lazy from gitprojects.store.frontmatter import Fields

_STATE_NAME = "missed-ticks"  # names a local state file in the store


def record_missed_ticks(scope: Scope, tasks: Sequence[NamedTask]) -> None:
    """Store `tasks` for a later warning, unless the hooks are not installed and no tick is expected."""
    git_dir = scope.project.git_dir
    if not git_dir or not scope.directory or not read_installation(git_dir).command:
        return
    with scope.store.edit_state(_STATE_NAME) as state:
        key = f"{scope.id or ''}:{scope.directory}"
        row = state.setdefault(key, {"stream": scope.id, "directory": scope.directory, "tasks": {}})
        for item in tasks:
            task_keys = row["tasks"].setdefault(item.file, [])
            if item.task.key not in task_keys:
                task_keys.append(item.task.key)


def reassign_missed_ticks(project: Project, old_id: str, new_id: str) -> None:
    """Move the records of stream `old_id` to `new_id`."""
    with project.store.edit_state(_STATE_NAME) as state:
        for key, row in list(state.items()):
            if row["stream"] == old_id:
                state[f"{new_id}:{row['directory']}"] = state.pop(key) | {"stream": new_id}


def check_missed_ticks(project: Project) -> None:
    """Warn once of the recorded tasks that are still open, with the command that ticks them."""
    if not project.store.exists(f"local/{_STATE_NAME}.json"):
        return
    with suppress(ProjectsError, OSError), project.store.lock(timeout=0):
        for row in project.store.read_state(_STATE_NAME).values():
            with suppress(ProjectsError, OSError):  # its worktree or task file is missing
                _warn_of_open_tasks(project, row)
        project.store.remove_state(_STATE_NAME)


def _warn_of_open_tasks(project: Project, row: Fields) -> None:
    scope = Scope(project, load_stream(project, row["stream"]) if row["stream"] else None)
    tasks = [
        NamedTask(file, task)
        for file, task_keys in row["tasks"].items()
        for task in read_task_file(scope, file, row["directory"]).tasks
        if task.key in task_keys and not task.done
    ]
    if not tasks:
        return
    message = ngettext(
        "{tasks} is still open: a commit named it while git did not run the hooks; tick it with '{command}'",
        "{tasks} are still open: commits named them while git did not run the hooks; tick them with '{command}'",
        len(tasks),
    )
    names = ", ".join(item.task.name for item in tasks)
    notices.post_warning(message.format(tasks=names, command=_build_command(scope, row, tasks)))


def _build_command(scope: Scope, row: Fields, tasks: Sequence[NamedTask]) -> str:
    """Return a `task done` command for `tasks` that works from the caller's directory."""
    project, git_options, scope_options = scope.project, [], []
    if not project.current_checkout or scope.directory != row["directory"]:
        git_options = ["-C", row["directory"]]
    if git_options or get_current_scope(project).id != scope.id:
        scope_options = ["--stream", scope.id] if scope.id else ["--no-stream"]
    resolver = TaskResolver(scope)

    def get_task_argument(item: NamedTask) -> str:
        with suppress(ProjectsError):
            if not git_options and resolver.resolve(item.task.name) == [item]:
                return item.task.name
        return f"{item.file}/{item.task.name}"

    arguments = list(map(get_task_argument, tasks))
    if any(argument.startswith("-") for argument in arguments):
        arguments.insert(0, "--")
    command = ["git", *git_options, "projects", "task", "done", *scope_options, *arguments]
    return " ".join(map(escape_shell_word, command))
