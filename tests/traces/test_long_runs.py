"""A long pass is judged in pieces, with the result that it has when judged whole."""

import json
import random
import re
import shutil
import signal

import pytest

from pgtla.areas.decoding.validate import long_runs, pieces
from pgtla.areas.decoding.validate.run import validate
from pgtla.postgres.clusters import sandbox
from pgtla.postgres.installs import find_install
from pgtla.validate.interface import requests_for

SESSIONS = "abc"
CALLS = {
    "test_decoding": "pg_logical_slot_get_changes('s', NULL, NULL)",
    "pgoutput": "pg_logical_slot_get_binary_changes('s', NULL, NULL, 'proto_version', '3', "
    "'publication_names', 'p', 'messages', 'on', 'streaming', 'on', 'two_phase', 'on')",
}
# Each session has a table of its own, so none waits.
WORK = {
    "row": "INSERT INTO @ (v) VALUES (random()::text)",
    "edit": "UPDATE @ SET v = 'new' WHERE id % 9 = 0 AND length(v) < 99",
    "gone": "DELETE FROM @_keyless WHERE ctid = (SELECT min(ctid) FROM @_keyless)",
    "many": "INSERT INTO @ (v) SELECT repeat('x', 1900) FROM generate_series(1, 36)",
    "ddl": "SELECT add_column('@')",
    "kept": "SAVEPOINT s; INSERT INTO @ (v) VALUES ('kept'); RELEASE s",
    "undone": "SAVEPOINT s; INSERT INTO @_keyless VALUES (0); ROLLBACK TO s",
    "new": "CREATE TABLE IF NOT EXISTS @_new (v int); INSERT INTO @_new VALUES (1)",
    "drop": "DROP TABLE IF EXISTS @_new",
    "say": "SELECT FROM pg_logical_emit_message(true, 'p', 'said')",
}
FRAME = {
    "begin": "BEGIN",
    "commit": "COMMIT",
    "abort": "ROLLBACK",
    "prepare": "PREPARE TRANSACTION '@'",
    "finish": "COMMIT PREPARED '@'",
    "table": "CREATE TABLE @_new (v int)",
    "xid": "SELECT FROM pg_current_xact_id()",
    "mark": "SELECT FROM pg_log_standby_snapshot()",
}
TABLES = """CREATE TABLE @ (id serial PRIMARY KEY, v text);
    CREATE TABLE @_keyless AS SELECT generate_series(1, 50) n;"""
FUNCTION = """CREATE FUNCTION add_column(t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('ALTER TABLE %I ADD c%s int', t, md5(random()::text)); END $$;
    CREATE PUBLICATION p FOR TABLE a, b;"""
EARLY_AND_LATE = r"""
CREATE TABLE t (id int); CREATE TABLE keyless (id int);
SELECT FROM pg_create_logical_replication_slot('s', 'test_decoding', false, true);
INSERT INTO keyless VALUES (1);
BEGIN; INSERT INTO t VALUES (0); PREPARE TRANSACTION 'early'; COMMIT PREPARED 'early';
SELECT 'INSERT INTO t VALUES (1)' FROM generate_series(1, 80) \gexec
BEGIN; DELETE FROM keyless; INSERT INTO t VALUES (2); COMMIT;
BEGIN; INSERT INTO t VALUES (3); PREPARE TRANSACTION 'late'; ROLLBACK PREPARED 'late';
INSERT INTO t VALUES (4);
SELECT count(*) FROM pg_logical_slot_get_changes('s', NULL, NULL);
"""


def interleaved(plugin):
    """An isolation spec in which some transaction is nearly always open."""
    draw, scripts = random.Random(1), {name: [] for name in SESSIONS}
    for name, script in scripts.items():
        for _ in range(25):
            work = draw.choices(
                list(WORK), [9, 3, 2, 0.5, 1.5, 2, 2, 2, 2, 1], k=draw.randint(1, 3)
            )
            ends = [["commit"], ["abort"], ["prepare", "finish"], ["commit", "mark"]]
            [end] = draw.choices(ends, [10, 1, 1, 2])
            script += [f"{name}_{step}" for step in ["begin", *work, *end]]
    order = [name for name, script in scripts.items() for _ in script]
    draw.shuffle(order)
    return spec_of(plugin, CALLS[plugin], [scripts[name].pop(0) for name in order])


