"""The specs' reports as problems that a PostgreSQL hacker can read."""

from collections.abc import Sequence

from pgtla.areas.decoding.formats.callbacks import Result, Sent
from pgtla.areas.decoding.formats.decoding_log import Line
from pgtla.areas.decoding.validate.observations import XID_FIELDS
from pgtla.areas.decoding.validate.pass_plans import PassPlan
from pgtla.areas.decoding.validate.tlc_input import Case
from pgtla.areas.decoding.validate.trace import Trace
from pgtla.postgres.lsn import format_lsn
from pgtla.tla.values import Value
from pgtla.validate.interface import Problem

_LINES = {
    "distribute": "adding a new snapshot to {xid} at {lsn}",
    "distribute_invals": "adding invalidations to {xid} at {lsn}",
    "catalog_subxact": "found subtransaction {xid}:{subxid} with catalog changes",
    "catalog_commit": "found top level transaction {xid}, with catalog changes",
    "forced_by_subxact": "forced transaction {xid} to do timetravel due to a subtransaction",
    "forced": "forced transaction {xid} to do timetravel",
    "purge": "purged committed transactions from {from} to {to}, xmin: {xmin}, xmax: {xmax}",
    "purge_catchange": "purged catalog modifying transactions from {from} to {to}",
    "xmin": "xmin: {xmin}, xmax: {xmax}, oldest xmin: {oldestXmin}",
    "horizon_too_low": "skipping snapshot at {lsn}, xmin horizon too low",
    "building_snapshot": "found initial starting point at {lsn}, waiting for xids before {nextXid}",
    "full_snapshot": "found initial consistent point at {lsn}, waiting for xids before {nextXid}",
    "consistent": "found consistent point at {lsn} ({route})",
    "serialize": "serializing snapshot at {lsn}",
    "spill": "spill {count} changes in XID {xid} to disk",
    "restore": "{count} changes restored from disk after the first batch",
    "abort_old": "aborting old transaction {xid}",
    "error": "ERROR: {message}",
}
_STREAM_NAMES = {"log": "log line", "out": "output", "probe": "probe line"}
_MOST_QUEUES = 6


def misfit(case: Case, plan: PassPlan, facts: Value) -> Problem:
    trace, stream = case.trace, facts["stream"]
    streams: dict[str, Sequence[Line | Sent]] = {
        "out": plan.out,
        "log": plan.log,
        "probe": plan.probe,
    }
    items = streams[stream]
    item = items[facts["index"] - 1] if facts["index"] <= len(items) else None
    at = case.wal.kept[min(facts["at"], len(case.wal.kept)) - 1]
    if not facts["expected"] and item:
        return _surplus(trace, plan, stream, item)
    # An item that nothing explains keeps the spec reading, perhaps further than the server did.
    for name, others in streams.items():
        for stuck in others[facts["seen"][name] :][:1]:
            is_overdue = (
                name == "out" != stream and 0 < _due_by(trace, _index_of(trace, stuck)) < at
            )
            if is_overdue or at >= plan.source.read_to > 0:
                return _surplus(trace, plan, name, stuck)
    lines = [
        f"record:   {trace.records[at].described}",
        f"expected: {_predicted(case, stream, facts['expected'][0])}",
        f"server:   {_observed(item) if item else f'no further {_STREAM_NAMES[stream]}'}",
        *_queues(case, facts["queues"]),
    ]
    place = _place(plan, item or (items[-1] if items else None), stream)
    return Problem("nonconforming", format_lsn(trace.records[at].lsn), *place, "\n".join(lines))


def _surplus(trace: Trace, plan: PassPlan, stream: str, item: Line | Sent) -> Problem:
    index = _index_of(trace, item)
    lines = [] if index is None else [f"record:   {trace.records[index].described}"]
    lines += [f"expected: no further {_STREAM_NAMES[stream]} in this pass"]
    lines += [f"server:   {_observed(item)}"]
    own = item.fields.get("lsn") if isinstance(item, Line) else item.lsn
    lsn = own or (None if index is None else trace.records[index].lsn)
    place = _place(plan, item, stream)
    return Problem("nonconforming", format_lsn(lsn) if lsn else None, *place, "\n".join(lines))


