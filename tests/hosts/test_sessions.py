"""What the model receives, and what is stored, when a real host runs with the product."""

from datetime import timedelta

from tests.hosts.conftest import TASK_FILE, TASKS, parametrize_hosts
from tests.hosts.steps import Compact, Edit, ErrorReply, McpCall, Shell, Spawn, TextReply, Usage, Write

APPLY_RULE = "report each task through"


def build_note_step(summary):
    return McpCall("projects", "worklog_append", {"type": "note", "summary": summary})


def test_agent_receives_context_and_logs_to_stream(host, auth, project):
    run = host.run(
        "Where are we?",
        build_note_step("From the agent"),
        McpCall("projects", "task", {"task_id": "1.1", "status": "done"}),
        Shell("git commit -qam 'Add the cart'"),
        McpCall("projects", "worklog_append", {"type": "decision", "summary": "No reason"}),
    )
    assert "Use tokens — No server state" in run.list_turns()[0].text
    assert any(tool.endswith("worklog_append") for tool in run.list_turns()[0].tools)
    _, tick_result, _, error_result = run.last_turn.tool_results
    assert "1/3" in tick_result and "1.2 Take payment" in tick_result
    assert "call it again with 'reason'" in error_result
    assert "[x] 1.1" in auth.read_file(TASK_FILE) and project.read_file(TASK_FILE) == TASKS

    sessions = {entry["summary"]: entry.get("session") for entry in auth.read_json("log")}
    assert sessions["From the agent"] == sessions["Add the cart"] == run.session
    assert project.read_json("log", "--type", "note") == []
    [session] = auth.read_json("session", "list")
    assert (session["id"], session["host"], session["outcome"]) == (run.session, host.name, "ok")
    assert session["last_prompt"] and session["last_activity"]


def test_resumed_session_retains_shared_stream(host, project):
    project.run_stream_new("Docs", "--shared")
    host.cwd = project.path
    launcher = ["git", "projects", "--stream", "docs", "session", "new", host.name, "--"]
    session = host.run("Begin", build_note_step("First"), launcher=launcher).session
    host.run("Go on", build_note_step("Second"), resume=session)
    host.run("Another session", build_note_step("Third"))

    docs_entries = project.read_json("log", "--stream", "docs", "--type", "note")
    assert {entry["summary"] for entry in docs_entries} == {"First", "Second"}
    assert [e["summary"] for e in project.read_json("log", "--type", "note")] == ["Third"]


def test_context_and_apply_rule_are_reinjected_after_compaction(host):
    start_step = McpCall("projects", "task", {"task_id": "1.1", "status": "start"})
    run = host.run("Work", start_step, build_note_step("Before compaction"), Shell("true"), Compact(), TextReply("On"))
    assert any(request.kind == "compaction" for request in run.requests)
    assert "note: Before compaction" in run.last_turn.text and APPLY_RULE in run.last_turn.text


def test_multi_task_tick_warns_or_is_rejected(host, auth):
    two_tasks = "- [ ] 1.1 Add the cart\n- [ ] 1.2 Take payment"
    auth.run_git("config", "projects.strict", "on")
    run = host.run(
        "Work",
        Edit(TASK_FILE, two_tasks, two_tasks.replace("[ ]", "[x]")),
        Write(TASK_FILE, TASKS.replace("[ ]", "[x]")),
    )
    assert sum("Refused by projects.strict" in result for result in run.last_turn.tool_results) == 2
    assert auth.read_file(TASK_FILE) == TASKS

    auth.run_git("config", "projects.strict", "off")
    run = host.run("Work", Edit(TASK_FILE, two_tasks, two_tasks.replace("[ ]", "[x]")))
    assert "This edit ticks 2 tasks" in run.last_turn.text
    assert auth.read_file(TASK_FILE).count("[x]") == 2


