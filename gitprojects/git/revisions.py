"""Resolving a revision that the user typed, and rejecting an ambiguous one.

Git picks the first match of a short name and at most prints a warning, which
`core.warnAmbiguousRefs` disables. So the candidates are listed here instead.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitprojects.errors import ProjectsError
from gitprojects.git.branches import HEADS, resolve_commit, resolve_ref_name
from gitprojects.git.run import OFFLINE_ENV, run_git
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word, is_hash

# The expansions of a short name that gitrevisions(7) lists.
_REF_TEMPLATES = ("refs/{}", "refs/tags/{}", "refs/heads/{}", "refs/remotes/{}", "refs/remotes/{}/HEAD")


class AmbiguousRevisionError(ProjectsError):
    def __init__(self, revision: str, candidates: Sequence[str]) -> None:
        super().__init__(
            _("'{revision}' is ambiguous").format(revision=revision),
            hint=_("use one of these names instead: {candidates}").format(
                candidates=", ".join(map(escape_shell_word, candidates))
            ),
        )


class Revision(NamedTuple):
    commit: str
    ref: str | None  # the full ref name; None for a hash or an expression such as `main~2`


def resolve_revision(directory: str, revision: str) -> Revision | None:
    """Resolve `revision`, or return None if it names no commit. Raise `AmbiguousRevisionError` if ambiguous."""
    if not revision.isprintable() or revision.startswith("^"):
        return None
    revision = _expand_previous_branch(directory, revision)
    if len(candidates := list_revision_candidates(directory, revision)) > 1:
        raise AmbiguousRevisionError(revision, candidates)
    revision = candidates[0] if candidates else revision
    commit = resolve_commit(directory, revision)
    return Revision(commit, resolve_ref_name(directory, revision)) if commit else None


def list_revision_candidates(directory: str, revision: str) -> list[str]:
    """Return `revision` once for each ref or commit that its leading name matches, in full."""
    name = re.split(r"[~^:]|@\{", revision, maxsplit=1)[0]
    suffix = revision.removeprefix(name)
    # `@{upstream}` and `@{push}` accept only a branch's short name.
    if not name or re.match(r"(?i)@\{(u|upstream|push)\}", suffix) or (is_hash(name) and suffix):
        return []
    refs = _list_matching_refs(directory, name)
    if name in refs:
        return [revision]
    commits = _list_matching_commits(directory, name)
    is_root_ref = refs and re.fullmatch("[A-Z_]+", name) and resolve_ref_name(directory, name) not in refs
    if is_root_ref and (commit := resolve_commit(directory, name)):  # such as ORIG_HEAD
        commits.append(commit)
    # With a suffix, a full hash cannot be read as the ref of the same name.
    commits = [f"{commit}^0" if commit == name and refs else commit for commit in commits]
    return [candidate + suffix for candidate in (*refs, *commits)]


def format_branch_revision(directory: str, branch: str) -> str:
    """Return a name that git resolves to `branch`, for a command that the user will type."""
    return HEADS + branch if len(list_revision_candidates(directory, branch)) > 1 else branch


def _list_matching_refs(directory: str, name: str) -> list[str]:
    patterns = [template.format(name) for template in _REF_TEMPLATES]
    patterns += [name] if name.startswith("refs/") else []
    refs = run_git(directory, "for-each-ref", "--format=%(refname)", *patterns).text.split("\n")
    return [ref for ref in refs if ref in patterns]  # a pattern also matches as a prefix or glob


def _list_matching_commits(directory: str, prefix: str) -> list[str]:
    if not re.fullmatch("[0-9a-fA-F]{4,64}", prefix):
        return []
    hashes = run_git(directory, "rev-parse", f"--disambiguate={prefix}", env=OFFLINE_ENV, check=False).text
    return [object_id for object_id in hashes.split() if resolve_commit(directory, object_id)]


def _expand_previous_branch(directory: str, revision: str) -> str:
    """Git expands `@{-1}` to the branch's short name, which a tag of that name then shadows."""
    if not (match := re.fullmatch(r"(@\{-[0-9]+\})([~^].*)?", revision)):
        return revision
    branch = run_git(directory, "check-ref-format", "--branch", match[1], check=False).text
    is_branch = branch and resolve_commit(directory, HEADS + branch)
    return HEADS + branch + (match[2] or "") if is_branch else revision
