"""Importing an opencode-projects store."""

import shutil

import pytest

from gitprojects.core.model.stream import list_streams
from gitprojects.core.sessions.registry import list_sessions
from tests.support.opencode_logs import PROJECT_ID, STREAM_ID, OpenCodeStore, format_minute_timestamp
from tests.support.sandbox import Directory


@pytest.fixture
def repository(sandbox):
    """Return the repository that the opencode-projects store refers to."""
    repo = sandbox.create_repository("shop")
    repo.run_git("worktree", "add", "-b", "stream/add-auth", ".worktrees/add-auth")
    (repo / ".worktrees/add-auth").commit_file("auth.py", "")
    return repo


@pytest.fixture
def source_store(sandbox, repository):
    source_store = OpenCodeStore(sandbox, sandbox.home / ".local/share/opencode/project-logs")
    root, auth = str(repository.path), f"{PROJECT_ID}/streams/{STREAM_ID}"
    source_store.write_record("registry.json", projects={})
    source_store.write_record(
        f"{PROJECT_ID}/project.json", name="Shop", root=root, pinned=True, dir=f"{source_store.path}/{PROJECT_ID}"
    )
    for stream, name, mode, fields in (
        (STREAM_ID, "Add auth", "git-worktree", {"purpose": "Tokens", "pinned": True}),
        ("search--7b85", "Search", "pending-git-worktree", {}),
        ("spike--c844", "Spike", "git-worktree", {"status": "archived", "archivedAt": format_minute_timestamp(30)}),
        ("docs--a491", "Docs", "shared-workdir", {}),
    ):
        slug = stream.partition("--")[0]
        workspace = {"mode": mode, "path": root}
        if mode != "shared-workdir":
            workspace |= {"path": f"{root}/.worktrees/{slug}", "branch": f"stream/{slug}", "base": "main"}
        source_store.write_record(
            f"{PROJECT_ID}/streams/{stream}/stream.json", name=name, workspace=workspace, **fields
        )
    plan = source_store.write_plan(PROJECT_ID, "active", "2026-05-01-checkout", "Checkout")
    source_store.write_plan(PROJECT_ID, "archive", "2026-05-01-old", "Old")
    source_store.write_plan(auth, "active", "2026-05-01-plan", "認証")
    source_store.write_record(f"{PROJECT_ID}/plans/current.json", planID="2026-05-01-checkout", planPath=str(plan))
    source_store.write_record(
        f"{auth}/sessions.json",
        sessions={"ses_1": {"createdAt": format_minute_timestamp(1), "updatedAt": format_minute_timestamp(2)}},
    )
    source_store.append_entry(
        PROJECT_ID,
        1,
        "decision",
        f"Cents in {root}/src/money.py",
        reason="Rounding\n---\nlost 0.01",
        root=root,
        plan={"id": "2026-05-01-checkout", "path": str(plan)},
        files=[str(plan), f"{root}/src/money.py", "README.md", f"{sandbox.home}/notes.txt"],
    )
    source_store.append_entry(auth, 2, "start", "Created active plan: 認証")
    source_store.append_entry(auth, 3, "stuck", "no", blocker="Key", projectImpact=True)
    source_store.append_entry(auth, 5, "note", "Duplicate")
    source_store.append_entry(auth, 5, "note", "Duplicate")
    source_store.append_rollup(STREAM_ID, "Add auth", 3, "stuck", "no", blocker="Key")
    source_store.append_rollup("gone--0000", "Deleted", 6, "finish", "Over", result="Fine")
    source_store.write_record("notes--a4c3/project.json", name="notes", root=f"{sandbox.root}/notes", status="archived")
    source_store.append_entry("notes--a4c3", 7, "note", "No git")
    return source_store


def run_import(directory, *options):
    kinds = ("streams", "worktrees", "plans", "entries", "sessions")
    projects = directory.read_json("import", "opencode", *options)["projects"]
    return {project["name"]: [project[kind] for kind in kinds] for project in projects}


def test_import_copies_all_records_once(sandbox, repository, source_store):
    source_contents, expected = source_store.read_all_files(), {"Shop": [4, 1, 3, 7, 1], "notes": [0, 0, 0, 1, 0]}
    config = repository.read_file(".git/config")
    assert run_import(repository, "--dry-run") == expected
    assert not sandbox.store.exists() and repository.read_file(".git/config") == config

    assert run_import(repository) == expected

    streams = list_streams(repository.get_scope().project)
    assert {s.id: (s.status, s.workspace, s.pinned) for s in streams} == {
        "add-auth": ("active", "worktree", True),
        "search": ("active", "pending", False),
        "spike": ("archived", "worktree", False),
        "docs": ("active", "shared", False),
    }
    auth = repository / ".worktrees/add-auth"
    assert auth.list_summaries() == ["Duplicate", "Duplicate", "no", "Created active plan: 認証"]
    finish, stuck, decision = repository.read_json("log")
    assert (finish["stream"], finish["summary"], finish["result"]) == ("deleted", "Over", "Fine")
    assert stuck["rollup_of"] == auth.read_json("log", "--type", "stuck")[0]["id"]
    assert {key: decision[key] for key in ("time", "summary", "reason", "plan", "files")} == {
        "time": format_minute_timestamp(1),
        "summary": "Cents in src/money.py",
        "reason": "Rounding\n---\nlost 0.01",
        "plan": "2026-05-01-checkout",
        "files": ["src/money.py", "README.md", "notes.txt"],
    }
    plans = [(p["title"], p["status"], p["current"]) for p in repository.read_json("plan", "list", "--all")]
    assert plans == [("Checkout", "active", True), ("Old", "archived", False)]
    assert repository.store_directory.read_file("plans/active/2026-05-01-checkout.md").endswith(
        "---\n## Goal\n\nOne page.\n"
    )
    sessions = list_sessions(auth.get_scope())
    assert [(s.id, s.host, s.stream) for s in sessions] == [("ses_1", "opencode", "add-auth")]
    assert repository.get_scope().project.pinned

    shared_texts = [path.read_text() for path in sandbox.store.rglob("*.md")]
    assert not [text for text in shared_texts if str(sandbox.root) in text or "dev-shop" in text]
    assert {hook["state"] for hook in repository.read_json("hooks", "status")} == {"missing"}
    assert repository.run_git("status", "--porcelain") == ""
    assert source_store.read_all_files() == source_contents
    assert repository.run_projects("import", "opencode").stderr.endswith("Nothing is new\n")


