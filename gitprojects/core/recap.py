"""The recap: the state of a scope's work, for a returning user or an agent without context."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.model import settings
from gitprojects.core.model.labels import translate_entry_type, translate_reversal
from gitprojects.core.model.plan import Plan, get_current_plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.parse import Task
from gitprojects.core.tasks.progress import TaskProgress, get_progress
from gitprojects.core.worklog.commit_runs import CommitRun, read_collapsed_log
from gitprojects.core.worklog.gaps import Gap, format_gap_duration, format_time_shift, is_gap
from gitprojects.core.worklog.read import find_last_next_step, list_latest_entries, list_open_blockers
from gitprojects.i18n import _
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry
from gitprojects.text import flatten_text

SIZE_LIMIT = 6000
_MAX_ENTRIES = 12
_MAX_SECTION_ITEMS = 5  # blockers, decisions and lessons
_MAX_NEXT_TASKS = 3
# Each text is truncated to the first of these lengths at which the recap fits SIZE_LIMIT. The last always fits.
_TRUNCATION_LENGTHS = (400, 240, 160, 110, 80, 55, 30)


class Recap(NamedTuple):
    scope: Scope
    last_activity: str | None
    gap_duration: str | None  # the time since `last_activity`, if it is at least `projects.gap`
    plan: Plan | None
    progress: TaskProgress | None
    blockers: list[Entry]
    next_step: Entry | None
    decisions: list[Entry]
    lessons: list[Entry]
    recent_items: list[Entry | CommitRun | Gap]

    @property
    def next_tasks(self) -> Sequence[Task]:
        return self.progress.list_upcoming(_MAX_NEXT_TASKS) if self.progress else []

    def to_json(self) -> dict[str, Any]:
        return {
            "project": self.scope.project.to_json(),
            "stream": self.scope.stream.to_json() if self.scope.stream else None,
            "last_activity": self.last_activity,
            "away": self.gap_duration,
            "plan": self.plan.to_json() if self.plan else None,
            "tasks": self.progress.to_json() if self.progress else None,
            "next_tasks": [{"id": t.id, "title": t.title, "line": t.line} for t in self.next_tasks],
            "blockers": [entry.to_json() for entry in self.blockers],
            "next_step": self.next_step.next_step if self.next_step else None,
            "decisions": [entry.to_json() for entry in self.decisions],
            "lessons": [_get_lesson(entry) for entry in self.lessons],
            "latest": [item.to_json() for item in self.recent_items],
        }


def build_recap(scope: Scope) -> Recap:
    threshold = scope.project.settings.get(settings.GAP)
    recent_items = read_collapsed_log(scope, _MAX_ENTRIES, threshold)
    last_time = next((item.time for item in recent_items if not isinstance(item, Gap)), None)
    now = clock.format_iso(clock.get_time())
    return Recap(
        scope,
        last_time,
        format_gap_duration(last_time, now) if last_time and is_gap(last_time, now, threshold) else None,
        get_current_plan(scope),
        get_progress(scope),
        list_open_blockers(scope, _MAX_SECTION_ITEMS + 1),
        find_last_next_step(scope),
        list_latest_entries(scope, _MAX_SECTION_ITEMS, "decision"),
        _list_project_lessons(scope),
        recent_items,
    )


def render_agent_recap(scope: Scope) -> str:
    """Render the recap of `scope` for an agent, without time shifts if `projects.clock.enabled` is off."""
    recap = build_recap(scope)
    if not scope.project.settings.get(settings.CLOCK_ENABLED):
        recap = recap._replace(recent_items=[item for item in recap.recent_items if not isinstance(item, Gap)])
    return render_recap(recap)


def render_recap(recap: Recap) -> str:
    """Return `recap` as terminal-safe plain text that is shorter than `SIZE_LIMIT`."""
    for max_length in _TRUNCATION_LENGTHS:
        text = "\n".join(_RecapFormatter(max_length).iter_lines(recap))
        if len(text) < SIZE_LIMIT - 1:
            break
    return text


def _list_project_lessons(scope: Scope) -> list[Entry]:
    """Return one mistake per distinct lesson from the project's log, which has the rollups of all streams."""
    mistakes = find_entries(scope.store, Query([None], ("mistake",)), 4 * _MAX_SECTION_ITEMS)
    lessons: dict[str, Entry] = {}
    for entry in mistakes:
        lessons.setdefault(_get_lesson(entry), entry)
    return list(lessons.values())[:_MAX_SECTION_ITEMS]


