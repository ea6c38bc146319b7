"""Records: the project's own, and their life on a small model with real TLC."""

import json
from pathlib import Path

import pytest

from pgtla.claims.loading import load_claims
from pgtla.paths import claims_folders, project_root
from pgtla.records.store import records_of
from pgtla.timelines.text import render

CLAIMS = {claim.id: claim for claim in load_claims(claims_folders())}
RECORDED = [c.id for c in CLAIMS.values() if any(k.engine != "tlc" or k.deep for k in c.check)]
CAREFUL = "counter.careful.in-range"


def states(folder):
    records = (record for claim in load_claims([folder]) for record in records_of(claim))
    return {(record.claim.id, record.engine): record.state for record in records}


@pytest.mark.parametrize("name", RECORDED)
def test_each_deep_check_and_proof_has_a_current_record(name):
    for record in records_of(CLAIMS[name]):
        assert record.state == "current", f"run: pgtla records --renew {name}"
        assert record.result.as_expected


def test_each_record_belongs_to_a_claim():
    kept = {path for folder in claims_folders() for path in folder.rglob("records/*")}
    assert kept <= {record.path for claim in CLAIMS.values() for record in records_of(claim)}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("xip.v2.searchable", "the builder becomes CONSISTENT"),
        ("smgr.zero-on-create.complete-drop", "redo DROP"),
    ],
)
def test_apalaches_counterexamples_are_timelines(name, said):
    record = next(record for record in records_of(CLAIMS[name]) if record.engine == "apalache")
    assert said in render(record.result.checks[0].timeline(), 200)


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("decoding/LazyCore.tla", "Left out:", "It leaves\n\nout:", set()),
        ("decoding/LazyCore.tla", "Numbers == Nat", "\\* More.\nNumbers == Nat  (* All. *)", set()),
        ("decoding/LazyCore.tla", "ELSE at - 1", "ELSE at", {"apalache", "tlaps"}),
        ("decoding/LazyCore.tla", "    /\\ seen' =", "     /\\ seen' =", {"apalache", "tlaps"}),
        ("decoding/LazyCore.tla", "@type: Bool;", "@type: Int;", {"apalache"}),
        ("decoding/LazyProof.tla", "BY TheDecoders DEF LazyLsn", "OMITTED", {"tlaps"}),
        ("decoding/InductiveLazy.cfg", "MaxQueued = 2", "MaxQueued = 3", {"apalache"}),
        ("claims.toml", '["QueuesDiffer"]', "[]", {"apalache"}),
        ("claims.toml", 'fails_in = "Resumes"', 'fails_in = "ResetStep"', {"tlaps"}),
    ],
)
def test_what_makes_a_record_stale(copy_of, file, old, new, stale):
    proofs = copy_of(project_root() / "proofs")
    proofs.edit(file, old, new)
    records = records_of(load_claims([proofs.folder])[0])
    assert {r.engine for r in records if r.state != "current" and r.engine != "tlc"} == stale


def test_a_record_survives_a_checkout_with_crlf(copy_of):
    proofs = copy_of(project_root() / "proofs")
    before = states(proofs.folder)
    for path in proofs.folder.rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert states(proofs.folder) == before and "current" in before.values()


@pytest.mark.parametrize(
    ("twin", "state"),
    [
        ("{ Stride = 2 }", "current"),
        ('{ Stride = 2 }, violates = "InRange"', "current"),
        ('{ Stride = 2 }, violates = "Natural"', "stale"),
        ('{ Stride = 4 }, violates = "InRange"', "stale"),
    ],
)
def test_a_record_of_d9a1a65_is_current_while_it_answers_the_claim(copy_of, twin, state):
    stored = copy_of(Path(__file__).parent / "stored")
    stored.edit("claims.toml", "{ Stride = 2 }", twin)
    assert states(stored.folder) == {("steps.in-range", "tlc"): state}


def test_a_stale_record_names_the_specs_that_it_takes_from_pgtla(copy_of, pgtla_here):
    stored = copy_of(Path(__file__).parent / "stored")
    stored.edit("Steps.tla", "count + Stride", "Stride + count")
    own = pgtla_here("records", "--claims", stored.folder).out
    stored.edit("Steps.tla", "EXTENDS Naturals", "EXTENDS Basics")
    borrowing = pgtla_here("records", "--claims", stored.folder).out
    assert "stale" in own and "this pgtla's" not in own
    assert "import from this pgtla's specs/common" in borrowing


@pytest.fixture
def counter(copy_of, fresh_pgtla):
    """The counter, with the record of its deep check."""
    model = copy_of(Path(__file__).parents[1] / "check" / "counter")
    model.run = lambda *arguments: fresh_pgtla(*arguments, "--claims", model.folder)
    model.record = model.folder / "records" / f"{CAREFUL}.tlc.json"
    assert model.run("records", CAREFUL).code == 3
    assert model.run("records", "--renew", CAREFUL).code == 0
    return model


def test_a_record_is_cited_as_recorded_until_it_is_stale(counter, tmp_path):
    def cited():
        return " ".join(counter.run("cite", CAREFUL).out.split())

    def reported():
        counter.run("report", CAREFUL, "-o", tmp_path / "site")
        return (tmp_path / "site" / "index.html").read_text()

    run = json.loads(counter.record.read_text())["checks"][0]
    assert (run["verdict"], run["bounds"]["Limit"]) == ("holds", "9") and "TLC" in run["tool"]
    assert "not checked now" in cited() and "Limit=9" in cited()
    assert "recorded on" in reported()

    counter.edit("Counter.tla", "====", "Unused == 1\n====")
    assert "Stale records" in cited() and "Limit=9" not in cited()
    assert "is stale" in reported()
    listed = counter.run("records", CAREFUL, "--json")
    assert (listed.code, listed.json["records"][0]["verdict"]) == (3, None)
    assert counter.run("records", "--renew", CAREFUL).code == 0


def test_an_edited_record_is_refused(counter):
    written = counter.record.read_text()
    for text, said in [
        (written.replace('"Limit": "9"', '"Limit": "99"'), "has been edited"),
        (written.replace('"format": 1', '"format": 2'), '"format": 1'),
        (written[:100], "not valid JSON"),
    ]:
        counter.record.write_text(text)
        ended = counter.run("cite", CAREFUL)
        assert (ended.code, ended.out) == (2, "") and said in ended.err


def test_a_run_without_a_verdict_leaves_the_record(counter):
    written = counter.record.read_text()
    counter.edit("claims.toml", "Limit = 9", "Limit = 2000000000")
    assert counter.run("records", "--renew", CAREFUL, "--timeout", 1).code == 3
    assert counter.record.read_text() == written


def test_a_deep_refutation_is_recorded_and_stops_the_citation(counter):
    counter.edit("Counter.tla", "InRange ==", "InRange == Limit < 9 /\\")
    assert counter.run("records", "--renew", CAREFUL).code == 1
    assert counter.run("check", CAREFUL).code == 0
    refused = counter.run("cite", CAREFUL)
    assert (refused.code, refused.out) == (1, "") and "--deep" in refused.err
