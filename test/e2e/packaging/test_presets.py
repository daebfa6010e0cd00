"""CMakePresets.json."""

import json
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.config import ROOT

PRESETS = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]


@pytest.mark.parametrize("preset", [preset["name"] for preset in PRESETS])
def test_a_preset_configures(preset):
    # CMake warns of a variable that the project does not use.
    assert run(need("cmake"), "-S", ROOT, "-B", "build", "--preset", preset).stderr == ""
    assert Path("build/test").exists() == (preset != "release")
