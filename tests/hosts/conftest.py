"""Fixtures that provide a real host with the product installed."""

import os

import pytest

from tests.hosts.drivers import DRIVERS

TASKS = "- [ ] 1.1 Add the cart\n- [ ] 1.2 Take payment\n- [ ] 1.3 Send the receipt\n"
TASK_FILE = "openspec/changes/checkout/tasks.md"
SHARED_VARIABLES = ("GIT_PROJECTS_HOME", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES")


@pytest.fixture
def auth(project):
    """A stream with a worktree, an OpenSpec change and a decision."""
    project.commit_file(TASK_FILE, TASKS)
    stream = project.run_stream_new("Auth")
    stream.run_projects("log", "add", "decision", "Use tokens", "--reason", "No server state")
    return stream


@pytest.fixture(params=DRIVERS)
def host(request, sandbox, auth):
    """A host that starts in the stream's worktree, with its clock fixed at one minute after setup."""
    sandbox.advance_clock(minutes=1)
    env = {name: os.environ[name] for name in (*SHARED_VARIABLES, "GIT_PROJECTS_NOW")}
    with DRIVERS[request.param](sandbox.home, auth.path, os.environ["PATH"], env) as host:
        auth.run_projects("agent", "install", host.name)
        yield host


def parametrize_hosts(*names):
    return pytest.mark.parametrize("host", names, indirect=True)
