"""Resolving a name to one candidate, generating numbered names, and formatting lists of names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count

from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.i18n import _
from gitprojects.text import normalize_unicode

_MAX_LISTED_NAMES = 12


class NotFoundError(ProjectsError):
    pass


def resolve_name[T](
    kind: str, query: str, candidates: Iterable[T], get_names: Callable[[T], Sequence[str]], *, exact: bool = False
) -> T:
    """Return the candidate that `query` matches by id, else by another name, else (unless `exact`) by unique prefix.

    Matching is case-insensitive. `get_names` returns the names of a candidate, its id first.
    """
    folded_query = fold_name(query)
    name_table = [(candidate, [fold_name(name) for name in get_names(candidate)]) for candidate in candidates]
    id_matches = [c for c, aliases in name_table if aliases[0] == folded_query]
    exact_matches = id_matches or [c for c, aliases in name_table if folded_query in aliases]
    prefix_matches = [
        c for c, aliases in name_table if folded_query and any(name.startswith(folded_query) for name in aliases)
    ]
    matches = exact_matches or prefix_matches
    if len(matches) == 1 and (exact_matches or not exact):
        return matches[0]
    noun, hint = _get_noun_and_hint(kind)
    if not matches:
        raise NotFoundError(_("no {kind} is named '{name}'").format(kind=noun, name=query), hint=hint)
    choices = format_name_list([get_names(candidate)[0] for candidate in matches])
    if len(matches) == 1:
        message = _("this needs the {kind}'s full name").format(kind=noun)
        raise ProjectsError(message, hint=_("did you mean {choices}?").format(choices=choices))
    message = _("'{name}' could be several {kind}s: {choices}").format(name=query, kind=noun, choices=choices)
    raise ProjectsError(message, hint=_("name one by its id"))


def _get_noun_and_hint(kind: str) -> tuple[str, str]:
    """Translate on error only, because a project is resolved before its language setting is known."""
    return {
        "project": (_("project"), _("'git projects list' shows them")),
        "stream": (_("stream"), CommandHint(_("{command} shows them"), "stream list --all")),
        "plan": (_("plan"), CommandHint(_("{command} shows them"), "plan list --all")),
        "session": (_("session"), CommandHint(_("{command} shows them"), "session list --all")),
        "worktree": (_("worktree of this repository"), _("'git worktree list' shows them")),
    }[kind]


def iter_numbered_names(name: str) -> Iterator[str]:
    """Yield `name`, then `name` with the suffixes -2, -3 and so on."""
    return (name if suffix == 1 else f"{name}-{suffix}" for suffix in count(1))


def format_name_list(names: Sequence[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_NAMES
    suffix = _(" and {count} more").format(count=omitted_count) if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def fold_name(name: str) -> str:
    return normalize_unicode(name).casefold().strip()