def spec_of(plugin, call, order):
    text = f"setup {{ {''.join(TABLES.replace('@', name) for name in SESSIONS)} {FUNCTION} }}\n"
    text += f"setup {{ SELECT pg_create_logical_replication_slot('s', '{plugin}', false, true) }}\n"
    for name in SESSIONS:
        text += f"session {name}\n"
        for step, sql in (WORK | FRAME).items():
            text += f"step {name}_{step} {{ {sql.replace('@', name)}; }}\n"
    text += f"step get {{ SELECT count(*) FROM {call}; }}\n"
    return text + f"permutation {' '.join(order)} get\n"


@pytest.fixture(scope="module")
def folders(captured, tmp_path_factory):
    made = {}
    for plugin in CALLS:
        spec = tmp_path_factory.mktemp("scenario") / "interleaved.spec"
        spec.write_text(interleaved(plugin))
        made[plugin] = captured(spec)
    return made


@pytest.fixture
def in_pieces(monkeypatch):
    """Validates a folder in small pieces, and also gives their number."""
    monkeypatch.setattr(long_runs, "LONG_WAL_BYTES", 0)
    monkeypatch.setattr(long_runs, "PIECE_RECORDS", 40)
    added, add = [], pieces._add
    monkeypatch.setattr(pieces, "_add", lambda *both: added.append(add(*both)))

    def judged(folder):
        added.clear()
        return validate(requests_for([folder])[0]), len(added)

    return judged


@pytest.mark.parametrize("plugin", CALLS)
def test_pieces_check_all_that_the_whole_does(folders, judge, in_pieces, plugin):
    whole = judge({"": folders[plugin]})[""]
    result, count = in_pieces(folders[plugin])
    assert whole.verdict == "valid"
    assert count >= 8
    assert result == whole


def beside_long_transactions(plugin, creates):
    """Of three that stay open for most of it, one has DDL, one aborts, and one writes only late."""
    work = ["row", "kept", "undone", "say", "edit"]
    order = ["b_begin", "b_row", "c_begin", "c_row", "c_say"]
    for n in range(150):
        order += [f"a_{'ddl' if n % 40 == 9 else 'mark' if n % 50 == 0 else 'row'}"]
        order += {70: ["b_ddl", *["b_table"] * creates], 60: ["c_abort", "c_begin", "c_xid"]}.get(
            n, []
        )
        order += [f"b_{work[n // 15 % len(work)]}"] * (n % 15 == 0 and n < 70)
    order += [*["b_new"] * creates, "b_many", "b_commit", "c_row", "c_commit", "a_row"]
    return spec_of(plugin, CALLS[plugin].replace(", 'streaming', 'on'", ""), order)


@pytest.fixture(scope="module")
def beside_long(captured, tmp_path_factory):
    def capture(plugin, creates):
        spec = tmp_path_factory.mktemp("scenario") / "long.spec"
        spec.write_text(beside_long_transactions(plugin, creates))
        return captured(spec)

    # Without catalog facts, a transaction that creates a table is held with all around it.
    loose = loose_copy(capture("test_decoding", False), tmp_path_factory.mktemp("loose"))
    return {plugin: capture(plugin, True) for plugin in CALLS} | {"loose": loose}


@pytest.mark.parametrize("kind", [*CALLS, "loose"])
def test_pieces_end_while_long_transactions_are_open(beside_long, judge, in_pieces, kind):
    whole = judge({"": beside_long[kind]})[""]
    result, count = in_pieces(beside_long[kind])
    assert (whole.verdict, count >= 5) == ("valid", True)
    assert result == whole


@pytest.mark.parametrize("change", [lambda line: "", lambda line: line.replace("kept", "lost")])
def test_an_early_row_of_a_long_transaction_is_judged(
    beside_long, edited, judge, in_pieces, change
):
    def edit(lines):
        at = next(n for n, line in enumerate(lines) if "INSERT" in line and "'kept'" in line)
        return [*lines[:at], change(lines[at]), *lines[at + 1 :]]

    folder = edited(beside_long["test_decoding"], "decoded.csv", edit)
    whole, (result, count) = judge({"": folder})[""], in_pieces(folder)
    assert (result.verdict, count >= 5) == ("invalid", True)
    assert [(p.kind, p.line, p.lsn) for p in result.problems] == [
        (p.kind, p.line, p.lsn) for p in whole.problems
    ]


