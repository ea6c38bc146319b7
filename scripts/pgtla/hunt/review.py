"""The hunt: the known faults, then drawn batches within a budget, then shrinking what was found."""

import gc
import hashlib
import itertools
import math
import random
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pgtla.areas import find_server_area
from pgtla.engines.tlc.evaluate import one_jvm
from pgtla.errors import BadInputError, PgtlaError
from pgtla.hunt.attention import Attention
from pgtla.hunt.breeding import Entry, Population, with_offspring
from pgtla.hunt.comparison import Comparison, Finding, Key, NeedlessError, OneSidedError, Origin
from pgtla.hunt.interface import Aim, CannotForceError, Disturbance, Hunter, Schedule
from pgtla.hunt.known_run import KnownRun
from pgtla.hunt.review_result import Request, Review, Tally, is_faulty
from pgtla.hunt.runner_process import RunnerProcess
from pgtla.hunt.schedule_runner import FAILURE, ScheduleRunner
from pgtla.hunt.witnessing import Witnessing
from pgtla.patches.evidence import Evidence, Observed, watched
from pgtla.postgres.source.footprints import Line, Watchlist
from pgtla.processes import StoppedError

_TOUCHED = 8  # An area that the patch touches gets this many times its share.
# The base runs one in so many schedules, to show what the patch fixes, and more of them while
# code that the patch removes has not been reached.
_ON_BASE, _BRED_ON_BASE, _ON_UNREACHED_BASE = 3, 8, 2
# A batch is left after so many schedules that all enter no changed function, once they have
# taken so many times as long as drawing it did. The next may be of another system.
_FRUITLESS, _FRUITLESS_PER_DRAWING = 8, 3

# Parts of the budget: for hunting, and for hunting on after the verdict is settled.
_HUNTING = 0.85
_AFTERMATH = 0.02
_TURN = 0.05  # After this part of the budget, a thread asks again which area is furthest behind.
# Whatever is left of the budget: for the faults that the patch makes or fixes, and for the rest.
_LEAST_SHRINKING_SECONDS, _LEAST_BASE_SHRINKING_SECONDS = 60, 20
_GRACE_SECONDS = 10  # for the patch's other faults, once one of them is shrunk
_HEARTBEAT_SECONDS = 15
_CORES_OF_A_PROCESS = 2  # One Python process keeps so many busy with servers, and not many more.


def shares(areas: Collection[str], touched: Collection[str] = ()) -> dict[str, float]:
    """The largest first."""
    weights = {
        area: find_server_area(area).review_share * (_TOUCHED if area in touched else 1)
        for area in areas
    }
    return dict(sorted(weights.items(), key=lambda pair: -pair[1]))


def review(
    request: Request, say: Callable[[str], None], stop: threading.Event | None = None
) -> Review:
    """Setting `stop` once the known faults have run ends it with what it has found."""
    hunt = _Hunt(request, say, stop or threading.Event())
    gc.set_threshold(20_000)  # A large transaction is many objects, and no cycles.
    sys.setswitchinterval(0.0005)  # Else a thread that computes holds up each query of the others.
    with ThreadPoolExecutor(hunt.threads) as pool:
        workers = [pool.submit(hunt.work) for _ in range(hunt.threads)]
        try:
            heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
            while not hunt.is_over():
                done, running = wait(workers, 0.2, FIRST_EXCEPTION)
                if not running or any(worker.exception() for worker in done):
                    break
                if time.monotonic() > heartbeat:
                    say(f"{hunt.elapsed:.0f} s: {hunt.status}")
                    heartbeat += _HEARTBEAT_SECONDS
        finally:
            hunt.stop.set()
    for worker in workers:
        worker.result()
    hunt.known.conclude()
    hunt.review.seconds = hunt.elapsed
    return hunt.review


@dataclass
class _Batch:
    area: str
    number: int
    drawn: Sequence[Schedule] = ()
    entries: Iterator[Entry] | None = None  # those still to run, once they are drawn
    population: Population = field(default_factory=Population)
    patience: float = 0.0  # the seconds that it may still take without reaching the patch
    is_fruitful: bool = False
    # A batch that breeds has one thread's servers to itself, and goes by its own evidence.
    thread: int | None = None
    evidence: Evidence | None = None


