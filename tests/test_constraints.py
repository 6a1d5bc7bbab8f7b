"""The declared requirements agree with the pinned environment."""

import re
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.constraints import CONSTRAINTS_PATH, PYPROJECT_PATH, read_all_requirements, read_runtime_requirements
from tests.tools import NPM_PROJECT


def read_pins():
    lines = [line for line in CONSTRAINTS_PATH.read_text().splitlines() if not line.startswith("#")]
    assert [line for line in lines if not re.fullmatch(r"[a-z0-9-]+==[\w.]+", line)] == []
    return dict(line.split("==") for line in lines)


def test_every_declared_requirement_has_matching_pin():
    pins = read_pins()
    for requirement in map(Requirement, read_all_requirements()):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def test_transitive_dependencies_of_pytest_git_are_pinned():
    requirements = map(Requirement, metadata.requires("pytest-git"))
    names = {canonicalize_name(requirement.name) for requirement in requirements}
    assert "gitpython" in names
    assert names <= read_pins().keys()


def test_runtime_lower_bounds_equal_pinned_versions():
    pins = read_pins()
    for requirement in map(Requirement, read_runtime_requirements()):
        bounds = [item.version for item in requirement.specifier if item.operator == ">="]
        assert bounds == [pins[canonicalize_name(requirement.name)]], requirement


def test_every_upper_bound_and_exclusion_has_comment():
    text = PYPROJECT_PATH.read_text()
    bounded_requirements = [item for item in read_all_requirements() if re.search("<|!=|~=|==", item)]
    assert bounded_requirements
    assert [item for item in bounded_requirements if f'"{item}", # ' not in text] == []


def test_npm_lockfile_has_no_download_urls():
    assert '"resolved"' not in (NPM_PROJECT / "package-lock.json").read_text()
