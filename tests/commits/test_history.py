"""Each local commit is logged once, and its entry tracks the current hash across rewrites."""

import os

import pytest

from tests.support.commit_log import (
    create_commits,
    get_state_directory,
    list_commit_states,
    read_git_lines,
    read_log_entries,
    register_watched_project,
    run_rebase,
    select_git_version,
)


@pytest.fixture(params=["hooks", "no-hooks"])
def watched_repo(request, repo):
    return register_watched_project(repo, hooks=request.param == "hooks")


@pytest.fixture
def repo_with_hooks(repo):
    return register_watched_project(repo)


def add_origin_and_clone(sandbox, repo):
    """Add a bare `origin` to `repo` and return a second clone, which uses the same user name and email."""
    remote_directory = sandbox.create_directory("remote")
    remote_directory.run_git("clone", "--bare", repo.path, "origin.git")
    remote_directory.run_git("clone", "origin.git", "other")
    repo.run_git("remote", "add", "origin", remote_directory.path / "origin.git")
    repo.run_git("fetch")
    repo.run_git("branch", "-u", "origin/main")
    return remote_directory / "other"


def test_commit_entry_tracks_amend_and_reset(watched_repo):
    first = watched_repo.commit_file("src/a b.py", "1", "Add a\n\nWith a body")
    [entry] = read_log_entries(watched_repo)
    assert (entry["commit"], entry["summary"], entry["branch"], entry["files"]) == (
        first,
        "Add a",
        "main",
        ["src/a b.py"],
    )

    watched_repo.write_file("b.py", "2")
    watched_repo.run_git("add", ".")
    watched_repo.run_git("commit", "--amend", "--no-verify", "--reset-author", "-m", "Add two")
    second = watched_repo.get_head()
    assert read_log_entries(watched_repo) == [
        entry | {"commit": second, "summary": "Add two", "old_commits": [first]} | {"files": ["b.py", "src/a b.py"]}
    ]

    watched_repo.run_git("reset", "--hard", "HEAD~")
    assert list_commit_states(watched_repo) == ["Add two (dropped)"]
    watched_repo.run_git("reset", "--hard", first)
    assert read_log_entries(watched_repo) == [entry | {"old_commits": [second]}]


def test_merge_cherry_pick_revert_and_am_are_logged(watched_repo):
    watched_repo.run_git("checkout", "-b", "side")
    create_commits(watched_repo, "a")
    watched_repo.commit_file("README.md", "side", "b")
    watched_repo.run_git("checkout", "main")
    create_commits(watched_repo, "c")
    watched_repo.run_git("merge", "side~", "-m", "true merge")
    watched_repo.commit_file("README.md", "main", "d")
    watched_repo.run_git("merge", "side", code=1)
    watched_repo.commit_file("README.md", "both", "resolved merge")
    watched_repo.run_git("checkout", "--detach")
    picked_commit = create_commits(watched_repo, "e")
    patch = watched_repo.run_git("format-patch", "-1", "--stdout")
    watched_repo.run_git("branch", "keep")
    watched_repo.run_git("checkout", "main")
    watched_repo.run_git("cherry-pick", picked_commit)
    watched_repo.run_git("revert", "--no-edit", "HEAD")
    watched_repo.run_git("am", stdin=patch)
    watched_repo.run_git("branch", "-m", "trunk")
    create_commits(watched_repo, "f")

    assert list_commit_states(watched_repo) == [
        *("a", "b", "c", "true merge", "d", "resolved merge"),
        *("e (elsewhere)", "e", 'Revert "e"', "e", "f"),
    ]
    log_entries = read_log_entries(watched_repo)
    branches = ["side"] * 2 + ["main"] * 4 + [None] + ["main"] * 3 + ["trunk"]
    assert [entry.get("branch") for entry in log_entries] == branches
    assert [entry.get("files") for entry in log_entries[3:6:2]] == [None, ["README.md"]]


