"""Enum members are stored as plain strings, and an unknown stored state still loads."""

from gitprojects.core.model.enums import ScopeStatus, Workspace
from gitprojects.store import frontmatter
from gitprojects.store.activity import edit_activity
from tests.support.replay import ClaudeSender


def test_frontmatter_renders_enum_members_as_plain_strings():
    data = frontmatter.render_document({"status": ScopeStatus.ARCHIVED, "list": [Workspace.SHARED]})

    assert data == b"---\nstatus: archived\nlist:\n- shared\n---\n"


def test_unknown_session_state_and_outcome_are_listed_unchanged(project):
    ClaudeSender(project, "one").start_session()
    with edit_activity(project.get_scope().store, None, "one") as activity:
        activity.update({"state": "suspended", "outcome": "cancelled"})

    (session,) = project.read_json("session", "list")

    assert (session["state"], session["outcome"]) == ("suspended", "cancelled")
