"""A user's configuration file, with a record of the additions that uninstalling reverts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gitprojects.agents.install.document import ConfigDocument, KeyPath
from gitprojects.agents.install.json_document import JsonDocument
from gitprojects.agents.install.toml_document import TomlDocument
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _


class ConfigFile:
    def __init__(self, path: str, text: str, additions: list[dict[str, Any]]) -> None:
        self.path = path
        self._additions = additions  # each has `keys`, and a `value` or a list's `item`
        self._document: ConfigDocument = (TomlDocument if path.endswith(".toml") else JsonDocument)(text)
        self._require_type((), dict)

    @property
    def text(self) -> str:
        return self._document.text

    @property
    def is_blank(self) -> bool:
        return "".join(self.text.split()) in ("", "{}")

    def get(self, *keys: str | int) -> Any:
        with self._wrap_parse_errors():
            return self._document.get(keys)

    def set_value(self, keys: KeyPath, value: Any) -> None:
        """Set `keys` to `value` without recording it: the caller must identify and remove it on uninstall."""
        if self.get(*keys) == value:
            return
        if self.get(*keys[:-1]) is None:
            self._create_parent(keys, value)
            return
        self._require_type(keys[:-1], list if isinstance(keys[-1], int) else dict)
        with self._wrap_parse_errors():
            self._document.set_value(keys, value)

    def append(self, keys: KeyPath, item: Any) -> None:
        self._require_type(keys, list)
        self.set_value((*keys, len(self.get(*keys) or [])), item)

    def remove(self, keys: KeyPath) -> None:
        with self._wrap_parse_errors():
            self._document.remove(keys)

    def set_default(self, keys: KeyPath, value: Any) -> None:
        """Set `keys` to `value` if it is unset. `revert_additions` removes it unless the user changed it."""
        if self.get(*keys) is None:
            self.set_value(keys, value)
            self._record_addition(keys, {"value": value})

    def add_item(self, keys: KeyPath, item: Any) -> None:
        """Append `item` to the list at `keys` if it is absent. `revert_additions` removes it."""
        self._require_type(keys, list)
        if item not in (self.get(*keys) or []):
            self.append(keys, item)
            self._record_addition(keys, {"item": item})

    def revert_additions(self) -> None:
        """Remove the recorded defaults and items, then the tables and lists that were created for them, if empty."""
        for addition in sorted(self._additions, key=lambda a: (-len(a["keys"]), "value" in a)):
            keys = tuple(addition["keys"])
            current_value = self.get(*keys)
            if "value" in addition and current_value == addition["value"]:
                self.remove(keys)
            elif "item" in addition and isinstance(current_value, list) and addition["item"] in current_value:
                self.remove((*keys, current_value.index(addition["item"])))

    def _create_parent(self, keys: KeyPath, value: Any) -> None:
        parent, key = keys[:-1], keys[-1]
        self._record_addition(parent, {"value": [] if isinstance(key, int) else {}})
        self.set_value(parent, [value] if isinstance(key, int) else {key: value})

    def _record_addition(self, keys: KeyPath, fields: dict[str, Any]) -> None:
        if (addition := {"keys": list(keys), **fields}) not in self._additions:
            self._additions.append(addition)

    def _require_type(self, keys: KeyPath, expected_type: type) -> None:
        value = self.get(*keys)
        if not isinstance(value, expected_type) and (value is not None or not keys):
            name = f"'{'.'.join(map(str, keys))}'" if keys else _("the top level")
            message = _("{name} is not a list") if expected_type is list else _("{name} is not a table of keys")
            raise self._build_edit_error(message.format(name=name))

    @contextmanager
    def _wrap_parse_errors(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise self._build_edit_error(str(error)) from None

    def _build_edit_error(self, problem: str) -> ProjectsError:
        return ProjectsError(
            _("cannot edit '{path}': {problem}").format(path=self.path, problem=problem),
            hint=_("fix the file and run the command again; nothing was changed"),
        )
