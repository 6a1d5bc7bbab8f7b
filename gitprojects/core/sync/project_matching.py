"""Matching the local project to one of a remote's projects.

A ref is `refs/projects/<id>/<root commit>`, so matching fetches no other project's data.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.errors import ProjectsError
from gitprojects.git.transport import Remote, list_root_commits
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field
from gitprojects.text import is_file_name

_NO_ROOT = "none"

# Receives the candidate ids and whether they are known to belong to this repository. Returns the id to join, or None.
ProjectSelector = Callable[[list[str], bool], str | None]


class ProjectIdentity(NamedTuple):
    id: str
    root_commit: str

    @property
    def ref(self) -> str:
        return "/".join(self)


def resolve_project_identity(
    project: Project, remote: Remote, refs: Collection[str], join_id: str | None, select_project: ProjectSelector
) -> ProjectIdentity:
    """Return the existing identity of `project` among the remote's `refs`, or a new one."""
    identities = [ProjectIdentity(*ref.split("/")) for ref in sorted(refs) if _is_valid_ref(ref)]
    by_id = {identity.id: identity for identity in reversed(identities)}
    if join_id is not None:
        if join_id not in by_id:
            ids = format_name_list(sorted(by_id))
            hint = _("it has {ids}").format(ids=ids) if by_id else _("it has none; omit --join")
            raise ProjectsError(_("the remote has no project '{id}'").format(id=join_id), hint=hint)
        return by_id[join_id]
    # After joining, project.md has the shared id while the store directory keeps its name.
    local = ProjectIdentity(
        get_text_field(project.record, "id") or "", get_text_field(project.record, "root_commit") or ""
    )
    if local in identities:
        return local
    if match := by_id.get(local.id) or by_id.get(project.id):
        return match
    roots = list_root_commits(project.require_root()) if project.git_dir else []
    related_ids = {identity.id for identity in identities if identity.root_commit in roots}
    # A shallow clone or a non-git project, on either side, has no root commit to compare.
    unverified_ids = {identity.id for identity in identities if not roots or identity.root_commit == _NO_ROOT}
    if _is_valid_ref(local.ref):
        unverified_ids.clear()  # already synced, so an unverified match does not justify a prompt
    # A fresh clone has no local data, and a project on its tracked remote is most likely the same project.
    is_related = bool(related_ids) or (not project.is_registered and remote.is_tracked())
    candidates = sorted(related_ids or unverified_ids)
    if candidates and (selected_id := select_project(candidates, is_related)):
        return by_id[selected_id]
    if _is_valid_ref(local.ref):
        return local
    return ProjectIdentity(project.id, roots[0] if roots else _NO_ROOT)


def _is_valid_ref(ref: str) -> bool:
    project_id, _, root = ref.partition("/")
    is_ref_name = all(c.isalnum() or c in "-_" or not c.isascii() for c in project_id)
    return is_file_name(project_id) and is_ref_name and root.isascii() and root.isalnum()
