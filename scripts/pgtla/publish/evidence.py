"""All that is known about a claim now."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from pgtla.check.claims import check_plans
from pgtla.check.plans import plan_claims
from pgtla.check.results import CheckResult, ClaimResult
from pgtla.check.scheduler import RunOptions
from pgtla.claims.schema import Check, Claim
from pgtla.engines.interface import Verdict
from pgtla.publish.bounds import bounds_in_words
from pgtla.records.store import Record, State, records_of
from pgtla.tla.modules import Module


@dataclass(frozen=True)
class Evidence:
    claim: Claim
    results: tuple[ClaimResult, ...]  # Each is about the files as they are now.
    records: tuple[Record, ...] = ()  # Current or stale, of the checks that were not run.

    @property
    def known(self) -> list[ClaimResult]:
        """The results, then those of the current records."""
        return [*self.results, *(record.result for record in self.records if record.result)]

    @property
    def checks(self) -> list[CheckResult]:
        return [check for result in self.results for check in result.checks]

    @property
    def is_citable(self) -> bool:
        return bool(self.results) and all(result.as_expected for result in self.known)

    @property
    def deciding(self) -> ClaimResult:
        """The result that stands for all: an unexpected one, if there is any."""
        return min(self.known, key=lambda result: result.as_expected)

    @property
    def engines_not_run(self) -> list[str]:
        run = {result.engine for result in self.results} | {r.engine for r in self.records}
        return [engine for engine in self.claim.engines if engine not in run]

    @property
    def modules(self) -> list[Module]:
        used = (m for r in self.known for check in r.checks for m in check.question.modules)
        return list({module.path: module for module in used}.values())

    def ties(self, results: Sequence[ClaimResult]) -> list[CheckResult]:
        """The checks among these which found that the full spec refines a core."""
        return [
            check
            for result in results
            for check, stated in zip(result.checks, self._stated(result.engine), strict=True)
            if stated.refines and check.verdict is Verdict.HOLDS
        ]

    @property
    def reach(self) -> str:
        """How far the verdict reaches, in a sentence or two."""
        held = [r for r in self.known if r.engine != "tlc" and r.verdict is Verdict.HOLDS]
        if not held:
            return "; ".join(dict.fromkeys(result.reach for result in self.results)) + "."
        best = max(held, key=lambda result: result.engine == "tlaps")
        dates = [f", recorded on {r.date}" for r in self.records if r.result is best]
        sizes = bounds_in_words([best.checks[0].question])
        who = (
            f"TLAPS{''.join(dates)}"
            if best.engine == "tlaps"
            else f"Apalache{''.join(dates)}: {sizes}"
        )
        reach = best.checks[0].reach
        used = [module.name for module in best.checks[0].question.modules]
        cores = [check.refines for check in self.claim.check if check.refines in used]
        if not cores:
            alone = ", ".join(f"{name}.tla" for name in used[1:] or used)
            return f"{reach} of {alone} ({who}). No check ties that to another spec."
        start = f"{reach} of a small core, {cores[0]}.tla ({who})."
        if len(self.ties(self.results)) < sum(bool(check.refines) for check in self.claim.check):
            return f"{start} The core's tie to the full spec was not checked."
        return f"{start} That the full spec refines the core is checked only within bounds, by TLC."

    def _stated(self, engine: str) -> list[Check]:
        return [check for check in self.claim.check if check.engine == engine]

    def command(self, result: ClaimResult) -> str:
        """The command that repeats a result."""
        words = ["pgtla", "check", self.claim.id]
        words += ["--engine", result.engine] if result.engine != "tlc" else []
        words += ["--deep"] if any(check.question.deep for check in result.checks) else []
        words += [] if self.claim.is_own else ["--claims", self.claim.file.name]
        return shlex.join(words)


def gather(
    claims: Sequence[Claim], options: RunOptions, engine: str = "tlc", deep: bool = False
) -> list[Evidence]:
    """Check the claims with the engine, or take their cached results."""
    results = check_plans(plan_claims(claims, engine, deep), options)
    repeated = engine if deep or engine != "tlc" else None
    return [
        Evidence(
            claim,
            tuple(result for result in results if result.claim is claim),
            tuple(
                r for r in records_of(claim) if r.state != State.MISSING and r.engine != repeated
            ),
        )
        for claim in claims
    ]
