"""`agent install` and `agent uninstall`: their changes to the hosts' config files."""

import json
import os
import shlex
import shutil
import tomllib

import pytest

from gitprojects import files
from gitprojects.agents.install import hosts
from gitprojects.core.model.settings import Settings
from gitprojects.errors import ProjectsError

HOSTS = ("claude", "codex", "opencode")
USER_HOOK = {"hooks": [{"type": "command", "command": "notify-send done"}]}
USER_FILES = {
    ".claude/settings.json": json.dumps(
        {
            "statusLine": {"type": "command", "command": 'echo "it\'s" $(wc -l)', "padding": 1},
            "hooks": {"Stop": [USER_HOOK]},
            "permissions": {"allow": ["Read"]},
        },
        indent=4,
    ),
    ".claude.json": '{\n  "numStartups": 3,\n  "mcpServers": {}\n}',
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [USER_HOOK]}}),
    ".codex/config.toml": '# mine\nmodel = "x"  # fast\n\n[features]\napps = false\n\n'
    '[mcp_servers.docs]\ncommand = "docs"\n\n# the look\n[tui]\ntheme = "dark"\n',
    ".config/opencode/tui.jsonc": '{\n  // mine\n  "plugin": ["./mine.tsx",],\n}\n',
    ".config/opencode/opencode.jsonc": '{ /* mine */ "mcp": {} }',
}


@pytest.fixture
def home(sandbox):
    return sandbox.create_directory("home")


def install_host(host):
    return hosts.install_host(host, Settings({}))


def snapshot_directory(directory):
    return {
        str(path.relative_to(directory.path)): (
            path.is_symlink(),
            path.is_file() and (path.read_bytes(), path.stat().st_mode),
        )
        for path in directory.path.rglob("*")
    }


def edit_json(directory, name, mutate):
    data = json.loads(directory.read_file(name))
    mutate(data)
    directory.write_file(name, json.dumps(data, indent=2))


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("initial_state", ["empty", "files", "symlinks"])
def test_install_is_idempotent_and_uninstall_restores_files(home, host, initial_state):
    for name, text in USER_FILES.items() if initial_state != "empty" else ():
        path = home.write_file(name, text)
        if initial_state == "symlinks":
            target = path.rename(home.write_file(f"dotfiles/{name}", ""))
            path.symlink_to(target)
    before = snapshot_directory(home)
    assert hosts.uninstall_host(host).changes == [] and snapshot_directory(home) == before

    assert install_host(host).changes
    installed = snapshot_directory(home)
    assert install_host(host).changes == [] and snapshot_directory(home) == installed
    assert all(installed[name][0] == is_link for name, (is_link, _) in before.items())

    hosts.uninstall_host(host)
    assert snapshot_directory(home) == before


@pytest.mark.parametrize("host", HOSTS)
def test_interrupted_install_can_be_completed_and_uninstalled(home, host, monkeypatch):
    for name, text in USER_FILES.items():
        home.write_file(name, text)
    before, replace = snapshot_directory(home), files.replace_file
    write_count = len(install_host(host).changes) + 1
    installed = snapshot_directory(home)
    for allowed_writes in range(1, write_count):
        hosts.uninstall_host(host)
        assert snapshot_directory(home) == before
        remaining_writes = iter(range(allowed_writes))
        with monkeypatch.context() as patch, pytest.raises(StopIteration):
            patch.setattr(
                files,
                "replace_file",
                lambda *args, remaining=remaining_writes, **kwargs: (next(remaining), replace(*args, **kwargs)),
            )
            install_host(host)
        install_host(host)
        assert snapshot_directory(home).keys() == installed.keys()


@pytest.mark.parametrize("host", HOSTS)
def test_uninstall_without_receipt_removes_all_references(home, host):
    install_host(host)
    shutil.rmtree(next(home.path.rglob("git-projects")))
    hosts.uninstall_host(host)
    remaining_files = [path for path in home.path.rglob("*") if path.is_file() and path.suffix != ".md"]
    assert not any("git-projects" in path.read_text() for path in remaining_files)


