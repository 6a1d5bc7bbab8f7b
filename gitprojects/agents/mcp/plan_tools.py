"""The `plan_*` MCP tools."""

from gitprojects.agents.mcp.formatting import MAX_RESULT_LENGTH, fence_scope_data
from gitprojects.agents.mcp.tool import (
    McpTool,
    ToolArguments,
    build_boolean_schema,
    build_enum_schema,
    build_integer_schema,
    build_scope_parameters,
    build_string_schema,
    build_value_error,
)
from gitprojects.core.model.plan import PLAN_STATUSES, Plan, find_plan, get_current_plan, list_plans, read_plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.plans.edit import archive_plan, create_plan, select_plan, update_plan
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.text import flatten_text, truncate_text

_MAX_PARTS = 1000
_MAX_PLANS = 100


def list_plan_tools() -> list[McpTool]:
    plan_schema = build_string_schema(_("Its id or title. Default: the current plan"))
    body_schema = build_string_schema(_("In Markdown"))
    select_schema = build_boolean_schema(_("Make it the current plan"))
    action_schema = build_enum_schema(("show", "set", "clear"))
    part_schema = build_integer_schema(_("Of a long plan"), _MAX_PARTS)
    return [
        McpTool(
            "plan_create",
            _("Save a plan that the user has approved. A plan is the route, not a checklist."),
            _handle_create,
            {"title": build_string_schema(), "body": body_schema, "select": select_schema},
            required=("title", "body"),
            is_mutating=True,
        ),
        McpTool(
            "plan_current",
            _("Show, set or clear the current plan."),
            _handle_current,
            {"action": action_schema, "plan": build_string_schema(), **build_scope_parameters()},
            is_mutating=lambda arguments: _get_action(arguments) != "show",
        ),
        McpTool(
            "plan_list",
            _("List the plans."),
            _handle_list,
            {"status": build_enum_schema((*PLAN_STATUSES, "all"), _("Default: active")), **build_scope_parameters()},
        ),
        McpTool(
            "plan_read",
            _("Read a plan and its version."),
            _handle_read,
            {"plan": plan_schema, "part": part_schema, **build_scope_parameters()},
        ),
        McpTool(
            "plan_update",
            _("Replace a plan's body or title when the approach changes, never to mark progress."),
            _handle_update,
            {
                "plan": plan_schema,
                "reason": build_string_schema(),
                "body": body_schema,
                "title": build_string_schema(),
                "version": build_string_schema(_("From plan_read; guards against overwriting a newer one")),
            },
            required=("reason",),
            is_mutating=True,
        ),
        McpTool(
            "plan_archive",
            _("Archive a plan that is finished or abandoned."),
            _handle_archive,
            {"plan": plan_schema, "result": build_string_schema(_("How it ended"))},
            is_mutating=True,
        ),
    ]


def _handle_create(scope: Scope, arguments: ToolArguments) -> str:
    plan = create_plan(scope, arguments["title"], arguments["body"], select=arguments.get("select", False))
    return _format_result(_("Saved."), scope, plan)


def _get_action(arguments: ToolArguments) -> str:
    return str(arguments.get("action", "set" if "plan" in arguments else "show"))


def _handle_current(scope: Scope, arguments: ToolArguments) -> str:
    action = _get_action(arguments)
    if action == "set" and "plan" not in arguments:
        raise UsageError(_("set needs a plan"), hint=_("specify its id, which plan_list shows"))
    if action == "show":
        plan = get_current_plan(scope)
    else:
        plan = select_plan(scope, arguments["plan"] if action == "set" else None)
    return fence_scope_data(scope, _format_heading(plan)) if plan else _("No plan is current.")


def _handle_list(scope: Scope, arguments: ToolArguments) -> str:
    status = arguments.get("status", "active")
    plans = list_plans(scope, PLAN_STATUSES if status == "all" else (status,))
    if not plans:
        return _("Nothing was found.")
    result = fence_scope_data(scope, "\n".join(map(_format_heading, plans[:_MAX_PLANS])))
    truncation_notice = _("There are more; worklog_search finds them.")
    return f"{result}\n{truncation_notice}" if len(plans) > _MAX_PLANS else result


def _handle_read(scope: Scope, arguments: ToolArguments) -> str:
    plan = find_plan(scope, arguments.get("plan"))
    body, version = read_plan(scope, plan)
    part, part_count = arguments.get("part", 1), max(1, -(-len(body) // MAX_RESULT_LENGTH))
    if part > part_count:
        raise build_value_error(_("the plan has no part {part}").format(part=part), f"1..{part_count}")
    chunk = body[(part - 1) * MAX_RESULT_LENGTH : part * MAX_RESULT_LENGTH]
    result = fence_scope_data(scope, f"{_format_heading(plan)}\nversion: {version}\n\n{chunk}")
    if part_count > 1:
        notice = _("This is part {part} of {parts}. Read them all before you update the plan.")
        result += "\n" + notice.format(part=part, parts=part_count)
    return result


def _handle_update(scope: Scope, arguments: ToolArguments) -> str:
    name, body, title, version = map(arguments.get, ("plan", "body", "title", "version"))
    plan = update_plan(scope, name, reason=arguments["reason"], body=body, title=title, version=version)
    return _format_result(_("Saved."), scope, plan)


def _handle_archive(scope: Scope, arguments: ToolArguments) -> str:
    plan = archive_plan(scope, arguments.get("plan"), arguments.get("result"))
    return _format_result(_("Archived."), scope, plan)


def _format_result(message: str, scope: Scope, plan: Plan) -> str:
    return f"{message}\n{fence_scope_data(scope, _format_heading(plan))}"


def _format_heading(plan: Plan) -> str:
    status = "current" if plan.is_current else plan.status
    return f"{plan.id} ({status}): {truncate_text(flatten_text(plan.title), 120)}"