def _get_lesson(entry: Entry) -> str:
    return entry.get("lesson") or entry.summary


def _format_summary(entry: Entry) -> str:
    return "".join(f"({translate_reversal(reversal)}) " for reversal in entry.reversals) + entry.summary


def _format_local_time(time: str) -> str:
    return clock.format_local(clock.parse_iso(time), "%Y-%m-%d %H:%M")


class _RecapFormatter:
    def __init__(self, max_length: int) -> None:
        self.max_length = max_length

    def truncate(self, text: str) -> str:
        line = flatten_text(text[: 4 * self.max_length])
        return line if len(line) <= self.max_length else line[: self.max_length - 1] + "…"

    def iter_lines(self, recap: Recap) -> Iterator[str]:
        yield from self.format_header(recap)
        yield from self.format_progress(recap)
        blockers = [
            f"{self.truncate(entry.id)} {self.format_entry(entry, 'blocker')}"
            for entry in recap.blockers[:_MAX_SECTION_ITEMS]
        ]
        if len(recap.blockers) > _MAX_SECTION_ITEMS:
            blockers.append(_("and more: see 'git projects log --open'"))
        sections = {
            _("Open blockers:"): blockers,
            _("Recent decisions:"): [self.format_entry(entry, "reason") for entry in recap.decisions],
            _("Lessons of this project:"): [self.truncate(_get_lesson(entry)) for entry in recap.lessons],
        }
        for title, items in sections.items():
            if items:
                yield from ("", title, *(f"- {item}" for item in items))
        if recap.recent_items:
            yield from ("", _("Latest entries, newest first:"))
            yield from (self.format_item(item, recap.scope) for item in recap.recent_items)

    def format_header(self, recap: Recap) -> Iterator[str]:
        yield _("Project: {name}").format(name=self.truncate(recap.scope.project.name))
        if stream := recap.scope.stream:
            branch = f" ({self.truncate(stream.branch)})" if stream.branch else ""
            yield _("Stream: {name}").format(name=self.truncate(stream.name) + branch)
            if stream.purpose:
                yield _("Purpose: {purpose}").format(purpose=self.truncate(stream.purpose))
        if not recap.last_activity:
            yield _("Nothing has been logged here yet.")
        elif recap.gap_duration:
            line = _("Away for {duration}: last activity {time}")
            yield line.format(duration=recap.gap_duration, time=_format_local_time(recap.last_activity))
        else:
            yield _("Last activity: {time}").format(time=_format_local_time(recap.last_activity))

    def format_progress(self, recap: Recap) -> Iterator[str]:
        if plan := recap.plan:
            yield _("Current plan: {title} ({id})").format(title=self.truncate(plan.title), id=plan.id)
        if progress := recap.progress:
            line = _("Tasks: {done}/{total} done in {file}")
            yield line.format(done=progress.done, total=progress.total, file=self.truncate(progress.file))
            if progress.current:
                line = _("Current task: {task}").format(task=self.truncate(progress.current.label))
                yield line if progress.is_declared else f"{line} {_('(a guess)')}"
            for task in recap.next_tasks:
                yield _("Then: {task}").format(task=self.truncate(task.label))
        if entry := recap.next_step:
            line = _("Next step, as of {time}: {step}")
            yield line.format(time=_format_local_time(entry.time), step=self.truncate(entry.next_step or ""))

    def format_entry(self, entry: Entry, field: str) -> str:
        detail = entry.get(field)
        return self.truncate(entry.summary) + (f" — {self.truncate(detail)}" if detail else "")

    def format_item(self, item: Entry | CommitRun | Gap, scope: Scope) -> str:
        if isinstance(item, Gap):
            return format_time_shift(*item)
        if isinstance(item, CommitRun):
            kind = _("{count} commits").format(count=f"{item.size}{'+' if item.is_truncated else ''}")
            subjects = "; ".join(map(_format_summary, item.latest_entries))
            text = subjects + ("; …" if item.size > len(item.latest_entries) else "")
        else:
            kind, text = flatten_text(translate_entry_type(item.type)[:12])[:12], _format_summary(item)
            if item.stream != scope.id:
                text = f"({item.stream}) {text}"
        return f"- {_format_local_time(item.time)} {kind}: {self.truncate(text)}"
