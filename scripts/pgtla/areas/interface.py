"""What an area gives the jobs.

An area's methods are `deferred`, or import what they call, so that a command loads only the parts
that it runs.
"""

from abc import ABC, abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Sequence
    from threading import Event

    from pgtla.capture.interface import CaptureRequest
    from pgtla.hunt.interface import Aim, Breeder, Disturber, Hunter, Schedule
    from pgtla.timelines.model import Timeline
    from pgtla.tla.counterexamples import Counterexample
    from pgtla.validate.interface import ValidateRequest, Validation


def deferred(name: str) -> Any:
    """A method that is "MODULE:FUNCTION" of the area's package, imported when it is first used."""
    return property(lambda area: resolve_name(f"{type(area).__module__}.{name}"))


class Area:
    """A part of PostgreSQL that has specs."""

    name: str  # Also that of its folders in specs/, models/ and proofs/.

    def tell(self, counterexample: "Counterexample") -> "Timeline | None":
        """The counterexample in the area's own words, or None for a model that it does not know."""
        return None


class ServerArea(Area, ABC):
    """An area whose specs are tied to real servers."""

    review_share: float  # Its part of a review's time, relative to the other areas' parts.
    company: int = 1  # So many schedules in a row run as one, so the base takes all or none.
    runs_apart = False  # Whether another process can run a pickled copy of a schedule.
    also_exercises: tuple[str, ...] = ()  # Areas without servers, whose code its schedules run.
    selected_by: tuple[str, ...] = ()  # A patch to these files, less .c or .h, touches it.

    @abstractmethod
    def capture(self, request: "CaptureRequest", folder: Path) -> None:
        """Runs the scenario, and writes one or more captures into the empty folder."""

    @abstractmethod
    def validate(self, request: "ValidateRequest") -> "Validation":
        """Checks one capture against the specs."""

    def check_scenario(self, path: Path) -> None:
        """Raises BadInputError for what is wrong with it, as far as that shows without a server."""

    def plain_output(self, folder: Path) -> list[str] | None:
        """What came of one capture, without LSNs or xids. None if it differs from run to run."""
        return None

    def has_judged_contract(self, validation: "Validation") -> bool:
        """Whether violations would have been seen, although the server did not conform."""
        return False

    def draw(self, seed: int, batch: int, stop: "Event", aim: "Aim") -> "Sequence[Schedule]":
        """The hunter's batch. An area may suit it to the servers and to the patch."""
        return self.hunter().draw(seed, batch, stop)

    def breeder(self) -> "Breeder[Any] | None":
        """With one, a review also runs variations of the schedules that come near to the patch."""
        return None

    def disturber(self) -> "Disturber[Any] | None":
        """With one, a review also disturbs the server at the changed lines. Not if `runs_apart`."""
        return None

    @abstractmethod
    def hunter(self) -> "Hunter[Any]":
        """What `reproduce` and `review` need."""
