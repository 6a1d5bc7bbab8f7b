"""Click's usage errors, in git's style and the user's language."""

import os
from typing import Any

import click

from gitprojects.i18n import _
from gitprojects.text import flatten_text


class TranslatedChoice(click.Choice[str]):
    """A choice that translates its error, since click's exception does not carry the invalid value."""

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        choices = ", ".join(map(repr, self.choices))
        return _("{name} is not one of {choices}").format(name=repr(value), choices=choices)


class DirectoryPath(click.Path):
    """A path type that translates the error for a regular file."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if os.path.isfile(value):
            self.fail(_("Directory {name} is a file").format(name=repr(value)), param, ctx)
        return super().convert(value, param, ctx)


def describe_usage_error(error: click.ClickException) -> str:
    """Return the message for `error` as one line without a final period."""
    match error:
        case click.MissingParameter(param=click.Parameter() as parameter):
            is_option = isinstance(parameter, click.Option)
            template = _("missing option {name}") if is_option else _("missing argument {name}")
            message = template.format(name=parameter.get_error_hint(error.ctx))
            if isinstance(parameter.type, click.Choice):
                choices = ", ".join(parameter.type.choices)
                message = _("{problem}; choose from: {choices}").format(problem=message, choices=choices)
        case click.BadParameter(param=click.Parameter() as parameter):
            name = parameter.get_error_hint(error.ctx)
            message = _("invalid value for {name}: {problem}").format(name=name, problem=error.message)
        case click.NoSuchOption():
            problem = _("no such option {name}").format(name=repr(error.option_name))
            message = _add_suggestions(problem, error.possibilities)
        case click.NoSuchCommand():
            problem = _("no such command {name}").format(name=repr(error.command_name))
            message = _add_suggestions(problem, error.possibilities)
        case _:
            message = error.format_message()
            message = message[:1].lower() + message[1:]
    return flatten_text(message).removesuffix(".")


def _add_suggestions(problem: str, possibilities: list[str] | None) -> str:
    names = ", ".join(map(repr, sorted(possibilities or ())))
    if possibilities and len(possibilities) > 1:
        template = _("{problem}. (Did you mean one of: {choices}?)")
        return template.format(problem=problem, choices=names)
    template = _("{problem}; did you mean {name}?") if names else "{problem}"
    return template.format(problem=problem, name=names)
