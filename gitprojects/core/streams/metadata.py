"""Renaming and pinning a stream."""

from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import Stream, list_streams, update_stream
from gitprojects.core.streams.naming import validate_stream_name
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _


def rename_stream(project: Project, stream: Stream, name: str) -> Stream:
    """Set the name of `stream`. Its id, directory and branch stay: terminals, sessions and remotes refer to them."""
    name = validate_stream_name(name)
    with project.store.lock():
        for other in list_streams(project):
            if other.id != stream.id and name.casefold() in (other.id, other.name.casefold()):
                message = _("'{name}' already names stream '{id}'").format(name=name, id=other.id)
                raise ProjectsError(message, hint=_("choose another name"))
        return update_stream(project, stream, {"name": name})


def pin_stream(project: Project, stream: Stream, pinned: bool) -> Stream:
    return update_stream(project, stream, {"pinned": pinned or None})
