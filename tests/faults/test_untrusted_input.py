"""Names and messages are never interpreted as options, paths, commands, markup or escape codes."""

import json
import re

import pytest

from gitprojects.agents.mcp.calls import execute_tool_call
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.agents.palette import build_palette_view
from tests.cli.test_shell import INIT_COMMANDS
from tests.support.replay import SENDERS
from tests.support.sandbox import IS_LONG_RUN
from tests.tools import require_tool

UNTRUSTED_TEXTS = [
    "--force",
    "../../up",
    "$(touch x) `touch x`; touch x",
    "a\nerror: forged\r",
    "\x1b]0;title\x07\x1b[2J\x9b2J\u202e",
    "[bold]{0}%s[/x] '\" <b>",
    "'; DROP TABLE entries; -- * OR",
    "\udcff",
]
COMBINED_TEXT = " ".join(UNTRUSTED_TEXTS)
CONTROL_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|^error: forged", re.MULTILINE)


def run_checking_escapes(directory, *arguments, code=0, **options):
    result = directory.run_projects(*arguments, code=code, **options)
    assert not CONTROL_PATTERN.search(result.stdout + result.stderr), result
    return result.stdout


def populate_project(project, text):
    """Create a stream, use `text` for every name and message, and return the stream's worktree."""
    run_checking_escapes(project, "init", "--no-hooks", f"--name={text}", code=None)
    run_checking_escapes(project, "project", "rename", "--", text)
    run_checking_escapes(project, "stream", "new", f"--purpose={text}", "--", text)
    (stream,) = project.read_json("stream", "list")
    worktree = project / stream["path"]
    assert worktree.path.parent == project.path / ".worktrees"
    title = text.replace("\n", " ").replace("\r", " ").encode(errors="replace").decode()
    worktree.write_file("tasks.md", f"# {title}\n- [ ] 1.1 {title}\n- [ ] 1.2 {title}\n")
    worktree.write_file(f"f{text.replace('/', '')}", "")
    worktree.run_git("add", ".")
    worktree.run_git("commit", f"--message={text}\n\nTask: 1.1")
    run_checking_escapes(worktree, "hooks", "run", "tick")
    run_checking_escapes(worktree, "task", "start", "1.2")
    run_checking_escapes(worktree, "plan", "create", "--select", "-F", "-", "--", text, stdin=title)
    run_checking_escapes(worktree, "plan", "update", f"--reason={text}", f"--title={text}!")
    fields = (f"--{field}={text}" for field in ("blocker", "reason", "next", "task"))
    run_checking_escapes(worktree, "log", "add", *fields, "--", "stuck", text)
    return worktree


