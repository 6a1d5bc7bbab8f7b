"""Man page generation from the commands. `python -m gitprojects.manual` writes the pages to man/."""

import os
from collections.abc import Iterable, Iterator
from inspect import cleandoc
from textwrap import wrap

import click

from gitprojects import __version__
from gitprojects.app import PROGRAM, application
from gitprojects.core.model import settings
from gitprojects.ui.command import Command, Group

_DATE = "2027-01-04"
_ENVIRONMENT = {
    "GIT_PROJECTS_HOME": "Where all projects are stored, in place of the user's data directory.",
    "GIT_PROJECTS_STREAM": "The shared stream that 'stream switch' selected in this terminal.",
    "GIT_PROJECTS_NOW": "An ISO 8601 time to use as the current time, for tests and scripts.",
    "NO_COLOR": "Turns colour off.",
}
_EXIT_STATUS = {"0": "Success.", "1": "An error; the message names the cause.", "2": "Invalid usage."}


def render_man_pages() -> dict[str, str]:
    """Return the roff source of each page, by file name."""
    root = click.Context(application, info_name=PROGRAM, **application.context_settings)
    sections = application.group_by_section(root)
    groups = [c for commands in sections.values() for c in commands if isinstance(c, Group)]
    pages = {"git-projects": _render_main_page(root, sections, groups)}
    pages |= {f"git-projects-{group.name}": _render_group_page(_create_context(group, root)) for group in groups}
    return {f"{name}.1": "\n".join(lines) + "\n" for name, lines in pages.items()}


def _render_main_page(root: click.Context, sections: dict[str, list[Command]], groups: list[Group]) -> Iterator[str]:
    yield from _render_header(root)
    yield ".SH COMMANDS"
    for section, commands in sections.items():
        yield f".SS {section}"
        for command in commands:
            yield from _render_command(_create_context(command, root))
    yield ".SH CONFIGURATION"
    yield from _render_definitions(
        (setting.key, f"{setting.description} Default: {setting.default or 'none'}.")
        for setting in settings.ALL_SETTINGS
    )
    yield ".SH ENVIRONMENT"
    yield from _render_definitions(_ENVIRONMENT.items())
    yield ".SH EXIT STATUS"
    yield from _render_definitions(_EXIT_STATUS.items())
    yield from _render_see_also(["git", *sorted(f"git-projects-{g.name}" for g in groups), "git-worktree"])


def _render_group_page(ctx: click.Context) -> Iterator[str]:
    yield from _render_header(ctx)
    yield ".SH COMMANDS"
    for child in _list_subcommands(ctx):
        yield from _render_command(child)
    yield from _render_see_also(["git-projects"])


def _render_header(ctx: click.Context) -> Iterator[str]:
    name = ctx.command_path.replace(" ", "-")
    summary = ctx.command.get_short_help_str(200).removesuffix(".")
    yield f'.TH {name.upper()} 1 {_DATE} "gitprojects {__version__}" "Git Projects Manual"'
    yield from (".nh", ".ad l", ".SH NAME", _wrap_paragraph(f"{name} - {summary[0].lower()}{summary[1:]}"))
    yield from (".SH SYNOPSIS", _render_usage(ctx), ".SH DESCRIPTION")
    yield from _render_paragraphs(ctx.command, ".PP")
    yield from _render_examples(ctx.command)
    if options := _render_options(ctx):
        yield from (".SH OPTIONS", *options)


def _render_command(ctx: click.Context) -> Iterator[str]:
    yield from (".TP", _render_usage(ctx))
    if children := _list_subcommands(ctx):
        names = ", ".join(child.info_name or "" for child in children)
        page = _escape_roff(ctx.command_path.replace(" ", "-"))
        yield _wrap_paragraph(f"{ctx.command.get_short_help_str(200)} Commands: {names}.")
        yield f"See \\fB{page}\\fR(1)."
        return
    yield from _render_paragraphs(ctx.command, ".IP")
    yield from (".RS", *_render_options(ctx), *_render_examples(ctx.command), ".RE")


def _create_context(command: click.Command, parent: click.Context) -> click.Context:
    return click.Context(command, parent, command.name)


def _list_subcommands(ctx: click.Context) -> list[click.Context]:
    commands = ctx.command.commands.values() if isinstance(ctx.command, Group) else ()
    return [_create_context(command, ctx) for command in commands if not command.hidden]


def _render_usage(ctx: click.Context) -> str:
    pieces = " ".join(ctx.command.collect_usage_pieces(ctx))
    return f"\\fB{_escape_roff(ctx.command_path)}\\fR {_escape_roff(pieces)}"


def _render_options(ctx: click.Context) -> list[str]:
    options = (param for param in ctx.command.params if isinstance(param, click.Option))
    return list(_render_definitions(filter(None, (option.get_help_record(ctx) for option in options))))


def _render_paragraphs(command: click.Command, separator: str) -> Iterator[str]:
    for index, paragraph in enumerate(cleandoc(command.help or "").split("\n\n")):
        if index:
            yield separator
        if paragraph.startswith("\b"):  # click's marker for text that must not be wrapped
            yield from (".nf", *map(_escape_roff, paragraph.split("\n")[1:]), ".fi")
        else:
            yield _wrap_paragraph(paragraph)


def _render_examples(command: click.Command) -> Iterator[str]:
    assert isinstance(command, Command)
    examples = (_escape_roff(f"$ {PROGRAM} {example}".rstrip()) for example in command.examples)
    yield from (".IP", ".nf", *examples, ".fi")


def _render_definitions(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    for term, description in pairs:
        yield from (".TP", f"\\fB{_escape_roff(term)}\\fR", _wrap_paragraph(description))


def _render_see_also(names: list[str]) -> Iterator[str]:
    yield ".SH SEE ALSO"
    yield ",\n".join(f"\\fB{_escape_roff(name)}\\fR(1)" for name in names)


def _wrap_paragraph(text: str) -> str:
    # Short enough that a line stays under mandoc's 80 bytes once it is escaped.
    lines = wrap(" ".join(text.split()), 56, break_on_hyphens=False, break_long_words=False)
    return "\n".join(map(_escape_roff, lines))


def _escape_roff(text: str) -> str:
    text = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")
    text = "".join(c if c.isascii() else f"\\[u{ord(c):04X}]" for c in text)
    return f"\\&{text}" if text.startswith(".") else text


if __name__ == "__main__":
    for file_name, content in render_man_pages().items():
        with open(os.path.join("man", file_name), "w", encoding="utf-8") as page_file:
            page_file.write(content)
