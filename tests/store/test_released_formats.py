"""Stores written by earlier releases remain readable."""

import json

import pytest

from gitprojects.store.store import STORE_FORMAT
from tests.released_store import FIXTURES, collect_outputs


def is_json_superset(actual, expected):
    """Return whether `actual` equals `expected`, ignoring object keys that a later release added."""
    if isinstance(expected, dict):
        return all(key in actual and is_json_superset(actual[key], item) for key, item in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_json_superset, actual, expected, strict=True))
    return actual == expected


@pytest.mark.parametrize("version", range(1, STORE_FORMAT + 1))
def test_store_of_each_released_format_is_readable(sandbox, version):
    sandbox.create_directory(".").run("tar", "--no-same-owner", "-xzf", FIXTURES / f"format-{version}.tar.gz")
    sandbox.advance_clock(days=1)
    project = sandbox.create_directory("shop")
    project.run_projects("doctor", "--fix")  # the repository has moved since

    outputs = collect_outputs(project)
    for command, expected in json.loads((FIXTURES / f"format-{version}.json").read_text()).items():
        assert expected and is_json_superset(outputs[command], expected), (command, outputs[command])
    project.run_projects("stream", "restore", "spike")
    assert project.read_file(".worktrees/spike/.env") == "KEY=kept\n"
