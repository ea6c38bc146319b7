"""Scenarios of crashes and standbys, on stock 18.6.

PGTLA_TEST_PG names a prefix, such as a build of master, for the tour.
"""

import os

import pytest

from pgtla.postgres.installs import find_install

CRASH = '[[step]]\ndo = "crash"\n'
LOSE = '[[step]]\ndo = "lose-file"\nrelation = "t"\n'
STANDBY = "".join(
    f'[[step]]\ndo = "{do}"\n' for do in ("start-backup", "finish-backup", "start-standby")
)
PROMOTE = '[[step]]\ndo = "promote"\n'


@pytest.fixture
def recover(pgtla_here, tmp_path):
    def run(scenario, pg="18.6"):
        captured = pgtla_here("capture", scenario, "--pg", pg, "-o", tmp_path / "out", "--probe")
        assert captured.code == 0, captured.err
        return pgtla_here("validate", tmp_path / "out", "--json")

    return run


@pytest.mark.parametrize(
    "scenario",
    ["smgr-truncate-skipped", "smgr-buffer-outlives-drop", "smgr-stale-visibility", "smgr-tour"],
)
def test_stock_has_none_of_the_patch_s_faults(recover, scenario):
    ended = recover(scenario)
    assert (ended.code, ended.json["verdict"], ended.json["problems"]) == (0, "valid", [])


@pytest.mark.parametrize(
    ("scenario", "symptom"),
    [
        ("smgr-lost-abort", "File exists"),
        ("smgr-lost-init-file", "File exists"),
        ("smgr-skipped-map-truncation", "all-visible"),
        ("smgr-invalid-map-page", "references to invalid pages"),
    ],
)
def test_stock_has_its_documented_faults(recover, scenario, symptom):
    (problem,) = recover(scenario).json["problems"]
    assert problem["kind"] == "violation"
    assert symptom in problem["message"]


def test_an_old_release_conforms_to_its_own_switches_and_not_to_18_s(recover, pgtla_here, tmp_path):
    assert recover("smgr-tour", "14.5").json["verdict"] == "valid"
    ended = pgtla_here("validate", tmp_path / "out", "--release", "18.6", "--json")
    assert {problem["kind"] for problem in ended.json["problems"]} == {"nonconforming"}


def test_the_probe_evicts_where_pg_buffercache_cannot(recover):
    (problem,) = recover("smgr-skipped-map-truncation", "17.5").json["problems"]
    assert "all-visible" in problem["message"]


@pytest.mark.skipif("PGTLA_TEST_PG" not in os.environ, reason="needs a build in PGTLA_TEST_PG")
@pytest.mark.parametrize("scenario", ["smgr-tour", "smgr-map-bits"])
def test_another_build_conforms(recover, scenario):
    assert recover(scenario, os.environ["PGTLA_TEST_PG"]).json["verdict"] == "valid"


def test_stock_s_minimum_recovery_point_covers_each_loss(recover):
    ended = recover("smgr-min-recovery-point")
    assert (ended.code, ended.json["problems"]) == (0, [])
    (capture,) = ended.json["captures"]
    assert capture["checked"]["minimum recovery points"] == 3


@pytest.mark.parametrize(("key", "shown"), [("", "on"), ("checksums = false\n", "off")])
def test_a_scenario_can_turn_data_checksums_off(recover, tmp_path, key, shown):
    scenario = tmp_path / "checksums.toml"
    scenario.write_text(
        f'area = "smgr"\n{key}{CRASH}'
        '[[step]]\ndo = "check"\nmeans = "The setting."\nsql = "SHOW data_checksums"\n'
    )
    (problem,) = recover(scenario).json["problems"]
    assert problem["message"].endswith(shown)


