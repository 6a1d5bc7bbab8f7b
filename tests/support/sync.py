"""Simulated machines that have separate clones and stores and share one bare remote."""

import json

from tests.support.sandbox import Directory


class Machine(Directory):
    def __init__(self, sandbox, name, remote):
        super().__init__(sandbox, sandbox.root / name / "shop")
        self.data_directory = sandbox.root / name / "store"
        sandbox.create_directory(name).run_git("clone", "-q", remote.path, "shop")

    def run(self, *command, env=None, **options):
        return super().run(*command, env={"GIT_PROJECTS_HOME": self.data_directory, **(env or {})}, **options)

    def read_json_in(self, directory, *arguments, **options):
        """Run `git projects` in `directory`, such as a worktree, and parse its JSON."""
        output = self.run_git("-C", directory, "projects", *arguments, "--json", **options)
        return json.loads(output)

    @property
    def store_directory(self):
        return Directory(self.sandbox, self.data_directory / self.run_git("config", "projects.id").strip())

    def sync(self, *options):
        return self.read_json("sync", "origin", "--yes", *options)

    def add_note(self, summary, *flags):
        return self.read_json(*flags, "log", "add", "note", summary)["id"]

    def list_notes(self):
        return sorted(e["summary"] for e in self.read_json("log", "--all", "--type", "note"))

    def read_synced_files(self):
        store_path = self.store_directory.path
        paths = (path.relative_to(store_path) for path in store_path.rglob("*.md"))
        return {str(p): (store_path / p).read_text() for p in paths if p.parts[0] != "local"}


def sync_until_identical(*machines):
    """Sync every machine, then check that they have converged and have nothing left to send."""
    for machine in (*machines, *machines[:-1]):
        machine.sync()
    assert all(machine.read_synced_files() == machines[0].read_synced_files() for machine in machines)
    assert not any(machines[-1].sync()["sent"].values())


def create_bare_remote(sandbox):
    seed = sandbox.create_repository("seed")
    seed.run_git("clone", "-q", "--bare", ".", sandbox.root / "remote.git")
    return sandbox.create_directory("remote.git")


def dump_all_objects(repository):
    """Return the content of every object, reachable or not."""
    return repository.run_git("cat-file", "--batch-all-objects", "--batch")


def create_plan(directory, title, body, *options):
    """Create a plan and return its id."""
    return directory.read_json("plan", "create", title, "-F", "-", *options, stdin=body)["id"]
