"""Parsers return a result or a ProjectsError for any input. For frontmatter, see store/test_frontmatter.py."""

import copy
import json
import random
from contextlib import suppress

import pytest

from gitprojects.agents import hook
from gitprojects.agents.adapters.payload import parse_patch_edits
from gitprojects.board.markdown import render_markdown
from gitprojects.core.sessions.edits import predict_edit_ticks
from gitprojects.core.tasks.parse import find_newly_ticked_tasks, parse_tasks, tick_checkboxes
from gitprojects.core.tasks.trailers import resolve_message_tasks
from gitprojects.errors import ProjectsError
from gitprojects.text import escape_controls, flatten_text
from tests.faults.write_commands import prepare_import
from tests.support import replay
from tests.support.sandbox import IS_LONG_RUN

SCALE = 80 if IS_LONG_RUN else 1
NOISE_FRAGMENTS = ["\n", "\n", "\r\n", "\r", " ", "  ", "\t", "\0", "\ufeff", "\u2028", "é", "²", "٣", "\x1b"]
MARKDOWN_FRAGMENTS = [
    *("- [ ] ", "- [x] ", "* [-] ", "1. [ ] ", "- []", "- [é] ", "- ", "> ", "# ", "```", "~~~"),
    *("<!--", "-->", "---", "1.2", "T001", "**", "`", "\\", "[", "]", ":", ".", "Step", "9" * 5000),
]
TASK_LINE_FRAGMENTS = [
    *("\nTask: ", "\nTasks:", "1.1", "1.9", "1", "0", "-", "..", "–", ",", "and", "/", "../", "#"),
    *("tasks.md", "T1", ".", "*", "(", "99999999999", "9" * 5000),
]
PATCH_FRAGMENTS = [
    *("*** Begin Patch\n", "*** End Patch\n", "*** Update File: tasks.md\n", "*** Add File: "),
    *("*** Move to: ", "tasks.md", "../", "@@\n", "-- [ ] 1.1 Step 1\n", "+- [x] 1.1 Step 1\n"),
    *("+", "-", "\ud800"),
]
JSON_EDGE_VALUES = [
    *(None, True, -1, 10**30, 1e999, 0.5, [], {}, [[]], [None], {"id": {}}, "", " ", ".", "/"),
    *("../x", "--force", "a\0b", "\ud800", "x" * 5000, "0001-01-01T00:00:00+23:00", "\x1b[2J\n"),
]


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.fixture
def iter_rounds(record_property):
    def build_range(round_count):
        record_property("figures", {"fuzzed inputs": round_count * SCALE})
        return range(round_count * SCALE)

    return build_range


def generate_text(rng, fragments):
    return "".join(rng.choices(fragments * 2 + NOISE_FRAGMENTS, k=rng.randrange(25)))


def mutate_json(rng, document):
    """Return a copy of `document` with one nested value replaced by an edge value."""
    container = document = copy.deepcopy(document)
    while True:
        key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
        if not container[key] or not isinstance(container[key], dict | list) or rng.random() < 0.2:
            container[key] = rng.choice(JSON_EDGE_VALUES)
            return document
        container = container[key]


def test_tick_changes_only_checkboxes(rng, iter_rounds):
    for _ in iter_rounds(500):
        data = generate_text(rng, MARKDOWN_FRAGMENTS).encode() + rng.choice([b"", b"", b"\xff"])
        try:
            tasks = parse_tasks(data, "tasks.md")
        except ProjectsError:
            continue
        selected_tasks = [task for task in tasks if not task.done and rng.random() < 0.5]
        ticked_data = tick_checkboxes(data, selected_tasks)
        reparsed_tasks = parse_tasks(ticked_data, "tasks.md")
        expected = [(t.id, t.title, t.line, t.done or t in selected_tasks) for t in tasks]
        assert [(t.id, t.title, t.line, t.done) for t in reparsed_tasks] == expected, data
        lines = zip(data.splitlines(), ticked_data.splitlines(), strict=True)
        assert sum(old != new for old, new in lines) == len(selected_tasks), data
        assert len(find_newly_ticked_tasks(data, ticked_data, "tasks.md")) == len(selected_tasks), data


