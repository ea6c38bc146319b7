"""Logical decoding, for `reproduce` and `review`. See `hunt.interface.Area`."""

from pgtla.workflows.hunt.decoding.counterexamples import schedules as from_counterexample
from pgtla.workflows.hunt.decoding.counterexamples import unseen
from pgtla.workflows.hunt.decoding.drawing import draw
from pgtla.workflows.hunt.decoding.running import Runner as runner
from pgtla.workflows.hunt.decoding.scenarios import expected_output, scenario, suffix
from pgtla.workflows.hunt.decoding.shrinking import simpler

__all__ = [
    "draw",
    "expected_output",
    "from_counterexample",
    "runner",
    "scenario",
    "simpler",
    "suffix",
    "unseen",
]

HANG_SECONDS = 20.0
PREFERS_MEMORY = True  # Each schedule makes, renames and removes dozens of small files.
