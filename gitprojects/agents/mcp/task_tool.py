"""The `task` MCP tool, which starts or finishes a task."""

from gitprojects.agents.mcp.formatting import fence_scope_data
from gitprojects.agents.mcp.tool import McpTool, ToolArguments, build_enum_schema, build_string_schema
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.operations import finish_tasks, start_task
from gitprojects.core.tasks.parse import Task
from gitprojects.core.tasks.phase import find_applied_task_file
from gitprojects.core.tasks.progress import TaskProgress
from gitprojects.i18n import _
from gitprojects.text import flatten_text, truncate_text


def build_task_tool() -> McpTool:
    return McpTool(
        "task",
        _(
            "Report one task of tasks.md: start before you work on it, done as soon as it is "
            "finished. Done ticks its box. Returns the progress and the next task."
        ),
        _handle_task,
        {"task_id": build_string_schema(_("Such as 3.2")), "status": build_enum_schema(("start", "done"))},
        required=("task_id", "status"),
        is_mutating=True,
    )


def _handle_task(scope: Scope, arguments: ToolArguments) -> str:
    name = arguments["task_id"]
    if "/" not in name and (file := find_applied_task_file(scope)):
        name = f"{file}/{name}"
    if arguments["status"] == "start":
        message, progress = _("Started."), start_task(scope, name)
    else:
        result = finish_tasks(scope, [name])
        message = _("Ticked.") if result.changed else _("It was ticked already.")
        progress = result.progress
    return f"{message}\n" + fence_scope_data(scope, "\n".join(_format_progress(progress)))


def _format_progress(progress: TaskProgress) -> list[str]:
    template = _("Tasks: {done}/{total} done in {file}")
    lines = [template.format(done=progress.done, total=progress.total, file=flatten_text(progress.file))]
    if not progress.current:
        return [*lines, _("All tasks are done")]
    next_tasks = [progress.current]
    if progress.is_declared:
        lines.append(_("Current task: {task}").format(task=_format_task(progress.current)))
        next_tasks = progress.list_upcoming(1)
    return [*lines, *(_("Next task: {task}").format(task=_format_task(task)) for task in next_tasks)]


def _format_task(task: Task) -> str:
    return truncate_text(flatten_text(f"{task.name} {task.title}"), 400)
