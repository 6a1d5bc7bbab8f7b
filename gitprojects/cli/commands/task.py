"""The `task` commands."""

from collections.abc import Iterator
from itertools import groupby

import click

from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.paths import get_change_name
from gitprojects.core.tasks.progress import TaskProgress, get_progress, require_progress
from gitprojects.errors import CommandHint, UsageError
from gitprojects.i18n import _
from gitprojects.text import flatten_text, measure_width, pad_text, truncate_text
from gitprojects.ui.command import SECTION_STREAMS, Group, all_option, json_option, option
from gitprojects.ui.completion import Completer, build_completer
from gitprojects.ui.context import enter_request, open_write_scope, resolve_requested_scope
from gitprojects.ui.output import get_output_width, print_json, print_lines, print_paged, print_stderr, style_text
from gitprojects.ui.tasks import format_current_task, format_progress, format_task_label
lazy from gitprojects.core.streams.task_transfer import move_tasks_into_stream
lazy from gitprojects.core.tasks.binding import bind_task_file, unbind_task_file
lazy from gitprojects.core.tasks.candidates import list_task_files
lazy from gitprojects.core.tasks.file import require_scope_directory
lazy from gitprojects.core.tasks.operations import TaskUpdate, finish_tasks, reopen_tasks, start_task


def _build_task_completer(*, done: bool) -> Completer:
    def list_choices(scope: Scope) -> list[tuple[str, str]]:
        progress = get_progress(scope)
        return [(t.name, t.title) for t in (progress.tasks if progress else ()) if t.done == done]

    return build_completer(list_choices)


def _iter_task_file_choices(scope: Scope) -> Iterator[tuple[str, str]]:
    for file in list_task_files(scope, require_scope_directory(scope)):
        if change := get_change_name(file):
            yield change, file
        yield file, ""


@click.group(
    "task",
    cls=Group,
    help_section=SECTION_STREAMS,
    invoke_without_command=True,
    examples=["task list", "task done 3.2"],
)
@click.pass_context
def task_group(ctx: click.Context) -> None:
    """See and tick the tasks in tasks.md.

    Works on the file as OpenSpec, spec-kit, Kiro or you wrote it. A task is named by its id; one
    without an id by its position or by words of its title. <change>/<id> names a task in another
    file. With no command, lists the tasks.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_tasks_command)


@task_group.command("list", examples=["task list", "task list --all"])
@all_option("include_done", "Show finished tasks too.")
@json_option
def list_tasks_command(include_done: bool, as_json: bool) -> None:
    """Show progress, the current task and what is left."""
    progress = _load_progress()
    if as_json:
        print_json({**progress.to_json(), "tasks": [task.to_json() for task in progress.tasks]})
    else:
        print_paged(_format_task_list(progress, include_done))


@task_group.command("next", examples=["task next"])
@json_option
def show_next_task_command(as_json: bool) -> None:
    """Print the current task: the one started, else the first open one."""
    progress = _load_progress()
    if as_json:
        print_json(progress.to_json())
    elif progress.current:
        print_lines(format_task_label(progress.current))
    else:
        print_stderr(format_current_task(progress))


@task_group.command("start", examples=["task start 3.2"])
@click.argument("name", metavar="ID", shell_complete=_build_task_completer(done=False))
@json_option
def start_task_command(name: str, as_json: bool) -> None:
    """Declare the task you are working on.

    Commits are linked to it until it is done or another is started.
    """
    _print_progress(start_task(open_write_scope(), name), as_json)


@task_group.command("done", examples=["task done 3.2 3.3", "task done T012-T019", "task done add-auth/1.1"])
@click.argument("names", metavar="ID...", nargs=-1, required=True, shell_complete=_build_task_completer(done=False))
@json_option
def finish_tasks_command(names: tuple[str, ...], as_json: bool) -> None:
    """Tick tasks and log them.

    Only the boxes change, and nothing is staged.
    """
    result = finish_tasks(open_write_scope(), names)
    templates = _("Ticked {task} in {file}"), _("Already done: {task} in {file}")
    _print_result(result, *templates, as_json)


@task_group.command("undo", examples=["task undo 3.2"])
@click.argument("names", metavar="ID...", nargs=-1, required=True, shell_complete=_build_task_completer(done=True))
@json_option
def reopen_tasks_command(names: tuple[str, ...], as_json: bool) -> None:
    """Open ticked tasks again."""
    result = reopen_tasks(open_write_scope(), names)
    templates = _("Reopened {task} in {file}"), _("Already open: {task} in {file}")
    _print_result(result, *templates, as_json)


@task_group.command("use", examples=["task use add-auth", "task use docs/checklist.md"])
@click.argument(
    "name", metavar="[FILE-OR-CHANGE]", required=False, shell_complete=build_completer(_iter_task_file_choices)
)
@option("--clear", is_flag=True, help="Forget the choice, and find the file again.")
@json_option
def bind_task_file_command(name: str | None, clear: bool, as_json: bool) -> None:
    """Choose the task file of this project or stream.

    In a stream, an uncommitted file that only the main checkout has is moved into the worktree.
    """
    if clear == (name is not None):
        hint = CommandHint(_("see {command}"), "task use -h")
        raise UsageError(_("specify either a file or change, or --clear"), hint=hint)
    scope = open_write_scope()
    if name is None:
        unbind_task_file(scope)
        print_stderr(_("No task file is chosen"))
    else:
        move_tasks_into_stream(scope, name)
        print_stderr(_("Using {file}").format(file=flatten_text(bind_task_file(scope, name))))
    _print_progress(get_progress(scope), as_json)


def _load_progress() -> TaskProgress:
    """Return the progress of the requested scope, without requiring or registering a project."""
    return require_progress(enter_request(resolve_requested_scope()))


def _print_progress(progress: TaskProgress | None, as_json: bool) -> None:
    if as_json:
        print_json(progress and progress.to_json())
    elif progress:
        print_lines(format_progress(progress), format_current_task(progress))


def _print_result(result: TaskUpdate, changed_template: str, unchanged_template: str, as_json: bool) -> None:
    if as_json:
        print_json(result.to_json())
        return
    for template, tasks in ((changed_template, result.changed), (unchanged_template, result.unchanged)):
        print_lines(*(template.format(task=format_task_label(task), file=flatten_text(file)) for file, task in tasks))
    _print_progress(result.progress, as_json)


def _format_task_list(progress: TaskProgress, include_done: bool) -> Iterator[str]:
    yield format_progress(progress)
    yield format_current_task(progress)
    available_width = get_output_width()
    for section, group in groupby(progress.tasks, lambda task: task.section):
        tasks = list(group)
        visible_tasks = [task for task in tasks if include_done or not task.done]
        if not visible_tasks:
            continue
        yield ""
        if section:
            count = f"{sum(task.done for task in tasks)}/{len(tasks)}"
            heading = truncate_text(flatten_text(section), available_width - len(count) - 2)
            yield f"{style_text(heading, bold=True)}  {style_text(count, dim=True)}"
        name_width = max(measure_width(task.name) for task in visible_tasks)
        for task in visible_tasks:
            prefix = f"{'>' if task is progress.current else ' '} [{'x' if task.done else ' '}]"
            name = pad_text(task.name, name_width)
            title = truncate_text(flatten_text(task.title), max(10, available_width - len(prefix) - name_width - 2))
            yield f"{prefix} {style_text(name, 'yellow')} {style_text(title, dim=task.done)}".rstrip()
