"""The base class of the host drivers: an isolated environment, headless runs and the terminal UI."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from tests.hosts.install import find_binary
from tests.hosts.model import MockModelServer
from tests.hosts.network import NetworkNamespace
from tests.hosts.steps import Compact, Edit, ErrorReply, Shell, Spawn, TextReply, ToolCall, Usage, Write
from tests.hosts.terminal import Terminal

DUMMY_KEY = "dummy"


@dataclass
class HostRun:
    session: str | None
    returncode: int
    output: str
    requests: list

    def list_turns(self, agent=None):
        """Return the requests of the main agent or of sub-agent `agent`, except title and summary requests."""
        return [r for r in self.requests if r.kind == "turn" and r.agent == agent]

    @property
    def last_turn(self):
        return self.list_turns()[-1]


class HostDriver:
    """A real host with its own scripted model. Use it as a context manager.

    A driver sets `name`, `binary` (a pattern under node_modules), `session_key` (in the JSON
    output), `ready_text` (on the idle screen) and `context_limit_tokens`, and defines `configure`,
    `get_host_variables`, `build_headless_arguments`, `build_terminal_arguments` and `build_tool_calls`.
    """

    def __init__(self, home, cwd, path=os.defpath, env=None):
        binary = find_binary(self.binary)
        # `cwd` and `env` may be changed between runs.
        self.home, self.cwd, self.env = Path(home).resolve(), Path(cwd).resolve(), dict(env or {})
        with ExitStack() as stack:
            # Not under pytest's directories, whose names are too long for a socket's path.
            temp_directory = tempfile.TemporaryDirectory(prefix="host-", ignore_cleanup_errors=True)
            self.temp_directory = Path(stack.enter_context(temp_directory))
            (self.temp_directory / "bin").mkdir()
            (self.temp_directory / "bin" / self.name).symlink_to(binary)
            self.path = f"{self.temp_directory / 'bin'}{os.pathsep}{path}"
            self.network = NetworkNamespace()
            stack.callback(self.network.close)
            self.model = MockModelServer(self.network.listener)
            stack.callback(self.model.close)
            self.configure()
            self._cleanup = stack.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def build_environment(self):
        base_variables = {"HOME": self.home, "PATH": self.path, "TMPDIR": self.temp_directory, "LANG": "C.UTF-8"}
        return {key: str(value) for key, value in (base_variables | self.get_host_variables() | self.env).items()}

    def set_script(self, *steps, agent=None):
        """Set the model's next replies to `steps`. `run` calls this; terminal UI tests call it directly."""
        self.model.set_script([reply for step in steps for reply in self._build_replies(step)], agent)

    def _build_replies(self, step):
        if isinstance(step, TextReply | ToolCall | ErrorReply):
            return [step]
        if isinstance(step, Compact):
            step = Shell("true", usage=Usage(input=self.context_limit_tokens))
        elif isinstance(step, Spawn):
            self.set_script(*step.steps, agent=step.name)
        elif isinstance(step, Edit | Write):
            step = replace(step, path=str(self.cwd / step.path))
        # A step's usage counts once, even where the host needs two calls for it.
        first_call, *other_calls = self.build_tool_calls(step)
        zero_usage_calls = [replace(call, usage=Usage(0, 0)) for call in other_calls]
        return [replace(first_call, usage=step.usage, delay=step.delay), *zero_usage_calls]

    def run(self, prompt, *steps, resume=None, options=(), launcher=None, check=True):
        """Run one headless turn, in a new session or in the one whose id is `resume`.

        A `launcher` is a command that starts the host with the arguments that follow it.
        """
        self.configure()
        self.set_script(*steps)
        request_offset = len(self.model.requests)
        arguments = [*self.build_headless_arguments(resume), *options, *self.build_prompt_arguments(prompt)]
        returncode, output = self.execute([*(launcher or [self.name]), *arguments])
        if check and returncode:
            raise AssertionError(f"{self.name} exited with {returncode}:\n{output}")
        return HostRun(self._parse_session_id(output), returncode, output, self.model.requests[request_offset:])

    def build_prompt_arguments(self, prompt):
        return ["--", prompt]

    def compact(self, session):
        """Compact `session` with a turn that fills the context, for hosts without a headless compact command."""
        return self.run("Carry on.", Compact(), resume=session)

    def execute(self, command, timeout=60):
        """Run `command` in the host's environment, and return its exit code and output."""
        # A file, since a pipe would make us wait for hooks that outlive the host.
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log_file:
            process = subprocess.Popen(
                [*self.network.command_prefix, *command],
                cwd=self.cwd,
                env=self.build_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
            )
            try:
                process.wait(timeout)
            except BaseException as error:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                log_file.seek(0)
                error.add_note(log_file.read())
                raise
            log_file.seek(0)
            return process.returncode, log_file.read()

    def start_terminal(self, resume=None, *, command=None, size=(140, 40), timeout=300):
        """Start the terminal UI, or a `command` that launches it, and wait for its prompt."""
        self.configure()
        command = command or [self.name, *self.build_terminal_arguments(resume)]
        terminal = Terminal(
            # With `env` there are always several arguments, so tmux does not use a shell.
            [*self.network.command_prefix, "env", *command],
            socket=Path(tempfile.mkdtemp(dir=self.temp_directory)) / "tmux",
            cwd=self.cwd,
            env=self.build_environment(),
            size=size,
            timeout=timeout,
        )
        self._cleanup.callback(terminal.close)
        terminal.wait_for_text(self.ready_text)
        return terminal

    def _parse_session_id(self, output):
        events = (json.loads(line) for line in output.splitlines() if line.startswith('{"'))
        return next((event[self.session_key] for event in events if self.session_key in event), None)
