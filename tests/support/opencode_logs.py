"""Write test data in the storage format of opencode-projects."""

import json

from tests.support.sandbox import Directory

PROJECT_ID, STREAM_ID = "dev-shop--e828", "add-auth--b470"
PLAN_TEMPLATE = """\
# Plan: {title}

Status: {status}
Plan ID: {id}
Created: 2026-05-01T10:00:00.000Z
Updated: 2026-05-02T10:00:00.000Z
Project: dev-shop--e828
Worklog: {store}/worklog.jsonl

Plan rule: use this file for the intended route.

## Goal

One page.
"""


class OpenCodeStore(Directory):
    """A store in opencode-projects' format."""

    def write_record(self, name, /, **fields):
        fields = {"v": 1, "createdAt": "2026-05-01T09:00:00.000Z", "status": "active", **fields}
        self.write_file(name, json.dumps(fields, indent=2))

    def append_entry(self, directory, minute, entry_type, summary, **fields):
        line = {"v": 1, "time": format_minute_timestamp(minute), "type": entry_type, "summary": summary, **fields}
        self.append_line(directory, json.dumps(line).encode())

    def append_line(self, directory, line):
        with open(self.path / directory / "worklog.jsonl", "ab") as file:
            file.write(line + b"\n")

    def append_rollup(self, stream, name, minute, entry_type, summary, **fields):
        source = {
            "kind": "stream-rollup",
            "streamID": stream,
            "streamName": name,
            "streamLog": f"{self.path}/{PROJECT_ID}/streams/{stream}/worklog.jsonl",
            "streamEntryTime": format_minute_timestamp(minute),
            "streamEntryType": entry_type,
            "streamEntrySummary": summary,
        }
        self.append_entry(PROJECT_ID, minute + 1, entry_type, f"Stream {name}: {summary}", source=source, **fields)

    def write_plan(self, directory, status, plan_id, title):
        text = PLAN_TEMPLATE.format(title=title, status=status, id=plan_id, store=self.path / directory)
        return self.write_file(f"{directory}/plans/{status}/{plan_id}.md", text)

    def read_all_files(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}


def format_minute_timestamp(minute):
    return f"2026-05-01T10:{minute:02}:00.000Z"
