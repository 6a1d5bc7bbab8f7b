"""Merging and pruning streams."""

import pytest

from gitprojects.core.streams.create import create_stream
from gitprojects.core.streams.merge import merge_stream
from gitprojects.core.streams.prune import list_prune_candidates
from gitprojects.errors import ProjectsError
from tests.support.sandbox import Directory
from tests.support.streams import create_project_without_hooks, create_test_stream, get_project_and_stream

SIGNER_SCRIPT = "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED ' >&2\necho signed\n"


@pytest.fixture
def main(repo):
    return create_project_without_hooks(repo)


def test_squash_merges_logs_and_archives(main):
    auth = create_test_stream(main)
    stream_commits = [auth.commit_file("a.py", "1", "Add a\n\nTask: 1.1"), auth.commit_file("b.py", "2", "Add b")]
    original_head = main.commit_file("c.py", "3")
    main.write_file("notes.txt", "untracked files may stay")
    main.run_git("config", "branch.main.mergeOptions", "--squash")

    result = auth.run_projects("stream", "merge", "--squash")

    assert result.stdout.startswith(f"Merged 'auth' into main (squash, {main.get_head()[:7]})\n")
    assert main.run_git("log", "-1", "--format=%P%n%B") == f"{original_head}\nauth\n\n* Add a\n* Add b\n\n"
    assert main.run_git("status", "--porcelain") == "?? notes.txt\n"
    assert (main.read_file("b.py"), auth.path.exists()) == ("2", False)
    [finish_entry] = main.read_json("log", "--type", "finish")
    assert (finish_entry["commit"], finish_entry["commits"], finish_entry["stream"]) == (
        main.get_head(),
        stream_commits,
        "auth",
    )
    assert get_project_and_stream(main)[1].record["archive_reason"] == "merged into main"


def test_merge_fast_forwards_or_commits_to_base_without_checkout(main):
    auth = create_test_stream(main)
    with pytest.raises(ProjectsError, match="nothing to merge"):
        merge_stream(*get_project_and_stream(main))
    tip = auth.commit_file("a.py", "1")
    assert merge_stream(*get_project_and_stream(main), keep=True).merge.method == "fast-forward"
    assert main.get_head() == tip and get_project_and_stream(main)[1].is_active

    tip, original_head = auth.commit_file("a.py", "2"), main.commit_file("c.py", "3")
    main.run_git("switch", "-qc", "elsewhere")
    main.write_file("c.py", "dirty, but not on the base")
    assert merge_stream(*get_project_and_stream(main)).merge.method == "merge"
    assert main.run_git("log", "-1", "--format=%P %s", "main") == (
        f"{original_head} {tip} Merge branch 'stream/auth'\n"
    )
    assert main.get_head() == original_head


def test_rejected_merge_changes_neither_checkout(main):
    auth = create_test_stream(main)
    auth.commit_file("a.py", "stream")

    def assert_rejected(cause, **options):
        def get_state():
            status = [checkout.run_git("status", "--porcelain", "--ignored", "-b") for checkout in (main, auth)]
            return status, main.run_git("for-each-ref"), get_project_and_stream(main)[1].is_active

        original_state = get_state()
        with pytest.raises(ProjectsError, match=cause):
            merge_stream(*get_project_and_stream(main), **options)
        assert get_state() == original_state

    auth.write_file("draft.py", "")
    assert_rejected("untracked files: draft.py")
    assert_rejected("untracked files: draft.py", keep=True)
    (auth.path / "draft.py").unlink()

    main.write_file("README.md", "edited")
    assert_rejected("'main' has uncommitted changes")
    main.run_git("restore", "README.md")

    auth.write_file(".env", "theirs")
    auth.run_git("add", "-f", ".env")
    auth.run_git("commit", "-qm", "Track .env")
    main.write_file(".env", "mine")
    assert_rejected("would be overwritten")
    assert main.read_file(".env") == "mine"

    main.commit_file("a.py", "main")
    assert_rejected("conflicts with 'main' in a.py", squash=True)
    assert_rejected("not a local branch", into="--force")

    main.run_git("rebase", "--force-rebase", "--exec", "false", "HEAD~", code=1)
    assert_rejected("'main' is being rebased")
    main.run_git("rebase", "--abort")

    auth.run_git("switch", "-qc", "other")
    assert_rejected("is not on its branch")


