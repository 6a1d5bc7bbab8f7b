"""`line` and its clocks."""

import json
import re

from gitprojects import clock
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.model.settings import Settings
from gitprojects.core.sessions.clocks import format_clocks
from gitprojects.core.sessions.status_line import format_status_line, format_token_count
from gitprojects.text import measure_width
from tests.support.replay import TASK_FILE, TASKS, ClaudeSender, OpenCodeSender


def test_line_is_truncated_to_available_width(project, sandbox):
    project.write_file(TASK_FILE, TASKS)
    host = ClaudeSender(project)
    host.run_command("apply", "add-auth")
    assert host.get_status_line() == "⧉ apply add-auth · 1.2 Check passwords · 1/4 · now"
    sandbox.advance_clock(minutes=7)
    for agent in ("a1", "a2", "a3"):
        host.spawn_agent(agent)
    host.record_request("a3", 1, 86_000)
    host.finish_agent("a3")
    host.run_shell("make")
    sandbox.advance_clock(minutes=20)

    full_line = "⧉ apply add-auth · 1.2 Check passwords · 1/4 · ⚇ 2 agents running · 1 done · 86k tok · 20m + 7m"
    assert project.run_projects("line").stdout == f"{full_line}\n"
    assert host.get_status_line(93) == full_line.replace("passwords", "passwo…")
    assert host.get_status_line(58) == "⧉ apply add-auth · 1/4 · ⚇ 2 agents running · 20m + 7m"
    assert project.run_projects("line", env={"COLUMNS": 20}).stdout == "⧉ 1/4 · 20m + 7m\n"
    sandbox.advance_clock(seconds=-2)
    assert project.run_projects("--no-stream", "line", "--width", "8").stdout == "20m + 7m\n"

    project.write_file(TASK_FILE, "- [ ] 1.1 " + "認証\x1b[2J" * 30 + "\n")
    scope = project.get_scope()
    for columns in range(1, 170, 3):
        line = format_status_line(scope, None, columns)
        assert 0 < measure_width(line) <= columns and "\x1b" not in line


def test_clock_formats_each_view_and_style(sandbox):
    def format_ages(model_age, prompt_age, **values):
        clock_settings = Settings({f"projects.clock.{key}": value for key, value in values.items()})
        timestamps = (None if age is None else clock.get_time() - age for age in (model_age, prompt_age))
        return format_clocks(*timestamps, clock_settings)

    assert format_ages(1200, 1620) == format_ages(1620, 1200) == "20m + 7m"
    assert format_ages(1200, 1620, view="condensed") == "20m / 27m"
    assert format_ages(1200, 1620, view="expanded") == "part 20m ago · prompt 27m ago"
    assert format_ages(1200, 1620, view="expanded", style="clock") == "part 08:40 · prompt 08:33"
    assert format_ages(1200, 1620, style="clock") == "08:40 + 7m"
    assert format_ages(None, None) == ""
    assert [format_ages(None, 325, style=s) for s in ("precise", "compact", "verbose", "clock")] == [
        "5.4m ago",
        "5m ago",
        "5 minutes ago",
        "08:54",
    ]
    assert [format_ages(325, None, decimals=d) for d in "049"] == ["5m ago", "5.4167m ago", "5.4m ago"]
    ages = (-5, 59.9, 600, 3599, 5400, 86400 * 40)
    assert [format_ages(age, None)[:-4] for age in ages] == ["0s", "59s", "10m", "1h", "1.5h", "40d"]
    counts = (465, 1000, 1240, 86_020, 999_700)
    assert list(map(format_token_count, counts)) == ["465", "1k", "1.2k", "86k", "1M"]


def test_clocks_update_only_on_configured_events(project, sandbox):
    host = OpenCodeSender(project)
    host.submit_prompt()
    sandbox.advance_clock(minutes=2)
    host.send_event("message.part.delta", delta="Hi")
    sandbox.advance_clock(minutes=1)
    host.send_event("session.updated", info={"title": "Renamed"})
    assert host.get_status_line() == "1m + 2m"
    sandbox.advance_clock(minutes=-2)
    host.send_event("message.part.delta", delta="from a clock that was set back")
    sandbox.advance_clock(minutes=2)
    assert host.get_status_line() == "1m + 2m"

    project.run_git("config", "projects.clock.refreshOn", "updated")
    host.send_event("session.updated", info={"title": "Renamed again"})
    sandbox.advance_clock(minutes=1, seconds=-1)
    host.send_event("session.updated", info={"title": "Renamed again"})
    host.run_shell("make")
    sandbox.advance_clock(seconds=1)
    assert host.get_status_line() == "1m + 1m"
    host.fail_turn()
    assert host.get_status_line() == "0s + 1m ✗"
    host.submit_prompt()
    host.interrupt()
    assert host.get_status_line() == "0s + 1m ⋯"

    sandbox.advance_clock(days=1)
    add_entry(project.get_scope(), "note", "By hand", {})
    sandbox.advance_clock(seconds=324)
    assert host.get_status_line() == "5.4m ago"
    project.run_git("config", "projects.clock.enabled", "off")
    assert host.get_status_line() == ""


def test_each_session_has_separate_line(project, sandbox):
    outside = sandbox.create_directory("outside")
    assert project.run_projects("line").stdout == outside.run_projects("line").stdout == ""
    assert outside.read_json("line")["project"] is None
    search = project.run_stream_new("search")
    first_host, second_host = ClaudeSender(search, "early"), OpenCodeSender(search, "late")
    first_host.submit_prompt()
    first_host.fail_turn()
    sandbox.advance_clock(minutes=10)
    second_host.submit_prompt()
    second_host.spawn_agent("child")
    sandbox.advance_clock(minutes=2)

    assert search.run_projects("line").stdout == "⚇ 1 agent running · 2m + 0s\n"
    payload = json.dumps({"session_id": "early", "cwd": str(project.path), "model": {"id": "m"}})
    assert outside.run_projects("line", "--stdin", stdin=payload).stdout == "12m + 0s ✗\n"
    line_json = project.read_json("line", "--session", "child")
    assert (line_json["clock"], line_json["session"], line_json["stream"]["id"]) == ("2m + 0s", "late", "search")
    assert (line_json["slots"], line_json["childSlots"]) == (["prompt"], ["composer"])
    assert (line_json["refreshMs"], line_json["folder"]) == (1000, str(search.path))
    assert "agent" not in search.run_projects("line", "--session=unknown", "--stdin", stdin="[").stdout
    assert "--width" in search.run_expecting_error("line", "--width", "0", code=2)

    import_log = search.run_projects("line", env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
    assert not re.search(r"click|ruamel|pygit2|catch_up|hashlib", import_log)
    import_log = outside.run_projects("line", env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
    assert not re.search(r"sqlite", import_log)

    project.run_git("config", "projects.display", "off")
    second_host.end_turn()
    assert search.run_projects("line").stdout == ""
    assert second_host.load_session().state == "idle"
