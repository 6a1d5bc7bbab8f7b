"""Shell integration: changing the directory and selected stream of the user's shell, and running `-- CMD`.

The function that `shell-init` defines passes a file name, and afterwards reads three lines from that file as
plain data: the directory, the selection, and the target of `stream switch -`.
"""

import os
from contextlib import suppress

import click

from gitprojects import posix
from gitprojects.cli.commands.stream import SHELL_STATE_FILE
from gitprojects.core.model.project_lookup import find_registered_project
from gitprojects.core.model.scope import SELECTION_VARIABLE, Scope, get_current_scope
from gitprojects.errors import ProjectsError, translate_os_error
from gitprojects.git.run import build_environment
from gitprojects.i18n import _
from gitprojects.ui.command import Command

PREVIOUS_VARIABLE = "GIT_PROJECTS_PREVIOUS"
_COMMAND_LINE_KEY = "stream.command_line"


def is_integrated() -> bool:
    return bool(SHELL_STATE_FILE)


def enter_scope(directory: str, scope: Scope) -> None:
    """Tell the shell to change to `directory` and select `scope`."""
    if not is_integrated():
        return
    previous_address = os.environ.get(PREVIOUS_VARIABLE, "")
    with suppress(ProjectsError, OSError):  # the shell's directory may have been deleted
        project = scope.project if scope.project.current_checkout else find_registered_project(os.getcwd())
        if project and (address := get_current_scope(project).address) != scope.address:
            previous_address = address
    _write_shell_state(directory, scope.selection, previous_address)


def change_directory(directory: str) -> bool:
    """Tell the shell to change to `directory`, keeping its selection. Return whether it is integrated."""
    _write_shell_state(directory, os.environ.get(SELECTION_VARIABLE, ""), os.environ.get(PREVIOUS_VARIABLE, ""))
    return is_integrated()


def _write_shell_state(*lines: str) -> None:
    if SHELL_STATE_FILE and not any("\n" in line for line in lines):
        with open(SHELL_STATE_FILE, "wb") as file:
            file.write(os.fsencode("".join(f"{line}\n" for line in lines)))


class PassthroughCommand(Command):
    """A command that accepts `NAME -- CMD...`. An extra argument before `--` is an error, and is never run."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_COMMAND_LINE_KEY] = []
        if "--" in args:
            separator_index = args.index("--")
            options, trailing = args[:separator_index], args[separator_index + 1 :]
            # With no name yet, `--` has its usual meaning: what follows is not an option.
            if not isinstance(self.make_parser(ctx).parse_args(options[:])[0].get("name"), str):
                options, trailing = [*options, "--", *trailing[:1]], trailing[1:]
                if trailing[:1] != ["--"]:
                    options, trailing = options + trailing, []
                trailing = trailing[1:]
            args, ctx.meta[_COMMAND_LINE_KEY] = options, trailing
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- CMD...]"]


def get_passthrough_argv() -> list[str]:
    return list(click.get_current_context().meta[_COMMAND_LINE_KEY])


def exec_in_scope(scope: Scope, directory: str, argv: list[str]) -> None:
    env = build_environment({"PWD": directory, SELECTION_VARIABLE: scope.selection})
    try:
        posix.exec_command(argv, directory, env)
    except (OSError, ValueError) as error:
        reason = translate_os_error(error) if isinstance(error, OSError) else _("not a valid command")
        raise ProjectsError(
            _("cannot run '{command}': {reason}").format(command=argv[0], reason=reason),
            hint=_("'{name}' is still available in {path}").format(name=scope.id or scope.name, path=directory),
        ) from None
