"""From a claim to a race on a real server, to its files, and from a spec to random schedules."""

import os
import shutil
import threading
from pathlib import Path

import pytest

from pgtla import processes
from pgtla.areas.races.formats import END, Scenario, systems
from pgtla.areas.races.hunt import hunter, schedules
from pgtla.areas.races.hunt.tap import tap_test
from pgtla.hunt.interface import Aim, Fault
from pgtla.postgres.clusters import sandbox
from pgtla.postgres.holds import Holds, Point
from pgtla.postgres.installs import find_install

SOURCE = os.environ.get("PGTLA_TEST_SOURCE")
needs_perl = pytest.mark.skipif(
    not (SOURCE and shutil.which("prove")), reason="needs prove, and a tree in PGTLA_TEST_SOURCE"
)


@pytest.fixture(scope="module")
def found(pgtla_here, tmp_path_factory):
    folder = tmp_path_factory.mktemp("race") / "out"
    claim = "races.prepared.rollback-undone"
    ended = pgtla_here("reproduce", claim, "--pg", "18.6", "-o", folder, "--json")
    assert ended.code == 0, ended.err
    return ended.json


def captured(pgtla_here, tmp_path, text):
    (tmp_path / "race.toml").write_text(text)
    ended = pgtla_here("capture", tmp_path / "race.toml", "--pg", "18.6", "-o", tmp_path / "out")
    return pgtla_here("validate", tmp_path / "out") if ended.code == 0 else ended


def test_the_scenario_shows_the_fault_again(found, pgtla_here, tmp_path):
    assert found["fault"]["kind"] == "a finished transaction is prepared again"
    assert "ROLLBACK PREPARED" in Path(found["tap_test"]).read_text()
    ended = captured(pgtla_here, tmp_path, Path(found["scenario"]).read_text())
    assert ended.code == 1 and found["fault"]["kind"] in ended.out


TINY = """area = "races"
contract = "CommitContract"
steps = [{ who = "a", op = "nothing", to = "%s" }]
operations.nothing.sql = "SELECT 1"
points.planned = { before = "%s" }
"""


@pytest.mark.parametrize(
    ("to", "function", "code", "words"),
    [
        ("planned", "standard_planner", 0, "valid"),
        ("planned", "CreateCheckPoint", 3, 'nothing did not come to "planned"'),
        ("planned", "NoSuchFunction", 3, "the server has no symbols"),
        ("planed", "standard_planner", 2, "no hold point 'planed'. Did you mean planned?"),
    ],
)
def test_only_a_scenario_that_was_forced_is_valid(pgtla_here, tmp_path, to, function, code, words):
    ended = captured(pgtla_here, tmp_path, TINY % (to, function))
    assert ended.code == code and words in " ".join((ended.out + ended.err).split())


def test_a_timeline_names_processes_and_hold_points(pgtla_here):
    out = pgtla_here("check", "races.prepared.rollback-undone").out
    assert "checkpointer" in out and "rollback prepared: abort record" in out


def test_a_batch_is_the_same_each_time_and_lets_go_of_every_process():
    first, again = (hunter.draw(7, 0, threading.Event()) for _ in range(2))
    assert len(first) > 5 and first == again
    assert all(schedule.finished() == schedule for schedule in first)
    longest = max(first, key=lambda schedule: schedule.size)
    simpler = list(hunter.simpler(longest, None, threading.Event()))
    assert simpler and all(each.size < longest.size for each in simpler)


@pytest.mark.parametrize(
    ("function", "module"),
    [
        (("src/backend/catalog/storage.c", "RelationTruncate"), "MCTruncation"),
        (("src/backend/storage/ipc/procarray.c", "ProcArrayGroupClearXid"), "MCGroupClear"),
    ],
)
def test_most_batches_go_to_the_specs_of_a_changed_function(monkeypatch, function, module):
    drawn = []
    monkeypatch.setattr(schedules, "_walks", lambda chosen, *_: drawn.append(chosen) or [])
    every = [draw for system in systems().values() for draw in system.draw]
    for batch in range(5 * len(every)):
        schedules.draw_for(3, batch, None, Aim([find_install("18.6")], [function]))
    assert 5 * sum(draw.module == module for draw in drawn) >= 3 * len(drawn)
    assert all(draw in drawn for draw in every)


