"""The `demo` command, which runs a scripted session through a real shell and real git."""

import os
import sys
lazy import shlex
lazy import subprocess
lazy import tempfile

import click

from gitprojects import posix
from gitprojects.errors import ProjectsError
from gitprojects.files import replace_file
from gitprojects.i18n import _
from gitprojects.ui.command import SECTION_START, Command
from gitprojects.ui.output import print_lines, style_text

_DEMO_FILES = frozendict(
    {
        "home/.gitconfig": "[user]\nname = Demo\nemail = demo@example.com\n",
        "shop/auth.py": "def log_in(): ...\n",
        "shop/tasks.md": (
            "## 3. Tokens\n\n"
            "- [x] 3.1 Issue tokens at login\n"
            "- [ ] 3.2 Implement token refresh\n"
            "- [ ] 3.3 Revoke tokens at logout\n"
        ),
    }
)
_SETUP_COMMAND = "git init -q -b main && git add -A && git commit -qm 'Open the shop'"
_DEMO_STEPS = frozendict(
    {
        "A repository with a tasks.md becomes a project.": ["git projects init"],
        "A stream is a worktree and a branch, with its own worklog and plans.": [
            'git projects stream new "Add auth"',
            'cd "$(git projects stream path add-auth)"',
        ],
        "A Task: line ticks the box inside that same commit, and leaves the tree clean.": [
            "echo 'def refresh(): ...' >> auth.py",
            'git commit -am "Refresh tokens" -m "Task: 3.2"',
            "git grep -h 3.2 HEAD -- tasks.md",
            "git status --short --branch",
        ],
        "Commits and tasks log themselves. You add what git cannot know.": [
            'git projects log add decision "Use JWT" --reason "No server state"',
            "git projects log",
        ],
        "Come back any time and ask where you are.": ["git projects status"],
    }
)


@click.command("demo", cls=Command, help_section=SECTION_START, scoped=False, examples=["demo"])
def run_demo_command() -> None:
    """Demonstrate the workflow in a temporary repository.

    Every command shown is really run. Your repositories, git config and store are not touched.
    """
    # The last commit's catch-up may still be running while the directory is removed.
    with tempfile.TemporaryDirectory(prefix="projects-demo-", ignore_cleanup_errors=True) as root:
        launcher = f'#!/bin/sh\nexec {shlex.join(posix.get_self_command())} "$@"\n'
        for name, content in {**_DEMO_FILES, "bin/git-projects": launcher}.items():
            os.makedirs(os.path.dirname(f"{root}/{name}"), exist_ok=True)
            mode = 0o755 if name.startswith("bin/") else 0o644
            replace_file(f"{root}/{name}", content.encode(), mode=mode)
        sys.stdout.flush()
        process = subprocess.run(
            ["sh", "-ec", _build_script()],
            cwd=f"{root}/shop",
            env=_build_isolated_environment(root),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
        )
    if process.returncode:
        raise ProjectsError(_("the demo stopped at the command above"), hint=_("it needs git 2.39 or later"))
    print_lines("", "That ran in a temporary directory, now deleted. Begin with 'git projects init'.")


def _build_script() -> str:
    lines = [_SETUP_COMMAND]
    for comment, commands in _DEMO_STEPS.items():
        lines.append(_build_print_command(("\n" if len(lines) > 1 else "") + style_text(f"# {comment}", dim=True)))
        for command in commands:
            lines += [_build_print_command(style_text(f"$ {command}", "cyan", bold=True)), command]
    return "\n".join(lines)


def _build_print_command(text: str) -> str:
    return f"printf '%s\\n' {shlex.quote(text)}"


def _build_isolated_environment(root: str) -> dict[str, str]:
    inherited_names = ("LANG", "LC_ALL", "LC_MESSAGES", "TERM", "NO_COLOR", "COLUMNS", "TZ")
    return {
        **{name: os.environ[name] for name in inherited_names if name in os.environ},
        "PATH": os.pathsep.join([f"{root}/bin", *os.get_exec_path()]),
        "HOME": f"{root}/home",
        "GIT_PROJECTS_HOME": f"{root}/store",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_PAGER": "cat",
    }
