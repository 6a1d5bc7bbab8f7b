from collections import Counter

import pytest

from tests.faults.injection import FaultInjector
from tests.faults.write_commands import DEFAULT_WRITE_COMMANDS, WRITE_COMMANDS, init_project
from tests.support.forked import create_forking_directory
from tests.support.sandbox import IS_LONG_RUN


@pytest.fixture
def repo(sandbox):
    return create_forking_directory(sandbox.create_repository("shop", "--template="))


@pytest.fixture
def project(repo):
    return init_project(repo)


@pytest.fixture(
    params=WRITE_COMMANDS if IS_LONG_RUN else DEFAULT_WRITE_COMMANDS,
    ids=lambda function: function.__name__.removeprefix("prepare_"),
)
def injector(request, repo, tmp_path_factory):
    return FaultInjector(repo, request.param, tmp_path_factory.mktemp("saved") / "sandbox")


def pytest_terminal_summary(terminalreporter):
    """The totals that docs/reliability.md quotes."""
    totals = Counter()
    for report in terminalreporter.getreports("passed"):
        totals.update(dict(report.user_properties).get("figures", {}))
    if totals and IS_LONG_RUN:
        terminalreporter.line(", ".join(f"{name}: {count}" for name, count in totals.items()))
