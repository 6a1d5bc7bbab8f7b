"""In-place editing of TOML. tomlkit edits keys; table headers are added and removed as lines of text.

tomlkit assigns the comments below a table's last key to that table, although they usually describe the next one.
It would insert a new table after them, and delete them with a removed table.
"""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

from gitprojects.agents.install.document import ConfigDocument, KeyPath
from gitprojects.i18n import _

_HEADER = re.compile(r"(?:(?<=\n)\r?\n)?^[ \t]*\[([^\n#]+)\][ \t]*(?:\r?\n|\Z|(?=#))", re.MULTILINE)
_PREAMBLE = re.compile(r"(?:#:.*\n|\r?\n)*")


class TomlDocument(ConfigDocument):
    @property
    def data(self) -> Any:
        return tomllib.loads(self.text)

    def set_value(self, keys: KeyPath, value: Any) -> None:
        expected = self.data
        _get_nested(expected, keys[:-1])[keys[-1]] = value
        if isinstance(value, dict) and self._try_set_text(self._render_with_table(keys, value), expected):
            return
        if len(keys) == 1 and self._try_set_text(self._render_with_first_key(str(keys[0]), value), expected):
            return
        if isinstance(value, dict):
            inline_table = tomlkit.inline_table()
            inline_table.update(value)
            value = inline_table
        document = tomlkit.parse(self.text)
        _get_nested(document, keys[:-1])[keys[-1]] = value
        self._set_verified_text(document.as_string(), expected)

    def remove(self, keys: KeyPath) -> None:
        value = self.get(keys)
        for key in value if isinstance(value, dict) else ():
            self.remove((*keys, key))
        if self.get(keys) is None:
            return  # an implicit table disappears with its last key
        expected = self.data
        del _get_nested(expected, keys[:-1])[keys[-1]]
        if isinstance(value, dict) and self._remove_header(keys, expected):
            return
        document = tomlkit.parse(self.text)
        del _get_nested(document, keys[:-1])[keys[-1]]
        self._set_verified_text(document.as_string(), expected, keys)
        if not isinstance(value, dict) and _get_nested(expected, keys[:-1]):
            self._remove_header(keys[:-1], expected)  # tomlkit may have added it for this key alone

    def _remove_header(self, keys: KeyPath, expected: Any) -> bool:
        for header in _HEADER.finditer(self.text):
            if re.sub(r"[\s\"']", "", header[1]) == ".".join(map(str, keys)):
                prefix, suffix = self.text[: header.start()], self.text[header.end() :]
                if self._try_set_text(prefix + suffix, expected, keys):
                    return True
        return False

    def _render_with_first_key(self, key: str, value: Any) -> str:
        # A `#:schema` directive must stay at the top of the file for editors.
        return _PREAMBLE.sub(lambda match: match[0] + tomlkit.dumps({key: value}), self.text, count=1)

    def _render_with_table(self, keys: KeyPath, table: dict[str, Any]) -> str:
        for key in reversed(keys):
            table = {str(key): table}
        addition = tomlkit.dumps(table)
        if self.text:
            addition = ("\n" if self.text.endswith("\n") else "\n\n") + addition
        return self.text + addition

    def _try_set_text(self, text: str, expected: Any, removed_keys: KeyPath = ()) -> bool:
        """Set `text` only if it parses to `expected`, and return whether it was set."""
        blank_lines = self.text.removesuffix(self.text.lstrip("\r\n"))
        text = blank_lines + text.lstrip("\r\n")
        if "\r\n" in self.text and "\n" not in self.text.replace("\r\n", ""):
            text = re.sub(r"\r?\n", "\r\n", text)
        with suppress(ValueError):
            data = tomllib.loads(text)
            parent = data
            for key in removed_keys[:-1]:  # implicit parent tables disappear with their last key
                parent = parent.setdefault(str(key), {})
            if data == expected:
                self.text = text
                return True
        return False

    def _set_verified_text(self, text: str, expected: Any, removed_keys: KeyPath = ()) -> None:
        if not self._try_set_text(text, expected, removed_keys):
            raise ValueError(_("its layout cannot be edited without changing other settings"))


def _get_nested(table: Any, keys: KeyPath) -> Any:
    for key in keys:
        table = table[key]
    return table
