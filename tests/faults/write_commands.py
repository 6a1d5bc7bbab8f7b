"""Every write command. Each `prepare_*` function sets up the repository and returns the command's arguments."""

import json

from tests.support.hooks import TASKS
from tests.support.opencode_logs import PROJECT_ID, OpenCodeStore
from tests.support.replay import ClaudeSender

PLAN_BODY = "A step of the route.\n" * 2000


def init_project(repo):
    """Register `repo` with a note and a plan, which must survive every injected fault."""
    repo.write_file("tasks.md", TASKS)
    repo.write_file(".gitignore", ".env\n")
    repo.run_git("add", ".")
    repo.run_git("commit", "-m", "Add tasks")
    repo.run_projects("init", "--no-hooks")
    repo.run_projects("log", "add", "note", "Acknowledged")
    repo.run_projects("plan", "create", "Route", "--select", "-F", "-", stdin=PLAN_BODY)
    return repo


def _create_large_stream(repo):
    init_project(repo).run_projects("stream", "new", "auth")
    auth = repo / ".worktrees/auth"
    for index in range(20):
        auth.write_file(f"src/{index}.py", f"line = {index}\n" * 20_000)
    auth.write_file("README.md", "# Shop, with a login\n")
    auth.write_file(".env", "KEY=mine")
    auth.run_git("add", ".")
    auth.run_git("commit", "-m", "Log in")
    auth.run_projects("log", "add", "note", "In the stream")


def prepare_init(repo):
    return ["init"]


def prepare_log_add(repo):
    init_project(repo).run_projects("stream", "new", "docs", "--shared")
    return ["--stream", "docs", "log", "add", "mistake", "Slip", "--lesson", "Look"]


def prepare_log_remove(repo):
    return ["log", "remove", init_project(repo).read_json("log", "add", "note", "A secret")["id"], "--yes"]


def prepare_plan_create(repo):
    return ["plan", "create", "Other", "--select", "-F", init_project(repo).path / "README.md"]


def prepare_plan_update(repo):
    return ["plan", "update", "--reason", "Shorter", "-F", init_project(repo).path / "README.md"]


def prepare_plan_archive(repo):
    return ["plan", "archive", init_project(repo).read_json("plan", "list")[0]["id"], "--result", "Done"]


def prepare_plan_current(repo):
    return ["plan", "current", init_project(repo).read_json("plan", "create", "Other")["id"]]


def prepare_plan_edit(repo):
    init_project(repo).sandbox.setenv("GIT_EDITOR", "echo One more step. >>")
    return ["plan", "edit", "--reason", "Longer"]


def prepare_plan_restore(repo):
    repo.run_projects(*prepare_plan_update(repo))
    return ["plan", "history", "--restore", "1"]


def prepare_plan_remove(repo):
    plan = init_project(repo).read_json("plan", "create", "Secret", "-F", "-", stdin="A secret\n")
    return ["plan", "remove", plan["id"], "--yes"]


def prepare_task_use(repo):
    init_project(repo).commit_file("docs/todo.md", TASKS)
    return ["task", "use", "docs/todo.md"]


def prepare_task_start(repo):
    init_project(repo)
    return ["task", "start", "1.2"]


def prepare_task_done(repo):
    init_project(repo)
    return ["task", "done", "1.1", "1.3"]


def prepare_task_undo(repo):
    repo.run_projects(*prepare_task_done(repo))
    return ["task", "undo", "1.1", "1.3"]


def prepare_stream_new(repo):
    init_project(repo)
    return ["stream", "new", "auth"]


def prepare_stream_switch(repo):
    init_project(repo).run_projects("stream", "new", "auth", "--pending")
    return ["stream", "switch", "auth", "--", "true"]


def prepare_stream_adopt(repo):
    init_project(repo).run_git("worktree", "add", "-q", ".worktrees/auth")
    return ["stream", "adopt", "--all"]


def prepare_stream_rename(repo):
    repo.run_projects(*prepare_stream_new(repo))
    return ["stream", "rename", "auth", "Login"]


def prepare_stream_pin(repo):
    repo.run_projects(*prepare_stream_new(repo))
    return ["stream", "pin", "auth"]


def prepare_stream_prune(repo):
    _create_large_stream(repo)
    repo.run_git("merge", "-q", "stream/auth")
    return ["stream", "prune", "--yes"]


def prepare_stream_merge(repo):
    _create_large_stream(repo)
    return ["stream", "merge", "auth", "--squash", "--yes"]


def prepare_stream_archive(repo):
    _create_large_stream(repo)
    return ["stream", "archive", "auth", "--yes"]


def prepare_stream_restore(repo):
    repo.run_projects(*prepare_stream_archive(repo))
    return ["stream", "restore", "auth"]


def prepare_stream_delete(repo):
    repo.run_projects(*prepare_stream_archive(repo))
    return ["stream", "delete", "auth", "--yes"]


def prepare_project_rename(repo):
    init_project(repo)
    return ["project", "rename", "Store"]


def prepare_project_pause(repo):
    init_project(repo)
    return ["project", "pause"]


def prepare_project_resume(repo):
    repo.run_projects(*prepare_project_pause(repo))
    return ["project", "resume"]


def prepare_project_archive(repo):
    init_project(repo)
    return ["project", "archive", "shop"]


def prepare_project_delete(repo):
    repo.run_projects(*prepare_hooks_install(repo))
    repo.run_projects("project", "archive", "shop")
    return ["project", "delete", "shop", "--yes"]


