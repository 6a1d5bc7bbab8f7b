"""Reduce JSON values and stored files to sets of key paths, such as `agents[].tokens`."""

import json
import re

from ruamel.yaml import YAML

# Objects at these key paths are indexed by data (ids, paths, branches), which is written as `*`.
_MAPPING_PATH = re.compile(r"additions|sizes|edits|agents|applied|checkouts\[\]\.worktrees|agents\.\*\.counted")
_FILE_NAME_PATTERNS = [
    (r"^(streams|local/streams)/[^/]+/", r"\1/*/"),
    (r"^(local/sessions|removed|local/revisions)/[^.]+", r"\1/*"),
    (r"^local/caches-\w+", "local/caches-*"),
    (r"/activity/[^.]+", "/activity/*"),
    (r"(plans/\w+)/.+", r"\1/*.md"),
    (r"(^|.*/)worklog/.+", "worklog/*.md"),
]


def collect_key_paths(value, prefix=""):
    """Return the path of every key in `value`, at any depth. `[]` stands for any array index."""
    paths = set()
    if isinstance(value, dict):
        for key, item in value.items():
            name = "*" if _MAPPING_PATH.fullmatch(prefix) or key.startswith("/") else key
            path = f"{prefix}.{name}" if prefix else name
            paths |= {path, *collect_key_paths(item, path)}
    elif isinstance(value, list):
        for item in value:
            paths |= collect_key_paths(item, f"{prefix}[]")
    return paths


def read_project_file(relative_path, data):
    """Return the case name and parsed fields of a project's file, or None if it has no keys."""
    name = relative_path
    for pattern, replacement in _FILE_NAME_PATTERNS:
        name = re.sub(pattern, replacement, name)
    if "/kept/" in name:
        return None
    if name.endswith(".json"):
        return name, json.loads(data)
    if name.endswith(".md") and data.startswith(b"---\n"):
        fields = YAML(typ="base").load(data.decode().split("\n---\n")[0])
        return (f"{name} ({fields['type']})" if name == "worklog/*.md" else name), fields
    return None


def parse_git_spool_record(data):
    return dict(field.split("=", 1) for field in data.decode().split("\0") if field)
