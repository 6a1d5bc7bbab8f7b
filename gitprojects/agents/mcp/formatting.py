"""Formats tool results and errors for an agent."""

from gitprojects import notices
from gitprojects.agents.context import fence_untrusted_text
from gitprojects.core.manual_entries import MissingFieldError
from gitprojects.core.model.scope import Scope
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.i18n import _
from gitprojects.text import flatten_text, truncate_text

# In characters. The hosts truncate longer results, possibly in the middle of an entry.
MAX_RESULT_LENGTH = 20_000

# Error hints name CLI commands; an agent gets the equivalent tool instead.
_TOOL_BY_COMMAND: frozendict[tuple[str, ...], str] = frozendict(
    {
        ("plan", "list"): "plan_list",
        ("plan", "show"): "plan_read",
        ("plan", "create"): "plan_create",
        ("plan", "current"): "plan_current",
        ("log", "--open"): "worklog_read (open: true)",
        ("log", "--all"): "worklog_read",
        ("log", "show"): "worklog_read",
    }
)


def fence_scope_data(scope: Scope, text: str) -> str:
    """Fence `text` as untrusted data, with a first line that names `scope`."""
    scope_name = "/".join(filter(None, (scope.project.name, scope.id)))
    return fence_untrusted_text(f"scope: {truncate_text(flatten_text(scope_name), 200)}\n{text}", max_bytes=None)


def format_tool_error(error: ProjectsError) -> str:
    hint = error.hint or ""
    if isinstance(hint, CommandHint) and (tool := _TOOL_BY_COMMAND.get(hint.arguments[:2])):
        hint = hint.template.format(command=tool, **hint.fields)
    if isinstance(error, MissingFieldError):
        hint = _("call it again with '{field}'").format(field=error.field)
    lines = ((notices.format_error, str(error)), (notices.format_hint, hint))
    return "\n".join(add_prefix(truncate_text(flatten_text(text), 1000)) for add_prefix, text in lines if text)
