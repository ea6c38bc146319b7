"""What a review asks for and what it has found, and the verdict that follows."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Protocol, TypeVar

from pgtla.claims.schema import Claim
from pgtla.errors import ExitCode
from pgtla.hunt.comparison import Finding, Key, Origin
from pgtla.hunt.interface import Disturbance, Fault
from pgtla.hunt.known_faults import KnownFault
from pgtla.patches.changed_code import ChangedCode
from pgtla.patches.coverage import Coverage
from pgtla.patches.evidence import Evidence
from pgtla.postgres.installs import Install

DEFAULT_BUDGET = 240  # seconds

_OPEN = {
    Origin.UNREPEATED: "once and not again",
    Origin.UNLIKE_BASE: "where the base fails in another way",
}


def open_problem(place: str, origin: Origin, kind: str) -> str:
    return f"{place}: {kind}, {_OPEN[origin]}"


class _Attributed(Protocol):
    """A finding, as the hunt has it or as a report stores it."""

    @property
    def area(self) -> str: ...
    @property
    def origin(self) -> Origin: ...
    @property
    def fault(self) -> Fault: ...


_A = TypeVar("_A", bound=_Attributed)


def is_faulty(findings: Sequence[_Attributed]) -> bool:
    return any(each.origin is Origin.INTRODUCED for each in findings)


def settled(findings: Sequence[_A]) -> list[_A]:
    """Those whose origin is open, but whose kind another schedule has shown steadily."""
    in_patched = (Origin.INTRODUCED, Origin.ALREADY_THERE)
    steady = {(each.area, each.fault.kind) for each in findings if each.origin in in_patched}
    return [f for f in findings if f.origin.is_open and (f.area, f.fault.kind) in steady]


class Verdict(StrEnum):
    CLEAN = "clean"
    FAULTY = "faulty"
    INCONCLUSIVE = "inconclusive"

    @classmethod
    def of(cls, findings: Sequence[_Attributed], problems: Sequence[str]) -> "Verdict":
        if is_faulty(findings):
            return cls.FAULTY
        return cls.INCONCLUSIVE if problems else cls.CLEAN

    @property
    def exit_code(self) -> ExitCode:
        codes = {Verdict.CLEAN: ExitCode.AS_EXPECTED, Verdict.FAULTY: ExitCode.NOT_AS_EXPECTED}
        return codes.get(self, ExitCode.NO_VERDICT)


@dataclass(frozen=True)
class Request:
    patched: Install
    base: Install
    shares: Mapping[str, float]  # of the time, by area
    budget: float
    seed: int = 0
    shard: tuple[int, int] = (1, 1)
    batches: int | None = None  # at most, for each area
    jobs: int = 1
    required: frozenset[str] = frozenset()  # "Clean" needs these areas; others may be skipped.
    code: ChangedCode | None = None  # If it is known, "clean" needs it to have run.
    known: Sequence[Claim] = ()  # The faults to run first. Shards share them out.
    changed: Sequence[tuple[str, str]] = ()  # the patch's functions, as file and name
    is_aimed: bool = True  # at `code`. Only a benchmark has reason to turn it off.
    base_key: str = ""  # under which the known faults that the base passes are remembered


@dataclass
class Tally:
    """One area's schedules so far."""

    schedules: int = 0
    seconds: float = 0.0  # that they took, with starting servers
    bred: int = 0  # Of those, the variations of schedules that came near to the patch.
    on_base: int = 0  # The base ran these too.
    masked: int = 0  # The base fails these too, which may hide a fault of the patch.
    features: Counter[str] = field(default_factory=Counter)
    batches: dict[int, str] = field(default_factory=dict)  # finished ones, with their digests
    problem: str = ""  # Why the area was given up.
    is_skipped: bool = False  # It does not apply to the release.
    not_run: Counter[str] = field(default_factory=Counter)  # besides `schedules`, by the reason
    doubt: str = ""  # the first of those reasons that the patch gives
    disturbed: set[Disturbance] = field(default_factory=set)  # The patched server has borne these.


@dataclass
class Review:
    request: Request
    tallies: dict[str, Tally]
    evidence: Evidence | None = None  # whole once the hunt is over
    found: dict[Key, Finding] = field(default_factory=dict)
    known: list[KnownFault] = field(default_factory=list)
    known_seconds: float = 0.0  # They come before `seconds`, and on top of the budget.
    seconds: float = 0.0
    hunting_seconds: float = math.inf  # when shrinking began

    def keep(self, finding: Finding) -> None:
        """Unless a smaller one stands for it."""
        rival = self.found.setdefault(finding.key, finding)
        if (finding.schedule.size, rival.is_smallest) < (rival.schedule.size, finding.is_smallest):
            self.found[finding.key] = finding

    def rename(self, finding: Finding, claim: str | None) -> None:
        self.keep(replace(self.found.pop(finding.key), claim=claim))

    @property
    def schedules(self) -> int:
        return sum(tally.schedules for tally in self.tallies.values())

    @property
    def coverage(self) -> Coverage | None:
        code = self.request.code
        borne = (each for tally in self.tallies.values() for each in tally.disturbed)
        disturbed = {(each.kind, each.function, each.line) for each in borne}
        return Coverage.of(code, self.evidence, disturbed) if code and self.evidence else None

    @property
    def findings(self) -> list[Finding]:
        dropped = settled(found := list(self.found.values()))
        kept = (finding for finding in found if finding not in dropped)
        return sorted(kept, key=lambda each: (each.origin.rank, each.schedule.size, each.key))

    @property
    def problems(self) -> list[str]:
        """What stands in the way of "clean". A report adds what coverage says."""
        problems = [
            f"{area}: the patch touches it, and --area leaves it out"
            for area in sorted(self.request.required - self.tallies.keys())
        ]
        for area, tally in self.tallies.items():
            if tally.is_skipped and self.schedules and area not in self.request.required:
                continue
            if tally.problem or tally.doubt:
                problems.append(f"{area}: {tally.problem or tally.doubt}")
            elif tally.not_run.total() > tally.schedules:
                if area in self.request.required:
                    problems.append(f"{area}: most schedules could not be forced")
            elif not tally.schedules and not is_faulty(self.findings):  # A fault ends it early.
                if area in self.request.required or not self.request.code:
                    problems.append(f"{area}: no schedule ran; raise --budget")
            elif 2 * tally.masked > tally.schedules:
                problems.append(f"{area}: the base fails most schedules too")
        problems += (f"{each.claim.id}: {each.reason}" for each in self.known if each.is_open)
        for finding in self.findings:
            if finding.origin.is_open:
                problems.append(open_problem(finding.area, finding.origin, finding.fault.kind))
        return problems

    @property
    def verdict(self) -> Verdict:
        return Verdict.of(self.findings, self.problems)
