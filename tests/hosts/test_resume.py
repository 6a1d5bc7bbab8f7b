"""`session resume` with each host's own terminal UI."""

from tests.hosts.codex import TRUST_HOOKS
from tests.hosts.steps import Shell, TextReply


def test_session_resumes_in_owning_stream_worktree(host, auth, project):
    session = host.run("First", TextReply("Early answer")).session
    host.cwd = project.path.resolve()
    host_options = [TRUST_HOOKS] if host.name == "codex" else []
    resume_command = ["git", "projects", "session", "resume", session[:-2], "--", *host_options]

    host.set_script(Shell("git commit --allow-empty -m Resumed"), TextReply("Late answer"))
    terminal = host.start_terminal(command=resume_command)
    terminal.wait_for_text("Early answer")
    terminal.submit("Go on")
    terminal.wait_for_text("Late answer")

    (commit,) = auth.read_json("log", "--type", "commit")
    assert (commit["summary"], commit["session"]) == ("Resumed", session)
    assert [record["id"] for record in project.read_json("session", "list", "--all")] == [session]
