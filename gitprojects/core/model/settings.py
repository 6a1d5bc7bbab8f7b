"""Every `projects.*` key of git config, with its default."""

from collections.abc import Callable, Mapping
from typing import Any

from gitprojects import clock, i18n, notices
from gitprojects.errors import ProjectsError
from gitprojects.git.checkout import get_latest_config, read_config
from gitprojects.i18n import _

ALL_SETTINGS: list[Setting[Any]] = []


class Setting[T]:
    def __init__(self, name: str, default: str, parse: Callable[[str], T], description: str) -> None:
        self.key = f"projects.{name}"
        self.default = default
        self.parse = parse  # raises ValueError with a description of the expected value
        self.description = description
        ALL_SETTINGS.append(self)


class Settings:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def get[T](self, setting: Setting[T]) -> T:
        value = self._values.get(setting.key.lower(), setting.default)
        try:
            return setting.parse(value)
        except ValueError as error:
            message = _("{key} is '{value}', not {expected}; using '{default}'")
            notices.post_warning(message.format(key=setting.key, value=value, expected=error, default=setting.default))
            return setting.parse(setting.default)

    def is_set(self, setting: Setting[Any]) -> bool:
        """Return whether git config contains a valid value for `setting`."""
        try:
            setting.parse(self._values[setting.key.lower()])
        except KeyError, ValueError:
            return False
        return True

    def apply_language(self) -> None:
        """Set the language of subsequent messages to `projects.language`."""
        i18n.set_language(self.get(LANGUAGE))


def read_settings(directory: str) -> Settings:
    """Return the settings from the git config that applies in `directory`. For "/", that is the user's config."""
    return Settings(read_config(directory).values)


def get_fallback_language() -> str:
    """Return the language for messages that are needed before a project is open, such as an error in opening it."""
    try:
        return Settings(get_latest_config().values).get(LANGUAGE)
    except ProjectsError, OSError:
        return LANGUAGE.default


def _parse_boolean(value: str) -> bool:
    if value.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0", ""):
        raise ValueError(_("on or off"))
    return value.lower() in ("true", "yes", "on", "1")


def _build_choice_parser(*choices: str) -> Callable[[str], str]:
    def parse_choice(value: str) -> str:
        for choice in choices:
            if choice.lower() == value.strip().lower():
                return choice
        raise ValueError(_("one of {choices}").format(choices=", ".join(choices)))

    return parse_choice


def _build_list_parser(*choices: str) -> Callable[[str], list[str]]:
    return lambda value: [_build_choice_parser(*choices)(item) for item in value.replace(",", " ").split()]


def _build_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_integer(value: str) -> int:
        if not value.strip().isdecimal() or not minimum <= int(value) <= maximum:
            raise ValueError(_("an integer from {lowest} to {highest}").format(lowest=minimum, highest=maximum))
        return int(value)

    return parse_integer


def _parse_duration(value: str) -> float:
    try:
        return clock.parse_duration(f"{value}h" if value[-1:].isdigit() else value)
    except ValueError:
        raise ValueError(_("a duration such as 4h or 30m")) from None


def _parse_template(value: str) -> str:
    literal_text = value.replace("{slug}", "").replace("{repo}", "")
    if "{slug}" not in value or "{" in literal_text or "}" in literal_text:
        raise ValueError(_("a template with {slug} and optionally {repo}"))
    return value


_parse_slots = _build_list_parser("prompt", "sidebar", "composer")

BRANCH_TEMPLATE = Setting(
    "branchTemplate",
    "stream/{slug}",
    _parse_template,
    "A new stream's branch. {slug} is the stream's id and {repo} the main checkout's directory name.",
)
WORKTREE_TEMPLATE = Setting(
    "worktreeTemplate",
    ".worktrees/{slug}",
    _parse_template,
    "A new stream's worktree, relative to the main checkout. Takes {slug}, {repo} and a leading ~. "
    "When unset, a worktree that a build would package goes beside the checkout.",
)
SETUP = Setting("setup", "", str, "A shell command to run in each new worktree.")
TICK = Setting(
    "tick",
    "commit",
    _build_choice_parser("commit", "file", "off"),
    "What a Task: line ticks: the box inside the commit (commit), the working tree file only (file), or nothing (off).",
)
GAP = Setting(
    "gap",
    "4h",
    _parse_duration,
    "The idle time after which a time shift is marked. A bare number is hours; 0 marks every gap.",
)
INJECT_INSTRUCTIONS = Setting(
    "injectInstructions",
    "on",
    _parse_boolean,
    "During apply, tell the agent to report each task through the task tool.",
)
STRICT = Setting("strict", "off", _parse_boolean, "Refuse an agent's edit that ticks several boxes at once.")
DISPLAY = Setting("display", "on", _parse_boolean, "When off, line prints nothing and the board never opens by itself.")
AUTO_OPEN = Setting(
    "autoOpen",
    "on",
    _parse_boolean,
    "In a wide tmux window, open the board beside an agent when apply or a sub-agent starts.",
)
THEME = Setting("theme", "dark", _build_choice_parser("dark", "light"), "The board's colours: dark or light.")
LANGUAGE = Setting(
    "language",
    "auto",
    _build_choice_parser("auto", *i18n.LANGUAGES),
    "en, zh-TW or ja; auto follows LC_ALL, LC_MESSAGES, then LANG.",
)
SLOTS = Setting("slots", "prompt", _parse_slots, "Where OpenCode draws the line: any of prompt, sidebar, composer.")
CHILD_SLOTS = Setting("childSlots", "composer", _parse_slots, "Where OpenCode draws the line in sub-agent panes.")
CLOCK_ENABLED = Setting(
    "clock.enabled", "on", _parse_boolean, "When off, no clocks are shown and agents get no time shifts."
)
CLOCK_VIEW = Setting(
    "clock.view",
    "diff",
    _build_choice_parser("diff", "condensed", "expanded"),
    "diff (20m + 7m), condensed (20m / 27m) or expanded (part 20m ago · prompt 27m ago).",
)
CLOCK_STYLE = Setting(
    "clock.style",
    "precise",
    _build_choice_parser("precise", "compact", "verbose", "clock"),
    "precise (5.4m), compact (5m), verbose (5 minutes) or clock (14:32).",
)
CLOCK_DECIMALS = Setting("clock.decimals", "1", _build_integer_parser(0, 4), "Decimals in the precise style, 0 to 4.")
CLOCK_REFRESH_MS = Setting(
    "clock.refreshMs",
    "1000",
    _build_integer_parser(100, 86_400_000),
    "Milliseconds between redraws of a clock, at least 100.",
)
CLOCK_REFRESH_ON = Setting(
    "clock.refreshOn",
    "message,request,parts,response",
    _build_list_parser("message", "updated", "request", "parts", "response"),
    "The events that move a clock: message and updated move the prompt's; request, parts and response the model's.",
)
