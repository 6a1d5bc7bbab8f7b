"""Third-party programs that some tests run. `python -m tests.tools` installs them in .tools/.

A test whose program is missing is skipped, unless GIT_PROJECTS_TEST_ALL=1 makes that a failure.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.sandbox import TOOLS_DIRECTORY

SOURCE_ROOT = Path(__file__).parents[1]
NPM_PROJECT = SOURCE_ROOT / "tests/npm"
OLDEST_GIT_VERSION = "2.39"

_TOOL_PATHS = {
    "new-git": "conda/bin/git",
    "jj": "conda/bin/jj",
    "husky": "npm/node_modules/.bin/husky",
    "openspec": "npm/node_modules/.bin/openspec",
    "lefthook": "python/bin/lefthook",
    "pre-commit": "python/bin/pre-commit",
    "pipx": "python/bin/pipx",
    "uv": "python/bin/uv",
}
_PATH = os.environ["PATH"]
_ARE_TOOLS_REQUIRED = os.environ.get("GIT_PROJECTS_TEST_ALL") == "1"


def skip_or_fail(reason):
    """Skip the test, or fail it under GIT_PROJECTS_TEST_ALL=1."""
    (pytest.fail if _ARE_TOOLS_REQUIRED else pytest.skip)(reason)


def require_tool(name):
    """Return the path of `name` in .tools/ or on the system PATH. Call `skip_or_fail` if it is missing."""
    path = shutil.which(TOOLS_DIRECTORY / _TOOL_PATHS[name] if name in _TOOL_PATHS else name, path=_PATH)
    if not path:
        skip_or_fail(f"{name} is not installed")
    return str(path)


def _run_command(*command):
    subprocess.run([str(argument) for argument in command], check=True, stdin=subprocess.DEVNULL)


def add_tool_to_path(sandbox, name):
    """Put the tool `name` first on PATH, without the other programs in its directory."""
    path = require_tool(name)
    directory = sandbox.create_directory(f"bin-{name}").path
    (directory / os.path.basename(path)).symlink_to(path)
    sandbox.prepend_to_path(directory)


def install_from_pypi(directory, *packages):
    _run_command(sys.executable, "-m", "venv", directory)
    _run_command(directory / "bin/pip", "install", "--quiet", *packages)


def install_from_npm(directory, *packages):
    _run_command("npm", "install", "--prefix", directory, "--silent", "--ignore-scripts", *packages)


def install_from_conda(directory, *packages):
    _run_command("micromamba", "create", "--quiet", "--yes", "-p", directory, "-c", "conda-forge", *packages)


def install_pinned_python_tools():
    group = f"{SOURCE_ROOT / 'pyproject.toml'}:tools"
    constraints = SOURCE_ROOT / "constraints.txt"
    options = ["--constraint", constraints, "--build-constraint", constraints]
    install_from_pypi(TOOLS_DIRECTORY / "python", *options, "--group", group)


def install_pinned_npm_tools():
    shutil.copytree(NPM_PROJECT, TOOLS_DIRECTORY / "npm", dirs_exist_ok=True)
    # With --engine-strict, a Node.js older than `engines` in package.json is an error.
    options = ["--engine-strict", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    _run_command("npm", "ci", "--prefix", TOOLS_DIRECTORY / "npm", *options)


def install_conda_tools():
    """Install the newest git and jj, and the oldest supported git unless the system has it."""
    install_from_conda(TOOLS_DIRECTORY / "conda", "git>=2.54", "jujutsu")
    system_version = subprocess.check_output(["git", "--version"], text=True).split()[2]
    if not system_version.startswith(f"{OLDEST_GIT_VERSION}."):
        install_from_conda(TOOLS_DIRECTORY / "oldest-git/prefix", f"git={OLDEST_GIT_VERSION}")
        # Only git goes on PATH, not the programs that it depends on.
        link = TOOLS_DIRECTORY / "oldest-git/git"
        link.unlink(missing_ok=True)
        link.symlink_to("prefix/bin/git")


def main():
    jobs = [install_pinned_python_tools, install_pinned_npm_tools]
    if shutil.which("micromamba"):
        jobs.append(install_conda_tools)
    else:
        print("micromamba is missing, so the newest git and jj are not installed", file=sys.stderr)
    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(job) for job in jobs]:
            job.result()


if __name__ == "__main__":
    main()
