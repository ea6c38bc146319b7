"""Asking TraceCall.tla what a client makes of a call's messages.

Outputs are put in a short form, which many of them share, so that few need to be asked about.
"""

import atexit
import functools
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from pgtla import scratch
from pgtla.engines.evaluator.judges import Evaluator
from pgtla.engines.tlc.streams import Tables
from pgtla.paths import project_root
from pgtla.tla.configs import Config

CHANGES = ("change", "truncate", "message")

_ASKING_SECONDS = 300
_lock = threading.Lock()
_until_exit = ExitStack()
atexit.register(_until_exit.close)


class Message(NamedTuple):
    """One row, in terms that both plugins share."""

    callback: str  # A stream_abort that is not of a whole transaction is a "subxact_abort".
    step: int
    xid: int | None  # at the top level; test_decoding does not give it with a subxact_abort
    text: str = ""  # of a change that the schedule made
    # Who wrote a change, and whom a subxact_abort names. pgoutput gives subxids. test_decoding
    # does not, so there these are steps, negated: the change's, and those that Games.tla `undoes`.
    writers: frozenset[int] = frozenset()


class _Event(NamedTuple):
    callback: str
    xid: int
    subxids: frozenset[int]
    step: int


def warm_up() -> None:
    """Starts the evaluator. With an empty cache, that can take longer than a schedule may."""
    _asked(())


def received(messages: Sequence[Message]) -> tuple[list[list[Message]], frozenset[str]]:
    """The messages of each transaction, with its ending last, and the flaws of the stream."""
    aborts = [each for each in messages if each.callback == "subxact_abort"]
    named = frozenset[int]().union(*(each.writers for each in aborts))
    runs: list[list[Message]] = []
    for message in messages:
        last = runs[-1][0] if runs else None
        if last and last.callback in CHANGES and last.xid == message.xid:
            if message.callback == "stream_start":
                continue
            # Only a subxact_abort can tell a transaction's changes apart.
            if message.callback in CHANGES and not (aborts and _differ(last, message, named)):
                runs[-1].append(message)
                continue
        runs.append([message])
    firsts = [run[0] for run in runs]
    ranks = {step: n for n, step in enumerate(sorted({each.step for each in firsts if aborts}))}
    numbers: dict[int | None, int] = {None: 0}

    def number(xid: int | None) -> int:
        return numbers.setdefault(xid, len(numbers))

    ended, flaws = _asked(
        tuple(
            _Event(callback, number(xid), frozenset(map(number, who & named)), ranks.get(step, 0))
            for callback, step, xid, _, who in firsts
        )
    )
    return [[each for place in places for each in runs[place - 1]] for places in ended], flaws


def _differ(one: Message, other: Message, named: frozenset[int]) -> bool:
    is_alike = (one.callback, one.step) == (other.callback, other.step)
    return not is_alike or one.writers & named != other.writers & named


@functools.lru_cache(maxsize=4096)
def _asked(events: tuple[_Event, ...]) -> tuple[Sequence[Sequence[int]], frozenset[str]]:
    with _lock:
        evaluator, tables = _evaluator()
        for old in tables.folder.iterdir():
            old.unlink()  # To overwrite it makes ext4 flush, which takes longer than all the rest.
        tables.add((event._asdict() for event in events), 0)
        [told] = evaluator.reports(tables, _ASKING_SECONDS)
    return told["ended"], told["flaws"]


@functools.cache
def _evaluator() -> tuple[Evaluator, Tables]:
    home = project_root() / "traces/decoding"
    evaluator = Evaluator(home, "TraceCall", "ReadCall", Config(), is_short=True)
    folder = _until_exit.enter_context(scratch.folder("pgtla-"))
    return _until_exit.enter_context(closing(evaluator)), Tables(folder)
