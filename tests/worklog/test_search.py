"""Full-text search of entries and plans."""

import random
from pathlib import Path
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitprojects.core.plans.edit import archive_plan, create_plan
from gitprojects.core.search import search_documents, search_log
from gitprojects.core.worklog.read import LogFilter
from gitprojects.core.worklog.record import build_entry, record_entries
from gitprojects.core.worklog.remove import remove_entry
from gitprojects.errors import UsageError
from tests.support.worklog import add_log_entry, create_stream_scope


def search_summaries(scope, text):
    return [hit.summary for hit in search_documents([scope.project], text)]


def test_search_matches_substrings_in_any_script(project):
    scope = project.get_scope()
    cases = {
        "修正登入流程的錯誤": ["登入", "錯", "登入流程"],
        "Call refreshAccessToken from auth_client": ["access", "TOKEN client", "th_cl"],
        "Port to C++ with --force (v3.10)": ["c++", "--force", "3.10", "(v3", '"with --force"'],
        "Größe ＡＢＣ": ["GRÖSSE", "abc"],
        'Say "NEAR" or 100%': ['"near"', '"near', "0%"],
    }
    for summary in cases:
        add_log_entry(scope, "note", summary)
    for summary, queries in cases.items():
        for query in queries:
            assert search_summaries(scope, query) == [summary], query
    assert search_summaries(scope, '"force with"') == search_summaries(scope, "登入 token") == []
    for query in (" ", "x " * 2000):
        with pytest.raises(UsageError):
            search_summaries(scope, query)


def test_filter_applies_before_limit(project):
    scope, auth = project.get_scope(), create_stream_scope(project, "auth")
    record_entries(scope.store, [build_entry(scope, "note", f"token {n}") for n in range(3)])
    create_plan(scope, "token", "token")
    project_entry = add_log_entry(scope, "decision", "Use JWT", reason="one token for all", task="T1")
    stream_entry = add_log_entry(auth, "decision", "Rotate", reason="an old token is a risk, as is an old key")

    def search_ids(text, limit=1, **filters):
        return [entry.id for entry in search_log(scope, text, LogFilter(**filters), limit)]

    assert len(search_ids("token", 3)) == 3
    assert search_ids("token", types=["decision"]) == search_ids("to token", task="t1") == [project_entry.id]
    assert search_ids("token", 9, types=["decision"], all_scopes=True) == [project_entry.id, stream_entry.id]
    assert search_ids(project_entry.id, since="today") == [project_entry.id]
    assert search_ids(project_entry.id, types=["note"]) == search_ids("token", until="yesterday") == []


def test_search_ranks_entries_and_plans_of_archived_streams(project):
    project_scope, auth = project.get_scope(), create_stream_scope(project, "auth")
    record_entries(project_scope.store, [build_entry(project_scope, "note", f"filler {n}") for n in range(9)])
    mistake = add_log_entry(auth, "mistake", "Lost the token", lesson="Keep it")
    add_log_entry(project_scope, "note", "Passing remark", body="First\nsomething about a token, among much else")
    create_plan(auth, "Route", "Rotate each token")
    archive_plan(auth, None)
    auth.update({"status": "archived"})

    hits = project.read_json("search", "token")
    assert (hits[0]["id"], hits[0]["stream"]) == (mistake.id, "auth")
    assert {(hit["type"], hit["excerpt"]) for hit in hits[1:]} == {
        ("plan", "Rotate each token"),
        ("note", "something about a token, among much else"),
    }
    assert len(hits) == 3
    assert len(project.read_json("search", "token", "--stream", "auth")) == 2
    assert search_summaries(project_scope, mistake.id[:8]) == ["Lost the token"]
    result = project.run_projects("search", "token", "-n", "1")
    assert result.stdout == f"{mistake.id[:7]} mistake  Lost the token (auth, just now)\n"
    assert "these are the best 1" in result.stderr


def test_search_reflects_file_edits_and_deletions(project):
    scope = project.get_scope()
    entry_path = Path(scope.store.get_path(add_log_entry(scope, "note", "apple").path))
    plan_path = Path(create_plan(scope, "Route", "apple").path)
    assert sorted(search_summaries(scope, "apple")) == ["Route", "apple"]
    for path in (entry_path, plan_path):
        path.write_text(path.read_text().replace("apple", "cherry"))
    assert search_summaries(scope, "apple") == []
    assert sorted(search_summaries(scope, "cherry")) == ["Route", "cherry"]
    entry_path.unlink()
    plan_path.unlink()
    assert search_summaries(scope, "cherry") == []


def test_all_projects_search_works_outside_project(project, sandbox):
    other_project = sandbox.create_directory("notes")
    other_project.run_projects("init")
    add_log_entry(project.get_scope(), "note", "kiwi one")
    add_log_entry(other_project.get_scope(), "note", "kiwi two")
    hits = sandbox.create_directory("nowhere").read_json("search", "kiwi", "--all-projects")
    assert sorted(hit["summary"] for hit in hits) == ["kiwi one", "kiwi two"]


@settings(max_examples=25)
@given(text=st.text("ab\"*^:()-{}'%_\\\0 語", min_size=1, max_size=12).filter(lambda t: t.strip("\0 ")))
def test_any_text_is_valid_query_and_matches_itself(project, text):
    scope = project.get_scope()
    add_log_entry(scope, "note", text)
    assert text in search_summaries(scope, text)


def test_removal_purges_index_with_few_rebuilds(repo):
    repo.run_projects("init", "--no-hooks")
    scope, rng, rebuild_count = repo.get_scope(), random.Random(0), 0
    index_path = Path(scope.store.index.path)
    table_query = "SELECT 1 FROM sqlite_master WHERE name = 'search'"
    entries = []
    for index in range(14):
        filler = "".join(rng.choices(ascii_lowercase, k=rng.choice([5, 9000])))
        entries.append(add_log_entry(scope, "note", f"秘{chr(0x4E00 + index)}密", body=filler))
        assert sorted(search_summaries(scope, "秘")) == [entry.summary for entry in entries]
        if len(entries) > 2:
            removed_entry = entries.pop(rng.randrange(3))
            remove_entry(scope, removed_entry.id)
            # The index prefix-compresses its terms, so only the suffix is stored verbatim.
            assert removed_entry.summary.encode()[5:] not in index_path.read_bytes()
            rebuild_count += not scope.store.index.run_operation(lambda db: db.execute(table_query).fetchone())
    assert 0 < rebuild_count < 6
