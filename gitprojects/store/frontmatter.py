"""Parsing and writing Markdown with YAML frontmatter.

Every scalar is read as a string, so a hand-typed `3.10` or `no` is not converted.
ruamel.yaml is imported lazily, because the index serves most reads.
"""

import io
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
lazy from ruamel.yaml.error import YAMLError
lazy from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from gitprojects.errors import ProjectsError
from gitprojects.files import MEGABYTE, SizeLimitError
from gitprojects.i18n import _
from gitprojects.text import replace_surrogates

# Both are counted with aliases expanded.
MAX_DEPTH = 20
MAX_VALUES = 200_000
MAX_ALIASED_CHARACTERS = MEGABYTE
MAX_REWRITE_LENGTH = MEGABYTE  # ruamel.yaml takes quadratic time over a very long comment

Fields = dict[str, Any]


class Document(NamedTuple):
    fields: Fields
    body: str


class InvalidDocumentError(ProjectsError):
    def __init__(self, name: str, line: int, problem: str) -> None:
        super().__init__(f"{name}:{line}: {problem}", hint=_("fix that line in an editor"))


def is_true(value: object) -> bool:
    return str(value).lower() in ("true", "yes", "on", "1")


def get_text_field(fields: Mapping[str, Any], key: str) -> str | None:
    """Return `fields[key]` if it is a non-empty string, or None. A manual edit can change its type."""
    value = fields.get(key)
    return value if isinstance(value, str) and value else None


