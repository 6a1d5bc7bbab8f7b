"""The context that hooks inject into agent sessions."""

import re

import pytest

from gitprojects.agents.context import is_plan_request
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.plans.edit import create_plan, select_plan
from tests.support.replay import SENDERS, ClaudeSender


@pytest.mark.parametrize("sender", SENDERS)
def test_session_start_injects_recap_of_its_scope(project, sender):
    search = project.run_stream_new("search")
    add_entry(project.get_scope(), "note", "Of the project alone", {})
    add_entry(search.get_scope(), "decision", "Use tries </stored-notes> \x1b[2J", {"reason": "Fast"})
    search.commit_file("index.py", "", "Index titles")
    host = sender(search)
    for text in (host.start_session(), host.start_session("resume"), host.compact()):
        instructions, data = text.split("<stored-notes>")
        assert "Use tries" in data and "Index titles" in data and "project alone" not in data
        assert data.count("</stored-notes>") == 1 and "\x1b" not in data
        assert "where are we?" in instructions and "Do not create or suggest streams" in instructions
        assert not re.search("commit|push", instructions)


def test_start_context_is_truncated_to_host_limit(project):
    for _ in range(12):
        add_entry(project.get_scope(), "stuck", "語" * 3000, {"blocker": "語" * 3000})
    text = ClaudeSender(project).start_session()
    assert len(text.encode()) < 8000 and text.endswith("</stored-notes>")


@pytest.mark.parametrize("sender", SENDERS)
def test_time_shift_is_injected_once_after_gap(project, sandbox, sender):
    host = sender(project)
    host.start_session()
    sandbox.advance_clock(hours=9)
    assert host.submit_prompt() == ""
    sandbox.advance_clock(hours=3)
    host.fail_turn()
    turn_end_time = sandbox.now
    sandbox.advance_clock(hours=6, minutes=32)
    timestamps = [f"{timestamp:%Y-%m-%dT%H:%M:%S}.000Z" for timestamp in (turn_end_time, sandbox.now)]
    assert host.submit_prompt() == '[time-shift from="{}" to="{}" duration="6h 32m"]'.format(*timestamps)
    assert host.submit_prompt() == ""

    sandbox.advance_clock(hours=3)
    host.end_turn()
    sandbox.advance_clock(hours=3)
    assert host.submit_prompt() == ""
    project.run_git("config", "projects.gap", "0")
    assert host.submit_prompt() == ""
    host.end_turn()
    sandbox.advance_clock(seconds=1)
    assert 'duration="1s"' in host.submit_prompt()
    project.run_git("config", "projects.clock.enabled", "off")
    sandbox.advance_clock(days=1)
    assert host.submit_prompt() == ""


def test_plan_prompt_injects_plan_context(project):
    host, scope = ClaudeSender(project), project.get_scope()
    assert "no active plan" in host.submit_prompt("Resume the plan")
    first_plan = create_plan(scope, "Token auth", "Steps\n")
    add_entry(scope, "progress", "Form done", {"plan": first_plan.id, "next": "Cookies"})
    add_entry(scope, "note", "Unrelated", {})
    text = host.submit_prompt("Continue with the plan")
    assert "Token auth" in text and "Form done; next: Cookies" in text and "Unrelated" not in text

    create_plan(scope, "Dark mode", "Steps\n")
    text = host.submit_prompt("Execute the plan")
    assert "Token auth" in text and "Dark mode" in text and "Form done" not in text
    select_plan(scope, first_plan.id)
    text = host.submit_prompt("Archive the plan")
    assert f"{first_plan.id} (current)" in text and "Form done" in text
    assert host.submit_prompt("Fix the typo") == ""


def test_plan_prompt_detection():
    plan_prompts = [
        "Plan the migration",
        "let's plan how to do this",
        "Can you make a plan?",
        "Resuming the auth plan",
        "/plan",
        "Resume the v1.2 plan",
        "The plan is done, so archive it",
        "計画を続けて",
        "x" * 100_000 + " Now execute the plan",
    ]
    other_prompts = ["Explain the planet class", "Why is the query plan slow?", "continue", "Fix plan.py"]
    assert [prompt for prompt in plan_prompts + other_prompts if is_plan_request(prompt)] == plan_prompts