def test_task_lines_and_patches_resolve_only_existing_tasks(project, rng, iter_rounds):
    scope = project.get_scope()
    task_keys = {task.key for task in parse_tasks(project.read_file("tasks.md").encode(), "tasks.md")}
    for _ in iter_rounds(50):
        message = f"Task: {generate_text(rng, TASK_LINE_FRAGMENTS)}"
        references, problems = resolve_message_tasks(scope, message)
        assert {item.task.key for item in references} <= task_keys, message
        assert all(problem == flatten_text(problem) for problem in problems), message
        patch = f"{PATCH_FRAGMENTS[0]}{rng.choice(PATCH_FRAGMENTS[2:4])}{generate_text(rng, PATCH_FRAGMENTS)}"
        assert {t.file for t in predict_edit_ticks(scope, scope.directory, parse_patch_edits(patch))} <= {"tasks.md"}


@pytest.mark.parametrize("sender", replay.SENDERS)
def test_malformed_event_keeps_sessions_readable(project, sender, rng, iter_rounds, monkeypatch):
    payloads = []
    monkeypatch.setattr(replay, "handle_payload", lambda _, payload: payloads.append(payload) or {})
    host = sender(project)
    for send_event in (host.start_session, host.submit_prompt, host.request_permission, host.end_turn, host.fail_turn):
        send_event()
    host.run_command("apply")
    host.edit_file("tasks.md", "- [ ] 1.1 Step 1", "- [x] 1.1 Step 1")
    host.spawn_agent("helper")
    host.record_request("helper", 1)
    host.finish_agent("helper")
    for _ in iter_rounds(15):
        payload = mutate_json(rng, rng.choice(payloads))
        print(ascii(payload)[:600])
        with suppress(ProjectsError, OSError):
            hook.handle_payload(host.host, payload)
    for arguments in (["session", "list"], ["line"], ["recap"], ["doctor"]):
        project.run_projects(*arguments)


def test_import_accepts_or_reports_malformed_records(repo, rng, iter_rounds):
    source_path = prepare_import(repo)[-1]
    files = sorted(path for path in source_path.rglob("*.json*") if path.name != "registry.json")
    extra_fields = {"status": "active", "purpose": "x", "files": ["a"], "task": "1", "plan": {"id": "a"}}
    extra_fields |= {"source": {"kind": "stream-rollup", "streamID": "docs--a491"}, "archivedAt": "2026"}
    for index in iter_rounds(4):
        repo.sandbox.setenv("GIT_PROJECTS_HOME", str(repo.sandbox.root / f"store-{index}"))
        original_texts = {path: path.read_text() for path in files}
        for path in rng.sample(files, 3):
            texts = original_texts[path].splitlines() if path.suffix == ".jsonl" else [original_texts[path]]
            lines = [json.dumps(mutate_json(rng, extra_fields | json.loads(text))) for text in texts]
            path.write_text("\n".join(lines)[: rng.choice([None, None, None, -9])])
            print(path.name, path.read_text()[:900])
        for arguments in (["import", "opencode", source_path], ["list"]):
            assert repo.run_projects(*arguments, code=None).returncode in (0, 1)
        assert "skipped" not in repo.run_projects("search", "e", "--all-projects", code=None).stderr
        for path, text in original_texts.items():
            path.write_text(text)


def test_board_renders_arbitrary_markdown(rng, iter_rounds):
    markup = ["|", "\n|-|-|\n", "<b>", "</kbd>", "![", "](x)", "~~", "&#27;", "&#x9b;", "\n    "]
    for _ in iter_rounds(100):
        text = f"Goal\n\n{generate_text(rng, MARKDOWN_FRAGMENTS[:-1] + markup * 2)}"
        lines = render_markdown(text, rng.randrange(4, 80))
        rendered_text = "".join(fragment for line in lines for fragment, _ in line)
        assert rendered_text.startswith("Goal") and rendered_text == escape_controls(rendered_text), text
