"""Listing, finding, pausing and deleting projects."""

import shutil
from pathlib import Path

from gitprojects.core.model.project_lookup import find_project_by_name
from gitprojects.core.projects.register import register_project
from tests.support.sandbox import Directory


def test_list_sorts_by_pinned_then_last_activity(sandbox):
    old, new, notes = (
        sandbox.create_repository("old"),
        sandbox.create_repository("new"),
        sandbox.create_directory("notes"),
    )
    old.commit_file("tasks.md", "- [x] 1 Plan\n- [ ] 2 Build\n")
    for directory in (old, new, notes):
        directory.run_projects("init", "--no-hooks")
    old.run_stream_new("Search")
    outside = sandbox.create_directory("anywhere")

    def list_names(*options):
        return [project["name"] for project in outside.read_json("list", *options)]

    assert list_names() == ["old", "notes", "new"]
    outside.run_projects("project", "pin", "NE")
    notes.run_projects("project", "rename", "My \x1b[2J notes")
    assert list_names() == ["new", "old", "My \x1b[2J notes"]

    shutil.rmtree(notes.path)
    lines = outside.run_projects("project", "list").stdout.splitlines()
    assert lines[0].startswith("new *") and "1/2" in lines[1]
    assert lines[2].split() == ["Search", "1/2", "Build"]
    assert "\\x1b[2J" in lines[3] and "(missing)" in lines[3]
    assert max(map(len, lines)) <= 80

    new.run_projects("project", "archive")
    assert (list_names(), list_names("--all")[-1]) == (["old", "My \x1b[2J notes"], "new")
    assert list_names("--archived") == ["new"]
    assert outside.run_projects("project").stdout == outside.run_projects("list").stdout
    outside.run_projects("project", "restore", "new")
    assert list_names()[0] == "new"


def test_project_lookup_normalizes_name(sandbox):
    record_path = Path(register_project(str(sandbox.create_directory("Ｏrchard").path))[0].store.get_path("project.md"))
    register_project(str(sandbox.create_directory("other").path))
    for line, query in {
        "name: Größe": "GRÖSSE",
        "name: 'it''s'": "it's",
        'name: "\\x50ear"': "pear",
        "name: two\n  words": "two w",
        "name:": "orchard",
    }.items():
        record_path.write_text(f"---\n{line}\n---\n")
        assert find_project_by_name(query).id == record_path.parent.name


def test_commits_during_pause_are_not_logged(repo):
    repo.run_projects("init", "--no-hooks")
    repo.commit_file("a", "", "Before")
    repo.run_projects("project", "pause")
    repo.commit_file("b", "", "During")
    assert repo.get_scope().project.paused
    repo.run_projects("project", "resume")
    repo.commit_file("c", "", "After")

    assert [e["summary"] for e in repo.read_json("log", "--type", "commit")] == ["After", "Before"]


def test_delete_removes_only_product_files_and_config(repo):
    repo.write_file(".git/hooks/post-commit", "#!/bin/sh\necho mine\n").chmod(0o755)
    config, hooks = repo.read_file(".git/config"), sorted((repo.path / ".git/hooks").iterdir())
    repo.run_projects("init", "--name", "shop")
    repo.run_git("config", "projects.clock.view", "diff")
    auth, store_directory = repo.run_stream_new("auth"), repo.store_directory
    auth.write_file("draft.py", "work")
    copy = Directory(repo.sandbox, shutil.copytree(repo.path, repo.sandbox.root / "copy", symlinks=True))

    assert "archive it first" in repo.run_expecting_error("project", "delete", "shop", "--yes")
    repo.run_projects("project", "archive")
    assert "full name" in repo.run_expecting_error("project", "delete", "sh", "--yes")
    assert "  1 stream\n" in repo.run_expecting_error("project", "delete", "shop")
    assert store_directory.path.exists()
    copy.run_projects("project", "delete", "shop", "--all-checkouts", "--yes")

    assert sorted(path.name for path in repo.sandbox.store.rglob("*")) == [".lock", ".spool"]
    assert repo.read_file(".git/config") == copy.read_file(".git/config") == config
    assert sorted((repo.path / ".git/hooks").iterdir()) == hooks
    assert repo.read_file(".git/hooks/post-commit") == "#!/bin/sh\necho mine\n"
    assert not list((repo.path / ".git").rglob("projects*"))
    assert auth.run_git("status", "--porcelain") == "?? draft.py\n"
    assert repo.run_git("status", "--porcelain") == ""
