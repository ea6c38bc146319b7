"""The slots' part of `review`. See `hunt.interface.Hunter`."""

from pgtla.areas.races.hunt import hunter as races
from pgtla.areas.races.slots import schedules

HANG_SECONDS = races.HANG_SECONDS
PREFERS_MEMORY = races.PREFERS_MEMORY
FORCES_EXACTLY = races.FORCES_EXACTLY

from_counterexample, unseen, runner = races.from_counterexample, races.unseen, races.runner
draw, simpler = schedules.draw, schedules.simpler
scenario, suffix, expected_output = races.scenario, races.suffix, races.expected_output
