"""Problems that `doctor` detects and `doctor --fix` repairs."""

import os
import shutil
import sqlite3
from contextlib import closing

from gitprojects.core.doctor.run import run_doctor
from gitprojects.core.streams.create import create_stream
from tests.support.sandbox import Directory
from tests.support.streams import (
    create_project_without_hooks,
    create_test_stream,
    get_project_and_stream,
    run_killed_at_step,
)


def list_problem_kinds(checkout, fix=False):
    report = run_doctor(checkout.get_scope().project, fix=fix)
    return [problem.kind for problem in report.problems if not problem.is_warning]


def create_project(sandbox, name):
    return create_project_without_hooks(sandbox.create_repository(name))


def test_fix_repairs_worktrees_of_moved_repository(sandbox):
    repo = create_project(sandbox, "code/shop")
    create_test_stream(repo, "inside")
    repo.run_git("worktree", "add", "-q", ".worktrees/plain")
    repo.run_git("config", "projects.worktreeTemplate", "../{repo}-{slug}")
    create_test_stream(repo, "sibling").write_file("draft.py", "work")
    repo.run_git("config", "projects.worktreeTemplate", "~/{slug}")
    create_test_stream(repo, "external")
    (sandbox.root / "code").rename(sandbox.root / "moved")
    repo = Directory(sandbox, sandbox.root / "moved/shop")

    assert "doctor --fix" in (repo / ".worktrees/inside").run_expecting_error("log")
    problems = repo.read_json("doctor", code=1)["problems"]
    assert [p["kind"] for p in problems if p["severity"] == "problem"] == ["moved"] * 4
    assert "No problems remain" in repo.run_projects("doctor", "--fix").stdout

    for name, path in {
        "inside": repo.path / ".worktrees/inside",
        "sibling": sandbox.root / "moved/shop-sibling",
        "external": sandbox.home / "external",
    }.items():
        assert Directory(sandbox, path).get_scope().id == name
    assert (repo / ".worktrees/plain").run_git("branch", "--show-current") == "plain\n"
    assert "prunable" not in repo.run_git("worktree", "list")


def test_fix_in_copy_does_not_modify_original_worktrees(sandbox):
    repo = create_project(sandbox, "shop")
    nested_stream = create_test_stream(repo, "inside")
    repo.run_git("config", "projects.worktreeTemplate", "../{slug}")
    sibling_stream = create_test_stream(repo, "sibling")
    copy = Directory(sandbox, shutil.copytree(repo.path, sandbox.root / "copy", symlinks=True))

    assert list_problem_kinds(copy, fix=True) == []

    for checkout in (nested_stream, sibling_stream):
        assert checkout.read_file(".git").startswith(f"gitdir: {repo.path}/.git/")
    repo.path.rename(sandbox.root / "moved")
    list_problem_kinds(copy, fix=True)
    assert sibling_stream.read_file(".git").startswith(f"gitdir: {repo.path}/.git/")


def test_fix_recreates_worktrees_with_staged_changes(sandbox):
    repo = create_project(sandbox, "shop")
    auth, removed_stream, renamed_stream = (create_test_stream(repo, name) for name in ("auth", "removed", "renamed"))
    commit = auth.commit_file("auth.py", "committed")
    auth.write_file("staged.py", "staged")
    auth.run_git("add", "staged.py")
    repo.run_git("worktree", "lock", auth.path)
    repo.run_git("worktree", "remove", removed_stream.path)
    renamed_stream.path.rename(repo.path / ".worktrees/new-name")
    assert list_problem_kinds(repo, fix=True) == []
    assert get_project_and_stream(repo, "renamed")[1].path.endswith("new-name") and removed_stream.path.is_dir()

    repo.run_git("clean", "-xdff")
    repo.write_file(".git/info/exclude", "")

    repo.run_git("worktree", "unlock", auth.path)
    assert "staged changes: staged.py" in repo.run_expecting_error("stream", "archive", "auth")
    assert list_problem_kinds(repo) == ["removed"] * 3 + ["exclude"]
    assert list_problem_kinds(repo, fix=True) == []
    assert (auth.get_head(), auth.read_file("staged.py")) == (commit, "staged")
    assert auth.run_git("status", "--porcelain") == "A  staged.py\n"
    assert repo.run_git("status", "--porcelain") == ""


