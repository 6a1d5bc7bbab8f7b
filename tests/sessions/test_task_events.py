"""Phase detection, the task-reporting instruction, and agent edits that tick checkboxes."""

import pytest

from gitprojects.core.tasks.phase import get_phase, set_phase
from gitprojects.core.worklog.read import list_latest_entries
from tests.support.replay import SENDERS, TASK_FILE, TASKS, ClaudeSender, CodexSender

TASK_INSTRUCTION = "report each task through the `task` tool"
TWO_OPEN_TASKS = "- [ ] 1.3 Refresh tokens\n- [ ] 1.4 Log out\n"
TWO_DONE_TASKS = TWO_OPEN_TASKS.replace("[ ]", "[x]")


@pytest.fixture
def project(project):
    project.write_file(TASK_FILE, TASKS)
    return project


def list_logged_tasks(checkout):
    entries = list_latest_entries(checkout.get_scope(), 10, "task")
    return sorted((entry.get("task"), entry.get("session")) for entry in entries)


@pytest.mark.parametrize("sender", SENDERS)
def test_task_instruction_is_injected_once_and_after_compaction(project, sender):
    host = sender(project)
    assert TASK_INSTRUCTION not in host.start_session() + host.run_command("propose", "add-auth")
    assert TASK_INSTRUCTION in host.run_command("apply")
    assert get_phase(project.get_scope()) == ("apply", "add-auth")
    assert host.submit_prompt() + host.run_shell("make") == ""
    assert TASK_INSTRUCTION in host.compact()
    assert TASK_INSTRUCTION in host.spawn_agent("a1")
    assert host.run_shell("make", agent="a1") == ""
    project.run_git("config", "projects.injectInstructions", "off")
    assert TASK_INSTRUCTION not in host.compact()

    host.run_shell("openspec archive add-auth --yes", failed=True)
    host.run_shell("openspec archive another --yes")
    assert get_phase(project.get_scope()) == ("apply", "add-auth")
    change_directory = (project.path / TASK_FILE).parent
    host.run_shell("openspec archive add-auth -y", run=lambda: change_directory.rename(project.path / "archived"))
    assert get_phase(project.get_scope()) == ("none", None)


def test_phase_detection(project):
    host, scope = ClaudeSender(project), project.get_scope()

    def invoke_skill(name):
        host.call_tool("Skill", {"skill": name, "args": "dark-mode"})

    def read_file(name):
        host.call_tool("Read", {"file_path": str(project.path / name)})

    def write_file(name):
        host.write_file(name, "# Why\n")

    initial_phase = ("verify", "add-auth")
    for action, argument, expected in [
        (host.submit_prompt, "/opsx:propose add a dark mode", ("propose", None)),
        (host.submit_prompt, "/opsx:apply and be quick", ("apply", "add-auth")),
        (host.submit_prompt, "/opsx:ff dark-mode", ("propose", "dark-mode")),
        (host.submit_prompt, "$openspec-sync-specs", ("sync", "add-auth")),
        (host.submit_prompt, "/opsx:apply ../../x", ("apply", "add-auth")),
        (host.submit_prompt, "What does /opsx:apply do?", initial_phase),
        (host.submit_prompt, "/opsx:onboard", initial_phase),
        (invoke_skill, "openspec-apply-change", ("apply", "dark-mode")),
        (invoke_skill, "review", initial_phase),
        (host.run_shell, 'cd . && openspec new change "dark-mode"', ("propose", "dark-mode")),
        (host.run_shell, "npx -y @fission-ai/openspec status --change=b --json", ("verify", "b")),
        (host.run_shell, "openspec instructions apply --change 'b'", ("apply", "b")),
        (host.run_shell, "cat .codex/skills/openspec-apply-change/SKILL.md", ("apply", "add-auth")),
        (host.run_shell, 'openspec status --change "$name"', initial_phase),
        (host.run_shell, "echo openspec archive add-auth", initial_phase),
        (host.run_shell, "openspec archive --help", initial_phase),
        (read_file, "openspec/changes/other/design.md", initial_phase),
        (write_file, "openspec/changes/other/design.md", ("propose", "other")),
        (write_file, "openspec/changes/add-auth/design.md", initial_phase),
        (write_file, "openspec/changes/archive/old/design.md", initial_phase),
        (write_file, "vendor/openspec/changes/x/design.md", initial_phase),
    ]:
        set_phase(scope, *initial_phase)
        action(argument)
        assert get_phase(scope) == expected, argument
    set_phase(scope, None)
    read_file(TASK_FILE)
    assert get_phase(scope) == ("explore", "add-auth")


