"""One run's files, each recognised by its content, and read."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pgtla import processes, scratch
from pgtla.areas.decoding.formats.callbacks import Result, Sent
from pgtla.areas.decoding.formats.capture_files import (
    CATALOG_NAME,
    LOG_NAME,
    OUTPUT_NAME,
    TRANSCRIPT_NAME,
    WAL_NAME,
    Catalog,
    DecodingManifest,
)
from pgtla.areas.decoding.formats.contents_file import History
from pgtla.areas.decoding.formats.decoding_log import DecodingLog, read_decoding_log
from pgtla.areas.decoding.formats.receiver_files import (
    START_BYTES,
    binary_rows,
    is_binary_pgoutput,
)
from pgtla.areas.decoding.formats.saved_output import LIKE_A_ROW, is_output_line, read_output
from pgtla.areas.decoding.formats.subscriber_file import SUBSCRIBER_LOG_NAME, SUBSCRIBER_NAME
from pgtla.areas.decoding.formats.wal_records import Record, decoded_rmgrs, read_records
from pgtla.areas.decoding.validate.catalog_index import CatalogIndex
from pgtla.areas.decoding.validate.numbering import Xids
from pgtla.capture.manifest import read_json, read_manifest
from pgtla.errors import BadInputError
from pgtla.postgres.installs import Install, find_install
from pgtla.postgres.lsn import format_lsn
from pgtla.postgres.releases import Release, find_release, known_releases, major_with_page_magic
from pgtla.postgres.server_logs import is_log_line
from pgtla.postgres.wal_segments import SEGMENT_NAME, Segment, read_raw, read_segment_header
from pgtla.postgres.waldump import LIKE_A_RECORD, describe_gap, is_walinspect_header, read_wal
from pgtla.text_files import IN_PIECES, WHOLE, Access, bad_line, opened, read_lines
from pgtla.validate.interface import ValidateRequest

_LINES_TO_RECOGNISE = 1000
_OF_PG_WAL = re.compile(r"[0-9A-F]{8}.*\.(history|backup|ready|done|summary)")
_READ_ELSEWHERE = (TRANSCRIPT_NAME, SUBSCRIBER_NAME, SUBSCRIBER_LOG_NAME)
_REFUSALS = {
    "unknown": "not WAL, a server log or decoded output",
    "empty": "the file is empty; if it is the output of a decoder that sent nothing, save that "
    "with psql's header",
}

Found = defaultdict[str, list[Path]]  # by kind


@dataclass
class Piece:
    """The stretch of a run that is judged at once. A short run is all one piece.

    The records at hand reach beyond it, so that they have the whole of each transaction in it.
    """

    places: Sequence[int]  # for each record at hand, how many of the run come before it
    near: range  # indexes into them, as the next two. The others are only the long transactions'.
    start: int
    stop: int
    xids: Xids
    goes_on: bool = False  # There may be another piece.
    later_rows: Sequence[Sent] = ()  # the output for the records at hand from `stop` on
    committed: frozenset[int] = frozenset()  # the xids of the catalog facts that have ended so
    aborted: frozenset[int] = frozenset()
    has_ended: Callable[[int], bool] = lambda xid: False  # by the last record at hand
    classes: Mapping[tuple[int, int], str] = field(default_factory=dict)  # see RowClasses
    far_lsns: Sequence[int] = ()  # of the records before `near` whose transactions end in it

    @property
    def own(self) -> range:
        return range(self.start, self.stop)

    @property
    def is_resumed(self) -> bool:
        return self.start > 0

    def span(self, records: Sequence[Record]) -> range:
        """The LSNs between which no record is left out."""
        return range(records[self.near[0]].lsn, records[self.near[-1]].lsn + 1)


@dataclass
class Evidence:
    request: ValidateRequest
    records: list[Record] = field(default_factory=list)
    log: DecodingLog | None = None
    results: list[Result] = field(default_factory=list)
    catalog: Catalog | None = None
    catalog_index: CatalogIndex | None = None  # if pieces share it
    history: History | None = None
    manifest: DecodingManifest | None = None
    release: Release = field(init=False)
    notes: list[str] = field(default_factory=list)
    piece: Piece | None = None


def find_files(evidence: Evidence, access: Access) -> Found:
    """It also reads the capture's manifest."""
    manifest = evidence.request.manifest
    found = _capture_files(evidence, manifest, access) if manifest else _loose(evidence, access)
    for kind in ("catalog", "contents"):
        if len(found[kind]) > 1:
            raise BadInputError("{} and {} are from different runs".format(*found[kind]))
    if found["contents"] and not found["catalog"]:
        raise BadInputError(f"{found['contents'][0]}: give its capture's {CATALOG_NAME} too")
    found["log"].sort(key=_first_time)
    return found


