"""Listing, resolving, ticking and reopening tasks."""

import os
import subprocess

import pytest

from gitprojects.core.tasks.file import MAX_TASK_FILE_BYTES
from gitprojects.core.tasks.operations import finish_tasks, reopen_tasks
from gitprojects.core.tasks.resolver import TaskResolver
from gitprojects.core.tasks.trailers import resolve_message_tasks
from gitprojects.errors import ProjectsError

TASKS = """\
## Index
- [x] 3.1 Parse titles
- [ ] 3.2 Rank titles
- [-] 3.3 Page results

## Ship
- [ ] 3.10 Write docs \x1b[31m
"""


def list_logged_tasks(directory):
    return [(e["task"], e.get("commit")) for e in directory.read_json("log", "--type", "task")][::-1]


def test_list_start_done_and_undo_update_task_file(project):
    project.commit_file("tasks.md", TASKS)
    (project.path / "tasks.md").chmod(0o664)
    list_lines = project.run_projects("task", "list").stdout.splitlines()
    assert list_lines[:-1] == [
        "█████░░░░░░░░░░░░░░░ 1/4  tasks.md",
        "Next (a guess): 3.2 Rank titles",
        "",
        "Index  1/3",
        "> [ ] 3.2 Rank titles",
        "  [ ] 3.3 Page results",
        "",
        "Ship  0/1",
    ]
    assert "\x1b" not in list_lines[-1]
    assert project.read_json("status")["phase"] == "none"

    assert "Current: 3.3 Page results" in project.run_projects("task", "start", "3.3").stdout
    assert project.run_projects("task", "next").stdout == "3.3 Page results\n"
    project.commit_file("a", "", "Half a pager")
    assert project.read_json("log", "--task", "3.3")[0]["summary"] == "Half a pager"

    done_lines = project.run_projects("task", "done", "3.3").stdout.splitlines()
    assert done_lines[0] == "Ticked 3.3 Page results in tasks.md"
    assert "2/4" in done_lines[1] and done_lines[2] == "Next (a guess): 3.2 Rank titles"
    assert project.read_file("tasks.md") == TASKS.replace("[-]", "[x]")
    assert (project.path / "tasks.md").stat().st_mode & 0o777 == 0o664
    assert project.run_git("status", "--porcelain") == " M tasks.md\n"
    assert project.read_json("status")["phase"] == "apply"

    assert "Already done" in project.run_projects("task", "done", "3.3").stdout
    project.run_git("commit", "-am", "Page\n\nTask: 3.3")
    assert list_logged_tasks(project) == [("3.3", project.get_head())]

    project.run_projects("task", "undo", "3.3")
    assert project.read_file("tasks.md") == TASKS
    assert "open tasks are 3.2, 3.3, 3.10" in project.run_expecting_error("task", "done", "3.2", "3.4")
    assert project.read_file("tasks.md") == TASKS


def test_undo_restores_mark_ticked_by_commit(project):
    project.commit_file("tasks.md", TASKS)
    project.commit_file("a", "", "Page\n\nTask: 3.3")
    project.run_projects("task", "undo", "3.3")
    assert project.read_file("tasks.md") == TASKS


def test_resolver_accepts_ids_ranges_positions_and_titles(repo):
    lines = ["3.1 Parse", "3.9 Rank 4.4", "3.10 Write docs", "T020a Write tests", "7 One", "7 Two"]
    lines += ["Fix the docs", "UTF-8 support", "集成客户端"]
    repo.write_file("tasks.md", "".join(f"- [ ] {line}\n" for line in lines))
    resolver = TaskResolver(repo.get_scope())
    for query, positions in {
        "3.1": [1],
        "t020A": [4],
        "3.1-3.10": [1, 2, 3],
        "3.9..10 9": [2, 3, 9],
        "@7": [7],
        "write DOCS": [3],
        "parse rank": [1, 2],
        "客户": [9],
    }.items():
        assert [item.task.position for item in resolver.resolve_all(query.split())] == positions, query
    assert resolver.resolve("UTF-8 support")[0].task.position == 8
    for query, expected_error in {
        "7": r"several tasks.*@5 'One' \(line 5\), @6 'Two'",
        "docs": "several tasks",
        "4.4": "no task is named",
        "1": "no task is named",
        "3.10-3.1": "no task is named",
        "": "no task is named",
        "other/3.1": "no open change is named 'other'",
    }.items():
        with pytest.raises(ProjectsError, match=expected_error):
            resolver.resolve(query)


def test_commit_message_task_references_are_parsed(repo):
    ids = ["3", "3.2", "3.3", "T012", "T013", "T014"]
    repo.write_file("tasks.md", "".join(f"- [ ] {name} Work\n" for name in ids) + "- [ ] Docs\n")
    scope = repo.get_scope()
    for message, names, warning_count in [
        ("Rank\n\nTask: 3.2, 3.3\r\nMore", ["3.2", "3.3"], 0),
        ("tasks: t012-T014 and 3.", ["T012", "T013", "T014", "3"], 0),
        ("Tasks: T012 ~ T013", ["T012", "T013"], 0),
        ("Task: 3 retries", [], 0),
        ("Finish 3.2; see Task: 3.3\nSubtask: 3", [], 0),
        ("Task: 7\nTask: @7\nTask: Docs", [], 3),
        ("Task: 3.2, 9.9", ["3.2"], 1),
        ("Task: 3.2 is deferred\nTask: auth/3.2: later", [], 2),
    ]:
        tasks, warnings = resolve_message_tasks(scope, message)
        assert ([item.task.name for item in tasks], len(warnings)) == (names, warning_count), message


def test_tick_preserves_bom_and_line_endings(project):
    text = "- [ ] 1.1 Café\n\t- [] 1.2 語  \n- [✓] 1.3 Ship"
    scope = project.get_scope()
    for encoding, line_ending in [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-8", "\n")]:
        original_text = text.replace("\n", line_ending)
        path = project.write_file("tasks.md", original_text.encode(encoding))
        finish_tasks(scope, ["1.1-1.3"])
        ticked_text = original_text.replace("[ ]", "[x]").replace("[]", "[x]").replace("✓", "x")
        assert path.read_bytes() == ticked_text.encode(encoding)
        reopen_tasks(scope, ["1.1-1.3"])
        assert path.read_bytes() == original_text.encode(encoding)

    project.write_file("tasks.md", text.encode("utf-16"))
    assert "'tasks.md' is in UTF-16, not UTF-8" in project.run_expecting_error("task", "done", "1.1")
    assert path.read_bytes() == text.encode("utf-16")


def test_concurrent_ticks_are_all_applied(project):
    names = [f"1.{index}" for index in range(1, 21)]
    project.write_file("tasks.md", "".join(f"- [ ] {name} Work\n" for name in names))
    processes = [subprocess.Popen(["git", "projects", "task", "done", name], cwd=project.path) for name in names]
    assert [process.wait() for process in processes] == [0] * 20
    assert project.read_file("tasks.md").count("[x]") == 20
    assert sorted(task for task, _ in list_logged_tasks(project)) == sorted(names)


def test_task_file_over_size_limit_is_rejected(project):
    path = project.write_file("tasks.md", b"\n- [ ] 1 Last".rjust(MAX_TASK_FILE_BYTES, b"a"))
    assert finish_tasks(project.get_scope(), ["1"]).progress.done == 1
    os.truncate(path, MAX_TASK_FILE_BYTES + 1)
    assert "larger than the limit of 10 MB" in project.run_expecting_error("task", "list")
    assert project.read_json("status")["tasks"] is None