@pytest.mark.parametrize("git_version", ["system", "new"])
def test_entries_track_interactive_rebase_and_reset(sandbox, repo, git_version):
    select_git_version(sandbox, git_version)
    register_watched_project(repo)
    original_head = create_commits(repo, *"abcdefg")
    ids = [entry["id"] for entry in read_log_entries(repo)]

    todo = ["pick a", "fixup c", "drop b", "pick d", "squash e", "edit f", "reword g"]
    run_rebase(repo, "HEAD~7", todo)
    repo.run_git("commit", "--amend", "-m", "f edited")
    create_commits(repo, "added", env={"GIT_PROJECTS_SESSION": "s1"})
    assert [entry["id"] for entry in read_log_entries(repo) if not entry.get("old_commits")] == ids
    repo.run_git("rebase", "--continue", env={"GIT_EDITOR": "echo g reworded >"})

    expected_states = ["a", "b (dropped)", "c (in a)", "d", "e (in d)", "f edited", "g reworded", "added"]
    assert list_commit_states(repo) == expected_states
    assert read_log_entries(repo)[-1]["session"] == "s1"
    repo.run_git("rebase", "--force-rebase", "--ignore-date", "HEAD~5")
    assert list_commit_states(repo) == expected_states
    repo.run_git("reset", "--hard", original_head)
    assert list_commit_states(repo) == [*"abcdefg", "added (dropped)"]


def test_entries_track_rebase_skip_abort_and_conflict(watched_repo):
    watched_repo.run_git("checkout", "-b", "side")
    create_commits(watched_repo, "a")
    watched_repo.commit_file("README.md", "b", "b")
    watched_repo.commit_file("conflict.txt", "c", "c")
    watched_repo.run_git("checkout", "main")
    watched_repo.write_file("conflict.txt", "main")
    watched_repo.run_git("add", ".")
    watched_repo.commit_file("README.md", "main", "m")

    watched_repo.run_git("rebase", "main", "side", code=1)
    watched_repo.run_git("commit", "-am", "aborted")
    watched_repo.run_git("rebase", "--abort")
    assert list_commit_states(watched_repo) == ["a", "b", "c", "m (elsewhere)"]

    watched_repo.run_git("checkout", "main")
    watched_repo.run_git("rebase", "--apply", "main", "side", code=1)
    watched_repo.run_git("rebase", "--skip", code=1)
    watched_repo.run_git("add", ".")
    watched_repo.run_git("rebase", "--continue")
    assert list_commit_states(watched_repo) == ["a", "b (dropped)", "c", "m"]


def test_autosquash_is_detected_in_same_catch_up_as_its_commits(watched_repo):
    create_commits(watched_repo, "a", "b")
    watched_repo.write_file("a.txt", "better")
    watched_repo.run_git("commit", "-a", "--fixup", "HEAD~")
    watched_repo.run_git("rebase", "-i", "--autosquash", "HEAD~3")

    assert list_commit_states(watched_repo) == ["a", "b", "fixup! a (in a)"]


def test_fetched_commits_are_not_logged(sandbox, repo):
    clone = add_origin_and_clone(sandbox, repo)
    create_commits(repo, "before init")
    register_watched_project(repo)
    create_commits(clone, "theirs")
    clone.run_git("push")
    create_commits(repo, "mine")
    repo.run_git("pull", "--rebase")
    repo.run_git("push")
    clone.run_git("pull")
    clone.run_git("checkout", "-b", "topic")
    create_commits(clone, "their topic")
    clone.run_git("checkout", "main")
    clone.run_git("merge", "--no-ff", "topic")
    repo.run_git("pull", clone.path, "main")
    repo.run_git("fetch", clone.path, "topic:topic")
    repo.run_git("checkout", "topic")
    repo.run_git("checkout", "main")

    assert list_commit_states(repo) == ["mine"]


def test_squash_merge_does_not_drop_commits(repo_with_hooks):
    repo_with_hooks.run_git("checkout", "-b", "side")
    create_commits(repo_with_hooks, "a")
    repo_with_hooks.commit_file("README.md", "side", "b")
    repo_with_hooks.run_git("checkout", "-b", "abandoned", "main")
    create_commits(repo_with_hooks, "x")
    repo_with_hooks.run_git("checkout", "main")
    repo_with_hooks.commit_file("README.md", "main", "m")
    repo_with_hooks.run_git("merge", "--squash", "side", code=1)
    read_log_entries(repo_with_hooks)
    repo_with_hooks.commit_file("README.md", "neither", "all")
    read_log_entries(repo_with_hooks)
    repo_with_hooks.run_git("branch", "-D", "side", "abandoned")

    assert list_commit_states(repo_with_hooks) == ["a (in all)", "b (in all)", "x (dropped)", "m", "all"]


