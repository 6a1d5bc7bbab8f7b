"""Shell completion of names from the store."""

from collections.abc import Callable, Iterable

import click
lazy from click.shell_completion import CompletionItem

from gitprojects.core.model.project_lookup import list_projects
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import list_streams
from gitprojects.errors import ProjectsError
from gitprojects.text import flatten_text
from gitprojects.ui.context import resolve_requested_scope

Completer = Callable[[click.Context, click.Parameter, str], list["CompletionItem"]]


def build_completer(list_choices: Callable[[Scope], Iterable[tuple[str, str]]]) -> Completer:
    """Return a `shell_complete` callback for the `(value, description)` pairs of `list_choices`. It never fails."""

    def complete_value(ctx: click.Context, _: click.Parameter, prefix: str) -> list[CompletionItem]:
        try:
            return [
                CompletionItem(value, help=flatten_text(description))
                for value, description in list_choices(resolve_requested_scope(ctx))
                if value.lower().startswith(prefix.lower()) and value.isprintable()
            ]
        except ProjectsError, OSError:
            return []

    return complete_value


complete_projects = build_completer(lambda _: [(project.id, project.name) for project in list_projects()])
complete_streams = build_completer(lambda scope: [(s.id, s.name) for s in list_streams(scope.project) if s.is_active])


def complete_paths(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
    """Complete like the type `click.Path`, whose constructor imports `gettext` and `locale`."""
    return click.Path().shell_complete(ctx, param, incomplete)
