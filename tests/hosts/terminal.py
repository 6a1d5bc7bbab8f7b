"""A terminal UI in a private tmux server."""

import shutil
import subprocess
import time


class Terminal:
    def __init__(self, command, *, socket, cwd, env, size, timeout):
        self._tmux = [shutil.which("tmux") or "tmux", "-u", "-f", "/dev/null", "-S", socket]
        self._env = env
        # The last screen stays after an exit, to show why. The server exits after
        # `timeout`, in case the tests die before they can close it.
        self._run_tmux(
            *["set-option", "-g", "remain-on-exit", "on", ";"],
            *["new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", cwd, *command],
            *[";", "run-shell", "-b", "-d", str(timeout), "-C", "kill-server"],
        )

    def capture_screen(self):
        """Return the text of all panes, from left to right."""
        panes = self._run_tmux("list-panes", "-F", "#{pane_id}").split()
        return "".join(self._run_tmux("capture-pane", "-p", "-t", pane, check=False) for pane in panes)

    def get_pane_focus(self):
        """Return whether each pane has the focus, from left to right."""
        return [flag == "1" for flag in self._run_tmux("list-panes", "-F", "#{pane_active}").split()]

    def wait_for_text(self, text, timeout=30):
        """Return the screen as soon as it shows `text`."""
        return self._wait_until(lambda screen: text in screen, f"{text!r} did not appear", timeout)

    def wait_for_absence(self, text, timeout=30):
        return self._wait_until(lambda screen: text not in screen, f"{text!r} did not disappear", timeout)

    def _wait_until(self, is_done, error_message, timeout):
        deadline = time.monotonic() + timeout
        while not is_done(screen := self.capture_screen()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{error_message} on this screen:\n{screen}")
            time.sleep(0.1)
        return screen

    def press(self, *keys):
        """Send `keys`, specified by their tmux names, such as Enter, Escape and C-p."""
        self._run_tmux("send-keys", *keys)

    def submit(self, text):
        self.press("-l", "--", text)
        self.wait_for_text(text[:20])
        time.sleep(0.3)  # The hosts treat an Enter right after fast typing as part of a paste.
        self.press("Enter")

    def close(self):
        self._run_tmux("kill-server", check=False)

    def _run_tmux(self, *arguments, check=True):
        return subprocess.run(
            [*self._tmux, *arguments],
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=10,
            check=check,
        ).stdout
