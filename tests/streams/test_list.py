"""Merge status, conflicts and problems that `stream list` reports."""

import shutil

from gitprojects.core.streams.branch_status import is_stream_merged
from gitprojects.core.streams.create import create_stream
from gitprojects.core.streams.overview import get_stream_overview, list_stream_overviews
from gitprojects.git.merge_tree import read_path_statuses_batch
from gitprojects.text import measure_width
from tests.support.sandbox import Directory

LINES = "".join(f"line {index}\n" for index in range(20))


def init_without_hooks(repo):
    """Register `repo` as a project without git hooks, and return it."""
    repo.run_projects("init", "--no-hooks")
    return repo


def create_stream_with_files(repo, name, **files):
    """Create the stream `name` with one commit for each of `files`, and return its directory."""
    stream = repo.create_stream(name)
    for file_name, content in files.items():
        stream.commit_file(file_name, content)
    return stream


def get_field_by_stream(repo, field):
    return {row.stream.id: getattr(row, field) for row in list_stream_overviews(repo.get_scope().project)}


def test_merged_flag_detects_every_merge_method(repo):
    init_without_hooks(repo).commit_file("shared", LINES)
    streams = {name: create_stream_with_files(repo, name) for name in ("empty", "kept-up", "rebased-empty")}
    for name in ("forward", "merge", "squash", "rebase", "partly", "added-to", "synced", "undone"):
        streams[name] = create_stream_with_files(repo, name, **{f"{name}1": "a\n", f"{name}2": "b\n"})
    streams["squash"].commit_file("shared", LINES.replace("line 5", "five"))
    create_stream_with_files(repo, "open", open="a\n")
    create_stream_with_files(repo, "nothing").run_git("commit", "--allow-empty", "-m", "Nothing")

    repo.run_git("merge", "--ff-only", "stream/forward")
    repo.run_git("merge", "--no-edit", "stream/merge")
    repo.commit_file("shared", LINES.replace("line 7", "seven"))  # changes the patch id of the squash
    for name in ("squash", "added-to", "synced"):
        repo.run_git("merge", "--squash", f"stream/{name}")
        repo.run_git("commit", "-m", f"Squash {name}")
    repo.run_git("cherry-pick", "stream/rebase~", "stream/rebase", "stream/partly~")
    for file_name in ("squash1", "rebase2", "shared"):
        repo.commit_file(file_name, "changed again\n")
    streams["added-to"].commit_file("more", "")
    streams["synced"].run_git("merge", "--no-edit", "main")
    streams["kept-up"].run_git("merge", "main")
    streams["rebased-empty"].run_git("rebase", "main")
    streams["undone"].run_git("reset", "--hard", "main")

    merged_ids = {name for name, has_merged in get_field_by_stream(repo, "merged").items() if has_merged}
    assert merged_ids == {"forward", "merge", "squash", "rebase", "synced"}
    assert not any(get_field_by_stream(repo, "conflicts").values())

    repo.run_git("reflog", "expire", "--expire=all", "--all")
    assert is_stream_merged(*repo.get_scope("forward")[:2])
    assert not is_stream_merged(*repo.get_scope("empty")[:2])


def test_conflict_detection_is_read_only_and_cached(repo, sandbox):
    init_without_hooks(repo).commit_file("code", LINES)
    repo.commit_file("old/file", LINES * 2)
    create_stream_with_files(repo, "left", code=LINES.replace("line 1\n", "left\n"))
    right = create_stream_with_files(repo, "right", code=LINES.replace("line 1\n", "right\n"))
    create_stream_with_files(repo, "stale", code=LINES.replace("line 9", "far"), **{"README.md": "stale\n"})
    create_stream_with_files(repo, "file", path="")
    create_stream_with_files(repo, "directory", **{"path/inside": "x"})
    create_stream_with_files(repo, "adder", **{"old/added": "y"})
    renamer = create_stream_with_files(repo, "renamer")
    renamer.run_git("mv", "old", "new")
    renamer.run_git("commit", "-m", "Rename")
    repo.commit_file("README.md", "moved on\n")
    create_stream_with_files(repo, "fresh", code=LINES.replace("line 18", "end"))
    object_counts = repo.run_git("count-objects")

    assert get_field_by_stream(repo, "conflicts") == {
        "left": ["right"],
        "right": ["left"],
        "stale": ["main"],
        "file": ["directory"],
        "directory": ["file"],
        "adder": ["renamer"],
        "renamer": ["adder"],
        "fresh": [],
    }
    assert repo.run_git("count-objects") == object_counts
    project = repo.get_scope().project
    assert all(get_stream_overview(project, row.stream) == row for row in list_stream_overviews(project))

    trace = sandbox.root / "trace"
    sandbox.setenv("GIT_TRACE", str(trace))
    list_stream_overviews(project)
    calls = [line.split(" git ")[1].split()[0] for line in trace.read_text().splitlines()]
    assert sorted(calls) == ["for-each-ref"] + ["status"] * 8

    right.commit_file("code", LINES.replace("line 1\n", "left\n"))
    assert get_field_by_stream(repo, "conflicts")["left"] == []


