"""`python -m tests.contract` rewrites keys.json. A key that its diff removes breaks users."""

import json
import tempfile
from pathlib import Path

import pytest

from tests.contract.scenario import run_scenario
from tests.support.sandbox import Sandbox

output_path = Path(__file__).resolve().with_name("keys.json")
with tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as monkeypatch:
    keys = run_scenario(Sandbox(Path(root).resolve(), monkeypatch))
output_path.write_text(json.dumps(keys, indent=1) + "\n")
