"""Disturbing a server in the middle of a function, and whom a fault is then put down to."""

import random
import subprocess
import threading
import tomllib
from contextlib import closing
from types import SimpleNamespace

import pytest

from pgtla.areas.races.contract import judge
from pgtla.areas.races.formats import Call, Scenario, Stage, Step, systems
from pgtla.areas.races.hunt import disturber, hunter
from pgtla.engines.tlc.evaluate import one_jvm
from pgtla.hunt.disturbing import Disturbing, Side, UnmatchedError
from pgtla.hunt.interface import CannotForceError, Fault, Passage
from pgtla.hunt.schedule_runner import ScheduleRunner
from pgtla.postgres.holds import Holds, Point
from pgtla.postgres.installs import find_install

PROGRAM = """\
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static int total;
void work(int times) {
    for (int i = 0; i < times; i++)
        total += write(1, "w", 1);
    if (times < 0)
        total = 0;
    total++;
}
int main(void)
{
    sigset_t all;
    sigfillset(&all), sigdelset(&all, SIGCONT), sigprocmask(SIG_BLOCK, &all, NULL);
    write(1, "!", 1);
    while (getchar() != EOF)
        work(3), write(1, "!", 1);
}
"""


@pytest.fixture(scope="module", autouse=True)
def jvm():
    with one_jvm():
        yield


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """An install whose server is PROGRAM."""
    folder = tmp_path_factory.mktemp("program")
    (folder / "work.c").write_text(PROGRAM)
    subprocess.run(["cc", "-O0", "-g1", "-w", "work.c", "-o", "postgres"], cwd=folder, check=True)
    return SimpleNamespace(program=lambda name: folder / name, pkglibdir=folder)


def test_a_process_notes_its_way_and_is_held_on_it(program, tmp_path):
    box = SimpleNamespace(original=program, folder=tmp_path, server_variables={})
    box.bring = box.hand_over = lambda path: path
    box.time_left = lambda: 1
    holds, pipes = Holds(box), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([program.program("postgres")], env=box.server_variables, **pipes) as run:

        def read(count):
            return b"".join(run.stdout.read(1) for _ in range(count))

        assert read(1) == b"!"
        holds.survey(run.pid, ["work"])
        run.stdin.write(b".")
        assert read(4) == b"www!"
        passed = [(each.line or each.before, each.nth) for each in holds.passed(run.pid)]
        assert passed == [(5, 1), (6, 1), (7, 3), ("write", 3), (8, 1), (10, 1), (11, 1)]

        holds.run_to(run.pid, Point(line=7, within="work", nth=2))
        run.stdin.write(b".")
        holds.wait_until_held(run.pid)
        assert run.stdout.read(9) == b"w"
        holds.release(run.pid)
        assert read(3) == b"ww!"
    assert not holds.has(Point(line=2, within="work"))


def commits(*steps):
    stage = {name: getattr(systems()["commits"], name) for name in Stage.model_fields}
    taken = [Step(who=who, op=op, row=1) for who, op in map(str.split, steps)]
    return disturber.surveyed(Scenario(area="races", steps=taken, **stage), ())


def disturbed(schedule, number, kind, **point):
    passage = Passage(number, schedule.steps[number].op, Point(**point))
    return disturber.disturbed(schedule, passage, kind, [], random.Random(0))


UPDATE = commits("a update", "a commit", "b read")
IN_THE_UPDATE = {"before": "heap_update"}
IN_THE_FLUSH = {"before": "pwrite", "within": "XLogFlush", "fails": "ENOSPC"}


