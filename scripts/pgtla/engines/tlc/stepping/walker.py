"""Running Simulation.java."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgtla.engines.interface import Allowance, Answer, Question, SpecError, Verdict
from pgtla.engines.tlc import failures, guards
from pgtla.engines.tlc.messages import Code
from pgtla.engines.tlc.stepping.thread_jvm import ThreadJvm
from pgtla.engines.tlc.verdicts import read_answer
from pgtla.errors import NoVerdictError
from pgtla.files import json_sha256

_CHOICES = "choices.txt"
_SHRINKING_SECONDS = 600
_EVALUATIONS_PER_WORD = 1_000  # of the modules, so that a batch outlasts their parsing

# The JVM's second compiler doubles the speed, but takes most of a minute to do so.
_LONG_SECONDS = 200
_QUICK_COMPILER = ("-XX:TieredStopAtLevel=1",)
_BOTH_COMPILERS = ("-XX:MaxInlineLevel=5", "-XX:FreqInlineSize=70", "-XX:InlineSmallCode=500")


class FalseAssumptionError(SpecError):
    """An ASSUME rules the settings out."""


@dataclass(frozen=True)
class Walks:
    """What one run of the walker did."""

    behaviours: int
    steps: int
    unshrunk_steps: int
    fails: str  # the property that the shrunk walk violates; empty if none failed
    choices: str  # those that make that walk
    failure: Answer | None  # TLC's own account of it
    printed: Sequence[str]


class Walker(ThreadJvm):
    def __init__(self, memory_share: float, stop: threading.Event, seconds: float = 0) -> None:
        """`seconds` is how long it may have to work."""
        compilers = _BOTH_COMPILERS if seconds >= _LONG_SECONDS else _QUICK_COMPILER
        super().__init__(memory_share, stop, ["-Xms200m", "-Xmn96m", *compilers])

    def search(self, question: Question, steps: int, seed: int, seconds: float) -> Walks:
        """A fixed amount of work that the seed decides, or what of it fits into the seconds."""
        size = sum(len(module.code.split()) for module in question.modules)
        numbers = (seed, size * _EVALUATIONS_PER_WORD, round(seconds * 1000))
        return self._run(question, steps, ["search", *map(str, numbers)], "", seconds)

    def repeat(self, question: Question, steps: int, choices: str) -> Walks:
        """Make the choices of a failure again, under other settings."""
        return self._run(question, steps, ["repeat", _CHOICES], choices)

    def sketch(self, question: Question, steps: int, choices: str) -> Walks:
        """As `repeat`, but far quicker, since TLC need not confirm the failure."""
        return self._run(question, steps, ["sketch", _CHOICES], choices)

    def compare(self, question: Question, steps: int, seed: int) -> list[str]:
        """For each of a few walks, in how many states pgtla's evaluator and TLC agree."""
        return _told(self._run(question, steps, ["compare", str(seed)]).printed, "@compared ")

    def _run(
        self,
        question: Question,
        steps: int,
        task: Sequence[str],
        choices: str = "",
        seconds: float = 0,
    ) -> Walks:
        if chance := guards.randomness(question):
            raise NoVerdictError(chance)
        config = question.config
        for keyword in ("VIEW", "SYMMETRY", "ALIAS"):
            config = config.with_section(keyword, ())
        texts = {f"{module.name}.tla": module.text for module in question.modules}
        fixed = replace(config, constants={}).with_section("INVARIANT", ())
        key = json_sha256([texts, sorted(config.constants), fixed.text])
        texts[f"{question.root}.cfg"] = config.text
        run = self._jvm.call(
            ["Simulation", question.root, key, str(steps), *task],
            {**texts, _CHOICES: choices},
            Allowance(timeout=seconds + _SHRINKING_SECONDS, stop=self._stop),
        )
        if run is None:
            raise NoVerdictError("a simulation needs pgtla's own TLC; unset TLA2TOOLS_JAR")
        files = {**texts, "output.txt": run.output}
        if run.texts(Code.ASSUMPTION_FALSE):
            raise FalseAssumptionError(failures.describe(run, question), files)
        answer = (
            None
            if run.texts(Code.FINISHED) and not run.errors
            else read_answer(run, question, files)
        )
        if answer and answer.verdict is not Verdict.REFUTED:
            raise NoVerdictError(answer.reason)
        # Where TLC has taken over, its count comes last.
        behaviours, walked, unshrunk = ["0 0 0", *_told(run.printed, "@walked ")][-1].split()
        fails, made = ("\n".join(_told(run.printed, word)) for word in ("@fails ", "@choices "))
        return Walks(int(behaviours), int(walked), int(unshrunk), fails, made, answer, run.printed)


def _told(lines: Sequence[str], prefix: str) -> list[str]:
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]
