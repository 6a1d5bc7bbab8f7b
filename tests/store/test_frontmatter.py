"""Parsing, rendering and rewriting YAML frontmatter."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gitprojects.store import frontmatter
from gitprojects.store.frontmatter import InvalidDocumentError

SPECIAL_STRINGS = ["---", "no", "3.10", ": ", "🎉", " ", "\n", "\r", "#", "null", "~", "'", '"', "\t", "\x85"]
TEXT_STRATEGY = st.lists(st.sampled_from(SPECIAL_STRINGS) | st.text(max_size=5), max_size=6).map("".join)


@settings(max_examples=400)
@given(TEXT_STRATEGY, TEXT_STRATEGY)
@example("a\n---\nb", "---\nx: 1\n---\n")
@example("a\n  b\n\nc", "\r\n")
def test_render_and_parse_round_trip(value, body):
    fields = {"value": value, "list": [value]}
    data = frontmatter.render_document(fields, body)
    assert frontmatter.parse_document(data, "x") == (fields, body)
    rewritten = frontmatter.rewrite_document(data, "x", {"more": "1"})
    assert frontmatter.parse_document(rewritten, "x") == ({**fields, "more": "1"}, body)


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("prefix", ["", "\ufeff", "\n"])
def test_parse_accepts_bom_and_all_line_endings(prefix, line_ending):
    text = prefix + "--- \n# why\ntask: 3.10\nday: 2027-01-02\n---\nBody\n"
    data = text.replace("\n", line_ending).encode()
    assert frontmatter.parse_document(data, "x") == ({"task": "3.10", "day": "2027-01-02"}, "Body")


def test_rewrite_preserves_comments_and_unknown_keys():
    data = b"---\n# mine\nname: old  # why\nticket: 3.10\n"
    data += b"a: &a {b: c}\nd:\n  <<: *a\n  =: e\n<<: *a\n---\nNotes\n"
    assert frontmatter.rewrite_document(data, "x", {"name": "new"}) == data.replace(b"old", b"new")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("a: 1\nb: c: d\n", "x:3: invalid YAML"),
        ("a: 1\na: 2\n", "given twice"),
        ("- a\n", "not a list of 'key: value' lines"),
        ("a: *b\n", "x:2: undefined alias"),
        ("a: " + "[" * 100_000 + "\n", "nested deeper"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "alias"),
    ],
    ids=["syntax", "duplicate-key", "sequence", "undefined-alias", "deep-nesting", "alias-expansion"],
)
def test_invalid_header_error_contains_cause(header, message):
    with pytest.raises(InvalidDocumentError, match=message):
        frontmatter.parse_document(f"---\n{header}---\n".encode(), "x")


@given(st.binary(max_size=40) | st.text("ab:-[]{}&*!|>'\"?#%\n ,.<", max_size=40).map(str.encode))
@settings(max_examples=1000)
def test_arbitrary_header_parses_or_raises_document_error(header):
    data = b"---\n" + header + b"\n---\n"
    try:
        assert isinstance(frontmatter.parse_document(data, "x").fields, dict)
        rewritten = frontmatter.rewrite_document(data, "x", {"k": "v"})
        assert frontmatter.parse_document(rewritten, "x").fields["k"] == "v"
    except InvalidDocumentError as error:
        assert str(error).startswith("x:")
