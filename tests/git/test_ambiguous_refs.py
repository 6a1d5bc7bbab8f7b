"""Names that match several refs, a ref and a hash, or a ref and a file."""

import shlex

import pytest

from tests.support.sandbox import Directory

TASKS = "- [ ] 1.1 Implement\n"


@pytest.fixture(params=["true", "false"], ids=["git-warns", "git-is-silent"])
def repository(repo, request):
    """Return a project with two commits on `main`."""
    repo.run_git("config", "--global", "core.warnAmbiguousRefs", request.param)
    repo.run_projects("init", "--no-hooks")
    repo.commit_file("second.txt", "2\n", "Second commit")
    return repo


def resolve_commit(repository, revision):
    return repository.run_git("rev-parse", "--verify", f"{revision}^{{commit}}").strip()


def get_candidates(repository, *arguments):
    """Run `arguments`, and return the shell-unquoted names in the hint of the ambiguity error."""
    stderr = repository.run_expecting_error(*arguments)
    assert "is ambiguous" in stderr
    return [token.rstrip(",") for token in shlex.split(stderr.partition("instead: ")[2])]


def get_stream_row(repository, name):
    return next(row for row in repository.read_json("stream", "list") if row["id"] == name)


def add_remote(repository, name="origin"):
    clone = repository.sandbox.root / f"{name}.git"
    repository.run_git("clone", "--bare", ".", clone)
    repository.run_git("remote", "add", name, clone)
    repository.run_git("fetch", name)


def test_ambiguous_revision_error_lists_resolvable_candidates(repository):
    first_commit, second_commit = resolve_commit(repository, "HEAD~"), repository.get_head()
    repository.run_git("branch", "release", second_commit)
    repository.run_git("tag", "-a", "-m", "Release", "release", first_commit)
    repository.run_git("update-ref", "refs/remotes/origin/main", first_commit)
    repository.run_git("branch", "origin/main", second_commit)
    repository.run_git("branch", first_commit[:8], second_commit)
    repository.run_git("update-ref", "refs/heads/ORIG_HEAD", second_commit)
    repository.run_git("update-ref", "ORIG_HEAD", first_commit)

    for index, name in enumerate(("release", "origin/main", first_commit[:8], "ORIG_HEAD", first_commit)):
        if name == first_commit:  # last, because the earlier candidates include this hash
            repository.run_git("update-ref", f"refs/heads/{first_commit}", second_commit)
        candidates = get_candidates(repository, "stream", "new", "rejected", "--base", name)
        assert get_candidates(repository, "why", name) == candidates
        commits = [repository.read_json("why", candidate)["commit"] for candidate in candidates]
        assert commits == [second_commit, first_commit]
        for candidate, commit in zip(candidates, commits, strict=True):
            stream = repository.create_stream(f"s{index}-{commit[:7]}", base=candidate)
            assert stream.get_head() == commit
    assert {(row["ahead"], row["behind"]) for row in repository.read_json("stream", "list")} == {(0, 0)}
    assert "rejected" not in repository.get_scope().store.list_stream_ids()
    assert get_candidates(repository, "why", "release~0") == ["refs/heads/release~0", "refs/tags/release~0"]


def test_relative_revision_resolves_to_branch_despite_tag(repository):
    add_remote(repository)
    repository.run_git("branch", "--set-upstream-to", "origin/main")
    repository.run_git("switch", "-c", "topic")
    repository.run_git("switch", "main")
    for name in ("main", "topic", "origin/main"):
        repository.run_git("tag", name, "HEAD~")
    expected_bases = {"HEAD": "main", "@{-1}": "topic", "main@{upstream}": "refs/remotes/origin/main"}
    for revision, base in expected_bases.items():
        stream = repository.read_json("stream", "new", "work", "--base", revision)
        assert stream["base"] == base
        assert Directory(repository.sandbox, stream["path"]).get_head() == repository.get_head()


def test_tags_named_like_base_and_branch_are_ignored(repository):
    first_commit = resolve_commit(repository, "HEAD~")
    repository.commit_file("changes/alpha/tasks.md", TASKS)
    repository.commit_file("changes/beta/tasks.md", TASKS)
    stream = repository.run_stream_new("work", "--branch", "refs/heads/topic")
    repository.run_projects("stream", "new", "later", "--pending")
    for name in ("main", "topic", "HEAD"):
        repository.run_git("update-ref", f"refs/tags/{name}", first_commit)
    tip = stream.commit_file("changes/beta/tasks.md", f"{TASKS}- [ ] 1.2 Test\n", "Add a task")

    status = stream.read_json("status")
    assert (status["branch"], status["tasks"]["file"]) == ("topic", "changes/beta/tasks.md")
    assert [entry["branch"] for entry in stream.read_json("log", "--type", "commit")] == ["topic"]
    assert get_stream_row(repository, "work")["ahead"] == 1
    repository.run_projects("stream", "archive", "work")
    repository.run_projects("stream", "restore", "work")
    assert stream.get_head() == tip
    assert repository.read_json("stream", "merge", "work")["base"] == "main"
    assert resolve_commit(repository, "refs/heads/main") == tip
    assert resolve_commit(repository, "refs/tags/main") == first_commit


