"""The board pane beside a real host, opened by the slash command or automatically."""

import pytest

from tests.hosts.conftest import parametrize_hosts
from tests.hosts.steps import Shell, Spawn, TextReply

HOST_ONLY, WITH_BOARD = [True], [True, False]  # the host keeps the focus
BOARD_FOOTER = "q quit"


def run_turn(host, terminal, prompt, *steps):
    reply = f"Answer {len(host.model.requests)}."
    host.set_script(*steps, TextReply(reply))
    terminal.submit(prompt)
    terminal.wait_for_text(reply)
    terminal.wait_for_absence("esc to interrupt")


def build_spawn_step(name):
    return Spawn(name, [Shell("true"), TextReply("Scouted")])


@parametrize_hosts("claude")
def test_slash_command_toggles_pane_without_permission_prompt(host):
    settings = host.home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace('"Bash"', '"Read"'))
    host.allowed_tools = ()
    terminal = host.start_terminal(size=(120, 40))
    run_turn(host, terminal, "/projects-board")
    terminal.wait_for_text(BOARD_FOOTER)
    assert terminal.get_pane_focus() == WITH_BOARD
    run_turn(host, terminal, "/projects-board")
    assert terminal.get_pane_focus() == HOST_ONLY


@parametrize_hosts("claude")
def test_slash_command_prints_one_frame_outside_tmux(host):
    terminal = host.start_terminal(command=["-u", "TMUX", "-u", "TMUX_PANE", "claude"])
    run_turn(host, terminal, "/projects-board")
    assert any("── Auth ──" in r.user_text for r in host.model.requests if r.kind == "turn")
    assert terminal.get_pane_focus() == HOST_ONLY


def test_first_subagent_opens_pane(host):
    terminal = host.start_terminal(size=(144, 40))
    run_turn(host, terminal, "Hello there", build_spawn_step("scout"))
    terminal.wait_for_text("SUB-AGENT")
    assert terminal.get_pane_focus() == WITH_BOARD


@parametrize_hosts("claude")
def test_apply_command_opens_pane_once(host, auth):
    auth.write_file(".claude/commands/opsx/apply.md", "Apply $ARGUMENTS")
    terminal = host.start_terminal(size=(144, 40))
    run_turn(host, terminal, "Hello there")
    assert terminal.get_pane_focus() == HOST_ONLY
    run_turn(host, terminal, "/opsx:apply checkout")
    terminal.wait_for_text(BOARD_FOOTER)
    assert terminal.get_pane_focus() == WITH_BOARD
    run_turn(host, terminal, "/projects-board")
    run_turn(host, terminal, "/opsx:apply checkout", build_spawn_step("scout"))
    assert terminal.get_pane_focus() == HOST_ONLY


@parametrize_hosts("claude")
@pytest.mark.parametrize(("columns", "setting"), [(143, None), (144, "autoOpen"), (144, "display")])
def test_pane_stays_closed_when_narrow_or_disabled(host, auth, columns, setting):
    if setting:
        auth.run_git("config", f"projects.{setting}", "off")
    terminal = host.start_terminal(size=(columns, 40))
    run_turn(host, terminal, "Hello there", build_spawn_step("scout"))
    (session,) = auth.read_json("session", "list")
    assert len(session["agents"]) == 1
    assert terminal.get_pane_focus() == HOST_ONLY
