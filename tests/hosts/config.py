"""Add settings to a host's config file, preserving those that the product or a test wrote."""

import json
import tomllib


def merge_config(path, *, defaults, required=None):
    """Update the file at `path`. Its values override `defaults`, and `required` overrides its values."""
    is_toml = path.suffix == ".toml"
    existing_config = (tomllib if is_toml else json).loads(path.read_text()) if path.exists() else {}
    merged_config = merge_values(merge_values(defaults, existing_config), required or {})
    if merged_config != existing_config:  # Writing loses comments and layout, so do it only when needed.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(format_toml_table(merged_config) if is_toml else json.dumps(merged_config, indent=2) + "\n")


def merge_values(base, override):
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: merge_values(base.get(key), value) for key, value in override.items()}
    if isinstance(base, list) and isinstance(override, list):
        return override + [item for item in base if item not in override]
    return override


def format_toml_table(table, parents=()):
    values, sections = "", ""
    for key, value in table.items():
        if isinstance(value, dict):
            path = (*parents, format_toml_key(key))
            sections += f"\n[{'.'.join(path)}]\n{format_toml_table(value, path)}"
        else:
            values += f"{format_toml_key(key)} = {format_toml_value(value)}\n"
    return values + sections


def format_toml_key(key):
    return key if key.isascii() and key.isidentifier() else format_toml_value(key)


def format_toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_toml_key(k)} = {format_toml_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
