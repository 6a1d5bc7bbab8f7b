"""Resolution of the scope that the running command acts on."""

import click

from gitprojects.core.model.project_lookup import find_project_by_name, find_project_by_path, get_current_directory
from gitprojects.core.model.scope import Scope, get_current_scope
from gitprojects.core.request import open_request
from gitprojects.errors import UsageError
from gitprojects.i18n import _
lazy from gitprojects.core.projects.register import build_unregistered_error, ensure_registered


def resolve_requested_scope(ctx: click.Context | None = None, *, for_write: bool = False) -> Scope:
    """Return the requested scope, even if its project is unregistered. Most commands use `open_read_scope`."""
    flags = (ctx or click.get_current_context()).meta
    stream, no_stream = flags.get("scope.stream"), flags.get("scope.no_stream", False)
    if stream is not None and no_stream:
        raise UsageError(_("--stream and --no-stream exclude each other"), hint=_("give one of them"))
    if (name := flags.get("scope.project")) is not None:
        project = find_project_by_name(name)
    else:
        directory = get_current_directory()
        project = find_project_by_path(directory)
        if for_write:
            project = ensure_registered(project, directory)
    project.settings.apply_language()
    return get_current_scope(project, stream, no_stream)


def open_read_scope() -> Scope:
    """Return the requested scope of a registered project, after a catch-up."""
    scope = resolve_requested_scope()
    if not scope.project.is_registered:
        raise build_unregistered_error(scope.project)
    return enter_request(scope)


def open_write_scope() -> Scope:
    """Return the requested scope after a catch-up, registering its project if necessary."""
    return enter_request(resolve_requested_scope(for_write=True))


def enter_request(scope: Scope) -> Scope:
    """Keep a request open on `scope` until the running command ends."""
    request = open_request(scope)  # not `with_resource`, which imports `inspect`
    click.get_current_context().call_on_close(lambda: request.__exit__(None, None, None))
    return request.__enter__()