def test_ddl_counts_where_it_is_announced_though_a_cut_follows(beside_long, edited, in_pieces):
    """Other sessions can commit between a NEW_CID record and its heap record."""

    def delay(lines):
        catalog = json.loads("".join(lines))
        xid = next(c["xid"] for c in catalog["changes"] if c["table"]["name"] == "b_new")
        last = re.findall(rf"tx: +{xid}, lsn: (\S+), .*desc: INSERT", wal)[-1]
        for each in catalog["changes"]:
            each["lsn"] = last if each["xid"] == xid else each["lsn"]
        return [json.dumps(catalog)]

    wal = (beside_long["test_decoding"] / "wal.txt").read_text()
    result, count = in_pieces(edited(beside_long["test_decoding"], "catalog.json", delay))
    assert (result.problems, result.verdict, count >= 5) == ([], "valid", True)


def edit_late(word, change):
    def edit(lines):
        places = [n for n, line in enumerate(lines) if word in line]
        at = places[len(places) * 2 // 3]
        return [*lines[:at], change(lines[at]), *lines[at + 1 :]]

    return edit


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("decoded.csv", edit_late("INSERT:", lambda line: "")),
        ("decoded.csv", edit_late("'kept'", lambda line: line.replace("kept", "lost"))),
        ("server.log", edit_late("adding a new snapshot", lambda line: "")),
    ],
    ids=["lost row", "wrong value", "lost log line"],
)
def test_a_later_piece_has_the_problems_of_the_whole(folders, edited, judge, in_pieces, name, edit):
    folder = edited(folders["test_decoding"], name, edit)
    whole, (result, count) = judge({"": folder})[""], in_pieces(folder)
    assert (result.verdict, count > 2) == ("invalid", True)
    assert result.problems == whole.problems
    assert "all that follows the commit" in result.unchecked[-1]


@pytest.fixture(scope="module")
def received(tmp_path_factory):
    """By plugin, the loose files of a walsender. Two sessions' transactions overlap."""
    made = {}
    with sandbox(find_install("18.6")) as box:
        cluster = box.initdb("primary", {"wal_level": "logical", "log_min_messages": "debug2"})
        cluster.start()
        with cluster.connect() as a, cluster.connect() as b:
            a.execute(TABLES.replace("@", "a") + TABLES.replace("@", "b") + FUNCTION)
            a.execute("ALTER PUBLICATION p ADD TABLE a_keyless")
            [(start,)] = a.execute("SELECT pg_current_wal_insert_lsn()::text")
            for plugin in CALLS:
                a.execute("SELECT pg_create_logical_replication_slot(%s, %s)", [plugin, plugin])
            for n in range(40):
                b.execute(f"BEGIN; {WORK['kept']}".replace("@", "b"))
                a.execute(WORK["ddl" if n % 9 == 0 else "row"].replace("@", "a"))
                b.execute(f"{WORK['row']}; COMMIT".replace("@", "b"))
            [(end,)] = a.execute("SELECT pg_current_wal_flush_lsn()::text")
        for plugin in CALLS:
            made[plugin] = folder = tmp_path_factory.mktemp("received")
            options = ["-oproto_version=1", "-opublication_names=p"] * (plugin == "pgoutput")
            log_start = cluster.log.stat().st_size
            with (folder / "out").open("w") as out, (folder / "wal").open("w") as wal:
                arguments = ["-dpostgres", "--start", "--no-loop", f"-E{end}", f"-S{plugin}"]
                cluster.run("pg_recvlogical", [*arguments, "-f-", *options], stdout=out)
                arguments = ["-p", cluster.data / "pg_wal", "-s", start, "-e", end]
                cluster.run("pg_waldump", arguments, stdout=wal)
            (folder / "log").write_bytes(cluster.log.read_bytes()[log_start:])
    return made


@pytest.mark.parametrize("plugin", CALLS)
def test_pieces_of_output_without_lsns(received, judge, in_pieces, plugin):
    whole = judge({"": received[plugin]})[""]
    result, count = in_pieces(received[plugin])
    assert (whole.verdict, count >= 4) == ("valid", True)
    assert whole.checked["transactions against the contract"] == 80
    assert result == whole


def sent_again(data):
    return data + data[: data.index(b"BEGIN", 1)]


def logged_again(data):
    """The first catalog commit's line, after all that are predicted."""
    return data + next(line for line in data.splitlines(True) if b"found top level" in line)


@pytest.mark.parametrize(("name", "change"), [("out", sent_again), ("log", logged_again)])
def test_what_an_earlier_piece_had_is_surplus(received, in_pieces, tmp_path, name, change):
    run = shutil.copytree(received["test_decoding"], tmp_path / "run")
    (run / name).write_bytes(change((run / name).read_bytes()))
    result, count = in_pieces(run)
    assert (result.verdict, count > 2) == ("invalid", True)
    assert result.problems[0].file == str(run / name)


