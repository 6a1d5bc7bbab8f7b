"""The scopes that `search` and `report` cover: by default the entire project, even from a stream."""

from collections.abc import Iterator

import click

from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import iter_projects
from gitprojects.core.model.scope import Scope
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.ui.context import open_read_scope


def iter_requested_scopes(all_projects: bool) -> Iterator[Project | Scope]:
    flags = click.get_current_context().meta.keys()
    is_narrowed = bool(flags & {"scope.stream", "scope.no_stream"})
    if not all_projects:
        scope = open_read_scope()
        yield scope if is_narrowed else scope.project
        return
    if is_narrowed or "scope.project" in flags:
        raise UsageError(_("--all-projects excludes --project, --stream and --no-stream"), hint=_("give one of them"))
    for project in iter_projects():
        run_catch_up(project)
        yield project
