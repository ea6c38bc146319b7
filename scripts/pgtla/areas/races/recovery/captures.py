"""Capturing one scenario. The area `races` validates the capture."""

from pathlib import Path

from pgtla.areas.races.captures import recording
from pgtla.areas.races.recovery.formats import Scenario
from pgtla.areas.races.recovery.run import run
from pgtla.areas.races.recovery.schedules import allowed
from pgtla.capture.interface import CaptureRequest
from pgtla.capture.manifest import read_toml
from pgtla.errors import BadInputError


def read_scenario(path: Path) -> Scenario:
    """The model can judge only the steps that it allows."""
    scenario = read_toml(path, Scenario)
    if refused := set(range(scenario.size)) - set(allowed(scenario, scenario.steps, None)):
        step = f"step {min(refused) + 1}, {scenario.steps[min(refused)].op!r}"
        raise BadInputError(f"{path}: {scenario.contract} does not allow {step}")
    return scenario


def capture(request: CaptureRequest, folder: Path) -> None:
    scenario = read_scenario(request.toml_file())
    with recording(request, scenario, folder) as (box, seen):
        seen.calls = run(box, scenario)
