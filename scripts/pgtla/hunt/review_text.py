"""A report as plain text: the whole review, and a reply for the list that has its gist."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from pgtla.areas import server_areas
from pgtla.hunt.comparison import Origin
from pgtla.hunt.interface import Fault
from pgtla.hunt.known_faults import State
from pgtla.hunt.own_scenarios import Compared, Outcome
from pgtla.hunt.report import Known, Report, Shown
from pgtla.hunt.review_result import Tally, Verdict
from pgtla.mail import WIDTH, wrapped
from pgtla.patches.evidence import ADVICE

Paragraphs = Iterator[list[str]]
Numbered = list[tuple[int, str, Shown]]  # as `Report.numbered` gives them

_TITLES = {
    Origin.INTRODUCED: "Introduced: the base gets these scenarios right",
    Origin.UNREPEATED: "Seen once, and not when run again",
    Origin.UNLIKE_BASE: "The base fails these too, but in another way",
    Origin.FIXED: "Fixed: the base fails these, and the patched server does not",
    Origin.ALREADY_THERE: "Already there: the base fails these too",
}
_LEADS = {  # in the reply
    Origin.INTRODUCED: "This goes wrong with the patch, and not without it:",
    Origin.FIXED: "This goes wrong without the patch, and not with it:",
}
_STATES = {
    State.BROUGHT_BACK: "brought back",
    State.FIXED: "fixed",
    State.STILL_THERE: "still there",
    State.UNSETTLED: "unsettled",
    State.ABSENT: "in neither server",
    State.NOT_RUN: "not run",
}
_OUTCOMES: dict[Outcome, str] = {
    "valid": "is right",
    "nonconforming": "is right, by another mechanism than stock's",
    "violation": "goes wrong",
    "no verdict": "could not be judged",
}
_MOST_DIFFERENCE = 40  # lines
_MOST_IN_REPLY = 3  # findings of one origin, problems, or functions
_ADVICE = re.compile(rf"; raise --\w+|{ADVICE}")
_FOLDERS = re.compile(r"""(?<![\w./-])(?:~|\.\.?)?/(?:[^\s/"']+/)+|"/[^"\n]*/""")


def fault_lines(fault: Fault, indent: int = 0) -> list[str]:
    margin = " " * indent
    return [
        *wrapped(fault.place, f"{margin}where:    "),
        *wrapped(fault.expected, f"{margin}expected: "),
        *wrapped(fault.actual, f"{margin}actual:   "),
    ]


def review_text(report: Report) -> str:
    return _joined(_review(report))


def reply_text(report: Report) -> str:
    """It names no folder of this machine, and even a row's longest value fits the width."""
    lines = _joined(_reply(report)).splitlines()
    pieces = (textwrap.wrap(n, WIDTH, subsequent_indent="    ") or [""] for n in lines)
    return "".join(f"{piece}\n" for line in pieces for piece in line)


def _joined(paragraphs: Paragraphs) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _review(report: Report) -> Paragraphs:
    subject, coverage = report.subject, report.coverage
    yield wrapped(f"Review of {_subject(report)}")
    yield wrapped(subject.remarks)
    yield wrapped(_verdict(report))
    yield from (wrapped(problem, "Open: ") for problem in report.problems)
    for origin, title in _TITLES.items():
        groups = _alike(report, origin)
        yield [title] * bool(groups)
        yield from (_finding(alike[0][0], fault, alike) for fault, alike in groups.items())
    for file, compared in report.differences():
        yield wrapped(_own_scenario(compared, file))
        yield _difference(compared)
    if report.known:
        yield [f"Known faults, run first on both servers ({report.known_seconds:.0f} s)"]
        yield from (_known(report.known, state) for state in _STATES)
    yield coverage.lines() if coverage else ["Coverage: not measured, as that needs --source."]
    yield subject.notes
    yield ["What ran, with the number of schedules that had each feature"]
    yield from (_features(area, tally) for area, tally in report.areas.items())
    where = f" (of shard {report.shards[0]})" * bool(report.shards[1:])
    yield [
        f"The base{where} is installed in",
        f"  {subject.base.prefix}",
        "and the patched server in",
        f"  {subject.patched.prefix}",
    ]


def _reply(report: Report) -> Paragraphs:
    yield ["Hi,"]
    yield wrapped(f"{_what_ran(report)} {report.subject.remarks}")
    if not report.numbered(Origin.INTRODUCED):
        is_open = report.verdict is Verdict.INCONCLUSIVE
        yield wrapped(
            "I can't say whether the patch breaks anything, for the reasons below."
            if is_open
            else "I found nothing that the patch breaks. That is a test, and not a proof."
        )
    for origin, lead in _LEADS.items():
        groups = list(_alike(report, origin).items())
        yield [lead] * bool(groups)
        for number, (fault, alike) in enumerate(groups[:_MOST_IN_REPLY], 1):
            public = Fault(*(_public(report, text) for text in vars(fault).values()))
            yield _finding(number, public, alike[:1])
        if more := [alike[0][1] for _, alike in groups[_MOST_IN_REPLY:]]:
            yield wrapped(f"There are other symptoms in {_listed(more)}.")
    yield wrapped(" ".join(_not_the_patchs(report)))
    yield from (wrapped(_own_scenario(each, file)) for file, each in report.differences())
    yield wrapped(" ".join(_what_did_not_run(report)))
    if report.verdict is Verdict.INCONCLUSIVE:
        problems = [_public(report, _ADVICE.sub("", problem)) for problem in report.problems]
        yield ["Left open:", *(n for text in _first(problems) for n in wrapped(text, "- "))]


def _subject(report: Report) -> str:
    subject = report.subject
    if subject.patched.commit:  # The range names the base's commit.
        return f"{subject.patch} on PostgreSQL {subject.base.version}"
    if subject.patch:
        return f"{subject.patch} on {subject.base.name}"
    return f"{subject.patched.name} against {subject.base.name}"


def _settings(report: Report) -> str:
    if report.shard_count == 1:
        return f"seed {report.seed}"
    if report.is_merged:
        return f"seed {report.seed}, {len(report.shards)} of {report.shard_count} shards"
    return f"seed {report.seed}, shard {report.shards[0]}/{report.shard_count}"


def _tests(report: Report) -> str:
    """A fault among the known ones can end a review before any schedule is drawn."""
    tried = sum(each.state is not State.NOT_RUN for each in report.known)
    known = [f"the scenarios of {_count(tried, 'known fault')}"] * bool(tried)
    drawn = [_count(report.schedules, "schedule")] * bool(report.schedules or not tried)
    return _listed(known + drawn)


def _verdict(report: Report) -> str:
    ran = f"{_tests(report)} ({report.known_seconds + report.seconds:.0f} s, {_settings(report)})"
    if report.verdict is Verdict.CLEAN:
        return f"Verdict: clean. No fault was introduced in {ran}. That is a test, and not a proof."
    return f"Verdict: {report.verdict}, after {ran}."


def _alike(report: Report, origin: Origin) -> dict[Fault, Numbered]:
    """Several scenarios can show the very same fault."""
    groups: dict[Fault, Numbered] = {}
    for number, file, finding in report.numbered(origin):
        groups.setdefault(finding.fault, []).append((number, file, finding))
    return groups


def _finding(number: int, fault: Fault, alike: Numbered) -> list[str]:
    files = (file + " (not fully shrunk)" * (not each.is_smallest) for _, file, each in alike)
    return [
        *wrapped(f"{fault.kind[0].upper()}{fault.kind[1:]}.", f"{number:2}. "),
        *fault_lines(fault, 4),
        *wrapped(", ".join(each.claim for *_, each in alike if each.claim), "    known as: "),
        *wrapped(", ".join(files), "    scenario: "),
    ]


def _own_scenario(compared: Compared, file: str | None) -> str:
    before, after = _OUTCOMES[compared.base], _OUTCOMES[compared.patched]
    outcome = f"the base {before}, and the patched server {after}"
    if before == after:
        outcome = f"each server {before}"
    outputs = f"differ, as {file} shows" if file else "are the same, but for LSNs and xids"
    if compared.difference is None:
        outputs = "were not compared"
    return f"In the scenario {compared.name}, {outcome}. Their outputs {outputs}."


def _difference(compared: Compared) -> list[str]:
    lines = list(compared.difference or ())[2:]
    shown = [n if len(n) < WIDTH - 1 else n[: WIDTH - 5] + "..." for n in lines[:_MOST_DIFFERENCE]]
    rest = len(lines) - len(shown)
    return [f"  {line}" for line in shown] + [f"  (and {_count(rest, 'more line')})"] * bool(rest)


def _known(known: Iterable[Known], state: State) -> list[str]:
    """Those that have the same reason are listed together."""
    by_reason: dict[str, list[str]] = {}
    for each in known:
        if each.state is state:
            by_reason.setdefault(each.reason, []).append(each.claim)
    lines = [f"  {_STATES[state].capitalize()}:"] * bool(by_reason)
    for reason, claims in by_reason.items():
        lines += wrapped(", ".join(claims) + f" ({reason})" * bool(reason), "    ", 6)
    return lines


def _features(area: str, tally: Tally) -> list[str]:
    if tally.is_skipped:
        return wrapped(f"skipped, as {tally.problem}", f"  {area}: ", 4)
    masked = f", of which the base fails {tally.masked:,} too" * bool(tally.masked)
    features = "; ".join(f"{name} {count:,}" for name, count in tally.features.most_common())
    lines = [f"  {area}: {_count(tally.schedules, 'schedule')}{masked}", *wrapped(features, "    ")]
    if tally.bred:
        lines += wrapped(f"variations of those that came near the patch {tally.bred:,}", "    ")
    for reason, count in tally.not_run.most_common():
        lines += wrapped(f"{count:,} more not run, as {reason}", "    ", 6)
    return lines


def _what_ran(report: Report) -> str:
    counts = [f"{area} {t.schedules:,}" for area, t in report.areas.items() if t.schedules]
    by_area = f" ({', '.join(counts)})" * bool(counts)
    return (
        f"I tested {_subject(report)} with pgtla ({report.subject.pgtla}, {_settings(report)}), "
        f"which runs schedules drawn from TLA+ specs on real servers. I ran {_tests(report)}"
        f"{by_area}."
    )


def _not_the_patchs(report: Report) -> Iterator[str]:
    if still := [each.claim for each in report.known if each.state is State.STILL_THERE]:
        yield f"Known faults that occur with and without the patch: {_listed(_first(still))}."
    if masked := sum(tally.masked for tally in report.areas.values()):
        yield (
            f"The base fails {masked:,} of the schedules as well, which could hide a fault of the "
            "patch in those."
        )


def _what_did_not_run(report: Report) -> Iterator[str]:
    if (coverage := report.coverage) is None:
        yield "I did not measure whether the changed code ran."
    else:
        besides = ", not counting declarations and what is not the server's C code"
        patched, base = coverage.patched, coverage.base
        changed = _count(patched.changed_lines, "changed line")
        yield f"{patched.ran} of {changed} ran{besides * bool(coverage.uncountable)}."
        if names := list(dict.fromkeys(each.name or each.file for each, _ in patched.not_run)):
            yield f"The rest is in {_listed(_first(names))}."
        if base.not_run:
            removed = _count(base.changed_lines, "removed or replaced line")
            yield f"{base.ran} of {removed} ran on the base."
    if idle := [name for name in server_areas() if not report.areas.get(name, Tally()).schedules]:
        yield f"I ran no random schedules for {_listed(idle, 'or')}."
    if untried := sum(each.state is State.NOT_RUN for each in report.known):
        yield f"{_count(untried, 'known fault')} could not be tried."


def _public(report: Report, text: str) -> str:
    """Of a path, only the file's name stays."""
    for server in (report.subject.base, report.subject.patched):
        text = text.replace(server.prefix, "/prefix")  # It may have blanks.
    text = " ".join(_FOLDERS.sub(lambda path: '"' * path[0].startswith('"'), text).split())
    return text if len(text) < 4 * WIDTH else text[: 4 * WIDTH] + "..."


def _first(items: list[str]) -> list[str]:
    rest = len(items) - _MOST_IN_REPLY
    return [*items[:_MOST_IN_REPLY], f"{rest} more"] if rest > 1 else items


def _listed(items: Iterable[str], word: str = "and") -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} {word} {last}" if most else last


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