def test_imported_plan_keeps_timestamps_after_index_deletion(repository, source_store):
    repository.run_projects("import", "opencode")
    plans = repository.read_json("plan", "list", "--all")
    shutil.rmtree(repository.store_directory.path / "cache")
    assert repository.read_json("plan", "list", "--all") == plans


def test_reimport_adds_new_records_and_preserves_local_changes(repository, source_store):
    repository.run_projects("import", "opencode")
    repository.run_projects("log", "remove", repository.read_json("log", "--type", "decision")[0]["id"], "--yes")
    repository.get_scope().project.update({"pinned": None, "name": "Mine", "current_plan": None})
    shutil.rmtree(repository.store_directory.path / "streams/search")
    (repository.store_directory.path / "plans/archive/2026-05-01-old.md").unlink()
    source_store.append_entry(f"{PROJECT_ID}/streams/{STREAM_ID}", 20, "mistake", "Leak", lesson="Redact")
    source_store.append_rollup(STREAM_ID, "Add auth", 20, "mistake", "Leak", lesson="Redact")

    assert run_import(repository) == {"Mine": [0, 0, 0, 2, 0], "notes": [0, 0, 0, 0, 0]}
    assert [entry["summary"] for entry in repository.read_json("log")] == ["Leak", "Over", "no"]
    assert not repository.get_scope().project.pinned and not repository.get_scope().current_plan_id


def test_import_merges_into_existing_project(sandbox, repository, source_store):
    repository.run_projects("init", "--name", "mine", "--no-hooks")
    repository.run_projects("stream", "adopt", ".worktrees/add-auth", "--name", "Login")
    repository.run_projects("stream", "new", "Docs", "--shared")
    repository.store_directory.write_file("plans/active/2026-05-01-checkout.md", "# My own\n")

    assert run_import(repository)["mine"] == [4, 0, 3, 7, 1]

    ids = {stream.id for stream in list_streams(repository.get_scope().project)}
    assert ids == {"login", "search", "spike", "docs", "docs-2"}
    assert len(repository.read_json("log", "--stream", "login")) == 4
    assert repository.store_directory.read_file("plans/active/2026-05-01-checkout.md") == "# My own\n"
    assert repository.read_json("log", "--type", "decision")[0]["plan"] == "2026-05-01-checkout-2"
    assert run_import(repository)["mine"] == [0, 0, 0, 0, 0]


def test_import_retains_project_with_missing_directory(sandbox, repository, source_store):
    outside = Directory(sandbox, sandbox.root)
    repository.path.rename(sandbox.root / "moved")

    assert f"{repository.path} (missing)" in outside.run_projects("import", "opencode", source_store.path).stdout
    assert len(outside.read_json("--project", "shop", "log")) == 3
    assert outside.read_json("--project", "notes", "log")[0]["summary"] == "No git"

    (sandbox.root / "moved").rename(repository.path)
    assert run_import(outside)["Shop"] == [0, 1, 0, 0, 0]
    assert len((repository / ".worktrees/add-auth").read_json("log")) == 4
    assert len(list(sandbox.store.glob("*/project.md"))) == 2


def test_import_reports_corrupt_record_locations_and_continues(repository, source_store):
    for line in (b'{"v":1,"time":', b"[1]", b'{"summary":"x","time":"soon"}', b"\xff", b"[" * 10**5, b"x" * 3 * 10**6):
        source_store.append_line(PROJECT_ID, line)
    source_store.append_entry(PROJECT_ID, 40, ["odd"], "After the corrupt lines", files=5, plan=7, mood="calm")
    source_store.append_entry(PROJECT_ID, 41, "note", "From the future", v=2)
    source_store.write_file(f"{PROJECT_ID}/streams/search--7b85/stream.json", "{\n\nnope")
    source_store.write_record(f"{PROJECT_ID}/sessions.json", sessions={"../x": {}})

    result = repository.run_projects("import", "opencode")

    locations = [
        line.split(": ")[1].removeprefix(f"{source_store.path}/{PROJECT_ID}/")
        for line in result.stderr.splitlines()
        if line.startswith("warning")
    ]
    assert locations == ["streams/search--7b85/stream.json:3", "sessions.json"] + [
        f"worklog.jsonl:{line_number}" for line_number in (4, 5, 6, 7, 8, 9, 11)
    ]
    newest_entry = repository.read_json("log")[0]
    assert (newest_entry["type"], newest_entry["body"]) == ("note", 'type: ["odd"]\nmood: "calm"')
    assert "no opencode-projects store" in repository.run_expecting_error("import", "opencode", repository.path)
