"""Two machines that share a project through a bare remote."""

import pytest

from tests.support.sync import Machine, create_bare_remote


@pytest.fixture
def remote(sandbox):
    return create_bare_remote(sandbox)


@pytest.fixture
def desktop(sandbox, remote):
    machine = Machine(sandbox, "desk", remote)
    machine.run_projects("init", "--no-hooks")
    machine.sync()
    return machine


@pytest.fixture
def laptop(sandbox, remote, desktop):
    machine = Machine(sandbox, "laptop", remote)
    machine.sync()
    return machine
