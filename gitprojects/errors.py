"""Errors that a user can cause or fix. Frontends render them; other layers catch them only selectively."""

import errno
from contextvars import ContextVar
from typing import Self

from gitprojects.i18n import _
from gitprojects.text import escape_shell_word

_STREAM_COMMANDS = ("task", "plan", "log", "session", "search", "recap", "status")
_PROJECT_COMMANDS = (*_STREAM_COMMANDS, "stream", "doctor", "hooks", "sync", "board")

# Maps each scope option of the request to its shell text, such as `--stream auth`.
scope_options: ContextVar[frozendict[str, str]] = ContextVar("scope_options", default=frozendict())


def format_command(command: str, *values: str) -> str:
    """Return `git projects`, the scope options that apply to `command`, `command`, and the shell-quoted `values`."""
    name = command.partition(" ")[0]
    options = (
        text
        for option, text in scope_options.get().items()
        if name in (_PROJECT_COMMANDS if option == "--project" else _STREAM_COMMANDS)
    )
    return " ".join(("git projects", *options, command, *map(escape_shell_word, values)))


class CommandHint(str):
    """`template` with `{command}` and `fields` filled in. A frontend can substitute its own equivalent command."""

    template: str
    fields: dict[str, object]
    arguments: tuple[str, ...]  # the words after `git projects`, without scope options

    def __new__(cls, template: str, command: str, *values: str, **fields: object) -> Self:
        hint = super().__new__(cls, template.format(command=f"'{format_command(command, *values)}'", **fields))
        hint.template, hint.fields, hint.arguments = template, fields, (*command.split(), *values)
        return hint


class ProjectsError(Exception):
    """An expected error. The message follows git's style; `hint` states the next step."""

    exit_code = 1

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class UsageError(ProjectsError):
    """A malformed request, regardless of the project's state."""

    exit_code = 2


def convert_to_projects_error(error: ProjectsError | OSError) -> ProjectsError:
    """Return `error` as a `ProjectsError`, adding the path and a hint to an `OSError`."""
    if isinstance(error, ProjectsError):
        return error
    prefix = f"'{error.filename}': " if error.filename else ""
    return ProjectsError(
        prefix + translate_os_error(error),
        hint=_("check the path, its permissions and the free space, then run the command again"),
    )


def translate_os_error(error: OSError) -> str:
    """Return the translated message for `error.errno`, or `strerror`, which Python provides only in English."""
    return {
        errno.EACCES: _("Permission denied"),
        errno.ENOENT: _("No such file or directory"),
        errno.ENOSPC: _("No space left on device"),
        errno.EROFS: _("Read-only file system"),
        errno.EISDIR: _("Is a directory"),
        errno.ENOTDIR: _("Not a directory"),
        errno.ENAMETOOLONG: _("File name too long"),
    }.get(error.errno or 0, error.strerror or str(error))
