"""The keys of the JSON state under `local/`. Any key may be absent, and none is validated.

Only annotations need this module, so import it with `lazy from`.
"""

from typing import Literal, TypedDict

type ClockKey = Literal["seen", "closed", "prompted", "settled", "prompt_clock", "model_clock"]


class SessionOwner(TypedDict, total=False):
    stream: str | None  # None for the project
    host: str
    folder: str | None
    started: float
    parent: str | None  # for a sub-agent that has a separate session id


class WorkState(TypedDict, total=False):
    """The keys that a session and a sub-agent share. Times are in seconds since the epoch."""

    state: str  # a `SessionState`
    outcome: str | None  # a `TurnOutcome`
    seen: float  # the last event
    closed: float  # the end of the last turn or of the session
    asked: tuple[str | None, float]  # the tool that waits for the user, and since when
    awaits_output: bool
    transcript: str
    has_rule: str | None  # the change for which it received the task-reporting instructions


class AgentRow(WorkState, total=False):
    name: str
    type: str
    model: str
    effort: str
    background: bool
    hides_failure: bool  # only the transcript shows a failed turn
    started: float
    last_action: str
    last_tool: str  # from the transcript
    tool_calls: int  # counted from events
    tool_rows: int  # counted from the transcript
    tokens_in: int
    tokens_out: int
    requests: int
    counted: dict[str, list[int]]  # tokens in and out, by recent request id
    offset: int  # bytes of the transcript already read


class EventResult(TypedDict, total=False):
    silence_start: float | None
    is_new_agent: bool
    path: str | None  # of the spool record


class SessionActivity(WorkState, total=False):
    prompted: float  # the last prompt
    settled: float  # the end of the last turn
    prompt_clock: float
    model_clock: float
    failed_turn: str  # the id of the last failed turn in the transcript
    choices: int  # the checksum of the last `updated` event
    phase: str
    phase_event: str  # the id of the event that set the phase
    applies: str  # the change that it was prompted to apply
    edits: dict[str, list[list[str]]]  # expected `[file, task key]` ticks, by tool call id
    applied: dict[str, EventResult]  # by spool record id
    had_board: bool  # the board pane was opened for it
    agents: dict[str, AgentRow]


class PhaseRecord(TypedDict, total=False):
    kind: str
    change: str | None
    file: str


class TaskDeclaration(TypedDict, total=False):
    file: str
    key: str
    task: str
    since: str
    until: str  # absent while the task is in progress


class WorktreeLocation(TypedDict, total=False):
    root: str | None  # of the checkout
    path: str


class MergeRecord(TypedDict, total=False):
    method: str  # a `MergeMethod`
    base: str
    tip: str
    commit: str | None
    commits: list[str]


class ScopeState(TypedDict, total=False):
    paused: bool  # only for the project
    phase: PhaseRecord
    declared: list[TaskDeclaration]  # oldest first
    worked_on: str  # the task file used last
    marks: dict[str, str]  # the mark of each checkbox before its tick
    landing: MergeRecord  # the last merge, written before the base branch moves
    former_folder: WorktreeLocation  # of an archived stream
    deleting: str  # the reason for a removal in progress
    kept_set: str  # the set of preserved files that a rollback deletes
    # The tip of another stream with the same branch; it outlives that stream and its branch name.
    foreign_commit: str


class CheckoutRecord(TypedDict, total=False):
    root: str | None
    git_dir: str | None  # None for a plain directory
    directory_id: str | None  # the device and inode of `git_dir`
    worktrees: dict[str, str]  # paths by stream id, relative to `root` if inside it
    paused: bool
    previous: CheckoutRecord  # the record before a move that is only assumed


class CheckoutsState(TypedDict, total=False):
    checkouts: list[CheckoutRecord]  # in order of registration
    detached: list[str]  # the git directories that `project detach` removed
