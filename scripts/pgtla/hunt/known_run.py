"""One review's run of the known faults, and the names that it gives to the findings."""

import math
import time
from collections.abc import Callable
from functools import partial

from pgtla.areas import find_server_area
from pgtla.hunt import known_faults, naming
from pgtla.hunt.base_passes import BasePasses
from pgtla.hunt.comparison import Comparison, Finding
from pgtla.hunt.interface import Schedule
from pgtla.hunt.known_faults import KnownFault, State, area_of
from pgtla.hunt.review_result import Review
from pgtla.postgres.source.footprints import Branch

_IF_FAULTY_SECONDS = 2  # for the next nearest faults, once one is brought back


class KnownRun:
    """Threads share out the examining. The rest is for one at a time."""

    def __init__(self, review: Review, say: Callable[[str], None]) -> None:
        self._review, request = review, review.request
        index, count = request.shard
        claims = [claim for claim in request.known if area_of(claim) in request.shares]
        self._claims = claims[index - 1 :: count]
        if self._claims:
            say(f"Running {len(self._claims)} known faults. The first time, TLC takes minutes.")
        self._refuted = known_faults.refute(self._claims, request.jobs)
        self._unexamined = iter(self._claims)
        self._examined: dict[str, KnownFault] = {}  # also those that were run only for a name
        self._passes = BasePasses(request.base_key)
        self._retraced: set[Branch] = set()  # those of the scenarios that the base has run again
        self._deadline = math.inf

    @property
    def status(self) -> str:
        return f"{len(self._examined)} of {len(self._claims)} known faults"

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self._examined.values() if each.finding and each.is_news]

    def examine(self, servers: Callable[[str], Comparison]) -> None:
        for claim in self._unexamined:
            area = area_of(claim)
            if time.monotonic() > self._deadline:
                known = KnownFault(claim, area, State.NOT_RUN, "the patch was known to be faulty")
            else:
                compare = partial(self._compare, area, servers(area))
                known = known_faults.examine(claim, self._refuted.get(claim.id), compare)
            if known.state is State.BROUGHT_BACK:
                self._deadline = min(self._deadline, time.monotonic() + _IF_FAULTY_SECONDS)
            self._examined[claim.id] = known

    def _compare(self, area: str, servers: Comparison, way: Schedule) -> Finding | None:
        """The base is spared what it has passed before, unless it may reach removed code there."""
        code, evidence = self._review.request.code, self._review.evidence
        scenario = find_server_area(area).hunter().scenario(way)
        if scenario in self._passes:
            found = servers.examine(way)
            is_novel = not servers.footprint.keys() <= self._retraced
            if found or not (is_novel and code and evidence and evidence.wants_base(code.demands)):
                return found
            self._retraced |= servers.footprint.keys()
        if not (found := servers.examine(way, on_both=True)):
            self._passes.add(scenario)
        return found

    def examine_suspects(self, shrunk: Finding, servers: Comparison) -> None:
        """Known faults that it may be, and that were left to another shard or not asked for."""
        for claim in known_faults.known_claims(None):
            if claim.id not in self._examined and naming.has_sign(shrunk, claim):
                refuted = known_faults.refute([claim], 1).get(claim.id)
                compare = partial(self._compare, area_of(claim), servers)
                self._examined[claim.id] = known_faults.examine(claim, refuted, compare)

    def withdraw_names(self) -> None:
        """Those that shrinking has put in doubt."""
        for claim in self._claims:
            known = naming.doubted(self._examined[claim.id], self._review.findings)
            self._examined[claim.id] = known
            if known.finding and not known.finding.claim:
                for finding in list(self._review.found.values()):
                    if finding.claim == claim.id:
                        self._review.rename(finding, None)

    def conclude(self) -> None:
        review = self._review
        self.withdraw_names()
        self.withdraw_names()  # A finding that has lost its name casts doubt on others.
        examined = list(self._examined.values())
        self._examined = {each.claim.id: naming.unless_stocks(each, examined) for each in examined}
        named = [finding for finding in review.found.values() if finding.claim]
        for finding in [f for f in review.found.values() if f.is_smallest and not f.claim]:
            if any(naming.is_same(finding, other) for other in named):
                del review.found[finding.key]
            else:
                review.rename(finding, naming.name_of(finding, self._examined.values()))
        known = (self._examined[claim.id] for claim in self._claims)
        review.known = [naming.with_remains(each, review.findings) for each in known]