def _index_of(trace: Trace, item: Line | Sent) -> int | None:
    if isinstance(item, Sent):
        return trace.record_of(item)
    return trace.lsns.index_at(item.fields.get("lsn", 0))


def _due_by(trace: Trace, index: int | None) -> int:
    """The index of the commit of that record's transaction, or 0."""
    xid = 0 if index is None else trace.records[index].xid
    return trace.transactions.commits.get(trace.transactions.top(xid), 0)


def fault(case: Case, facts: Value) -> Problem:
    trace, plan = case.trace, case.plans[facts["pass"] - 1]
    rows = [row for each in case.plans for row in each.out]
    sent = rows[facts["index"] - 1] if facts["index"] else None
    if facts["clause"] == "publication":
        return _breach(case, plan, facts, sent)
    commit = trace.records[trace.lsns.index_of(facts["commit"])]
    item = facts["item"][0] if facts["item"] else None
    lsn = trace.lsns.real(item["lsn"]) if item else (sent and sent.lsn) or commit.lsn
    own = {row.callback for row in plan.out if row.xid == commit.xid}
    lone, absent = (
        ("PREPARE", "BEGIN PREPARE") if "prepare" in own else ("COMMIT PREPARED", "PREPARE")
    )
    lines = [
        {
            "shape": "a row was decoded with a catalog other than that of its LSN",
            "lost": f"a change of transaction {commit.xid}, which committed, was not sent",
            "unpublished": "a row was sent although its table was not published",
            "surplus": f"transaction {commit.xid} was sent with a change that is not due there",
            "unprepared": f"{lone} of {commit.xid} was sent without its {absent}",
            "unended": f"transaction {commit.xid} commits under an origin, and is left open",
            "order": f"transaction {commit.xid} was sent out of commit order",
        }[facts["clause"]]
    ]
    if item:
        record = trace.records[trace.lsns.index_of(item["lsn"] - (item["kind"] == "message"))]
        lines.append(f"record:   {record.described}")
        if item["kind"] == "change" and (shape := _shape(case, item["exact"]["shape"])):
            lines.append(f"due:      a row of {shape}")
    if sent:
        label = "next row:" if facts["clause"] == "lost" else "server:  "
        lines.append(f"{label} {_observed(sent)}")
    place = (str(record.path), record.line) if item and not sent else _place(plan, sent, "out")
    return Problem("violation", format_lsn(lsn), *place, "\n".join(lines))


def _breach(case: Case, plan: PassPlan, facts: Value, sent: Sent | None) -> Problem:
    assert case.published and plan.view.publications
    record = case.trace.records[case.trace.lsns.index_of(facts["lsn"])]
    lines = [
        "a change was not sent as its publications say",
        f"record:   {record.described}",
        *case.published.explain(facts, plan.view.publications),
        f"server:   {_observed(sent) if sent else 'nothing'}",
    ]
    place = _place(plan, sent, "out") if sent else (str(record.path), record.line)
    return Problem("violation", format_lsn(record.lsn), *place, "\n".join(lines))


def as_open_question(problem: Problem, cause: str) -> str:
    difference = "; ".join(" ".join(line.split()) for line in problem.message.splitlines()[:3])
    return f"{problem.file}:{problem.line} differs from the specs, perhaps by {cause}: {difference}"


def decoding_error(error: Line) -> Problem:
    message = f"decoding failed, and will fail there again: {error.text}"
    return Problem("violation", None, str(error.path), error.line, message)


