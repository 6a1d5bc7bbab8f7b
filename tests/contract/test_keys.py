"""The exact keys of every JSON output, MCP tool and stored file, as listed in keys.json.

After adding a key or a command, extend scenario.py and run `python -m tests.contract`.
"""

import json
from pathlib import Path

import click

from gitprojects.app import application
from tests.contract.scenario import run_scenario

EXPECTED_KEYS = json.loads(Path(__file__).with_name("keys.json").read_text())


def list_json_commands(command, command_path=()):
    if any("--json" in parameter.opts for parameter in command.params):
        yield " ".join(command_path)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from list_json_commands(command.get_command(context, name), (*command_path, name))


def flatten_cases(keys):
    return {(case, path) for case, paths in keys.items() for path in paths}


def test_every_json_command_has_case():
    commands = {case.partition(" --json")[0] for case, paths in EXPECTED_KEYS.items() if " --json" in case and paths}
    assert commands == set(list_json_commands(application))


def test_outputs_and_stored_files_have_expected_keys(sandbox):
    actual, expected = flatten_cases(run_scenario(sandbox)), flatten_cases(EXPECTED_KEYS)
    differences = {"removed": sorted(expected - actual), "added": sorted(actual - expected)}
    assert differences == {"removed": [], "added": []}, json.dumps(differences)
