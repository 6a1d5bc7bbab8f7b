"""Worklog entry files and their index."""

import shutil

import pytest

from gitprojects import notices
from gitprojects.store import entry_index
from gitprojects.store.entries import Query, find_entries


@pytest.fixture
def project_with_notes(project):
    for summary in ("one", "two"):
        project.run_projects("log", "add", "note", summary)
    return project


def list_entry_files(directory):
    return sorted(directory.store_directory.path.glob("worklog/*/*.md"))


def test_entry_is_stored_as_private_markdown_file(project):
    entry = project.read_json("log", "add", "decision", "Use JWT", "--reason", "no", "--body", "More")
    (path,) = list_entry_files(project)
    assert path.parent.name == "2027-01"
    assert path.name.endswith(f"-{entry['id']}.md")
    assert path.read_text().endswith('type: decision\nsummary: Use JWT\nreason: "no"\n---\nMore\n')
    assert project.store_directory.path.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("corruption", ["delete", "overwrite", "truncate"])
def test_missing_or_corrupt_index_is_rebuilt(project_with_notes, corruption):
    index_path = project_with_notes.store_directory.path / "cache/index.sqlite"
    if corruption == "delete":
        shutil.rmtree(index_path.parent)
    else:
        index_path.write_bytes(b"x" * 9000 if corruption == "overwrite" else index_path.read_bytes()[:5000])
    project_with_notes.run_projects("log", "add", "note", "three")
    assert project_with_notes.list_summaries() == ["three", "two", "one"]


def test_manual_file_changes_are_visible_immediately(project_with_notes):
    first, second = list_entry_files(project_with_notes)
    first.unlink()
    second.write_text(second.read_text().replace("two", "too"))
    (second.parent / "mine.md").write_text("---\ntime: 2027-01-01\nsummary: by hand\n---\n")
    assert project_with_notes.list_summaries() == ["too", "by hand"]


def test_invalid_entry_is_reported_and_others_are_listed(project_with_notes):
    first, _ = list_entry_files(project_with_notes)
    original_text = first.read_text()
    first.write_text(original_text.replace("one", "a: b"))
    result = project_with_notes.run_projects("log")
    assert f"{first}:5: invalid YAML" in result.stderr
    assert "two" in result.stdout
    first.write_text(original_text)
    assert project_with_notes.list_summaries() == ["two", "one"]


def test_newer_format_is_rejected_without_changes(project_with_notes):
    newer_record = project_with_notes.store_directory.read_file("project.md").replace("format: 1", "format: 99")
    project_with_notes.store_directory.write_file("project.md", newer_record)
    for command in (["log"], ["log", "add", "note", "x"], ["init"]):
        assert "has format 99" in project_with_notes.run_expecting_error(*command)
    assert project_with_notes.store_directory.read_file("project.md") == newer_record
    assert len(list_entry_files(project_with_notes)) == 2


def test_long_index_rebuild_reports_progress(project, monkeypatch):
    monkeypatch.setattr(entry_index, "BATCH_SIZE", 2)
    for month in range(1, 6):
        project.store_directory.write_file(
            f"worklog/2026-0{month}/a.md", f"---\ntime: 2026-0{month}-01\nsummary: x\n---\n"
        )
    messages = []
    monkeypatch.setattr(notices, "post_progress", messages.append)
    assert len(find_entries(project.get_scope().store, Query())) == 5
    assert messages == ["Indexing the worklog: 2 entries", "Indexing the worklog: 4 entries", ""]
