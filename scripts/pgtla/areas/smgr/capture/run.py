"""Runs a scenario of crashes, base backups and standbys. Each recovery becomes one capture."""

import sys
from pathlib import Path

from pgtla.areas.smgr.capture.scenario_runner import run_scenario, smgr_probe
from pgtla.areas.smgr.formats.capture_files import PROBE_IS_OFF
from pgtla.areas.smgr.formats.scenario import Scenario, read_scenario
from pgtla.capture.interface import CaptureRequest
from pgtla.errors import NoVerdictError


def capture(request: CaptureRequest, folder: Path) -> None:
    scenario = read_scenario(path := request.toml_file(allows_probe=True))
    scenario.settings |= request.settings
    probe, no_probe = _probe(request, scenario)
    with request.sandbox() as box:
        primary = box.initdb("primary", {})
        run_scenario(scenario, path, primary, folder, probe, no_probe)


def _probe(request: CaptureRequest, scenario: Scenario) -> tuple[Path | None, str | None]:
    """The library, or why there is none."""
    required = request.probe or scenario.probe == "required"
    if scenario.probe == "off" and not required:
        return None, PROBE_IS_OFF
    try:
        return smgr_probe(request.install), None
    except NoVerdictError as error:
        if required:
            raise
        print(f"Going on without the probe: {error}", file=sys.stderr)
        return None, str(error).splitlines()[0].rstrip(":")
