"""The faults that claims describe, and what a patch does to each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from pgtla.areas import exercising, find_server_area
from pgtla.check.claims import check_plans
from pgtla.check.plans import plan_claims
from pgtla.check.results import ClaimResult
from pgtla.check.scheduler import RunOptions
from pgtla.claims.loading import load_claims
from pgtla.claims.schema import Claim
from pgtla.errors import BadInputError, PgtlaError
from pgtla.hunt.comparison import Finding, Origin
from pgtla.hunt.interface import CannotForceError, Schedule
from pgtla.hunt.reproduce import compile_counterexamples, counterexamples, has_counterexample
from pgtla.hunt.schedule_runner import FAILURE
from pgtla.patches.touched import Touched
from pgtla.paths import claims_folders

Compare = Callable[[Schedule], Finding | None]


class State(StrEnum):
    BROUGHT_BACK = "brought-back"
    FIXED = "fixed"
    STILL_THERE = "still-there"
    ABSENT = "absent"  # from both servers
    UNSETTLED = "unsettled"
    NOT_RUN = "not-run"


@dataclass(frozen=True)
class KnownFault:
    claim: Claim
    area: str
    state: State
    reason: str = ""  # a clause that explains the state
    finding: Finding | None = None  # the way to force it that shows the state
    ways: int = 0  # that were run
    base_fails: int = 0
    patched_fails: int = 0
    plainest: Schedule | None = None  # the counterexample, with nothing added to force it
    is_open: bool = False  # It should have been run, and an error came in the way.

    @property
    def essence(self) -> frozenset[str]:
        """The features that the fault takes, as far as its counterexample and its finding agree."""
        if not (self.plainest and self.finding):
            return frozenset()
        return self.plainest.features & self.finding.schedule.features

    @property
    def is_news(self) -> bool:
        """Whether its finding is one of the review's, and so counts for the verdict.

        Where the base takes a freedom of the contract, the patch may take it in another way.
        """
        is_free = self.state is State.STILL_THERE and self.claim.reproduce.strict
        return (
            bool(self.finding and self.finding.origin is not Origin.ALREADY_THERE) and not is_free
        )

    def to_json(self) -> dict[str, Any]:
        plain = ("area", "state", "reason", "ways", "base_fails", "patched_fails")
        fault = self.finding.fault.to_json() if self.finding else None
        return {
            "claim": self.claim.id,
            **{key: getattr(self, key) for key in plain},
            "fault": fault,
        }


def known_claims(touched: Touched | None) -> list[Claim]:
    """Those of each area that the patch touches. If that is not known, all.

    Those that rest on the changed functions come first, and then those that rest on their files.
    """
    claims = [claim for claim in load_claims(claims_folders()) if has_counterexample(claim)]
    if touched is None:
        return claims
    exact, nearby = set(touched.claims), set(touched.claims_nearby)
    claims.sort(key=lambda claim: (claim.id not in exact, claim.id not in nearby))
    areas = touched.areas | {
        _own_area(claim) for claim in claims if claim.id in touched.claims_nearby
    }
    if not areas and (touched.covered or touched.uncovered):
        return claims
    return [claim for claim in claims if _own_area(claim) in areas]


def area_of(claim: Claim) -> str:
    """The one whose servers run it."""
    return claim.reproduce.area or _own_area(claim)


def _own_area(claim: Claim) -> str:
    return exercising(claim.area) or claim.area


def refute(claims: Sequence[Claim], jobs: int) -> dict[str, ClaimResult]:
    """TLC's counterexamples, by id, for the claims whose fault a client may see."""
    seen = [claim for claim in claims if not claim.reproduce.unseen]
    results = check_plans(plan_claims(seen), RunOptions(jobs))
    return {claim.id: result for claim, result in zip(seen, results, strict=True)}


def examine(claim: Claim, refuted: ClaimResult | None, compare: Compare) -> KnownFault:
    """`refuted` is what `refute` has for the claim."""
    unrun = KnownFault(claim, area_of(claim), State.NOT_RUN)
    try:
        unseen = claim.reproduce.unseen
        if refuted:
            compiled = compile_counterexamples(counterexamples(claim, refuted), claim.reproduce)
            if not (unseen := compiled.unseen):
                return _forced(unrun, compiled.schedules, compare)
        return replace(unrun, reason=str(unseen))
    except (CannotForceError, BadInputError) as error:
        return replace(unrun, reason=str(error))
    except PgtlaError as error:
        return replace(unrun, state=State.UNSETTLED, reason=str(error), is_open=True)


def _forced(known: KnownFault, ways: Sequence[Schedule], compare: Compare) -> KnownFault:
    """It is fixed only if the patched server passes every way, so this ends at one that fails."""
    is_exact = find_server_area(known.area).hunter().FORCES_EXACTLY
    known = replace(known, state=State.ABSENT, plainest=min(ways, key=lambda way: way.size))
    for way in ways:
        found = compare(way)
        known = replace(known, ways=known.ways + 1)
        if found is None:
            if is_exact and not known.finding:
                break
        elif found.origin is not Origin.FIXED:
            return _failed(known, replace(found, claim=known.claim.id))
        else:
            first = known.finding or replace(found, claim=known.claim.id)
            known = replace(
                known, state=State.FIXED, finding=first, base_fails=known.base_fails + 1
            )
    return known


def _failed(known: KnownFault, found: Finding) -> KnownFault:
    """The patched server fails this way to force it, and has passed those before."""
    if found.origin is Origin.ALREADY_THERE and found.fault.kind == FAILURE:
        reason = f"neither server can run its scenario: {found.fault.actual}"
        return KnownFault(known.claim, known.area, State.NOT_RUN, reason)
    mended, on_base = known.base_fails, found.origin in (Origin.ALREADY_THERE, Origin.UNLIKE_BASE)
    known = replace(known, finding=found, patched_fails=1, base_fails=mended + on_base)
    if found.origin.is_open:
        reason = "the patched server fails its scenario, but perhaps not because of the patch"
        return replace(known, state=State.UNSETTLED, reason=reason)
    if not known.base_fails:
        return replace(known, state=State.BROUGHT_BACK)
    reason = f"the patch mends {mended} of the ways to force it, but not this one" * bool(mended)
    return replace(known, state=State.STILL_THERE, reason=reason)