class _Hunt:
    """Times are seconds from the end of the known faults.

    Only a settled verdict cuts a comparison short.
    """

    def __init__(self, request: Request, say: Callable[[str], None], stop: threading.Event) -> None:
        self._request, self._say = request, say
        self._watchlist, self._base_watchlist, evidence = _instruments(request, say)
        self.review = Review(request, {area: Tally() for area in request.shares}, evidence)
        self.stop = stop
        self._start = time.monotonic()
        self._hunting_ends = _HUNTING * request.budget
        self._lock = threading.Lock()
        self.threads = request.jobs * 3 // 2  # Each one often waits for its server or the disk.
        self._hunters = threading.Barrier(self.threads, self._end_hunting)
        near = request.code.nearness if request.code and self._watchlist else {}
        changed = [line for line, nearness in near.items() if nearness == 1]
        self._attention = Attention(request.shares, request.required, changed)
        self._leaves_batches = bool(changed) and not request.batches
        self._numbers = {area: self._batch_numbers() for area in request.shares}
        self._paused: dict[str, list[_Batch]] = {area: [] for area in request.shares}
        self._shrunk: set[Key] = set()
        self._shrinking_ends = math.inf
        self.known = KnownRun(self.review, say)
        self._examiners = threading.Barrier(self.threads, self._begin_hunting)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def status(self) -> str:
        if not self.review.known_seconds:
            return self.known.status
        if self.review.hunting_seconds < self.elapsed:
            return f"shrinking for at most {max(self._end() - self.elapsed, 0):.0f} s more"
        left = max(self._hunting_ends - self.elapsed, 0)
        return f"{self.review.schedules:,} schedules, {left:.0f} s of searching left"

    def _introduced(self) -> list[Finding]:
        with self._lock:
            return [f for f in self.review.found.values() if f.origin is Origin.INTRODUCED]

    def _wants_findings(self) -> bool:
        return self.elapsed < self._hunting_ends or not self._introduced()

    def is_over(self) -> bool:
        return self.elapsed > self._end()

    def _end(self) -> float:
        budget, hunted = self._request.budget, self.review.hunting_seconds
        with self._lock:
            found = list(self.review.found.values())
        if any(finding.origin.is_change and not finding.is_smallest for finding in found):
            end = max(budget, hunted + _LEAST_SHRINKING_SECONDS)
        else:
            end = max(budget, hunted + min(_LEAST_BASE_SHRINKING_SECONDS, budget / 3))
        return min(end, self._shrinking_ends)

    def work(self) -> None:
        with ExitStack() as cleanup, suppress(StoppedError, threading.BrokenBarrierError):
            cleanup.enter_context(one_jvm())

            @cache
            def comparison(area: str) -> Comparison:
                return cleanup.enter_context(closing(self._comparison(area)))

            try:
                self.known.examine(comparison)
                self._examiners.wait()
                while batch := self._next_batch():
                    self._take_turn(comparison(batch.area), batch)
            except BaseException:
                self._examiners.abort()
                self._hunters.abort()
                raise
            self._hunters.wait()
            while finding := self._next_to_shrink():
                self._shrink(finding, comparison(finding.area))

    def _comparison(self, area: str) -> Comparison:
        request, evidence = self._request, self.review.evidence
        is_apart = request.jobs > _CORES_OF_A_PROCESS and find_server_area(area).runs_apart
        runner = RunnerProcess if is_apart else ScheduleRunner
        servers = area, request.patched, request.base, self.stop
        if not evidence:
            return Comparison(*servers, runner=runner)

        def on_pass(lines: Collection[Line]) -> None:
            with self._lock:
                self._attention.saw(area, lines)

        return Witnessing(
            evidence,
            on_pass,
            *(*servers, evidence.patched.counts, self._watchlist, runner),
            base_counts=evidence.base.counts,
            base_watchlist=self._base_watchlist,
        )

    def _begin_hunting(self) -> None:
        self.review.known_seconds, self._start = self.elapsed, time.monotonic()
        for finding in self.known.findings:
            self._note(finding, self.review.tallies[finding.area])
        if self._introduced():
            self._hunting_ends = 0

    def _shrink(self, finding: Finding, servers: Comparison) -> None:
        try:
            self.known.examine_suspects(servers.shrink(finding, self._note_smaller), servers)
        except PgtlaError as error:  # The finding stands.
            self._say(f"cannot shrink further: {error}")

    def _end_hunting(self) -> None:
        self.review.hunting_seconds = self.elapsed

    def _batch_numbers(self) -> Iterator[int]:
        index, count = self._request.shard
        return itertools.islice(itertools.count(index - 1, count), self._request.batches)

    def _next_batch(self) -> _Batch | None:
        """From the area that is furthest behind its share."""
        with self._lock:
            for area in self._attention.order():
                if not self._goes_on(area):
                    continue
                for place, batch in reversed(list(enumerate(self._paused[area]))):
                    if batch.thread in (None, threading.get_ident()):
                        return self._paused[area].pop(place)
                if (number := next(self._numbers[area], None)) is not None:
                    self._attention.charge(area, 1)  # So that the next thread starts elsewhere.
                    return _Batch(area, number)
        return None

    def _goes_on(self, area: str) -> bool:
        return self.elapsed < self._hunting_ends and not self.review.tallies[area].problem

    def _entries(self, batch: _Batch, comparison: Comparison) -> Iterator[Entry]:
        if batch.entries is None:
            request, area = self._request, find_server_area(batch.area)
            aim = Aim((request.patched, request.base), request.changed)
            start = self.elapsed
            batch.drawn = area.draw(request.seed, batch.number, self.stop, aim)
            batch.patience = (1 + _FRUITLESS_PER_DRAWING) * (self.elapsed - start)
            breeder = area.breeder() if self._watchlist else None
            batch.is_fruitful = bool(breeder) or not self._leaves_batches
            if breeder and (shared := self.review.evidence):
                batch.thread = threading.get_ident()
                batch.evidence = Evidence(*(Observed(blocks=each.blocks) for each in shared))
                comparison.start_afresh()
            dice = random.Random(f"{request.seed}/{batch.number}/offspring")
            batch.entries = with_offspring(batch.drawn, breeder, batch.population, dice, self.stop)
        return batch.entries

    def _is_for_both(self, batch: _Batch, entry: Entry) -> bool:
        request, area, evidence = self._request, batch.area, batch.evidence or self.review.evidence
        one_in = _BRED_ON_BASE if entry.is_bred else _ON_BASE
        if request.code and evidence and evidence.wants_base(request.code.demands):
            one_in = _ON_UNREACHED_BASE
        is_its_turn = entry.number // find_server_area(area).company % one_in == 0
        own = batch.evidence
        may_differ = bool(own.patched.judged) if own else self._attention.may_differ(area)
        return bool(request.batches) or (is_its_turn and may_differ)

    def _take_turn(self, comparison: Comparison, batch: _Batch) -> None:
        area, hunter = batch.area, find_server_area(batch.area).hunter()
        tally, since = self.review.tallies[area], self.elapsed
        turn_ends = math.inf
        try:
            for entry in self._entries(batch, comparison):
                if not self._goes_on(area):
                    return
                schedule, on_both = entry.schedule, self._is_for_both(batch, entry)
                try:
                    finding = comparison.examine(schedule, self._wants_findings, on_both)
                except (CannotForceError, OneSidedError) as error:
                    with self._lock:
                        self._attention.charge(area, self.elapsed - since)
                        since = self.elapsed
                        tally.not_run[str(error)] += 1
                        if isinstance(error, OneSidedError):
                            tally.doubt = tally.doubt or str(error)
                    continue
                if not finding:
                    batch.is_fruitful |= bool(comparison.footprint)
                    _learn(batch, entry, comparison, on_both)
                    finding = self._disturb(comparison, schedule, area)
                with self._lock:
                    self._attention.charge(area, self.elapsed - since, 1)
                    batch.patience -= self.elapsed - since
                    tally.seconds += self.elapsed - since
                    since = self.elapsed
                    tally.schedules += 1
                    tally.bred += entry.is_bred
                    tally.on_base += on_both or finding is not None
                    tally.features.update(schedule.features)
                    if finding:
                        self._note(finding, tally)
                    # The turn begins now, as the first schedule may have had to start servers.
                    turn_ends = min(turn_ends, since + _TURN * self._request.budget)
                    if entry.number + 1 == len(batch.drawn):
                        continue
                    is_due = entry.number + 1 >= _FRUITLESS and batch.patience < 0
                    if is_due and not batch.is_fruitful and _ends_company(area, entry):
                        return
                    if since >= turn_ends:
                        self._paused[area].append(batch)
                        return
            tally.batches[batch.number] = _digest(hunter, batch.drawn)
        except NeedlessError:
            return
        except PgtlaError as error:
            tally.problem = str(error)
            tally.is_skipped = isinstance(error, BadInputError) and not tally.schedules

    def _disturb(self, comparison: Comparison, passed: Schedule, area: str) -> Finding | None:
        tally = self.review.tallies[area]
        for outcome in comparison.disturb(passed, self._wants_findings):
            if isinstance(outcome, Finding):
                return outcome
            if isinstance(outcome, Disturbance):
                with self._lock:
                    self._attention.charge(area, 0, outcome not in tally.disturbed)
                    tally.disturbed.add(outcome)
            else:
                tally.doubt = tally.doubt or str(outcome)
            if not self._goes_on(area):
                break
        return None

    def _note(self, finding: Finding, tally: Tally) -> None:
        if finding.origin is Origin.ALREADY_THERE:
            tally.masked += 1
            if finding.fault.kind == FAILURE and tally.masked == tally.schedules:
                tally.problem = f"neither server can run its schedules: {finding.fault.actual}"
                return
        if finding.key not in self.review.found:
            name = f" ({finding.claim})" * bool(finding.claim)
            self._say(f"{self.elapsed:.0f} s: {finding.origin}: {finding.fault.kind}{name}")
        self.review.keep(finding)
        if finding.origin is Origin.INTRODUCED:
            aftermath_ends = self.elapsed + _AFTERMATH * self._request.budget
            self._hunting_ends = min(self._hunting_ends, aftermath_ends)

    def _next_to_shrink(self) -> Finding | None:
        with self._lock:
            self.known.withdraw_names()
            for finding in self.review.findings:
                is_done = finding.is_smallest or finding.key in self._shrunk
                is_done |= is_faulty(self.review.findings) and not finding.origin.is_change
                if not is_done and finding.origin is not Origin.UNREPEATED:
                    self._shrunk.add(finding.key)
                    return finding
        return None

    def _note_smaller(self, finding: Finding) -> None:
        with self._lock:
            self.review.keep(finding)
            if finding.is_smallest and finding.origin is Origin.INTRODUCED:
                self._shrinking_ends = min(self._shrinking_ends, self.elapsed + _GRACE_SECONDS)


