"""Release 0.2.0, with hooks, hosts and streams set up, is replaced in place by this checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
from io import BytesIO
from pathlib import Path

import pytest

from tests.support.replay import ClaudeSender
from tests.tools import SOURCE_ROOT, skip_or_fail

RELEASE_COMMIT = "3cb5cb3"
HOSTS = ("claude", "codex", "opencode")
USER_FILES = {
    ".claude/settings.json": '{"statusLine": {"type": "command", "command": "echo mine"}}\n',
    ".codex/config.toml": '# mine\nmodel = "x"\n',
    ".config/opencode/opencode.jsonc": '{ /* mine */ "mcp": {} }\n',
}
USER_HOOK = "#!/bin/sh\necho mine >>.git/user-hook.log\n"


def extract_release(destination):
    result = subprocess.run(["git", "-C", SOURCE_ROOT, "archive", RELEASE_COMMIT], capture_output=True)
    if result.returncode:
        skip_or_fail(f"commit {RELEASE_COMMIT} is not in this checkout's history")
    with tarfile.open(fileobj=BytesIO(result.stdout)) as archive:
        archive.extractall(destination, filter="data")


def install_package(source, environment):
    """Install the files of `source`'s wheel, with this process's dependencies and no network."""
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))
    dependency_paths = [path for path in sys.path if path.endswith("-packages")]
    (site_packages / "dependencies.pth").write_text("\n".join(dependency_paths) + "\n")
    shutil.rmtree(site_packages / "gitprojects", ignore_errors=True)
    shutil.copytree(source / "gitprojects", site_packages / "gitprojects")
    shutil.copytree(source / "man", environment / "share/man/man1", dirs_exist_ok=True)
    scripts = tomllib.loads((source / "pyproject.toml").read_text())["project"]["scripts"]
    module, function = scripts["git-projects"].split(":")
    script = environment / "bin/git-projects"
    script.write_text(f"#!{environment}/bin/python\nfrom {module} import {function}\nraise SystemExit({function}())\n")
    script.chmod(0o755)


def read_host_files(home):
    return {
        str(path.relative_to(home.path)): path.read_text()
        for pattern in (".claude.json", ".claude/**/*", ".codex/**/*", ".config/**/*")
        for path in home.path.glob(pattern)
        if path.is_file()
    }


def send_event(home, host, event):
    """Run the command that Claude Code's settings contain for `event`."""
    (group,) = json.loads(home.read_file(".claude/settings.json"))["hooks"][event]
    payload = json.dumps(host.build_payload(event))
    return host.directory.run("sh", "-c", group["hooks"][0]["command"], stdin=payload).stdout


@pytest.fixture
def environment(sandbox):
    """A virtual environment that contains release 0.2.0 and is first on PATH."""
    extract_release(sandbox.root / "release")
    directory = sandbox.root / "venv"
    venv.create(directory, symlinks=True)
    install_package(sandbox.root / "release", directory)
    sandbox.prepend_to_path(directory / "bin")
    return directory


def test_installation_of_0_2_0_works_after_upgrade(sandbox, environment):
    home, repository = sandbox.create_directory("home"), sandbox.create_repository("shop")
    repository.commit_file(".gitignore", ".env\n")
    repository.commit_file("tasks.md", "- [ ] 1.1 Issue\n- [ ] 1.2 Refresh\n")
    repository.write_file(".git/hooks/post-merge", USER_HOOK).chmod(0o755)
    original_hooks = sorted(os.listdir(repository.path / ".git/hooks"))
    for name, text in USER_FILES.items():
        home.write_file(name, text)
    assert "--resolves" not in repository.run_projects("log", "add", "-h").stdout  # 0.2.0 is running
    repository.run_projects("init")
    for host_name in HOSTS:
        home.run_projects("agent", "install", host_name)
    worktree = repository.run_stream_new("auth", "--tasks", "tasks.md")
    worktree.run_projects("plan", "create", "Tokens", "--select", "-F", "-", stdin="First\n")
    worktree.run_projects("plan", "update", "-F", "-", "--reason", "Simpler", stdin="Second\n")
    worktree.commit_file("issue.py", "", "Issue tokens\n\nTask: 1.1")
    blocker = worktree.read_json("log", "add", "stuck", "No key", "--blocker", "Key is missing")
    archived_worktree = repository.run_stream_new("spike")
    archived_worktree.write_file(".env", "KEY=kept\n")
    repository.run_projects("stream", "archive", "spike")
    repository.run_stream_new("later", "--pending")
    host = ClaudeSender(worktree)
    send_event(home, host, "SessionStart")
    old_entries = {entry["id"]: entry for entry in repository.read_json("log", "--all")}

    install_package(SOURCE_ROOT, environment)

    # Git and the host call the new release before any command can renew their scripts.
    worktree.commit_file("refresh.py", "", "Refresh tokens\n\nTask: 1.2")
    assert worktree.run_git("show", "HEAD:tasks.md") == "- [x] 1.1 Issue\n- [x] 1.2 Refresh\n"
    assert "Tokens" in send_event(home, ClaudeSender(worktree, "claude-2"), "SessionStart")
    status_command = json.loads(home.read_file(".claude/settings.json"))["statusLine"]["command"]
    payload = json.dumps(host.build_payload("Status"))
    user_line, line = worktree.run("sh", "-c", status_command, stdin=payload).stdout.splitlines()
    assert user_line == "mine" and "2/2" in line
    for launcher in (".codex/git-projects/run", ".config/opencode/git-projects/run"):
        assert "2/2" in worktree.run(home.path / launcher, "line").stdout

    assert {hook["state"] for hook in repository.read_json("hooks", "status")} == {"active"}
    assert "No problems found" in repository.run_projects("doctor").stdout
    entries = {entry["id"]: entry for entry in repository.read_json("log", "--all")}
    for entry_id, old_entry in old_entries.items():
        assert old_entry.items() <= entries[entry_id].items()
    assert worktree.list_summaries("--type", "commit") == ["Refresh tokens", "Issue tokens"]
    assert [entry["id"] for entry in worktree.read_json("log", "--open")] == [blocker["id"]]
    assert worktree.read_json("plan", "show")["body"] == "Second\n"
    assert "First" in worktree.run_projects("plan", "history", "--show", "1").stdout
    assert {session["id"] for session in worktree.read_json("session", "list")} == {"claude-1", "claude-2"}

    repository.run_projects("stream", "restore", "spike")
    assert archived_worktree.read_file(".env") == "KEY=kept\n"
    repository.run_projects("stream", "switch", "later")
    assert (repository.path / ".worktrees/later/tasks.md").exists()
    repository.run_projects("stream", "merge", "auth", "--end-sessions", "--yes")
    assert (repository.path / "refresh.py").exists() and not worktree.path.exists()
    assert "No problems found" in repository.run_projects("doctor").stdout

    for host_name in HOSTS:
        home.run_projects("agent", "uninstall", host_name)
    assert read_host_files(home) == USER_FILES
    repository.run_projects("hooks", "uninstall")
    assert sorted(os.listdir(repository.path / ".git/hooks")) == original_hooks
    assert repository.read_file(".git/hooks/post-merge") == USER_HOOK
    assert "hook." not in repository.run_git("config", "--local", "--list")