def test_a_description_between_transactions_is_seen_at_a_cut(received, in_pieces, monkeypatch):
    def with_description(evidence):
        rows = evidence.results[0].rows
        described.extend(each for sent in rows for each in sent.contents.before)
        if evidence.piece.is_resumed:
            rows[0].contents.before = described[:1]

    described = []
    monkeypatch.setattr(long_runs.LongRun, "add_history", lambda _, each: with_description(each))
    result, _ = in_pieces(received["pgoutput"])
    assert "a Relation message came where" in result.problems[0].message


@pytest.fixture(scope="module")
def loose_rows(captured, scenario, tmp_path_factory):
    """Loose files with LSNs. What their first piece shows is needed to judge their end."""
    return loose_copy(captured(scenario(EARLY_AND_LATE)), tmp_path_factory.mktemp("loose"))


def loose_copy(capture, folder):
    for name in ("wal.txt", "server.log", "decoded.csv"):
        shutil.copy(capture / name, folder)
    log = (folder / "server.log").read_text()
    call = "STATEMENT:  SELECT * FROM pg_logical_slot_get_changes('s', NULL, NULL)"
    (folder / "server.log").write_text(re.sub(r"STATEMENT:  .*_get_changes.*", call, log))
    return folder


# A difference at a rolled-back PREPARE gives no verdict, also when the files are read whole.
@pytest.mark.parametrize(
    ("lost", "verdict"),
    [("nothing", "valid"), ("keyless: DELETE", "invalid"), ("'late'", "inconclusive")],
)
def test_a_later_piece_knows_what_earlier_ones_showed(loose_rows, edited, in_pieces, lost, verdict):
    def without(lines):
        xids = [f",{line.split(',')[1]}," for line in lines if lost == "'late'" and lost in line]
        return [line for line in lines if not any(word in line for word in [lost, *xids])]

    result, count = in_pieces(edited(loose_rows, "decoded.csv", without))
    assert (result.verdict, count > 2) == (verdict, True)


def follow(pgtla, source, folder, change=lambda data: data):
    """The command, once it has judged the first half of each file, and then been given the rest."""
    whole = {name: (source / name).read_bytes() for name in ("log", "wal", "out")}
    whole["out"] = change(whole["out"])
    halves = {name: len(data) * (3 if name == "log" else 2) // 4 for name, data in whole.items()}
    for name, data in whole.items():
        (folder / name).write_bytes(data[: halves[name]])
    process = pgtla.start("validate", "--follow", "--json", folder)
    assert process.stderr.readline().startswith("valid so far")
    for name, data in whole.items():
        with (folder / name).open("ab") as file:
            file.write(data[halves[name] :])
    return process


@pytest.mark.parametrize("plugin", CALLS)
def test_following_gives_its_verdict_at_an_interrupt(pgtla, received, judge, tmp_path, plugin):
    process = follow(pgtla, received[plugin], tmp_path)
    process.send_signal(signal.SIGINT)
    ended = pgtla.finish(process)
    [result] = ended.json["captures"]
    assert (ended.code, result["verdict"]) == (0, "valid")
    assert result["checked"] == judge({"": received[plugin]})[""].checked
    assert "all that follows the commit" in result["unchecked"][-1]


def test_following_ends_at_a_problem(pgtla, received, tmp_path):
    def lose_a_row(data):
        return b"".join(line for line in data.splitlines(True) if b"id[integer]:70 " not in line)

    ended = pgtla.finish(follow(pgtla, received["test_decoding"], tmp_path, lose_a_row))
    assert ended.code == 1
    assert "expected: INSERT" in ended.json["problems"][0]["message"]


def test_a_reconnection_is_no_false_alarm(pgtla, received, tmp_path):
    sent = (received["test_decoding"] / "out").read_bytes()
    run = shutil.copytree(received["test_decoding"], tmp_path / "run")
    (run / "log").write_bytes((run / "log").read_bytes() * 2)
    (run / "out").write_bytes(sent[: sent.index(b"BEGIN", len(sent) // 2)] + sent)
    ended = pgtla("validate", "--follow", "--json", run)
    assert ended.code == 3
    assert "another connection" in ended.json["captures"][0]["no_verdict"][0]


def test_following_ends_at_a_transaction_that_is_sent_again(pgtla, received, tmp_path):
    def repeat(data):
        late = data.index(b"BEGIN", len(data) * 9 // 10)
        return sent_again(data[:late]) + data[late:]

    assert pgtla.finish(follow(pgtla, received["test_decoding"], tmp_path, repeat)).code == 1
