"""Checks of the store's index, local state, documents and temporary files."""

import os
from collections.abc import Iterator
from functools import partial

from gitprojects import filesystem
from gitprojects.core.doctor.problem import Problem
from gitprojects.core.model.project import Project
from gitprojects.i18n import _
from gitprojects.store import maintenance


def check_index(project: Project) -> Iterator[Problem]:
    if not project.store.index.is_intact():
        yield Problem("index", _("the index is corrupt"), _("rebuild it from the files"), project.store.index.delete)


def check_local_state(project: Project) -> Iterator[Problem]:
    for path in maintenance.iter_corrupt_state_files(project.store):
        fix = partial(filesystem.rename_durably, path, f"{path}.damaged")
        yield Problem("state", _("{path} is corrupt").format(path=path), _("back it up and reset it"), fix)


def check_documents(project: Project) -> Iterator[Problem]:
    """Yield a problem per invalid file. Reading every entry also reindexes files that were edited in place."""
    for message in (*maintenance.iter_document_errors(project.store), *maintenance.collect_entry_errors(project.store)):
        yield Problem("broken-file", message, _("fix that line in an editor, or delete the file"))


def check_temporary_files(project: Project) -> Iterator[Problem]:
    data_directory = os.path.dirname(project.store.directory)
    for path in (
        *maintenance.list_stale_temporary_files(project.store),
        *maintenance.list_partially_deleted_stores(data_directory),
    ):
        message = _("{path} was left by an interrupted command").format(path=path)
        yield Problem("temporary", message, _("delete it"), partial(filesystem.remove_tree, path))