def test_install_command_reports_paths_from_host_environment(home):
    env = {name: home.path / "else where" / name for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME")}
    env["XDG_CONFIG_HOME"] = home.path / "else where"
    outputs = {host: home.run_projects("agent", "install", host, env=env).stdout for host in HOSTS}

    assert all("projects.autoOpen" in text for text in outputs.values())
    assert "To approve" in outputs["codex"]
    assert str(env["CLAUDE_CONFIG_DIR"] / ".claude.json") in outputs["claude"]
    assert (home.path / "else where/opencode/plugins/git-projects.js").exists()
    server = tomllib.loads(home.read_file("else where/CODEX_HOME/config.toml"))["mcp_servers"]
    assert "GIT_PROJECTS_HOME" in server["projects"]["env_vars"]
    assert "Disconnected Codex" in home.run_projects("agent", "uninstall", "codex", env=env).stdout
    assert sorted(os.listdir(home.path)) == [".gitconfig", "else where"]


def test_uninstall_preserves_later_user_edits(home):
    install_host("claude")
    install_host("codex")

    def edit_settings(settings):
        settings["theme"] = "dark"
        settings["hooks"]["Stop"][0]["hooks"] += USER_HOOK["hooks"]
        settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = 99
        settings["permissions"]["allow"].append("Read")
        settings["statusLine"] = {"type": "command", "command": "date"}

    edit_json(home, ".claude/settings.json", edit_settings)
    home.write_file(".claude/agents/projects-plan.md", "My own planner")
    home.write_file(".codex/config.toml", home.read_file(".codex/config.toml") + "\n# mine\n[a]\nb = 1\n")

    assert "which you have edited" in hosts.uninstall_host("claude").messages[0]
    hosts.uninstall_host("codex")
    assert json.loads(home.read_file(".claude/settings.json")) == {
        "theme": "dark",
        "hooks": {"Stop": [USER_HOOK]},
        "permissions": {"allow": ["Read"]},
        "statusLine": {"type": "command", "command": "date"},
    }
    assert home.read_file(".codex/config.toml") == "# mine\n[a]\nb = 1\n"
    install_host("claude")
    assert home.read_file(".claude/agents/projects-plan.md") == "My own planner"


def test_install_does_not_rewrap_customized_status_line(home):
    install_host("claude")
    edit_json(
        home,
        ".claude/settings.json",
        lambda data: data["statusLine"].update(command=data["statusLine"]["command"] + " | rev"),
    )
    assert install_host("claude").changes == []


def test_install_preserves_custom_codex_status_line(home):
    home.write_file(".codex/config.toml", '[tui]\nstatus_line = ["git-branch"]\n')
    assert any("/statusline" in message for message in install_host("codex").messages)
    assert tomllib.loads(home.read_file(".codex/config.toml"))["tui"] == {"status_line": ["git-branch"]}


@pytest.mark.parametrize(
    ("host", "name", "text", "expected_error"),
    [
        ("claude", ".claude.json", "{oops", "cannot edit"),
        ("claude", ".claude/settings.json", '{"hooks": []}', "'hooks' is not a table"),
        ("codex", ".codex/config.toml", "a = ", "cannot edit"),
        ("codex", ".codex/config.toml", '[mcp_servers.projects]\ncommand = "jira"', "another MCP"),
        ("opencode", ".config/opencode/tui.json", '{"plugin": "x"}', "'plugin' is not a list"),
    ],
    ids=["invalid-json", "hooks-type", "invalid-toml", "server-name-conflict", "plugin-type"],
)
def test_install_with_invalid_config_changes_nothing(home, host, name, text, expected_error):
    home.write_file(name, text)
    before = snapshot_directory(home)
    with pytest.raises(ProjectsError, match=expected_error):
        install_host(host)
    assert snapshot_directory(home) == before


def test_launcher_tolerates_missing_interpreter(project, home):
    home.write_file(".claude/settings.json", USER_FILES[".claude/settings.json"])
    project.commit_file("tasks.md", "- [x] 1.1 Cart\n- [ ] 1.2 Checkout\n")
    install_host("claude")
    settings = json.loads(home.read_file(".claude/settings.json"))
    hook = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    event = {"hook_event_name": "SessionStart", "session_id": "s1", "cwd": str(project.path)}

    def run_commands(**env):
        commands = (hook, settings["statusLine"]["command"])
        results = [project.run("/bin/sh", "-c", c, stdin=json.dumps(event), env=env) for c in commands]
        assert not any(result.stderr for result in results)
        return [result.stdout for result in results]

    context, line = run_commands(PATH=os.defpath)
    assert "Project: shop" in context
    assert line.startswith("it's") and "1/2" in line.splitlines()[1]

    launcher = shlex.split(hook)[0]
    home.write_file(launcher, home.read_file(launcher).replace("/bin/python", "/bin/missing"))
    assert "Project: shop" in run_commands()[0]
    context, line = run_commands(PATH=os.defpath)
    assert context == "" and line.split() == ["it's", "1"]
