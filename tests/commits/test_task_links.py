"""A commit is linked to the tasks that it names or ticks, or to the declared current task."""

import os

import pytest

from tests.support.commit_log import create_commits, get_state_directory, read_log_entries, register_watched_project

TASKS = "- [ ] 1.1 Index\n- [ ] 1.2 Rank\n- [ ] 1.3 Page\n"


@pytest.fixture
def repo_with_tasks(repo):
    repo.commit_file("tasks.md", TASKS)
    return register_watched_project(repo)


def list_completed_tasks(checkout):
    return [(entry["task"], entry["commit"]) for entry in read_log_entries(checkout, "task")]


def test_tick_commit_is_logged_only_with_final_hash(repo_with_tasks):
    first = repo_with_tasks.commit_file("a", "", "Index\n\ntask: 1.1")
    repo_with_tasks.run_git("commit", "--amend", "-m", "Index and rank\n\nTasks: 1.1, 1.2")
    second = repo_with_tasks.get_head()

    assert repo_with_tasks.run_git("show", "HEAD:tasks.md").count("[x]") == 2
    [entry] = read_log_entries(repo_with_tasks)
    assert (entry["commit"], entry["old_commits"]) == (second, [first])
    assert (entry["task"], entry["tasks"], entry["files"]) == ("1.1", ["1.1", "1.2"], ["a", "tasks.md"])
    assert list_completed_tasks(repo_with_tasks) == [("1.1", second), ("1.2", second)]
    output_lines = repo_with_tasks.run_projects("log", "--type", "commit").stdout.splitlines()
    assert [line for line in output_lines if line.startswith("Task")] == ["Tasks:   1.1, 1.2"]


def test_catch_up_before_tick_records_no_intermediate_hash(repo_with_tasks):
    hook = repo_with_tasks.path / ".git/projects/hook"
    script = hook.read_text()
    hook.write_text(script.replace("\n", "\ngit projects log >/dev/null\n", 1))
    final_hash = repo_with_tasks.commit_file("a", "", "Index\n\nTask: 1.1")

    assert [(e["commit"], e.get("old_commits")) for e in read_log_entries(repo_with_tasks)] == [(final_hash, None)]
    assert list_completed_tasks(repo_with_tasks) == [("1.1", final_hash)]


def test_running_tick_defers_only_its_worktree(repo_with_tasks):
    other_stream = repo_with_tasks.run_stream_new("other")
    create_commits(other_stream, "elsewhere")
    first = create_commits(repo_with_tasks, "a")
    spool = get_state_directory(repo_with_tasks) / "spool"
    [spool_record] = [path for path in spool.iterdir() if first.encode() in path.read_bytes()]
    spool_record = spool_record.rename(spool / str(os.getpid()))
    spool_record.write_bytes(spool_record.read_bytes().removesuffix(b"end=\0"))
    assert [entry["summary"] for entry in read_log_entries(repo_with_tasks)] == ["elsewhere"]

    repo_with_tasks.run_git("-c", "core.hooksPath=/", "commit", "--amend", "--no-edit")
    spool_record.write_bytes(spool_record.read_bytes() + f"final={repo_with_tasks.get_head()}\0end=\0".encode())
    assert read_log_entries(repo_with_tasks)[1]["commit"] == repo_with_tasks.get_head()
    assert first not in str(read_log_entries(repo_with_tasks))


def test_commit_links_to_ticked_and_declared_tasks(repo_with_tasks):
    repo_with_tasks.run_projects("task", "start", "1.3")
    create_commits(repo_with_tasks, "a")
    repo_with_tasks.run_projects("task", "done", "1.3")
    repo_with_tasks.commit_file("tasks.md", repo_with_tasks.read_file("tasks.md").replace("[ ] 1.1", "[x] 1.1"), "b")
    create_commits(repo_with_tasks, "c")
    assert [(e.get("task"), e.get("tasks")) for e in read_log_entries(repo_with_tasks)] == [
        ("1.3", None),
        ("1.1", ["1.1", "1.3"]),
        (None, None),
    ]

    repo_with_tasks.run_git("rebase", "--force-rebase", "HEAD~3")
    tick_commit = repo_with_tasks.run_git("rev-parse", "HEAD~").strip()
    assert list_completed_tasks(repo_with_tasks) == [("1.3", tick_commit), ("1.1", tick_commit)]


def test_tick_setting_controls_task_trailer(repo_with_tasks):
    repo_with_tasks.run_git("config", "projects.tick", "off")
    repo_with_tasks.commit_file("a", "", "Index\n\nTask: 1.1")
    assert read_log_entries(repo_with_tasks)[0].get("task") is None

    repo_with_tasks.run_git("config", "projects.tick", "file")
    second = repo_with_tasks.commit_file("b", "", "Rank\n\nTask: 1.2")
    repo_with_tasks.commit_file("c", "", "Page\n\nTask: 1.3", env={"GIT_CONFIG_PARAMETERS": "'core.hooksPath=/'"})
    assert [entry.get("task") for entry in read_log_entries(repo_with_tasks)] == [None, "1.2", "1.3"]
    assert list_completed_tasks(repo_with_tasks) == [("1.2", second)]
