"""The judge takes what the contract allows, and nothing else."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgtla.areas.decoding.hunt import call_output
from pgtla.areas.decoding.hunt.call_events import Message
from pgtla.areas.decoding.hunt.call_output import Output, Transaction, gathered
from pgtla.areas.decoding.hunt.faults import due_deliveries, judge
from pgtla.areas.decoding.hunt.schedules import Reader
from pgtla.areas.decoding.hunt.sql_script import Script
from pgtla.engines.tlc.evaluate import evaluate

PGOUTPUT = Reader("pgoutput")
TWO_PHASE = Reader("pgoutput", two_phase=True)


def due(schedule):
    """The changes of each transaction that the last call may give, by the step that commits it."""
    script = Script(schedule)
    return {
        number: [each.shown for each in changes]
        for number, _, _, changes in due_deliveries(script, PGOUTPUT, 0, script.commands[-1], set())
    }


def judged(schedule, output, reader=PGOUTPUT, start=0, earlier=()):
    script = Script(schedule)
    fault = judge(script, reader, script.commands[-1], output, start, set(earlier))
    return fault and fault.kind


def kind(schedule, applied):
    """The transactions come with the commits that are due, and any further ones with the last."""
    records = list(due(schedule))
    records += records[-1:] * len(applied)
    txns = [Transaction(n, "commit", changes) for n, changes in zip(records, applied, strict=False)]
    return judged(schedule, Output(txns))


def edited(changes, old, new):
    return [change._replace(text=change.text.replace(old, new)) for change in changes]


def test_contract_says_what_is_due(schedule):
    copied, written = due(schedule("mixed")).values()
    assert len(copied) == 3
    assert [change.text for change in written] == [
        "table public.t1: INSERT: id[integer]:1",
        "message: transactional: 1 prefix: p, sz: 2 content:m3",
        "table public.t2: INSERT: id[integer]:4 c1[integer]:42",
        "table public.t2: UPDATE: old-key: id[integer]:7 "
        "new-tuple: id[integer]:1007 c1[integer]:42",
    ]


def test_moves_that_would_block_are_skipped(schedule):
    assert [move.action for move in schedule("blocked").moves] == ["statement", "commit", "get"]


def test_option_is_set_beside_writers_but_not_beside_other_ddl(schedule):
    forms = [move.form for move in schedule("option beside").moves if move.table == "t1"]
    assert forms == ["insert", "set_option"]


@given(txn=st.integers(0, 1), at=st.integers(0, 4), repeats=st.booleans())
def test_each_change_comes_exactly_once(schedule, txn, at, repeats):
    applied = list(due(mixed := schedule("mixed")).values())
    assert kind(mixed, applied) is None
    at %= len(applied[txn])
    applied[txn][at : at + 1] = [applied[txn][at]] * (2 if repeats else 0)
    assert kind(mixed, applied) == ("a change comes twice" if repeats else "a change is lost")


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda a, b: [b, a], "changes come out of order"),
        (lambda a, b: [a[::-1], b], "changes come out of order"),
        (lambda a, b: [a[:1], a[1:], b], "transactions are split or merged"),
        (lambda a, b: [edited(a, " c1[integer]:42", ""), b], "a row has the wrong columns"),
        (lambda a, b: [edited(a, ":42", ":null"), b], "a row has the wrong values"),
        (lambda a, b: [a, b + edited(b[:1], ":1", ":5")], "a change comes that is not due"),
        (
            lambda a, b: [a, edited(b, "old-key: id[integer]:7 new-tuple: ", "")],
            "a row has the wrong identity",
        ),
        (lambda a, b: [a, [b[0]._replace(step=2), *b[1:]]], "a change has the wrong LSN"),
    ],
)
def test_faults_are_told_apart(schedule, spoil, expected):
    mixed = schedule("mixed")
    assert kind(mixed, spoil(*due(mixed).values())) == expected


def test_streamed_transaction_must_end(schedule):
    assert (
        judged(schedule("blocked"), Output([], has_unended=True), start=2)
        == "a transaction never ends"
    )


def test_prepare_comes_once_and_before_its_commit(schedule):
    """An earlier call has read the PREPARE, unless the slot began after it."""
    prepared = schedule("prepared")
    prepare = Transaction(2, "prepare", due(prepared)[4])
    commit = Transaction(4, "commit_prepared", [])

    def kinds(*txns):
        on_time = judged(prepared, Output(list(txns)), TWO_PHASE, earlier={2})
        return on_time, judged(prepared, Output(list(txns)), TWO_PHASE, start=2)

    assert kinds(commit) == (None, "a PREPARE is missing")
    assert kinds(prepare, commit) == ("a PREPARE comes again", None)
    assert kinds() == ("a transaction never ends", "a change is lost")


@pytest.mark.parametrize("override", ["", "DeliveredAtCommit <- WithoutLatePrepare"])
def test_deliveries_suit_the_subscriber_of_the_specs(override):
    config = f"""INIT Init NEXT Next CHECK_DEADLOCK FALSE
        CONSTANTS Tables = {{"t1", "t2", "t3", "t4"}} Unpublished = {{"t3"}} Strict = FALSE
        MaxBlocks = 0 MaxStatements = 0 BlockStatements = {{}} Themes <- OnlyTwoPhase {override}"""
    reports = evaluate("Subscribed", config, purpose="check", library=[Path(__file__).parent])
    assert sum(report["prepares"] for report in reports) > 5
    assert all(report["right"] for report in reports) == (not override)


def heard(text):
    """Each word is a message's letter, its step, and its writer if that is not the top level."""
    names = {"S": "stream_start", "I": "change", "M": "message", "C": "stream_commit"}
    names |= {"a": "subxact_abort", "A": "stream_abort"}
    output = gathered(
        Message(names[w[0]], int(w[1]), 7, w * (w[0] in "IM"), frozenset({int(w[2:] or 7)}))
        for w in text.split()
    )
    flaws = {name for name, value in vars(output).items() if value is True}
    return " ".join(change.text for txn in output.transactions for change in txn.changes), flaws


