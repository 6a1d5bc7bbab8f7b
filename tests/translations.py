"""`python -m tests.translations`: extract the messages, update the .po files, compile the .mo."""

import ast
import io
import string
import sys
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from gitprojects import i18n

COMMAND = "python -m tests.translations"
PACKAGE_ROOT = Path(i18n.__file__).parent
TRANSLATED_LANGUAGES = [language for language in i18n.LANGUAGES if language != "en"]


def get_catalog_file(language, suffix):
    directory = Path(i18n.LOCALE_DIRECTORY, language.replace("-", "_"), "LC_MESSAGES")
    return directory / f"{i18n.DOMAIN}.{suffix}"


def extract_messages():
    """Extract messages from the syntax tree, which also rejects calls without literal text."""
    template = Catalog()
    for path in sorted(PACKAGE_ROOT.rglob("*.py")):
        code = path.read_text()
        for node in ast.walk(ast.parse(code)) if "i18n import" in code else ():
            name = isinstance(node, ast.Call) and getattr(node.func, "id", None)
            if name in ("_", "ngettext", "pgettext"):
                literals = [getattr(argument, "value", None) for argument in node.args[:2]]
                assert all(isinstance(text, str) for text in literals), (
                    f"{path}:{node.lineno}: {name}() takes literal text"
                )
                if name == "ngettext":
                    template.add(tuple(literals))
                else:
                    template.add(literals[-1], context=literals[0] if name == "pgettext" else None)
    return template


def read_catalog(language):
    with get_catalog_file(language, "po").open("rb") as file:
        return read_po(file, abort_invalid=True)


def compile_catalog(language):
    output = io.BytesIO()
    write_mo(output, read_catalog(language))
    return output.getvalue()


def find_catalog_problems(catalog, template):
    """Return one line for each stale, missing, fuzzy or mismatched message of `catalog`, given `template`."""
    expected, actual = _index_messages(template), _index_messages(catalog)
    problems = [f"stale: {key[1]!r}" for key in actual if key not in expected]
    for key, source in expected.items():
        message = actual.get(key)
        if not message or not all(_list_plural_forms(message.string)):
            problems.append(f"missing: {source.id!r}")
        elif message.fuzzy:
            problems.append(f"fuzzy: {source.id!r}")
        elif any(
            _parse_format_fields(form) != _parse_format_fields(_list_plural_forms(source.id)[-1])
            for form in _list_plural_forms(message.string)
        ):
            problems.append(f"other {{fields}}: {source.id!r}")
    return problems


def update_catalog(language, template):
    """Update the .po and .mo files of `language` from `template`, and return the remaining problems."""
    catalog = read_catalog(language)
    catalog.update(template, update_creation_date=False)
    with get_catalog_file(language, "po").open("wb") as file:
        # Sorted and without line numbers, so that moving code changes nothing here.
        write_po(file, catalog, width=100, sort_output=True, ignore_obsolete=True)
    get_catalog_file(language, "mo").write_bytes(compile_catalog(language))
    return find_catalog_problems(catalog, template)


def _index_messages(catalog):
    return {(message.context, message.id): message for message in catalog if message.id}


def _list_plural_forms(text):
    return list(text) if isinstance(text, list | tuple) else [text]  # a new message has None


def _parse_format_fields(text):
    try:
        return {part[1:] for part in string.Formatter().parse(text) if part[1] is not None}
    except ValueError:  # an unmatched brace
        return None


def main():
    template = extract_messages()
    problems = [
        f"{get_catalog_file(language, 'po')}: {problem}"
        for language in TRANSLATED_LANGUAGES
        for problem in update_catalog(language, template)
    ]
    if problems:
        sys.exit("\n".join([*problems, f"Translate these, drop any 'fuzzy' flag, and rerun {COMMAND}"]))


if __name__ == "__main__":
    main()
