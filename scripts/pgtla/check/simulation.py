"""Looking for a claim's counterexample among random behaviours. Finding none is no verdict."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from queue import SimpleQueue
from random import Random

from pgtla.check.cache import Outcome, ResultCache
from pgtla.check.draws import Draw, Subject, Switch, subjects_of
from pgtla.check.plans import plan_claims, require_settings
from pgtla.check.results import CheckResult, ClaimResult
from pgtla.check.scheduler import RunOptions
from pgtla.claims.schema import Claim
from pgtla.engines.interface import Answer, Question, SpecError, Verdict
from pgtla.engines.tlc import engine
from pgtla.engines.tlc.stepping.walker import FalseAssumptionError, Walker, Walks
from pgtla.errors import BadInputError, NoVerdictError

_DRAWS_FOR_A_BATCH = 30  # An ASSUME may rule out some combinations of features.

_Repeat = Callable[[Walker, Question, int, str], Walks]


@dataclass(frozen=True)
class SimulationOptions:
    seconds: float  # for each claim
    seed: int = 0
    shard: int = 0
    settings: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Simulated:
    result: ClaimResult  # Refuted or inconclusive.
    batches: int = 0
    behaviours: int = 0
    steps: int = 0
    seconds: float = 0.0
    has_own_bounds: bool = False  # No features file covers the claim.
    repairs: Sequence[str] = ()  # those of other known faults that were on
    features: Sequence[str] = ()  # those that the counterexample has on, or that any batch had
    unshrunk_steps: int | None = None
    is_known_fault: bool | None = None  # whether the repair of the claim's own fault removes it


@dataclass(frozen=True)
class _Batch:
    draw: Draw
    walks: Walks


def simulate_claims(
    claims: Sequence[Claim], asked: SimulationOptions, options: RunOptions
) -> list[Simulated]:
    """Each claim that has a check by TLC, one after the other."""
    settings = asked.settings or {}
    subjects = {c.id: subjects_of(c, settings) for c in claims if "tlc" in c.engines}
    if not subjects:
        raise BadInputError("none of the chosen claims has a check for tlc, so none is simulated")
    configs = [subject.question.config for each in subjects.values() for subject in each]
    if configs:
        require_settings(settings, {name for config in configs for name in config.constants})
        engine.prepare()
    options.observer.planned(len(subjects))
    with closing(Simulator(asked, options, len(subjects))) as simulator:
        chosen = (claim for claim in claims if claim.id in subjects)
        return [simulator.run(run, claim, subjects[claim.id]) for run, claim in enumerate(chosen)]


class Simulator:
    """One JVM for each job, which serves so many claims."""

    def __init__(self, asked: SimulationOptions, options: RunOptions, claims: int) -> None:
        self._asked, self._options = asked, options
        self._cache = ResultCache(engine.identity())
        self._idle: SimpleQueue[Walker] = SimpleQueue()
        self._resources, stop = ExitStack(), threading.Event()
        for _ in range(options.jobs):
            walker = Walker(1 / options.jobs, stop, asked.seconds * claims)
            self._idle.put(self._resources.enter_context(closing(walker)))
        self._pool = self._resources.enter_context(ThreadPoolExecutor(options.jobs))
        self._resources.callback(stop.set)

    def close(self) -> None:
        self._resources.close()

    def run(self, run: int, claim: Claim, subjects: Sequence[Subject]) -> Simulated:
        observer, start = self._options.observer, time.monotonic()
        observer.started(run, claim.id)
        batches: list[_Batch] = []
        reason = "its properties are about liveness, which no finite behaviour refutes"
        try:
            for batch in self._batches(subjects, start + self._asked.seconds):
                batches.append(batch)
                steps = sum(batch.walks.steps for batch in batches)
                observer.progressed(run, f"{steps:,} steps")
                reason = "the simulation found no counterexample, which does not show that it holds"
        except NoVerdictError as error:
            reason = f"the simulation could not go on: {error}"
        if batches and not any(batch.walks.behaviours for batch in batches):
            reason = "the model has no initial state, so nothing was simulated"
        seconds = time.monotonic() - start
        found = self._with_fewest_switches(batches[-1]) if batches else None
        shown = [found] if found else batches
        answer = Answer(Verdict.INCONCLUSIVE, reason=reason, seconds=seconds)
        if found and found.walks.failure:
            question, answer = found.draw.question, replace(found.walks.failure, seconds=seconds)
            outcome = Outcome(answer, self._cache.keep_unfinished(question, answer.files))
        else:
            last = batches[-1].draw if batches else plan_claims([claim])[0].checks[0]
            question, outcome = last.question, Outcome(answer)
        observer.finished(run, answer)
        return Simulated(
            ClaimResult(claim, "tlc", (CheckResult(question, outcome),)),
            len(batches),
            sum(batch.walks.behaviours for batch in batches),
            sum(batch.walks.steps for batch in batches),
            seconds,
            any(subject.has_own_bounds for subject in subjects),
            sorted({repair for batch in shown for repair in batch.draw.repairs}),
            sorted({feature for batch in shown for feature in batch.draw.features}),
            batches[-1].walks.unshrunk_steps if found else None,
            self._is_known_fault(found, batches[-1].draw) if found else None,
        )

    def _batches(self, subjects: Sequence[Subject], deadline: float) -> Iterator[_Batch]:
        """In the order of their numbers, so that the first failure is the same for any --jobs."""
        running: list[Future[_Batch]] = []
        for number, subject in enumerate(itertools.cycle(subjects)):
            if number == 0 or time.monotonic() < deadline:
                running.append(self._pool.submit(self._batch, subject, number, deadline))
                if len(running) < self._options.jobs:
                    continue
            if not running:
                return
            yield (batch := running.pop(0).result())
            if batch.walks.failure or not batch.walks.behaviours:
                return

    def _batch(self, subject: Subject, number: int, deadline: float) -> _Batch:
        random = Random(f"{subject.claim.id} {self._asked.seed} {self._asked.shard} {number}")
        walker = self._idle.get()
        try:
            attempts_left = _DRAWS_FOR_A_BATCH if subject.file.feature else 1
            while True:
                attempts_left -= 1
                draw, seconds = subject.draw(random), max(0, deadline - time.monotonic())
                steps, seed = subject.simulation.steps, random.getrandbits(63)
                try:
                    return _Batch(draw, walker.search(draw.question, steps, seed, seconds))
                except SpecError as error:
                    if not (attempts_left and isinstance(error, FalseAssumptionError)):
                        raise self._rejected(draw.question, error) from error
        finally:
            self._idle.put(walker)

    def _rejected(self, question: Question, error: SpecError) -> BadInputError:
        folder = self._cache.keep_unfinished(question, error.files)
        return BadInputError(f"{error}\nThe run's input and output are in {folder}")

    def _with_fewest_switches(self, batch: _Batch) -> _Batch | None:
        """Its failure, with each feature and repair turned off that the failure does not need."""
        if batch.walks.failure is None:
            return None
        fewer = batch
        for feature in [switch for switch in batch.draw.switches if not switch.is_repair]:
            fewer = self._repeated(fewer, fewer.draw.without(feature)) or fewer
        repaired = fewer.draw
        for repair in [switch for switch in repaired.switches if switch.is_repair]:
            # Without the repair, shrinking could slide into the known fault.
            again = self._repeated(fewer, fewer.draw.without(repair))
            if again and self._repeated(again, repaired):
                fewer = again
        if fewer.walks.failure:
            return fewer
        return self._repeated(fewer, fewer.draw, Walker.repeat) or batch

    def _is_known_fault(self, found: _Batch, drawn: Draw) -> bool | None:
        """Whether the same choices are harmless with all repairs on. None if that is not known."""
        if not (own := drawn.subject.own_repairs):
            return None
        others = (switch for switch in drawn.switches if switch.is_repair)
        repaired = found.draw.adding(Switch(tuple(own)), *others)
        question = repaired.question
        if not all(each.is_true(question.config.constants, ()) for each in own):
            return None  # --set keeps the repair off.
        walks = self._again(found, repaired, Walker.repeat)
        return not walks.fails if walks else None

    def _repeated(self, batch: _Batch, draw: Draw, how: _Repeat = Walker.sketch) -> _Batch | None:
        """The same failure under another draw, if there is one."""
        walks = self._again(batch, draw, how) if draw.is_allowed else None
        return _Batch(draw, walks) if walks and walks.fails == batch.walks.fails else None

    def _again(self, batch: _Batch, draw: Draw, how: _Repeat) -> Walks | None:
        walker = self._idle.get()
        try:
            return how(walker, draw.question, draw.subject.simulation.steps, batch.walks.choices)
        except (SpecError, NoVerdictError):
            return None
        finally:
            self._idle.put(walker)
