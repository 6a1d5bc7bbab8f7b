"""Editing a plan in git's editor."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy import subprocess

from gitprojects import files
from gitprojects.core.model.plan import Plan, read_plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.plans.edit import check_plan_text, update_plan
from gitprojects.errors import ProjectsError
from gitprojects.git.config import get_git_variable
from gitprojects.i18n import _
from gitprojects.store import frontmatter
from gitprojects.store.plan_files import DRAFT_NAME_LENGTH, DRAFTS_DIRECTORY
from gitprojects.store.store import MAX_DOCUMENT_BYTES, Store
from gitprojects.ui.output import print_stderr


def edit_plan_in_editor(scope: Scope, plan: Plan, reason: str, directory: str = os.curdir) -> bool:
    """Open `plan` in the editor and return whether it changed. Fails on a concurrent update."""
    original = read_plan(scope, plan)
    initial_text = original.body.removesuffix("\n") + "\n"
    with edit_draft(scope.store, plan.id, initial_text, directory) as body:
        if body != initial_text:
            update_plan(scope, plan.id, reason=reason, body=body, version=original.version)
    return body != initial_text


@contextmanager
def edit_draft(store: Store, name: str, text: str, directory: str = os.curdir) -> Iterator[str]:
    """Yield `text` as edited by the user. If the block fails, keep the draft and print its path."""
    draft = f"{DRAFTS_DIRECTORY}/{name[:DRAFT_NAME_LENGTH]}-{os.urandom(3).hex()}.md"
    path = store.get_path(draft)
    initial_data = text.encode(errors="replace")
    store.write(draft, initial_data)
    try:
        _run_editor(path, directory)
        yield check_plan_text(frontmatter.decode_document(files.read_file(path, MAX_DOCUMENT_BYTES), path))
    except BaseException:
        if store.exists(draft) and store.read(draft, sys.maxsize) != initial_data:
            print_stderr(_("Your text is kept in {path}").format(path=path))
        else:
            store.remove(draft)
        raise
    store.remove(draft)


def _run_editor(path: str, directory: str) -> None:
    """Edit `path` with the editor that git config names in `directory`, and run it there."""
    editor = get_git_variable(directory, "GIT_EDITOR")
    # A configured editor may not need a terminal; git's fallback would hang without one.
    if not editor or (editor in ("vi", "editor") and not sys.stdin.isatty()):
        raise ProjectsError(
            _("there is no terminal for an editor"), hint=_("pass the text with -F FILE, or -F - for stdin")
        )
    if subprocess.run(["sh", "-c", f'{editor} "$@"', editor, path], cwd=directory).returncode:
        raise ProjectsError(
            _("there was a problem with the editor '{editor}'").format(editor=editor),
            hint=_("choose another with 'git config core.editor', or pass the text with -F FILE"),
        )
