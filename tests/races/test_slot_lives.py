"""The area `slots`: what its contracts refuse, and its schedules on a real release."""

import os
import threading
from collections import Counter

import pytest

from pgtla.areas import selected_by
from pgtla.areas.races.contract import judge
from pgtla.areas.races.formats import Call, systems
from pgtla.areas.races.hunt.runner import Runner
from pgtla.areas.races.slots.schedules import draw_for, generated, simpler
from pgtla.engines.tlc.evaluate import one_jvm
from pgtla.hunt.interface import Aim
from pgtla.postgres.clusters import sandbox
from pgtla.postgres.installs import find_install

SEGMENT = 2**24
SERVER = {
    **dict.fromkeys(["isStandby", "hasStandby", "isLimited", "timesOut"], False),
    **dict.fromkeys(["running", "frozen", "frozenRows"], 700),
    **{"major": 18, "level": "logical", "capacity": 3, "oldest": 1, "strays": 0, "awaited": ""},
    **{"flushed": SEGMENT + 900, "redo": SEGMENT},
}
SLOT = {
    **dict.fromkeys(["temporary", "twoPhase", "failover", "synced"], False),
    **{"slot": "a", "logical": True, "database": "postgres", "owner": "", "invalid": "", "idle": 0},
    **{"restart": SEGMENT + 100, "confirmed": SEGMENT + 200, "xmin": 0, "catalogXmin": 700},
}


def call(op, who="client", error="", rows=(), **parameters):
    parameters = {"on": "primary", **parameters}
    return {"who": who, "op": op, "parameters": parameters, "error": error, "rows": list(rows)}


def look(**changes):
    return call("look", "admin", rows=[SERVER | SLOT | changes])


def stop(op, **changes):
    return call(op, "admin", **{"level": "logical", "capacity": 3, "isHot": True} | changes)


def read(*ids, mark="late"):
    rows = [{"id": each} for each in ids]
    return call("read", rows=rows, slot="a", verb="get", mark=mark, lines=0, streams=False)


def create(two_phase=False):
    return call("create", "reader", slot="a", twoPhase=two_phase)


NONE, LOST = look(slot=""), {"invalid": "wal_removed", "restart": 0}
EARLIER = look(confirmed=SEGMENT + 150)
LATER = {"redo": 2 * SEGMENT, "isLimited": True}
DROP, CHECKPOINT, LIMIT = call("drop", slot="a"), call("checkpoint"), call("limit")
MARK = call("mark", "late")
ONE, TWO, BEGIN = call("insert", id=1), call("insert", id=2), call("begin")
SKIPS, NOT_DUE = "a slot skips a committed change", "a slot gives a change that is not due"
BEYOND = "a read goes beyond its LSN"
HISTORIES = {
    "SlotLifeContract": [
        ([look(), DROP, NONE], []),
        ([look(), DROP, look()], ["a slot should not exist"]),
        ([look(owner="other"), DROP, NONE], ["a command that must be refused succeeds"]),
        ([look(), DROP | {"error": "active"}, look()], ["a command is refused without cause"]),
        ([look(), stop("crash"), EARLIER], []),
        ([look(), stop("restart"), EARLIER], ["a slot has a wrong confirmed"]),
        ([look(), stop("crash"), NONE], ["a slot is gone"]),
        ([look(), CHECKPOINT, look(**LOST)], ["a slot is invalidated without cause"]),
        ([LIMIT, look(isLimited=True), CHECKPOINT, look(**LATER, **LOST, oldest=2)], []),
        (
            [LIMIT, look(isLimited=True), CHECKPOINT, look(**LATER)],
            ["a slot stays valid although it should be invalidated"],
        ),
        ([look(), call("vacuum"), look(frozen=701)], ["VACUUM has passed a slot's horizon"]),
        (
            [look(), call("DROP WAIT", error="active", slot="a"), look()],
            ["a drop does not wait for its slot and then drop it"],
        ),
        ([look(), look(strays=1)], ["files are left in pg_replslot"]),
    ],
    "BacklogContract": [
        ([ONE, create(), TWO, read(2), read()], []),
        ([create(), ONE, TWO, read(2)], [SKIPS]),
        ([create(), ONE, read(1), read(1)], [NOT_DUE]),
        ([create(), ONE, read(1), call("crash"), read(1)], []),
        ([create(), ONE, TWO, read(2, 1)], ["a slot gives transactions out of order"]),
        (
            [create(), BEGIN, call("savepoint"), ONE, call("rollback to"), call("commit"), read(1)],
            [NOT_DUE],
        ),
        ([create(), call("mark", "early"), ONE, read(1, mark="early")], [BEYOND]),
        ([create(), read() | {"error": "no slot"}], ["a free slot is missing or in use"]),
        ([create(), BEGIN, ONE, call("prepare"), read()], []),
        ([create(two_phase=True), BEGIN, ONE, call("prepare"), read()], [SKIPS]),
    ],
}


@pytest.fixture(scope="module", autouse=True)
def jvm():
    with one_jvm():
        yield


@pytest.mark.parametrize("contract", HISTORIES)
def test_the_contract(contract):
    for history, kinds in HISTORIES[contract]:
        marked = [one for each in history for one in [MARK] * (each["op"] == "read") + [each]]
        calls = [Call(start=2 * n, end=2 * n + 1, **each) for n, each in enumerate(marked, 1)]
        assert [fault.kind for fault in judge(contract, calls)] == kinds, history


@pytest.mark.parametrize(
    ("system", "seed", "wanted"), [("slot-life", 3, "confirm"), ("backlog", 5, "read")]
)
def test_a_release_passes_a_drawn_schedule(system, seed, wanted):
    install = find_install(os.environ.get("PGTLA_TEST_PG", "18.6"))
    [schedule] = generated(systems()[system], install.major, [seed], None)
    with sandbox(install, in_memory=True) as box:
        run = Runner(box).force(schedule)
    assert (judge(schedule.contract, run.calls), run.missed) == ([], [])
    assert any(each.op == wanted and not each.error for each in run.calls)


def test_most_schedules_suit_the_changed_file():
    aim = Aim([find_install("18.6")], [("src/backend/replication/slot.c", "ReplicationSlotDrop")])
    drawn = draw_for(0, 0, threading.Event(), aim)
    assert Counter(each.contract for each in drawn) == {"SlotLifeContract": 8, "BacklogContract": 2}


def test_shrinking_tries_the_first_half_first():
    [schedule] = generated(systems()["backlog"], 18, [5], None)
    first = next(simpler(schedule, None, threading.Event()))
    assert first.steps == schedule.steps[: schedule.size - schedule.size // 2]


@pytest.mark.parametrize("file", ["slot", "logical/slotsync", "logical/reorderbuffer"])
def test_a_patch_selects_the_area(file):
    assert "slots" in selected_by(f"src/backend/replication/{file}.c")
