"""Identification of cache directories, and of the generated files in a virtual environment."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
lazy import csv

from gitprojects import files

_CACHE_NAMES = ("node_modules", "__pycache__")
_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55"  # bford.info/cachedir
_VENV_CONFIG = "pyvenv.cfg"
_METADATA_FILES = (_VENV_CONFIG, "CACHEDIR.TAG", ".lock")
_STANDARD_DIRECTORIES = ("bin", "include", "lib", "lib64", "Include", "Lib", "Scripts")
_INTERPRETER = r"(?:python|pypy|graalpy|𝜋thon)[\d.]*t?"
_GENERATED_SCRIPT = rf"{_INTERPRETER}|(?i:(?:de)?activate)(?:\.\w+|_this\.py)?|pydoc\.bat"


def is_cache_directory(path: str) -> bool:
    """Return whether everything below `path` is a cache. Excludes virtual environments, which uv also tags."""
    is_marked = os.path.basename(path) in _CACHE_NAMES or has_file_prefix(f"{path}/CACHEDIR.TAG", _CACHE_TAG)
    is_directory = is_marked and os.path.isdir(path) and not os.path.islink(path)
    return is_directory and not is_virtual_environment(path)


def is_virtual_environment(directory: str) -> bool:
    return os.path.isfile(os.path.join(directory, _VENV_CONFIG))


def list_generated_paths(environment: str) -> set[str]:
    """Return the files and directories, relative to `environment`, that can be reinstalled.

    `python -m venv` accepts a non-empty directory, so `bin/` and `lib/` may contain user files.
    """
    libraries = [path for parent in ("lib", "lib64") for path in _list_matches(environment, parent, _INTERPRETER)]
    if not libraries:
        return {*_METADATA_FILES, *_STANDARD_DIRECTORIES}
    paths = {
        *_METADATA_FILES,
        *libraries,
        *_list_matches(environment, "bin", _GENERATED_SCRIPT),
        *_list_matches(environment, "include", _INTERPRETER),
    }
    if os.path.islink(os.path.join(environment, "lib64")):
        paths.add("lib64")
    for library in libraries:
        paths.update(_list_installed_paths(environment, f"{library}/site-packages"))
    return paths


def has_file_prefix(path: str, prefix: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(prefix)) == prefix


def _list_matches(environment: str, parent: str, pattern: str) -> list[str]:
    directory = os.path.join(environment, parent)
    names = [] if os.path.islink(directory) else files.list_visible_names(directory)
    return [f"{parent}/{name}" for name in names if re.fullmatch(pattern, name)]


def _list_installed_paths(environment: str, site_packages: str) -> Iterator[str]:
    """Yield the scripts and data files that packages installed outside `site_packages`."""
    for package in _list_matches(environment, site_packages, r".*\.dist-info"):
        record_path = os.path.join(environment, package, "RECORD")
        with suppress(OSError, ValueError, csv.Error), open(record_path, encoding="utf-8") as file:
            for row in csv.reader(line for line in file if line.startswith(("../", '"../'))):
                yield os.path.normpath(os.path.join(site_packages, row[0]))
