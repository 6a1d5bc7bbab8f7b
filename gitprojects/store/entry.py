"""The worklog entry type and its file format."""

from typing import Any, NamedTuple

from gitprojects import clock, files
from gitprojects.i18n import _
from gitprojects.store import frontmatter
from gitprojects.store.frontmatter import Fields, InvalidDocumentError, get_text_field, is_true
from gitprojects.store.store import get_scope_prefix
from gitprojects.text import is_file_name

# The types that users and agents write; `commit` and `task` entries are automatic.
MANUAL_ENTRY_TYPES = ("start", "progress", "decision", "mistake", "stuck", "finish", "next", "note")
ENTRY_TYPES = (*MANUAL_ENTRY_TYPES, "commit", "task")
MAX_ENTRY_BYTES = files.MEGABYTE

_HEADER_KEYS = ("id", "time", "type", "summary")
_BOOLEAN_KEYS = ("project_impact", "dropped", "task_was_done")
_LIST_KEYS = ("files", "old_commits", "commits", "tasks", "resolves")
_REVERSAL_LABELS = frozendict({"dropped": "dropped", "squashed_into": "squashed", "undone": "undone"})


class Entry(NamedTuple):
    id: str
    time: str
    type: str
    summary: str
    scope: str | None  # the stream whose worklog contains it; None for the project
    fields: Fields  # all the other frontmatter
    body: str = ""
    path: str = ""  # relative to the store; empty until it is stored

    def get(self, key: str) -> str | None:
        return get_text_field(self.fields, key)

    @property
    def stream(self) -> str | None:
        """The stream of origin, which for a rollup differs from `scope`."""
        return self.scope or self.get("stream")

    @property
    def tasks(self) -> list[str]:
        """The ids of the referenced tasks; a commit may have several."""
        task_ids = (self.get("task"), *self.fields.get("tasks", ()))
        return list(dict.fromkeys(task for task in task_ids if task))

    @property
    def next_step(self) -> str | None:
        return self.get("next") or (self.summary if self.type == "next" else None)

    @property
    def blocker_text(self) -> str:
        return self.get("blocker") or self.summary

    @property
    def resolves(self) -> list[str]:
        """The ids of the blockers that it closes."""
        return list(self.fields.get("resolves", ()))

    @property
    def reversals(self) -> list[str]:
        """The labels of the later changes that invalidated this commit or finished task, if any."""
        return [label for key, label in _REVERSAL_LABELS.items() if self.fields.get(key)]

    @property
    def hashes(self) -> list[str]:
        """The current commit hash, followed by the hashes before rewrites."""
        return [name for name in (self.get("commit"), *self.fields.get("old_commits", ())) if name]

    def to_json(self) -> dict[str, Any]:
        header = {**_serialize_header(self), "stream": self.stream}
        body = {"body": self.body} if self.body else {}
        return {**header, **self.fields, **header, "commit": self.get("commit"), **body}


def _serialize_header(entry: Entry) -> Fields:
    return {"id": entry.id, "time": entry.time, "type": entry.type, "summary": entry.summary}


def get_entry_path(entry: Entry) -> str:
    compact_time = entry.time.replace("-", "").replace(":", "")
    return f"{get_scope_prefix(entry.scope)}worklog/{entry.time[:7]}/{compact_time}-{entry.id}.md"


def get_tombstone_path(entry_id: str) -> str:
    """Return the path of the file that marks `entry_id` as removed, so that it is never recorded again."""
    return f"removed/{entry_id}.md"


def render_entry(entry: Entry) -> bytes:
    if len(entry.summary) + len(entry.body) > MAX_ENTRY_BYTES:
        raise files.SizeLimitError(_("the entry"), MAX_ENTRY_BYTES)
    header = _serialize_header(entry)
    return check_entry_size(frontmatter.render_document({**header, **entry.fields}, entry.body))


def check_entry_size(data: bytes) -> bytes:
    if len(data) > MAX_ENTRY_BYTES:
        raise files.SizeLimitError(_("the entry"), MAX_ENTRY_BYTES)
    return data


def parse_entry(data: bytes, name: str, scope: str | None, path: str) -> Entry:
    fields, body = frontmatter.parse_document(data, name)
    header = {key: get_text_field(fields, key) for key in _HEADER_KEYS}
    for key in ("time", "summary"):
        if not header[key]:
            raise InvalidDocumentError(name, _find_key_line(key, data), _("the entry has no '{key}'").format(key=key))
    try:
        time = clock.format_iso(clock.parse_iso(fields["time"]))
    except ValueError:
        problem = _("'{time}' is not a time such as 2027-01-02T14:30:00Z").format(time=fields["time"])
        raise InvalidDocumentError(name, _find_key_line("time", data), problem) from None
    entry_id = header["id"] or path.rpartition("/")[2].removesuffix(".md")
    if not is_file_name(entry_id):
        problem = _("'{entry_id}' cannot be an id").format(entry_id=entry_id)
        raise InvalidDocumentError(name, _find_key_line("id", data), problem)
    extra = {k: _coerce_field(k, v) for k, v in fields.items() if k not in _HEADER_KEYS and v is not None}
    return Entry(entry_id, time, header["type"] or "note", fields["summary"], scope, extra, body, path)


def _coerce_field(key: str, value: Any) -> Any:
    if key in _BOOLEAN_KEYS:
        return is_true(value)
    if key in _LIST_KEYS:
        return [str(item) for item in (value if isinstance(value, list) else [value])]
    return value


def _find_key_line(key: str, data: bytes) -> int:
    offset = data.find(f"\n{key}:".encode())
    return data.count(b"\n", 0, offset + 1) + 1
