"""Worktrees stay out of packages and build contexts."""

import json
import os
import shutil
import sys
import tarfile

import pytest

from gitprojects.core.packaging.exposure import find_exposure
from gitprojects.core.packaging.patterns import ANY_NAME
from tests.support.board_driver import async_test, open_board
from tests.support.sandbox import Directory
from tests.support.submodules import SUBMODULE, create_superproject

HATCH_PYPROJECT = (
    '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    '[project]\nname = "example"\nversion = "1"\n'
)
SDIST_HEADER = "[tool.hatch.build.targets.sdist]\n"
VSCE_PACKAGE_JSON = '{"private": true, "engines": {"vscode": "^1.80.0"}}'


@pytest.fixture
def project(repo):
    repo.run_projects("init", "--no-hooks")
    return repo


def build_pyproject_files(backend, options=""):
    return {"pyproject.toml": f'[build-system]\nbuild-backend = "{backend}"\n{options}'}


def build_package_files(*files):
    return {"package.json": json.dumps({"name": "example", "version": "1.0.0", "files": files})}


def list_exposures(project):
    problems = project.read_json("doctor", code=None)["problems"]
    return [problem for problem in problems if problem["kind"] == "exposed"]


def run_suggested_fix(project, problem):
    project.run("sh", "-c", problem["remedy"].removeprefix("move it with: "))


@pytest.mark.parametrize(
    ("options", "gitignore", "expected_exposed"),
    [
        ("", "", True),
        ("", ".worktrees/", False),
        ("", "/.worktrees", False),
        ("", ".worktrees/*", False),
        ("", "**/.worktrees/**", False),
        ("", ".*", False),
        ("", "# .worktrees/\nworktrees/\n./.worktrees", True),
        ("", ".worktrees/\n!secret.py", True),
        ("", "!secret.py\n.worktrees/", True),
        ("", "!secret.py\n.worktrees/**", False),
        ("", ".worktrees/\n!docs/secret.py", False),
        (SDIST_HEADER + "ignore-vcs = true", ".worktrees/", True),
        (SDIST_HEADER + 'exclude = ["/.worktrees"]', "", False),
        ('[tool.hatch.build]\nexclude = [".worktrees"]', "", False),
        (f'[tool.hatch.build]\nexclude = [".worktrees"]\n{SDIST_HEADER}exclude = ["docs"]', "", True),
        ('[tool.hatch.build.targets.wheel]\npackages = ["src"]', "", True),
        ('[tool.hatch.build]\npackages = ["src"]', "", False),
        (SDIST_HEADER + 'only-include = ["src"]', "", False),
        (SDIST_HEADER + 'include = ["src"]', "", True),
        (SDIST_HEADER + 'include = ["/src", "docs/*.md"]', "", False),
        (SDIST_HEADER + 'artifacts = ["*.py"]', ".worktrees/", True),
        (SDIST_HEADER + 'artifacts = ["*.py"]\nskip-excluded-dirs = true', ".worktrees/", False),
    ],
)
def test_hatch_detection_matches_hatchling(sandbox, options, gitignore, expected_exposed):
    worktree_root = sandbox.create_directory("root")
    worktree_root.write_file("pyproject.toml", HATCH_PYPROJECT + options)
    worktree_root.write_file(".gitignore", gitignore)
    worktree_root.write_file("src/module.py", "")
    worktree_root.write_file(".worktrees/.gitignore", "*\n")
    worktree_root.write_file(".worktrees/one/src/secret.py", "")
    worktree_root.run(sys.executable, "-m", "hatchling", "build", "-t", "sdist")
    with tarfile.open(worktree_root.path / "dist/example-1.tar.gz") as archive:
        assert any("secret" in name for name in archive.getnames()) == expected_exposed
    assert bool(find_exposure(str(worktree_root.path), f".worktrees/{ANY_NAME}")) == expected_exposed


