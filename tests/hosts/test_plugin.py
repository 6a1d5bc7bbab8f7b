"""OpenCode's server plugin under Node, for event sequences that a scripted model cannot trigger."""

import json

import pytest

from gitprojects.agents.install import hosts
from gitprojects.core.model.settings import Settings

SCRIPT_PRELUDE = """
import { GitProjects } from "./plugins/git-projects.js"
const hooks = await GitProjects({ directory: process.cwd() })
const emit = (type, more) =>
  hooks.event({ event: { type, properties: { sessionID: "s", ...more } } })
const message = (id, role, more) => emit("message.updated", { info: { id, role, ...more } })
const call = (when) => hooks[`tool.execute.${when}`]({ sessionID: "s", tool: "read" }, { args: {} })
const abort = { error: { name: "MessageAbortedError" } }
function begin() {
  hooks["chat.message"]({ sessionID: "s" }, { message: {}, parts: [] })
  message("1", "user")
  emit("session.status", { status: { type: "busy" } })
}
function idle() {
  emit("session.status", { status: { type: "idle" } })
  emit("session.idle")
}
"""
EVENT_BURST_SCRIPT = """
for (let count = 0; count < 1000; count++) {
  await emit("message.part.delta", { delta: "x" })
  await emit("message.part.updated", { part: { type: "text" } })
}
await emit("session.idle")
"""
TIMEOUT_SCRIPT = """
import { ask } from "./git-projects/ask.js"
console.log(await ask([], { timeout: 300 }))
process.exit()
"""
# Each sequence was observed on OpenCode's event bus, or follows from where its loop can be interrupted.
TURN_OUTCOMES = {
    'message("2", "assistant", { finish: "stop" }); message("1", "user"); idle()': "ok",
    'message("2", "assistant", { finish: "tool-calls", structured: {} }); idle()': "ok",
    "idle()": "interrupted",
    'message("2", "assistant", abort); idle()': "interrupted",
    'message("2", "assistant", { finish: "tool-calls" }); idle()': "interrupted",
    'emit("session.error", abort); idle(); call("before"); call("after")': "interrupted",
    'emit("session.error", { error: { name: "UnknownError" } }); idle()': "failed",
    'emit("session.error", abort); idle(); begin(); message("2", "assistant"); idle()': "ok",
}


@pytest.fixture
def plugin(sandbox):
    hosts.install_host("opencode", Settings({}))
    directory = sandbox.create_directory("home/.config/opencode")
    directory.write_file("package.json", '{"type": "module"}')
    return directory


def run_plugin_script(plugin, script, directory):
    directory.run("node", plugin.write_file("play.js", f"{SCRIPT_PRELUDE}{script}\nawait hooks.dispose()"))


@pytest.mark.parametrize("turn", TURN_OUTCOMES)
def test_turn_outcome_matches_event_sequence(plugin, project, turn):
    run_plugin_script(plugin, f"begin(); {turn}", project)
    (session,) = project.read_json("session", "list")
    assert (session["state"], session["outcome"]) == ("idle", TURN_OUTCOMES[turn])


def test_turn_end_is_recorded_after_child_failure(plugin, project):
    shebang, body = plugin.read_file("git-projects/run").split("\n", 1)
    fail_second_call = 'echo >>"$HOME/calls"; [ $(wc -l <"$HOME/calls") != 2 ] || kill -9 $$'
    plugin.write_file("git-projects/run", f"{shebang}\n{fail_second_call}\n{body}")
    run_plugin_script(plugin, "begin(); idle()", project)
    assert project.read_json("session", "list")[0]["state"] == "idle"


def test_timeout_does_not_wait_for_child_ignoring_sigterm(plugin):
    plugin.write_file("git-projects/run", "#!/bin/sh\ntrap '' TERM\nwhile kill -0 $PPID; do sleep 1; done")
    assert plugin.run("node", plugin.write_file("stuck.js", TIMEOUT_SCRIPT)).stdout == "undefined\n"


def test_output_event_burst_starts_one_process(plugin, sandbox):
    plugin.write_file("git-projects/run", '#!/bin/sh\n{ cat; echo; } >>"$HOME/events"\n')
    run_plugin_script(plugin, EVENT_BURST_SCRIPT, plugin)
    events = map(json.loads, (sandbox.home / "events").read_text().splitlines())
    assert [event["input"]["type"] for event in events] == ["message.part.delta", "session.idle"]
