"""Sample data for the demo project."""

from typing import NamedTuple


class DemoStream(NamedTuple):
    """A demo stream and its task progress."""

    name: str
    purpose: str
    file: str  # the file that its commit changes
    done_count: int
    tasks: list[str]


_AUTH_TASKS = [
    "1.1 Add the users table",
    "1.2 Hash passwords with argon2",
    "2.1 Add the login route",
    "2.2 Limit failed attempts",
    "3.1 Issue tokens at login",
    "3.2 Implement token refresh",
    "3.3 Revoke tokens at logout",
    "3.4 Rotate the signing key",
    "4.1 Test expiry at the boundary",
    "4.2 Document the flow",
]
_SEARCH_TASKS = [
    "1.1 Measure today's queries",
    "1.2 Index product titles",
    "1.3 Rank by recent sales",
    "2.1 Migrate the live index",
    "2.2 Drop the old tables",
]
_PAYMENT_TASKS = [
    "1.1 Model a payment",
    "1.2 Call the provider's sandbox",
    "1.3 Handle declined cards",
    "2.1 Verify webhooks",
    "2.2 Send receipts",
    "2.3 Refund an order",
]
_GIFT_CARD_TASKS = [
    "1.1 Generate codes",
    "1.2 Redeem a code in the cart",
    "1.3 Keep the remaining balance",
    "1.4 Expire unused cards",
]
_DARK_MODE_TASKS = ["1.1 Name the colours", "1.2 Add the dark palette", "1.3 Check the contrast"]

STREAMS = [
    DemoStream("Add auth", "Log in with short-lived tokens", "auth.py", 5, _AUTH_TASKS),
    DemoStream("Faster search", "Answer in under 50 ms", "search.py", 3, _SEARCH_TASKS),
    DemoStream("Card payments", "Take cards at checkout", "cart.py", 1, _PAYMENT_TASKS),
    DemoStream("Gift cards", "Sell and redeem gift cards", "cart.py", 2, _GIFT_CARD_TASKS),
    DemoStream("Dark mode", "Follow the system's colours", "style.css", 3, _DARK_MODE_TASKS),
]

PLAN = """\
## Goal

Customers stay logged in for a month, and a stolen token is useless in **15 minutes**.

## Approach

1. Issue a short-lived access token and a refresh token at login.
2. Rotate the refresh token on every use; a reused one ends the session.
3. Keep the signing key in `AUTH_KEY`, never in the repository.

## Risks

| Risk | Answer |
|---|---|
| Clocks drift between servers | Allow 30 seconds |
| Two tabs refresh at once | Accept the old token for 10 seconds |
"""

# (stream id, entry type, summary, fields)
ENTRIES = [
    ("add-auth", "decision", "Use JWT for access tokens", {"reason": "No state on the server"}),
    ("add-auth", "mistake", "Compared expiry in local time", {"lesson": "Keep every time in UTC"}),
    ("add-auth", "next", "Rotate the refresh token on every use", {}),
    ("faster-search", "progress", "The slowest query fell from 410 ms to 38 ms", {}),
    ("card-payments", "stuck", "Cannot reach the provider", {"blocker": "No sandbox API key yet"}),
]

# (name, type, model, effort)
SUBAGENTS = [
    ("Map the session code", "Explore", "haiku", "low"),
    ("Review token storage", "Review", "opus", "high"),
    ("Write refresh tests", "Test", "sonnet", "medium"),
    ("Check the API docs", "Explore", "haiku", "low"),
    ("Look for timing leaks", "Review", "opus", "high"),
]
TOOLS = [("Read", "auth.py"), ("Grep", "tokens.py"), ("Edit", "test_auth.py"), ("Read", "api.md")]
