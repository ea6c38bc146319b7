"""Writes the tables that traces/decoding/TraceDecoding.tla reads."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from pgtla.areas.decoding.formats.callbacks import Sent
from pgtla.areas.decoding.formats.decoding_log import Line
from pgtla.areas.decoding.validate import bare_output, observations
from pgtla.areas.decoding.validate.completeness import set_extents
from pgtla.areas.decoding.validate.contents import ContentsInput
from pgtla.areas.decoding.validate.numbering import XID_MODULUS
from pgtla.areas.decoding.validate.pass_plans import PassPlan, plan_pass
from pgtla.areas.decoding.validate.passes import Pass, find_passes
from pgtla.areas.decoding.validate.protocol import ProtocolInput
from pgtla.areas.decoding.validate.publications import PublicationsInput
from pgtla.areas.decoding.validate.trace import COMMITS, ENDINGS, Trace
from pgtla.areas.decoding.validate.wal_table import View, WalTable
from pgtla.engines.evaluator.judges import JUDGES, Judge
from pgtla.engines.tlc.streams import Tables
from pgtla.paths import project_root
from pgtla.postgres.releases import Release, known_releases
from pgtla.tla.configs import read_config
from pgtla.tla.variants import find_variant, variants_in
from pgtla.validate.interface import ValidateRequest

MOST_RECORDS_FOR_FALLBACKS = 200_000
_AREA = "decoding"
_VARIANTS_MODULE = "decoding/Options.tla"


@dataclass
class Case:
    """One trace, and the numbers of the jobs that judge it."""

    trace: Trace
    variant: str | None  # None: no decoder is run
    wal: WalTable
    plans: list[PassPlan]
    out: int = 0  # the numbers of tables, as the next one
    viewed: dict[View, dict[str, int]] = field(default_factory=dict)
    conformance: int = 0
    # With the switches that each has off: the other builds that the server's version can stand for.
    builds: dict[int, frozenset[str]] = field(default_factory=dict)
    fallbacks: dict[int, str] = field(default_factory=dict)  # with the option that selects each
    audits: list[int] = field(default_factory=list)
    audited: int = 0  # transactions
    published: PublicationsInput | None = None  # if the files tell of publications
    contents: dict[int, ContentsInput] = field(default_factory=dict)
    protocol: dict[int, ProtocolInput] = field(default_factory=dict)


@dataclass(frozen=True)
class Left:
    """What the specs have left at the end of a piece of a long pass, as tables that they keep."""

    decoders: int = 0
    ledger: int = 0


def chosen_variant(request: ValidateRequest) -> str:
    return find_variant(request.variant, variants_in(_VARIANTS_MODULE))


def open_judge(request: ValidateRequest, xids_wrap: bool, is_short: bool) -> closing[Judge]:
    home = project_root() / "traces" / "decoding"
    module, config = read_config(home / "TraceDecoding.cfg")
    if xids_wrap:
        config = config.assigned({"XidModulus": XID_MODULUS}, {})
    return closing(JUDGES[request.engine](home, module, "JudgeAll", config, is_short))


def add_case(
    trace: Trace, variant: str | None, try_others: bool, tables: Tables, jobs: list[dict[str, Any]]
) -> Case:
    case = add_audits(trace, variant, plans_of(trace, find_passes), tables, jobs)
    add_conformance(case, try_others, Left(), tables, jobs)
    return case


def plans_of(trace: Trace, find: Callable[[Trace], list[Pass]]) -> list[PassPlan]:
    passes = [] if trace.is_opaque else find(trace)
    set_extents(trace, passes)
    return [plan_pass(trace, each, passes) for each in passes]


def add_audits(
    trace: Trace,
    variant: str | None,
    plans: list[PassPlan],
    tables: Tables,
    jobs: list[dict[str, Any]],
) -> Case:
    """The large tables, and the jobs that run no decoder."""
    case = Case(trace, variant, WalTable(trace), plans)
    if not plans:
        return case
    encoder, base, rows = observations.SentEncoder(trace), 0, []
    for plan in plans:
        plan.out_base, plan.options["cutsBlocks"] = base, encoder.cuts_blocks(plan.out)
        rows.append(encoder.lines(plan.out, base, "stream_start" not in plan.plugin["skipsEmpty"]))
        base += len(plan.out)
    case.out = tables.add_encoded(itertools.chain(*rows))

    if (history := trace.evidence.history) and history.situations:
        case.published = PublicationsInput(trace, history, plans, tables)
    for view in dict.fromkeys(plan.view for plan in plans):
        deliveries = _deliveries(case, view)
        published = []
        if case.published and view.publications:
            published.append(case.published.judge(view, deliveries))
        wal = tables.add_encoded(case.wal.lines(view, deliveries, for_decoder=bool(variant)))
        server = tables.add([trace.facts.server(view.publications, not view.oldest_known)])
        case.viewed[view] = {"wal": wal, "server": server}
        # With catalog facts, the next piece needs the ledger. Without, its own records will do.
        goes_on = trace.piece.goes_on and trace.facts.are_known and not view.oldest_known
        goes_on = goes_on and any(plan.view == view and plan.source.result for plan in plans)
        if deliveries or goes_on:
            plugins = [plan.plugin for plan in plans]
            audit = {"check": "contract", "first": True, "out": case.out, "plugins": plugins}
            start = {"left": 0, "from": 1, "goesOn": goes_on}
            jobs.append(audit | case.viewed[view] | start | {"published": published})
            case.audits.append(len(jobs))
            case.audited += sum(map(len, deliveries.values()))

    contents = ContentsInput(trace)
    jobs.append(contents.job(plans, tables))
    case.contents[len(jobs)] = contents

    if (protocol := ProtocolInput(trace, plans)).sessions:
        jobs.append(protocol.job(tables))
        case.protocol[len(jobs)] = protocol
    return case


def add_conformance(
    case: Case, try_others: bool, left: Left, tables: Tables, jobs: list[dict[str, Any]]
) -> None:
    """It also hands the case's jobs what the piece before has left."""
    trace, variant = case.trace, case.variant
    for number in case.audits if left.ledger else ():
        jobs[number - 1] |= {"left": left.ledger, "from": case.wal.position(trace.piece.start)}
    if not (variant and case.plans):
        return
    table = tables.add([_pass_value(case, plan, left, tables) for plan in case.plans])
    release = trace.evidence.release
    likeliest, *others = release.possible_lacks(_AREA)

    def add_job(name: str, lacks: frozenset[str], first: bool = False) -> int:
        job = {"check": "conformance", "passes": table, "variant": name, "lacks": lacks}
        later = {*case.builds, *case.fallbacks} if first else set()
        jobs.append(job | {"first": first, "fallbacks": later})
        return len(jobs)

    case.builds = {add_job(variant, lacks): lacks for lacks in others}
    if try_others and len(trace.records) <= MOST_RECORDS_FOR_FALLBACKS:
        for name in variants_in(_VARIANTS_MODULE):
            if name != variant:
                case.fallbacks[add_job(name, likeliest)] = f"--variant {name}"
        for lacks, other in _other_releases(release).items():
            case.fallbacks[add_job(variant, lacks)] = f"--release {other}"
    case.conformance = add_job(variant, likeliest, first=True)