def test_a_stop_on_the_way_can_be_left_out():
    steps = [{"who": "a", "op": "o", "to": "p", "n": 1}, {"who": "b", "op": "o"}]
    stage = {"operations": {"o": {"sql": "SELECT 1"}}, "points": {"p": {"before": "f"}}}
    whole = Scenario(area="races", contract="Calls", steps=steps, **stage).finished()
    *_, merged = hunter.simpler(whole, None, threading.Event())
    assert [(s.who, s.to, s.parameters) for s in merged.steps] == [
        ("a", END, {"n": 1}),
        ("b", END, {}),
    ]


@pytest.mark.parametrize("name", systems())
def test_a_data_file_names_what_exists(name):
    system, models = systems()[name], Path(__file__).parents[2] / "models"
    assert all(any(models.rglob(f"{module}.tla")) for module in system.modules)
    assert all((models / "races" / draw.config).is_file() for draw in system.draw)


def proved(box, text):
    """What `prove` says of a test, on the sandbox's install."""
    shutil.copytree(Path(SOURCE) / "src/test/perl", box.folder / "perl", dirs_exist_ok=True)
    (box.folder / "test.pl").write_text(text)
    for leftover in ("data", "log"):
        shutil.rmtree(box.folder / leftover, ignore_errors=True)
    options = box.process_options(
        PATH=f"{box.install.bindir}:{os.environ['PATH']}",
        PG_REGRESS=str(box.install.pkglibdir / "pgxs/src/test/regress/pg_regress"),
        TESTDATADIR=str(box.hand_over(box.folder) / "data"),
        TESTLOGDIR=str(box.folder / "log"),
        enable_injection_points="yes",
    )
    return processes.run(["prove", "-v", "-I", "perl", "test.pl"], timeout=300, **options).output


@needs_perl
def test_the_tap_test_fails_where_the_fault_is_and_passes_if_a_step_differs(found):
    text = Path(found["tap_test"]).read_text()
    with sandbox(find_install("18.6")) as box:
        assert f"not ok 1 - {found['fault']['kind']}" in proved(box, text)
        # With the commit record's place in the WAL comes the flag that delays a checkpoint.
        committing = text.replace("ROLLBACK PREPARED", "COMMIT PREPARED")
        said = proved(box, committing.replace("XactLogAbortRecord", "XactLogCommitRecord"))
    assert "\nok 1 - checkpointer waits" in said and "Result: PASS" in said


@needs_perl
def test_a_tap_test_uses_injection_points_if_all_holds_that_matter_have_one():
    late = {"injection": "checkpoint-before-old-wal-removal"}
    steps = [("a", "checkpoint", "early"), ("a", "checkpoint", "late"), ("b", "read", END)]
    schedule = Scenario(
        area="races",
        contract="Calls",
        steps=[dict(zip(("who", "op", "to"), step, strict=True)) for step in steps],
        operations={
            "checkpoint": {"sql": "CHECKPOINT", "holds": "checkpointer"},
            "read": {"sql": "SELECT 1 AS one"},
        },
        points={"early": {"before": "CheckPointBuffers"}, "late": late},
    )
    with sandbox(find_install(os.environ.get("PGTLA_TEST_PG", "18.6"))) as box:
        if not Holds(box).has(Point(**late)):
            pytest.skip("set PGTLA_TEST_PG to a build with injection points")
        run = hunter.runner(box).force(schedule)
        text = tap_test(run, Fault("", "all is the same", "", ""), box.install.major)
        assert not run.missed and "LD_PRELOAD" not in text
        assert "not ok 1 - all is the same" in proved(box, text)


def test_a_drawn_advance_meets_each_record_that_its_model_has():
    system = systems()["slot-files"]
    walks = schedules._walks(system.draw[0], 6, threading.Event())
    drawn = [schedules._schedule(system, walk).model_copy(update={"hasty": True}) for walk in walks]
    assert any(step.to == "record read" for each in drawn[:3] for step in each.steps)
    with sandbox(find_install("18.6"), in_memory=True) as box:
        assert list(map(hunter.runner(box), drawn[:3])) == [[], [], []]