@pytest.mark.parametrize(
    ("contents", "expected_tool"),
    [
        ({"Dockerfile": "", ".gitignore": ".worktrees/"}, "docker build"),
        ({"Dockerfile": "", ".dockerignore": "./.worktrees/\r\n"}, None),
        ({"Dockerfile": "", ".dockerignore": "**/.*"}, None),
        ({"Dockerfile": "", ".dockerignore": "*\n!src\n!*.toml"}, None),
        ({"Dockerfile": "", ".dockerignore": "*\n!**/*.py"}, "docker build"),
        ({"Dockerfile": "", ".dockerignore": ".env\n.git\n*/.worktrees"}, "docker build"),
        ({"api.Dockerfile": "", "api.Dockerfile.dockerignore": "x", ".dockerignore": "*"}, "docker build"),
        ({"Containerfile": "", ".containerignore": ".worktrees"}, None),
        ({"Dockerfile.dev": "", ".containerignore": ".worktrees"}, "docker build"),
        ({"docker/Dockerfile": "", ".dockerignore": ".git"}, "docker build"),
        ({"docker/Dockerfile": ""}, "docker build"),
        ({"docker/Dockerfile": "", ".dockerignore": ".worktrees"}, None),
        ({"ci/Dockerfile": "", "ci/Dockerfile.dockerignore": ".worktrees"}, None),
        ({"deploy/api/Dockerfile": "COPY --chown=1 ./ /app"}, "docker build"),
        ({"docker/db/Dockerfile": "COPY init.sql /", "docker/db/init.sql": ""}, None),
        ({"cmd/api/Dockerfile": 'COPY ["go.*", "./"]', "go.mod": ""}, "docker build"),
        ({"api/Dockerfile": "COPY go.mod .\nCOPY . .", "go.mod": "", "api/go.mod": ""}, None),
        ({"api/Dockerfile": "COPY --from=a /go.mod .", "go.mod": ""}, None),
        ({"dev/compose.yaml": "services:\n  a:\n    build: ../\n"}, "docker build"),
        ({"dev/compose.yaml": "services:\n  a:\n    build: .\n"}, None),
        ({"api/Dockerfile": "", "dockerfile.md": ""}, None),
        ({"compose.yaml": "services:\n  a:\n    build: .\n"}, "docker build"),
        ({"compose.yaml": "services:\n  a:\n    build:\n      dockerfile: a/b\n"}, "docker build"),
        ({"compose.yaml": "services:\n  a:\n    build:\n      context: ./api\n"}, None),
        ({"docker-compose.yml": "services:\n  a:\n    image: db\n    # build: .\n"}, None),
        ({"Chart.yaml": ""}, "helm package"),
        ({"Chart.yaml": "", ".helmignore": ".worktrees/"}, None),
        ({"app.yaml": "", ".gitignore": ".worktrees/"}, None),
        ({".gcloudignore": ".git", ".gitignore": ".worktrees/"}, "gcloud"),
        ({".gcloudignore": "#!include:.gitignore", ".gitignore": ".worktrees/"}, None),
        ({"package.json": VSCE_PACKAGE_JSON, ".vscodeignore": "/.worktrees"}, "vsce"),
        ({"package.json": VSCE_PACKAGE_JSON, ".vscodeignore": ".worktrees/**"}, None),
        (build_package_files("**/*.js"), None),
        ({**build_package_files("**/*.js"), "bun.lock": ""}, "bun pack"),
        ({**build_package_files("**/*.js", "!.worktrees/**"), "bun.lock": ""}, None),
        ({**build_package_files("index.js"), ".yarnrc.yml": ""}, "yarn pack"),
        ({**build_package_files("index.js", "lib"), "yarn.lock": ""}, None),
        ({**build_package_files("lib", "!lib/test"), "yarn.lock": ""}, "yarn pack"),
        ({**build_package_files(), ".worktrees/.gitignore": "*.log"}, "npm pack"),
        ({"MANIFEST.in": "global-include *.pyi"}, "setuptools"),
        ({"MANIFEST.in": "graft .\nprune .worktrees"}, None),
        ({"MANIFEST.in": "prune .worktrees\nrecursive-include * *.py"}, "setuptools"),
        ({"MANIFEST.in": "graft src\ninclude * **/*.py"}, None),
        (build_pyproject_files("flit_core.buildapi"), None),
        (build_pyproject_files("poetry.core.masonry.api"), None),
        (build_pyproject_files("poetry.core", '[tool.poetry]\ninclude = [{path = "**/*"}]'), "poetry"),
        (build_pyproject_files("maturin", '[tool.maturin]\ninclude = ["**/*.pyi"]'), "maturin"),
        (build_pyproject_files("uv_build", '[tool.uv.build-backend]\nsource-include=["**"]'), "uv_build"),
        ({"pyproject.toml": HATCH_PYPROJECT, "hatch.toml": '[build]\nonly-include = ["src"]'}, None),
        ({"example.gemspec": 'Dir["**/*"]'}, None),
        ({"example.gemspec": 'Dir.glob("**/*", File::FNM_DOTMATCH)'}, "gem build"),
        ({"pyproject.toml": "[[[", "package.json": "[1]", "MANIFEST.in": b"\xff\0"}, None),
        ({"pyproject.toml": "tool = 1\nbuild-system = 2", "package.json": '{"files": 1}'}, None),
    ],
)
def test_detection_reports_tool_that_packages_worktrees(sandbox, contents, expected_tool):
    worktree_root = sandbox.create_directory("root")
    for name, content in contents.items():
        worktree_root.write_file(name, content)
    exposure = find_exposure(str(worktree_root.path), f".worktrees/{ANY_NAME}")
    assert (exposure and exposure.tool) == expected_tool


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_omits_worktrees_after_git_clean(project):
    project.commit_file("package.json", '{"name": "example", "version": "1.0.0"}')
    stream = project.run_stream_new("one")
    assert stream.path == project.path / ".worktrees/one"
    stream.write_file("unreleased.js", "")
    command = ("npm", "pack", "--dry-run", "--offline", "--json", "--no-update-notifier")
    assert "unreleased.js" not in project.run(*command).stdout
    project.run_git("clean", "-xdf")
    assert "unreleased.js" not in project.run(*command).stdout
    assert project.read_json("doctor")["problems"] == []
    assert project.run_git("status", "--porcelain") == ""
    assert (project / ".worktrees").run_stream_new("two").path == project.path / ".worktrees/two"


