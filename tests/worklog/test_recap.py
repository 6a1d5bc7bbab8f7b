"""The content and size limit of a recap."""

from gitprojects import clock, i18n
from gitprojects.core.plans.edit import create_plan
from gitprojects.core.recap import SIZE_LIMIT, build_recap, render_agent_recap
from gitprojects.core.worklog import commit_runs
from gitprojects.core.worklog.record import build_entry, record_entries
from tests.support.worklog import add_log_entry, create_stream_scope


def record_commits(scope, count):
    record_entries(scope.store, [build_entry(scope, "commit", f"c{index}") for index in range(count)])


def test_recap_summarizes_one_scope(project, sandbox):
    project.write_file("tasks.md", "- [x] 1.1 Schema\n- [ ] 1.2 Tokens\n- [ ] 1.3 Logout\n")
    auth, other_scope = create_stream_scope(project, "auth"), create_stream_scope(project, "other")
    add_log_entry(other_scope, "mistake", "Sibling slip", lesson="Back up first")
    add_log_entry(other_scope, "decision", "Sibling choice", reason="r")
    create_plan(auth, "Add auth", "x", select=True)
    decision = add_log_entry(auth, "decision", "Use JWT", reason="No server state")
    sandbox.advance_clock(hours=5)
    blocker = add_log_entry(auth, "stuck", "Cannot deploy", blocker="No key", next="Ask ops")
    record_commits(auth, 20)
    sandbox.advance_clock(days=2, hours=3, seconds=5)

    assert project.run_projects("recap", "--stream", "auth").stdout == (
        "Project: shop\n"
        "Stream: auth\n"
        "Away for 2d 3h: last activity 2027-01-04 14:00\n"
        "Current plan: Add auth (2027-01-04-add-auth)\n"
        "Tasks: 1/3 done in tasks.md\n"
        "Current task: 1.2 Tokens (a guess)\n"
        "Then: 1.3 Logout\n"
        "Next step, as of 2027-01-04 14:00: Ask ops\n\n"
        f"Open blockers:\n- {blocker.id} Cannot deploy — No key\n\n"
        "Recent decisions:\n- Use JWT — No server state\n\n"
        "Lessons of this project:\n- Back up first\n\n"
        "Latest entries, newest first:\n"
        "- 2027-01-04 14:00 20 commits: c19; c18; c17; …\n"
        "- 2027-01-04 14:00 stuck: Cannot deploy\n"
        f'[time-shift from="{decision.time}" to="{blocker.time}" duration="4h 59m"]\n'
        "- 2027-01-04 09:00 decision: Use JWT\n"
        "- 2027-01-04 09:00 start: Created plan: Add auth\n"
    )
    data = project.read_json("recap", "--stream", "auth")
    assert (data["away"], data["next_step"], data["lessons"]) == ("2d 3h", "Ask ops", ["Back up first"])
    item_types = [item["type"] for item in data["latest"]]
    assert item_types == ["commits", "stuck", "time-shift", "decision", "start"]
    project.run_git("config", "projects.clock.enabled", "off")
    assert "time-shift" not in render_agent_recap(project.get_scope("auth"))


def test_recap_groups_commits_to_retain_other_entries(project, sandbox, monkeypatch):
    monkeypatch.setattr(commit_runs, "_MAX_COUNTED_COMMITS", 25)
    scope = project.get_scope()
    assert "Nothing has been logged" in render_agent_recap(scope)
    add_log_entry(scope, "note", "Long ago")
    for _ in range(15):
        sandbox.advance_clock(days=1)
        record_commits(scope, 2)
    lines = render_agent_recap(scope).splitlines()[-4:]
    assert " 2 commits: " in lines[0]
    assert lines[1].startswith("[time-shift")
    assert " 23+ commits: " in lines[2]
    assert lines[3].endswith("note: Long ago")


def test_recap_size_is_bounded(project):
    long_text = "語\x1b\u0301" * 900
    project.write_file("tasks.md", "".join(f"- [ ] {n}.1 {long_text}\n" for n in range(9)))
    scope = create_stream_scope(project, "auth")
    scope.update({"name": long_text, "purpose": long_text, "branch": long_text})
    create_plan(scope, long_text, "x", select=True)
    fields = {"reason": long_text, "blocker": long_text, "next": long_text}
    entries = [
        build_entry(
            scope, kind, long_text, {**fields, "lesson": f"{n}{long_text}"}, time=clock.format_iso(n * 10**7 + 10**9)
        )
        for n, kind in enumerate(["stuck", "decision", "mistake"] * 7)
    ]
    record_entries(scope.store, entries)
    scope = project.get_scope("auth")
    text = render_agent_recap(scope)
    assert len(text) < SIZE_LIMIT
    assert "\x1b" not in text
    assert text.count("[time-shift") == 11
    assert len(build_recap(scope).lessons) == 5
    for language in i18n.LANGUAGES:
        i18n.set_language(language)
        assert len(render_agent_recap(scope)) < SIZE_LIMIT
