"""Every driver, to parametrize tests with."""

from tests.hosts.claude import ClaudeDriver
from tests.hosts.codex import CodexDriver
from tests.hosts.opencode import OpenCodeDriver

DRIVERS = {driver.name: driver for driver in (ClaudeDriver, CodexDriver, OpenCodeDriver)}
