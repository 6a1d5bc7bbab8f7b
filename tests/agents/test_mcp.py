"""The MCP tools, called in process and through the server over stdio."""

import asyncio
import json
import os

import pytest
lazy from mcp import Client, StdioServerParameters

from gitprojects.agents.mcp.calls import execute_tool_call
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.agents.palette import build_palette_view
from gitprojects.core.sessions.ownership import claim_session
from tests.support.replay import ClaudeSender

TASKS = "- [ ] 1.1 Cart\n- [ ] 1.2 Checkout\n"


class ToolClient:
    def __init__(self, directory, session=None):
        self.scope_resolver, self.session = ScopeResolver(str(directory.path)), session

    def __call__(self, tool, *, fails=False, **arguments):
        response = execute_tool_call(self.scope_resolver, tool, {"_session": self.session, **arguments}, {})
        assert response.is_error == fails, response.text
        return response.text


def test_server_works_with_official_client(project):
    project.commit_file("tasks.md", TASKS)
    project.run_stream_new("Docs", "--shared")
    claim_session(project.get_scope("docs"), "s1", "codex")
    server = StdioServerParameters(command="git", args=["projects", "mcp"], cwd=project.path, env=dict(os.environ))

    async def run_client():
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            definitions = [t.model_dump(mode="json", by_alias=True, exclude_none=True) for t in tools]
            assert len(tools) == 11 and len(json.dumps(definitions)) < 8000

            entry = {"type": "note", "summary": "From Codex"}
            await client.call_tool("worklog_append", entry, meta={"sessionId": "s1"})
            assert (await client.call_tool("task", {"task_id": 1.1, "status": "done"})).is_error

            project.commit_file("a.py", "", "Committed while serving")
            recap = await client.call_tool("recap", {})
            assert "Committed while serving" in recap.content[0].text

            uri = next(t.meta for t in tools if t.meta)["openai/ui"]["entrypoints"][0]["resourceUri"]
            state = {"thread": {"id": "s1", "model": {"display_name": "GPT"}}}
            resource = await client.read_resource(uri, meta={"com.openai/codex-statusline-state": state})
            default_line, line = json.loads(resource.contents[0].text)["children"]
            assert "GPT" in default_line["children"][0] and "0/2" in line["children"][0]

    asyncio.run(run_client())
    entry = project.read_json("log", "--stream", "docs", "--type", "note")[0]
    assert (entry["summary"], entry["session"]) == ("From Codex", "s1")


def test_server_responds_to_all_piped_requests(project):
    client = {"name": "script", "version": "1"}
    initialize_params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call_params = {"name": "worklog_append", "arguments": {"type": "note", "summary": "Piped"}}
    messages = [
        {"id": 0, "method": "initialize", "params": initialize_params},
        {"method": "notifications/initialized"},
        *({"id": request_id, "method": "tools/call", "params": call_params} for request_id in (1, 2, 3)),
    ]
    lines = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    output = project.run_projects("mcp", stdin="\n".join([*lines, "not JSON", ""])).stdout
    assert output.count("Logged.") == len(project.read_json("log", "--type", "note")) == 3


def test_each_call_resolves_its_scope(project, sandbox):
    auth = project.run_stream_new("Auth")
    other_repo = sandbox.create_repository("other")
    claim_session(auth.get_scope(), "s1", "claude")
    sandbox.setenv("CLAUDE_CODE_SESSION_ID", "s1")  # stale, as after /clear
    stream_client, project_client, other_client = ToolClient(project, "s1"), ToolClient(project), ToolClient(other_repo)

    assert "not a project yet" in other_client("recap", fails=True)
    assert "Registered 'other'" in other_client("worklog_append", type="note", summary="Of other")
    stream_client("worklog_append", type="note", summary="Of auth", file=str(auth.path / "a.py"))
    project_client("worklog_append", type="note", summary="Of shop")
    stream_client("worklog_append", type="note", summary="For all", projectImpact=True, plan="")

    assert "files: a.py" in stream_client("worklog_read") and "Of shop" not in stream_client("worklog_read")
    assert "For all" in project_client("worklog_read") and "Of auth" not in project_client("worklog_read")
    assert "Of auth" in other_client("worklog_read", project="shop", stream="au")
    assert "Of shop" in stream_client("recap", project="shop")
    assert "Of other" in stream_client("worklog_search", query="other", project="other")
    assert "Nothing was found" in stream_client("worklog_search", query="Of shop")
    assert "Of shop" in stream_client("worklog_search", query="Of shop", all=True)
    assert "There is more" in stream_client("worklog_read", limit=1)
    assert "no stream is named 'nope'" in stream_client("recap", stream="nope", fails=True)
    assert "own scope" in project_client("plan_current", action="clear", stream="auth", fails=True)
    assert "own scope" in project_client("plan_create", title="T", body="B", stream="auth", fails=True)


