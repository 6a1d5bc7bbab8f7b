"""Commit logging in uncommon repository formats, and for commits created by other tools."""

import pygit2
import pytest

from gitprojects.core.tasks.history import is_task_done_at
from gitprojects.core.tasks.resolver import TaskResolver
from gitprojects.git.blame import filter_existing_commits
from gitprojects.git.branches import is_ancestor, resolve_commit
from tests.support.commit_log import (
    create_commits,
    list_commit_states,
    read_log_entries,
    register_watched_project,
    select_git_version,
)
from tests.tools import require_tool


def create_clone(sandbox, *options):
    source = sandbox.create_repository("source")
    source.run_git("config", "uploadpack.allowFilter", "true")
    source.commit_file("far/away.txt", "far")
    sandbox.create_directory("").run_git("clone", *options, f"file://{source.path}", "checkout")
    return sandbox.create_directory("checkout")


def create_reftable_repository(sandbox):
    select_git_version(sandbox, "new")
    return sandbox.create_repository("checkout", "--ref-format=reftable")


def create_partial_clone(sandbox):
    checkout = create_clone(sandbox, "--filter=blob:none", "--sparse")
    checkout.run_git("sparse-checkout", "set", "--sparse-index", "near")
    return checkout


def create_lfs_repository(sandbox):
    require_tool("git-lfs")
    checkout = sandbox.create_repository("checkout")
    checkout.run_git("lfs", "install", "--local")
    checkout.commit_file(".gitattributes", "*.txt filter=lfs diff=lfs merge=lfs -text\n")
    return checkout


def create_repository_without_reflogs(sandbox):
    checkout = sandbox.create_directory("checkout")
    checkout.run_git("init")
    checkout.run_git("config", "core.logAllRefUpdates", "false")
    create_commits(checkout, "first")
    return checkout


def create_bare_repository_worktree(sandbox):
    create_clone(sandbox, "--bare").run_git("worktree", "add", "../main", "main")
    return sandbox.create_directory("main")


REPOSITORY_FACTORIES = {
    "reftable": create_reftable_repository,
    "sha256": lambda sandbox: sandbox.create_repository("checkout", "--object-format=sha256"),
    "shallow": lambda sandbox: create_clone(sandbox, "--depth=1"),
    "partial-sparse": create_partial_clone,
    "lfs": create_lfs_repository,
    "no-reflogs": create_repository_without_reflogs,
    "bare": create_bare_repository_worktree,
    "special-characters": lambda sandbox: sandbox.create_repository('it\'s "a" $HOME `x` *\\ 店'),
}


@pytest.mark.parametrize("kind", REPOSITORY_FACTORIES)
def test_commits_are_logged_in_each_repository_kind(sandbox, kind):
    main = register_watched_project(REPOSITORY_FACTORIES[kind](sandbox))
    stream = main.run_stream_new("auth")
    create_commits(stream, "a", "é", env={"GIT_PROJECTS_SESSION": "s1"})
    stream.run_git("commit", "--amend", "-m", "b")
    create_commits(main, "m")
    assert list_commit_states(stream) == ["a", "b", "m (elsewhere)"]
    stream.run_git("rebase", "main")
    main.run_git("merge", "--no-ff", "-m", "merged", "stream/auth")
    create_commits(main, "x")
    main.run_git("reset", "--hard", "HEAD~")

    assert list_commit_states(main) == ["a", "b", "m", "merged", "x (dropped)"]
    entry = read_log_entries(main)[1]
    assert (entry["stream"], entry["session"], entry["files"]) == ("auth", "s1", ["é.txt"])


def test_partial_clone_does_not_fetch_missing_commit(sandbox):
    checkout = register_watched_project(create_partial_clone(sandbox))
    first = create_commits(checkout, "a")
    read_log_entries(checkout)
    unfetched_commit = create_commits(sandbox.create_directory("source"), "unfetched")
    [path] = (checkout.store_directory.path / "worklog").glob("*/*.md")
    path.write_text(path.read_text().replace("branch:", f"old_commits: [{unfetched_commit}]\nbranch:"))
    packs = sorted((checkout.path / ".git/objects/pack").iterdir())
    checkout.run_git("commit", "--amend", "-m", "b")

    assert read_log_entries(checkout)[0]["old_commits"] == [unfetched_commit, first]
    assert sorted((checkout.path / ".git/objects/pack").iterdir()) == packs


