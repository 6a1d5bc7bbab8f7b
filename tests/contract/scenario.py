"""Run a project's complete lifecycle through the installed command, to produce every public key."""

import json
import shutil

from tests.contract.recorder import KeyRecorder
from tests.support.opencode_logs import OpenCodeStore
from tests.support.replay import ClaudeSender
from tests.support.sandbox import Directory

TASK_FILE = "openspec/changes/auth/tasks.md"
TASKS = "## Tokens\n- [ ] 1.1 Issue\n- [ ] 1.2 Refresh\n- [ ] 1.3 Revoke\n"
ENTRY_OPTIONS = {
    "start": [],
    "progress": ["--next", "Test", "--task", "1.2", "--path", "auth.py", "--body", "Text"],
    "decision": ["--reason", "Stateless", "--project-impact"],
    "mistake": ["--lesson", "Redact"],
    "finish": ["--result", "Works"],
    "stuck": ["--blocker", "No key"],
    "next": [],
    "note": [],
}
VIEWS = ("projects", "streams", "scope", "sessions", "new session", "worklog", "plans", "plan")


def run_scenario(sandbox):
    """Return the sorted key paths of each case."""
    recorder = KeyRecorder(sandbox)
    repository = sandbox.create_repository("shop")
    repository.commit_file(".gitignore", ".env\nnode_modules/\n")
    repository.commit_file("package.json", "{}\n")
    repository.commit_file("package-lock.json", "{}\n")
    recorder.run_json(repository, "init")
    repository.write_file(TASK_FILE, TASKS)
    options = ["--purpose", "Log in", "--tasks", TASK_FILE]
    stream = recorder.run_json(repository, "stream new", "auth", *options, snapshot=True)
    worktree = Directory(sandbox, stream["path"])
    record_plans(recorder, worktree)
    record_work(recorder, repository, worktree)
    record_session(recorder, worktree)
    record_agent_interfaces(recorder, worktree)
    record_reports(recorder, repository, worktree)
    record_stream_lifecycle(recorder, repository, worktree)
    record_project_lifecycle(recorder, repository)
    return {case: sorted(paths) for case, paths in sorted(recorder.keys.items())}


def record_plans(recorder, worktree):
    run_json = recorder.run_json
    run_json(worktree, "plan create", "Cookies", "-F", "-", stdin="First\n")
    run_json(worktree, "plan archive", "Cookies", "--result", "Dropped")
    run_json(worktree, "plan create", "Tokens", "-F", "-", stdin="First\n")
    run_json(worktree, "plan current", "Tokens")
    run_json(worktree, "plan update", "-F", "-", "--reason", "Simpler", stdin="Second\n")
    run_json(worktree, "plan list", "--all")
    run_json(worktree, "plan show")
    run_json(worktree, "plan history")
    run_json(worktree, "plan history", "--show", "1", variant="--show")
    run_json(worktree, "plan history", "--diff", "2", variant="--diff")
    run_json(worktree, "plan remove", "Cookies", "--yes", snapshot=True)


def record_work(recorder, repository, worktree):
    run_json, git_directory = recorder.run_json, repository.path / ".git"
    worktree.run_git("add", TASK_FILE)
    run_json(worktree, "task use", TASK_FILE)
    recorder.commit_file(worktree, git_directory, "auth.py", "Issue tokens\n\nTask: 1.1")
    run_json(worktree, "task next")
    recorder.commit_file(worktree, git_directory, "auth.py", "Issue a token\n\nTask: 1.1", "--amend")
    run_json(worktree, "task done", "1.3")
    run_json(worktree, "task undo", "1.3")
    run_json(worktree, "task start", "1.2")
    run_json(worktree, "task list", "--all")
    entries = {
        entry_type: run_json(worktree, "log add", entry_type, f"Token {entry_type}", *options)
        for entry_type, options in ENTRY_OPTIONS.items()
    }
    run_json(worktree, "log add", "stuck", "No certificate", "--blocker", "Expired")
    recorder.run_command(worktree, "log", "remove", entries["note"]["id"], "--yes")
    run_json(worktree, "log add", "note", "Key arrived", "--resolves", entries["stuck"]["id"])
    run_json(worktree, "log show", entries["progress"]["id"])


