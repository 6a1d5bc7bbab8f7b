"""The `worklog_*` and `recap` MCP tools."""

from collections.abc import Iterable

from gitprojects.agents.mcp.formatting import MAX_RESULT_LENGTH, fence_scope_data
from gitprojects.agents.mcp.tool import (
    McpTool,
    ToolArguments,
    build_boolean_schema,
    build_enum_schema,
    build_integer_schema,
    build_list_schema,
    build_scope_parameters,
    build_string_schema,
)
from gitprojects.core.blockers import find_remaining_blockers, find_resolved_blockers
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.model.plan import find_plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.recap import render_agent_recap
from gitprojects.core.search import SearchHit, search_documents
from gitprojects.core.worklog.read import LogFilter, find_entry, read_log
from gitprojects.i18n import _
from gitprojects.store.entry import ENTRY_TYPES, MANUAL_ENTRY_TYPES, Entry
from gitprojects.text import flatten_text, truncate_text

_DEFAULT_LIMIT, _MAX_LIMIT = 20, 200
_MAX_FIELD_WIDTH = 600
_MAX_BLOCKERS = 10
_TEXT_FIELDS = ("task", "next", "reason", "lesson", "blocker", "result")


def list_worklog_tools() -> list[McpTool]:
    query_parameters = {
        "limit": build_integer_schema(None, _MAX_LIMIT),
        "all": build_boolean_schema(_("The project and all its streams")),
        **build_scope_parameters(),
    }
    return [
        McpTool(
            "worklog_append",
            _("Log a decision, mistake, blocker, milestone or next step. Commits and finished tasks log themselves."),
            _handle_append,
            {
                "type": build_enum_schema(MANUAL_ENTRY_TYPES),
                "summary": build_string_schema(_("One line")),
                "task": build_string_schema(_("A task's id")),
                "next": build_string_schema(_("The next step")),
                "reason": build_string_schema(_("Why; a decision needs it")),
                "lesson": build_string_schema(_("What to do next time; a mistake needs it")),
                "blocker": build_string_schema(_("What is in the way; stuck needs it")),
                "resolves": build_list_schema(_("Ids of the blockers that this entry closes")),
                "result": build_string_schema(_("How it ended")),
                "file": build_string_schema(_("A path relative to the worktree root")),
                "plan": build_string_schema(_("Default: the current plan")),
                "projectImpact": build_boolean_schema(_("Copy it into the project's log as well")),
            },
            required=("type", "summary"),
            is_mutating=True,
        ),
        McpTool(
            "worklog_read",
            _("Read this scope's worklog, newest first."),
            _handle_read,
            {
                "id": build_string_schema(_("One entry or commit, in full")),
                "type": build_enum_schema(ENTRY_TYPES),
                "since": build_string_schema(_("A date, or a duration such as 2.days")),
                "until": build_string_schema(),
                "plan": build_string_schema(),
                "task": build_string_schema(),
                "open": build_boolean_schema(_("Only the open blockers")),
                **query_parameters,
            },
        ),
        McpTool(
            "worklog_search",
            _("Find this scope's entries and plans that contain every word, best first."),
            _handle_search,
            {"query": build_string_schema(), **query_parameters},
            required=("query",),
        ),
        McpTool(
            "recap",
            _("Where the work stands: plan, tasks, blockers, decisions, lessons, latest entries."),
            lambda scope, arguments: fence_scope_data(scope, render_agent_recap(scope)),
            build_scope_parameters(),
        ),
    ]


