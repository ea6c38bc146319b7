"""The runs that validate_decoding.py has a real server write."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pgtla import scratch
from pgtla.capture.interface import CaptureRequest
from pgtla.capture.scenarios import capture
from pgtla.postgres.clusters import Cluster, sandbox
from pgtla.postgres.installs import find_install
from pgtla.postgres.wal_segments import waldump_range

_PG = "18.6"
_SECONDS = 4 * 3600
_RECORDS_PER_TRANSACTION = 6.9  # of pgbench, with DDL in place of every 500th
_CLIENTS = 4
_PER_CALL = 100  # transactions

_DDL = """
CREATE TABLE scratch_:client_id (a int);
ALTER TABLE scratch_:client_id ADD COLUMN b int;
INSERT INTO scratch_:client_id VALUES (1, 2);
DROP TABLE scratch_:client_id;
"""
_TRANSFERS = f"""
CREATE PROCEDURE transfers() LANGUAGE plpgsql AS $$
DECLARE account int; teller int; amount int;
BEGIN FOR n IN 1..{_PER_CALL} LOOP
    account := random(1, 100000); teller := random(1, 10); amount := random(-5000, 5000);
    UPDATE pgbench_accounts SET abalance = abalance + amount WHERE aid = account;
    UPDATE pgbench_tellers SET tbalance = tbalance + amount WHERE tid = teller;
    UPDATE pgbench_branches SET bbalance = bbalance + amount WHERE bid = 1;
    INSERT INTO pgbench_history VALUES (teller, 1, account, amount, now());
    COMMIT;
END LOOP; END $$
"""
# With its index, each row is two records.
_LOAD = """
DO $$ BEGIN FOR n IN 1..{count} LOOP
    INSERT INTO data SELECT 100 * n + i, 'row ' || i FROM generate_series(1, 100) i;
    IF n % 100 = 0 THEN CREATE TABLE scratch (a int); DROP TABLE scratch; END IF;
    COMMIT;
