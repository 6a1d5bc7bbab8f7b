"""The views for OpenCode's command palette. The plugin only renders them.

A request is `{view, directory, session}`, with an optional `project`, `stream` and `plan`. The response is an action,
or has a `title` and either `text` or `options`. An option has a `title`, a `description` and an action: `open` (keys
for the next request), `resume` (a session id) or `start` (the `directory` and `metadata` of a new session).
"""

import os
from collections.abc import Callable, Mapping
from typing import Any

from gitprojects.agents.adapters.payload import get_string
from gitprojects.agents.context import build_start_context
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.clock import format_iso
from gitprojects.core.model.labels import format_relative_time, translate_entry_type, translate_state
from gitprojects.core.model.plan import PLAN_STATUSES, find_plan, list_plans, read_plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.settings import read_settings
from gitprojects.core.model.stream import list_streams
from gitprojects.core.projects.overview import list_project_overviews
from gitprojects.core.request import open_request
from gitprojects.core.sessions.registry import list_sessions
from gitprojects.core.streams.order import sort_streams
from gitprojects.core.streams.workspace import ensure_stream_directory
from gitprojects.core.worklog.read import list_latest_entries
from gitprojects.errors import ProjectsError, UsageError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.text import escape_controls, flatten_text, measure_width, pad_text

PaletteView = dict[str, Any]

_MAX_ENTRIES, _MAX_SESSIONS = 100, 50


def build_static_labels() -> PaletteView:
    """Build the labels that are embedded in the plugin, for use before a request or after a failed one."""
    commands = [
        ("projects", _("Open projects"), "projects"),
        ("streams", _("Open streams"), "streams"),
        ("sessions", _("Open this scope's sessions"), "stream-sessions"),
        ("new session", _("New session in this scope"), "stream-new-session"),
        ("worklog", _("Show the worklog"), "worklog"),
        ("context", _("Show the agent's context"), "project-context"),
        ("plans", _("Open plans"), "plans"),
        ("plan", _("Show the current plan"), "current-plan"),
    ]
    labels = {"project": _("Project"), "stream": _("Stream"), "session": _("Session"), "directory": _("Directory")}
    label_width = max(map(measure_width, labels.values()))
    return {
        "heading": _("Projects"),
        "commands": commands,
        **{key: pad_text(label, label_width) for key, label in labels.items()},
        "noResponse": _("git projects did not respond; try 'git projects doctor'"),
        "noSession": _("OpenCode could not start the session"),
    }


def build_palette_view(request: Mapping[str, Any]) -> PaletteView:
    name, session, project, stream, plan = (
        get_string(request, key) or None for key in ("view", "session", "project", "stream", "plan")
    )
    directory = get_string(request, "directory")
    try:
        # Applies until the project's settings are loaded. The session's directory may have been deleted.
        read_settings(directory if os.path.isdir(directory) else "/").apply_language()
        if name == "projects":
            return _build_projects_view()
        scope = ScopeResolver(directory).resolve_read_scope(session, project, stream)
        with open_request(scope, report_missed_ticks=False):
            if name == "plan":
                return _build_plan_view(scope, plan)
            if name not in _VIEW_BUILDERS:
                hint = _("run 'git projects agent install opencode'")
                raise UsageError(_("'{name}' is not a view").format(name=name), hint=hint)
            return _VIEW_BUILDERS[name](scope)
    except (ProjectsError, OSError) as error:
        projects_error = convert_to_projects_error(error)
        return _build_text_view("git projects", "\n".join(filter(None, (str(projects_error), projects_error.hint))))


def _build_projects_view() -> PaletteView:
    projects = [overview.project for overview in list_project_overviews(stream_limit=0)]
    options = [_build_option(p.name, p.root, _build_link("streams", Scope(p))) for p in projects]
    return _build_menu_view(_("Projects"), options)