def read_evidence(request: ValidateRequest) -> Evidence:
    evidence = Evidence(request)
    found = find_files(evidence, WHOLE)
    major = _read_wal(evidence, found["wal"], found["segment"])
    if found["log"]:
        evidence.log = read_decoding_log(found["log"])
    for kind, read in (("output", read_output), ("binary", _read_binary_output)):
        for path in found[kind]:
            evidence.results += (results := read(path))
            if not results:
                raise bad_line(path, 1, "found no result of a decoding function in this file")
    if found["catalog"]:
        evidence.catalog = read_json(found["catalog"][0], Catalog)
    if found["contents"]:
        evidence.history = read_json(found["contents"][0], History)
        if not evidence.manifest:
            refuse_other_history(evidence.history, evidence.records, found["contents"][0])
    set_release(evidence, major)
    return evidence


def set_release(evidence: Evidence, major: int | None) -> None:
    evidence.release = _release(evidence, major)
    evidence.notes += evidence.release.caveats


def _read_binary_output(path: Path) -> list[Result]:
    return [Result(path, 1, plugin="pgoutput", rows=[sent for _, sent in binary_rows(path, WHOLE)])]


def refuse_other_history(history: History, records: list[Record], path: Path) -> None:
    written = {record.lsn for record in records if record.kind == "heap"}
    for row in history.rows:
        if records[0].lsn <= row.lsn <= records[-1].lsn and row.lsn not in written:
            cause = f"the WAL has no row at {format_lsn(row.lsn)}: they are from different runs"
            raise BadInputError(f"{path}: {cause}")


def _capture_files(evidence: Evidence, manifest: Path, access: Access) -> Found:
    """None may be missing. They go by their content, as loose ones do."""
    evidence.manifest = read_manifest(manifest, DecodingManifest)
    request = evidence.request
    found: Found = defaultdict(list)
    for path in request.files:
        is_spare = path == manifest or path.name.removesuffix(".gz") in _READ_ELSEWHERE
        found["spare" if is_spare else _kind_of(path, access)].append(path)
    evidence.notes += [request.left_out(path, _REFUSALS["unknown"]) for path in found["unknown"]]
    needed = {"wal": WAL_NAME, "log": LOG_NAME, "catalog": CATALOG_NAME}
    if any(call.has_rows for call in evidence.manifest.calls):
        needed["output"] = OUTPUT_NAME
    for kind, name in needed.items():
        if not found[kind]:
            raise BadInputError(f"{request.name}: the capture's {name} is missing or damaged")
    found["segment"].clear()  # The capture made catalog.json from them.
    return found


def _loose(evidence: Evidence, access: Access) -> Found:
    found: Found = defaultdict(list)
    for path in evidence.request.files:
        if path.name == TRANSCRIPT_NAME and path.with_name(OUTPUT_NAME) in evidence.request.files:
            evidence.notes.append(f"{path}: it only repeats {OUTPUT_NAME}")
        elif (kind := _kind_of(path, access)) in _REFUSALS:
            raise bad_line(path, 1, _REFUSALS[kind])
        else:
            found[kind].append(path)
    for path in found["wal"] + found["log"]:
        for number, line in enumerate(read_lines(path, access), 1):
            is_plain = line.startswith(("rmgr: ", "\t"))
            if not is_plain and LIKE_A_ROW.search(line) and is_output_line(line):
                raise bad_line(path, number, "decoded output must be in a file of its own")
    return found


def _kind_of(path: Path, access: Access) -> str:
    if SEGMENT_NAME.fullmatch(path.name):
        return "segment"
    if _OF_PG_WAL.fullmatch(path.name):
        return "spare"
    with opened(path, access) as stream:
        if is_binary_pgoutput(stream.read(START_BYTES)):
            return "binary"
    kind = "empty"
    for line in itertools.islice(read_lines(path, access), _LINES_TO_RECOGNISE):
        if LIKE_A_RECORD.match(line) or is_walinspect_header(line):
            return "wal"
        if re.match(r'\s*({\s*"format":\s*\d+,\s*)?"parents":', line):
            return "catalog"
        if re.match(r'\s*({\s*"format":\s*\d+,\s*)?"tables":', line):
            return "contents"
        if is_output_line(line):
            return "output"
        if is_log_line(line):
            return "log"
        if LIKE_A_ROW.search(line):
            return "output"  # Its reader says what is wrong with it.
        kind = "unknown" if line.strip() else kind
    return kind


def _first_time(path: Path) -> str:
    start = "".join(itertools.islice(read_lines(path, IN_PIECES), 20))
    return "".join(re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.\d]*", start)[:1])


def text_records(evidence: Evidence, texts: Sequence[Path], access: Access) -> Iterator[Record]:
    """Those of pg_waldump's or pg_walinspect's files, which may be the parts of one stretch."""
    firsts, last = [(next(read_wal(path, access), None), path) for path in texts], None
    for first, path in sorted(firsts, key=lambda pair: pair[0].lsn if pair[0] else 0):
        if first is None:
            raise bad_line(path, 1, "this file holds no WAL record")
        if last and first.prev != last.lsn:
            raise bad_line(path, first.line, describe_gap(last.lsn, first))
        for last in read_records(path, read_wal(path, access), _decoded_rmgrs(evidence)):
            yield last


