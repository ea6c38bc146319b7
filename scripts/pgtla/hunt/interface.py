"""What an area gives `reproduce` and `review`."""

import random
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, TypeVar

from pgtla.claims.schema import Reproducing
from pgtla.errors import NoVerdictError
from pgtla.postgres.clusters import Sandbox
from pgtla.postgres.holds import Point
from pgtla.postgres.installs import Install
from pgtla.tla.counterexamples import Counterexample


class Schedule(Protocol):
    """A behaviour that can be forced on a server, with what the contract allows it to give."""

    @property
    def size(self) -> int:
        """Shrinking lowers this."""

    @property
    def features(self) -> frozenset[str]:
        """What it exercises, in a reviewer's words: "savepoints", "crash recovery"."""


@dataclass(frozen=True)
class Fault:
    """Something that a server did and that the contract does not allow."""

    place: str  # What was looked at: a reader, a standby. The base is compared place by place.
    kind: str  # The symptom, without names or numbers. Faults of one kind are reported once.
    expected: str
    actual: str
    tap_test: str = field(default="", compare=False, repr=False)  # if the run makes one

    def to_json(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ("place", "kind", "expected", "actual")}


@dataclass(frozen=True)
class Aim:
    """What a review draws schedules for."""

    installs: Sequence[Install]
    changed: Collection[tuple[str, str]] = ()  # the patch's functions, as file and name

    @property
    def major(self) -> int:
        return min(install.major for install in self.installs)


class CannotForceError(NoVerdictError):
    """A behaviour has no scenario. The message says which step SQL cannot force, and why."""

    @classmethod
    def at(cls, number: int, step: str, reason: str) -> "CannotForceError":
        return cls(f'SQL cannot force step {number}, "{step}": {reason}')


DisturbanceKind = Literal["hold", "crash", "power loss", "cancel", "terminate", "failure"]

_DISTURBANCES = {
    "hold": "a process is held",
    "crash": "the server crashes",
    "power loss": "the power fails",
    "cancel": "a statement is canceled",
    "terminate": "a session is terminated",
}


class Disturbance(NamedTuple):
    """What was done to the patched server, and where."""

    kind: DisturbanceKind
    file: str  # without its folder
    function: str
    line: int  # or 0, for a system call that is made within the function
    failure: str = ""  # which one fails, and how

    def __str__(self) -> str:
        if self.failure:
            return f"{self.failure} within {self.function}"
        return f"{_DISTURBANCES[self.kind]} at {self.file}:{self.line}, in {self.function}"


class Passage(NamedTuple):
    """An operation has come to a line or made a system call, as often as the point's `nth` says."""

    number: int  # among the schedule's operations
    operation: str
    point: Point


S = TypeVar("S", bound=Schedule)


class Disturber(Protocol[S]):
    """An area's module `hunt.disturber`. Its runner has the `passages` of the last schedule."""

    def share(self, schedule: S) -> float:
        """Its variations are worth so many times the time that it takes itself."""

    def surveyed(self, schedule: S, functions: Sequence[str]) -> S:
        """The same operations without holds, noting their passages through the functions."""

    def kinds(self, schedule: S, passage: Passage) -> Sequence[DisturbanceKind]:
        """What can really happen there."""

    def disturbed(
        self,
        schedule: S,
        passage: Passage,
        kind: DisturbanceKind,
        others: Sequence[Passage],
        dice: random.Random,
    ) -> S:
        """A variation of a schedule that `surveyed` has given."""

    def disturbance(self, schedule: S) -> tuple[DisturbanceKind, Passage] | None:
        """The one that it has, if any."""

    def moved(self, schedule: S, point: Point) -> S:
        """With its disturbance at another place."""


class Breeder(Protocol[S]):
    """An area's module `hunt.breeder`."""

    def cost(self, schedule: S) -> int:
        """It grows with the time that the schedule takes, and is the same on every machine."""

    def offspring(
        self, parents: Sequence[S], dice: random.Random, stop: threading.Event
    ) -> Sequence[S]:
        """For each, a schedule that is like it, and the same for the same dice."""


class Hunter(Protocol[S]):
    """An area's module `hunt.hunter`."""

    HANG_SECONDS: float  # A schedule that takes longer than this has hung.
    PREFERS_MEMORY: bool  # Whether its sandbox's folder goes in memory, if there is room.
    FORCES_EXACTLY: (
        bool  # Whether the first way to force a counterexample leaves nothing to chance.
    )

    def from_counterexample(self, counterexample: Counterexample, how: Reproducing) -> Sequence[S]:
        """One or more ways to force it, the likeliest first. Raises CannotForceError."""

    def unseen(self, counterexample: Counterexample) -> str | None:
        """Why its steps can show no fault, whatever the property, if they cannot."""

    def draw(self, seed: int, batch: int, stop: threading.Event) -> Sequence[S]:
        """Batch 0, 1, 2… of an endless series, the same for the same arguments.

        A batch takes some seconds to run. Pass `stop` on to TLC.
        """

    def runner(self, box: Sandbox) -> Callable[[S], Sequence[Fault]]:
        """Sets up what schedules share, and returns what judges one, plainest fault first.

        It is used by one thread. If a server dies or hangs, let the exception pass: the caller
        reports that from the logs of `box.clusters`, and goes on in a new sandbox. If the area
        does not apply to the release, raise BadInputError before making a cluster. If one
        schedule does not, raise CannotForceError before its first step.
        """

    def simpler(self, schedule: S, fault: Fault, stop: threading.Event) -> Iterable[S]:
        """Smaller schedules that may still show the fault, the most promising first."""

    def scenario(self, schedule: S) -> str:
        """The text of a scenario file."""

    def suffix(self, schedule: S) -> str:
        """That file's, such as ".spec"."""

    def expected_output(self, schedule: S) -> str | None:
        """What the scenario must print, if it prints."""
