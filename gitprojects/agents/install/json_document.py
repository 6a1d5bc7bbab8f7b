"""In-place editing of JSON with comments and trailing commas, which no library does without reformatting."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitprojects.agents.install.document import ConfigDocument, KeyPath

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|{_COMMENT}|\A\ufeff")
_STRING_OR_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}:,]|[^\s"\[\]{{}}:,]+')


class _Node(NamedTuple):
    key_start: int  # the offset of the key; equal to `start` for a list item
    start: int
    end: int
    key: str | int
    children: list[_Node]


class JsonDocument(ConfigDocument):
    @property
    def data(self) -> Any:
        strict_json = _mask_matches(_STRING_OR_TRAILING_COMMA, self._masked_text)
        return json.loads(strict_json) if strict_json.strip() else {}

    def set_value(self, keys: KeyPath, value: Any) -> None:
        if not self._masked_text.strip():
            self.text += f"{self._newline if self.text.strip() else ''}{{}}{self._newline}"
        parent = self._find_node(keys[:-1])
        if old_node := _find_child(parent, keys[-1]):
            indent = self._get_line_indent(old_node.key_start)
            self._replace_range(old_node.start, old_node.end, self._serialize_value(value, indent))
        else:
            self._append(parent, keys[-1], value)

    def remove(self, keys: KeyPath) -> None:
        parent = self._find_node(keys[:-1])
        node = _find_child(parent, keys[-1])
        assert node
        next_comma, siblings = self._find_next_comma(node), parent.children[: parent.children.index(node)]
        previous_comma = self._find_next_comma(siblings[-1]) if siblings and next_comma is None else None
        # Comments inside the node are preserved, one per line.
        line_prefix = self._newline + self._get_line_indent(node.key_start)
        matches = _STRING_OR_COMMENT.finditer(self.text, node.key_start, node.end)
        comments = "".join(line_prefix + match[0] for match in matches if not match[1])
        if next_comma is not None:
            self._replace_range(next_comma, next_comma + 1, "")
        start = len(self.text[: node.key_start].rstrip())
        suffix = self.text[node.end :]
        if len(parent.children) == 1 and start == parent.start + 1 and not comments:
            closing_text = self.text[node.end : parent.end - (next_comma is not None)]
            if closing_text.strip() in ("}", "]"):
                suffix = suffix.lstrip()
        follows_comment = comments or self._masked_text[start - 1] == " "
        if follows_comment and suffix.partition("\n")[0].strip():
            comments += line_prefix  # otherwise `suffix` would become part of a line comment
        self.text = self.text[:start] + comments + suffix
        if previous_comma is not None:
            self._replace_range(previous_comma, previous_comma + 1, "")

    def _append(self, parent: _Node, key: str | int, value: Any) -> None:
        last_child = parent.children[-1] if parent.children else None
        offset = len(self.text[: parent.end - 1].rstrip())
        key_prefix = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        is_one_line = "\n" not in self.text[parent.start : parent.end]
        parent_indent = self._get_line_indent(parent.start)
        if last_child and is_one_line:
            addition = f" {key_prefix}{json.dumps(value, ensure_ascii=False)}"
        else:
            indent = self._get_line_indent(last_child.key_start) if last_child else parent_indent + self._indent_unit
            addition = f"{self._newline}{indent}{key_prefix}{self._serialize_value(value, indent)}"
            addition += self._newline + parent_indent if is_one_line else ""
        has_trailing_comma = last_child and self._find_next_comma(last_child) is not None
        self._replace_range(offset, offset, addition + ("," if has_trailing_comma else ""))
        if last_child and not has_trailing_comma:
            self._replace_range(last_child.end, last_child.end, ",")

    @property
    def _masked_text(self) -> str:
        """`text` with comments replaced by spaces, so that offsets are valid in both."""
        return _mask_matches(_STRING_OR_COMMENT, self.text)

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    @property
    def _indent_unit(self) -> str:
        match = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return match[1] if match else "  "

    def _find_node(self, keys: KeyPath) -> _Node:
        tokens = _TOKEN.finditer(self._masked_text)
        node = _parse_node(next(tokens), tokens, 0, 0)
        for key in keys:
            child = _find_child(node, key)
            assert child
            node = child
        return node

    def _find_next_comma(self, node: _Node) -> int | None:
        token = _TOKEN.search(self._masked_text, node.end)
        return token.start() if token and token[0] == "," else None

    def _get_line_indent(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _serialize_value(self, value: Any, indent: str) -> str:
        text = json.dumps(value, indent=self._indent_unit, ensure_ascii=False)
        return text.replace("\n", self._newline + indent)

    def _replace_range(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]


def _mask_matches(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


def _find_child(parent: _Node, key: str | int) -> _Node | None:
    # The hosts use the last of duplicate keys.
    return next((node for node in reversed(parent.children) if node.key == key), None)


def _parse_node(first_token: re.Match[str], tokens: Iterator[re.Match[str]], key_start: int, key: str | int) -> _Node:
    """Parse the value that starts at `first_token`, consuming `tokens`. The text must be well-formed."""
    children: list[_Node] = []
    token = first_token
    while first_token[0] in ("{", "[") and (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            continue
        if first_token[0] == "[":
            children.append(_parse_node(token, tokens, token.start(), len(children)))
        else:
            next(tokens)  # the colon
            children.append(_parse_node(next(tokens), tokens, token.start(), json.loads(token[0])))
    return _Node(key_start, first_token.start(), token.end(), key, children)
