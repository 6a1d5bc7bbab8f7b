"""Task file parsing, and ticks that change only the checkbox mark."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitprojects.core.tasks.parse import find_newly_ticked_tasks, parse_tasks, replace_checkbox_marks, tick_checkboxes
from gitprojects.errors import ProjectsError
from tests.support.sandbox import IS_LONG_RUN


def parse_text(text):
    return parse_tasks(text.encode(), "tasks.md")


@pytest.mark.parametrize(
    ("line", "task_id", "title", "is_done"),
    [
        ("- [ ] 3.2.1 Rank", "3.2.1", "Rank", False),
        ("\t* [X] T020a [P] [US1] Rank", "T020a", "[P] [US1] Rank", True),
        ("+ [x  ] **IMPL-1**: Rank", "IMPL-1", "Rank", True),
        ("1. [ ] Rank", None, "Rank", False),
        ("> 12) [ x] `T001` - Rank", "T001", "Rank", True),
        ("- [-] 3. Rank", "3", "Rank", False),
        ("  - [ ]* 2.1 Rank", "2.1", "Rank", False),
        ("- [~] 1.V Rank", "1.V", "Rank", False),
        ("- [ ] 1.2.a Rank", "1.2.a", "Rank", False),
        ("- [ ] T010-QG Rank", "T010-QG", "Rank", False),
        ("- [ ] [P] T006 Rank", "T006", "[P] Rank", False),
        ("- [ ] **P1-T1 · Rank**", "P1-T1", "**Rank**", False),
        ("- [ ] Step 4: Rank", "4", "Rank", False),
        ("- [x] ~~1.2 Rank~~", "1.2", "~~Rank~~", True),
        ("- [ ] 1.1：排序", "1.1", "排序", False),
        ("- [ ] 2027-01-05 Call", None, "2027-01-05 Call", False),
        ("- [✓] Rank", None, "Rank", False),
        ("- [x](optional) Rank", None, "(optional) Rank", True),
        ("- [ ] Stray\0byte", None, "Stray\0byte", False),
        ("- []", None, "", False),
    ],
)
def test_parser_extracts_id_title_and_state(line, task_id, title, is_done):
    assert [task[:3] for task in parse_text(line)] == [(task_id, title, is_done)]


def test_parser_ignores_non_task_lines():
    assert not parse_text("- [P] tasks = parallel\n- [x](a.md)\n- [ ](https://b)\n[ ] bare\n| [x] | Done |\n")


def test_leading_number_is_id_only_in_numbered_lists():
    tasks = parse_text("- [ ] 3 retries\n- [ ] Buy milk\n- [ ] Call\n- [ ] Pay\n- [ ] 2. Rank\n")
    assert [task.name for task in tasks] == ["1", "@2", "3", "4", "2"]
    assert tasks[0].title == "3 retries"


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("```md\n- [ ] a\n```\n- [ ] b", "b"),
        ("````\n```\n- [ ] a\n```\n````\n- [ ] b", "b"),
        ("- [ ] a\n  ~~~\n  - [ ] b\n  ```\n  ~~~\n- [ ] c", "ac"),
        ("```\n- [ ] a\n- [ ] b", "ab"),
        ("```code```\n- [ ] a\n```\n- [ ] b", "ab"),
        ("<!--\n- [ ] a\n-->\n<!-- - [ ] b -->\n- [ ] c", "c"),
        ("<!--\n- [ ] a", "a"),
        ("`<!--`\n- [ ] a\n`-->`", "a"),
        ("```\n<!--\n```\n- [ ] a\n-->", "a"),
    ],
)
def test_only_closed_fences_and_comments_hide_checkboxes(text, titles):
    assert "".join(task.title for task in parse_text(text)) == titles


def test_parser_records_sections_and_line_numbers():
    tasks = parse_text("- [ ] a\r## One ##\r\n- [ ] b\u2028c\nTwo\n===\n#tag\n- [ ] d")
    assert [(task.section, task.line) for task in tasks] == [(None, 1), ("One", 3), ("Two", 7)]


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-16", "UTF-16"), ("utf-16-be", "UTF-16"), ("utf-32", "UTF-32"), ("cp1252", "1252")]
)
def test_non_utf8_error_reports_encoding(encoding, name):
    with pytest.raises(ProjectsError, match=f"'tasks.md' is in .*{name}.*, not UTF-8"):
        parse_tasks("- [ ] Café\n".encode(encoding), "tasks.md")


def test_tick_detection_ignores_renumbering_rewording_and_additions():
    before = b"- [x] 1 Parse\n- [ ] 2 Rank\n- [ ] 3 Page\n- [ ] 9 Ship\n"
    after = b"- [x] 0 New\n- [x] 2 Parse\n- [x] 3 Rank\n- [ ] 4 Page\n- [x] 9 Shipped\n"
    assert [task.title for task in find_newly_ticked_tasks(before, after, "")] == ["Rank", "Shipped"]


TITLES = st.text("ab1 .[]x*é語😀\u2028\x0c\t", max_size=10)
NON_TASK_BLOCKS = ["```\n- [ ] no\n```", "<!--\n- [ ] no\n-->", "## Part", "- [P] legend", ""]


@st.composite
def generate_task_file(draw, marks):
    """Return a task file's bytes and, for each task, the bytes with that task ticked, without using the parser."""
    fragments, mark_indexes = [draw(st.sampled_from(["", "\ufeff"]))], []
    for _ in range(draw(st.integers(1, 6))):
        line_ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
        list_marker = draw(st.sampled_from(["- ", "    * ", "\t+  ", "10. ", "> - ", "-\u00a0"]))
        fragments.append(f"{draw(st.sampled_from(NON_TASK_BLOCKS))}\n{list_marker}[".replace("\n", line_ending))
        mark_indexes.append(len(fragments))
        fragments += [draw(st.sampled_from(marks)), f"] {draw(TITLES)}", line_ending]
    fragments = fragments[: draw(st.sampled_from([None, -1]))]
    ticked_variants = [
        "".join([*fragments[:mark_index], "x", *fragments[mark_index + 1 :]]).encode() for mark_index in mark_indexes
    ]
    return "".join(fragments).encode(), ticked_variants