END LOOP; END $$
"""
_RECORDS_PER_LOAD = 201

_TABLE = "CREATE TABLE data (a text);"
_SLOT = "SELECT FROM pg_create_logical_replication_slot('s', 'test_decoding', false, true);"
_ROWS = "INSERT INTO data SELECT 'row ' || n FROM generate_series(1, {size}) n;"
_UNDONE = f"BEGIN; {_ROWS} PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p';"
_ROW = "INSERT INTO data VALUES (n);"
_GET = "SELECT count(*) FROM pg_logical_slot_get_changes('s', NULL, NULL);"
_PEEK_BARE = """SELECT count(*) FROM pg_logical_slot_peek_changes('s', NULL, NULL,
    'include-xids', '0', 'skip-empty-xacts', '1');"""
_KEYED = "CREATE TABLE data (a text PRIMARY KEY);"
_UPSERTS = _ROWS.replace(";", " ON CONFLICT DO NOTHING;")
_NESTED = r"""BEGIN; INSERT INTO data VALUES (0); SAVEPOINT outermost;
SELECT 'SAVEPOINT s; INSERT INTO data VALUES (1)' FROM generate_series(1, {size}) \gexec
ROLLBACK TO outermost; COMMIT;"""
_TABLES = """EXECUTE format('CREATE TABLE t%s (a int)', n); COMMIT;
    EXECUTE format('INSERT INTO t%s VALUES (1)', n); COMMIT;
    EXECUTE format('DROP TABLE t%s', n); COMMIT;"""


def _loop(body: str) -> str:
    return f"DO $$ BEGIN FOR n IN 1..{{size}} LOOP {body} END LOOP; END $$;"


def _beside_open(work: str) -> str:
    """An isolation spec in which one transaction stays open all the while."""
    return f"""setup {{{{ {_TABLE} }}}} setup {{{{ {_SLOT} }}}}
        session long
        step begin {{{{ BEGIN; INSERT INTO data VALUES (0); }}}} step commit {{{{ COMMIT; }}}}
        session busy
        step work {{{{ {work} }}}} step get {{{{ {_GET} }}}}
        permutation begin work commit get"""


class Shape(NamedTuple):
    scenario: str
    sizes: tuple[int, int]


def _shape(small: int, large: int, *work: str, table: str = _TABLE, call: str = _GET) -> Shape:
    return Shape("\n".join([table, _SLOT, *work, call]), (small, large))


_KEPT = f"BEGIN {_ROW} EXCEPTION WHEN OTHERS THEN RAISE; END;"
_EVERY_OTHER = f"BEGIN {_ROW} PERFORM 1 / (n % 2); EXCEPTION WHEN OTHERS THEN NULL; END;"
SHAPES = {
    "prepared": _shape(5_000, 10_000, _UNDONE),
    # What is large in contrib/test_decoding/sql/stats.sql: a spill, and a rollback that is dropped.
    "stats": _shape(25_000, 50_000, _ROWS, _UNDONE, call=_PEEK_BARE),
    "savepoints": _shape(100_000, 600_000, _loop(_KEPT)),
    "rollbacks": _shape(20_000, 80_000, _loop(_EVERY_OTHER)),
    "nested": _shape(2_500, 10_000, _NESTED),
    "upserts": _shape(10_000, 40_000, _UPSERTS, table=_KEYED),
    "tables": _shape(3_000, 12_000, _loop(_TABLES)),
    "lazy": Shape(_beside_open(_loop(_TABLES)), (500, 2_000)),
}
# Their sizes count records. The first is a capture. The others are loose files, without contents.
RATES = {
    "pgbench": (250_000, 1_000_000),
    "busy": (300_000, 1_000_000),
    "long": (1_000_000, 10_000_000),
}


def write(kind: str, size: int, folder: Path) -> None:
    with scratch.folder("pgtla-") as scripts:
        script, install = scripts / kind, find_install(_PG)
        script.write_text(SHAPES[kind].scenario.format(size=size) if kind in SHAPES else _DDL)
        transactions = size / _RECORDS_PER_TRANSACTION
        if kind == "busy":
            _write_loose(partial(_run_procedures, transactions, script), folder)
        elif kind == "long":
            _write_loose(partial(_load_beside_open, size), folder)
        elif kind == "pgbench":
            mix = _pgbench(transactions, "-btpcb-like@499", f"-f{script}@1")
            capture(CaptureRequest(None, install, arguments=mix, timeout=_SECONDS), folder)
        else:
            capture(CaptureRequest(script, install, timeout=_SECONDS), folder)


def _pgbench(runs: float, *scripts: str) -> tuple[str, ...]:
    return "-n", f"-c{_CLIENTS}", f"-t{max(round(runs / _CLIENTS), 1)}", "--random-seed=1", *scripts


def _run_procedures(transactions: float, ddl: Path, cluster: Cluster) -> None:
    """The server runs pgbench's transactions without waiting for any client."""
    cluster.run("pgbench", ["--initialize", "--quiet"])
    cluster.run("psql", ["-Xc", _TRANSFERS, "-c", _SLOT])
    (call := ddl.with_name("call")).write_text("CALL transfers();")
    cluster.run("pgbench", _pgbench(transactions / _PER_CALL * 6 / 5, f"-f{call}@5", f"-f{ddl}@1"))


def _load_beside_open(records: int, cluster: Cluster) -> None:
    """Transactions of 100 rows and a little DDL, while another stays open from first to last."""
    with cluster.connect() as long, cluster.connect() as loader:
        loader.execute("CREATE TABLE data (id int PRIMARY KEY, a text)")
        loader.execute(_SLOT)
        long.execute("BEGIN; INSERT INTO data VALUES (0)")
        loader.execute(_LOAD.format(count=records // _RECORDS_PER_LOAD).encode())
        long.execute("COMMIT")


def _write_loose(work: Callable[[Cluster], None], folder: Path) -> None:
    """As docs/validating.md says."""
    with sandbox(find_install(_PG), _SECONDS) as box:
        cluster = box.initdb("primary", {"wal_level": "logical", "full_page_writes": "off"})
        cluster.start()
        work(cluster)
        with cluster.connect() as session:
            [(start,)] = session.execute("SELECT restart_lsn::text FROM pg_replication_slots")
            [(end,)] = session.execute("SELECT pg_current_wal_flush_lsn()::text")
        files = box.folder / "files"
        files.mkdir()
        with (files / "wal.txt").open("w") as wal, (files / "decoded.csv").open("w") as rows:
            stretch = [*waldump_range(cluster.data / "pg_wal", start), "-e", end]
            cluster.run("pg_waldump", stretch, stdout=wal, env={"TZ": "UTC"})
            peek = f"SELECT * FROM pg_logical_slot_peek_changes('s', '{end}', NULL)"
            logging = {"PGOPTIONS": "-c log_min_messages=debug2 -c log_min_error_statement=log"}
            arguments = ["-X", "--csv", "-vFETCH_COUNT=9999", "-c", peek]
            cluster.run("psql", arguments, stdout=rows, env=logging)
        cluster.stop()
        cluster.log.rename(files / "server.log")
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(files, folder)
