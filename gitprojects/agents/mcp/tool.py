"""The definition of an MCP tool, JSON schema builders and argument validation."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gitprojects.core.model.scope import Scope
from gitprojects.errors import UsageError
from gitprojects.i18n import _

JsonSchema = dict[str, Any]
ToolArguments = Mapping[str, Any]

_PYTHON_TYPES = frozendict({"string": str, "integer": int, "boolean": bool})


class McpTool(NamedTuple):
    name: str
    description: str
    handler: Callable[[Scope, ToolArguments], str]
    parameters: dict[str, JsonSchema]
    required: Sequence[str] = ()
    is_mutating: bool | Callable[[ToolArguments], bool] = False

    @property
    def schema(self) -> JsonSchema:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.parameters, **required}

    def is_write_call(self, arguments: ToolArguments) -> bool:
        return self.is_mutating(arguments) if callable(self.is_mutating) else self.is_mutating

    def validate_arguments(self, raw_arguments: ToolArguments) -> ToolArguments:
        """Validate `raw_arguments` and return them without blank values, which some models send for unused ones."""
        arguments = {name: value for name, value in raw_arguments.items() if not _is_blank(value)}
        if self.is_write_call(arguments) and arguments.keys() & {"stream", "project"}:
            raise UsageError(_("a session writes only to its own scope"), hint=_("omit stream and project"))
        for name, value in arguments.items():
            if self.parameters.get(name, {}).get("type") == "array":
                arguments[name] = _coerce_list(value)
            self._validate_argument(name, arguments[name])
        if missing_names := [name for name in self.required if name not in arguments]:
            message = _("{tool} needs {names}").format(tool=self.name, names=", ".join(missing_names))
            raise UsageError(message, hint=_("call it again with them"))
        return arguments

    def _validate_argument(self, name: str, value: Any) -> None:
        schema = self.parameters.get(name)
        if schema is None:
            hint = _("it takes {names}").format(names=", ".join(self.parameters))
            raise UsageError(_("{tool} has no argument '{name}'").format(tool=self.name, name=name[:80]), hint=hint)
        if "enum" in schema:
            is_valid, expected = value in schema["enum"], " | ".join(schema["enum"])
        elif "items" in schema:
            is_valid = type(value) is list and all(type(item) is str for item in value)
            expected = "string[]"
        elif "maximum" in schema:
            is_valid = type(value) is int and 1 <= value <= schema["maximum"]
            expected = _("integer, 1..{maximum}").format(maximum=schema["maximum"])
        else:
            is_valid, expected = type(value) is _PYTHON_TYPES[schema["type"]], schema["type"]
        if not is_valid:
            raise build_value_error(_("'{name}' cannot be {value}").format(name=name, value=repr(value)[:80]), expected)


def build_value_error(message: str, expected: str) -> UsageError:
    return UsageError(message, hint=_("give {expected}").format(expected=expected))


def build_string_schema(description: str | None = None) -> JsonSchema:
    return _build_schema("string", description)


def build_list_schema(description: str) -> JsonSchema:
    return {**_build_schema("array", description), "items": build_string_schema()}


def build_boolean_schema(description: str) -> JsonSchema:
    return _build_schema("boolean", description)


def build_enum_schema(values: Sequence[str], description: str | None = None) -> JsonSchema:
    return {**_build_schema("string", description), "enum": list(values)}


def build_integer_schema(description: str | None, maximum: int) -> JsonSchema:
    return {**_build_schema("integer", description), "minimum": 1, "maximum": maximum}


def build_scope_parameters() -> dict[str, JsonSchema]:
    """Build the parameters with which a read-only call selects another scope."""
    return {"stream": build_string_schema(_("Another stream")), "project": build_string_schema(_("Another project"))}


def _build_schema(json_type: str, description: str | None) -> JsonSchema:
    return {"type": json_type, **({"description": description} if description else {})}


def _coerce_list(value: Any) -> Any:
    """Return `value` as a list without blank items. Some models send a plain or JSON string instead of an array."""
    if isinstance(value, str):
        return re.findall(r'[^\s,"\[\]]+', value)
    return [item for item in value if not _is_blank(item)] if isinstance(value, list) else value


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
