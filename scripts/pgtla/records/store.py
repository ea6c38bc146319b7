"""Which records a claim should have, whether they match the files, and renewing them."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pgtla import files
from pgtla.check.claims import check_plans
from pgtla.check.plans import Plan, plan_claims
from pgtla.check.results import ClaimResult
from pgtla.check.scheduler import RunOptions
from pgtla.claims.schema import Claim
from pgtla.engines.interface import Verdict
from pgtla.paths import library_folders, project_root
from pgtla.records import format


class State(StrEnum):
    CURRENT = "current"
    STALE = "stale"
    MISSING = "missing"


@dataclass(frozen=True)
class Record:
    claim: Claim
    engine: str
    state: State
    date: str | None = None
    result: ClaimResult | None = None  # Only of a current record.

    @property
    def label(self) -> str:
        return "tlc --deep" if self.engine == "tlc" else self.engine

    @property
    def path(self) -> Path:
        return _path(self.claim, self.engine)

    @property
    def borrowed_folders(self) -> list[Path]:
        """Those of pgtla's own from which a claim of somebody else's imports modules."""
        root = project_root()
        if self.claim.is_own:
            return []
        questions = _plans([self.claim], self.engine)[0].questions
        used = {module.path.parent for question in questions for module in question.modules}
        return [each.relative_to(root) for each in library_folders("proofs") if each in used]


def _path(claim: Claim, engine: str) -> Path:
    return claim.file.parent / "records" / f"{claim.id}.{engine}.json"


def _plans(claims: Sequence[Claim], engine: str) -> list[Plan]:
    return plan_claims(claims, engine, deep=engine == "tlc")


def records_of(claim: Claim) -> list[Record]:
    """One for each of the claim's engines; for TLC, only if the claim has deep bounds."""
    engines = dict.fromkeys(c.engine for c in claim.check if c.engine != "tlc" or c.deep)
    return [_load(claim, engine) for engine in engines]


def _load(claim: Claim, engine: str) -> Record:
    path = _path(claim, engine)
    if not path.exists():
        return Record(claim, engine, State.MISSING)
    content = format.read(path)
    result = format.to_result(content, _plans([claim], engine)[0])
    return Record(claim, engine, State.CURRENT if result else State.STALE, content["date"], result)


def renew(records: Sequence[Record], options: RunOptions) -> Iterator[ClaimResult]:
    """Run the records' checks. A result without a verdict leaves its record as it is."""
    for engine in dict.fromkeys(record.engine for record in records):
        claims = [record.claim for record in records if record.engine == engine]
        for result in check_plans(_plans(claims, engine), options):
            if result.verdict in (Verdict.HOLDS, Verdict.REFUTED) and not result.problems:
                today = datetime.datetime.now(datetime.UTC).date().isoformat()
                files.replace_text(_path(result.claim, engine), format.to_text(result, today))
            yield result