def _decoded_rmgrs(evidence: Evidence) -> list[str] | None:
    if install := evidence.request.install:
        return decoded_rmgrs(install)
    return evidence.manifest.decoded_rmgrs if evidence.manifest else None


def _read_wal(evidence: Evidence, texts: Sequence[Path], segments: Sequence[Path]) -> int | None:
    """Returns the major release, if the WAL tells."""
    request, records = evidence.request, list(text_records(evidence, texts, WHOLE))
    major = _read_segments(evidence, segments, _decoded_rmgrs(evidence)) if segments else None
    raw = {(record.lsn, record.xid) for record in evidence.records} if records else None
    if raw and (other := next((r for r in records if (r.lsn, r.xid) not in raw), None)):
        raise bad_line(other.path, other.line, f"{segments[0].parent} does not have this record")
    evidence.records = records or evidence.records
    if request.end_lsn is not None and evidence.records:
        if request.end_lsn <= evidence.records[0].lsn:
            raise BadInputError("--end-lsn lies before the first WAL record")
        evidence.records = [r for r in evidence.records if r.lsn < request.end_lsn]
    if not evidence.records:
        raise BadInputError(f"{request.name}: no WAL; give pg_waldump's output or a pg_wal folder")
    return major


def _read_segments(evidence: Evidence, paths: Sequence[Path], decoded: list[str] | None) -> int:
    segments = sorted(filter(None, map(read_segment_header, paths)))
    if not segments:
        raise BadInputError(f"{paths[0].parent}: no segment holds any WAL")
    for before, segment in itertools.pairwise(segments):
        if segment.system != before.system or segment.path.parent != before.path.parent:
            raise BadInputError(f"{before.path} and {segment.path} are from different runs")
        if segment.start != before.start + before.size:
            missing = format_lsn(before.start + before.size)
            raise BadInputError(
                f"{segment.path}: a gap in the WAL, or a new timeline, at {missing}"
            )
    first, last = segments[0], segments[-1]
    install = evidence.request.install or _install_for(first)
    waldump = install.program("pg_waldump")
    with scratch.folder("pgtla-wal-") as folder, (folder / "wal.txt").open("w") as text:
        command = [waldump, first.path.absolute(), last.path.absolute()]
        environment = {"LC_ALL": "C", "TZ": "UTC", "LD_LIBRARY_PATH": str(install.libdir)}
        with processes.started(command, stdout=text, stderr=text, env=environment) as process:
            process.wait(evidence.request.timeout)
        evidence.records += read_records(first.path.parent, read_wal(Path(text.name)), decoded)
    if not evidence.records or evidence.records[-1].lsn < last.start - last.size:
        raise BadInputError(f"{first.path.parent}: pg_waldump cannot read this WAL to its end")
    evidence.catalog = Catalog(parents={}, origins={}, changes=None)
    raws = read_raw(segments, [record.lsn for record in evidence.records], install.major)
    for raw, record in zip(raws, evidence.records, strict=True):
        evidence.catalog.note(raw, record)
    return install.major


def _install_for(segment: Segment) -> Install:
    if major := major_with_page_magic(segment.magic):
        return find_install(str(major))
    raise BadInputError(
        f"{segment.path}: no release that pgtla can install has the page magic "
        f"{segment.magic:04X}; name the install that wrote this WAL with --pg"
    )


def _release(evidence: Evidence, major: int | None) -> Release:
    request = evidence.request
    logged = evidence.log.version if evidence.log else None
    manifest, install = evidence.manifest, request.install
    named = manifest.server_version if manifest else install and install.version
    if logged and named and logged.text != named:
        other = "the capture" if manifest else "--pg"
        cause = f"this log is of {logged.text}, and {other} of {named}: they are different runs"
        raise bad_line(logged.path, logged.line, cause)
    if request.release:
        return find_release(request.release, request.name)
    if manifest:
        return find_release(manifest.server_version, request.name, manifest.catalog_version)
    if install:
        return find_release(install.version, "--pg", install.catalog_version())
    if logged:
        return find_release(logged.text, f"{logged.path}:{logged.line}")
    lines = (line for each in (evidence.log.passes if evidence.log else []) for line in each.lines)
    is_older = any(line.text.startswith("adding a new snapshot to") for line in lines)
    newest = min({record.wording for record in evidence.records} - {0}, default=None)
    fitting = [
        release
        for release in known_releases()
        if (release.major == major if major else release.major <= (newest or release.major))
        and not (is_older and release.has("distribute-invalidations"))
    ]
    guess = (fitting or known_releases())[-1]
    evidence.notes.append(f"the files name no release, so {guess} was assumed; see --release")
    return guess
