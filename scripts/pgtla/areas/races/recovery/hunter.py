"""The area's part of `review`. See `hunt.interface.Hunter`."""

from collections.abc import Callable

from pgtla.areas.races.contract import judge
from pgtla.areas.races.hunt import scenarios
from pgtla.areas.races.recovery import schedules
from pgtla.areas.races.recovery.formats import Scenario
from pgtla.areas.races.recovery.run import run
from pgtla.claims.schema import Reproducing
from pgtla.hunt.interface import CannotForceError, Fault
from pgtla.postgres.clusters import Sandbox
from pgtla.tla.counterexamples import Counterexample

HANG_SECONDS = 60.0
PREFERS_MEMORY = True
FORCES_EXACTLY = True

draw, simpler = schedules.draw, schedules.simpler
scenario, suffix, expected_output = scenarios.scenario, scenarios.suffix, scenarios.expected_output


def runner(box: Sandbox) -> Callable[[Scenario], list[Fault]]:
    return lambda schedule: judge(schedule.contract, run(box, schedule))


def from_counterexample(counterexample: Counterexample, how: Reproducing) -> list[Scenario]:
    raise CannotForceError("the area recovery only draws schedules")


def unseen(counterexample: Counterexample) -> None:
    """It has no claims."""
