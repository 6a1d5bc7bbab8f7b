"""Run real git and the installed command in an isolated environment."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

START_TIME = datetime(2027, 1, 4, 9, 0, tzinfo=UTC)
IS_LONG_RUN = os.environ.get("GIT_PROJECTS_TEST_LONG") == "1"
SCRIPTS_DIRECTORY = Path(sys.executable).parent
TOOLS_DIRECTORY = Path(os.environ.get("GIT_PROJECTS_TEST_TOOLS") or Path(__file__).parents[2] / ".tools")

GITCONFIG = """\
[user]
\tname = Test User
\temail = test@example.com
[init]
\tdefaultBranch = main
[gc]
\tauto = 0
[maintenance]
\tauto = false
[protocol "file"]
\tallow = always
"""


class Sandbox:
    """A temporary home, git config, data directory and clock that replace this process's environment."""

    def __init__(self, root, monkeypatch):
        self.root = root
        self.home = root / "home"
        self.store = self.home / "store"
        self.setenv = monkeypatch.setenv
        self.home.mkdir()
        (self.home / ".gitconfig").write_text(GITCONFIG)
        path = os.environ["PATH"]
        for name in list(os.environ):
            if not name.startswith("PYTEST_"):
                monkeypatch.delenv(name)
        for name, value in {
            "PATH": f"{SCRIPTS_DIRECTORY}{os.pathsep}{path}",
            "HOME": self.home,
            "GIT_PROJECTS_HOME": self.store,
            "GIT_CONFIG_NOSYSTEM": 1,
            "GIT_CEILING_DIRECTORIES": root.parent,
            "GIT_EDITOR": "true",
            "GIT_TERMINAL_PROMPT": 0,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.chdir(root)
        self.now = START_TIME
        self.advance_clock()

    def advance_clock(self, **duration):
        """Advance the clock of git and git-projects by `duration`. Each command advances it by one second."""
        self.now += timedelta(**duration)
        for name in ("GIT_PROJECTS_NOW", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            self.setenv(name, self.now.isoformat())

    def prepend_to_path(self, directory):
        self.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")

    def create_directory(self, name):
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return Directory(self, self.root / name)

    def create_repository(self, name, *init_options):
        """Create an unregistered repository with one commit."""
        directory = self.create_directory(name)
        directory.run_git("init", *init_options)
        directory.commit_file("README.md", "# Shop\n", "First commit")
        return directory


class Directory:
    """A working directory for commands. A command fails the test unless it exits with `code`."""

    def __init__(self, sandbox, path):
        self.sandbox = sandbox
        self.path = Path(path)

    def __truediv__(self, name):
        return Directory(self.sandbox, self.path / name)

    def run(self, *command, code=0, stdin="", env=None):
        """Run `command`. `code=None` accepts any exit code. An `env` value of None unsets the variable."""
        self.sandbox.advance_clock(seconds=1)
        environment = {**os.environ, **(env or {})}
        result = subprocess.run(
            [str(argument) for argument in command],
            cwd=self.path,
            env={name: str(value) for name, value in environment.items() if value is not None},
            input=stdin.encode(),
            capture_output=True,
            timeout=120,
        )
        result.stdout = result.stdout.decode(errors="surrogateescape")
        result.stderr = result.stderr.decode(errors="surrogateescape")
        failure_message = f"{command}\n{result.stdout}{result.stderr}"
        assert "Traceback (most recent call last)" not in result.stderr, failure_message
        assert code is None or result.returncode == code, failure_message
        return result

    def run_git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout

    def run_projects(self, *arguments, **options):
        return self.run("git", "projects", *arguments, **options)

    def read_json(self, *arguments, **options):
        return json.loads(self.run_projects(*arguments, "--json", **options).stdout)

    def run_expecting_error(self, *arguments, code=1, **options):
        """Run a `git projects` command that must fail, and return its stderr."""
        return self.run_projects(*arguments, code=code, **options).stderr

    def list_summaries(self, *options):
        """Return the summaries of the entries that `log` lists, newest first."""
        return [entry["summary"] for entry in self.read_json("log", *options)]

    def write_file(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read_file(self, name):
        return (self.path / name).read_bytes().decode()

    def commit_file(self, name, content, message=None, **options):
        """Write one file, commit it, and return the hash that HEAD then has."""
        self.write_file(name, content)
        self.run_git("add", "--", name)
        self.run_git("commit", "-m", message or f"Change {name}", **options)
        return self.get_head()

    def get_head(self):
        return self.run_git("rev-parse", "HEAD").strip()

    def run_stream_new(self, name, *options):
        """Create a stream through the CLI, and return its directory."""
        path = self.read_json("stream", "new", name, *options)["path"]
        return Directory(self.sandbox, path or self.path)

    def create_stream(self, name, **options):
        """Create a stream in this process, which is faster than the CLI, and return its directory."""
        from gitprojects.core.streams.create import create_stream

        stream = create_stream(self.get_scope().project, name, **options)
        return Directory(self.sandbox, stream.path or self.path)

    @property
    def store_directory(self):
        """The store directory of this repository's project."""
        return Directory(self.sandbox, self.sandbox.store / self.run_git("config", "projects.id").strip())

    def get_scope(self, stream=None):
        """Return this directory's `Scope`, for tests that call the core directly."""
        from gitprojects.core.model.project_lookup import find_project_by_path
        from gitprojects.core.model.scope import get_current_scope

        return get_current_scope(find_project_by_path(str(self.path)), stream)
