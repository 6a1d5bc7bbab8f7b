"""Resolves the scope of an MCP call. The project is reopened for each call, because the server runs for days."""

import os
from typing import NamedTuple

from gitprojects.core.model.project_lookup import find_project_by_name, find_project_by_path
from gitprojects.core.model.scope import Scope, select_scope
from gitprojects.core.model.stream import find_stream_by_name
from gitprojects.core.projects.register import build_unregistered_error, ensure_registered
from gitprojects.core.sessions.registry import resolve_session
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _


class ScopeResolver(NamedTuple):
    """The server's working directory and its scope options."""

    directory: str
    project: str | None = None
    stream: str | None = None
    no_stream: bool = False

    def resolve_write_scope(self, session: str | None) -> Scope:
        return self._resolve_caller_scope(session, for_write=True)

    def resolve_read_scope(self, session: str | None, project: str | None, stream: str | None) -> Scope:
        """Return the scope that `project` and `stream` name; each defaults to that of the caller."""
        if project is not None:
            scope = Scope(find_project_by_name(project), None, session)
        else:
            scope = self._resolve_caller_scope(session)
        if not scope.project.is_registered:
            raise build_unregistered_error(scope.project)
        if stream is not None:
            return scope._replace(stream=find_stream_by_name(scope.project, stream))
        return scope

    def _resolve_caller_scope(self, session: str | None, *, for_write: bool = False) -> Scope:
        """Resolve by the options, else the owner of `session`, else `directory`. The project may be unregistered."""
        if self.project is not None:
            project = find_project_by_name(self.project)
        elif session and (owner := resolve_session(self.directory, session)[1]):
            if self.stream is None and not self.no_stream:
                return owner
            project = owner.project
        elif os.path.isdir(self.directory):
            project = find_project_by_path(self.directory)
            if for_write:
                project = ensure_registered(project, self.directory)
        else:
            raise ProjectsError(
                _("the directory in which this session started no longer exists"),
                hint=_("start the session again in the project's directory"),
            )
        # The session id in the environment is ignored: in Claude Code it is stale after /clear.
        return select_scope(project, self.stream, self.no_stream, session)