def test_single_stream_overview_compares_only_overlapping_streams(repo, sandbox):
    init_without_hooks(repo).commit_file("code", LINES)
    create_stream_with_files(repo, "mine", code=LINES.replace("line 1\n", "mine\n"))
    conflicting_stream = create_stream_with_files(repo, "conflicting", notes="")
    create_stream_with_files(repo, "disjoint", disjoint="")
    create_stream_with_files(repo, "empty")
    create_stream_with_files(repo, "duplicate").run_git("reset", "--hard", "stream/disjoint")

    def get_conflicts():
        return get_stream_overview(*repo.get_scope("mine")[:2]).conflicts

    assert get_conflicts() == []
    conflicting_stream.commit_file("code", LINES.replace("line 1\n", "conflicting\n"))
    assert get_conflicts() == ["conflicting"]

    repo.run_git("merge", "--squash", "stream/conflicting")
    repo.run_git("commit", "-m", "Squash")
    trace = sandbox.root / "trace"
    sandbox.setenv("GIT_TRACE", str(trace))
    assert get_conflicts() == ["main"]
    calls = trace.read_text()
    assert calls.count("--left-right") == calls.count("--merge-base") == 2  # for "mine" and "conflicting"

    repo.run_git("reset", "--hard", "HEAD~")
    assert get_conflicts() == ["conflicting"]
    repo.get_scope("conflicting").update({"status": "archived"})
    repo.run_git("worktree", "move", conflicting_stream.path, sandbox.root / "moved")
    assert get_conflicts() == ["conflicting"]  # its worktree keeps it active
    repo.run_git("worktree", "remove", sandbox.root / "moved")
    assert get_conflicts() == []


def test_batched_changed_paths_match_individual_results(repo, sandbox):
    base, newline_commit = repo.get_head(), repo.commit_file("\nM", "")
    second_commit = repo.commit_file("A", "")
    root_commit = repo.run_git("commit-tree", "-m", "Alone", "HEAD^{tree}").strip()
    pairs = [
        (base, second_commit),
        (second_commit, base),
        (base, root_commit),
        (newline_commit, second_commit),
        (base, second_commit),
    ]
    expected = [{"\nM": "A", "A": "A"}, {}, {}, {"A": "A"}, {"\nM": "A", "A": "A"}]
    sandbox.setenv("GIT_TRACE", str(sandbox.root / "trace"))
    assert read_path_statuses_batch(str(repo.path), pairs) == expected
    assert len((sandbox.root / "trace").read_text().splitlines()) == 2
    assert read_path_statuses_batch(str(repo.path), [(base, "1" * 40), *pairs]) == [{}, *expected]


def test_list_renders_table(repo, sandbox):
    init_without_hooks(repo)
    create_stream_with_files(repo, "pinned")
    repo.get_scope("pinned").update({"pinned": True})
    shutil.rmtree(create_stream_with_files(repo, "old").path)
    repo.get_scope("old").update({"status": "archived"})
    shutil.rmtree(create_stream_with_files(repo, "gone").path)
    auth = create_stream_with_files(repo, "auth", **{"README.md": "auth\n"})
    auth.write_file("tasks.md", "- [x] 1 Schema\n- [ ] 2 Refresh tokens \x1b[31m" + "and more " * 9)
    repo.commit_file("README.md", "main\n")
    sandbox.advance_clock(hours=3)
    auth.run_projects("log", "add", "stuck", "No key", "--blocker", "Waiting for a key")
    sandbox.advance_clock(minutes=5)

    result = auth.run_projects("stream", "list")
    assert result.stdout == (
        "  STREAM  STATE    BASE   AGE  TASKS\n"
        " ^pinned  clean    ↓1     3h\n"
        "* auth    dirty    ↑1 ↓1  5m   1/2    2 Refresh tokens \\x1b[31mand more and mor…\n"
        "    blocked: Waiting for a key\n"
        "    conflicts with main (its base)\n"
        "  gone    missing  ↓1     3h\n"
    )
    assert "doctor --fix" in result.stderr
    assert [row["id"] for row in repo.read_json("stream", "list", "--archived")] == ["old"]

    for _ in range(2):
        create_stream_with_files(repo, "長い名前" * 9, **{"README.md": str(sandbox.now)})
    lines = repo.run_projects("stream", "list", "--all").stdout.splitlines()
    assert max(map(measure_width, lines)) <= 80
    assert lines[-1].split()[:2] == ["old", "archived"]


def test_list_tolerates_missing_base_branch_or_gitfile(repo):
    init_without_hooks(repo).run_git("branch", "base")
    create_stream(repo.get_scope().project, "orphan", base="base")
    repo.run_git("branch", "-d", "base")
    create_stream_with_files(repo, "replaced").run_git("switch", "-qc", "other")
    repo.run_git("branch", "-D", "stream/replaced")
    (create_stream_with_files(repo, "unlinked").path / ".git").unlink()
    create_stream_with_files(repo, "fine")
    assert get_field_by_stream(repo, "problem") == {
        "orphan": "no base",
        "replaced": "no branch",
        "unlinked": "broken",
        "fine": None,
    }

    moved_repo = Directory(repo.sandbox, repo.path.rename(repo.sandbox.root / "moved"))
    stderr = moved_repo.run_projects("stream", "list").stderr
    moved_repo.path.rename(repo.path)
    assert stderr.startswith("hint: 'git projects doctor --fix'")


def test_list_does_not_fetch_in_partial_clone(repo, sandbox):
    repo.run_git("config", "uploadpack.allowFilter", "true")
    repo.commit_file("code", LINES)
    repo.run_git("switch", "-c", "theirs")
    repo.commit_file("code", LINES + "theirs\n")
    repo.run_git("switch", "main")
    repo.commit_file("code", "ours\n" + LINES)
    Directory(sandbox, sandbox.root).run_git("clone", "--filter=blob:none", f"file://{repo.path}", "partial")
    clone = init_without_hooks(sandbox.create_directory("partial"))
    create_stream(clone.get_scope().project, "theirs", workspace="pending", branch="theirs")
    object_counts = clone.run_git("count-objects", "-v")

    (row,) = list_stream_overviews(clone.get_scope().project)
    assert (row.ahead, row.behind, row.merged, row.conflicts) == (1, 1, False, [])
    assert clone.run_git("count-objects", "-v") == object_counts
