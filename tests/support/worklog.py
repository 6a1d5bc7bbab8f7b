"""Helpers for the tests of the worklog, plans, recap, search, why and report."""

import os
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from gitprojects.core.manual_entries import add_entry
from gitprojects.core.streams.create import create_stream
from gitprojects.core.worklog.read import LogFilter, read_log


def create_stream_scope(directory, name):
    """Create a shared stream and return its scope."""
    return directory.get_scope(create_stream(directory.get_scope().project, name, workspace="shared").id)


def add_log_entry(scope, entry_type, summary, body="", **fields):
    return add_entry(scope, entry_type, summary, fields, body=body)


def read_summaries(scope, **filters):
    return [entry.summary for entry in read_log(scope, LogFilter(**filters))]


def find_files_containing(directory, text):
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return [path for path in paths if text.encode() in path.read_bytes()]


@contextmanager
def use_timezone(name):
    try:
        with patch.dict(os.environ, TZ=name):
            time.tzset()
            yield
    finally:
        time.tzset()
