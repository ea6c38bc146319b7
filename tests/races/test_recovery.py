"""The area `recovery`: its data, its judges, and short schedules on a real server."""

import threading

import pytest

from pgtla.areas.races.contract import judge
from pgtla.areas.races.formats import Step
from pgtla.areas.races.recovery import hunter, schedules
from pgtla.areas.races.recovery.formats import models, scenario_of
from pgtla.areas.races.recovery.run import run
from pgtla.engines.tlc.evaluate import one_jvm
from pgtla.hunt.interface import Aim, Fault
from pgtla.postgres.clusters import sandbox
from pgtla.postgres.installs import find_install


@pytest.fixture(autouse=True, scope="module")
def _shared_jvm():
    with one_jvm():
        yield


def cargo(*steps):
    return scenario_of(models()["prepared-cargo"], "CargoInCrashes", list(steps))


def lane(op, **more):
    return Step(who="writer1", op=op, lane=1, n=7, **more)


BEGIN, CATCH_UP = lane("begin", level="READ COMMITTED"), Step(who="admin", op="catch up")
PROMOTED = cargo(
    *(BEGIN, lane("use savepoints"), lane("lock row", row=2), lane("drop table")),
    *(lane("prepare", owner="clerk"), Step(who="admin", op="crash")),
    *(Step(who="admin", op="begin backup"), Step(who="admin", op="end backup"), CATCH_UP),
    *(Step(who="standby_looker", op="look at standby"), Step(who="keeper", op="promote")),
    Step(who="looker", op="look"),
)


@pytest.fixture(scope="module")
def calls():
    with sandbox(find_install("18.6"), in_memory=True) as box:
        return run(box, PROMOTED)


def test_a_prepared_transaction_outlasts_a_crash_and_a_promotion(calls):
    assert judge(PROMOTED.contract, calls) == []
    [seen] = calls[-1].rows
    assert (seen["of_clerk"], seen["locked_rows"], seen["tables"]) == ([7], [2], [-1, 99, 99])


@pytest.mark.parametrize(
    ("place", "wrong", "kind"),
    [
        (-1, {"locked_rows": []}, "the wrong rows are locked"),
        (-1, {"tags": [72]}, "the wrong transactions' rows are visible"),
        (-1, {"strays": 1}, "a dropped or rolled-back table keeps its file"),
        (-3, {"tables": [99] * 3}, "a table has the wrong lock or contents on the standby"),
    ],
)
def test_a_wrong_answer_is_a_fault(calls, place, wrong, kind):
    changed = list(calls)
    changed[place] = calls[place].model_copy(update={"rows": [calls[place].rows[0] | wrong]})
    assert [fault.kind for fault in judge(PROMOTED.contract, changed)] == [kind]


@pytest.mark.parametrize("name", models())
def test_a_drawn_schedule_has_only_known_operations_and_allowed_steps(name):
    model = models()[name]
    schedule = schedules.drawn(model, next(iter(model.themes)), 5, None)
    assert schedule.size > 50
    assert schedules.allowed(schedule, schedule.steps, None) == list(range(schedule.size))


def test_a_step_that_waits_lets_the_next_ones_pass():
    steps = [
        Step(who="holder1", op="write"),
        Step(who="builder", op="create index", patience="0"),
        Step(who="holder1", op="prepare"),
        Step(who="admin", op="finish", gid="holder1"),
        Step(who="builder", op="await index"),
    ]
    with sandbox(find_install("18.6"), in_memory=True) as box:
        seen = run(box, scenario_of(models()["held-horizons"], "Holding", steps))
    assert judge("HeldHorizons", seen) == []
    seen[1].end = seen[2].start
    [fault] = judge("HeldHorizons", seen)
    assert fault.kind == "a concurrent index command does not wait"


def test_a_shorter_schedule_loses_the_steps_that_need_what_it_lacks():
    whole = cargo(BEGIN, lane("insert"), CATCH_UP.model_copy(update={"op": "crash"}))
    shorter = schedules.simpler(whole, Fault("", "", "", ""), threading.Event())
    assert {" ".join(step.op for step in each.steps) for each in shorter} == {
        *("begin", "crash", "begin insert", "begin crash")
    }


def test_the_first_schedule_aims_at_the_patch():
    changed = [("src/backend/storage/ipc/standby.c", "ResolveRecoveryConflictWithBufferPin")]
    model, _ = next(schedules._turns(0, Aim([find_install("18.6")], changed)))
    assert model.contract == "RecoveryConflicts"


def test_a_scenario_is_captured_unless_the_model_refuses_it(pgtla_here, tmp_path):
    def captured(name, *steps):
        (tmp_path / f"{name}.toml").write_text(hunter.scenario(cargo(*steps)))
        return pgtla_here(
            "capture", tmp_path / f"{name}.toml", "--pg", "18.6", "-o", tmp_path / name
        )

    assert captured("right", BEGIN, lane("insert"), Step(who="looker", op="look")).code == 0
    assert pgtla_here("validate", tmp_path / "right").code == 0
    refused = captured("wrong", BEGIN, CATCH_UP)
    assert refused.code == 2 and "does not allow step 2, 'catch up'" in refused.err
