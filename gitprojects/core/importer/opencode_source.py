"""Reading an opencode-projects store. Corrupt data is reported with its location and skipped."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitprojects import clock, files
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.store.entry import MAX_ENTRY_BYTES
from gitprojects.store.frontmatter import Fields, decode_document, get_text_field
from gitprojects.store.store import MAX_DOCUMENT_BYTES

_FORMAT_VERSION = 1
_PLAN_DIRECTORIES = frozendict({"active": "active", "archived": "archive"})
_PLAN_HEADER = re.compile(
    r"\s*# Plan: (?P<title>.*)\n+"
    r"(?P<fields>(?:(?:Status|Plan ID|Created|Updated|Project|Worklog): .*\n+)*)"
    r"(?:Plan rule: .*\n*)?"
)


class SourceScope(NamedTuple):
    """A source project or stream: its directory in the store, and its record."""

    directory: str
    record: Fields

    @property
    def id(self) -> str:
        return os.path.basename(self.directory)

    @property
    def name(self) -> str:
        return (get_text_field(self.record, "name") or "").strip() or self.id.partition("--")[0] or "?"

    @property
    def workspace(self) -> Fields:
        return coerce_dict(self.record.get("workspace"))

    @property
    def roots(self) -> list[str]:
        """Its current and former absolute paths, newest first."""
        aliases = self.record.get("aliases")
        paths = [self.record.get("root"), self.workspace.get("path")]
        paths += aliases if isinstance(aliases, list) else []
        texts = (path for path in paths if isinstance(path, str) and path.isprintable())
        return [os.path.normpath(path) for path in texts if os.path.isabs(path)]

    @property
    def is_archived(self) -> bool:
        return self.record.get("status") == "archived"


class SourcePlan(NamedTuple):
    id: str
    status: str
    title: str
    created: str | None
    updated: str | None
    body: str


def get_default_source_directory() -> str:
    data_directory = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(data_directory, "opencode", "project-logs")


def coerce_dict(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


class OpencodeStore:
    def __init__(self, directory: str) -> None:
        self.directory = os.path.abspath(directory)
        self.problems: list[str] = []

    def report_problem(self, location: str, problem: object) -> None:
        self.problems.append(f"{location}: {problem}")

    def list_projects(self) -> list[SourceScope]:
        directories = _list_directories_with_files(self.directory, "project.json", "worklog.jsonl")
        if not directories and not os.path.isfile(os.path.join(self.directory, "registry.json")):
            raise ProjectsError(
                _("there is no opencode-projects store at '{directory}'").format(directory=self.directory),
                hint=_("specify the directory that contains its registry.json"),
            )
        registry = coerce_dict((self._read_json(self.directory, "registry.json") or {}).get("projects"))
        projects = []
        for directory in directories:
            registry_record = coerce_dict(registry.get(os.path.basename(directory)))
            file_record = self._read_json(directory, "project.json")
            if file_record is not None or registry_record:
                record = {**registry_record, **(file_record or {})} or {"root": self._find_root_in_worklog(directory)}
                projects.append(SourceScope(directory, record))
        return projects

    def list_streams(self, project: SourceScope) -> list[SourceScope]:
        """Return the streams of `project`, oldest first."""
        directories = _list_directories_with_files(f"{project.directory}/streams", "stream.json", "worklog.jsonl")
        records = ((directory, self._read_json(directory, "stream.json")) for directory in directories)
        streams = [SourceScope(directory, record) for directory, record in records if record is not None]
        return sorted(streams, key=lambda stream: clock.normalize_timestamp(stream.record.get("createdAt")) or "")

    def iter_worklog_lines(self, scope: SourceScope) -> Iterator[tuple[str, Fields]]:
        """Yield the location and fields of each valid worklog line of `scope`."""
        path = os.path.join(scope.directory, "worklog.jsonl")
        try:
            for line_number, data in enumerate(_iter_lines(path), 1):
                location = f"{path}:{line_number}"
                if data.strip() and (line := self._parse_entry(data, location)):
                    yield location, line
        except OSError as error:
            self.report_problem(path, error.strerror)

    def iter_plans(self, scope: SourceScope) -> Iterator[SourcePlan]:
        for status, name in _PLAN_DIRECTORIES.items():
            directory = os.path.join(scope.directory, "plans", name)
            for file in files.list_visible_names(directory):
                if file.endswith(".md") and (text := self._read_text(directory, file)) is not None:
                    yield _parse_plan(file.removesuffix(".md"), status, text.replace("\r\n", "\n"))

    def read_current_plan_id(self, scope: SourceScope) -> str | None:
        return get_text_field(self._read_json(scope.directory, "plans/current.json") or {}, "planID")

    def read_sessions(self, scope: SourceScope) -> dict[str, Fields]:
        sessions = coerce_dict((self._read_json(scope.directory, "sessions.json") or {}).get("sessions"))
        return {key: coerce_dict(value) for key, value in sessions.items()}

    def _find_root_in_worklog(self, directory: str) -> Any:
        """Return the first `root` in the worklog of `directory`. Early releases wrote no project.json."""
        lines = OpencodeStore(self.directory).iter_worklog_lines(SourceScope(directory, {}))
        return next((line["root"] for _, line in lines if "root" in line), None)

    def _parse_entry(self, data: bytes, location: str) -> Fields | None:
        if len(data) > MAX_ENTRY_BYTES:
            self.report_problem(location, _("the line is longer than the limit of 1 MB"))
        elif (line := self._parse_json(data, location)) is None:
            pass
        elif not clock.normalize_timestamp(line.get("time")):
            self.report_problem(location, _("the entry has no valid time"))
        elif not (get_text_field(line, "summary") or "").strip():
            self.report_problem(location, _("the entry has no summary"))
        else:
            return line
        return None

    def _read_json(self, directory: str, name: str) -> Fields | None:
        """Return the JSON object in the file `name`: empty if the file is missing, None if it is corrupt."""
        path = os.path.join(directory, name)
        if not os.path.isfile(path):
            return {}
        text = self._read_text(directory, name)
        return None if text is None else self._parse_json(text, path)

    def _read_text(self, directory: str, name: str) -> str | None:
        path = os.path.join(directory, name)
        try:
            return decode_document(files.read_file(path, MAX_DOCUMENT_BYTES), path) if os.path.isfile(path) else None
        except (ProjectsError, OSError) as error:
            self.problems.append(str(convert_to_projects_error(error)))
            return None

    def _parse_json(self, data: str | bytes, location: str) -> Fields | None:
        try:
            value = json.loads(data)
        except (ValueError, RecursionError) as error:
            if isinstance(data, str) and isinstance(error, json.JSONDecodeError):  # a file, not a worklog line
                location += f":{error.lineno}"
            self.report_problem(location, _("not valid JSON"))
            return None
        if not isinstance(value, dict):
            self.report_problem(location, _("not a JSON object"))
        elif value.get("v", _FORMAT_VERSION) != _FORMAT_VERSION:
            problem = _("unsupported format version; expected {version}").format(version=_FORMAT_VERSION)
            self.report_problem(location, problem)
        else:
            return value
        return None


def _list_directories_with_files(parent: str, *names: str) -> list[str]:
    directories = (os.path.join(parent, name) for name in files.list_visible_names(parent))
    return [path for path in directories if any(os.path.isfile(os.path.join(path, name)) for name in names)]


def _iter_lines(path: str) -> Iterator[bytes]:
    """Yield the lines of `path`, truncated to `MAX_ENTRY_BYTES + 1` to bound memory use."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            while line := file.readline(MAX_ENTRY_BYTES + 1):
                yield line
                while line and not line.endswith(b"\n"):
                    line = file.readline(MAX_ENTRY_BYTES)


def _parse_plan(plan_id: str, status: str, text: str) -> SourcePlan:
    """Parse `text` and strip its header, which repeats the file's location and contains the source machine's paths."""
    header = _PLAN_HEADER.match(text)
    if not header:
        heading = re.search(r"^# +(\S.*)", text, re.MULTILINE)
        return SourcePlan(plan_id, status, heading[1] if heading else plan_id, None, None, text)
    fields = dict(line.split(": ", 1) for line in header["fields"].split("\n") if line)
    created, updated = (clock.normalize_timestamp(fields.get(key)) for key in ("Created", "Updated"))
    title, body = header["title"].strip() or plan_id, text[header.end() :].rstrip("\n")
    return SourcePlan(plan_id, status, title, created or updated, updated, body)
