"""`pgtla reproduce` on released versions."""

from dataclasses import replace
from pathlib import Path

import pytest

from pgtla.areas import find_server_area
from pgtla.areas.decoding.hunt import servers
from pgtla.check.scheduler import RunOptions
from pgtla.claims.loading import load_claims, select
from pgtla.claims.schema import Reproducing
from pgtla.errors import BadInputError
from pgtla.hunt.reproduce import compile_claim, reproduce
from pgtla.postgres import isolation_specs
from pgtla.postgres.clusters import sandbox
from pgtla.postgres.installs import find_install


def printed(release, spec):
    with sandbox(find_install(release)) as box:
        cluster = box.initdb("primary", {"wal_level": "logical", "max_prepared_transactions": "9"})
        cluster.start()
        return isolation_specs.transcript(cluster, spec)


def compiled(claim):
    return compile_claim(*select(load_claims(), [claim]), RunOptions())


@pytest.mark.parametrize(
    ("claim", "faulty", "right"),
    [
        ("history.invalidation-distribution", "17.4", "17.5"),
        ("history.catalog-change-snapshot", "14.5", "14.12"),
        ("history.fast-forward-xmin", "17.4", "17.5"),
        ("history.skip-snapshot-restore", "14.12", "17.5"),
    ],
)
def test_shipped_bug_shows_only_before_its_fix(pgtla_here, tmp_path, claim, faulty, right):
    before = pgtla_here("reproduce", claim, "--pg", faulty, "-o", tmp_path / "before", "--json")
    assert (before.code, before.json["reproduced"]) == (0, True)
    assert before.json["fault"]["expected"] != before.json["fault"]["actual"]

    after = pgtla_here("reproduce", claim, "--pg", right, "-o", tmp_path / "after")
    assert after.code == 1
    assert after.out.startswith(f"Not reproduced on {right}")

    spec = Path(before.json["scenario"]).read_text()
    assert printed(right, spec) == Path(before.json["expected_output"]).read_text()


def test_streaming_loses_a_column_on_stock(pgtla, tmp_path):
    claim = "streaming.stock.equivalent"
    ended = pgtla("reproduce", claim, "--pg", "18.6", "-o", tmp_path)
    assert ended.code == 0
    assert "a row has the wrong columns when streamed" in ended.out

    spec, expected = ((tmp_path / f"{claim}.{suffix}").read_text() for suffix in ("spec", "out"))
    assert printed("18.6", spec).splitlines().count("I 5 ") == 1
    assert "\nI 5 42\n" in expected


@pytest.mark.parametrize(
    ("claim", "release", "kind"),
    [
        ("streaming.stock.rollback", "18.6", "a change comes that is not due when streamed"),
        ("startup.stock.correct", "18.6", "a row has the wrong columns"),
        ("twophase.stock.late-prepare", "18.6", "a change is lost"),
        ("twophase.stock.subxact-ddl", "18.6", "decoding fails (could not map filenumber"),
        ("tuplecids.stock.streamed", "18.6", "a change is lost when streamed"),
        ("tuplecids.stock.vacuumed", "18.6", "a change comes that is not due"),
        ("decoding.eager.exact", "18.6", "a change"),
        ("history.stream-abort-after-crash", "14.5", "a transaction never ends"),
        ("history.empty-prepared", "18.4", "a transaction comes with no BEGIN PREPARE"),
    ],
)
def test_the_first_scenario_shows_the_fault(claim, release, kind):
    """That is the one that a citation carries."""
    result = reproduce(compiled(claim), find_install(release))
    assert result.tried == 1
    assert result.fault.kind.startswith(kind)


def test_snapshot_file_of_an_unpatched_server_needs_an_upgrade():
    ways = compiled("xip.v1.restore")
    result = reproduce(replace(ways, schedules=ways.schedules[:1]), find_install("18.6"))
    assert result.fault is None
    before, after = (
        find_server_area("decoding").hunter().scenario(result.schedule).split("# the upgrade")
    )
    assert "CHECKPOINT" in before and "get_changes" in before
    assert "c1[integer]:42" in after


def test_an_upgrade_changes_the_programs(monkeypatch):
    monkeypatch.setattr(servers, "find_install", lambda _: find_install("14.5"))
    with sandbox(find_install("14.12")) as box, servers.upgraded_server(box) as server:
        versions = [server.execute("s", "SHOW server_version_num").fetchone()]
        server.restart(crashes=False)
        versions.append(server.execute("s", "SHOW server_version_num").fetchone())
    assert versions == [("140005",), ("140012",)]


def test_fault_that_no_client_sees_has_a_scenario_and_no_verdict(pgtla_here, tmp_path):
    ended = pgtla_here("reproduce", "restart.stock.user-catalog", "--pg", "18.6", "-o", tmp_path)
    assert ended.code == 3
    assert "a plugin that reads a user_catalog_table" in ended.err
    assert "UPDATE settings" in (tmp_path / "restart.stock.user-catalog.spec").read_text()


def test_claim_says_what_reproduce_must_know():
    [claim] = select(load_claims(), ["history.invalidation-growth"])
    assert "cost only memory" in compile_claim(claim, RunOptions()).unseen

    def saying(**keys):
        return compile_claim(
            claim.model_copy(update={"reproduce": Reproducing(**keys)}), RunOptions()
        )

    assert saying().unseen is None
    with pytest.raises(BadInputError, match="has rain, and may have vacuum or lost_ties"):
        saying(needs=["rain"])


def test_step_that_sql_cannot_force_is_named(pgtla_here, tmp_path):
    ended = pgtla_here(
        "reproduce", "procarray.lock-free.no-barrier", "--pg", "18.6", "-o", tmp_path / "out"
    )
    assert ended.code == 3
    assert 'can force step 7, "early recheck"' in ended.err and "MyProc->xmin" in ended.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("fault", ["streamed-again", "speculative-abort"])
def test_fault_that_needs_other_sizes_is_not_called_absent(pgtla_here, tmp_path, fault):
    ended = pgtla_here("reproduce", f"twophase.stock.{fault}", "--pg", "18.6", "-o", tmp_path / "o")
    assert ended.code == 3
    assert "must fill logical_decoding_work_mem together" in " ".join(ended.err.split())


@pytest.mark.parametrize(
    ("claim", "message"),
    [("decoding.wal.order", "no counterexample"), ("history.", "name one of these claims")],
)
def test_claim_must_be_one_that_is_refuted(pgtla_here, tmp_path, claim, message):
    ended = pgtla_here("reproduce", claim, "--pg", "18.6", "-o", tmp_path)
    assert ended.code == 2
    assert message in ended.err