def _build_streams_view(scope: Scope) -> PaletteView:
    project = scope.project
    options = [_build_option(project.name, _("the project"), _build_link("scope", Scope(project)))]
    for stream in sort_streams(project, (stream for stream in list_streams(project) if stream.is_active)):
        link = _build_link("scope", Scope(project, stream))
        options.append(_build_option(stream.name, stream.purpose or stream.branch, link))
    return _build_menu_view(_("Streams of {name}").format(name=project.name), options)


def _build_scope_view(scope: Scope) -> PaletteView:
    titles = {
        "sessions": _("Sessions"),
        "new session": _("New session"),
        "worklog": _("Worklog"),
        "context": _("Context"),
        "plans": _("Plans"),
    }
    options = [_build_option(title, None, _build_link(view, scope)) for view, title in titles.items()]
    return _build_menu_view(scope.name, options)


def _build_sessions_view(scope: Scope) -> PaletteView:
    options = []
    for session in list_sessions(scope, _MAX_SESSIONS):
        if session.host == "opencode":
            description = f"{translate_state(session.state)} · {format_relative_time(format_iso(session.last_event))}"
            options.append(_build_option(session.id, description, {"resume": session.id}))
    options.append(_build_option(_("New session"), None, _build_link("new session", scope)))
    return _build_menu_view(_("Sessions of {name}").format(name=scope.name), options)


def _build_new_session_action(scope: Scope) -> PaletteView:
    project, stream = scope.project, scope.stream
    directory = ensure_stream_directory(project, stream) if stream else project.require_root()
    selection = scope.address if stream else ""
    return {"start": {"directory": directory, "metadata": {"gitProjectsStream": selection}}}


def _build_worklog_view(scope: Scope) -> PaletteView:
    entries = list_latest_entries(scope, _MAX_ENTRIES)
    lines = (f"{format_relative_time(e.time)} · {translate_entry_type(e.type)} · {e.summary}" for e in entries)
    title = _("Worklog of {name}").format(name=scope.name)
    return _build_text_view(title, "\n".join(map(flatten_text, lines)) or _("Nothing has been logged here yet."))


def _build_context_view(scope: Scope) -> PaletteView:
    return _build_text_view(_("Context of {name}").format(name=scope.name), build_start_context(scope))


def _build_plans_view(scope: Scope) -> PaletteView:
    status_labels = {"active": _("active"), "archived": _("archived")}
    options = []
    for plan in list_plans(scope, PLAN_STATUSES):
        description = _("current") if plan.is_current else status_labels[plan.status]
        options.append(_build_option(plan.title, description, _build_link("plan", scope, plan=plan.id)))
    return _build_menu_view(_("Plans of {name}").format(name=scope.name), options)


def _build_plan_view(scope: Scope, name: str | None) -> PaletteView:
    plan = find_plan(scope, name)
    return _build_text_view(plan.title, read_plan(scope, plan).body)


_VIEW_BUILDERS: frozendict[str | None, Callable[[Scope], PaletteView]] = frozendict(
    {
        "streams": _build_streams_view,
        "scope": _build_scope_view,
        "sessions": _build_sessions_view,
        "new session": _build_new_session_action,
        "worklog": _build_worklog_view,
        "context": _build_context_view,
        "plans": _build_plans_view,
    }
)


def _build_link(view: str, scope: Scope, **extra_keys: str) -> PaletteView:
    return {"open": {"view": view, "project": scope.project.id, "stream": scope.id, **extra_keys}}


def _build_option(title: str, description: str | None, action: PaletteView) -> PaletteView:
    return {"title": flatten_text(title), "description": flatten_text(description or ""), **action}


def _build_menu_view(title: str, options: list[PaletteView]) -> PaletteView:
    if not options:
        return _build_text_view(title, _("None yet."))
    return {"title": flatten_text(title), "options": options}


def _build_text_view(title: str, text: str) -> PaletteView:
    return {"title": flatten_text(title), "text": escape_controls(text)}