def test_user_hooks_run_and_can_reject_merge(main):
    create_test_stream(main).commit_file("a.py", "stream\n")
    original_head = main.commit_file("b.py", "main\n")
    main.run_git("config", "core.hooksPath", "build/hooks")  # relative and ignored, as with husky
    hook_output = main.sandbox.home / "seen"
    check_script = f'(git diff --cached --name-only; cat a.py b.py) >"{hook_output}"; test -e "$HOME/pass"'
    trailer_script = 'grep -q ^feat "$1" && printf "\\nChecked: yes\\n" >>"$1"'
    for name, script in {"pre-merge-commit": check_script, "commit-msg": trailer_script}.items():
        main.write_file(f"build/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    for hook, squash in (("pre-merge-commit", False), ("commit-msg", True)):
        with pytest.raises(ProjectsError, match=f"the {hook} hook refused"):
            merge_stream(*get_project_and_stream(main), squash=squash)
    assert hook_output.read_text() == "a.py\nstream\nmain\n"
    assert (main.get_head(), main.run_git("status", "--porcelain")) == (original_head, "")
    assert main.run_git("worktree", "list").count("\n") == 2

    (main.sandbox.home / "pass").touch()
    merge_stream(*get_project_and_stream(main), message="feat: a")
    assert main.run_git("log", "-1", "--format=%B") == "feat: a\n\nChecked: yes\n\n"
    create_test_stream(main, "next").commit_file("c.py", "")
    assert merge_stream(*get_project_and_stream(main, "next"), squash=True, verify=False).archive


def test_stream_tracks_branch_renames_and_adopts_new_branch(main):
    auth = create_test_stream(main)
    auth.commit_file("a.py", "")
    auth.run_git("branch", "-m", "first")
    auth.run_git("branch", "-m", "feature/auth")
    main.run_git("branch", "-m", "trunk")
    [row] = main.read_json("stream", "list")
    assert (row["branch"], row["base"], row["ahead"]) == ("feature/auth", "trunk", 1)

    auth.run_git("switch", "-qc", "second-try")
    tip = auth.commit_file("b.py", "")
    assert auth.read_json("stream", "adopt")[0]["branch"] == "second-try"
    assert merge_stream(*get_project_and_stream(main)).merge.commit == tip == main.get_head()


def test_second_squash_merges_only_new_commits(main):
    auth = create_test_stream(main)
    auth.commit_file("a.py", "1")
    auth.commit_file("b.py", "1")
    merge_stream(*get_project_and_stream(main), squash=True, keep=True)
    auth.run_git("rm", "-q", "b.py")
    auth.run_git("commit", "-qm", "Drop b")
    assert list_prune_candidates(main.get_scope().project) == []
    merge_stream(*get_project_and_stream(main), squash=True, keep=True)
    assert not (main.path / "b.py").exists()

    last_commit = auth.commit_file("a.py", "2")
    assert merge_stream(*get_project_and_stream(main), squash=True).merge.commits == [last_commit]
    assert (main.read_file("a.py"), main.run_git("log", "--merges")) == ("2", "")


def test_remote_base_merges_into_local_branch(main):
    main.run_git("clone", "-q", main.path, main.sandbox.root / "clone")
    clone = Directory(main.sandbox, main.sandbox.root / "clone")
    clone.run_projects("init", "--no-hooks")
    stream = create_stream(clone.get_scope().project, "auth", base="origin/main")
    tip = Directory(main.sandbox, stream.path).commit_file("a.py", "")

    merge_stream(*get_project_and_stream(clone))

    assert clone.get_head() == tip != main.get_head()


def test_prune_archives_only_merged_removable_streams(main):
    streams = {name: create_test_stream(main, name) for name in ("done", "dirty", "open", "empty", "late")}
    for name in ("done", "dirty", "open", "late"):
        streams[name].commit_file(f"{name}.py", name)
    for name in ("done", "dirty", "late"):
        main.run_git("merge", "-q", "--squash", f"stream/{name}")
        main.run_git("commit", "-qm", name)
    streams["dirty"].write_file("draft.py", "")
    streams["done"].run_git("switch", "-qc", "more")
    assert "its worktree has switched to 'more'" in [
        row.skip_reason for row in list_prune_candidates(main.get_scope().project)
    ]
    streams["done"].run_git("switch", "-q", "-")
    original_head = main.get_head()
    assert merge_stream(*get_project_and_stream(main, "late")).merge.method == "already merged"
    assert main.get_head() == original_head

    rows = main.read_json("stream", "prune", "--dry-run")
    assert {row["id"]: row["obstacle"] for row in rows} == {"done": None, "dirty": "it has untracked files: draft.py"}
    assert "confirm with --yes" in main.run_expecting_error("stream", "prune")
    assert streams["done"].path.exists()
    main.run_projects("stream", "prune", "--yes")

    assert [name for name in streams if streams[name].path.exists()] == ["dirty", "open", "empty"]


def test_merge_commit_is_signed_with_gpg_sign(main):
    create_test_stream(main).commit_file("a.py", "")
    signer = main.sandbox.create_directory("bin").write_file("gpg", SIGNER_SCRIPT)
    signer.chmod(0o755)
    main.run_git("config", "gpg.program", signer)
    main.run_git("config", "commit.gpgSign", "true")

    merge_stream(*get_project_and_stream(main), squash=True, message="--amend $(touch x)")

    commit = main.run_git("cat-file", "commit", "HEAD")
    assert "gpgsig signed" in commit and commit.endswith("\n--amend $(touch x)\n")
