"""Editing a host's JSON and TOML files in place."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitprojects.agents.install.config_file import ConfigFile
from gitprojects.errors import ProjectsError

JSON_LAYOUTS = [
    "{}",
    '{"a":1}',
    '{"list":["x"],"table":{}}\n',
    '{\n\t"a": "// no comment, ]", // why\n\t"list": [\n\t\t"x" // mine\n\t]\n}\n',
    '{\r\n    "list": [],\r\n    "a": [1,],\r\n}\r\n',
    '\ufeff// head\n{ /* } */ "table": {\n  // nothing yet\n}, "a": "\\"é" }',
]
TOML_LAYOUTS = [
    "",
    '#:schema config.json\nmodel = "m" # mine\n',
    '[table]\nx = 1\n\n# about the next\n[other]\ny = """\n[table.server]\n"""\n',
    "[table.mine]\nx = 1\n\n[other]\n\n[table.yours]\nx = 2\n# the end\n",
    "table = {x = 1}\n",
    "table.x = 1\n\n[other]\ny = 2\n",
    "[table]\r\nx = 1\r\n",
    "\n[table]\n",
]


@pytest.mark.parametrize(
    ("name", "text"), [*(("a.json", text) for text in JSON_LAYOUTS), *(("a.toml", text) for text in TOML_LAYOUTS)]
)
def test_reverting_additions_restores_original_text(name, text):
    additions = []
    file = ConfigFile(name, text, additions)
    file.set_default(("table", "server"), {"command": 'a "b" \\', "args": ["é"]})
    file.set_default(("table", "flag"), True)
    file.set_default(("new", "flag"), True)
    file.set_default(("top",), 5)
    if name.endswith(".json"):
        file.add_item(("list",), "added")
        assert file.get("list")[-1] == "added"
    assert file.get("table", "server", "command") == 'a "b" \\'
    if "\r\n" in text:
        assert "\n" not in file.text.replace("\r\n", "")

    reloaded_file = ConfigFile(name, file.text, json.loads(json.dumps(additions)))
    reloaded_file.revert_additions()
    assert reloaded_file.text.replace("1 }", "1}") == text  # tomlkit pads an inline table


JSON_VALUES = st.recursive(
    st.integers() | st.text(',]}/*"\\\n é'),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.text("ab/"), values, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(st.text('ab"'), JSON_VALUES, min_size=1), st.sampled_from([None, 0, 2, "\t"]))
def test_any_json_member_can_be_removed(data, indent):
    for key in data:
        file = ConfigFile("a.json", json.dumps(data, indent=indent), [])
        file.remove((key,))
        assert json.loads(file.text) == {k: v for k, v in data.items() if k != key}


def test_remove_preserves_comments():
    file = ConfigFile("a.json", '{"a": 1, // one\n "added": [ // two\n 2]}', [])
    file.remove(("added",))
    assert file.get() == {"a": 1} and "// one" in file.text and "// two" in file.text

    file = ConfigFile("a.toml", "[a.added]\nx = 1\n\n# about b\n[b]\n[a.added.env]\ny = 2\n", [])
    file.remove(("a", "added"))
    assert file.text == "# about b\n[b]\n"


@pytest.mark.parametrize("text", ["{", "[]", "null", '{"list": 3}', pytest.param("[" * 100_000, id="deep")])
def test_malformed_file_error_contains_file_name(text):
    with pytest.raises(ProjectsError, match=r"cannot edit 'a\.json'"):
        ConfigFile("a.json", text, []).add_item(("list",), "added")
