"""A comparison whose passed schedules count as evidence that the changed code was tested."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from pgtla.hunt.comparison import Comparison, Finding, OneSidedError, Origin
from pgtla.hunt.interface import Disturbance, Schedule
from pgtla.hunt.schedule_runner import SERVER
from pgtla.patches.evidence import Evidence
from pgtla.postgres.source.footprints import Line


class Witnessing(Comparison):
    """`on_pass` gets the lines of the changed functions that the patched server has run."""

    def __init__(
        self,
        evidence: Evidence,
        on_pass: Callable[[Collection[Line]], None],
        *arguments: Any,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self._evidence, self._on_pass = evidence, on_pass

    def examine(
        self,
        schedule: Schedule,
        is_wanted: Callable[[], bool] = lambda: True,
        on_both: bool = False,
    ) -> Finding | None:
        """Where only the base fails, both have shown what the patch is for."""
        found = super().examine(schedule, is_wanted, on_both)
        if found is None or found.origin is Origin.FIXED:
            self._witness()
            if on_both and not (found and found.fault.place == SERVER):  # A crash leaves none.
                self._evidence.base.add(self.base_footprint)
        return found

    def disturb(
        self, passed: Schedule, is_wanted: Callable[[], bool] = lambda: True
    ) -> Iterator[Disturbance | Finding | OneSidedError]:
        for outcome in super().disturb(passed, is_wanted):
            if isinstance(outcome, Disturbance):
                self._witness()
            yield outcome

    def _witness(self) -> None:
        """The patched server has passed the schedule that it ran last."""
        self._on_pass(self._evidence.patched.add(self.footprint))