def test_a_check_after_a_promotion_counts(recover, tmp_path):
    scenario = tmp_path / "promotion.toml"
    scenario.write_text(
        f'area = "smgr"\n{STANDBY}'
        '[[step]]\ndo = "sql"\nsql = "CREATE UNLOGGED TABLE t (a int PRIMARY KEY)"\n'
        f"{PROMOTE}"
        '[[step]]\ndo = "check"\non = "standby"\nmeans = "It takes writes."\n'
        'sql = "INSERT INTO t VALUES (7) RETURNING a"\n'
    )
    (problem,) = recover(scenario).json["problems"]
    assert problem["kind"] == "violation"
    assert problem["message"].startswith("It takes writes.") and problem["message"].endswith("7")


def test_without_a_compiler_it_says_so_and_checks_sizes(pgtla, tmp_path):
    prefix = find_install("18.6").bindir.parent
    arguments = ["capture", "smgr-truncate-skipped", "--pg", prefix, "-o", tmp_path / "out"]
    captured = pgtla(*arguments, PGTLA_CACHE=tmp_path / "cache", CC="false")
    assert captured.code == 0, captured.err
    assert "Going on without the probe" in captured.err
    ended = pgtla("validate", tmp_path / "out")
    assert ended.code == 0
    assert "unchecked: cached sizes and buffers" in ended.out


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("[[step]\n", "not TOML"),
        ('[[step]]\ndo = "explode"\n', "step 1"),
        ('[[step]]\ndo = "sql"\nsqll = "SELECT"\n', "unknown key `sqll`. Did you mean sql?"),
        ('[[step]]\ndo = "sql"\nsql = "SELECT"\n', "no step crashes"),
        (CRASH + 'on = "standby"\n', "the standby has not been started"),
        ('[[step]]\ndo = "finish-backup"\n', "in that order"),
        (PROMOTE, "the standby has not been started"),
        (STANDBY + PROMOTE + PROMOTE, "step 5: a standby that was promoted"),
        (CRASH + LOSE, "step 2: no later crash"),
        (LOSE + 'on = "backup"\n' + CRASH, "no backup is running"),
        (LOSE + CRASH, 'step 1: relation "t" does not exist'),
    ],
)
def test_a_bad_scenario_is_named_and_leaves_nothing(pgtla_here, tmp_path, steps, message):
    scenario = tmp_path / "bad.toml"
    scenario.write_text(f'area = "smgr"\n{steps}')
    ended = pgtla_here("capture", scenario, "--pg", "18.6", "-o", tmp_path / "out")
    assert ended.code == 2
    assert message in ended.err
    assert list(tmp_path.iterdir()) == [scenario]


def test_no_file_of_a_standby_s_capture_may_lose_its_last_line(pgtla_here, tmp_path):
    """Unlike a crash recovery's, its log does not say where redo ended."""
    scenario = tmp_path / "standby.toml"
    create = '[[step]]\ndo = "sql"\nsql = "CREATE TABLE t ()"\n'
    scenario.write_text(f'area = "smgr"\nprobe = "off"\n{STANDBY}{create}')
    assert pgtla_here("capture", scenario, "--pg", "18.6", "-o", tmp_path / "out").code == 0
    assert pgtla_here("validate", tmp_path / "out").code == 0
    for name in ("wal.txt", "sizes.txt", "server.log"):
        whole = (file := tmp_path / "out/1-standby" / name).read_text()
        file.write_text("".join(whole.splitlines(True)[:-1]))
        ended = pgtla_here("validate", tmp_path / "out")
        assert ended.code == 2 and f"{name} is cut short" in ended.err
        file.write_text(whole)


@pytest.mark.parametrize(("crash", "found"), [("", "1"), ("power_loss = 0", "-")])
def test_a_power_loss_takes_a_file_that_was_not_synced(pgtla_here, tmp_path, crash, found):
    (tmp_path / "cut.toml").write_text(
        """area = "smgr"
        [[step]]
        do = "sql"
        sql = "CREATE TABLE t AS SELECT 1"
        [[step]]
        do = "crash"
        """
        + crash
    )
    out = tmp_path / "out"
    assert pgtla_here("capture", tmp_path / "cut.toml", "--pg", "18.6", "-o", out).code == 0
    assert f"/16384 {found} - - - > 1 - - -" in (out / "1-crash/sizes.txt").read_text()
    assert pgtla_here("validate", out).code == 0
