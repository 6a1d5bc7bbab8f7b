"""Checks of the source for errors that Python reports only when the affected line runs."""

import ast
import importlib
import inspect
import re
from pathlib import Path
from string import Formatter

import click

import gitprojects
from gitprojects.app import application

PACKAGE_DIRECTORY = Path(gitprojects.__file__).parent
SOURCE_PATHS = sorted(PACKAGE_DIRECTORY.rglob("*.py"))
MESSAGE_ARGUMENTS = {"_": slice(0, 1), "pgettext": slice(1, 2), "ngettext": slice(0, 2)}


def list_messages(node, assignments):
    """Return the translated literals that the expression `node` can evaluate to."""
    match node:
        case ast.Call(func=ast.Name(id=name)) if name in MESSAGE_ARGUMENTS:
            return [argument.value for argument in node.args[MESSAGE_ARGUMENTS[name]]]
        case ast.IfExp():
            return list_messages(node.body, assignments) + list_messages(node.orelse, assignments)
        case ast.Name():
            earlier = [
                item for item in assignments if ast.unparse(item.targets[0]) == node.id and item.lineno < node.lineno
            ]
            return list_messages(max(earlier, key=lambda item: item.lineno).value, []) if earlier else []
    return []


def find_missing_fields(source):
    """Return `(line, field)` for each message field to which `format` or `CommandHint` passes no value."""
    missing = set()
    for function in (
        node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ):
        assignments = [node for node in ast.walk(function) if isinstance(node, ast.Assign)]
        for node in ast.walk(function):
            match node:
                case ast.Call(func=ast.Attribute(attr="format", value=template)):
                    keywords = {keyword.arg for keyword in node.keywords}
                case ast.Call(func=ast.Name(id="CommandHint"), args=[template, *_]):
                    keywords = {"command", *(keyword.arg for keyword in node.keywords)}
                case _:
                    continue
            if None not in keywords:  # None stands for `**mapping`
                for message in list_messages(template, assignments):
                    fields = {re.split(r"[.\[]", field)[0] for _, field, _, _ in Formatter().parse(message) if field}
                    missing |= {(node.lineno, field) for field in fields - keywords}
    return sorted(missing)


def iter_commands(command):
    yield command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from iter_commands(command.get_command(context, name))


def test_format_calls_supply_every_message_field():
    assert {path: fields for path in SOURCE_PATHS if (fields := find_missing_fields(path.read_text()))} == {}


def test_field_checker_detects_each_kind_of_call():
    source = """def build_messages():
        _("{a}").format(b=1)
        template = ngettext("{count}", "{count} {c}", 2)
        template.format(count=2)
        CommandHint(_("{command} {d}"), "init")
    """
    assert find_missing_fields(source) == [(2, "a"), (4, "c"), (5, "d")]


def test_every_lazy_import_resolves():
    errors = []
    for path in SOURCE_PATHS:
        parts = path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts
        module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
        for name in list(vars(module)):
            try:
                getattr(module, name)
            except ImportError as error:
                errors.append(f"{module.__name__}.{name}: {error}")
    assert errors == []


def test_click_parameters_match_callback_parameters():
    for command in iter_commands(application):
        expected = {parameter.name for parameter in command.params if parameter.expose_value}
        assert set(inspect.signature(command.callback).parameters) - {"ctx"} == expected, command.name
