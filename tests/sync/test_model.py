"""Model-based tests: random operations on three machines converge after syncing."""

import random

import pytest

from tests.support.sandbox import IS_LONG_RUN
from tests.support.sync import Machine, create_bare_remote, create_plan, dump_all_objects, sync_until_identical


@pytest.mark.parametrize("seed", range(20 if IS_LONG_RUN else 1))
def test_three_clones_converge_after_random_operations(sandbox, seed):
    rng = random.Random(seed)
    remote = create_bare_remote(sandbox)
    machines = [Machine(sandbox, name, remote) for name in ("a", "b", "c")]
    for machine in machines:
        machine.run_projects("init")
        machine.run_projects("stream", "new", "docs", "--shared")  # three streams with one id
    plan = machines[0].read_json("plan", "create", "Route", "-F", "-", stdin="a\n\nb\n\nc\n")["id"]
    tokens_by_entry, plan_tokens = {}, []

    for step in range(80 if IS_LONG_RUN else 36):
        machine, token = rng.choice(machines), f"token{step}."
        (action,) = rng.choices(["write", "edit", "plan", "remove", "sync"], [5, 2, 2, 1, 5])
        files = machine.read_synced_files()
        entry_files = [(entry, path) for entry in tokens_by_entry for path in files if path.endswith(f"-{entry}.md")]
        if action == "write":
            scope = rng.choice([["--no-stream"], ["--stream", "docs"]])
            tokens_by_entry[machine.add_note(token, *scope)] = [token]
        elif action == "edit" and entry_files:
            entry, path = rng.choice(entry_files)
            machine.store_directory.write_file(path, f"{files[path]}{token}\n")
            tokens_by_entry[entry].append(token)
        elif action == "plan" and (path := f"plans/active/{plan}.md") in files:
            machine.store_directory.write_file(path, f"{files[path]}{token}\n")
            plan_tokens.append(token)
        elif action == "remove" and entry_files:
            entry, _ = rng.choice(entry_files)
            machine.run_projects("log", "remove", entry, "--yes")
            del tokens_by_entry[entry]
        elif action == "sync":
            machine.sync()

    for machine in (*machines, *machines[:2]):
        machine.sync()
    files = machines[0].read_synced_files()
    assert machines[1].read_synced_files() == machines[2].read_synced_files() == files
    notes = machines[2].read_json("log", "--all", "--type", "note")
    assert sorted(note["id"] for note in notes) == sorted(tokens_by_entry)
    for note in notes:
        text = note["summary"] + note.get("body", "")
        assert all(text.count(token) == 1 for token in tokens_by_entry[note["id"]]), text
    assert all(files[f"plans/active/{plan}.md"].count(token) == 1 for token in plan_tokens)


