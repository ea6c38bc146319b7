"""Capturing one scenario. The area `races` validates the capture."""

from pathlib import Path

import psycopg

from pgtla.areas.races.captures import Capture
from pgtla.areas.races.recovery.formats import Scenario
from pgtla.areas.races.recovery.run import run
from pgtla.areas.races.recovery.schedules import allowed
from pgtla.capture.interface import CaptureRequest
from pgtla.capture.manifest import read_toml
from pgtla.errors import BadInputError, NoVerdictError


def read_scenario(path: Path) -> Scenario:
    """The model can judge only the steps that it allows."""
    scenario = read_toml(path, Scenario)
    if refused := set(range(scenario.size)) - set(allowed(scenario, scenario.steps, None)):
        step = f"step {min(refused) + 1}, {scenario.steps[min(refused)].op!r}"
        raise BadInputError(f"{path}: {scenario.contract} does not allow {step}")
    return scenario


def capture(request: CaptureRequest, folder: Path) -> None:
    if request.scenario is None or request.probe:
        raise BadInputError("a capture of recovery takes a TOML scenario, and has no probe")
    scenario = read_scenario(request.scenario)
    scenario.settings.update(request.settings)
    with request.sandbox() as box:
        try:
            calls = run(box, scenario)
        except psycopg.Error as error:
            raise NoVerdictError(f"the scenario cannot be run: {error}") from error
    Capture(
        area=scenario.area,
        scenario=request.name,
        server_version=request.install.version,
        contract=scenario.contract,
        calls=calls,
        missed=[],
    ).write(folder)
