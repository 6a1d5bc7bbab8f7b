"""Translation of the program's messages. User text and JSON keys are never translated."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
lazy from gettext import NullTranslations, translation

LANGUAGES = ("en", "zh-TW", "ja")
DOMAIN = "gitprojects"
LOCALE_DIRECTORY = os.path.join(os.path.dirname(__file__), "locale")

# A language, or a function that reads the setting when the first message is translated.
_language: ContextVar[str | Callable[[], str]] = ContextVar("language", default="en")


def set_language(setting: str) -> None:
    """Set the current context's language from `setting`, a value of `projects.language`."""
    _language.set(_detect_locale_language() if setting == "auto" else setting)


def set_language_loader(loader: Callable[[], str]) -> None:
    """Call `loader` for the setting if a message is translated before `set_language` is called."""
    _language.set(loader)


def get_language() -> str:
    while callable(value := _language.get()):
        set_language("auto")  # for errors raised while reading the setting
        set_language(value())
    return value


def _(message: str) -> str:
    """Translate the literal `message`. The caller fills in its `{named}` fields with `format`."""
    catalog = _load_catalog(get_language())
    return catalog.gettext(message) if catalog else message


def pgettext(context: str, message: str) -> str:
    """Translate `message`, whose meaning depends on `context`."""
    catalog = _load_catalog(get_language())
    return catalog.pgettext(context, message) if catalog else message


def ngettext(singular: str, plural: str, count: int) -> str:
    if catalog := _load_catalog(get_language()):
        return catalog.ngettext(singular, plural, count)
    return singular if count == 1 else plural


@cache
def _load_catalog(language: str) -> NullTranslations | None:
    if language == "en":
        return None
    return translation(DOMAIN, LOCALE_DIRECTORY, [language.replace("-", "_")])


def _detect_locale_language() -> str:
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if locale[2:3].isalpha():  # another language, such as jam_JM
        return "en"
    return {"zh": "zh-TW", "ja": "ja"}.get(locale[:2].lower(), "en")