class RecordModel:
    """The expected plans and streams, identified by unique tokens because ids collide and a sync renames them."""

    def __init__(self, rng, remotes):
        self.rng, self.remotes = rng, remotes
        self.plan_tokens = set()  # tokens of the plans that must exist at the end
        self.stream_notes = {}  # the note tokens of each stream that must exist, by its token
        self.unpushed_tokens = {}  # maps each unpushed token to the machine that created it
        self.secrets = set()  # tokens that were deleted before any push

    def create_plan(self, machine, token):
        create_plan(machine, "Route", token, "--no-stream")
        self.plan_tokens.add(token)
        self.unpushed_tokens[token] = machine

    def remove_plan(self, machine, _token):
        if plan := self.choose_item(machine.read_json("plan", "list", "--all")):
            token = machine.read_json("plan", "show", plan["id"])["body"].split()[0]
            machine.run_projects("plan", "remove", plan["id"], "--yes")
            self.plan_tokens.discard(token)
            self.mark_deleted(token)

    def revise_plan(self, machine, token):
        """Add `token` to a random plan, and remove it in the next revision."""
        if plan := self.choose_item(machine.read_json("plan", "list")):
            body = machine.read_json("plan", "show", plan["id"])["body"]
            for text in (f"{body}\n{token}", body):
                machine.run_projects("plan", "update", plan["id"], "-F-", "--reason=Why", stdin=text)
            self.secrets.add(token)

    def archive_plan(self, machine, _token):
        if plan := self.choose_item(machine.read_json("plan", "list")):
            machine.run_projects("plan", "archive", plan["id"])

    def create_stream(self, machine, token):
        stream_id = machine.read_json("stream", "new", "work", "--shared", "--purpose", token)["id"]
        create_plan(machine, "Route", token, "--stream", stream_id)
        self.stream_notes[token] = set()
        self.unpushed_tokens[token] = machine

    def write_note(self, machine, token):
        if stream := self.choose_item(machine.read_json("stream", "list")):
            machine.add_note(token, "--stream", stream["id"])
            self.stream_notes[stream["purpose"]].add(token)

    def delete_stream(self, machine, _token):
        streams = [s for s in machine.read_json("stream", "list") if s["purpose"] in self.unpushed_tokens]
        if stream := self.choose_item(streams):
            machine.run_projects("stream", "archive", stream["id"])
            machine.run_projects("stream", "delete", stream["id"], "--yes")
            self.secrets |= self.stream_notes.pop(stream["purpose"])
            self.mark_deleted(stream["purpose"])

    def preview_sync(self, machine, _token):
        machine.run_projects("sync", self.choose_item(self.remotes).path, "--dry-run")

    def sync_machine(self, machine, _token):
        machine.run_projects("sync", self.choose_item(self.remotes).path, "--yes")
        self.unpushed_tokens = {token: owner for token, owner in self.unpushed_tokens.items() if owner is not machine}

    def mark_deleted(self, token):
        if self.unpushed_tokens.pop(token, None):
            self.secrets.add(token)

    def choose_item(self, items):
        return self.rng.choice(items) if items else None


@pytest.mark.parametrize("seed", range(20 if IS_LONG_RUN else 1))
def test_colliding_records_stay_separate_and_deleted_text_stays_local(sandbox, seed):
    rng = random.Random(seed)
    remotes = [create_bare_remote(sandbox), sandbox.create_directory("second.git")]
    remotes[1].run_git("init", "--bare")
    machines = [Machine(sandbox, name, remotes[0]) for name in ("a", "b", "c")]
    machines[0].run_projects("init", "--no-hooks")
    for machine in machines:
        machine.sync()
    model = RecordModel(rng, remotes)
    weights = {
        model.create_plan: 3,
        model.remove_plan: 1,
        model.revise_plan: 1,
        model.archive_plan: 1,
        model.create_stream: 3,
        model.write_note: 3,
        model.delete_stream: 1,
        model.preview_sync: 1,
        model.sync_machine: 7,
    }
    for step in range(60 if IS_LONG_RUN else 36):
        (action,) = rng.choices(list(weights), list(weights.values()))
        action(rng.choice(machines), f"token{step}.")

    for remote in reversed(remotes):
        for machine in machines:
            machine.run_projects("sync", remote.path, "--yes")
    sync_until_identical(*machines)
    machine = machines[0]
    plans = machine.read_json("plan", "list", "--all")
    bodies = [machine.read_json("plan", "show", plan["id"])["body"].strip() for plan in plans]
    assert sorted(bodies) == sorted(model.plan_tokens)
    streams = machine.read_json("stream", "list")
    assert sorted(stream["purpose"] for stream in streams) == sorted(model.stream_notes)
    for stream in streams:
        flags = ("--stream", stream["id"])
        notes = machine.list_summaries(*flags, "--type", "note")
        assert sorted(notes) == sorted(model.stream_notes[stream["purpose"]])
        assert machine.read_json(*flags, "plan", "show")["body"].strip() == stream["purpose"]
    source_ids = {entry["id"] for entry in machine.read_json("log", "--all", "--type", "start")}
    start_entries = machine.read_json("log", "--type", "start")
    assert sorted(e["plan"] for e in start_entries if not e["stream"]) == sorted(p["id"] for p in plans)
    assert sorted(e["stream"] for e in start_entries if e.get("rollup_of") in source_ids) == sorted(
        stream["id"] for stream in streams
    )
    remote_objects = "".join(map(dump_all_objects, remotes))
    assert [secret for secret in model.secrets if secret in remote_objects] == []
