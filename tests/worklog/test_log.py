"""Adding, listing, filtering and removing worklog entries."""

import os
import pty
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gitprojects import clock
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.tasks.operations import finish_tasks, reopen_tasks
from gitprojects.core.worklog.gaps import format_time_shift
from gitprojects.core.worklog.read import LogFilter, find_entry, parse_since_time, parse_until_time, read_log
from gitprojects.core.worklog.record import build_entry, record_entries
from gitprojects.core.worklog.remove import remove_entry
from gitprojects.errors import ProjectsError, UsageError
from gitprojects.store import history
from gitprojects.store.synced_commits import add_synced_head
from tests.support.worklog import (
    add_log_entry,
    create_stream_scope,
    find_files_containing,
    read_summaries,
    use_timezone,
)

SECRET = "hunter2-zqxjkv"


def test_log_format_matches_git_log(project, sandbox):
    added_entry = project.read_json(
        *("log", "add", "decision", "Use \x1b[31mJWT", "--reason", "No server\nstate"),
        *("--task", "3.2", "--body", "More"),
    )
    sandbox.advance_clock(hours=2)
    assert project.run_projects("log").stdout == (
        f"decision {added_entry['id']}\n"
        "Date:    2 hours ago (2027-01-04 09:00 +0000)\n"
        "Reason:  No server\n         state\n"
        "Task:    3.2\n\n"
        "    Use \\x1b[31mJWT\n\n"
        "    More\n"
    )
    short_id = added_entry["id"][:7]
    assert project.run_projects("log", "--oneline").stdout == f"{short_id} decision Use \\x1b[31mJWT\n"
    assert project.read_json("log", "show", short_id.upper()) == added_entry
    assert "needs a lesson" in project.run_expecting_error("log", "add", "mistake", "Oops", code=2)
    assert "'yesteday' is not a time" in project.run_expecting_error("log", "--since", "yesteday", code=2)

    commit = project.commit_file("auth.py", "", "Add auth")
    output = project.run_projects("log", "-n", "1").stdout
    assert output.startswith(f"commit {commit}\nDate:") and output.count(commit) == 1
    assert "\nEntry:   " in project.run_projects("log", "show", commit[:7]).stdout


def test_paths_are_stored_relative_to_checkout(project):
    subdirectory = project.write_file("src/auth.py", "").parent
    paths = ("--path", "auth.py", "--path", "../README.md", "--path", subdirectory / "new.py")
    entry = (project / "src").read_json("log", "add", "note", "Files", *paths)
    assert entry["files"] == ["src/auth.py", "README.md", "src/new.py"]
    for external_path in ("../x", "/etc/passwd", ""):
        with pytest.raises(UsageError, match="outside the project"):
            add_log_entry(project.get_scope(), "note", "x", files=[external_path])


def test_log_is_truncated_only_without_pager_or_filter(project, sandbox):
    scope = project.get_scope()
    record_entries(scope.store, [build_entry(scope, "note", f"n{index}") for index in range(70)])
    result = project.run_projects("log", "--oneline")
    assert len(result.stdout.splitlines()) == 50
    assert "these are the latest 50" in result.stderr
    assert len(project.run_projects("log", "--oneline", "--type", "note").stdout.splitlines()) == 70
    assert [e["summary"] for e in project.read_json("log")] == [f"n{n}" for n in reversed(range(70))]
    assert len(list(read_log(scope, limit=66))) == 66

    master_fd, slave_fd = pty.openpty()
    env = {**os.environ, "GIT_PAGER": f"cat >{sandbox.root}/paged", "TERM": "xterm"}
    command = ["git-projects", "log", "--oneline"]
    subprocess.run(command, cwd=project.path, stdout=slave_fd, env=env, check=True)
    os.close(master_fd)
    os.close(slave_fd)
    paged_lines = (sandbox.root / "paged").read_text().splitlines()
    assert len(paged_lines) == 70
    assert paged_lines[0].startswith("\x1b[33m")


def test_rollups_are_created_once_and_persist_after_stream_deletion(project):
    project_scope, auth = project.get_scope(), create_stream_scope(project, "auth")
    add_log_entry(auth, "start", "began")
    add_log_entry(auth, "note", "private")
    add_log_entry(auth, "note", "for all", project_impact=True)
    mistake = add_log_entry(auth, "mistake", "oops", lesson="look")
    record_entries(auth.store, [mistake])
    add_log_entry(project_scope, "note", "own")
    assert read_summaries(project_scope) == ["own", "oops", "for all", "began"]
    assert [entry.stream for entry in read_log(project_scope)] == [None, "auth", "auth", "auth"]
    assert "mistake  (from auth) oops" in project.run_projects("log", "--oneline").stdout
    assert read_summaries(project_scope, all_scopes=True) == ["own", "oops", "for all", "private", "began"]
    project.run("rm", "-r", auth.store.get_path("streams/auth"))
    assert read_summaries(project_scope, all_scopes=True) == ["own", "oops", "for all", "began"]


def test_log_filters_by_task_type_time_and_plan(project, sandbox):
    scope = project.get_scope()
    add_log_entry(scope, "note", "monday", task="A.1", tasks=["A.1", "A.2"])
    sandbox.advance_clock(days=1)
    add_log_entry(scope, "progress", "tuesday")
    sandbox.advance_clock(days=1)
    add_log_entry(scope, "next", "wednesday")
    assert read_summaries(scope, task="a.1") == read_summaries(scope, task="a.2") == ["monday"]
    assert read_summaries(scope, types=("note", "next")) == ["wednesday", "monday"]
    assert read_summaries(scope, since="yesterday", until="Yesterday") == ["tuesday"]
    assert read_summaries(scope, since="36 hours ago") == ["wednesday", "tuesday"]
    assert read_summaries(scope, until="2027-01-05") == ["tuesday", "monday"]
    with pytest.raises(ProjectsError, match="no plan is named 'nope'"):
        read_log(scope, LogFilter(plan="nope"))


