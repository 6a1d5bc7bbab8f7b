"""Text formatting of tasks and their progress."""

from gitprojects.core.tasks.parse import Task
from gitprojects.core.tasks.progress import TaskProgress
from gitprojects.i18n import _
from gitprojects.text import flatten_text, measure_width, truncate_text
from gitprojects.ui.output import get_output_width, style_text

BAR_WIDTH = 20


def get_filled_width(done: int, total: int, bar_width: int) -> int:
    """Return the filled part of `bar_width`: zero only if `done` is 0, and full only if it equals `total`."""
    return max(bar_width * done // total, 1) if done else 0


def format_progress_bar(done: int, total: int) -> str:
    filled_width = get_filled_width(done, total, BAR_WIDTH)
    return style_text("█" * filled_width, "green") + style_text("░" * (BAR_WIDTH - filled_width), dim=True)


def format_progress(progress: TaskProgress) -> str:
    """Format `progress` as a bar, a count and the task file."""
    done, total = progress.done, progress.total
    return f"{format_progress_bar(done, total)} {done}/{total}  {flatten_text(progress.file)}"


def format_task_label(task: Task, max_width: int | None = None) -> str:
    """Format the name and title of `task`, truncated to `max_width` columns."""
    title = flatten_text(task.title)
    if max_width is not None:
        title = truncate_text(title, max(10, max_width - len(task.name) - 1))
    return f"{style_text(task.name, 'yellow')} {title}".rstrip()


def format_current_task(progress: TaskProgress) -> str:
    """Format the current task of `progress`, stating whether it was declared or inferred."""
    if not progress.current:
        return _("All tasks are done") if progress.total else _("The file has no tasks")
    template = _("Current: {task}") if progress.is_declared else _("Next (a guess): {task}")
    max_width = get_output_width() - measure_width(template.format(task=""))
    return template.format(task=format_task_label(progress.current, max_width))