def record_session(recorder, worktree):
    host = ClaudeSender(worktree)

    def send_event(event, agent=None, **fields):
        payload = json.dumps(host.build_payload(event, agent, **fields))
        recorder.run_command(worktree, "agent", "hook", "claude", stdin=payload)

    send_event("SessionStart", source="startup")
    send_event("UserPromptSubmit", prompt="/opsx:apply auth")
    host.record_request("a1", 1)
    send_event("SubagentStart", "a1")
    read = host.build_call_fields("Read", {"file_path": "auth.py"})
    recorder.record_spooled_event(worktree, host.build_payload("PostToolUse", "a1", **read))
    edit = host.build_call_fields(*host.build_edit_call(TASK_FILE, "[ ] 1.3", "[x] 1.3"))
    send_event("PreToolUse", **edit)
    send_event("PostToolUseFailure", **edit)
    send_event("PermissionRequest", tool_name="Bash", tool_input={"command": "make"})
    recorder.run_json(worktree, "line", "--session", host.session)
    recorder.run_json(worktree, "session list")
    recorder.run_json(worktree, "board")
    recorder.run_json(worktree, "status")
    recorder.run_json(worktree, "stream list")
    for view in VIEWS:
        request = json.dumps({"view": view, "directory": str(worktree.path)})
        output = recorder.run_command(worktree, "agent", "view", stdin=request)
        recorder.record_value(f"agent view ({view})", json.loads(output))
    send_event("SubagentStop", "a1")
    send_event("Stop")
    send_event("SessionEnd")


def record_agent_interfaces(recorder, worktree):
    client = {"name": "test", "version": "1"}
    parameters = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = [
        {"id": 0, "method": "initialize", "params": parameters},
        {"method": "notifications/initialized"},
        {"id": 1, "method": "tools/list"},
    ]
    requests = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    response = json.loads(recorder.run_command(worktree, "mcp", stdin=requests).splitlines()[-1])
    for tool in response["result"]["tools"]:
        recorder.keys[f"mcp {tool['name']}"] |= set(tool["inputSchema"]["properties"])
    home = recorder.sandbox.create_directory("home")
    home.write_file(".claude/settings.json", '{"statusLine": {"type": "command", "command": "date"}}')
    for host in ("claude", "codex", "opencode"):
        recorder.run_command(home, "agent", "install", host)
    for path in home.path.rglob("receipt.json"):
        recorder.record_value(str(path.relative_to(home.path)), json.loads(path.read_text()))


def record_reports(recorder, repository, worktree):
    run_json = recorder.run_json
    for command in ("recap", "report", "list", "project list", "hooks status"):
        run_json(worktree, command)
    run_json(repository, "status")
    run_json(repository, "recap")
    run_json(repository, "log", "--all")
    run_json(worktree, "search", "token")
    run_json(worktree, "why", "auth.py:1")
    run_json(worktree, "stream path", "auth")
    invalid_entry = repository.store_directory.write_file("worklog/2027-01/invalid.md", "no frontmatter\n")
    run_json(repository, "doctor", code=None)
    invalid_entry.unlink()
    for path in repository.path.glob(".git/projects/*.json"):
        recorder.record_value(f".git/projects/{path.name}", json.loads(path.read_text()))


def record_stream_lifecycle(recorder, repository, worktree):
    run_json, sandbox = recorder.run_json, recorder.sandbox
    recorder.run_command(worktree, "stream", "pin")
    worktree.write_file(".env", "KEY=1\n")
    worktree.write_file("node_modules/library/index.js", "")
    run_json(repository, "stream archive", "auth", "--reason", "Later", "--yes", snapshot=True)
    run_json(repository, "stream list", "--all")
    recorder.run_command(repository, "stream", "restore", "auth", snapshot=True)
    run_json(repository, "stream merge", "auth", "--squash", "--keep", "--yes")
    run_json(repository, "stream prune", "--dry-run")
    run_json(repository, "stream prune", "--yes")
    run_json(repository, "stream new", "later", "--pending")
    repository.run_git("worktree", "add", "-b", "spike", sandbox.root / "spike")
    run_json(repository, "stream adopt", "--all")
    recorder.commit_file(sandbox.create_directory("spike"), repository.path / ".git", "spike.py", "Try")
    run_json(repository, "stream merge", "spike", "--yes")


def record_project_lifecycle(recorder, repository):
    run_json, sandbox = recorder.run_json, recorder.sandbox
    repository.run_git("init", "--bare", sandbox.root / "remote.git")
    run_json(repository, "sync", sandbox.root / "remote.git", "--yes", snapshot=True)
    recorder.run_command(repository, "project", "pin")
    recorder.run_command(repository, "project", "pause")
    run_json(repository, "project archive", "--yes")
    recorder.run_command(repository, "project", "restore", "shop")
    second_checkout = Directory(sandbox, shutil.copytree(repository.path, sandbox.root / "copy", symlinks=True))
    run_json(second_checkout, "log add", "note", "Second checkout")
    run_json(second_checkout, "project detach", "--yes")
    run_json(repository, "project archive", "--yes")
    run_json(sandbox.create_directory("home"), "project delete", "shop", "--yes")
    source = OpenCodeStore(sandbox, sandbox.root / "opencode")
    source.write_record("registry.json", projects={})
    source.write_record("notes--a4c3/project.json", name="notes", root=str(sandbox.create_directory("notes").path))
    source.append_entry("notes--a4c3", 1, "note", "Imported")
    source.append_line("notes--a4c3", b"not JSON")
    run_json(sandbox.create_directory("home"), "import opencode", source.path, code=None)