def missing_blocks(trace: Trace, plan: PassPlan, seen: Value) -> list[Problem]:
    """The log's statistics count the streamed blocks, also those of unfinished transactions."""
    each = plan.source
    is_whole = plan.cuts.get("out") == "never" and trace.evidence.request.end_lsn is None
    shows_all = "stream_start" not in plan.plugin["skipsEmpty"] and not each.oldest_known
    is_whole = is_whole and not trace.piece.goes_on
    logged = each.logged.blocks if each.logged and is_whole and shows_all else 0
    if seen["blocks"] >= logged or seen["out"] < len(plan.out):
        return []
    message = f"the log counts {logged} streamed blocks, and the output has {seen['blocks']}"
    return [Problem("nonconforming", None, *_place(plan, None, "out"), message)]


def early_message(result: Result, sent: Sent) -> Problem:
    message = "expected: a transactional message under the LSN at which its record ends\n"
    message += "server:   each one under the LSN at which its record starts"
    return Problem("nonconforming", None, str(result.path), sent.line, message)


def unasked_streaming(plan: PassPlan) -> list[Problem]:
    each = plan.source
    sent = next((sent for sent in each.rows if sent.callback.startswith("stream_")), None)
    if not sent or not each.call or each.asks_for_streaming:
        return []
    message = f"the call did not ask for streaming\nserver:   {_observed(sent)}"
    return [Problem("violation", format_lsn(sent.lsn or 0), *_place(plan, sent, "out"), message)]


def _place(plan: PassPlan, item: Line | Sent | None, stream: str) -> tuple[str, int]:
    if isinstance(item, Line):
        return str(item.path), item.line
    logged, result = plan.source.logged, plan.source.result
    if result and (stream == "out" or not logged):
        return str(result.path), item.line if item else result.line
    line = (logged.opening or logged.lines[0]) if logged else None
    return (str(line.path), line.line) if line else ("", 0)


def _observed(item: Line | Sent) -> str:
    text = "".join(c if c.isprintable() else " " for c in item.text[:300])
    return f"{text} (at {format_lsn(item.lsn)})" if isinstance(item, Sent) and item.lsn else text


def _predicted(case: Case, stream: str, value: Value) -> str:
    xids, lsns = case.trace.xids, case.trace.lsns
    real = {name: xids.real(v) if name in XID_FIELDS else v for name, v in value.items()}
    real["lsn"] = format_lsn(lsns.real(value["lsn"])) if value.get("lsn") else "its end"
    if stream == "log":
        return _LINES[value["line"]].format_map(real)
    if value["callback"] != "change":
        xid = real["subxid" if value["callback"] == "stream_abort" else "xid"]
        return f"{value['callback'].replace('_', ' ')} of transaction {xid}, for {real['lsn']}"
    table = _shape(case, value["seen"]["shape"]) or "a table"
    text = f"{value['action'].upper()} on {table} by transaction {real['xid']} (at {real['lsn']})"
    if stream == "probe":
        snapshot = value["snapshot"]
        xip = "".join(f" {xids.real(xid)}" for xid in snapshot["xip"][:50])
        bounds = f"xmin {xids.real(snapshot['xmin'])}, xmax {xids.real(snapshot['xmax'])}"
        text += f", under command {snapshot['curcid']}, {bounds}, xip{xip}"
    return text


def _shape(case: Case, version: Value) -> str:
    if version["n"] < 1:
        return ""
    table = case.trace.facts.tables[version["n"] - 1]
    return f"{table.namespace}.{table.name} ({', '.join(c.name for c in table.columns)})"


def _queues(case: Case, queues: Value) -> list[str]:
    lines, lsns = [], case.trace.lsns
    for place, queue in enumerate(queues[:_MOST_QUEUES]):
        changes = [
            f"{format_lsn(lsns.real(n))} {action}" if lsns.is_at_hand(n) else action
            for n, action in queue["changes"]
        ]
        earlier = [f"{queue['earlier']} earlier"] if queue["earlier"] else []
        owner = f"{'sub' if place else ''}transaction {case.trace.xids.real(queue['xid'])}"
        base = " (has a base snapshot)" if queue["based"] else ""
        lines.append(f"queue of {owner}{base}: {', '.join(earlier + changes) or 'empty'}")
    if len(queues) > _MOST_QUEUES:
        lines.append(f"and {len(queues) - _MOST_QUEUES} more subtransactions")
    return lines
