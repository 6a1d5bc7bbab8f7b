"""Creating streams: names, repository layouts, failures, kills and concurrency."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from gitprojects.core.maintenance.excludes import add_excludes, list_missing_excludes
from gitprojects.core.streams.create import create_stream
from gitprojects.core.streams.workspace import ensure_stream_directory, list_incomplete_streams
from gitprojects.errors import ProjectsError
from tests.support.sandbox import Directory


@pytest.fixture
def project(repo):
    """Return a project without hooks, so that no catch-up runs concurrently with the test."""
    repo.run_projects("init", "--no-hooks")
    return repo


def add_stream(directory, name, **options):
    return create_stream(directory.get_scope().project, name, **options)


def snapshot_stream_state(repo):
    return (
        repo.run_git("branch", "--all"),
        repo.run_git("worktree", "list", "--porcelain"),
        sorted(path.name for path in repo.path.iterdir()),
        sorted(path.name for path in repo.store_directory.path.glob("**/streams/*")),
    )


def test_new_creates_worktree_and_branch_and_keeps_checkout_clean(repo):
    repo.write_file(".git/info/exclude", "*.log")
    repo.run_git("config", "branch.autoSetupMerge", "always")
    assert repo.run_projects("stream", "new", "Add auth").stdout == (
        "Created stream 'add-auth' on branch stream/add-auth, from main\n"
        f"Its worktree is {repo.path}/.worktrees/add-auth\n"
    )
    auth = repo / ".worktrees/add-auth"
    assert repo.run_projects("stream", "path", "ADD").stdout == f"{auth.path}\n"
    assert repo.read_json("log", "--all") == []
    auth.commit_file("auth.py", "")
    assert [entry["stream"] for entry in auth.read_json("log")] == ["add-auth"]

    second_stream = auth.read_json("stream", "new", "Add auth", "--purpose", "Again")
    assert (second_stream["id"], second_stream["branch"]) == ("add-auth-2", "stream/add-auth-2")
    assert second_stream["path"] == f"{repo.path}/.worktrees/add-auth-2"
    assert Directory(repo.sandbox, second_stream["path"]).get_head() == repo.get_head()
    assert add_stream(auth, "stacked", base="HEAD").base == "stream/add-auth"
    assert repo.read_file(".git/info/exclude") == "*.log\n.worktrees/\n"
    assert repo.run_git("status", "--porcelain") == ""
    assert '[branch "stream' not in repo.read_file(".git/config")
    assert str(repo.path) not in repo.store_directory.read_file("streams/add-auth/stream.md")

    repo.write_file(".git/info/exclude", "")
    assert list_missing_excludes(repo.get_scope().project) == [".worktrees/"]
    add_excludes(repo.get_scope().project)
    assert repo.run_git("status", "--porcelain") == ""


def test_new_applies_slugs_templates_and_explicit_branch(project):
    project.run_git("branch", "stream/a")
    project.write_file(".worktrees/a-2/mine", "")
    project.run_git("branch", "stream/a-3/deeper")
    names = ["a", "認証 を追加", "../$(touch x)", "🎉"]
    assert [add_stream(project, name).id for name in names] == ["a-4", "認証-を追加", "touch-x", "stream"]
    assert project.run_projects("stream", "new", "--", "--force").stdout.startswith("Created stream 'force'")

    project.run_git("config", "projects.branchTemplate", "me/{slug}")
    project.run_git("config", "projects.worktreeTemplate", "~/trees/{slug}")
    external_stream = add_stream(project, "b")
    assert (external_stream.branch, external_stream.path) == ("me/b", f"{project.sandbox.home}/trees/b")
    project.run_git("config", "projects.worktreeTemplate", "src/[{slug}]")
    project.run_git("tag", "v1")
    assert add_stream(project, "c", branch="stream/a", base="v1")[5:7] == ("stream/a", "v1")
    project.write_file("src/new.py", "")
    assert project.run_git("status", "--porcelain", "-uall") == "?? src/new.py\n"


def test_rejected_or_failed_creation_changes_nothing(project):
    before = snapshot_stream_state(project)
    for name, options, expected_error in [
        (" ", {}, "is empty"),
        ("x" * 201, {}, "longer than"),
        ("a", {"base": "--all"}, "names no commit"),
        ("a", {"branch": "-D"}, "not a valid branch name"),
        ("a", {"branch": "main"}, "is checked out at"),
        ("a", {"branch": "main/a"}, "prevents creating"),
        ("a", {"tasks": "nothing.md"}, "nothing.md"),
        ("a", {"workspace": "shared", "base": "main"}, "no branch of its own"),
    ]:
        with pytest.raises(ProjectsError, match=expected_error):
            add_stream(project, name, **options)
    assert "extra argument" in project.run_expecting_error("stream", "new", "add", "auth", code=2)
    assert snapshot_stream_state(project) == before

    project.commit_file(".gitattributes", "README.md filter=broken\n")
    project.run_git("config", "filter.broken.smudge", "false")
    project.run_git("config", "filter.broken.required", "true")
    before = snapshot_stream_state(project)
    assert "smudge filter broken failed" in project.run_expecting_error("stream", "new", "a")
    assert snapshot_stream_state(project) == before


def test_new_handles_bare_submodule_empty_and_plain_projects(sandbox, repo):
    root = Directory(sandbox, sandbox.root)
    root.run_git("clone", "--bare", repo.path, "bare.git")
    (root / "bare.git").run_git("worktree", "add", "../main", "main")
    assert (root / "main").run_stream_new("a").get_head() == repo.get_head()
    assert [row["problem"] for row in (root / "bare.git").read_json("stream", "list")] == [None]

    superproject = sandbox.create_repository("outer")
    superproject.run_git("submodule", "add", repo.path, "inner")
    first_stream = (superproject / "inner").run_stream_new("a")
    assert first_stream.run_stream_new("b").path == superproject.path / "inner/.worktrees/b"
    assert (superproject / "inner").run_git("status", "--porcelain") == ""

    empty_repo = sandbox.create_directory("empty")
    empty_repo.run_git("init")
    assert "git commit --allow-empty" in empty_repo.run_expecting_error("stream", "new", "a")

    plain_directory = sandbox.create_directory("plain")
    plain_directory.run_projects("init")
    assert add_stream(plain_directory, "a")[3:5] == ("shared", str(plain_directory.path))
    assert "--shared" in plain_directory.run_expecting_error("stream", "new", "b", "--pending")
    assert [row["id"] for row in plain_directory.read_json("stream", "list")] == ["a"]


def test_new_copies_included_files_moves_tasks_and_runs_setup(project):
    project.commit_file(".gitignore", ".env\ncache/\n*.key\nready\n")
    project.commit_file(".worktreeinclude", ".env\ncache/\nnotes.txt\n")
    for name in (".env", "cache/a/b", "other.key", "notes.txt"):
        project.write_file(name, name).chmod(0o600)
    project.write_file("openspec/changes/add-auth/tasks.md", "- [x] 1 A\n- [ ] 2 B\n")
    project.write_file("openspec/changes/add-auth/specs/auth.md", "Spec")
    project.run_git("add", "openspec/changes/add-auth/specs")
    project.run_git("config", "projects.setup", "cat .env | tee ready")

    result = project.run_projects("stream", "new", "auth", "--tasks", "add-auth", "--json")
    auth = Directory(project.sandbox, json.loads(result.stdout)["path"])
    assert (auth.read_file("ready"), auth.read_file("cache/a/b")) == (".env", "cache/a/b")
    assert (auth.path / ".env").stat().st_mode & 0o777 == 0o600
    assert auth.run_git("status", "--porcelain", "-uall") == (
        "?? openspec/changes/add-auth/specs/auth.md\n?? openspec/changes/add-auth/tasks.md\n"
    )
    assert not (auth.path / "other.key").exists()
    assert project.run_git("status", "--porcelain") == "?? notes.txt\n"
    assert not (project.path / "openspec/changes/add-auth").exists()
    assert project.read_json("stream", "list")[0]["tasks"]["done"] == 1

    project.run_git("config", "projects.setup", "exit 3")
    project.write_file(".git/hooks/post-checkout", "#!/bin/sh\nexit 1\n").chmod(0o755)
    result = project.run_projects("stream", "new", "b", "--", "sh", "-c", "pwd; exit 7", code=7)
    assert result.stdout == f"{project.path}/.worktrees/b\n"
    assert "projects.setup exited with 3" in result.stderr
    assert "post-checkout hook failed" in result.stderr


def test_pending_stream_has_no_worktree_until_first_switch(project):
    project.write_file("specs/later/tasks.md", "- [ ] 1 A\n")
    add_stream(project, "later", workspace="pending", tasks=str(project.path / "specs/later/tasks.md"))
    (row,) = project.read_json("stream", "list")
    assert [row[key] for key in ("workspace", "path", "ahead", "problem")] == ["pending", None, 0, None]
    assert "stream switch later" in project.run_expecting_error("stream", "path", "later")
    head = project.commit_file("b", "")

    result = project.run_projects("stream", "switch", "later")
    worktree = Directory(project.sandbox, result.stdout.strip())
    assert "Creating the worktree" in result.stderr
    assert (worktree.get_head(), worktree.read_file("specs/later/tasks.md")) == (head, "- [ ] 1 A\n")
    assert project.read_json("stream", "list")[0]["merged"] is False


def test_synced_stream_starts_at_remote_branch(project):
    pushed_commit = project.run_git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Theirs").strip()
    project.run_git("update-ref", "refs/remotes/origin/stream/far", pushed_commit)
    project.store_directory.write_file("streams/far/stream.md", "---\nbranch: stream/far\nbase: main\n---\n")
    project.store_directory.write_file("streams/bad/stream.md", "---\nbranch: --orphan\nbase: --all\n---\n")
    assert {row["id"]: row["ahead"] for row in project.read_json("stream", "list")} == {"far": 1, "bad": 0}
    assert (
        Directory(project.sandbox, ensure_stream_directory(*project.get_scope("far")[:2])).get_head() == pushed_commit
    )
    assert "not a valid branch name" in project.run_expecting_error("stream", "switch", "bad")

    record = f"---\nbranch: unpushed\nbase: main\nstart: '{project.get_head()}'\n---\n"
    project.store_directory.write_file("streams/unpushed/stream.md", record)
    project.commit_file("later", "")
    assert "is recreated from main" in project.run_projects("stream", "switch", "unpushed").stderr
    assert not any(row["merged"] for row in project.read_json("stream", "list"))


@pytest.mark.parametrize("kill_point", ["first file", "later file", "after checkout"])
def test_killed_creation_is_detected_and_completed(project, kill_point):
    project.commit_file("z.txt", "last\n")
    if kill_point == "after checkout":
        project.write_file(".git/hooks/post-checkout", "#!/bin/sh\nkill -9 0\n").chmod(0o755)
    else:
        project.write_file(".git/info/attributes", f"{'z.txt' if kill_point == 'later file' else '*'} filter=k")
        project.run_git("config", "filter.k.smudge", "kill -9 0")
    # Run without the git wrapper, which could exit before git-projects has released the lock.
    result = subprocess.run(["git-projects", "stream", "new", "A"], cwd=project.path, start_new_session=True)
    assert result.returncode == -9
    for trigger_path in (".git/hooks/post-checkout", ".git/info/attributes"):
        (project.path / trigger_path).unlink(missing_ok=True)

    if kill_point == "later file":
        project.write_file(".worktrees/a/z.txt", "la")  # simulates a partial write by git
        project.write_file(".worktrees/a/README.md", "Edited since\n")

    assert [stream.id for stream in list_incomplete_streams(project.get_scope().project)] == ["a"]
    assert project.read_json("stream", "list")[0]["problem"] == "half-made"
    stream = project.run_stream_new("A")
    assert (stream.path.name, stream.read_file("z.txt")) == ("a", "last\n")
    assert stream.run_git("status", "--porcelain") == " M README.md\n" * (kill_point == "later file")
    assert "locked" not in project.run_git("worktree", "list", "--porcelain")
    assert list_incomplete_streams(project.get_scope().project) == []


def test_interrupt_after_branch_creation_rolls_back(project):
    before = snapshot_stream_state(project)
    hook = '#!/bin/sh\nif [ "$1" = committed ]; then rm "$0"; kill -INT $(ps -o ppid= -p $PPID); fi\n'
    project.write_file(".git/hooks/reference-transaction", hook).chmod(0o755)
    result = subprocess.run(
        ["git-projects", "stream", "new", "a"],
        cwd=project.path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (result.returncode, snapshot_stream_state(project)) == (130, before)


def test_concurrent_creations_produce_distinct_streams(repo):
    processes = [
        subprocess.Popen(["git", "projects", "stream", "new", name], cwd=repo.path, stdout=subprocess.DEVNULL)
        for name in ["same"] * 6 + [f"other {index}" for index in range(6)]
    ]
    assert [process.wait() for process in processes] == [0] * 12
    rows = repo.read_json("stream", "list")
    assert len(rows) == 12
    for row in rows:
        assert (row["problem"], row["dirty"], row["branch"]) == (None, False, f"stream/{row['id']}")
        assert os.path.basename(row["path"]) == row["id"]
    assert repo.read_file(".git/info/exclude").count(".worktrees/") == 1


def test_adopt_registers_worktrees_and_tracks_moves(sandbox, project):
    project.run_git("worktree", "add", "-b", "feature/login", sandbox.root / "login")
    project.run_git("worktree", "add", "--detach", ".claude/worktrees/try")
    login = sandbox.create_directory("login")
    login.commit_file("login.py", "")
    login.write_file("draft", "")
    assert login.read_json("stream", "adopt")[0]["branch"] == "feature/login"
    assert [stream["id"] for stream in project.read_json("stream", "adopt")] == ["try"]
    assert project.read_json("stream", "adopt", "feature/login")[0]["id"] == "login"
    assert "main checkout" in project.run_expecting_error("stream", "adopt", ".")
    assert project.run_git("status", "--porcelain") == ""

    project.run_git("worktree", "move", login.path, sandbox.root / "moved")
    project.run_git("worktree", "add", "--detach", login.path)
    assert login.get_scope().id is None
    assert sandbox.create_directory("moved").get_scope().id == "login"
    rows = {row["id"]: (row["ahead"], row["dirty"]) for row in project.read_json("stream", "list")}
    assert rows == {"login": (1, True), "try": (0, False)}


def test_newline_in_worktree_path_adds_no_exclude_pattern(project):
    project.run_git("worktree", "add", "-b", "odd", "odd\nsrc")
    project.run_projects("stream", "adopt", "odd")
    project.write_file("src/new.py", "")
    assert project.run_git("status", "--porcelain") == "?? src/\n"


def test_copy_does_not_claim_worktrees_of_original(sandbox, project):
    auth = Directory(sandbox, add_stream(project, "auth").path)
    gitfile = auth.read_file(".git")
    copy = Directory(sandbox, shutil.copytree(project.path, sandbox.root / "copy", symlinks=True))

    assert copy.read_json("stream", "list")[0]["path"] is None
    assert "copied from" in copy.run_expecting_error("stream", "switch", "auth")
    assert copy.read_json("stream", "adopt") == []
    assert copy.run_stream_new("auth").path == copy.path / ".worktrees/auth-2"
    assert (copy / ".worktrees/auth").get_scope().id is None
    assert (auth.read_file(".git"), project.get_scope("auth").directory) == (gitfile, str(auth.path))