def test_days_start_at_local_midnight(sandbox):
    with use_timezone("CST-8"):
        assert parse_since_time("today") == parse_since_time("2027-01-04") == "2027-01-03T16:00:00.000Z"
        assert parse_until_time("yesterday") == "2027-01-03T16:00:00.000Z"
        assert parse_since_time("2027-01-04T10:00") == "2027-01-04T02:00:00.000Z"
        assert parse_since_time("2027-01-04T10:00Z") == "2027-01-04T10:00:00.000Z"
        assert parse_since_time("2.weeks") == parse_since_time("14.days.ago") == "2026-12-21T09:00:00.000Z"
    for invalid_time in ("", "soon", "2027-13-01", "3", "2 fortnights", "0000-01-01", "9999-12-31"):
        with pytest.raises(UsageError):
            parse_until_time(invalid_time)


def test_time_shift_marker_separates_entries_after_gap(project, sandbox):
    start, end = "2026-08-31T22:15:00.000Z", "2026-09-01T04:47:30.000Z"
    marker = f'[time-shift from="{start}" to="{end}" duration="6h 32m"]'
    assert format_time_shift(start, end) == marker
    scope = project.get_scope()
    times = (start, end, clock.format_iso(clock.parse_iso(end) + 60))
    record_entries(scope.store, [build_entry(scope, "note", "x", time=time) for time in times])
    lines = project.run_projects("log", "--oneline").stdout.splitlines()
    assert [line == marker for line in lines] == [False, False, True, False]
    assert project.run_git("-c", "projects.gap=0", "projects", "log").count("[time-shift") == 2
    assert "time-shift" not in project.run_projects("log", "--type", "note").stdout


def test_remove_purges_entry_and_retains_only_id(project):
    auth = create_stream_scope(project, "auth")
    entry = add_log_entry(auth, "mistake", f"Pasted {SECRET}", lesson=SECRET)
    add_log_entry(auth, "note", "stays")
    assert len(project.read_json("search", SECRET)) == 1
    with history.open_history(auth.store) as repository:  # the state after a failed push
        blob = repository.create_blob(auth.store.read(entry.path))

    assert "full id" in project.run_expecting_error("log", "remove", entry.id[:7], "--yes")
    assert "--yes" in project.run_expecting_error("log", "remove", entry.id)
    assert "synced" not in project.run_projects("log", "remove", entry.id, "--yes").stderr

    assert find_files_containing(auth.store.directory, "zqx") == []
    project.store_directory.run_git("cat-file", "-e", str(blob), code=1)
    auth = project.get_scope("auth")
    assert record_entries(auth.store, [entry]) == []
    assert read_summaries(auth, all_scopes=True) == ["stays"]
    assert remove_entry(auth, entry.id).entries == []
    assert [hit["summary"] for hit in project.read_json("search", "stays")] == ["stays"]


def test_removing_synced_rollup_removes_source_and_warns(project):
    auth = create_stream_scope(project, "auth")
    entry = add_log_entry(auth, "start", SECRET)
    with history.open_history(auth.store) as repository:
        blob = repository.create_blob(auth.store.read(entry.path))
        tree = history.write_updated_tree(repository, None, {entry.path: blob})
        author = history.build_author(entry.time)
        commit = repository.create_commit(None, author, author, "sync", tree, [])
        add_synced_head(repository, str(commit))
    (rollup,) = read_log(project.get_scope())
    assert "remote's history keeps it" in project.run_projects("log", "remove", rollup.id, "-y").stderr
    assert read_summaries(project.get_scope(), all_scopes=True) == []
    project.store_directory.run_git("fsck", "--strict")


def test_entries_parse_identically_with_bom_and_crlf(project):
    text = "---\n# mine\ntime: 2027-01-01\ntype: note\nsummary: 3.10 # a version\n---\nBody\n"
    project.store_directory.write_file("worklog/2027-01/a.md", "\ufeff" + text.replace("\n", "\r\n"))
    project.store_directory.write_file("worklog/2027-01/b.md", text)
    first, second = (entry._replace(id="", path="") for entry in read_log(project.get_scope()))
    assert first == second
    assert (first.summary, first.body) == ("3.10", "Body")


NON_BLANK_TEXT = st.text(st.characters(exclude_categories=["Cs"]), min_size=1).filter(str.strip)


@settings(max_examples=25)
@given(text=NON_BLANK_TEXT)
@example(text="---\nno\n---")
@example(text="  a: b 🎉\r\n\n")
@example(text="3.10")
@example(text="null")
def test_arbitrary_text_round_trips(project, text):
    scope = project.get_scope()
    added_entry = add_entry(scope, "decision", text, {"reason": text}, body=text)
    entry = find_entry(scope, added_entry.id)
    assert (entry.summary, entry.get("reason"), entry.body) == (text, text, text)


def test_status_shows_entry_origin_and_undone_state(repo):
    repo.run_projects("init", "--no-hooks")
    assert repo.run_projects("log").stderr == "Nothing is logged here yet\n"
    repo.write_file("tasks.md", "- [ ] 1.1 Cart\n")
    add_log_entry(create_stream_scope(repo, "auth"), "mistake", "Slipped", lesson="Look first")
    finish_tasks(repo.get_scope(), ["1.1"])
    reopen_tasks(repo.get_scope(), ["1.1"])
    status = repo.run_projects("status").stdout
    assert "  (auth) Slipped\n" in status and "  (undone) Cart\n" in status