def prepare_project_detach(repo):
    """Detach `repo`, the original checkout, so that the project moves to the copy."""
    repo.run_projects(*prepare_hooks_install(repo))
    repo.run("cp", "-a", ".", repo.sandbox.root / "copy")
    (repo / repo.sandbox.root / "copy").run_projects("init")
    return ["project", "detach", "shop", "--yes"]


def prepare_hooks_install(repo):
    init_project(repo).write_file(".git/hooks/post-commit", "#!/bin/sh\n: my own\n").chmod(0o755)
    return ["hooks", "install"]


def prepare_hooks_uninstall(repo):
    repo.run_projects(*prepare_hooks_install(repo))
    return ["hooks", "uninstall"]


def prepare_agent_install(repo):
    init_project(repo).sandbox.create_directory("home").write_file(".claude/settings.json", '{"model": "mine"}\n')
    return ["agent", "install", "claude"]


def prepare_agent_uninstall(repo):
    repo.run_projects(*prepare_agent_install(repo))
    return ["agent", "uninstall", "claude"]


def prepare_session_clear(repo):
    host = ClaudeSender(init_project(repo))
    host.spawn_agent("scout")
    host.finish_agent("scout")
    return ["session", "clear"]


def prepare_doctor_fix(repo):
    repo.run_projects(*prepare_hooks_install(repo))
    repo.run_projects("stream", "new", "auth")
    (repo.path / ".git/hooks/post-commit").unlink()
    return ["doctor", "--fix"]


def prepare_sync(repo):
    """Set up a sync that both sends and receives entries."""
    root, arguments = repo.sandbox.root, ["sync", "origin", "--yes"]
    init_project(repo).run_git("clone", "-q", "--bare", ".", root / "remote.git")
    repo.run_git("remote", "add", "origin", root / "remote.git")
    repo.run_projects(*arguments)
    repo.run_git("clone", "-q", root / "remote.git", root / "other")
    for command in (arguments, ["log", "add", "note", "Theirs"], ["plan", "create", "Their plan"], arguments):
        (repo / root / "other").run_projects(*command, env={"GIT_PROJECTS_HOME": str(root / "theirs")})
    repo.run_projects("log", "add", "note", "Ours")
    return arguments


def prepare_import(repo):
    source_store = OpenCodeStore(repo.sandbox, repo.sandbox.root / "logs")
    source_store.write_record("registry.json", projects={})
    source_store.write_record(f"{PROJECT_ID}/project.json", name="Shop", root=str(repo.path))
    docs = f"{PROJECT_ID}/streams/docs--a491"
    source_store.write_record(f"{docs}/stream.json", name="Docs", workspace={"mode": "shared-workdir"})
    source_store.write_plan(PROJECT_ID, "active", "2026-05-01-checkout", "Checkout")
    source_store.write_file(f"{PROJECT_ID}/plans/current.json", json.dumps({"planID": "2026-05-01-checkout"}))
    for minute in range(3):
        source_store.append_entry(PROJECT_ID, minute, "note", f"Note {minute}")
        source_store.append_entry(docs, minute, "finish", f"Page {minute}")
    return ["import", "opencode", source_store.path]


def prepare_tick(repo):
    init_project(repo).commit_file("work.py", "", "Work\n\nTask: 1.1")
    return ["hooks", "run", "tick"]


def prepare_catch_up(repo):
    init_project(repo).commit_file("first.py", "")
    repo.run_projects("log")
    repo.run_git("commit", "--amend", "-m", "Reworded")
    repo.commit_file("tasks.md", TASKS.replace("[ ]", "[x]", 1))
    repo.commit_file("last.py", "")
    return ["hooks", "run", "catch-up", repo.path, repo.path / ".git"]


# Unpinning, and pinning or restoring a project, write one field in the same way as commands listed here.
WRITE_COMMANDS = [
    *(prepare_init, prepare_log_add, prepare_log_remove, prepare_plan_create, prepare_plan_update),
    *(prepare_plan_archive, prepare_plan_remove, prepare_plan_current, prepare_plan_edit, prepare_plan_restore),
    *(prepare_task_use, prepare_task_start, prepare_task_done, prepare_task_undo, prepare_stream_switch),
    *(prepare_stream_adopt, prepare_stream_rename, prepare_stream_pin, prepare_stream_prune, prepare_stream_new),
    *(prepare_stream_merge, prepare_stream_archive, prepare_stream_restore, prepare_stream_delete),
    *(prepare_project_rename, prepare_project_pause, prepare_project_resume, prepare_project_archive),
    *(prepare_project_delete, prepare_project_detach, prepare_hooks_install, prepare_hooks_uninstall),
    *(prepare_agent_install, prepare_agent_uninstall, prepare_session_clear, prepare_doctor_fix, prepare_sync),
    *(prepare_import, prepare_tick, prepare_catch_up),
]
# The subset for the default suite. streams/test_crash_recovery.py covers the other commands that end a stream.
DEFAULT_WRITE_COMMANDS = [
    *(prepare_init, prepare_log_add, prepare_log_remove, prepare_plan_update, prepare_task_done),
    *(prepare_stream_new, prepare_stream_merge, prepare_sync, prepare_import, prepare_tick, prepare_catch_up),
]
# Rerunning one of these creates a second entry or plan.
NON_IDEMPOTENT_COMMANDS = (prepare_log_add, prepare_plan_create)