@pytest.mark.parametrize(
    ("number", "kind", "point", "ops"),
    [
        (0, "cancel", IN_THE_UPDATE, "update update commit read"),
        (0, "terminate", IN_THE_UPDATE, "update update commit read"),
        (1, "failure", IN_THE_FLUSH, "update commit crash commit read"),
    ],
)
def test_a_correct_server_bears_it(number, kind, point, ops, monkeypatch):
    schedule = disturbed(UPDATE, number, kind, **point)
    schedule.settings["wal_writer_delay"] = "10s"
    assert Scenario.model_validate(tomllib.loads(hunter.scenario(schedule))).steps == schedule.steps
    calls = []

    def judging(contract, seen):
        calls.extend(seen)
        return judge(contract, seen)

    monkeypatch.setattr("pgtla.areas.races.hunt.runner.judge", judging)
    with closing(ScheduleRunner(hunter, find_install("18.6"), threading.Event())) as runner:
        assert runner.run(schedule) == []
    assert [each.op for each in calls if each.op != "checkpoint"] == [*ops.split(), "last restart"]
    assert calls[number].disturbance == kind and (calls[number].failure or calls[number].error)
    [read] = (each for each in calls if each.op == "read")
    assert read.rows[0]["changed"] == [1] * (kind != "failure")


LOST, FAILS = "a committed row is lost", "a statement fails"
CANCELED = {"disturbance": "cancel", "failure": "canceled", "sqlstate": "57014"}
DISK_FULL = {"disturbance": "failure", "failure": "no space", "sqlstate": "53100"}


@pytest.mark.parametrize(
    ("inserts", "kinds"),
    [
        ([CANCELED], []),
        ([DISK_FULL, {"failure": "duplicate key", "sqlstate": "23505"}], []),
        ([DISK_FULL, {"failure": "File exists", "sqlstate": "58P02"}], [FAILS]),
        ([CANCELED | {"sqlstate": "XX000"}], [FAILS]),
        ([CANCELED, {"failure": "is active", "sqlstate": "55006"}], [FAILS]),
        ([CANCELED, {}], [LOST]),
        ([{"disturbance": "failure"}], [LOST]),
        ([{"disturbance": "hold"}], [LOST]),
    ],
)
def test_what_may_follow_a_disturbance(inserts, kinds):
    ops = [*({"op": "insert", **each} for each in inserts), {"op": "read", "rows": [{"id": 1}]}]
    calls = [
        Call(who="a", parameters={"id": 2}, start=2 * n + 1, end=2 * n + 2, **fields)
        for n, fields in enumerate(ops)
    ]
    assert [fault.kind for fault in judge("StorageContract", calls)] == kinds


FAULT = Fault("here", LOST, "a row", "none")


class Scripted:
    """A runner whose operation passes some lines of `work`, and goes wrong at some of them."""

    def __init__(self, install, lines, wrong, times=99):
        self.install, self.lines, self.wrong, self.times = install, lines, wrong, times

    def run(self, schedule):
        self.passages = [Passage(0, "update", Point(line=n, within="work")) for n in self.lines]
        if not (found := disturber.disturbance(schedule)):
            return []
        if (line := found[1].point.line) not in self.lines:
            raise CannotForceError("missed")
        self.times -= 1
        return [FAULT] * (line in self.wrong and self.times >= 0)

    def start_afresh(self):
        pass


def is_introduced(patched, base):
    sides = (Side(runner, {("work.c", 7): 1.0}) for runner in (patched, base))
    schedule = disturbed(UPDATE, 0, "hold", line=6, within="work")
    return Disturbing(disturber, *sides).is_introduced(schedule, FAULT, lambda: None, True)


def test_only_a_steady_fault_that_the_base_shows_nowhere_is_the_patchs(program):
    lines = [5, 6, 7, 8, 10, 11]
    patched = Scripted(program, lines, [6])
    assert is_introduced(patched, Scripted(program, lines, []))
    assert not is_introduced(patched, Scripted(program, lines, [6]))
    assert not is_introduced(patched, Scripted(program, lines, [11]))  # The patch has moved it.
    assert not is_introduced(Scripted(program, lines, [6], times=2), Scripted(program, lines, []))
    with pytest.raises(UnmatchedError):
        is_introduced(patched, Scripted(program, [], []))
