"""The proc array's part of `reproduce` and `review`; hunt.interface.Area says what each name is."""

import threading

from pgtla.tla.counterexamples import Counterexample
from pgtla.workflows.hunt.interface import Fault
from pgtla.workflows.procarray import drawing
from pgtla.workflows.procarray.counterexamples import statements_of, unseen
from pgtla.workflows.procarray.drawing import draw
from pgtla.workflows.procarray.running import Runner as runner
from pgtla.workflows.procarray.scenarios import expected_output, scenario, suffix
from pgtla.workflows.procarray.schedules import Schedule, answered, probed

__all__ = ["draw", "expected_output", "runner", "scenario", "suffix", "unseen"]

HANG_SECONDS = 60.0


def from_counterexample(counterexample: Counterexample) -> list[Schedule]:
    return answered([probed(statements_of(counterexample))])


def simpler(schedule: Schedule, fault: Fault, stop: threading.Event) -> list[Schedule]:
    return drawing.simpler(schedule, stop)
