"""The status line, and the product's other UI elements in each host's terminal UI."""

import pytest

from tests.hosts.config import merge_config
from tests.hosts.conftest import parametrize_hosts
from tests.hosts.steps import McpCall, Shell, Spawn, TextReply

TASK_DONE_STEP = McpCall("projects", "task", {"task_id": "1.1", "status": "done"})
# An OpenCode plugin that blocks in one hook, once a tool has run, until the turn is over.
BLOCKING_PLUGIN = """
export const Hold = async ({ client }) => {
  let hasRun = false, release
  return {
    event: async ({ event }) => event.type === "session.idle" && setTimeout(release, 500),
    "tool.execute.after": async () => void (hasRun = true),
    "@HOOK@": async () => {
      if (!hasRun) return
      client.tui.showToast({ body: { message: "Held up", variant: "info" } })
      await new Promise((resolve) => (release = resolve))
      client.tui.showToast({ body: { message: "Let go", variant: "info" } })
    },
  }
}
"""


def test_status_line_updates_after_task_completion(host):
    host.set_script(TASK_DONE_STEP, TextReply("Answered"))
    terminal = host.start_terminal(size=(180, 40))
    terminal.submit("Hello there")
    terminal.wait_for_text("Answered")
    print(terminal.wait_for_text("1.2 Take payment · 1/3 · "))


def test_interrupted_turn_records_interrupted_outcome(host, auth):
    host.set_script(TASK_DONE_STEP, TextReply("Too late", delay=60))
    terminal = host.start_terminal(size=(180, 40))
    terminal.submit("Hello there")
    terminal.wait_for_text("1/3")
    terminal.press("Escape")
    if host.name == "opencode":
        terminal.wait_for_text("again to interrupt")
        terminal.press("Escape")
    terminal.wait_for_text("⋯")
    assert auth.read_json("session", "list")[0]["outcome"] == "interrupted"


@parametrize_hosts("opencode")
@pytest.mark.parametrize("hook", ["experimental.chat.messages.transform", "tool.execute.before"])
def test_interrupt_between_requests_or_before_tool_call_is_recorded(host, auth, hook):
    plugin_path = host.home / "hold.js"
    plugin_path.write_text(BLOCKING_PLUGIN.replace("@HOOK@", hook))
    merge_config(host.temp_directory / "opencode.json", defaults={"plugin": [plugin_path.as_uri()]})
    host.set_script(TASK_DONE_STEP, Shell("sleep 60"))
    terminal = host.start_terminal(size=(180, 40))
    terminal.submit("Hello there")
    terminal.wait_for_text("Held up")
    terminal.press("Escape")
    terminal.wait_for_text("again to interrupt")
    terminal.press("Escape")
    terminal.wait_for_text("Let go")
    terminal.wait_for_absence("Let go")  # by now the late call has been reported
    terminal.wait_for_text("⋯")
    (session,) = auth.read_json("session", "list")
    assert (session["state"], session["outcome"]) == ("idle", "interrupted")


@parametrize_hosts("claude")
def test_tool_call_after_clear_uses_new_session_id(host, auth):
    terminal = host.start_terminal()
    for prompt in ("First", "Second"):
        note = McpCall("projects", "worklog_append", {"type": "note", "summary": prompt})
        host.set_script(note, TextReply(f"Answer to {prompt}"))
        terminal.submit(prompt)
        terminal.wait_for_text(f"Answer to {prompt}")
        terminal.wait_for_absence("esc to interrupt")
        terminal.submit("/clear")
        terminal.wait_for_absence(f"Answer to {prompt}")
    assert len({entry["session"] for entry in auth.read_json("log", "--type", "note")}) == 2


@parametrize_hosts("codex")
def test_codex_prompts_for_hook_trust_once(host, auth):
    host.ready_text = "Trust all and continue"
    terminal = host.start_terminal(command=["codex"])
    terminal.press("Down")
    terminal.wait_for_text("› 2.")
    terminal.press("Enter")
    terminal.wait_for_text("⧉")
    terminal.close()

    auth.run_projects("agent", "install", "codex")
    _, output = host.execute(["codex", "exec", "Hello"])
    assert "Use tokens" in host.model.requests[-1].text, output


@parametrize_hosts("claude")
def test_install_preserves_user_status_line(host, auth):
    auth.run_projects("agent", "uninstall", "claude")
    user_status_line = {"type": "command", "command": 'grep -q session_id && echo "it\'s mine"'}
    merge_config(host.home / ".claude/settings.json", defaults={"statusLine": user_status_line})
    auth.run_projects("agent", "install", "claude")
    screen = host.start_terminal().wait_for_text("1.1 Add the cart · 0/3")
    print(screen)
    assert "it's mine" in screen


@parametrize_hosts("opencode")
def test_sidebar_and_subagent_pane_display_status(host, auth):
    auth.run_git("config", "projects.slots", "sidebar")
    host.set_script(Spawn("scout", [Shell("true"), TextReply("Scouted")]), TextReply("Answered"))
    terminal = host.start_terminal(size=(180, 40))
    terminal.submit("Hello there")
    terminal.wait_for_text("Answered")
    terminal.press("C-x", "b")
    screen = terminal.wait_for_text("⧉")
    print(screen)
    assert all(text in screen for text in ("Project   shop", "Stream    Auth", "ses_", "Directory"))
    terminal.press("C-x", "Down")
    print(terminal.wait_for_text("⧉ 1.1 Add the cart · 0/3 · ⚇ 1 done"))


@parametrize_hosts("opencode")
def test_palette_opens_views_and_starts_sessions(host, auth, project):
    auth.run_projects("plan", "create", "Rotate", "--select", "-F", "-", stdin="First the keys")
    project.run_projects("stream", "new", "Later", "--pending")
    project.run_stream_new("Docs", "--shared")
    terminal = host.start_terminal(size=(180, 40))

    def select_options(*choices):
        for choice, title in choices:
            terminal.submit(choice)
            print(terminal.wait_for_text(title))

    for command, expected in [
        ("Show the worklog", "decision · Use tokens"),
        ("Show the current plan", "First the keys"),
        ("Show the agent's context", "This work has a memory"),
        ("Open plans", "Plans of Auth"),
        ("Open projects", f"shop {project.path}"),
    ]:
        terminal.press("C-p")
        terminal.wait_for_text("Commands")
        select_options((command, expected))
        terminal.press("Escape")
        terminal.wait_for_absence(expected)

    for stream in ("Later", "Docs"):
        terminal.press("C-p")
        terminal.wait_for_text("Commands")
        select_options(("Open streams", "Streams of shop"), (stream, "Worklog"))
        select_options(("New session", f"Stream    {stream}"))
        note = McpCall("projects", "worklog_append", {"type": "note", "summary": "Here"})
        host.set_script(note, TextReply(f"Answered in {stream}"))
        select_options(("Hello there", f"Answered in {stream}"))
        assert len(project.read_json("log", "--stream", stream, "--type", "note")) == 1


@parametrize_hosts("opencode")
def test_palette_and_sidebar_use_configured_language(host, auth):
    auth.run_git("config", "--global", "projects.language", "ja")
    auth.run_projects("agent", "install", "opencode")
    terminal = host.start_terminal(size=(180, 40))
    terminal.submit("Hello there")
    terminal.wait_for_text("ストリーム   Auth")
    terminal.press("C-p")
    terminal.wait_for_text("Commands")
    terminal.submit("作業ログを表示")
    print(terminal.wait_for_text("決定 · Use tokens"))