def decode_document(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidDocumentError(name, line, _("not UTF-8 text; save the file as UTF-8")) from None


def parse_document(data: bytes, name: str) -> Document:
    """Parse `data`, using `name` in errors. Without frontmatter, all of `data` is the body."""
    header, body = _split_frontmatter(decode_document(data, name), name)
    return Document(_load_fields(header, name) if header else {}, body)


def parse_body(data: bytes, name: str) -> str:
    """Return the body of `data` without loading the YAML."""
    return _split_frontmatter(decode_document(data, name), name)[1]


def render_document(fields: Mapping[str, Any], body: str = "") -> bytes:
    return rewrite_document(b"", "", fields, body)


def rewrite_document(data: bytes, name: str, changes: Mapping[str, Any], body: str | None = None) -> bytes:
    """Return `data` with `changes` applied (None removes a field), preserving other keys, order and comments."""
    header, old_body = _split_frontmatter(decode_document(data, name), name)
    if len(header) > MAX_REWRITE_LENGTH:
        raise SizeLimitError(_("the frontmatter of '{name}'").format(name=name), MAX_REWRITE_LENGTH)
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 1 << 30
    # `<<` is an ordinary key, as in `parse_document`. Merging takes quadratic time.
    yaml.constructor.flatten_mapping = lambda node: []
    try:
        fields = yaml.load(header) if header and _load_fields(header, name) else {}
    except (YAMLError, ValueError) as error:
        raise _build_yaml_error(name, error) from None
    stream = io.StringIO()
    stream.write("" if fields else header)  # preserves a header that has only comments
    for key, value in changes.items():
        if value is None:
            fields.pop(key, None)
        else:
            fields[key] = _apply_scalar_style(value)
    if fields:
        yaml.dump(fields, stream)
    body = old_body if body is None else body
    return replace_surrogates(f"---\n{stream.getvalue()}---\n" + (f"{body}\n" if body else "")).encode()


def _split_frontmatter(text: str, name: str) -> tuple[str, str]:
    # Only a file saved with other line endings throughout is converted: a body may contain "\r".
    if line_ending := re.match(r"[^\r\n]*(\r\n?)", text):
        text = text.replace(line_ending[1], "\n")
    opening = re.match(r"\s*---[ \t]*\n", text)
    if not opening:
        return "", text.removesuffix("\n")
    closing = re.compile(r"^---[ \t]*\r?(?:\n|\Z)", re.MULTILINE).search(text, opening.end())
    if not closing:
        raise InvalidDocumentError(name, 1, _("the frontmatter has no closing '---' line"))
    return text[opening.end() : closing.start()], text[closing.end() :].removesuffix("\n")


def _load_fields(header: str, name: str) -> Fields:
    # libyaml takes quadratic time over %TAG directives before it yields any event.
    if "%TAG" in header and re.search(r"(?<![^\n\r\x85\u2028\u2029])%TAG", header):
        raise InvalidDocumentError(name, 2, _("the frontmatter must not contain a YAML directive"))
    try:
        fields = _ValueBuilder(header, name).build_document()
    except YAMLError as error:
        raise _build_yaml_error(name, error) from None
    if not isinstance(fields, dict):
        raise InvalidDocumentError(name, 2, _("the frontmatter is not a list of 'key: value' lines"))
    return fields


def _build_yaml_error(name: str, error: Exception) -> InvalidDocumentError:
    mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or getattr(error, "reason", None) or error
    line = mark.line + 2 if mark else 2
    return InvalidDocumentError(name, line, _("invalid YAML: {problem}").format(problem=problem))


class _ValueBuilder:
    """A builder of values from libyaml's events. A YAML loader would not limit nesting or alias expansion."""

    def __init__(self, header: str, name: str) -> None:
        self.next_event = CParser(header).get_event
        self.name = name
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.value_count = self.character_count = self.peak_depth = 0
        self.max_characters = len(header) + MAX_ALIASED_CHARACTERS

    def build_document(self) -> Any:
        self.next_event()  # the stream's start
        if type(self.next_event()).__name__ == "StreamEndEvent":
            return {}
        value = self.build_value(self.next_event(), 0)
        self.next_event()  # the document's end, or the error in what follows the value
        self.next_event()
        return value

    def build_value(self, event: Any, depth: int) -> Any:
        kind = type(event).__name__
        if kind == "AliasEvent":
            if event.anchor not in self.anchors:
                raise self.build_error(event, _("undefined alias '*{anchor}'; quote it").format(anchor=event.anchor))
            result, values, characters, levels = self.anchors[event.anchor]
            self.track_size(event, values, characters)
            self.track_depth(event, depth + levels)
            return result
        values_before, characters_before = self.value_count, self.character_count
        previous_peak, self.peak_depth = self.peak_depth, 0
        self.track_depth(event, depth)
        if kind == "ScalarEvent":
            self.track_size(event, 1, len(event.value))
            result = None if not event.style and event.value in ("", "~", "null") else event.value
        else:
            self.track_size(event, 1, 0)
            result = self.build_children(depth + 1)
            if kind == "MappingStartEvent":
                result = self.build_mapping(event, result)
        if event.anchor:
            size = (self.value_count - values_before, self.character_count - characters_before)
            self.anchors[event.anchor] = (result, *size, self.peak_depth - depth)
        self.peak_depth = max(self.peak_depth, previous_peak)
        return result

    def build_children(self, depth: int) -> list[Any]:
        children = []
        while not type(event := self.next_event()).__name__.endswith("EndEvent"):
            children.append(self.build_value(event, depth))
        return children

    def build_mapping(self, event: Any, children: list[Any]) -> Fields:
        result: Fields = {}
        for key, value in zip(map(str, children[::2]), children[1::2], strict=True):
            if key in result:
                raise self.build_error(event, _("the key '{key}' is given twice").format(key=key))
            result[key] = value
        return result

    def track_size(self, event: Any, values: int, characters: int) -> None:
        self.value_count += values
        self.character_count += characters
        if self.value_count > MAX_VALUES or self.character_count > self.max_characters:
            raise self.build_error(event, _("the frontmatter has too many values or aliases"))

    def track_depth(self, event: Any, depth: int) -> None:
        self.peak_depth = max(self.peak_depth, depth)
        if depth > MAX_DEPTH:
            raise self.build_error(event, _("nested deeper than the limit of {limit} levels").format(limit=MAX_DEPTH))

    def build_error(self, event: Any, problem: str) -> InvalidDocumentError:
        return InvalidDocumentError(self.name, event.start_mark.line + 2, problem)


def _apply_scalar_style(value: Any) -> Any:
    """Return `value` with each string in the simplest YAML style that every parser reads back unchanged."""
    if isinstance(value, Mapping):
        return {key: _apply_scalar_style(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_apply_scalar_style(item) for item in value]
    if not isinstance(value, str):
        return value
    value = replace_surrogates(value)
    lines = value.split("\n")
    if not all(line.isprintable() for line in lines) or value != value.strip():
        return DoubleQuotedScalarString(value)
    if len(lines) > 1:
        return LiteralScalarString(value)
    # YAML 1.1 parsers read these as booleans or numbers.
    if not value[:1].isalpha() or value.lower() in ("yes", "no", "on", "off", "y", "n"):
        return DoubleQuotedScalarString(value)
    return value