def test_prompt_after_gap_injects_one_time_shift_and_plan(host, auth, sandbox):
    first_run = host.run("Hello")
    auth.run_projects("plan", "create", "Rotate keys", "-F", "-", stdin="Route")
    host.env["GIT_PROJECTS_NOW"] = (sandbox.now + timedelta(days=2)).isoformat()
    second_run = host.run("Continue the plan", resume=first_run.session)
    third_run = host.run("And then?", resume=first_run.session)

    def count_time_shifts(run):
        return run.last_turn.text.count("[time-shift ") - run.last_turn.text.count("\n- [time-shift ")

    assert [count_time_shifts(first_run), count_time_shifts(second_run), count_time_shifts(third_run)] == [0, 1, 1]
    assert "Active plans:" in second_run.last_turn.text and "Rotate keys" in second_run.last_turn.text


def test_subagent_usage_is_aggregated(host, auth):
    usage = Usage(input=1000, output=50, cached=200)
    steps = [Shell("true", usage=usage), Shell("true", usage=usage), TextReply("Found", usage=usage)]
    host.run("Delegate", Spawn("scout", steps), TextReply("Thanks"))
    [session] = auth.read_json("session", "list")
    [agent] = session["agents"]
    counts = (agent["tokens"], agent["requests"], agent["tool_calls"])
    assert (agent["name"], agent["state"], counts) == ("scout", "done", (3 * usage.total, 3, 2))
    assert agent["model"] and agent["last_action"]


def test_install_honors_host_config_directory_variable(host, auth, sandbox):
    variable, default_directory = {
        "claude": ("CLAUDE_CONFIG_DIR", ".claude"),
        "codex": ("CODEX_HOME", ".codex"),
        "opencode": ("XDG_CONFIG_HOME", ".config"),
    }[host.name]
    auth.run_projects("agent", "uninstall", host.name)
    directory = sandbox.root / "it's $(an) odd #place"
    (host.home / default_directory).mkdir(exist_ok=True)
    (host.home / default_directory).rename(directory)
    host.env[variable] = directory
    auth.run_projects("agent", "install", host.name, env={variable: directory})
    assert "Use tokens" in host.run("Hello", build_note_step("Found")).last_turn.text
    assert auth.read_json("log", "--type", "note")[0]["summary"] == "Found"


def test_failed_turn_records_failed_outcome(host, auth):
    host.run("Try", ErrorReply(), check=False)
    assert auth.read_json("session", "list")[0]["outcome"] == "failed"


def test_hooks_are_inactive_outside_project_or_after_uninstall(host, auth, sandbox):
    host.cwd = sandbox.create_repository("other").path
    store_paths = sorted(sandbox.store.rglob("*"))
    assert "stored-notes" not in host.run("Hello", Shell("true")).last_turn.text
    assert sorted(sandbox.store.rglob("*")) == store_paths

    auth.run_projects("agent", "uninstall", host.name)
    host.cwd = auth.path
    request = host.run("Hello").last_turn
    assert "Use tokens" not in request.text and "worklog_append" not in str(request.tools)


def test_planning_agent_saves_plan_and_cannot_write_files(host, auth):
    options = {
        "claude": ["--agent", "projects-plan"],
        "codex": ["--profile", "projects-plan"],
        "opencode": ["--agent", "plan"],
    }
    run = host.run(
        "Plan the cart",
        Write("made.txt", "x\n"),
        Shell("touch touched.txt"),
        McpCall("projects", "task", {"task_id": "1.1", "status": "done"}),
        McpCall("projects", "plan_create", {"title": "Cart", "body": "Route", "select": True}),
        options=options[host.name],
    )
    assert '"Approve and select"' in run.list_turns()[0].text
    assert auth.run_git("status", "--porcelain") == ""
    assert [(plan["title"], plan["current"]) for plan in auth.read_json("plan", "list")] == [("Cart", True)]


@parametrize_hosts("claude")
def test_claude_slash_commands_inject_plan_prompt_and_board(host):
    request = host.run("/projects-plan the cart").last_turn
    assert '"Approve and select"' in request.text and "the cart" in request.text
    prefix, _, frame = host.run("/projects-board").last_turn.text.partition("exactly as it is")
    assert prefix and "Auth" in frame and "--toggle" not in frame


@parametrize_hosts("opencode")
def test_hanging_launcher_does_not_block_turn(host):
    launcher = host.home / ".config/opencode/git-projects/run"
    launcher.write_text('#!/bin/sh\n[ "$1" = mcp ] || exec sleep 20\n')
    assert "Went on" in host.run("Work", TextReply("Went on")).output