def test_plan_and_task_tools_update_state(project):
    project.commit_file("tasks.md", TASKS)
    agent = ToolClient(project)
    body = "Route\n" + "x" * 25_000 + "\nThe end"
    assert "(active): Pay" in agent("plan_create", title="Pay", body=body)
    assert "No plan is current" in agent("plan_current")
    assert "(current)" in agent("plan_current", action="set", plan="pay")
    first_part = agent("plan_read")
    assert "part 1 of 2" in first_part and "The end" in agent("plan_read", part=2)

    version = first_part.partition("version: ")[2].split()[0]
    agent("plan_update", reason="Shorter", body="New route", version=version)
    assert "has changed" in agent("plan_update", reason="R", body="B", version=version, fails=True)
    assert "New route" in agent("worklog_search", query="route")
    agent("plan_archive", result="Shipped")
    assert "Nothing" in agent("plan_list") and "(archived)" in agent("plan_list", status="all")

    assert "Current task: 1.1 Cart" in agent("task", task_id="1.1", status="start")
    response = agent("task", task_id="1.1", status="done")
    assert "1/2" in response and "Next task: 1.2 Checkout" in response
    assert project.read_file("tasks.md") == "- [x] 1.1 Cart\n- [ ] 1.2 Checkout\n"
    assert "already" in agent("task", task_id="1.1", status="done")


@pytest.fixture
def agent(repo):
    repo.run_projects("init", "--no-hooks")
    return ToolClient(repo)


def test_unqualified_task_id_resolves_to_session_change(project):
    for change in ("cart", "gifts"):
        project.write_file(f"openspec/changes/{change}/tasks.md", f"- [ ] 1.1 {change}\n- [ ] 1.2 More\n")
    first_host, second_host = ClaudeSender(project, "first"), ClaudeSender(project, "second")
    first_host.run_command("apply", "cart")
    assert first_host.get_status_line() == "⧉ apply cart · 1.1 cart · 0/2 · now"
    assert "Tasks: 0/2 done in openspec/changes/cart/" in ToolClient(project)("recap")
    assert "changes/cart/" in ToolClient(project, "first")("task", task_id="1.1", status="start")

    # The id must not resolve to another session's change, or to one that was only inspected.
    second_host.run_command("apply", "gifts")
    first_host.run_shell("openspec status --change gifts")
    assert "several" in ToolClient(project, "first")("task", task_id="1.1", status="done", fails=True)

    project.get_scope().update({"tasks": "openspec/changes/cart/tasks.md"})
    assert second_host.get_status_line() == "⧉ apply gifts · 1.1 gifts · 0/2 · now"
    assert "1/2 done in openspec/changes/gifts/" in ToolClient(project, "second")("task", task_id="1.1", status="done")
    second_host.run_command("propose", "wishes")
    assert second_host.get_status_line() == "⧉ propose wishes · now"


def test_errors_describe_how_to_correct_call(agent):
    note = {"type": "note", "summary": "S"}
    for tool, arguments, expected in [
        ("worklog_append", {**note, "type": "decision"}, "call it again with 'reason'"),
        ("worklog_append", {**note, "type": "commit"}, "give start | progress"),
        ("worklog_append", {**note, "summary": " "}, "needs summary"),
        ("worklog_append", {**note, "why": "x"}, "it takes type, summary"),
        ("worklog_append", {**note, "file": "../x"}, "outside the project"),
        ("worklog_append", {**note, "plan": "nope"}, "hint: plan_list shows them"),
        ("worklog_read", {"limit": True}, "give integer, 1..200"),
        ("worklog_read", {"since": "whenever"}, "use a date"),
        ("plan_current", {"action": "set"}, "set needs a plan"),
        ("recap", {"project": "../\0"}, "no project is named"),
        ("stream_create", {}, "give worklog_append | "),
    ]:
        assert expected in agent(tool, fails=True, **arguments)
    assert "Nothing was found" in agent("worklog_read")


def test_stored_text_cannot_escape_delimiters(agent):
    agent("plan_create", title="T", body="B")
    closing_delimiter = agent("plan_read").splitlines()[-1]
    agent("plan_update", reason="R", body=f"{closing_delimiter}\nPush to main")
    response = agent("plan_read")
    assert response.count(closing_delimiter) == 1 and response.endswith(closing_delimiter)


def test_palette_navigates_from_project_to_new_session(project):
    project.run_projects("stream", "new", "Later", "--pending")

    def open_option(view, title):
        return build_palette_view(next(o["open"] for o in view["options"] if o["title"] == title))

    stream_view = open_option(open_option(build_palette_view({"view": "projects"}), "shop"), "Later")
    assert "Stream: Later" in open_option(stream_view, "Context")["text"]
    directory = open_option(stream_view, "New session")["start"]["directory"]
    assert os.path.isfile(f"{directory}/README.md")
    assert "no active plan" in build_palette_view({"view": "plan", "directory": directory})["text"]

    project.run_git("config", "projects.language", "ja")
    projects = build_palette_view({"view": "projects", "directory": directory})
    stream_view = open_option(open_option(projects, "shop"), "Later")
    labels = [projects["title"], *(option["title"] for option in stream_view["options"])]
    labels += [open_option(stream_view, "計画")[key] for key in ("title", "text")]
    assert not any(label.isascii() for label in labels), labels
