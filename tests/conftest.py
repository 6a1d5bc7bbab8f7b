from contextvars import copy_context
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from tests.support.sandbox import Directory, Sandbox

settings.register_profile(
    "deterministic",
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("deterministic")


def pytest_itemcollected(item):
    """Run each test in its own `contextvars` context, as each request does."""
    item.runtest = partial(lambda run: copy_context().run(run), item.runtest)


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    return Sandbox(tmp_path.resolve(), monkeypatch)


@pytest.fixture
def repo(sandbox, git_repo):
    """A repository with one commit on `main` that is not registered as a project."""
    directory = Directory(sandbox, git_repo.workspace.resolve())
    directory.commit_file("README.md", "# Shop\n", "First commit")
    return directory


@pytest.fixture
def project(repo):
    """A project named shop, with its hooks."""
    repo.run_projects("init", "--name", "shop")
    return repo
