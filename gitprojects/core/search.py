"""Ranked full-text search over entries and plans."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gitprojects.core.model.plan import PLAN_STATUSES, Plan, list_plans, list_scopes_with_plans
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry
from gitprojects.store.frontmatter import parse_body
from gitprojects.store.search_index import (
    PlanSource,
    SearchMatch,
    find_matches,
    iter_searchable_texts,
    normalize_search_text,
)
from gitprojects.store.store import Store
lazy from gitprojects.core.worklog.read import LogFilter, build_log_query

DEFAULT_LIMIT = 50
MAX_LENGTH, MAX_TERMS = 2000, 64
_EXCERPT_LENGTH = 160


class SearchHit(NamedTuple):
    project: Project
    document: Entry | Plan
    excerpt: str | None  # the matching line, when the summary does not show the whole match

    @property
    def type(self) -> str:
        return "plan" if isinstance(self.document, Plan) else self.document.type

    @property
    def summary(self) -> str:
        return self.document.title if isinstance(self.document, Plan) else self.document.summary

    @property
    def time(self) -> str:
        return self.document.updated if isinstance(self.document, Plan) else self.document.time

    def to_json(self) -> dict[str, Any]:
        common_fields = {"id": self.document.id, "time": self.time, "type": self.type, "summary": self.summary}
        hit_fields = {"project": self.project.id, "excerpt": self.excerpt}
        return {**common_fields, "commit": None, **self.document.to_json(), **hit_fields}


def search_documents(targets: Iterable[Project | Scope], text: str, *, limit: int = DEFAULT_LIMIT) -> list[SearchHit]:
    """Return up to `limit` entries and plans of `targets` that contain every term of `text`, best match first.

    A `Project` includes all its streams, even archived ones; a `Scope` includes only itself.
    """
    terms = parse_search_terms(text)
    scored_hits: list[tuple[float, SearchHit]] = []
    for target in targets:
        scored_hits += _search_target(target, terms, limit)
        scored_hits.sort(key=lambda pair: pair[1].time, reverse=True)
        scored_hits.sort(key=lambda pair: pair[0])
        del scored_hits[limit:]
        target.store.index.close()  # hundreds of open indexes would exhaust the file descriptors
    return [hit for _, hit in scored_hits]


def search_log(scope: Scope, text: str, log_filter: LogFilter, limit: int) -> list[Entry]:
    """Return up to `limit` entries that pass `log_filter` and contain every term of `text`, best match first."""
    matches = _collect_matches(scope.store, parse_search_terms(text), build_log_query(scope, log_filter), None, limit)
    matches.sort(key=lambda match: match.score)
    return [match.target for match in matches[:limit] if isinstance(match.target, Entry)]


def parse_search_terms(text: str) -> list[str]:
    """Split `text` into words and double-quoted phrases. There is no other query syntax."""
    if len(text) <= MAX_LENGTH:
        pairs = re.findall(r'(?<!\S)"([^"]*[^"\s][^"]*)"(?!\S)|(\S+)', normalize_search_text(text))
        terms = list(dict.fromkeys(phrase.strip() or word for phrase, word in pairs))
        if not terms:
            raise UsageError(_("there is nothing to search for"), hint=_("specify a word or part of one"))
        if len(terms) <= MAX_TERMS:
            return terms
    message = _("a search takes at most {words} words and {characters} characters")
    hint = _("keep only the most specific words")
    raise UsageError(message.format(words=MAX_TERMS, characters=MAX_LENGTH), hint=hint)


def _search_target(target: Project | Scope, terms: Sequence[str], limit: int) -> Iterator[tuple[float, SearchHit]]:
    if isinstance(target, Scope):
        project, scopes, scope_ids = target.project, [target], [target.id]
    else:
        project, scopes, scope_ids = target, list_scopes_with_plans(target), None
    store = project.store
    plans = {plan.file: plan for scope in scopes for plan in list_plans(scope, PLAN_STATUSES)}
    sources = [PlanSource(file, p.stream, p.title, p.updated) for file, p in plans.items()]
    query = Query(scope_ids, deduplicate_rollups=scope_ids is None)
    for score, _time, document in _collect_matches(store, terms, query, sources, limit):
        if isinstance(document, Entry):
            excerpt = _extract_excerpt(document.summary, iter_searchable_texts(document.fields, document.body), terms)
            yield score, SearchHit(project, document, excerpt)
        elif plan := plans.get(document):
            excerpt = _extract_excerpt(plan.title, [parse_body(store.read(document), document)], terms)
            yield score, SearchHit(project, plan, excerpt)


def _collect_matches(
    store: Store, terms: Sequence[str], query: Query, plans: Sequence[PlanSource] | None, limit: int
) -> list[SearchMatch]:
    """Return the full-text matches, plus the entries whose commit hash or id starts with the only term."""
    matches = find_matches(store, terms, query, plans, limit)
    if len(terms) == 1 and re.fullmatch(r"[0-9a-f]{7,64}", terms[0]):
        id_matches = find_entries(store, query._replace(commit_prefix=terms[0]), limit)
        id_matches += find_entries(store, query._replace(id_prefix=terms[0]), limit)
        matches = [match for match in matches if match.target not in id_matches]
        matches += [SearchMatch(float("-inf"), entry.time, entry) for entry in id_matches]
    return matches


def _extract_excerpt(summary: str, texts: Iterable[str], terms: Sequence[str]) -> str | None:
    missing_terms = [term for term in terms if term not in normalize_search_text(summary)]
    for line in (line for text in texts if missing_terms for line in text.splitlines()):
        folded_line = normalize_search_text(line)
        if offsets := [folded_line.index(term) for term in missing_terms if term in folded_line]:
            line = " ".join(line.split())
            start = max(0, min(offsets) - _EXCERPT_LENGTH // 4) if len(line) > _EXCERPT_LENGTH // 2 else 0
            end = start + _EXCERPT_LENGTH
            return ("…" if start else "") + line[start:end] + ("…" if len(line) > end else "")
    return None
