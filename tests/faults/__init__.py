"""Kills, failing disks, races and bad input: see docs/reliability.md."""

import pytest

pytest.register_assert_rewrite("tests.faults.injection")
