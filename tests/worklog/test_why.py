"""The `why` command: tracing a line, file or commit to its worklog entries."""

from contextlib import chdir

import pytest

from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.plans.edit import create_plan, update_plan
from gitprojects.core.why.explanation import explain_target
from gitprojects.errors import ProjectsError
from tests.support.worklog import add_log_entry

LOGIN_SOURCE = "def login():\n    return issue_token()\n"
LOGOUT_SOURCE = LOGIN_SOURCE + "def logout():\n    revoke_token()\n"


@pytest.fixture
def auth(project, sandbox):
    """A stream with two commits to auth.py, and a main branch that has diverged."""
    project.commit_file("tasks.md", "- [ ] 1.1 Log in\n")
    stream = project.run_stream_new("auth")
    create_plan(stream.get_scope(), "Add auth", "Sessions first", select=True)
    add_log_entry(stream.get_scope(), "decision", "Use JWT", reason="No server state")
    stream.commit_file("src/auth.py", LOGIN_SOURCE, "Add login\n\nTask: 1.1")
    sandbox.advance_clock(minutes=5)
    update_plan(stream.get_scope(), None, body="Tokens now", reason="Scale")
    add_log_entry(stream.get_scope(), "mistake", "Forgot logout", lesson="List the flows")
    stream.commit_file("src/auth.py", LOGOUT_SOURCE, "Add logout")
    project.commit_file("other.txt", "other\n")
    return stream


def get_provenance(directory, target):
    scope = directory.get_scope()
    run_catch_up(scope.project)
    with chdir(directory.path):
        result = explain_target(scope, target).to_json()
    return result["stream"], [entry["summary"] for entry in result["entries"]]


def test_why_traces_rebased_squashed_and_archived_stream(project, auth):
    auth.run_git("rebase", "main")
    assert get_provenance(auth / "src", "auth.py:4") == ("auth", ["Add logout"])
    project.run_projects("stream", "merge", "auth", "--squash")

    result = project.read_json("why", "src/auth.py:2")
    assert [entry["summary"] for entry in result["entries"]] == ["Add login"]
    assert result["tasks"] == [{"id": "1.1", "title": "Log in"}]
    assert [entry["summary"] for entry in result["decisions"]] == ["Use JWT"]
    assert (result["mistakes"], result["plan"]["body"]) == ([], "Sessions first")
    text = project.run_projects("why", "src/auth.py").stdout
    for expected in ("(auth, archived)", "Lesson: List the flows", "Reason: No server", "Tokens now"):
        assert expected in text

    project.run_projects("stream", "delete", "auth", "--yes")
    text = project.run_projects("why", "src/auth.py:4").stdout
    assert "auth (deleted)" in text
    assert "Lesson: List the flows" in text


def test_why_attributes_lines_to_commits_squashed_by_rebase(auth):
    squash_env = {"GIT_SEQUENCE_EDITOR": "sed -i.old 2s/^pick/squash/"}
    auth.run_git("rebase", "-i", "main", env=squash_env)
    assert get_provenance(auth, "HEAD") == ("auth", ["Add logout", "Add login"])
    assert get_provenance(auth, "src/auth.py:1") == ("auth", ["Add login"])
    assert get_provenance(auth, "src/auth.py:4") == ("auth", ["Add logout"])


def test_why_traces_squash_and_rebase_merges_on_forge(project, auth, sandbox):
    sandbox.create_directory(".").run_git("clone", project.path, "forge")
    forge = sandbox.create_directory("forge")
    forge.run_git("checkout", "-b", "squashed")
    forge.run_git("merge", "--squash", "origin/stream/auth")
    forge.commit_file("src/auth.py", LOGOUT_SOURCE + "# reviewed\n", "Auth (#7)")
    forge.run_git("checkout", "-b", "rebased", "main")
    forge.run_git("cherry-pick", "main..origin/stream/auth")
    for branch in ("squashed", "rebased"):
        project.run_git("fetch", forge.path, branch)
        project.run_git("reset", "--hard", "FETCH_HEAD")
        assert get_provenance(project, "src/auth.py:1") == ("auth", ["Add login"])
        assert get_provenance(project, "src/auth.py:3") == ("auth", ["Add logout"])


def test_why_traces_squash_after_garbage_collection(project, auth):
    project.run_git("merge", "--squash", "stream/auth")
    project.run_git("commit", "--no-edit")
    assert get_provenance(project, "HEAD") == ("auth", ["Add logout", "Add login"])
    project.run_git("worktree", "remove", auth.path)
    project.run_git("branch", "-D", "stream/auth")
    project.run_git("gc", "--prune=now")
    assert get_provenance(project, "HEAD") == ("auth", ["Add logout", "Add login"])


def test_why_ignores_shared_lines_and_later_cherry_picks(project, auth):
    project.commit_file("src/auth.py", "def login():\n", "Stub")
    project.commit_file("src/auth.py", "def login():\n    ask()\n    check()\n", "Own login")
    assert get_provenance(project, "src/auth.py:2") == (None, ["Own login"])
    auth.run_git("cherry-pick", "main~2")
    assert get_provenance(project, "other.txt") == (None, ["Change other.txt"])


def test_why_shows_commit_without_entries_and_rejects_bad_targets(project, monkeypatch):
    text = project.run_projects("why", "README.md:1").stdout
    assert f"commit {project.get_head()}\n" in text
    assert "    First commit\n\nNothing was logged for this commit.\n" in text
    project.write_file("README.md", "# Shop\nNew\n")
    monkeypatch.chdir(project.path)
    for target, expected_error in {
        "README.md:2": "not committed yet",
        "README.md:9": "has only 2 lines",
        "README.md:0": "invalid line number",
        "nope": "neither a revision nor",
        "--all": "neither a revision nor",
        "../x": "outside the project",
    }.items():
        with pytest.raises(ProjectsError, match=expected_error):
            explain_target(project.get_scope(), target)
