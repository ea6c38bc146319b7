"""Logical decoding, for `reproduce` and `review`. See `hunt.interface.Area`."""

from pgtla.workflows.hunt.decoding.counterexamples import schedules as from_counterexample
from pgtla.workflows.hunt.decoding.counterexamples import unseen
from pgtla.workflows.hunt.decoding.drawing import draw
from pgtla.workflows.hunt.decoding.running import Server as runner
from pgtla.workflows.hunt.decoding.schedules import Schedule
from pgtla.workflows.hunt.decoding.shrinking import simpler
from pgtla.workflows.hunt.decoding.spec import Spec

__all__ = [
    "draw",
    "expected_output",
    "from_counterexample",
    "runner",
    "scenario",
    "simpler",
    "unseen",
]

HANG_SECONDS = 20.0
PREFERS_MEMORY = True  # Each schedule makes, renames and removes dozens of small files.


def scenario(schedule: Schedule) -> str:
    return Spec(schedule).text


def suffix(schedule: Schedule) -> str:
    return ".spec"


def expected_output(schedule: Schedule) -> str:
    return Spec(schedule).expected_output