@pytest.mark.parametrize(
    ("stream", "applied", "flaw"),
    [
        ("S1 I1 S2 I28 M3 C4", "I1 I28 M3", None),
        ("S1 I1 I28 I28 S3 I39 a49 a48 I5 C6", "I1 I5", None),
        ("S1 I1 I18 I19 a29 C3", "I1 I18", None),
        ("S1 I18 I29 a38 C4", "", None),  # The spool is cut, so 9 needs no abort of its own.
        ("S1 I19 I28 a38 C4", "I19", None),  # Here it does.
        ("S1 I28 M1 a38 C4", "M1", None),
        ("S1 I1 A2", "", None),
        ("S1 I1", "", "has_unended"),
        ("A1", "", "has_stray_abort"),
        ("a18", "", "has_stray_abort"),
        ("S1 I18 I3 a28 C4", "", "has_late_abort"),
        ("S1 I28 I1 a38 C4", "", "has_early_change"),
    ],
)
def test_streamed_changes_are_those_that_the_subscriber_applies(stream, applied, flaw):
    assert heard(stream) == (applied, {flaw} - {None})


def test_message_may_follow_the_row_that_it_ties_with(schedule):
    copied, (first, message, row, *rest) = due(schedule("mixed")).values()
    applied = [copied, [first, row, message, *rest]]
    assert kind(schedule("mixed"), applied) is None
    assert (
        kind(schedule("mixed"), [copied, [first, row, *rest, message]])
        == "changes come out of order"
    )
    assert kind(schedule("mixed", strict=True), applied) == "changes come out of order"


def test_row_before_a_change_of_publication_may_go_either_way(schedule):
    free, strict = schedule("published beside"), schedule("published beside", strict=True)
    sent = list(due(free).values())
    assert [kind(free, sent), kind(free, [])] == [None, None]
    assert [kind(strict, sent), kind(strict, [])] == [None, "a change is lost"]


def insert(*cells, relation=1, width=None):
    values = (b"n" if cell is None else b"t" + len(cell).to_bytes(4) + cell for cell in cells)
    return b"I" + relation.to_bytes(4) + b"N" + (width or len(cells)).to_bytes(2) + b"".join(values)


def test_a_run_of_inserts_reads_as_each_does_alone():
    columns = b"".join(b"\0%s\0" % name + bytes(8) for name in (b"id", b"c1"))
    relation = b"R" + (1).to_bytes(4) + b"public\0t1\0d" + (2).to_bytes(2) + columns
    inserts = [insert(b"1", b"42"), insert(b"2", b"42"), insert(b"3", None), insert(b"4", b"42")]
    inserts += [insert(b"5"), insert(b"6"), insert(b"7", b"42"), insert(b"8", b"42", relation=2)]

    def read(*messages):
        rows = [(1, 7, message) for message in (relation, *messages)]
        return list(call_output._binary(rows, call_output.StepPositions(True)))

    assert read(*inserts) == [message for each in inserts for message in read(each)]
    assert read(*inserts)[1].text == "table public.t1: INSERT: id[integer]:2 c1[integer]:42"
    for damaged in (inserts[1][:-1], insert(b"2", width=2)):
        with pytest.raises(ValueError):
            read(inserts[0], damaged)
