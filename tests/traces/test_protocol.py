"""pgoutput's messages beside the WAL: their order, their fields, origins, versions and options."""

import os
import re
import shutil

import pytest

PG = os.environ.get("PGTLA_TEST_PG", "18.6")
EAST, WEST = b"east".hex(), b"west".hex()


def field(kind, offset):
    """The last digit of the byte at an offset in the first message of a kind."""
    return rf"(?<=\\x{ord(kind):x}.{{{2 * offset - 1}}})."


def other(match):
    return f"{int(match[0], 16) ^ 2:x}"


# Each is a pattern in the tour's output, its replacement, and what is then said.
EDITS = [
    (r"(?m)^.*\\x4f.*\n", "", "no Origin message came"),
    (r"(?m)^(.*\\x53.*\n).*\\x4f.*\n", r"\1", "no Origin message came"),
    (r"(?m)^.*\\x4f.*\n", r"\g<0>\g<0>", "an Origin message came where"),
    (rf"(\\x4f0{{16}}){WEST}", rf"\g<1>{EAST}", "does not name the origin"),
    (r"(?m)^(.*)\\x42.*\n", rf"\g<0>\1\\x4f{0:016}{EAST}00\n", "do not allow an Origin"),
    (r"\\x4f0000000a000000b0", r"\\x4f0000000a000000c0", "wrong LSN on the origin"),
    (field("B", 16), other, "a Begin message has a wrong time"),
    (field("C", 1), other, "a Commit message has an undefined flag"),
    (field("C", 17), other, "a Commit message has a wrong end LSN"),
    (field("b", 24), other, "a Begin Prepare message has a wrong time"),
    (field("r", 9), other, "a Rollback Prepared message has a wrong end LSN for its PREPARE"),
    (field("M", 9), other, "a logical message has a wrong LSN"),
    (field("S", 5), "0", "whether it opens the first block"),
    (field("A", 4), other, "a Stream Abort message has a wrong top-level xid"),
    (r"(?<=\\x41\w{47}).", other, "a Stream Abort message has a wrong time"),
    (r"(\\x41\w{16})\w+", r"\1", "exactly if streaming is parallel"),
    (r"(?<=\\x49\w{7}).(?=\w{8}4e)", other, "names a subtransaction that did not write it"),
    (r"\\x49\w+", r"\g<0>00", "bytes after its last field"),
    (r"\\x62(\w{16})\w{16}(\w{24})\w+", r"\\x42\1\2", "a Prepare message came where"),
    (r"(?ms)^([^\n]*\\x52\w+\n)(.*?)^(?=[^\n]*\\x43)", r"\1\2\1", "a Commit message came where"),
    (r"(?m)^.*\\x63.*\n", r"\g<0>\g<0>", "a Stream Commit message came where"),
]
OPTIONS = """
    SELECT FROM pg_create_logical_replication_slot('s', 'test_decoding');
    SELECT FROM pg_logical_slot_peek_binary_changes('s', NULL, NULL, 'force-binary', '1');
    SELECT FROM pg_logical_slot_peek_changes('s', NULL, NULL, 'force-binary', '1');
"""
LATE_PREPARE = """
    CREATE TABLE t (a int);
    CREATE PUBLICATION p FOR TABLE t;
    SELECT FROM pg_create_logical_replication_slot('s', 'pgoutput');
    SELECT FROM pg_replication_origin_create('east');
    SELECT FROM pg_replication_origin_session_setup('east');
    BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION 'g';
    SELECT FROM pg_replication_origin_session_reset();
    SELECT FROM pg_logical_slot_get_binary_changes(
        's', NULL, NULL, 'proto_version', '3', 'publication_names', 'p', 'origin', 'none');
    COMMIT PREPARED 'g';
    SELECT FROM pg_logical_slot_get_binary_changes(
        's', NULL, NULL, 'proto_version', '3', 'publication_names', 'p', 'origin', 'none',
        'two_phase', 'on');
"""


@pytest.fixture(scope="module")
def results(captured, scenario, edited, judge, tmp_path_factory):
    def with_edit(folder, name, pattern, replacement, count=1):
        return edited(
            folder, name, lambda lines: re.sub(pattern, replacement, "".join(lines), count=count)
        )

    def loose(folder, *more):
        copy = tmp_path_factory.mktemp("loose")
        for name in ("wal.txt", "server.log", "decoded.csv", *more):
            shutil.copy(folder / name, copy)
        return copy

    tour, options = captured("protocol-tour", pg=PG), captured(scenario(OPTIONS), pg=PG)
    runs = {edit: with_edit(tour, "decoded.csv", *edit[:2]) for edit in EDITS}
    runs |= {
        "loose": loose(tour, "catalog.json", "contents.json"),
        "no origins": loose(tour),
        "tour": tour,
        "options": options,
        "late prepare": captured(scenario(LATE_PREPARE), pg=PG),
        "version 1": with_edit(
            tour, "capture.json", '"proto_version": "2"', '"proto_version": "1"'
        ),
        "other zone": with_edit(tour, "wal.txt", " UTC", " EST", count=0),
    }
    return judge(runs)


def said(result):
    return "\n".join(p.message for p in result.problems if p.kind == "violation")


def test_the_tour_is_valid_and_wholly_checked(results):
    assert (results["tour"].verdict, results["tour"].unchecked) == ("valid", [])
    assert results["tour"].checked["protocol messages"] > 200


@pytest.mark.parametrize("edit", EDITS, ids=[edit[2] for edit in EDITS])
def test_each_clause_can_be_broken(results, edit):
    assert edit[2] in said(results[edit])


def test_streaming_in_version_1_must_be_refused(results):
    assert "a call whose options it must refuse" in said(results["version 1"])


def test_a_refusal_that_is_due_is_a_result(results):
    result = results["options"]
    assert (result.verdict, result.checked["calls that had to be refused"]) == ("valid", 1)


def test_a_prepare_that_is_decoded_late_may_name_an_origin_that_is_filtered(results):
    result = results["late prepare"]
    assert (result.verdict, result.checked["protocol messages"]) == ("valid", 4)


def test_loose_files_are_compared_as_fully_as_their_capture(results):
    for what in ("protocol messages", "contents of changes"):
        assert results["loose"].checked[what] == results["tour"].checked[what]
    assert results["loose"].problems == []


def test_without_the_origins_of_changes_there_is_no_false_alarm(results):
    assert results["no origins"].verdict == "inconclusive"
    assert "origin" in results["no origins"].no_verdict[0]


def test_times_in_a_named_zone_are_unchecked(results):
    assert results["other zone"].verdict == "valid"
    assert "TZ=UTC" in results["other zone"].unchecked[0]