def test_no_placeholder_repository_if_package_omits_worktrees(project):
    project.commit_file("package.json", build_package_files("lib")["package.json"])
    project.run_stream_new("one")
    project.run_git("clean", "-xdf")
    project.run_projects("status")
    assert sorted(os.listdir(project.path / ".worktrees")) == [".gitignore", "one"]


@pytest.mark.parametrize("template", [".worktrees/{slug}", "../{repo}.{slug}"])
def test_doctor_reconnects_submodules_after_repository_move(sandbox, template):
    main = create_superproject(sandbox, nested=True)
    main.run_git("config", "projects.worktreeTemplate", template)
    main.run_stream_new("one").write_file(f"{SUBMODULE}/inner/draft.txt", "")
    moved_checkout = Directory(sandbox, main.path.rename(sandbox.root / "moved"))
    moved_checkout.run_projects("doctor", "--fix")
    stream = moved_checkout / template.format(repo="my shop", slug="one")
    assert (stream / SUBMODULE / "inner").run_git("status", "--porcelain") == "?? draft.txt\n"
    assert SUBMODULE in stream.run_git("status", "--porcelain")


def test_existing_ignore_file_is_preserved(project):
    project.commit_file(".worktrees/.gitignore", "*\n!.gitignore\n")
    project.run_stream_new("one")
    assert project.run_git("status", "--porcelain") == ""


def test_new_pending_and_restored_streams_use_sibling_directory(project):
    project.run_stream_new("old").write_file("unused", "").unlink()
    project.run_projects("stream", "archive", "old")
    project.commit_file("Dockerfile", "FROM scratch\n")
    new_result = project.run_projects("stream", "new", "new", "--json")
    assert "docker build (Dockerfile)" in json.loads(new_result.stdout)["location_reason"]
    project.run_projects("stream", "new", "pending", "--pending")
    switch_result = project.run_projects("stream", "switch", "pending")
    restore_result = project.run_projects("stream", "restore", "old")
    for result in (new_result, switch_result, restore_result):
        assert "docker build (Dockerfile) would package .worktrees/" in result.stderr
    for row in project.read_json("stream", "list"):
        assert row["path"] == f"{project.path}.{row['id']}"
        project.run_projects("stream", "archive", row["id"])
        assert not os.path.exists(row["path"])


