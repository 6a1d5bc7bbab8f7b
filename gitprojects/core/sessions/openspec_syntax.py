"""Parse OpenSpec's commands in a prompt, a skill call or a shell command."""

import re
from collections.abc import Callable

# By the first word of a command's or skill's name.
PHASE_BY_COMMAND = frozendict(
    {kind: kind for kind in ("explore", "propose", "apply", "verify", "sync", "archive")}
    | dict.fromkeys(("new", "continue", "ff", "update", "proposal"), "propose")
    | {"bulk": "archive"}
)
NAME_PATTERN = r"[^\W_][\w.-]{0,99}"


def is_slash_command(text: str) -> bool:
    return text.lstrip(' \t\n"')[:1] in ("/", "$")


def parse_invocation(text: str) -> tuple[str, list[str]] | None:
    """Return the PHASE_BY_COMMAND key and arguments of the OpenSpec slash command or skill in `text`, or None."""
    name, *arguments = [token.strip("\"'`") for token in text.split(None, 3)] or [""]
    match = re.search(r"(?:^|[/$:])(?:opsx|openspec)[:-]([a-z]+)", name)
    return (match[1], arguments) if match and match[1] in PHASE_BY_COMMAND else None


def find_skill_name(shell: str) -> str:
    """Return the skill whose SKILL.md the command `shell` reads, which is how Codex loads a skill."""
    match = re.search(r"/([\w-]+)/SKILL\.md", shell)
    return match[1] if match else ""


def find_cli_calls(shell: str) -> list[list[str]]:
    """Return the arguments of each `openspec` call in `shell`, except calls for help."""
    launcher = r"(?:\w+=\S*\s+|(?:npx|bunx|pnpm|yarn|dlx|exec|env|-y|--yes)\s+)*"
    pattern = rf"(?:^|[;&|(\n])\s*{launcher}(?:[\w@./-]*/)?openspec(?:@\S+)?[ \t]+([^;&|)\n]*)"
    calls = (
        [token.strip("\"'") for token in call[1].replace("--change=", "--change ").split()]
        for call in re.finditer(pattern, shell[:10_000])
    )
    return [arguments for arguments in calls if not {"-h", "--help"} & set(arguments)]


def find_change_argument(arguments: list[str], is_change: Callable[[str], bool]) -> str | None:
    """Return the change that `arguments` start with, or None if they are a free-text description."""
    first = arguments[0] if arguments else ""
    is_name = re.fullmatch(NAME_PATTERN, first)
    return first if is_name and (len(arguments) == 1 or "-" in first or is_change(first)) else None


def find_change_option(arguments: list[str]) -> str | None:
    """Return the value of `--change` in `arguments`, or None if it is not a literal name, such as a variable."""
    change = arguments[arguments.index("--change") + 1] if "--change" in arguments[:-1] else ""
    return change if re.fullmatch(NAME_PATTERN, change) else None