@pytest.mark.parametrize("method", ["squash", "edited-squash", "rebase"])
def test_forge_merge_does_not_drop_commits(sandbox, repo, method):
    forge = add_origin_and_clone(sandbox, repo)
    register_watched_project(repo)
    repo.run_git("checkout", "-b", "side")
    create_commits(repo, "a", "b")
    repo.run_git("push", "origin", "side")
    create_commits(forge, "theirs")
    forge.run_git("fetch")
    if method == "rebase":
        forge.run_git("cherry-pick", "main..origin/side")
    else:
        forge.run_git("merge", "--squash", "origin/side")
        edit = ("reviewed\n", "Side (#1)\n\n* a\n\n* b")
        forge.commit_file("a.txt", *(edit if method == "edited-squash" else ("a\n", "Side (#1)")))
    forge.run_git("push", "origin", "main", ":side")

    repo.run_git("checkout", "main")
    repo.run_git("branch", "-D", "side")
    assert list_commit_states(repo) == ["a (elsewhere)", "b (elsewhere)"]
    repo.run_git("pull", "--prune")
    expected_states = ["a", "b"] if method == "rebase" else ["a (in Side (#1))", "b (in Side (#1))"]
    assert list_commit_states(repo) == expected_states


def test_entry_tracks_rebase_despite_remote_or_backup_branch(sandbox, repo):
    add_origin_and_clone(sandbox, repo)
    register_watched_project(repo)
    create_commits(repo, "a", "b", "c")
    repo.run_git("push")
    repo.run_git("branch", "backup", "HEAD~2")
    run_rebase(repo, "HEAD~3", ["pick b", "pick a"])

    assert list_commit_states(repo) == ["a", "b", "c (dropped)"]


def test_rewrite_on_other_branch_does_not_update_entry(repo_with_hooks):
    create_commits(repo_with_hooks, "a", "b")
    read_log_entries(repo_with_hooks)
    repo_with_hooks.run_git("checkout", "-b", "trial")
    repo_with_hooks.run_git("commit", "--amend", "-m", "b on trial")
    repo_with_hooks.run_git("rebase", "--force-rebase", "HEAD~2")
    repo_with_hooks.run_git("checkout", "main")

    assert list_commit_states(repo_with_hooks) == ["a", "b", "b on trial (elsewhere)"]


def test_soft_reset_squashes_and_pruned_commit_is_dropped(repo_with_hooks):
    create_commits(repo_with_hooks, "a", "b")
    repo_with_hooks.run_git("reset", "--soft", "HEAD~2")
    assert list_commit_states(repo_with_hooks) == ["a (dropped)", "b (dropped)"]
    repo_with_hooks.run_git("commit", "-m", "both")
    create_commits(repo_with_hooks, "c", "d")
    assert list_commit_states(repo_with_hooks) == ["a (in both)", "b (in both)", "both", "c", "d"]

    repo_with_hooks.run_git("reset", "--hard", "HEAD~2")
    repo_with_hooks.run_git("reflog", "expire", "--expire=now", "--all")
    repo_with_hooks.run_git("gc", "--prune=now")
    create_commits(repo_with_hooks, "e")
    assert list_commit_states(repo_with_hooks)[3:] == ["c (dropped)", "d (dropped)", "e"]


def test_dropped_commit_and_revert_are_not_marked_squashed(repo_with_hooks):
    create_commits(repo_with_hooks, "a", "b")
    repo_with_hooks.run_git("revert", "--no-edit", "HEAD")
    repo_with_hooks.run_git("reset", "--hard", "HEAD~2")
    repo_with_hooks.run_git("commit", "--amend", "-m", "a again")

    assert list_commit_states(repo_with_hooks) == ["a again", "b (dropped)", 'Revert "b" (dropped)']


def test_commits_dated_before_parents_drop_nothing(sandbox, repo_with_hooks):
    create_commits(repo_with_hooks, "a")
    read_log_entries(repo_with_hooks)
    sandbox.advance_clock(days=-400)
    repo_with_hooks.run("sh", "-c", "for n in $(seq 12); do git commit --allow-empty -m $n; done")

    assert list_commit_states(repo_with_hooks) == [*map(str, range(1, 13)), "a"]


