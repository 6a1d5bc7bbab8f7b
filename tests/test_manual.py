"""Help text, man pages, usage errors and the configuration reference."""

import re
from pathlib import Path

import click
import pytest

from gitprojects import manual
from gitprojects.app import application
from gitprojects.core.model import settings
from tests.tools import require_tool

REPOSITORY_ROOT = Path(__file__).parents[1]


def iter_contexts(ctx=None):
    ctx = ctx or click.Context(application, info_name="git projects", **application.context_settings)
    yield ctx
    if isinstance(ctx.command, click.Group):
        for name in ctx.command.list_commands(ctx):
            yield from iter_contexts(click.Context(ctx.command.get_command(ctx, name), ctx, name))


def test_man_pages_match_commands():
    shipped_pages = {path.name: path.read_text() for path in (REPOSITORY_ROOT / "man").iterdir()}
    assert shipped_pages == manual.render_man_pages(), "run: python -m gitprojects.manual"


def test_man_pages_pass_mandoc_lint(sandbox):
    pages = sorted((REPOSITORY_ROOT / "man").iterdir())
    result = sandbox.create_directory(".").run(require_tool("mandoc"), "-T", "lint", *pages, code=None)
    assert result.stdout + result.stderr == ""


def test_every_command_has_help_and_example():
    for ctx in iter_contexts():
        text = ctx.get_help()
        assert "--help" in text and "-h" in ctx.help_option_names
        assert "Example" in text
        assert f" {ctx.command_path.split()[-1]}" in text.partition("Example")[2], ctx.command_path
        assert ctx.command.help
        assert not re.search(r"[a-z]\.\.\.$", text, re.MULTILINE), "a command summary is truncated"
        for option in ctx.command.params:
            assert not isinstance(option, click.Option) or option.help, (ctx.command_path, option)


@pytest.mark.parametrize("arguments", [["-h"], ["help"], ["help", "log"], ["stream", "new", "-h"]])
def test_help_is_available_through_git(sandbox, arguments):
    assert sandbox.create_directory(".").run_projects(*arguments).stdout.startswith("Usage: git projects")


def test_usage_error_exits_2_with_hint(sandbox):
    directory = sandbox.create_directory(".")
    assert directory.run_expecting_error("stauts", code=2) == (
        "error: 'stauts' is not a command; did you mean 'status'?\nhint: see 'git projects -h'\n"
    )
    assert directory.run_expecting_error("log", "add", code=2).startswith(
        "error: missing argument 'TYPE'; choose from: start, progress, "
    )
    assert "'-1' is not an integer from 0" in directory.run_expecting_error("log", "-n-1", code=2)


def test_options_are_consistent_across_commands():
    short_options = {"--all": ["-a"], "--dry-run": ["-n"], "--yes": ["-y"]}
    for ctx in iter_contexts():
        options = {option.opts[-1]: option.opts[:-1] for option in ctx.command.params}
        for name in options.keys() & short_options.keys():
            assert options[name] == short_options[name], ctx.command_path
        if ctx.info_name in ("list", "show", "status"):
            assert "--json" in options, ctx.command_path


def test_every_setting_is_documented_with_default():
    page = (REPOSITORY_ROOT / "docs/configuration.md").read_text()
    for setting in settings.ALL_SETTINGS:
        default = f"`{setting.default}`" if setting.default else "none"
        assert f"| `{setting.key}` | {default} |" in page
