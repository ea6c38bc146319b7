"""TLAPS as an engine for `pgtla check`.

A proof that fails refutes nothing, so it is inconclusive. A twin is meant to fail, in the lemma
that its `fails_in` names, and is then "not proved".
"""

import time
from collections.abc import Mapping
from dataclasses import replace

from pgtla import files, processes, scratch
from pgtla.engines.interface import Allowance, Answer, Question, SpecError, Verdict
from pgtla.engines.tlaps import source, unsound
from pgtla.engines.tlaps.output import read_gaps, read_obligations
from pgtla.engines.tlaps.tool import TOOL
from pgtla.errors import BadInputError
from pgtla.tables import Table, validated

SHARES_RUNS = False

# No Isabelle. The provers' limits are in wall time, so they leave room for a busy machine.
_PROVERS = ["--method", "z3,zenon", "--stretch", "3", "--cleanfp", "--printallobs"]


class _Options(Table):
    fails_in: str | None = None


def identity() -> str:
    program = TOOL.require()
    return f"{TOOL.version(program)} {files.sha256(program)} {_PROVERS}"


def prepare() -> None:
    TOOL.require()


def objections(question: Question) -> list[str]:
    """Why the theorem could be false even if tlapm proved every obligation."""
    trusted = source.taken_on_trust(question.modules, question.config.constants)
    return [*trusted, *unsound.choices_in_reach(question.modules)]


def answer(question: Question, allowance: Allowance) -> Answer:
    fails_in = validated(_Options, dict(question.options), f"{question.origin}: options").fails_in
    config = question.config
    if config.overrides:
        raise BadInputError(f"{question.origin}: TLAPS takes no `override`")
    for module in question.modules:
        if line := module.unparsed_line:
            raise BadInputError(f"{module.path}: syntax error at or after line {line}")
    root = source.with_constants(question.modules[0], config.constants)
    for theorem in config.checked:
        source.lines_of(root, theorem)
    lines = source.lines_of(root, fails_in) if fails_in else (0, 0)
    texts = {f"{module.name}.tla": module.text for module in (root, *question.modules[1:])}
    if found := objections(question):
        return Answer(Verdict.INCONCLUSIVE, reason="; ".join(found), files=texts)

    program, start = TOOL.require(), time.monotonic()
    with scratch.folder("pgtla-tlaps-") as folder:
        files.write_texts(folder, texts)

        def tlapm(*arguments: str) -> processes.Finished:
            command = [str(program), *arguments, f"{root.name}.tla"]
            left = allowance.timeout and allowance.timeout - (time.monotonic() - start)
            return processes.run(command, cwd=folder, timeout=left, stop=allowance.stop)

        summary = tlapm("--summary")
        proving = tlapm("--toolbox", *map(str, lines), "--threads", str(allowance.cores), *_PROVERS)
    kept = {**texts, "summary.txt": summary.output, "output.txt": proving.output}
    judged = judge(question, summary, proving, kept)
    return replace(judged, tool=TOOL.version(program), seconds=time.monotonic() - start, files=kept)


def judge(
    question: Question,
    summary: processes.Finished,
    proving: processes.Finished,
    kept: Mapping[str, str],
) -> Answer:
    def inconclusive(reason: str) -> Answer:
        return Answer(Verdict.INCONCLUSIVE, reason=reason)

    if summary.timed_out or proving.timed_out:
        return inconclusive("tlapm timed out")
    gaps = read_gaps(summary.output, question.root)
    if gaps is None:
        message = summary.output.partition("tlapm ending abnormally")[0].strip()
        message = message or summary.output.strip()
        raise SpecError(f"tlapm rejects {question.modules[0].path}:\n{message}", kept)
    if gaps:
        return inconclusive(f"in {question.root}, {', and '.join(gaps)}")
    obligations = read_obligations(proving.output)
    details = {"obligations": obligations.count}
    if failed := obligations.failed_lines:
        if "fails_in" in question.options and obligations.proved_by:
            return Answer(Verdict.NOT_PROVED, details=details)
        where = ", ".join(map(str, failed))
        return inconclusive(f"the proof in {question.root} fails at line {where}")
    if proving.returncode != 0 or not obligations.all_proved:
        return inconclusive("tlapm ended without saying that it had proved every obligation")
    if any(prover.startswith("isabelle") for prover in obligations.proved_by.values()):
        return inconclusive(f"the proof in {question.root} needs Isabelle")
    for line, obligation in obligations.proved_by_smt:
        if objection := unsound.misread_in(obligation):
            return inconclusive(f"{question.root}.tla, line {line}: {objection}")
    return Answer(Verdict.HOLDS, reach="proved for all sizes", details=details)
