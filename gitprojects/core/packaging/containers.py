"""Detection of container builds whose context is the checkout root."""

import os
import re
from collections.abc import Iterator
from glob import glob

from gitprojects.core.packaging.patterns import is_excluded, parse_globs
from gitprojects.core.packaging.source_tree import Exposure, SourceTree

_BUILD_FILE = r"(?i)(.+\.)?(docker|container)file([._-].+)?(?<!\.dockerignore)(?<!\.md)"
_COMPOSE_FILE = r"(docker-|podman-)?compose(\..+)?\.ya?ml"
_IGNORE_FILES = (".dockerignore", ".containerignore")
# Conventional locations of a build file that is passed with `-f` while the context is the root.
_BUILD_DIRECTORY = r"(?i)\.?(docker(files?)?|containers?|build|ci|deploy(ments?)?|infra|ops|packaging)"
# Directories whose subdirectories are searched too.
_PARENT_DIRECTORY = rf"{_BUILD_DIRECTORY}|apps|cmd|packages|services|src|tools|\.github"


def find_container_exposures(tree: SourceTree, directory: str) -> Iterator[Exposure]:
    build_files = [name for name in tree.file_names if _defines_build(tree, name)]
    build_files += _find_nested_build_files(tree)
    # An ignore file alone shows that a Dockerfile elsewhere uses this context.
    for name in build_files or [name for name in _IGNORE_FILES if name in tree.file_names]:
        for ignore_file in _list_ignore_files(tree, name):
            if not is_excluded(parse_globs(tree.read_lines(ignore_file)), directory):
                yield Exposure("docker build", name)


def _defines_build(tree: SourceTree, name: str) -> bool:
    if re.fullmatch(_COMPOSE_FILE, name):
        # The default context is ".", so every build that names no other directory counts.
        text = re.sub(r"(?m)(^|\s)#.*", "", tree.read_text(name))
        other_contexts = re.findall(r"\b(?:build|context): +[\"']?(?:\./)?(?:\w|\.[\w.])", text)
        return len(re.findall(r"(?m)(?:^|[{,])\s*build:", text)) > len(other_contexts)
    return name.startswith("docker-bake.") or bool(re.fullmatch(_BUILD_FILE, name))


def _find_nested_build_files(tree: SourceTree) -> Iterator[str]:
    """Yield the build files, at most two directories deep, whose context is the root of `tree`."""
    directories = [name for name in tree.directory_names if name != ".worktrees"]
    for parent in directories:
        subtree = SourceTree(os.path.join(tree.root, parent))
        if ".git" in subtree.file_names or ".git" in subtree.directory_names:
            continue
        if re.fullmatch(_PARENT_DIRECTORY, parent):
            directories += [f"{parent}/{name}" for name in subtree.directory_names]
        for name in subtree.file_names:
            if _has_root_context(tree, parent, name):
                yield f"{parent}/{name}"


def _has_root_context(tree: SourceTree, parent: str, name: str) -> bool:
    if re.fullmatch(_COMPOSE_FILE, name):
        text = tree.read_text(f"{parent}/{name}")
        contexts = re.findall(r"(?m)^[^#\n]*\b(?:build|context): +[\"']?([\w./-]+)", text)
        return any(os.path.normpath(os.path.join(parent, path)) == "." for path in contexts)
    if not re.fullmatch(_BUILD_FILE, name):
        return False
    if re.fullmatch(_BUILD_DIRECTORY, parent):
        return True
    sources = _list_copy_sources(tree.read_text(f"{parent}/{name}"))
    if "." in sources and re.fullmatch(_BUILD_DIRECTORY, parent.partition("/")[0]):
        return True
    # A source that exists only relative to the root identifies the context.
    return any(
        glob(source, root_dir=tree.root) and not glob(source, root_dir=f"{tree.root}/{parent}") for source in sources
    )


def _list_copy_sources(dockerfile: str) -> list[str]:
    """Return the context paths that the COPY and ADD instructions of `dockerfile` read."""
    sources = []
    for arguments in re.findall(r"(?im)^\s*(?:COPY|ADD)\s(.*)", dockerfile.replace("\\\n", " ")):
        if "--from=" not in arguments:
            operands = [w for w in re.findall(r'[^\s",\[\]\0]+', arguments) if not w.startswith("--")]
            sources += [os.path.normpath(operand.lstrip("/")) for operand in operands[:-1]]
    return sources


def _list_ignore_files(tree: SourceTree, build_file: str) -> list[str]:
    """Return the ignore file of each engine: Podman prefers one that Docker does not read."""
    if os.path.isfile(os.path.join(tree.root, ignore_file := f"{build_file}.dockerignore")):
        return [ignore_file]
    if ".containerignore" not in tree.file_names:
        return [".dockerignore"]
    is_podman = "container" in os.path.basename(build_file).lower()
    return [".containerignore"] if is_podman else list(_IGNORE_FILES)
