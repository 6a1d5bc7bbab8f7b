"""`python -m tests.released_store` saves a store of the current format in tests/fixtures/."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from gitprojects.store.store import STORE_FORMAT
from tests.support.sandbox import Sandbox

FIXTURES = Path(__file__).parent / "fixtures"
READ_COMMANDS = [
    "log --all",
    "log",
    "stream list --all",
    "plan list --all --stream add-auth",
    "plan show Tokens --stream add-auth",
    "plan history Tokens --stream add-auth",
    "task list --stream add-auth",
    "session list --stream docs",
    "search 認証",
]
# These depend on the store's path or on the current time.
UNSTABLE_KEYS = ("path", "folder", "updated", "score", "state")


def collect_outputs(project):
    def drop_unstable_keys(value):
        if isinstance(value, dict):
            return {key: drop_unstable_keys(item) for key, item in value.items() if key not in UNSTABLE_KEYS}
        return [drop_unstable_keys(item) for item in value] if isinstance(value, list) else value

    return {command: drop_unstable_keys(project.read_json(*command.split())) for command in READ_COMMANDS}


def populate_store(sandbox):
    project = sandbox.create_repository("shop")
    project.commit_file("tasks.md", "- [ ] 1.1 Issue\n- [ ] 1.2 Refresh\n- [ ] 1.3 Revoke\n")
    project.commit_file(".gitignore", ".env\n")
    project.run_projects("init", "--no-hooks")
    auth = project.run_stream_new("Add auth", "--purpose", "Log in", "--tasks", "tasks.md")
    auth.run_projects("plan", "create", "Tokens", "--select", "-F", "-", stdin="First\n")
    auth.run_projects("plan", "update", "-F", "-", "--reason", "Simpler", stdin="Second\n")
    auth.run_projects("plan", "create", "Cookies", "-F", "-", stdin="No\n")
    auth.run_projects("plan", "archive", "Cookies", "--result", "Dropped")
    auth.run_projects("log", "add", "decision", "認証: no", "--reason", "a\n---\nb", "--body", " 3.10")
    auth.run_projects("log", "add", "mistake", "Logged a token", "--lesson", "Redact")
    auth.run_projects("task", "done", "1.1")
    auth.run_git("commit", "-am", "Issue tokens")
    auth.run_projects("task", "start", "1.3")
    auth.run_git("commit", "--amend", "-m", "Issue tokens at login")
    project.run_projects("log", "remove", project.read_json("log", "add", "note", "secret")["id"], "--yes")
    project.run_stream_new("Later", "--pending")
    project.run_stream_new("Docs", "--shared")
    event = {"session_id": "s1", "cwd": str(project.path), "hook_event_name": "SessionStart"}
    project.run_projects("agent", "hook", "claude", stdin=json.dumps(event), env={"GIT_PROJECTS_STREAM": "docs"})
    project.run_stream_new("Spike").write_file(".env", "KEY=kept\n")
    project.run_projects("stream", "archive", "spike")
    project.run_projects("stream", "pin", "docs")
    project.run_git("init", "--bare", sandbox.root / "remote.git")
    project.run_projects("sync", sandbox.root / "remote.git", "--yes")
    auth.run_projects("plan", "update", "-F", "-", "--reason", "Not synced yet", stdin="Third\n")
    return project


def main():
    archive_path = FIXTURES / f"format-{STORE_FORMAT}.tar.gz"
    root = Path("/tmp/released-store")  # the store records this path, so it is a neutral one
    root.mkdir()
    try:
        with pytest.MonkeyPatch.context() as patch, tarfile.open(archive_path, "x:gz") as archive:
            project = populate_store(Sandbox(root, patch))
            for sample_hook in (project.path / ".git/hooks").iterdir():
                sample_hook.unlink()
            for name in ("shop", "home/store"):
                archive.add(root / name, name)
            expected = json.dumps(collect_outputs(project), indent=1, ensure_ascii=False)
            (FIXTURES / f"format-{STORE_FORMAT}.json").write_text(f"{expected}\n")
    finally:
        shutil.rmtree(root)


if __name__ == "__main__":
    main()
