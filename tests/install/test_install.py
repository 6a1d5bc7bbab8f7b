"""Install with pipx and uv. GIT_PROJECTS_TEST_PYTHON selects another Python, such as the newest."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sandbox import SCRIPTS_DIRECTORY
from tests.tools import require_tool

SOURCE_ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("GIT_PROJECTS_TEST_PYTHON") or os.path.realpath(sys.executable)
# The variables that configure access to the package index.
PACKAGE_INDEX_ENV = {
    k: v for k, v in os.environ.items() if k.startswith(("PIP_", "UV_", "SSL_")) or "PROXY" in k.upper()
}


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory]
    subprocess.run(build_command, cwd=SOURCE_ROOT, check=True)
    return next(directory.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pipx", "uv"])
def test_reinstall_preserves_hooks_and_agent_setup(sandbox, repo, wheel, installer, source):
    program = [require_tool(installer), *(["tool"] if installer == "uv" else [])]
    package = wheel if source == "wheel" else f"git+file://{SOURCE_ROOT}"
    system_paths = [path for path in os.environ["PATH"].split(os.pathsep) if path != str(SCRIPTS_DIRECTORY)]
    sandbox.setenv("PATH", os.pathsep.join([str(sandbox.home / ".local/bin"), *system_paths]))
    non_repository = sandbox.create_directory("outside")
    non_repository.run(*program, "install", "--python", PYTHON, package, env=PACKAGE_INDEX_ENV)

    assert "2/3" in non_repository.run_projects("demo").stdout
    assert non_repository.run_projects("board", "--demo", "--once").stdout.strip()
    repo.commit_file("tasks.md", "- [ ] 1 One\n- [ ] 2 Two\n")
    repo.run_projects("init")
    repo.run_projects("doctor", "--fix")
    assert "stream is a worktree" in " ".join(repo.run_projects("--help").stdout.split())
    repo.run_projects("agent", "install", "claude")

    non_repository.run(*program, "uninstall", "gitprojects", env=PACKAGE_INDEX_ENV)
    repo.commit_file("a", "", "While it is gone\n\nTask: 1")
    non_repository.run(*program, "install", "--python", PYTHON, package, env=PACKAGE_INDEX_ENV)

    repo.commit_file("b", "", "It is back\n\nTask: 2", env={"PATH": os.pathsep.join(system_paths)})
    assert repo.run_git("show", "HEAD:tasks.md") == "- [ ] 1 One\n- [x] 2 Two\n"
    assert len(repo.read_json("log", "--type", "commit")) == 2
    settings = json.loads((sandbox.home / ".claude/settings.json").read_text())
    hook = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    event = {"session_id": "s", "cwd": str(repo.path), "hook_event_name": "SessionStart"}
    assert "It is back" in repo.run("sh", "-c", hook, stdin=json.dumps(event)).stdout

    # An upgrade that changes the hooks. uv links files from its cache, so this one is replaced.
    (template,) = sandbox.home.glob(".local/**/site-packages/gitprojects/hooks/git-hook.sh")
    upgraded_text = f"{template.read_text()}# newer\n"
    template.unlink()
    template.write_text(upgraded_text)
    repo.run_projects("status")
    assert repo.read_file(".git/projects/hook").endswith("# newer\n")
    repo.run_projects("doctor")
