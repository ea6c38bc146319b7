"""`pgtla merge` and the reply, on variations of a stored shard: 1/2 of 17.5 against 17.4."""

import itertools
import json
from pathlib import Path

import pytest

from pgtla.errors import BadInputError, NoVerdictError
from pgtla.hunt.merging import merge
from pgtla.hunt.review_text import reply_text, review_text

STORED = Path(__file__).with_name("review-format-1.json").read_text()


@pytest.fixture
def shard(tmp_path):
    """A key such as `subject__pgtla` names a nested value."""
    names = itertools.count(1)

    def write(number, **changes):
        report = json.loads(STORED) | {"shards": [number]}
        for key, value in changes.items():
            *outer, last = key.split("__")
            table = report
            for name in outer:
                table = table[name]
            table[last] = value
        folder = tmp_path / f"shard-{next(names)}"
        folder.mkdir()
        (folder / "review.json").write_text(json.dumps(report))
        return folder

    return write


def finding(origin, size=1, actual="wrong"):
    fault = {"place": "here", "kind": "it is wrong", "expected": "right", "actual": actual}
    files = {"suffix": ".spec", "scenario": f"{size} steps", "output": "due"}
    return {"area": "decoding", "origin": origin, "fault": fault, "size": size, **files}


def test_all_shards_make_one_review(pgtla, shard, tmp_path):
    ended = pgtla("merge", shard(2), shard(1), "-o", tmp_path / "all", "--json")
    assert (ended.code, ended.json["verdict"], ended.json["schedules"]) == (0, "clean", 16)
    assert ended.json["areas"]["decoding"]["features"]["savepoints"] == 14
    [fixed], [scenario] = ended.json["findings"], ended.json["scenarios"]
    assert "permutation" in Path(fixed["scenario"]).read_text()
    assert (tmp_path / "all/scenario-1.diff").read_text().splitlines() == scenario["difference"]
    assert merge([tmp_path / "all"]).verdict == "clean"


def test_one_faulty_shard_is_enough_and_the_smallest_scenario_stays(pgtla, shard, tmp_path):
    large, small = (
        shard(n, shard_count=3, findings=[finding("introduced", 9 - n)]) for n in (1, 2)
    )
    (tmp_path / "killed").mkdir()
    ended = pgtla("merge", large, small, tmp_path / "killed", "-o", tmp_path / "all")
    assert ended.code == 1 and "shard 3/3 is missing" in ended.out
    texts = [file.read_text() for file in sorted(tmp_path.glob("all/*-introduced.*"))]
    assert texts == ["due", "7 steps"]


def test_missing_or_unfinished_shard_is_not_clean(shard, tmp_path):
    assert merge([shard(1)]).problems == ["shard 2/2 is missing"]
    (killed := tmp_path / "killed").mkdir()
    assert merge([shard(1), shard(2), killed]).problems == ["the review in killed has not finished"]
    with pytest.raises(NoVerdictError, match="has finished"):
        merge([killed])
    with pytest.raises(BadInputError, match="is not a folder"):
        merge([shard(1), shard(2), tmp_path / "typo"])


def test_a_shards_own_doubt_stays(shard):
    merged = merge([shard(1), shard(2, doubts=["smgr: no compiler"])])
    assert (merged.verdict, merged.problems) == ("inconclusive", ["smgr: no compiler (shard 2)"])


@pytest.mark.parametrize(
    ("other", "verdict"), [("already-there", "clean"), ("fixed", "inconclusive")]
)
def test_one_shard_can_settle_a_fault_that_another_saw_once(shard, other, verdict):
    doubt = "decoding: it is wrong, once and not again"
    once = shard(1, findings=[finding("unrepeated")], doubts=[doubt])
    assert merge([once, shard(2, findings=[finding(other)])]).verdict == verdict


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shards": [1]}, "both hold shard 1/2"),
        ({"seed": 1}, "different seeds"),
        ({"shard_count": 3}, "different numbers of shards"),
        ({"subject__base__identity": "other"}, "different bases"),
        ({"subject__patched__identity": "other"}, "different patches"),
        ({"subject__pgtla": "other"}, "different versions of pgtla"),
        ({"areas": {}}, "different areas"),
        ({"format": 2}, "reads only review format 1"),
        ({"doubts": None}, "doubts"),
        ({"findings": [finding("fixed") | {"suffix": "/x"}]}, "suffix"),
    ],
)
def test_what_is_no_second_shard_is_refused(shard, changes, message):
    with pytest.raises(BadInputError, match=message):
        merge([shard(1), shard(2, **changes)])


def test_merge_overwrites_nothing(pgtla, shard):
    first, second = shard(1), shard(2)
    before = (first / "review.json").read_text()
    assert pgtla("merge", first, second, "-o", first).code == 2
    assert [file.read_text() for file in first.iterdir()] == [before]


def test_reply_fits_a_mail_and_names_no_folder(shard):
    actual = f'cannot open "/home/A B/data/f.snap" at 0/16B3748 in /tmp/pgtla-1/x.c: {"x" * 99}'
    changes = {"subject__base__prefix": "/home/A B/pg", "doubts": ["/home/A B/pg has no pgbench"]}
    report = merge([shard(1, findings=[finding("introduced", actual=actual)], **changes)])
    reply = reply_text(report)
    assert max(map(len, reply.splitlines())) <= 72
    assert not any(part in reply for part in ("/home", "B/", "/tmp", "pgtla-1", "/opt"))
    assert '"f.snap" at 0/16B3748 in x.c' in " ".join(reply.split())
    assert "/home/A B/pg" in review_text(report)


def test_one_fault_is_told_once(shard):
    twice = [finding("introduced"), finding("introduced", 2) | {"claim": "a.fault"}]
    report = merge([shard(1, findings=twice)])
    assert reply_text(report).count("It is wrong") == review_text(report).count("It is wrong") == 1
    assert "1-introduced.spec, 2-introduced.spec" in review_text(report)


def test_reply_says_what_did_not_run(shard):
    missed = ["src/backend/a.c", "Rare"]
    covered = {"changed_lines": 5, "not_run": [[missed, [7, 8]]], "never_ran": [missed]}
    report = merge([shard(1, covered=covered | {"uncountable": [], "failure": ""})])
    reply = " ".join(reply_text(report).split())
    assert "I can't say" in reply and "found nothing" not in reply
    assert (
        "3 of 5 changed lines ran. The rest is in Rare." in reply
        and "shard 2/2 is missing" in reply
    )
    assert "no random schedules for pgoutput, smgr, procarray, races, slots or recovery" in reply
