"""The `report` command."""

from gitprojects.core.worklog.record import build_entry, record_entries
from tests.support.worklog import add_log_entry, create_stream_scope


def test_report_is_markdown_grouped_by_stream(project, sandbox):
    project_scope, auth = project.get_scope(), create_stream_scope(project, "auth")
    add_log_entry(auth, "decision", "Too old", reason="r")
    open_blocker = add_log_entry(project_scope, "stuck", "Still waiting", blocker="Legal")
    sandbox.advance_clock(days=10)
    resolved_blocker = add_log_entry(auth, "stuck", "No key", blocker="Ops")
    add_log_entry(auth, "progress", "Got it", resolves=[resolved_blocker.id])
    add_log_entry(auth, "decision", "Use *JWT* <b>", reason="no_state", project_impact=True)
    record_entries(
        auth.store,
        [
            build_entry(auth, "task", "Refresh tokens", {"task": "3.2"}),
            build_entry(auth, "task", "Reopened", {"task": "3.3", "undone": "2027"}),
            build_entry(auth, "commit", "Refresh", {"commit": "a" * 40}),
            build_entry(auth, "commit", "Gone", {"commit": "b" * 40, "dropped": True}),
        ],
    )
    assert project.run_projects("report").stdout == (
        "# Work from 2027-01-07 to 2027-01-14\n\n"
        "## shop\n\n"
        f"### Blockers\n\n- Still waiting — Legal (open) {open_blocker.id}\n\n"
        "## shop / auth\n\n"
        "### Tasks finished\n\n- 3.2 Refresh tokens\n\n"
        "### Decisions\n\n- Use \\*JWT\\* \\<b> — no_state\n\n"
        f"### Blockers\n\n- No key — Ops (past) {resolved_blocker.id}\n\n"
        "### Commits\n\n- aaaaaaa Refresh\n"
    )
    (section,) = project.read_json("report", "--stream", "auth", "--since", "1.month")
    assert len(section["decisions"]) == 2
    sections = sandbox.create_directory("nowhere").read_json("report", "--all-projects")
    assert [section["stream"] for section in sections] == [None, "auth"]
    assert (
        "Nothing was logged" in project.run_projects("report", "--until", "2020-01-01", "--since", "2019-01-01").stdout
    )


def test_report_handles_extreme_and_invalid_timestamps(project):
    project.commit_file("far.txt", "", "Far off", env={"GIT_COMMITTER_DATE": "@99999999999999 +0000"})
    assert project.read_json("why", "HEAD")["time"].startswith("9998")
    output = project.run_projects("report", "--since", "0001-06-01", "--until", "9999-01-01").stdout
    assert "Far off" in output
    assert "not a time" in project.run_expecting_error("report", code=2, env={"GIT_PROJECTS_NOW": "soon"})


def test_report_keeps_task_id_when_title_contains_it(project):
    project.write_file("tasks.md", "- [ ] 3.1 Drop Python 3.10\n- [ ] 3.2\n")
    project.run_projects("task", "done", "3.1", "3.2")
    assert {"- 3.1 Drop Python 3.10", "- 3.2"} < set(project.run_projects("report").stdout.splitlines())
