"""Converting opencode-projects worklog lines to entries."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence

from gitprojects import clock
from gitprojects.core.importer.opencode_source import SourceScope, coerce_dict
from gitprojects.core.worklog.record import build_rollup, derive_entry_id
from gitprojects.store.entry import MANUAL_ENTRY_TYPES, Entry
from gitprojects.store.frontmatter import Fields, get_text_field
from gitprojects.text import slugify

_TEXT_KEYS = ("task", "next", "reason", "lesson", "blocker", "result", "session")
_LOCATION_KEYS = ("v", "project", "root", "scope", "stream", "source")
_RECOGNIZED_KEYS = {*_TEXT_KEYS, *_LOCATION_KEYS, "time", "type", "summary", "plan", "files", "projectImpact"}


class PathRewriter:
    """A converter of the source machine's absolute paths to relative ones, because imported data may be synced."""

    def __init__(self, project: SourceScope, streams: Sequence[SourceScope]) -> None:
        self._store_directory = get_text_field(project.record, "dir") or project.directory
        roots = {root for scope in (project, *streams) for root in scope.roots} | {self._store_directory}
        longest_first = sorted(roots - {"/"}, key=len, reverse=True)
        alternation = "|".join(map(re.escape, longest_first))
        self._pattern = re.compile(rf"(?<![\w./~-])(?:{alternation})(?:(/(?=\S))|(?![\w-]|\.\w))")

    def rewrite_text(self, text: str) -> str:
        return self._pattern.sub(lambda match: "" if match[1] else ".", text)

    def rewrite_files(self, paths: object) -> list[str]:
        """Make `paths` relative. Omit plan files, which `plan` covers; use the base name of external files."""
        texts = (p for p in (paths if isinstance(paths, list) else [paths]) if isinstance(p, str))
        relative = (self.rewrite_text(p) for p in texts if not p.startswith(f"{self._store_directory}/"))
        names = (os.path.basename(p.rstrip("/")) if p.startswith(("/", "~")) else p for p in relative)
        return list(dict.fromkeys(filter(None, names)))


class EntryConverter:
    """The converter for one source project. `streams` and `plans` map source ids to imported ids."""

    def __init__(
        self, project: SourceScope, rewriter: PathRewriter, streams: dict[str, str], plans: dict[tuple[str, str], str]
    ) -> None:
        self._project, self._rewriter, self._streams, self._plans = project, rewriter, streams, plans
        self._duplicate_counts: Counter[str] = Counter()

    def convert_line(self, line: Fields, stream: SourceScope | None) -> Entry:
        origin = coerce_dict(line.get("source"))
        if stream is None and origin.get("kind") == "stream-rollup":
            return self._build_rollup(line, origin)
        source_id = stream.id if stream else ""
        first_id = self._derive_id(line, source_id, 0)
        entry_id = self._derive_id(line, source_id, self._duplicate_counts[first_id])
        self._duplicate_counts[first_id] += 1
        return self._build_entry(line, entry_id, source_id, self._streams.get(source_id))

    def _build_rollup(self, line: Fields, origin: Fields) -> Entry:
        """Return the rollup for `line`, with the id that a native rollup would have, to prevent a duplicate."""
        original = {
            **line,
            "time": clock.normalize_timestamp(origin.get("streamEntryTime")) or line["time"],
            "summary": get_text_field(origin, "streamEntrySummary") or line["summary"],
        }
        source_id = get_text_field(origin, "streamID") or "?"
        name = get_text_field(origin, "streamName") or source_id
        scope = self._streams.get(source_id) or slugify(name, "stream")
        return build_rollup(self._build_entry(original, self._derive_id(original, source_id, 0), source_id, scope))

    def _derive_id(self, line: Fields, stream: str, occurrence: int) -> str:
        parts = (clock.normalize_timestamp(line["time"]), line.get("type"), line["summary"], occurrence)
        return derive_entry_id("opencode", self._project.id, stream, *map(str, parts))

    def _build_entry(self, line: Fields, entry_id: str, source_id: str, scope: str | None) -> Entry:
        fields: Fields = {k: self._rewriter.rewrite_text(v) for k in _TEXT_KEYS if (v := get_text_field(line, k))}
        plan = get_text_field(coerce_dict(line.get("plan")), "id") or get_text_field(line, "plan") or ""
        plan = os.path.basename(plan).removesuffix(".md")
        fields |= {
            "plan": self._plans.get((source_id, plan), plan),
            "files": self._rewriter.rewrite_files(line.get("files")),
            "project_impact": line.get("projectImpact") is True,
        }
        extra_fields = {key: value for key, value in line.items() if key not in _RECOGNIZED_KEYS}
        entry_type = line.get("type")
        if entry_type not in MANUAL_ENTRY_TYPES:
            entry_type, extra_fields = "note", {"type": entry_type, **extra_fields}
        body = "\n".join(f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in extra_fields.items())
        return Entry(
            id=entry_id,
            time=clock.normalize_timestamp(line["time"]) or "",
            type=str(entry_type),
            summary=self._rewriter.rewrite_text(line["summary"]),
            scope=scope,
            fields={key: value for key, value in fields.items() if value},
            body=self._rewriter.rewrite_text(body),
        )
