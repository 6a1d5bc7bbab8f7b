"""Stream switching, the picker and completion in real shells, and man page lookup."""

import os
import time

import pytest

from gitprojects.cli.picker import find_fuzzy_matches
from gitprojects.core.doctor.manpage import can_find_manual, link_manual
from gitprojects.core.streams.create import create_stream
from tests.tools import require_tool

SHELLS = ["bash", "zsh", "fish"]
INIT_COMMANDS = {
    "bash": 'eval "$(git projects shell-init bash)"',
    "zsh": 'eval "$(git projects shell-init zsh)"',
    "fish": "git projects shell-init fish | source",
}
USER_GIT_FUNCTIONS = {
    "bash": 'git() { echo "$1" >>"$HOME/calls"; command git "$@"; }',
    "zsh": 'git() { echo "$1" >>"$HOME/calls"; command git "$@"; }',
    "fish": "function git; echo $argv[1] >>$HOME/calls; command git $argv; end",
}
INTERACTIVE_OPTIONS = {"bash": "--norc", "zsh": "-f", "fish": "--private -C 'set fish_autosuggestion_enabled 0'"}
COMPLETION_COMMANDS = {
    "bash": "source /usr/share/bash-completion/bash_completion",
    "zsh": "autoload -U compinit; compinit -u -D",
    "fish": "true",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_new_and_switch_affect_only_current_shell(sandbox, shell):
    project = sandbox.create_repository("my $(touch x) 'shop'")
    project.run_projects("init", "--no-hooks")
    print_location = 'echo "at $PWD [$GIT_PROJECTS_STREAM]"'
    script = [
        USER_GIT_FUNCTIONS[shell],
        INIT_COMMANDS[shell],
        INIT_COMMANDS[shell],
        *("git projects stream new auth", print_location),
        *("git -c color.ui=never projects stream new docs --shared", print_location),
        "git projects stream switch auth -- sh -c 'echo \"ran $GIT_PROJECTS_SHELL_FILE.\"'",
        *("git projects stream switch -", print_location),
        *("git projects stream switch nothing || echo failed", print_location),
        *("git projects stream switch main", print_location),
        *("cd /", "git projects stream switch -", print_location),
        *("cd .worktrees/auth", "git projects stream archive >/dev/null", print_location),
        "git branch --show-current",
    ]
    lines = project.run(require_tool(shell), "-c", "\n".join(script)).stdout.splitlines()

    docs_location = f"at {project.path} [{project.store_directory.path.name}/docs]"
    assert [line for line in lines if not line.startswith(("Created", "Its"))] == [
        f"at {project.path}/.worktrees/auth []",
        docs_location,
        "ran .",
        docs_location,
        "failed",
        docs_location,
        f"at {project.path} []",
        docs_location,
        docs_location,
        "main",
    ]
    assert (sandbox.home / "calls").read_text().split()[-2:] == ["projects", "branch"]
    assert project.get_scope().stream is None
    assert project.run_git("status", "--porcelain") == ""


class Terminal:
    """A shell in a dedicated tmux server."""

    def __init__(self, directory):
        self.directory = directory

    def run_tmux(self, *arguments, **options):
        return self.directory.run(require_tool("tmux"), "-S", ".git/tmux", *arguments, **options).stdout

    def send_text(self, text, *keys):
        self.run_tmux("send-keys", "-l", text, *([";", "send-keys", *keys] if keys else []))

    def wait_for_text(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self.run_tmux("capture-pane", "-p", "-J")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)


@pytest.fixture
def terminal(repo):
    repo.run_projects("init", "--no-hooks")
    terminal = Terminal(repo)
    yield terminal
    terminal.run_tmux("kill-server", code=None)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completion_and_picker_work_in_each_shell(sandbox, repo, terminal, shell):
    repo.write_file("tasks.md", "- [ ] 41.7 Index titles\n")
    repo.run_projects("plan", "create", "Rollout", "-F", "-", stdin="Slowly")
    for name in ("Add auth", "Search"):
        create_stream(repo.get_scope().project, name)
    # Without these directories, fish starts parsing every man page in the background.
    (sandbox.home / ".local/share/fish/generated_completions").mkdir(parents=True)
    (sandbox.home / ".cache/fish/generated_completions").mkdir(parents=True)
    terminal.run_tmux("new-session", "-d", "-x", "200", f"{require_tool(shell)} {INTERACTIVE_OPTIONS[shell]}")
    terminal.send_text(f"{COMPLETION_COMMANDS[shell]}; {INIT_COMMANDS[shell]}; expr 600 + 54", "Enter")
    terminal.wait_for_text("654")

    plan = repo.read_json("plan", "list")[0]["id"]
    for prefix, expected in [
        ("git projects stre", "git projects stream"),
        ("git projects stream switch ad", "git projects stream switch add-auth"),
        ("git projects plan show 20", f"git projects plan show {plan}"),
        ("git projects task done 4", "git projects task done 41.7"),
    ]:
        terminal.send_text(prefix, "Tab")
        terminal.wait_for_text(expected)
        terminal.run_tmux("send-keys", "C-u")

    terminal.send_text("git projects stream switch && git branch --show-current", "Enter")
    terminal.wait_for_text("the main checkout")
    # The project's random name has no hyphen, so only one label matches.
    terminal.send_text("d-ath", "Enter")
    terminal.wait_for_text("stream/add-auth")


def test_switch_prints_directory_without_shell_function(project):
    auth = project.run_stream_new("auth")
    result = project.run_projects("stream", "switch", "au")
    assert (result.stdout, "shell-init" in result.stderr) == (f"{auth.path}\n", True)
    assert "no terminal" in project.run_expecting_error("stream", "switch", code=2)
    assert "nowhere to go back to" in project.run_expecting_error("stream", "switch", "-")


def test_picker_ranks_shortest_match_first():
    labels = ["a-user-theme", "add-auth", "search", "Auth"]
    assert find_fuzzy_matches("auth", labels) == [3, 1, 0]
    assert find_fuzzy_matches("", labels) == [0, 1, 2, 3]


def test_link_manual_adds_pages_to_man_path(sandbox):
    man = require_tool("man")
    (sandbox.home / ".local/bin").mkdir(parents=True)
    sandbox.setenv("PATH", f"{sandbox.home}/.local/bin:{os.path.dirname(man)}")
    if can_find_manual() is not False:
        pytest.skip("man is not functional, or the git-projects page is already installed")
    assert link_manual() == link_manual() == f"{sandbox.home}/.local/share/man"
    assert can_find_manual()