def _handle_append(scope: Scope, arguments: ToolArguments) -> str:
    fields = {
        **{name: arguments.get(name) for name in _TEXT_FIELDS},
        "files": [arguments["file"]] if "file" in arguments else [],
        "plan": find_plan(scope, arguments["plan"]).id if "plan" in arguments else None,
        "project_impact": arguments.get("projectImpact"),
        "resolves": arguments.get("resolves"),
    }
    entry = add_entry(scope, arguments["type"], arguments["summary"], fields)
    open_blockers = find_remaining_blockers(scope, entry, _MAX_BLOCKERS + 1)
    lines = [
        _format_heading(entry),
        *_format_blockers(_("Resolved blockers:"), find_resolved_blockers(scope, entry)),
        *_format_blockers(_("Open blockers:"), open_blockers),
    ]
    result_lines = [_("Logged."), fence_scope_data(scope, "\n".join(lines))]
    if open_blockers:
        result_lines.append(_("When a blocker no longer applies, log an entry with its id in resolves."))
    return "\n".join(result_lines)


def _format_blockers(title: str, blockers: list[Entry]) -> list[str]:
    lines = [_truncate_line(f"- {entry.id} {entry.blocker_text}") for entry in blockers]
    if len(lines) > _MAX_BLOCKERS:
        lines[_MAX_BLOCKERS:] = ["- …"]
    return [title, *lines] if lines else []


def _handle_read(scope: Scope, arguments: ToolArguments) -> str:
    if "id" in arguments:
        entry = find_entry(scope, arguments["id"])
        return _format_results(scope, [_format_entry(entry, MAX_RESULT_LENGTH // 2)], 1)
    entry_filter = LogFilter(
        [arguments["type"]] if "type" in arguments else (),
        **{name: arguments.get(name) for name in ("since", "until", "plan", "task")},
        all_scopes=arguments.get("all", False),
        open_only=arguments.get("open", False),
    )
    limit = arguments.get("limit", _DEFAULT_LIMIT)
    return _format_results(scope, map(_format_entry, read_log(scope, entry_filter, limit + 1)), limit)


def _handle_search(scope: Scope, arguments: ToolArguments) -> str:
    limit, all_scopes = arguments.get("limit", _DEFAULT_LIMIT), arguments.get("all")
    hits = search_documents([scope.project if all_scopes else scope], arguments["query"], limit=limit + 1)
    hint = "" if hits or all_scopes else f"\n{_('Set all to search the whole project.')}"
    return _format_results(scope, map(_format_hit, hits), limit) + hint


def _format_results(scope: Scope, items: Iterable[str], limit: int) -> str:
    results: list[str] = []
    for item in items:
        if len(results) == limit or sum(map(len, results)) + len(item) > MAX_RESULT_LENGTH:
            notice = _("There is more. Narrow the request, or continue from the last time shown.")
            return fence_scope_data(scope, "\n".join(results or [item[:MAX_RESULT_LENGTH]])) + f"\n{notice}"
        results.append(item)
    return fence_scope_data(scope, "\n".join(results)) if results else _("Nothing was found.")


def _format_heading(entry: Entry, max_width: int = _MAX_FIELD_WIDTH) -> str:
    stream = f" ({entry.stream})" if entry.stream else ""
    return _truncate_line(f"{entry.time} {entry.id} {entry.type}{stream}: {entry.summary}", max_width)


def _format_entry(entry: Entry, max_width: int = _MAX_FIELD_WIDTH) -> str:
    details = {**entry.fields, "body": entry.body}
    lines = [
        f"  {_truncate_line(f'{name}: {_format_value(value)}', max_width)}"
        for name, value in details.items()
        if value and name not in ("session", "stream", "rollup_of", "old_commits")
    ]
    return "\n".join([_format_heading(entry, max_width), *lines])


def _format_hit(hit: SearchHit) -> str:
    if isinstance(hit.document, Entry):
        result = _format_entry(hit.document)
    else:
        stream = f" ({hit.document.stream})" if hit.document.stream else ""
        result = _truncate_line(f"{hit.time} {hit.document.id} plan{stream}: {hit.summary}")
    excerpt = flatten_text(hit.excerpt or "")
    return result if excerpt in result else f"{result}\n  {excerpt}"


def _format_value(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _truncate_line(line: str, max_width: int = _MAX_FIELD_WIDTH) -> str:
    return truncate_text(flatten_text(line[: 4 * max_width]), max_width)