@pytest.mark.parametrize("ref", ["refs/remotes/origin/main", "refs/tags/v1"])
def test_stored_base_is_not_shadowed_by_later_local_branch(repository, ref):
    name = ref.split("/", 2)[2]
    add_remote(repository)
    repository.run_git("branch", "--set-upstream-to", "origin/main")
    repository.run_git("tag", "v1")
    stream = repository.run_stream_new("work", "--base", name)
    tip = stream.commit_file("work.txt", "work\n")
    repository.run_git("branch", name, "HEAD~")
    shadowing_commit = resolve_commit(repository, f"refs/heads/{name}")

    row = get_stream_row(repository, "work")
    assert (row["base"], row["ahead"]) == (name, 1)
    stream.run_git("switch", "-c", "other")
    stream.run_projects("stream", "adopt")
    assert get_stream_row(repository, "work")["ahead"] == 1
    if name == "v1":
        assert "--into" in repository.run_expecting_error("stream", "merge", "work")
    else:
        candidates = get_candidates(repository, "stream", "merge", "work", "--into", name)
        assert candidates == [f"refs/heads/{name}", ref]
        repository.run_projects("stream", "merge", "work", "--keep", "--into", ref)
        assert repository.read_json("stream", "merge", "work")["base"] == "main"
        assert repository.get_head() == tip
    assert resolve_commit(repository, f"refs/heads/{name}") == shadowing_commit


def test_deleted_base_does_not_resolve_to_tag(repository):
    repository.run_git("branch", "release")
    repository.run_stream_new("work", "--base", "release").commit_file("work.txt", "work\n")
    repository.run_git("branch", "-m", "release", "stable")
    assert get_stream_row(repository, "work")["base"] == "stable"
    repository.run_git("tag", "stable", "refs/heads/stream/work")
    repository.run_git("branch", "-D", "stable")

    row = get_stream_row(repository, "work")
    assert (row["ahead"], row["merged"]) == (None, False)


def test_record_without_base_ref_prefers_branch(repository):
    repository.run_stream_new("work").commit_file("work.txt", "work\n")
    repository.get_scope("work").update({"base_ref": None})
    repository.run_git("tag", "main", "HEAD~")
    assert get_stream_row(repository, "work")["ahead"] == 1


def test_conflict_hint_uses_qualified_branch_name(repository):
    stream = repository.run_stream_new("work")
    stream.commit_file("second.txt", "stream\n")
    repository.commit_file("second.txt", "main\n")
    repository.run_git("tag", "main", "HEAD~")
    assert "onto 'refs/heads/main'" in repository.run_expecting_error("stream", "merge", "work")
    stream.run_git("rebase", "-Xtheirs", "refs/heads/main")
    repository.run_projects("stream", "merge", "work", "--into", "main")
    assert repository.read_file("second.txt") == "stream\n"


def test_branch_on_two_remotes_requires_selection(repository):
    repository.run_git("update-ref", "refs/remotes/fork/topic", "HEAD~")
    repository.run_git("update-ref", "refs/remotes/origin/topic", "HEAD")
    stderr = repository.run_expecting_error("stream", "new", "work", "--branch", "topic")
    repository.run("sh", "-c", stderr.partition("one of: ")[2].split("'")[1])
    stream = repository.run_stream_new("work", "--branch", "topic")
    assert f"{stream.get_head()} " in repository.run_git("for-each-ref", "refs/remotes")


def test_name_matching_file_and_branch_is_ambiguous(repository, sandbox):
    first_commit = resolve_commit(repository, "HEAD~")
    docs_commit = repository.commit_file("docs/index.md", "# Docs\n")
    repository.run_git("worktree", "add", "-b", "docs", sandbox.root / "manual", first_commit)
    repository.run_git("worktree", "add", "-b", "topic", sandbox.root / "topic")

    candidates = get_candidates(repository, "why", "docs")
    assert [repository.read_json("why", name)["commit"] for name in candidates] == [docs_commit, first_commit]
    topic = sandbox.create_directory("topic")
    candidates = get_candidates(topic, "stream", "adopt", "docs")
    for name in candidates:
        topic.run_projects("stream", "adopt", name)
    assert {row["branch"] for row in repository.read_json("stream", "list")} == {"docs", "topic"}
    assert repository.run_stream_new("work", "--base", "docs").get_head() == first_commit