def test_partial_clone_does_not_fetch_for_task_or_why(sandbox):
    source = sandbox.create_repository("source")
    source.run_git("config", "uploadpack.allowFilter", "true")
    source.commit_file("tasks.md", "- [ ] 1 Parse\n")
    source.commit_file("tasks.md", "- [x] 1 Parse\n")
    sandbox.create_directory("").run_git("clone", "--filter=blob:none", f"file://{source.path}", "checkout")
    checkout, unfetched_commit = (
        register_watched_project(sandbox.create_directory("checkout")),
        create_commits(source, "unfetched"),
    )
    packs = sorted((checkout.path / ".git/objects/pack").iterdir())
    scope = checkout.get_scope()

    assert is_task_done_at(scope, TaskResolver(scope).resolve("1")[0], f"{checkout.get_head()}^") is None
    assert not is_ancestor(str(checkout.path), unfetched_commit, "HEAD")
    assert not resolve_commit(str(checkout.path), unfetched_commit)
    assert filter_existing_commits(str(checkout.path), [unfetched_commit, checkout.get_head()]) == [checkout.get_head()]
    assert sorted((checkout.path / ".git/objects/pack").iterdir()) == packs


def test_initial_commits_are_logged_without_reflogs_or_hooks(sandbox):
    checkout = sandbox.create_directory("empty")
    checkout.run_git("init")
    checkout.run_git("config", "core.logAllRefUpdates", "false")
    register_watched_project(checkout, hooks=False)
    create_commits(checkout, "a", "b")
    assert list_commit_states(checkout) == ["a", "b"]
    create_commits(checkout, "c")
    assert list_commit_states(checkout) == ["a", "b", "c"]


def test_libgit2_and_plumbing_commits_are_logged(sandbox, repo):
    register_watched_project(repo)
    repo.run_stream_new("auth")
    repository = pygit2.Repository(repo.path)
    head = repository.head.peel(pygit2.Commit)
    signature = pygit2.Signature("Other", "other@example.com", int(sandbox.now.timestamp()), 0)
    first = repository.create_commit("HEAD", signature, signature, "a", head.tree_id, [head.id])
    repository.amend_commit(first, "HEAD", message="a amended")
    later_signature = pygit2.Signature("Other", "other@example.com", signature.time + 1, 0)
    repository.create_commit("refs/heads/stream/auth", later_signature, later_signature, "b", head.tree_id, [head.id])
    sandbox.advance_clock(hours=1)
    repo.run_git("update-ref", "HEAD", repo.run_git("commit-tree", "-p", "@", "-m", "c", "@:").strip())

    assert list_commit_states(repo) == ["a amended", "b (elsewhere)", "c"]
    log_entries = read_log_entries(repo)
    assert [entry["stream"] for entry in log_entries] == [None, "auth", None]
    assert (log_entries[0]["old_commits"], log_entries[0]["time"][11:13]) == ([str(first)], "09")


def test_jj_commits_are_logged(sandbox, repo):
    select_git_version(sandbox, "new")

    def run_jj(*arguments):
        identity = {"JJ_USER": "J", "JJ_EMAIL": "j@example.com"}
        repo.run(require_tool("jj"), *arguments, env=identity | {"JJ_TIMESTAMP": sandbox.now.isoformat()})

    run_jj("git", "init", "--colocate")
    register_watched_project(repo)
    for name in "ab":
        repo.write_file(name, name)
        run_jj("commit", "-m", name)
    assert list_commit_states(repo) == ["a", "b"]
    run_jj("describe", "@--", "-m", "a reworded")
    run_jj("bookmark", "create", "topic", "-r", "@")
    assert list_commit_states(repo) == ["a reworded", "b"]
    run_jj("bookmark", "delete", "topic")
    run_jj("new", "main")
    assert list_commit_states(repo) == ["a reworded (elsewhere)", "b (elsewhere)"]
