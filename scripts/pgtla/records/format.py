"""A claim's result as the text of a record, and back. docs/formats.md describes each key."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pgtla import files
from pgtla.check.cache import Outcome
from pgtla.check.plans import Plan
from pgtla.check.results import ClaimResult, Run
from pgtla.engines.interface import Answer, Question, Verdict
from pgtla.engines.tlaps.engine import objections
from pgtla.errors import BadInputError
from pgtla.tla.counterexamples import Counterexample
from pgtla.tla.modules import Module

FORMAT = 1

_TYPE_ANNOTATION = re.compile(r"@type(?:Alias)?:[^;]*;")


def _meaning(module: Module, engine: str) -> list[str]:
    """A module without its comments. Columns matter in TLA+, and Apalache reads types there."""
    lines = [line.rstrip() for line in module.code.split("\n") if line.strip()]
    return lines + _TYPE_ANNOTATION.findall(module.text) if engine == "apalache" else lines


def inputs_hash(question: Question) -> str:
    """Changes with anything of the project's that can change the answer."""
    modules = [(module.name, _meaning(module, question.engine)) for module in question.modules]
    return files.json_sha256(
        [question.engine, modules, question.config.text, question.witnesses, dict(question.options)]
    )


def to_text(result: ClaimResult, date: str) -> str:
    checks = []
    for check in result.checks:
        counterexample = check.answer.counterexample
        checks.append(
            {
                **_run_to_json(check),
                "twins": [_run_to_json(twin) for twin in check.twins],
                "counterexample": counterexample and counterexample.to_json(),
            }
        )
    content = {
        "format": FORMAT,
        "claim": result.claim.id,
        "engine": result.engine,
        "verdict": result.verdict,
        "date": date,
        "checks": checks,
    }
    return json.dumps({**content, "checksum": files.json_sha256(content)}, indent=1) + "\n"


def _run_to_json(run: Run) -> dict[str, Any]:
    answer = run.answer
    return {
        "name": run.name,
        "inputs": inputs_hash(run.question),
        "properties": run.question.config.checked,
        "bounds": run.bounds,
        "options": dict(run.question.options),
        "tool": answer.tool,
        "verdict": answer.verdict,
        "reach": answer.reach,
        "violated": answer.violated,
        "witnessed": answer.witnessed,
        "distinct_states": answer.distinct_states,
        "details": dict(answer.details),
        "seconds": round(answer.seconds, 1),
    }


def read(path: Path) -> dict[str, Any]:
    """A record's content, as pgtla wrote it."""
    remedy = "Restore it, or remove it and run `pgtla records --renew`."
    try:
        content = json.loads(files.read_text(path))
    except ValueError as error:
        raise BadInputError(f"{path}: not valid JSON: {error}. {remedy}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise BadInputError(f'{path}: this pgtla reads records that say `"format": {FORMAT}`')
    if content.pop("checksum", None) != files.json_sha256(content):
        raise BadInputError(f"{path}: the record has been edited. {remedy}")
    return content


def to_result(content: Mapping[str, Any], plan: Plan) -> ClaimResult | None:
    """The recorded answers to the plan's questions, or None if it asks something else."""
    runs = {run["inputs"]: run for check in content["checks"] for run in (*check["twins"], check)}
    for planned in plan.checks:
        # A search for any property that broke one of them answers a twin that names that one.
        for twin in planned.twins:
            all_properties = replace(twin.config, sections=planned.question.config.sections)
            run = runs.get(inputs_hash(replace(twin, config=all_properties)))
            if run and tuple(run["violated"]) == twin.config.checked:
                runs.setdefault(inputs_hash(twin), run)
    if any(inputs_hash(question) not in runs for question in plan.questions):
        return None
    if plan.engine == "tlaps" and any(map(objections, plan.questions)):
        return None  # The record is of a proof that pgtla has since learned to distrust.

    def outcome(question: Question) -> Outcome:
        answer = _answer(runs[inputs_hash(question)])
        if question.engine == "tlaps" and answer.verdict is Verdict.REFUTED:
            # Older records have this word for a twin whose proof failed.
            answer = replace(answer, verdict=Verdict.NOT_PROVED, violated=())
        return Outcome(answer)

    return ClaimResult.of(plan, outcome)


def _answer(run: Mapping[str, Any]) -> Answer:
    counterexample = run.get("counterexample")
    return Answer(
        Verdict(run["verdict"]),
        tool=run["tool"],
        reach=run["reach"],
        violated=tuple(run["violated"]),
        counterexample=Counterexample.from_json(counterexample) if counterexample else None,
        witnessed=tuple(run["witnessed"]),
        distinct_states=run["distinct_states"],
        seconds=run["seconds"],
        details=run["details"],
    )