@pytest.mark.parametrize("sender", SENDERS)
def test_single_tick_is_allowed_and_multiple_warn_or_are_denied(project, sender):
    host = sender(project)
    host.run_command("apply", "add-auth")
    project.run_git("config", "projects.strict", "on")
    assert host.edit_file(TASK_FILE, "- [ ] 1.2 Check passwords\n", "- [x] 1.2 Check passwords\n") == ""
    assert list_logged_tasks(project) == [("1.2", host.session)]

    before = project.read_file(TASK_FILE)
    for attempt_edit in (
        lambda: host.edit_file(TASK_FILE, TWO_OPEN_TASKS, TWO_DONE_TASKS),
        lambda: host.edit_file(TASK_FILE, TWO_OPEN_TASKS.replace("\n", "  \n"), TWO_DONE_TASKS),
        lambda: host.write_file(TASK_FILE, TASKS.replace("[ ]", "[x]")),
    ):
        attempt_edit()
        assert "ticks 2 tasks at once" in host.denial_reason
        assert project.read_file(TASK_FILE) == before
    project.write_file("notes.md", TWO_OPEN_TASKS)
    assert (host.write_file("notes.md", TWO_DONE_TASKS), host.denial_reason) == ("", None)
    assert (host.write_file(TASK_FILE, f"# Tasks\n\n{before}"), host.denial_reason) == ("", None)

    project.run_git("config", "projects.strict", "off")
    reminder = host.edit_file(TASK_FILE, TWO_OPEN_TASKS, TWO_DONE_TASKS)
    assert "ticks 2 tasks at once" in reminder and "\n" not in reminder
    assert [task for task, _ in list_logged_tasks(project)] == ["1.2", "1.3", "1.4"]


def test_ticks_are_counted_for_every_edit_tool(project):
    project.write_file(TASK_FILE, TASKS.replace("\n", "\r\n"))
    claude, codex = ClaudeSender(project), CodexSender(project / "openspec")
    path = str(project.path / TASK_FILE)
    replace_all_input = {"file_path": path, "old_string": "[ ]", "new_string": "[x]", "replace_all": True}
    assert "ticks 3 tasks" in claude.call_tool("Edit", replace_all_input, failed=True)
    edits = [{"old_string": f"[ ] 1.{n}", "new_string": f"[x] 1.{n}"} for n in (4, 2)]
    assert "ticks 2 tasks" in claude.call_tool("MultiEdit", {"file_path": path, "edits": edits})

    mismatched_text = "- [ ] 1.2 Check passwords\n- [ ] 1.3 Renew tokens\n- [ ] 1.4 Log out"
    call = claude.build_edit_call(TASK_FILE, mismatched_text, mismatched_text.replace("[ ]", "[x]"))
    assert "ticks 2 tasks" in claude.call_tool(*call)

    _, patch = codex.build_patch_call(
        "*** Add File: x.py\n+pass\n*** Update File: changes/add-auth/tasks.md\n"
        "@@ Tasks\n - [x] 1.1 Add the form\n"
        "-- [ ] 1.2 Check passwords\n+- [x] 1.2 Check passwords\n"
        "@@\n-- [ ] 1.4 Log out\n+- [x] 1.4 Log out\n*** End of File\n"
    )
    assert "ticks 2 tasks" in codex.call_tool("apply_patch", patch)
    assert "ticks 2 tasks" in codex.run_shell(f"apply_patch <<'EOF'\n{patch['command']}EOF")
    assert list_logged_tasks(project) == []  # none of these edits was applied to the file

    claude.send_pre_tool(*claude.build_edit_call(TASK_FILE, "[ ] 1.4", "[x] 1.4"), None)
    project.write_file(TASK_FILE, TASKS.replace("[ ] 1.4", "[x] 1.4"))
    claude.end_turn()  # the PostToolUse hook was killed
    assert list_logged_tasks(project) == [("1.4", claude.session)]
