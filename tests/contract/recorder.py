"""Run the installed command, and record the keys of its output and of the files that it writes."""

import json
import os
import shlex
import shutil
from collections import defaultdict

from tests.contract.key_paths import collect_key_paths, parse_git_spool_record, read_project_file

_SNAPSHOT_SCRIPT = """\
#!/bin/sh
mkdir -p {snapshots}/$$/local/streams/any
cp {store}/*/local/*.json {snapshots}/$$/local 2>/dev/null
cp {store}/*/local/streams/*/*.json {snapshots}/$$/local/streams/any 2>/dev/null
exec {git} "$@"
"""
_BLOCKING_SCRIPT = "#!/bin/sh\nwhile kill -0 $PPID 2>/dev/null; do sleep 0.2; done\n"


class KeyRecorder:
    """A recorder whose `keys` maps each case name to the union of the key paths that were observed for it."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.keys = defaultdict(set)
        self._parsed_files = set()
        self._snapshots = sandbox.create_directory("snapshots").path
        paths = {"snapshots": self._snapshots, "store": sandbox.store, "git": shutil.which("git")}
        script = _SNAPSHOT_SCRIPT.format_map({k: shlex.quote(str(v)) for k, v in paths.items()})
        self._git_wrapper = sandbox.create_directory("snapshot-bin").write_file("git", script)
        self._git_wrapper.chmod(0o755)

    def record_value(self, case, value):
        self.keys[case] |= collect_key_paths(value)

    def run_command(self, directory, *arguments, snapshot=False, **options):
        """Return stdout. With `snapshot`, also record files that exist only while git is called."""
        env = {"PATH": f"{self._git_wrapper.parent}:{os.environ['PATH']}"} if snapshot else {}
        output = directory.run("git-projects", *arguments, env=env, **options).stdout
        self._record_store()
        return output

    def run_json(self, directory, command, *arguments, variant="", **options):
        """Run `command` with --json and return the value. `variant` names a case with a different output shape."""
        output = self.run_command(directory, *command.split(), *arguments, "--json", **options)
        value = json.loads(output)
        self.record_value(f"{command} --json {variant}".strip(), value)
        return value

    def commit_file(self, directory, git_directory, name, message, *options):
        """Commit `name` with no background catch-up, and record the hook's spool record."""
        # The hook starts no catch-up while this file names a running process.
        (git_directory / "projects/waiting").write_text(f"{os.getpid()}\n")
        directory.write_file(name, f"{message}\n")
        directory.run_git("add", name)
        directory.run_git("commit", "-m", message, *options)
        for path in git_directory.glob("projects/spool/*"):
            self.record_value(".git/projects/spool/*", parse_git_spool_record(path.read_bytes()))

    def record_spooled_event(self, directory, payload):
        """Send `payload` while git blocks, so that the hook times out and leaves it spooled."""
        blocking_git = self.sandbox.create_directory("blocking-bin").write_file("git", _BLOCKING_SCRIPT)
        blocking_git.chmod(0o755)
        env = {"PATH": f"{blocking_git.parent}:{os.environ['PATH']}"}
        directory.run("git-projects", "agent", "hook", "claude", stdin=json.dumps(payload), env=env)
        for path in self.sandbox.store.glob(".spool/*"):
            for line in path.read_text().splitlines():
                self.record_value(".spool/*", json.loads(line))

    def _record_store(self):
        for project in self.sandbox.store.glob("[!.]*/"):
            for path in [*project.rglob("*.md"), *project.rglob("*.json")]:
                self._record_project_file(str(path.relative_to(project)), path.read_bytes())
        for snapshot in list(self._snapshots.iterdir()):
            for path in snapshot.rglob("*.json"):
                self._record_project_file(str(path.relative_to(snapshot)), path.read_bytes())
            shutil.rmtree(snapshot)

    def _record_project_file(self, relative_path, data):
        if (relative_path, data) not in self._parsed_files:
            self._parsed_files.add((relative_path, data))
            if parsed := read_project_file(relative_path, data):
                self.record_value(*parsed)
