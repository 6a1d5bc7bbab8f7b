"""Concurrent requests share no language, notice listener or lock."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue

from gitprojects import i18n, notices
from gitprojects.agents.mcp import calls
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.board.workers import ActionThread, CoalescingWorker
from tests.support.sandbox import Directory

TIMEOUT_SECONDS = 30


def create_project(sandbox, name, language="en"):
    directory = Directory(sandbox, sandbox.root / name)
    directory.path.mkdir()
    directory.run_git("init")
    directory.run_projects("init", "--name", name, "--no-hooks")
    directory.run_git("config", "projects.language", language)
    return directory


def format_call(request_id, tool, **arguments):
    parameters = {"name": tool, "arguments": arguments}
    return format_message(id=request_id, method="tools/call", params=parameters)


def format_message(**fields):
    return json.dumps({"jsonrpc": "2.0", **fields}) + "\n"


def format_handshake():
    client = {"name": "test", "version": "1"}
    parameters = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = format_message(id=0, method="initialize", params=parameters)
    return request + format_message(method="notifications/initialized")


def test_call_waiting_for_lock_does_not_delay_another_project(sandbox):
    locked_project = create_project(sandbox, "locked")
    create_project(sandbox, "unlocked")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["git", "projects", "mcp"], cwd=locked_project.path, **pipes) as server:
        with locked_project.get_scope().store.lock():
            server.stdin.write(format_handshake())
            server.stdin.write(format_call(1, "worklog_append", type="note", summary="Delayed"))
            server.stdin.write(format_call(2, "recap", project="unlocked"))
            server.stdin.close()
            responses = [json.loads(server.stdout.readline()) for _ in range(2)]
        responses.append(json.loads(server.stdout.readline()))
    assert [response["id"] for response in responses] == [0, 2, 1]
    assert not any(response["result"].get("isError") for response in responses)


def test_concurrent_calls_have_separate_language_and_notices(sandbox, monkeypatch):
    projects = [create_project(sandbox, name, name) for name in ("ja", "zh-TW", "en")]
    barrier = threading.Barrier(len(projects), timeout=TIMEOUT_SECONDS)
    run_tool = calls._run_tool

    def run_and_warn(resolver, *arguments):
        text = run_tool(resolver, *arguments)
        barrier.wait()
        notices.post_warning(resolver.directory)
        notices.post_warning("shared")
        barrier.wait()
        return text

    monkeypatch.setattr(calls, "_run_tool", run_and_warn)
    with ThreadPoolExecutor(len(projects)) as pool:
        futures = [pool.submit(calls.execute_tool_call, ScopeResolver(str(p.path)), "recap", {}, {}) for p in projects]
    for project, future in zip(projects, futures, strict=True):
        i18n.set_language(project.path.name)
        expected = [notices.format_warning(project.path), notices.format_warning("shared")]
        assert future.result().text.splitlines()[-2:] == expected
        assert future.result().text.count(notices.format_warning("")) == 2


def test_pipelined_calls_lose_no_write(repo):
    task_numbers = range(1, 13)
    repo.commit_file("tasks.md", "".join(f"- [ ] 1.{n} Task {n}\n" for n in task_numbers))
    requests = [format_call(f"note{n}", "worklog_append", type="note", summary=f"Note {n}") for n in task_numbers] + [
        format_call(f"task{n}", "task", task_id=f"1.{n}", status="done") for n in task_numbers
    ]
    output = repo.run_projects("mcp", stdin=format_handshake() + "".join(requests)).stdout
    results = [json.loads(line)["result"] for line in output.splitlines()]
    assert len(results) == len(requests) + 1
    assert [result for result in results if result.get("isError")] == []
    entries = repo.read_json("log", "--type", "note", "-n", "100")
    assert sorted(e["summary"] for e in entries) == sorted(f"Note {n}" for n in task_numbers)
    assert len({entry["time"] for entry in entries}) == len(task_numbers)
    assert (repo.path / "tasks.md").read_text().count("[x]") == len(task_numbers)
    assert len(repo.read_json("list")) == 1


def test_board_threads_inherit_language_and_listener():
    messages = SimpleQueue()

    def post_language():
        notices.post_info(i18n.get_language())

    def start_threads():
        i18n.set_language("ja")
        notices.set_listener(lambda kind, text: messages.put(text))
        ActionThread(post_language).start()
        return CoalescingWorker(messages.put)

    worker = copy_context().run(start_threads)
    worker.submit("key", post_language)
    assert [messages.get(timeout=TIMEOUT_SECONDS) for _ in range(2)] == ["ja", "ja"]
    worker.stop(TIMEOUT_SECONDS)
    assert i18n.get_language() == "en"


def test_english_does_not_import_gettext(project):
    result = project.run(sys.executable, "-X", "importtime", "-m", "gitprojects", "line")
    assert "gitprojects.i18n" in result.stderr and "gettext" not in result.stderr