def test_explicit_template_takes_precedence_even_if_default(project):
    project.commit_file("Dockerfile", "FROM scratch\n")
    project.run_git("config", "--global", "projects.worktreeTemplate", ".worktrees/{slug}")
    stream = project.read_json("stream", "new", "one")
    assert (stream["path"], stream["location_reason"]) == (f"{project.path}/.worktrees/one", None)
    assert [problem["severity"] for problem in list_exposures(project)] == ["warning"]


@pytest.mark.parametrize("owner", ["outer", "outer/inner"])
def test_submodule_worktree_is_sibling_of_superproject(sandbox, repo, owner):
    superproject = sandbox.create_repository("outer")
    superproject.run_git("submodule", "add", repo.path, "inner")
    sandbox.create_directory(owner).commit_file("Dockerfile", "FROM scratch\n")
    before = superproject.run_git("status", "--porcelain", "--ignored")
    assert (superproject / "inner").run_stream_new("one").path == sandbox.root / "outer.inner.one"
    assert superproject.run_git("status", "--porcelain", "--ignored") == before


def test_dotfiles_repository_is_not_enclosing_checkout(sandbox):
    Directory(sandbox, sandbox.home).run_git("init")
    project = sandbox.create_repository("home/src/{slug}")
    project.commit_file("Dockerfile", "FROM scratch\n")
    assert project.run_stream_new("one").path == sandbox.home / "src/{slug}.one"


def test_unwritable_parent_falls_back_to_data_directory(sandbox, project, monkeypatch):
    project.commit_file("Dockerfile", "FROM scratch\n")
    check_access = os.access  # file modes do not restrict root, which may run the tests
    monkeypatch.setattr(os, "access", lambda path, mode: path != str(project.path.parent) and check_access(path, mode))
    stream = project.create_stream("one")
    assert stream.path.is_relative_to(sandbox.home)
    assert stream.path.parent.parent.name == "git-projects-worktrees"
    assert stream.read_file("Dockerfile") == "FROM scratch\n"


@pytest.mark.parametrize("state", ["plain", "locked", "submodule"])
def test_doctor_suggested_fix_moves_exposed_worktree(sandbox, state):
    project = sandbox.create_repository("it's a $shop")
    project.run_projects("init", "--no-hooks")
    if state == "submodule":
        library = sandbox.create_repository("library")
        library.run_git("submodule", "add", sandbox.create_repository("nested").path, "nested")
        library.run_git("commit", "-m", "Add nested")
        project.run_git("submodule", "add", library.path, "vendor lib")
        project.run_git("commit", "-m", "Add library")
        project.run_git("config", "projects.setup", "git submodule update --init --recursive")
    stream = project.run_stream_new("one")
    stream.write_file("draft.py", "")
    if state == "locked":
        project.run_git("worktree", "lock", stream.path)
    assert list_exposures(project) == []
    project.commit_file("pyproject.toml", HATCH_PYPROJECT)
    (problem,) = list_exposures(project)
    assert (problem["severity"], problem["fixable"]) == ("problem", False)

    run_suggested_fix(project, problem)
    assert list_exposures(project) == []
    moved_checkout = Directory(sandbox, project.read_json("stream", "list")[0]["path"])
    assert moved_checkout.path == sandbox.root / "it's a $shop.one"
    assert moved_checkout.run_git("status", "--porcelain") == "?? draft.py\n"
    if state == "submodule":
        nested = moved_checkout / "vendor lib/nested"
        assert nested.run_git("rev-parse", "--show-toplevel") == f"{nested.path}\n"


def test_doctor_reports_adopted_worktree_included_by_npm_pack(project):
    project.commit_file("package.json", '{"name": "example", "version": "1.0.0"}')
    project.run_git("worktree", "add", "-b", "one", "trees/one")
    project.run_projects("stream", "adopt", "one")
    (problem,) = list_exposures(project)
    assert problem["message"].startswith("npm pack (package.json)")
    project.write_file("trees/.gitignore", "*\n")
    assert list_exposures(project) == []


@async_test
async def test_board_shows_location_reason(project):
    project.commit_file("Dockerfile", "FROM scratch\n")
    async with open_board(project) as driver:
        await driver.press("n", expected="New stream")
        await driver.submit_text("Auth", expected="Create a worktree?")
        await driver.press("enter", expected="outside the checkout")
