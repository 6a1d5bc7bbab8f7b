"""The main workflow, run through the installed command."""

import re

TASKS = "## 3. Tokens\n- [x] 3.1 Issue\n- [ ] 3.2 Refresh\n- [ ] 3.3 Revoke\n"


def test_commit_in_new_stream_is_logged_and_ticks_task(repo):
    repo.commit_file("tasks.md", TASKS)
    repo.run_projects("init", "--name", "shop")
    repo.run_projects("stream", "new", "Add auth")
    auth = repo / ".worktrees/add-auth"
    assert repo.run_projects("stream", "path", "add-auth").stdout == f"{auth.path}\n"

    auth.write_file("README.md", "changed\n")
    result = auth.run("git", "commit", "-am", "Refresh tokens", "-m", "Task: 3.2")
    auth.run_projects("log", "add", "decision", "Use JWT", "--reason", "No server state")

    head = auth.get_head()
    assert head[:7] in result.stderr
    assert auth.run_git("show", "HEAD:tasks.md") == TASKS.replace("[ ] 3.2", "[x] 3.2")
    assert auth.run_git("status", "--porcelain") == repo.run_git("status", "--porcelain") == ""
    log = auth.read_json("log")
    assert log[0]["reason"] == "No server state"
    assert sorted((e["type"], e["commit"]) for e in log[1:]) == [("commit", head), ("task", head)]
    assert repo.read_json("log") == []

    status = auth.read_json("status")
    assert status["stream"]["branch"] == status["branch"] == "stream/add-auth"
    assert status["stream"]["ahead"] == 1
    assert status["tasks"].items() >= {"file": "tasks.md", "done": 2, "total": 3}.items()
    assert status["tasks"]["current"] == "3.3"
    output = auth.run_projects().stdout
    for expected in ("Add auth", "shop", "stream/add-auth", "2/3", "3.3 Revoke", "Use JWT"):
        assert expected in output


def test_demo_runs_workflow_and_leaves_no_files(sandbox):
    temp_directory = sandbox.create_directory("tmp")
    output = temp_directory.run_projects("demo", env={"TMPDIR": temp_directory.path}).stdout
    assert "- [x] 3.2 Implement token refresh" in output
    assert re.search(r"\$ git status --short --branch\n## stream/add-auth\n\n", output)
    assert "No server state" in output.partition("$ git projects log\n")[2]
    assert "2/3" in output.partition("$ git projects status\n")[2]
    assert list(temp_directory.path.iterdir()) == []
    assert not sandbox.store.exists()