def test_unusual_messages_dates_and_file_counts_are_logged(sandbox, repo_with_hooks):
    repo_with_hooks.run_git("commit", "--allow-empty", "--allow-empty-message", "-m", "")
    sandbox.advance_clock(days=-400)
    for index in range(1005):
        repo_with_hooks.write_file(f"many/{index}", "")
    repo_with_hooks.run_git("add", ".")
    repo_with_hooks.commit_file("a\nline", "", "x (pick): $(touch y) \x1b[2J")

    old_entry, empty_entry = read_log_entries(repo_with_hooks)
    assert empty_entry["summary"] == "(no message)"
    assert (old_entry["summary"], old_entry["time"][:4]) == ("x (pick): $(touch y) \x1b[2J", "2025")
    assert (old_entry["files"][0], len(old_entry["files"]), old_entry["more_files"]) == ("a\nline", 1000, "6")
    assert read_git_lines(repo_with_hooks, "status", "--porcelain") == []


def test_commits_with_same_subject_and_timestamp_are_distinct(sandbox, watched_repo):
    repo = watched_repo
    sandbox.advance_clock = lambda **duration: None
    for name in "abcd":
        repo.commit_file(name, name, "wip")
    read_log_entries(repo)
    repo.run_git("rebase", "--onto", "HEAD~4", "HEAD~3")
    repo.run_git("reset", "--hard", "HEAD~")
    read_log_entries(repo)
    repo.commit_file("d", "other", "wip")

    log_entries = [(e["files"], e.get("dropped"), e.get("squashed_into")) for e in read_log_entries(repo)]
    expected_dropped = [True, None, None, True, None]
    assert log_entries == [
        ([name], is_dropped, None) for name, is_dropped in zip("abcdd", expected_dropped, strict=True)
    ]


@pytest.mark.parametrize("is_single_rebase", [True, False])
def test_commit_unchanged_by_rebase_replaces_no_other(sandbox, watched_repo, is_single_rebase):
    repo = watched_repo
    sandbox.advance_clock = lambda **duration: None
    a, _b, c = (repo.commit_file(name, name, "wip") for name in "abc")
    read_log_entries(repo)
    if is_single_rebase:
        run_rebase(repo, "HEAD~3", [f"pick {a}", f"pick {c}"], "--force-rebase")
    else:
        repo.run_git("rebase", "--onto", "HEAD~2", "HEAD~")
        repo.run_git("rebase", "--force-rebase", "HEAD~2")

    log_entries = [(e["files"], e.get("dropped")) for e in read_log_entries(repo)]
    assert log_entries == [(["a"], None), (["b"], True), (["c"], None)]


@pytest.mark.parametrize("switch_option", ["--detach", "-cother"])
def test_branch_is_deferred_while_former_worktree_runs_hook(repo_with_hooks, switch_option):
    stream = repo_with_hooks.run_stream_new("work")
    create_commits(stream, "a")
    stream.run_git("rebase", "--force-rebase", "HEAD~")
    stream.run_git("commit", "--amend", "-m", "z")
    stream.run_git("switch", switch_option)
    spool_record = get_state_directory(repo_with_hooks) / "spool" / str(os.getpid())
    spool_record.write_text("event=post-commit\0worktree=work\0")
    create_commits(repo_with_hooks, "unrelated")
    interim_summaries = [entry["summary"] for entry in read_log_entries(repo_with_hooks)]

    spool_record.unlink()
    assert list_commit_states(stream) == ["z", "unrelated (elsewhere)"]
    assert interim_summaries == ["unrelated"]


def test_read_during_post_rewrite_hook_reports_no_dropped_commit(repo):
    register_watched_project(repo, hooks=False)
    create_commits(repo, "a", "b", "c")
    read_log_entries(repo)
    hook = repo.write_file(".git/hooks/post-rewrite", "#!/bin/sh\ngit projects log --json >.git/seen\n")
    hook.chmod(0o755)

    run_rebase(repo, "HEAD~3", ["reword a", "pick b", "pick c"], message="z")

    assert '"summary": "a"' in repo.read_file(".git/seen")
    assert "dropped" not in repo.read_file(".git/seen")
    assert list_commit_states(repo) == ["z", "b", "c"]
