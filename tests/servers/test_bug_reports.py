"""Runs the steps of each report in docs/bug-reports, and requires what it says that they gave."""

import re
import subprocess
import sys
import textwrap

import psycopg
import pytest

from pgtla import processes
from pgtla.hunt.crashes import crash_lines
from pgtla.mail import WIDTH
from pgtla.paths import project_root

REPORTS = {
    path.stem: path.read_text()
    for path in sorted((project_root() / "docs/bug-reports").glob("*.txt"))
}


def reports(kind):
    return [name for name, text in REPORTS.items() if f"\nSteps, {kind}" in text]


def block(name, heading):
    """The indented lines after the paragraph that starts so."""
    found = re.search(rf"^{heading}(?:.+\n)+\n((?:    .*\n)+)", REPORTS[name], re.MULTILINE)
    return found and textwrap.dedent(found[1])


def gist(output):
    """Without what differs between psql and isolationtester, between runs, or between branches."""
    output = output.replace(
        "txn->final_lsn != InvalidXLogRecPtr", "XLogRecPtrIsValid(txn->final_lsn)"
    )
    return "".join(re.sub(r"base/[\d/]+|^-+$|\(1 row\)|, File: .*", "", output, flags=re.M).split())


@pytest.fixture
def reported(name, database):
    """What the report says that this kind of build gives. Some faults need assertions to show."""
    asserting = database.rows("SHOW debug_assertions") == [("on",)]
    program = database.cluster.box.install.program("postgres")
    if name == "empty-spilled-subxact" and b"txn->nentries == 0 || (" in program.read_bytes():
        pytest.skip("pgtla's own builds let this assertion pass")
    headings = ["Got with"] * asserting + ["Got(?=:)", "Expected"]
    return next(filter(None, (block(name, heading) for heading in headings)))


def isolation_spec(steps):
    sessions, order = {}, []
    for session, sql in re.findall(r"-- session (\d)\n((?:(?!--).*\n)+)", steps):
        for statement in sql.split(";\n")[:-1]:
            order.append(f"step{len(order)}")
            sessions.setdefault(session, []).append(f"step {order[-1]} {{ {statement}; }}")
    lines = [line for name, own in sessions.items() for line in (f"session s{name}", *own)]
    return "\n".join([*lines, f"permutation {' '.join(order)}", ""])


@pytest.mark.parametrize("name", REPORTS)
def test_report_is_ready_to_send(name):
    text = REPORTS[name]
    assert text.isascii() and max(map(len, text.splitlines())) <= WIDTH
    parts = [
        "Subject: ",
        "Steps, ",
        "Expected:",
        "Got",
        "Cause: ",
        "Suggested repair: ",
        "Seen on ",
    ]
    assert re.search(".*".join(f"\n{part}" for part in parts), text, re.DOTALL)


@pytest.mark.parametrize("name", reports("in psql"))
def test_sessions_give_what_is_reported(database, name, reported):
    cluster, spec = database.cluster, isolation_spec(block(name, "Steps"))
    logged = len(cluster.log.read_text())
    ended = cluster.run("isolationtester", [database.conninfo], stdin=spec, check=False)
    output = ended.stdout
    if ended.returncode:
        assert "server closed the connection" in ended.stderr + output
        database.wait_until(lambda: not cluster.is_running())
        output = crash_lines(cluster.log.read_text()[logged:])[0]
    assert gist(output).endswith(gist(reported)), output[-600:]


@pytest.mark.parametrize("name", reports("in a shell"))
def test_script_gives_what_is_reported(database, name, reported):
    box = database.cluster.box
    home = box.cluster(name)
    options = box.process_options() | {"cwd": home.folder}
    options["env"]["PATH"] = f"{box.install.bindir}:/usr/bin:/bin"
    command = ["sh", "-ec", block(name, "Steps")]
    try:
        with processes.started(command, stdout=subprocess.PIPE, **options) as script:
            output = script.communicate(timeout=120)[0].decode()
    finally:
        for running in home.folder.glob("*/postmaster.pid"):
            home.run("pg_ctl", ["-D", running.parent, "-m", "immediate", "stop"], check=False)
    assert gist(output).endswith(gist(reported)), output[-600:]


@pytest.mark.parametrize("name", reports("in Python"))
def test_program_gives_what_is_reported(database, name, reported):
    target = psycopg.conninfo.conninfo_to_dict(database.conninfo)
    names = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "dbname": "PGDATABASE"}
    variables = {variable: str(target[key]) for key, variable in names.items()}
    command = [sys.executable, "-c", block(name, "Steps")]
    ended = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert gist(ended.stdout) == gist(reported), ended.stderr