@pytest.mark.parametrize(
    "text", [*UNTRUSTED_TEXTS, COMBINED_TEXT] if IS_LONG_RUN else [COMBINED_TEXT], ids=lambda text: ascii(text[:9])
)
def test_all_views_escape_untrusted_text(project, sandbox, text):
    worktree = populate_project(project, text)
    (entry,) = worktree.read_json("log", "--type", "stuck")
    assert entry["blocker"] == text.encode(errors="replace").decode()

    for sender in SENDERS:
        host = sender(worktree)
        outputs = [
            host.start_session(),
            host.submit_prompt(text),
            host.spawn_agent("helper", text),
            host.get_status_line(),
        ]
        assert not CONTROL_PATTERN.search("\n".join(outputs))
    response = execute_tool_call(ScopeResolver(str(worktree.path)), "worklog_read", {}, {})
    assert not response.is_error and not CONTROL_PATTERN.search(response.text)
    for view in ("projects", "streams", "sessions", "worklog", "context", "plans", "plan"):
        page = build_palette_view({"view": view, "directory": str(worktree.path)})
        for part in (page, *page.get("options", ())):
            assert not CONTROL_PATTERN.search(" ".join(v for v in part.values() if isinstance(v, str)))
    for arguments in (
        *(["status"], ["recap"], ["line"], ["list"], ["report"], ["why", "HEAD"], ["doctor"]),
        *(["log"], ["log", "show", entry["id"]], ["task", "list"], ["task", "next"]),
        *(["plan", "list"], ["plan", "show"], ["plan", "history"], ["session", "list"]),
        *(["stream", "list"], ["board", "--once"], ["hooks", "status"], ["log", "--oneline"]),
        *(["plan", "history", "--diff=2"], ["plan", "current"], ["search", "e"]),
    ):
        assert run_checking_escapes(worktree, *arguments) or arguments == ["doctor"]
    json.loads(run_checking_escapes(worktree, "log", "--json"))
    for arguments in (
        *(["search"], ["why"], ["log", "show"], ["plan", "show"], ["task", "done"]),
        *(["task", "use"], ["stream", "path"], ["sync"], ["import", "opencode"]),
        *(["log", "remove"], ["plan", "edit"], ["plan", "current"], ["task", "undo"]),
        *(["stream", "adopt"], ["stream", "pin"], ["session", "resume"], ["project", "pin"]),
    ):
        run_checking_escapes(worktree, *arguments, "--", text, code=None)
    for option in ("stream", "project"):
        run_checking_escapes(worktree, f"--{option}={text}", "status", code=None)
    for option in ("base", "branch", "tasks"):
        run_checking_escapes(worktree, "stream", "new", "--pending", option, f"--{option}={text}", code=None)

    run_checking_escapes(worktree, "stream", "rename", "--", f"{text} again")
    name = worktree.read_json("status")["stream"]["name"]
    for shell, init_script in INIT_COMMANDS.items():
        script = f'{init_script}\ngit projects stream switch -- "$NAME"\npwd'
        result = project.run(require_tool(shell), "-c", script, env={"NAME": name})
        assert result.stdout == f"{worktree.path}\n"

    sandbox.advance_clock(days=2)  # the sessions end
    run_checking_escapes(worktree, "plan", "archive", f"--result={text}")
    run_checking_escapes(project, "stream", "merge", "--yes", f"--message={text}", worktree.path.name)
    run_checking_escapes(project, "stream", "restore", worktree.path.name)
    run_checking_escapes(project, "stream", "archive", "--yes", f"--reason={text}", worktree.path.name)
    run_checking_escapes(project, "stream", "delete", "--yes", worktree.path.name)
    project.run_git("worktree", "add", "-q", "-b", "taken", sandbox.root / f"w{text.replace('/', '')}")
    run_checking_escapes(project, "stream", "adopt", "--all", f"--name={text}")
    for arguments in (["stream", "list"], ["stream", "prune", "--yes"], ["doctor", "--fix"]):
        run_checking_escapes(project, *arguments, code=None)
    for verb in ("pause", "resume", "archive", "restore", "archive"):
        run_checking_escapes(project, "project", verb)
    run_checking_escapes(project, "project", "delete", "--yes", project.store_directory.path.name)
    assert not list(sandbox.root.rglob("x"))
    assert not [*sandbox.root.glob("up*"), *sandbox.root.parent.glob("up*"), *sandbox.home.rglob("up")]


@pytest.mark.parametrize("shell", INIT_COMMANDS)
def test_hint_command_quotes_shell_metacharacters_in_id(project, shell):
    """An id is a file name, so a synced or manually created id may not be a slug."""
    unsafe_id = "$(touch x) it's `touch x`;*"
    streams = project.store_directory.path / "streams"
    project.run_projects("stream", "new", "a", "--shared")
    project.run_projects("stream", "archive", "a")
    (streams / "a").rename(streams / unsafe_id)
    project.store_directory.write_file(f"plans/archive/{unsafe_id}.md", "# Odd plan\n")

    for arguments, expected in ((["plan", "archive"], "Odd plan"), (["stream", "switch"], "Restored")):
        (command,) = re.findall(r"hint: .*?'(git projects .*)'$", project.run_expecting_error(*arguments, unsafe_id))
        assert expected in project.run(require_tool(shell), "-c", command).stdout
    assert not list(project.path.rglob("x"))
