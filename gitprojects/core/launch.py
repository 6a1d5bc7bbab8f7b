"""Starting or resuming a host in the directory of the scope that owns the session."""

import os
from typing import NamedTuple
lazy from shutil import which

from gitprojects.core.model.scope import SELECTION_VARIABLE, SESSION_VARIABLES, Scope
from gitprojects.core.sessions.event import HOSTS, LAUNCH_VARIABLE
from gitprojects.core.sessions.registry import find_session_by_prefix, list_sessions, load_session
from gitprojects.core.streams.workspace import ensure_stream_directory
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.files import is_within
from gitprojects.git.run import build_environment
from gitprojects.i18n import _

_RESUME_ARGUMENTS = frozendict({"claude": "--resume", "codex": "resume", "opencode": "--session"})


class LaunchSpec(NamedTuple):
    """A process for the frontend to exec, or to run while the frontend is suspended."""

    command: list[str]
    directory: str
    env: dict[str, str]


def list_installed_hosts() -> list[str]:
    return [host for host in HOSTS if which(host)]


def prepare_new_session(scope: Scope, host: str | None = None, host_arguments: tuple[str, ...] = ()) -> LaunchSpec:
    """Return the spec that starts `host` with `host_arguments` in `scope`. Create a pending worktree first."""
    host = host or _select_default_host(scope)
    program = _find_host_executable(host)
    return _build_launch_spec(scope, host, [program, *host_arguments], _ensure_scope_directory(scope))


def prepare_resumed_session(
    scope: Scope, id_prefix: str | None = None, host_arguments: tuple[str, ...] = ()
) -> LaunchSpec:
    """Return the spec that resumes the project's session `id_prefix`, or by default the latest one of `scope`."""
    id_prefix = _get_latest_session_id(scope) if id_prefix is None else id_prefix
    owner = find_session_by_prefix(scope.project, id_prefix)
    session = load_session(owner, owner.session or id_prefix)
    if session.stream and not owner.stream:
        message = _("the session's stream '{stream}' has been deleted").format(stream=session.stream)
        raise ProjectsError(message, hint=CommandHint(_("start another with {command}"), "session new"))
    program, directory = _find_host_executable(session.host), _ensure_scope_directory(owner)
    # Hosts index a conversation by the exact directory in which it started.
    start_directory = session.directory or directory
    if os.path.isdir(start_directory) and (not owner.stream or is_within(start_directory, directory)):
        directory = start_directory
    command = [program, _RESUME_ARGUMENTS[session.host], session.id, *host_arguments]
    return _build_launch_spec(owner, session.host, command, directory)


def prepare_shell(scope: Scope) -> LaunchSpec:
    """Return the spec that starts the user's shell with the directory and selection that a host would get."""
    return _build_launch_spec(scope, "", [os.environ.get("SHELL") or "sh"], _ensure_scope_directory(scope))


def _get_latest_session_id(scope: Scope) -> str:
    if not (sessions := list_sessions(scope)):
        message = _("'{name}' has no session yet").format(name=scope.name)
        raise ProjectsError(message, hint=CommandHint(_("start one with {command}"), "session new"))
    # A host does not save a conversation that never received a prompt.
    return next((s for s in sessions if s.last_prompt or s.last_activity), sessions[0]).id


def _select_default_host(scope: Scope) -> str:
    installed_hosts = list_installed_hosts()
    recent_hosts = [s.host for owner in (scope, Scope(scope.project)) for s in list_sessions(owner, 1)]
    if choices := [host for host in recent_hosts if host in installed_hosts][:1] or installed_hosts:
        if len(choices) == 1:
            return choices[0]
        message = _("several hosts are installed: {choices}").format(choices=", ".join(choices))
        raise UsageError(message, hint=CommandHint(_("name one, as in {command}"), f"session new {choices[0]}"))
    raise ProjectsError(_("no agent host is on PATH"), hint=_("install one of {hosts}").format(hosts=", ".join(HOSTS)))


def _find_host_executable(host: str) -> str:
    if host not in HOSTS:
        message = _("'{host}' is not an agent host").format(host=host)
        raise UsageError(message, hint=_("use {hosts}").format(hosts=", ".join(HOSTS)))
    if not (path := which(host)):
        raise ProjectsError(_("'{host}' is not on PATH").format(host=host), hint=_("install it, or name another host"))
    return os.path.abspath(path)


def _ensure_scope_directory(scope: Scope) -> str:
    if scope.stream:
        return ensure_stream_directory(scope.project, scope.stream)
    return scope.directory or scope.project.require_root()


def _build_launch_spec(scope: Scope, host: str, command: list[str], directory: str) -> LaunchSpec:
    excluded_variables = (*SESSION_VARIABLES, SELECTION_VARIABLE, LAUNCH_VARIABLE)
    env = {key: value for key, value in build_environment().items() if key not in excluded_variables}
    env["PWD"] = directory
    if scope.selection:
        env[SELECTION_VARIABLE] = scope.selection
        if host == "codex":
            env[LAUNCH_VARIABLE] = env[SELECTION_VARIABLE]
            command = [command[0], "--no-daemon", *command[1:]]
    return LaunchSpec(command, directory, env)
