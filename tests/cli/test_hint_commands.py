"""Commands in hints come from `format_command`, which adds the request's scope options."""

import ast
import re
from contextvars import copy_context

import pytest

from gitprojects.errors import CommandHint, format_command, scope_options
from tests.translations import PACKAGE_ROOT

ALL_OPTIONS = frozendict({"--project": "--project shop", "--stream": "--stream auth"})


def call_with_scope_options(function, *arguments):
    context = copy_context()
    context.run(scope_options.set, ALL_OPTIONS)
    return context.run(function, *arguments)


def iter_hint_expressions(tree):
    for node in ast.walk(tree):
        match node:
            case (
                ast.keyword(arg="hint" | "suggested_fix", value=value)
                | ast.Assign(targets=[ast.Name(id="hint" | "suggested_fix")], value=value)
            ):
                yield value
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                if name in ("print_hint", "CommandHint", "RemovalBlocker", "Problem"):
                    yield node


def find_embedded_commands(code):
    """Return the scope-dependent subcommands that the hint literals in `code` contain."""
    return {
        name
        for expression in iter_hint_expressions(ast.parse(code))
        for node in ast.walk(expression)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for name in re.findall(r"git projects ([a-z][a-z-]*)", node.value)
        if "--project" in call_with_scope_options(format_command, name)
    }


def test_no_hint_literal_embeds_scope_dependent_command():
    commands_by_path = {path: find_embedded_commands(path.read_text()) for path in PACKAGE_ROOT.rglob("*.py")}
    assert not {path: commands for path, commands in commands_by_path.items() if commands}, "use CommandHint"


def test_checker_detects_only_scope_dependent_commands():
    code = """
Error("failed", hint=_("run 'git projects task list' or 'git projects init'"))
hint = f"run 'git projects stream restore {name}'"
output.print_hint(_("run 'git projects doctor'"))
"""
    assert find_embedded_commands(code) == {"task", "stream", "doctor"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("task list",), "--project shop --stream auth task list"),
        (("stream restore", "auth"), "--project shop stream restore auth"),
        (("init",), "init"),
    ],
)
def test_hint_has_only_applicable_scope_options(arguments, expected):
    assert call_with_scope_options(CommandHint, "run {command}", *arguments) == f"run 'git projects {expected}'"