def _instruments(
    request: Request, say: Callable[[str], None]
) -> tuple[Watchlist | None, Watchlist | None, Evidence | None]:
    """The patched server's watchlist, the base's, and where their evidence goes."""
    if not (code := request.code):
        return None, None, None
    unwatched = Evidence(Observed(), Observed())
    if not request.is_aimed:
        return None, None, unwatched
    try:
        patched, on_patched = watched(request.patched, code.nearness)
        base, on_base = watched(request.base, code.base_nearness)
    except PgtlaError as error:
        say(f"The schedules cannot be aimed at the patch: {error}")
        unwatched.patched.counts.failure = str(error)
        return None, None, unwatched
    return patched, base, Evidence(on_patched, on_base)


def _learn(batch: _Batch, passed: Entry, comparison: Comparison, on_both: bool) -> None:
    """A branch that the patch removes can only be aimed at by the base's footprint."""
    base = comparison.base_footprint if on_both else {}
    renamed = {each._replace(module=f"base {each.module}"): base[each] for each in base}
    batch.population.add(passed, {**comparison.footprint, **renamed})
    if batch.evidence:
        batch.evidence.patched.add(comparison.footprint)
        batch.evidence.base.add(base)


def _ends_company(area: str, entry: Entry) -> bool:
    return (entry.number + 1) % find_server_area(area).company == 0


def _digest(area: Hunter[Any], schedules: Sequence[Schedule]) -> str:
    """Of a sample, which is enough to tell two batches apart."""
    texts = (area.scenario(schedule) for schedule in schedules[:: max(1, len(schedules) // 10)])
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:12]