def _other_releases(release: Release) -> dict[frozenset[str], Release]:
    """The latest release with each other set of fixes, from the same branch where there is one."""
    ranked = sorted(known_releases(), key=lambda other: other.major == release.major)
    latest = {other.lacks(_AREA): other for other in ranked}
    own = release.possible_lacks(_AREA)
    return {lacks: other for lacks, other in reversed(latest.items()) if lacks not in own}


def _pass_value(case: Case, plan: PassPlan, left: Left, tables: Tables) -> dict[str, Any]:
    trace = case.trace
    goes_on = trace.piece.goes_on and plan.source.result is not None

    def stream(
        name: str, table: int, base: int, items: Sequence[Line] | Sequence[Sent]
    ) -> dict[str, Any]:
        return {
            "table": table,
            "base": base,
            "count": len(items),
            "required": _due_in_piece(trace, items) if goes_on else _required(trace, items, plan),
            "cut": plan.cuts.get(name, "anywhere"),
            "recorded": name in plan.cuts,
        }

    def logged(name: str, lines: list[Line]) -> dict[str, Any]:
        table = tables.add(observations.line_value(trace, line) for line in lines) if lines else 0
        return stream(name, table, 0, lines)

    return (
        plan.options
        | case.viewed[plan.view]
        | {
            "left": left.decoders,
            "goesOn": goes_on,
            "plugin": plan.plugin,
            "listsPlaces": bare_output.needs_places(plan),
            "from": case.wal.position(plan.source.first),
            "mustReach": case.wal.position(plan.source.read_to) - 1,
            "to": len(case.wal.kept),
            "log": logged("log", plan.log),
            "probe": logged("probe", plan.probe),
            "out": stream("out", case.out, plan.out_base, plan.out),
        }
    )


