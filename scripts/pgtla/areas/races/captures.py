"""Capturing one scenario, and validating the capture by its contract."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import psycopg
import pydantic

from pgtla.areas.races.contract import judge
from pgtla.areas.races.formats import Call, Scenario, known_contract
from pgtla.areas.races.hunt.runner import Runner
from pgtla.areas.races.recovery.formats import Scenario as RecoveryScenario
from pgtla.capture.interface import CaptureRequest
from pgtla.capture.manifest import Manifest, read_manifest, read_toml
from pgtla.errors import BadInputError, NoVerdictError
from pgtla.postgres.clusters import Sandbox
from pgtla.validate.interface import Problem, ValidateRequest, Validation


class Capture(Manifest):
    contract: Annotated[str, pydantic.AfterValidator(known_contract)]
    calls: list[Call]
    missed: list[str]


def read_scenario(path: Path) -> Scenario:
    return read_toml(path, Scenario)


def capture(request: CaptureRequest, folder: Path) -> None:
    scenario = read_scenario(request.toml_file())
    with recording(request, scenario, folder) as (box, seen):
        run = Runner(box).force(scenario)
        seen.calls, seen.missed = run.calls, run.missed


@contextmanager
def recording(
    request: CaptureRequest, scenario: Scenario | RecoveryScenario, folder: Path
) -> Iterator[tuple[Sandbox, Capture]]:
    """Where to run a scenario, and a capture to fill, which is then written."""
    scenario.settings.update(request.settings)
    seen = Capture(
        area=scenario.area,
        scenario=request.name,
        server_version=request.install.version,
        contract=scenario.contract,
        calls=[],
        missed=[],
    )
    with request.sandbox() as box:
        try:
            yield box, seen
        except psycopg.Error as error:
            raise NoVerdictError(f"the scenario cannot be run: {error}") from error
    seen.write(folder)


def validate(request: ValidateRequest) -> Validation:
    if request.variant not in (None, "stock"):
        raise BadInputError(f"--variant {request.variant}: races has only stock")
    assert request.manifest  # It is what names the area.
    seen = read_manifest(request.manifest, Capture)
    validation = Validation(request.name, "stock", len(seen.calls), unchecked=request.all_but())
    validation.records_by_kind = Counter(call.op for call in seen.calls)
    validation.checked.update(calls=sum(call.end is not None for call in seen.calls))
    validation.no_verdict += seen.missed
    for fault in judge(seen.contract, seen.calls):
        message = f"{fault.kind}\nExpected: {fault.expected}\nActual: {fault.actual}"
        validation.problems.append(Problem("violation", None, str(request.manifest), 1, message))
    return validation
