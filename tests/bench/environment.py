"""Install the wheel and the peer tools, and run them in an isolated environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.sandbox import GITCONFIG, TOOLS_DIRECTORY
from tests.tools import install_from_npm, install_from_pypi

SOURCE_ROOT = Path(__file__).parents[2]
PEERS_DIRECTORY = TOOLS_DIRECTORY / "peers"


class BenchEnvironment:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.python = root / "venv/bin/python"
        bin_directories = [
            self.python.parent,
            PEERS_DIRECTORY / "npm/node_modules/.bin",
            PEERS_DIRECTORY / "python/bin",
        ]
        self.env = {
            "PATH": os.pathsep.join([*map(str, bin_directories), os.environ["PATH"]]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "OPENSPEC_TELEMETRY": "0",
            "DO_NOT_TRACK": "1",
        }

    def install(self):
        self.home.mkdir()
        (self.home / ".gitconfig").write_text(GITCONFIG)
        wheels = self.root / "wheels"
        build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", wheels]
        subprocess.run(build_command, cwd=SOURCE_ROOT, check=True, capture_output=True)
        install_from_pypi(self.root / "venv", *wheels.glob("*.whl"))
        if not (PEERS_DIRECTORY / "python/bin/autowt").exists():
            install_from_npm(PEERS_DIRECTORY / "npm", "@fission-ai/openspec", "backlog.md")
            install_from_pypi(PEERS_DIRECTORY / "python", "autowt", "lefthook", "pre-commit")
        # autowt has no switch for its update check, but skips it if the last one was recent.
        for data_directory in (".local/share", "Library/Application Support"):
            (self.home / data_directory / "autowt").mkdir(parents=True)
            version_check = json.dumps({"last_check_time": "2999-01-01T00:00:00"})
            (self.home / data_directory / "autowt/version_check.json").write_text(version_check)

    def run(self, directory, *command, stdin=""):
        argv = [str(argument) for argument in command]
        result = subprocess.run(argv, cwd=directory, env=self.env, input=stdin, capture_output=True, text=True)
        if result.returncode:
            raise SystemExit(f"{argv} failed in {directory}:\n{result.stdout}{result.stderr}")
        return result.stdout

    def run_projects(self, directory, *arguments, **options):
        return self.run(directory, "git", "projects", *arguments, **options)

    def find_lefthook_binary(self):
        """Return the native binary. The package's Python launcher would inflate lefthook's time."""
        return next(PEERS_DIRECTORY.glob("python/lib/*/site-packages/lefthook/bin/*/lefthook"))

    def format_versions(self):
        commands = ["git", self.python, "openspec", "backlog", "autowt", "pre-commit"]
        outputs = {Path(name).name: self.run(self.root, name, "--version") for name in commands}
        outputs["lefthook"] = self.run(self.root, self.find_lefthook_binary(), "version")
        return ", ".join(f"{name} {text.split()[-1]}" for name, text in outputs.items())
