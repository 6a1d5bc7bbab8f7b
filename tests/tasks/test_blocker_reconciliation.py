"""Blockers track the state of their task's checkbox across git operations."""

import pytest

from gitprojects.core.tasks import blocker_links
from gitprojects.core.tasks.blockers import reconcile_blockers
from gitprojects.core.worklog.record import build_entry, record_entries
from tests.worklog.test_blockers import TASKS, add_blocker, list_open_blockers, tick_in_commit, write_entry


@pytest.fixture
def checkout(project):
    project.commit_file("tasks.md", TASKS)
    add_blocker(project, "No key", "--task", "1.2")
    return project


@pytest.mark.parametrize("command", ["revert --no-edit HEAD", "reset --hard HEAD~"])
@pytest.mark.parametrize("is_merged", [False, True])
def test_unticking_task_with_git_reopens_blocker(checkout, command, is_merged):
    tick_in_commit(checkout.create_stream("auth") if is_merged else checkout)
    if is_merged:
        checkout.run_git("merge", "--ff-only", "stream/auth")
    assert list_open_blockers(checkout) == []
    checkout.run_git(*command.split())
    assert list_open_blockers(checkout) == ["No key"]
    tick_in_commit(checkout)
    assert list_open_blockers(checkout) == []


def test_mixed_reset_does_not_reopen_blocker(checkout):
    tick_in_commit(checkout)
    assert list_open_blockers(checkout) == []
    checkout.run_git("reset", "HEAD~")
    assert list_open_blockers(checkout) == []


@pytest.mark.parametrize("option", ["--detach", "--create=hotfix"])
def test_switch_to_older_commit_does_not_reopen_blocker(checkout, option):
    tick_in_commit(checkout)
    checkout.run_git("switch", option, "HEAD~")
    assert list_open_blockers(checkout) == []
    assert "undone" not in checkout.read_json("log", "--type", "task")[0]


def test_tick_on_detached_head_does_not_close_blocker(checkout):
    tick_in_commit(checkout.create_stream("auth"))
    checkout.run_git("switch", "--detach", "stream/auth")
    assert list_open_blockers(checkout) == ["No key"]


def test_merge_closes_legacy_blocker_unless_task_was_done(project):
    project.commit_file("tasks.md", TASKS.replace("[ ] 1.1", "[x] 1.1"))
    write_entry(project, "regression", 1, "stuck", "task: 1.1\n")
    write_entry(project, "waiting", 2, "stuck", "task: 1.2\n")
    project.create_stream("auth").commit_file("tasks.md", TASKS.replace("[ ]", "[x]"))
    assert list_open_blockers(project) == ["waiting", "regression"]
    project.run_projects("stream", "merge", "auth")
    assert list_open_blockers(project) == ["regression"]


def test_paused_project_logs_no_resolution(checkout):
    checkout.run_projects("project", "pause")
    tick_in_commit(checkout)
    assert checkout.read_json("log", "--type", "note") == []


def test_task_file_is_parsed_once_for_all_blockers(checkout, monkeypatch):
    scope, read_task_file, files = checkout.get_scope(), blocker_links.read_task_file, []
    link = blocker_links.build_task_link(scope, "1.1")
    record_entries(scope.store, [build_entry(scope, "stuck", "x", link) for _ in range(20)])

    def record_read(scope, file):
        files.append(file)
        return read_task_file(scope, file)

    monkeypatch.setattr(blocker_links, "read_task_file", record_read)
    reconcile_blockers(scope.project)
    assert files == ["tasks.md"]