def _due_in_piece(trace: Trace, items: Sequence[Line] | Sequence[Sent]) -> int:
    """How many items a piece must explain, though others follow it."""
    for count in range(len(items), 0, -1):
        if isinstance(item := items[count - 1], Sent) or trace.is_due_in_piece(item):
            return count
    return 0


def _required(trace: Trace, items: Sequence[Line] | Sequence[Sent], plan: PassPlan) -> int:
    """How many items the WAL at hand must explain. Loose files may go on after it ends."""
    if trace.evidence.manifest:
        return len(items)
    latest: list[Line | Sent] = [*plan.log, *plan.out[-20:]]
    wal_is_short = any(trace.is_within_wal(item) is False for item in latest)

    def is_required(item: Line | Sent) -> bool:
        is_within = trace.is_within_wal(item)
        if isinstance(item, Line):
            return bool(is_within) or (item.name == "error" and not wal_is_short)
        is_ending = item.callback in ENDINGS
        return bool(is_within and is_ending if wal_is_short else is_within or is_ending)

    return next((n for n in range(len(items), 0, -1) if is_required(items[n - 1])), 0)


def _deliveries(case: Case, view: View) -> dict[int, list[Any]]:
    """For each commit record, where each pass that was to send its transaction did so."""
    trace, deliveries = case.trace, defaultdict(list)
    prepared: dict[tuple[str, int], list[int]] = {}  # sent by an earlier pass of the slot
    for number, plan in enumerate(case.plans, 1):
        if plan.view != view or plan.source.result is None:
            continue
        if view.oldest_known or any(sent.lsn is None for sent in plan.out):
            trace.note(bare_output.UNJUDGED)
            continue
        items, end = _by_transaction(trace, plan), plan.source.read_to
        for sent in plan.out:
            if sent.callback in COMMITS and (index := trace.record_of(sent)) is not None:
                end = max(end, index + 1)
            elif sent.callback.endswith("prepare") and sent.xid in items:
                prepared[plan.source.slot, sent.xid] = items[sent.xid]
        start = plan.source.first_due(trace)
        for index in range(start, end):
            record = trace.records[index]
            if record.kind != "commit":
                continue
            own = items.get(record.xid, [])
            if len(own) == 1 and record.operation == "prepared":
                if (plan.source.slot, record.xid) in prepared:
                    own = prepared[plan.source.slot, record.xid] + own
                elif trace.transactions.prepares.get(record.xid, -1) < start:
                    continue  # A pass that is not at hand may have sent the PREPARE.
            if is_skipped := view.skips_origins and record.has_origin:
                own = own or prepared.get((plan.source.slot, record.xid), [])
            deliveries[index].append({"pass": number, "items": own, "isSkipped": is_skipped})
    return deliveries


def _by_transaction(trace: Trace, plan: PassPlan) -> dict[int, list[int]]:
    """The places in the table of all output, by top-level xid."""
    items: dict[int, list[int]] = defaultdict(list)
    parents: dict[int, int] = {}
    has_aborts = plan.options["streaming"]
    for place, sent in enumerate(plan.out, plan.out_base + 1):
        xid = sent.xid or 0
        if (not xid or has_aborts) and (index := trace.record_of(sent)) is not None:
            writer = trace.records[index].xid
            xid = xid or trace.transactions.top(writer)
            if sent.callback == "change":
                parents[writer] = xid
        if sent.callback != "nontransactional_message":
            items[parents.get(xid) or trace.transactions.top(xid)].append(place)
    return items
