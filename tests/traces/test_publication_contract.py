"""`validate` holds pgoutput to specs/pgoutput/Publications.tla."""

import json
import os

import pytest

PG = os.environ.get("PGTLA_TEST_PG", "18.6")
RIGHT = ["column-list", "row-filter", "partition-root", "publications-tour"]

PUBLICATIONS = {
    "over_0": "t WHERE (id > 0)",
    "over_10": "t WHERE (id > 10)",
    "inserts": "t WITH (publish = 'insert')",
    "no_truncate": "t WITH (publish = 'insert, delete')",
    "narrow": "t (id)",
    "staying": "moved",
    "entering": "moved WHERE (id > 10)",
    "leaving": "moved WHERE (id < 10)",
    "odd": "copied WHERE (id % 2 = 1)",
    "even": "copied WHERE (id % 2 = 0)",
    "as_root": "root WITH (publish_via_partition_root)",
    "as_leaf": "root",
    "failing": "divided WHERE (1 / id = 1)",
}
# A server's real output for one publication is passed off as that for another.
WRONG = {
    ("over_10", "over_0"): ("INSERT on public.t (id, qty)", "nothing"),
    ("over_0", "over_10"): ("nothing", "INSERT on public.t (id, qty)"),
    ("no_truncate", "inserts"): ("nothing", "DELETE on public.t (id, qty)"),
    ("no_truncate", "over_0"): ("TRUNCATE on public.t", "nothing"),
    ("over_0", "narrow"): ("INSERT on public.t (id)", "INSERT on public.t (id, qty)"),
    ("staying", "entering"): ("INSERT on public.moved (id)", "UPDATE on public.moved (id)"),
    ("staying", "leaving"): ("DELETE on public.moved (id)", "UPDATE on public.moved (id)"),
    ("even", "odd"): ("INSERT on public.copied (id)", "INSERT on public.copied (id)"),
    ("as_leaf", "as_root"): ("INSERT on public.root (a, b)", "INSERT on public.leaf (b, a)"),
}
READ = [*dict.fromkeys(sent for sent, _ in WRONG), "failing"]
SCENARIO = r"""
CREATE TABLE t (id int PRIMARY KEY, qty int);
CREATE TABLE moved (id int PRIMARY KEY);
CREATE TABLE copied (id int PRIMARY KEY);
CREATE TABLE divided (id int PRIMARY KEY);
CREATE TABLE root (a int, b int) PARTITION BY LIST (a);
CREATE TABLE leaf (b int, a int);
ALTER TABLE root ATTACH PARTITION leaf DEFAULT;
INSERT INTO moved VALUES (1);
{publications}
CHECKPOINT;
INSERT INTO divided VALUES (0);
SELECT 1 FROM pg_create_logical_replication_slot('s', 'pgoutput');
INSERT INTO t VALUES (1, 1), (20, 2);
DELETE FROM t;
TRUNCATE t;
UPDATE moved SET id = 11;
COPY copied FROM stdin;
1
2
\.
INSERT INTO root VALUES (1, 2);
INSERT INTO divided VALUES (1);
"""
PEEK = """SELECT count(*) FROM pg_logical_slot_peek_binary_changes('s', NULL, NULL,
    'proto_version', '1', 'publication_names', '{}');"""

OVERTAKEN = f"""
setup {{ CREATE TABLE t (a int PRIMARY KEY, b int); }}
setup {{ CREATE PUBLICATION pub FOR TABLE t WHERE (a > 5); }}
setup {{ SELECT 1 FROM pg_create_logical_replication_slot('s', 'pgoutput'); }}
session writer
step early {{ BEGIN; INSERT INTO t VALUES (1, 1); }}
step commit {{ COMMIT; }}
session other
step alter {{ ALTER PUBLICATION pub SET TABLE t (a) WHERE (a < 5); }}
step late {{ INSERT INTO t VALUES (2, 2); }}
step get {{ {PEEK.format("pub")} }}
permutation early alter late commit get
"""


def passed_off(sent, judged):
    return lambda lines: [line.replace(f'"{sent}"', f'"{judged}"') for line in lines]


def without_publications(lines):
    return [json.dumps(json.loads("".join(lines)) | {"published": [], "situations": []}, indent=0)]


def left_open(result):
    return [note for note in result.unchecked if "published" in note or "contents" in note]


@pytest.fixture(scope="module")
def results(captured, scenario, edited, judge, tmp_path_factory):
    created = [f"CREATE PUBLICATION {name} FOR TABLE {of};" for name, of in PUBLICATIONS.items()]
    text = SCENARIO.format(publications="\n".join(created)) + "\n".join(map(PEEK.format, READ))
    spec = tmp_path_factory.mktemp("spec") / "overtaken.spec"
    spec.write_text(OVERTAKEN)
    runs = {name: captured(name, pg=PG) for name in [*RIGHT, "partition-root-schema"]}
    runs |= {"own": captured(scenario(text), pg=PG), "overtaken": captured(spec, pg=PG)}
    runs["older"] = edited(runs["row-filter"], "contents.json", without_publications)
    return judge(
        runs | {pair: edited(runs["own"], "capture.json", passed_off(*pair)) for pair in WRONG}
    )


@pytest.mark.parametrize("name", [*RIGHT, "overtaken"])
def test_stock_is_valid_with_nothing_left_open(results, name):
    result = results[name]
    assert (result.verdict, result.problems, left_open(result)) == ("valid", [], [])


def test_a_row_may_go_by_a_filter_that_overtook_it(results):
    assert results["overtaken"].checked["output rows"] == 2 * 3


@pytest.mark.parametrize("pair", WRONG, ids=" as ".join)
def test_output_for_another_publication_is_a_violation(results, pair):
    result, (due, sent) = results[pair], WRONG[pair]
    assert result.verdict == "invalid"
    violation = next(each for each in result.problems if each.kind == "violation")
    assert f"due:      {due}\nserver:   {sent}" in violation.message


def test_a_violation_says_what_the_server_found_of_the_filter(results):
    messages = "\n".join(each.message for each in results["staying", "entering"].problems)
    assert "(id > 10) in entering is false of the old row and true of the new row" in messages


def test_the_row_that_stock_loses_is_a_violation(results):
    [problem] = results["partition-root-schema"].problems
    assert problem.kind == "violation"
    assert problem.message.endswith("due:      INSERT on public.leaf (a)\nserver:   nothing")


@pytest.mark.parametrize(("name", "cause"), [("own", "raised an error"), ("older", "without the")])
def test_what_cannot_be_judged_is_unchecked(results, name, cause):
    result = results[name]
    assert (result.verdict, result.problems) == ("valid", [])
    [note] = left_open(result)
    assert cause in note