def test_fix_recreates_deleted_worktrees_after_repository_move(sandbox):
    repo = create_project(sandbox, "shop")
    for name in ("auth", "docs"):
        checkout = create_test_stream(repo, name)
        checkout.write_file("staged.py", name)
        checkout.run_git("add", "staged.py")
    shutil.rmtree(repo.path / ".worktrees")
    repo = Directory(sandbox, repo.path.rename(sandbox.root / "moved"))

    assert "staged changes: staged.py" in repo.run_expecting_error("stream", "archive", "docs")
    assert list_problem_kinds(repo, fix=True) == []

    for name in ("auth", "docs"):
        assert (repo / f".worktrees/{name}").run_git("show", ":staged.py") == name
    assert "prunable" not in repo.run_git("worktree", "list")


def test_fix_repairs_incomplete_stream_and_displaced_hooks(project):
    step = 0
    while not project.get_scope().store.list_stream_ids():
        step += 1
        assert run_killed_at_step(step, lambda: create_stream(project.get_scope().project, "auth"))
    project.run_git("config", "--remove-section", "hook.git-projects-post-commit", code=None)
    project.write_file(".git/hooks/post-commit", "#!/bin/sh\n").chmod(0o755)

    assert sorted(set(list_problem_kinds(project))) == ["half-made", "hooks"]
    assert list_problem_kinds(project, fix=True) == []
    assert get_project_and_stream(project)[1].directory


def test_fix_repairs_store_directory(sandbox):
    repo = create_project(sandbox, "shop")
    auth, store_directory = create_test_stream(repo), repo.store_directory
    repo.run_projects("log", "add", "note", "Before the edit")
    [entry] = [p for p in store_directory.path.glob("worklog/*/*.md") if "Before the edit" in p.read_text()]
    entry.write_text(entry.read_text().replace("type: note", "type: next"))
    corrupt_file = store_directory.write_file("worklog/2027-01/broken.md", "---\nsummary: [\n---\n")
    os.utime(store_directory.write_file("local/tmp/.old.tmp", ""), (0, 0))
    recent_file = store_directory.write_file("local/tmp/.recent.tmp", "")
    store_directory.write_file("local/checkouts.json", "{")

    assert sorted(set(list_problem_kinds(repo))) == ["broken-file", "checkout", "moved", "state", "temporary"]
    result = repo.run_projects("doctor", "--fix", code=1)

    assert f"problem: {corrupt_file}:" in result.stdout and result.stdout.count("problem:") == 1
    assert recent_file.exists() and auth.get_scope().id == "auth"
    corrupt_file.unlink()
    assert [e["summary"] for e in repo.read_json("log", "--type", "next")] == ["Before the edit"]

    index = store_directory.path / "cache/index.sqlite"
    # Corrupt a page that no ordinary query reads; any other corruption is repaired on first use.
    with closing(sqlite3.connect(index)) as database:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'entries_by_plan'"
        (page_number,) = database.execute(query).fetchone()
    with index.open("r+b") as file:
        file.seek((page_number - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert "index" in list_problem_kinds(repo)
    assert list_problem_kinds(repo, fix=True) == []


def test_failed_catch_up_is_problem_and_missing_manual_is_warning(sandbox):
    repo = create_project(sandbox, "shop")
    page = sandbox.home / ".local/share/man/man1/git-projects.1"
    man = sandbox.create_directory("bin").write_file("man", f"#!/bin/sh\ntest -f '{page}' && echo '{page}'\n")
    man.chmod(0o755)
    sandbox.prepend_to_path(man.parent)
    [warning] = repo.read_json("doctor")["problems"]
    assert (warning["kind"], warning["severity"]) == ("manual", "warning")

    repo.commit_file("a.py", "")
    blocking_file = repo.store_directory.write_file("worklog", "a file where the directory should be")
    assert "catch-up" in list_problem_kinds(repo, fix=True)
    assert page.is_file()
    blocking_file.unlink()

    assert run_doctor(repo.get_scope().project, fix=False).problems == []
