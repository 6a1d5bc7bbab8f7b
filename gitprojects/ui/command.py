"""Command classes and options shared by all commands: examples, scope options, `--json` and `--yes`."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import click

from gitprojects.errors import scope_options
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word
from gitprojects.ui.completion import complete_projects, complete_streams

# The headings of `git projects -h`, in order.
SECTION_START, SECTION_STREAMS, SECTION_RECORDS, SECTION_AGENTS, SECTION_SETUP = HELP_SECTIONS = (
    "Start and look around",
    "Work in streams",
    "Remember",
    "Connect coding agents",
    "Setup, sync and repair",
)


class Option(click.Option):
    """An option with a single-line `help`. Click would import `inspect` to dedent it, which slows every command."""

    def __init__(self, *args: Any, help: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.help = help


option = partial(click.option, cls=Option)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = option("-y", "--yes", is_flag=True, help="Do not ask.")


class Command(click.Command):
    """A command with `examples` (arguments after `git projects`) and, if `scoped`, the scope options."""

    allow_extra_args = True  # `check_remaining_arguments` rejects them with a translated message

    def __init__(
        self, *args: Any, examples: Sequence[str], help_section: str | None = None, scoped: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples
        self.help_section = help_section
        if scoped:
            self.params.extend(_build_scope_options(hidden=self.name != "projects"))

    def get_help_option(self, ctx: click.Context) -> Option:
        return HELP_OPTION

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        """Translate `BadOptionUsage`, whose cause depends on whether the option is a flag."""
        try:
            return super().make_context(*args, **kwargs)
        except click.BadOptionUsage as error:
            if any(isinstance(p, click.Option) and error.option_name in p.opts and not p.is_flag for p in self.params):
                template = _("option {name} requires an argument")
            else:
                template = _("option {name} does not take a value")
            raise click.UsageError(template.format(name=repr(error.option_name)), error.ctx) from error

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        remaining = super().parse_args(ctx, args)
        if not ctx.resilient_parsing:
            self.check_remaining_arguments(ctx, remaining)
        return remaining

    def check_remaining_arguments(self, ctx: click.Context, remaining: list[str]) -> None:
        name = f"({' '.join(remaining)})"
        if len(remaining) > 1:
            ctx.fail(_("got unexpected extra arguments {name}").format(name=name))
        if remaining:
            ctx.fail(_("got unexpected extra argument {name}").format(name=name))

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if len(self.examples) > 1 else "Example"):
            for example in self.examples:
                formatter.write(f"  git projects {example}".rstrip() + "\n")
        super().format_epilog(ctx, formatter)


class Group(click.Group, Command):
    """A command group. With this base order, `Command.parse_args` runs before click consumes the subcommand."""

    command_class = Command

    def check_remaining_arguments(self, ctx: click.Context, remaining: list[str]) -> None:
        if not remaining and not self.invoke_without_command:
            ctx.fail(_("missing command"))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Below the root, default to the `list` subcommand if `args` is empty, like `git branch` and `git remote`."""
        defaults_to_list = not args and ctx.parent and "list" in self.commands and not ctx.resilient_parsing
        return super().parse_args(ctx, ["list"] if defaults_to_list else args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names in definition order, which follows the workflow."""
        return list(self.commands)


class CountType(click.ParamType[int]):
    """An integer parameter type. Unlike `click.IntRange`, it adds no range to the help text."""

    name = "n"
    MAXIMUM = 10**9

    def __init__(self, minimum: int = 1) -> None:
        self.minimum = minimum

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = str(value)
        if not (text.isdecimal() and len(text) < 20 and self.minimum <= int(text) <= self.MAXIMUM):
            template = _("'{text}' is not an integer from {minimum} to {maximum:,}")
            self.fail(template.format(text=text, minimum=self.minimum, maximum=self.MAXIMUM))
        return int(text)


def build_print_option(names: list[str], help_text: str, get_text: Callable[[click.Context], str]) -> Option:
    """Return a flag that prints `get_text(ctx)` and exits. Click's own such flags import `gettext` and `locale`."""

    def print_text(ctx: click.Context, param: click.Parameter, value: bool) -> None:
        if value and not ctx.resilient_parsing:
            click.echo(get_text(ctx))
            ctx.exit()

    return Option(names, is_flag=True, is_eager=True, expose_value=False, callback=print_text, help=help_text)


HELP_OPTION = build_print_option(["-h", "--help"], "Show this message and exit.", click.Context.get_help)


@cache
def _build_scope_options(*, hidden: bool) -> list[Option]:
    """Return the scope options. Only the root help lists them, but they also work after a subcommand."""

    def store_value(ctx: click.Context, param: click.Parameter, value: Any) -> None:
        if value is not None and value is not False:
            ctx.meta[f"scope.{param.name}"] = value
            name = param.opts[0]
            text = name if value is True else f"{name} {escape_shell_word(value)}"
            scope_options.set(scope_options.get() | {name: text})

    common_kwargs: dict[str, Any] = {"expose_value": False, "callback": store_value, "hidden": hidden}
    return [
        Option(
            ["--project"],
            metavar="NAME",
            help="Act on this project, from anywhere.",
            shell_complete=complete_projects,
            **common_kwargs,
        ),
        Option(
            ["--stream"], metavar="NAME", help="Act on this stream.", shell_complete=complete_streams, **common_kwargs
        ),
        Option(["--no-stream"], is_flag=True, help="Act on the project, even in a stream.", **common_kwargs),
    ]


def all_option[F: Callable[..., Any]](name: str, help_text: str) -> Callable[[F], F]:
    return option("-a", "--all", name, is_flag=True, help=help_text)
