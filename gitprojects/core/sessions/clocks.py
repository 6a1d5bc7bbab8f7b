"""Format a session's model clock and prompt clock."""

from gitprojects import clock
from gitprojects.core.model import settings
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.settings import Settings
from gitprojects.core.sessions.enums import SessionState
from gitprojects.core.sessions.session import Agent, Session
from gitprojects.i18n import _, ngettext
lazy from gitprojects.core.worklog.read import get_last_entry_time

OUTCOME_SYMBOLS = frozendict({"failed": "✗", "interrupted": "⋯"})


def format_scope_clock(scope: Scope, session: Session | None) -> str:
    """Return the clocks of `session` or, if no agent is active, the age of the latest entry of `scope`."""
    config = scope.project.settings
    if not config.get(settings.CLOCK_ENABLED):
        return ""
    session_time = max(session.last_prompt or 0, session.last_activity or 0) if session else 0
    if session and (session.is_active or (session_time and session.state == SessionState.IDLE)):
        return format_session_clock(session, config)
    entry_time = get_last_entry_time(scope)
    if entry_time and clock.parse_iso(entry_time) > session_time:
        return format_clocks(clock.parse_iso(entry_time), None, config)
    return format_session_clock(session, config) if session else ""


def format_session_clock(session: Session, config: Settings) -> str:
    if not config.get(settings.CLOCK_ENABLED):
        return ""
    if session.awaits_output:
        return _("now")
    return _append_outcome_symbol(format_clocks(session.last_activity, session.last_prompt, config), session.outcome)


def format_agent_clock(agent: Agent, config: Settings) -> str:
    if not config.get(settings.CLOCK_ENABLED):
        return ""
    return _append_outcome_symbol(format_clocks(agent.last_activity, agent.started, config), agent.outcome)


def format_clocks(model_time: float | None, prompt_time: float | None, config: Settings) -> str:
    if not model_time or not prompt_time:
        timestamp = model_time or prompt_time
        return _format_time_ago(timestamp, config) if timestamp else ""
    view = config.get(settings.CLOCK_VIEW)
    if view == "expanded":
        ages = {"model": _format_time_ago(model_time, config), "prompt": _format_time_ago(prompt_time, config)}
        return _("part {model} · prompt {prompt}").format(**ages)
    if view == "condensed":
        return f"{_format_age(model_time, config)} / {_format_age(prompt_time, config)}"
    difference = format_clock_duration(abs(model_time - prompt_time), config)
    return f"{_format_age(max(model_time, prompt_time), config)} + {difference}"


def format_clock_duration(seconds: float, config: Settings) -> str:
    """Format `seconds` in the configured style. The `clock` style cannot express a duration, so it is compact."""
    style = config.get(settings.CLOCK_STYLE)
    decimals = config.get(settings.CLOCK_DECIMALS) if style == "precise" else 0
    if style != "verbose":
        return clock.format_duration(round(seconds, 3), "day", decimals)
    count, unit = clock.split_duration(round(seconds, 3), "day")
    count = int(count)
    return {
        "second": ngettext("{count} second", "{count} seconds", count),
        "minute": ngettext("{count} minute", "{count} minutes", count),
        "hour": ngettext("{count} hour", "{count} hours", count),
        "day": ngettext("{count} day", "{count} days", count),
    }[unit].format(count=count)


def _format_age(timestamp: float, config: Settings) -> str:
    age = clock.get_time() - timestamp
    if config.get(settings.CLOCK_STYLE) != "clock":
        return format_clock_duration(age, config)
    return clock.format_local(timestamp, "%H:%M" if age < clock.DAY else "%m-%d %H:%M")


def _format_time_ago(timestamp: float, config: Settings) -> str:
    age = _format_age(timestamp, config)
    return age if config.get(settings.CLOCK_STYLE) == "clock" else _("{age} ago").format(age=age)


def _append_outcome_symbol(text: str, outcome: str | None) -> str:
    return f"{text} {OUTCOME_SYMBOLS.get(outcome or '', '')}".strip()