@settings(max_examples=2000 if IS_LONG_RUN else 60)
@given(generate_task_file([" ", "-", "~"]))
def test_tick_changes_one_byte_and_undo_restores_it(sample):
    data, expected = sample
    for task, expected_data in zip(parse_tasks(data, ""), expected, strict=True):
        ticked_data = tick_checkboxes(data, [task])
        assert ticked_data == expected_data
        assert sum(old != new for old, new in zip(data, ticked_data, strict=True)) == 1
        [ticked_task] = find_newly_ticked_tasks(data, ticked_data, "")
        assert replace_checkbox_marks(ticked_data, {ticked_task: task.mark}) == data


@settings(max_examples=2000 if IS_LONG_RUN else 30)
@given(generate_task_file(["", "✓", "\u00a0", "☑\ufe0f"]))
def test_tick_of_empty_or_multibyte_mark_changes_only_mark(sample):
    data, expected = sample
    for task, expected_data in zip(parse_tasks(data, ""), expected, strict=True):
        assert tick_checkboxes(data, [task]) == expected_data
        assert (
            replace_checkbox_marks(expected_data, {parse_tasks(expected_data, "")[task.position - 1]: task.mark})
            == data
        )


@settings(max_examples=5000 if IS_LONG_RUN else 100)
@given(st.lists(st.sampled_from([*"-*1. x[]`~(\n\r\té", "- [ ]", "```", "<!--", "-->"])))
def test_tick_in_arbitrary_text_changes_only_target_task(fragments):
    data = codecs.BOM_UTF8 + "".join(fragments).encode()
    tasks = parse_tasks(data, "")
    for task in tasks:
        after = parse_tasks(tick_checkboxes(data, [task]), "")
        assert [t.done for t in after] == [t.done or t == task for t in tasks]
