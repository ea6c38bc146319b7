"""The runs that answer a question: one, or three for an induction, and the witnesses."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pgtla.engines.interface import Question
from pgtla.errors import BadInputError
from pgtla.tables import Table, validated
from pgtla.tla.configs import Config

MODULE = "PgtlaRoot"


class ApalacheOptions(Table):
    steps: Annotated[int, Field(ge=0)] | None = None
    inductive: str | None = None
    any_state: str = "AnyState"
    fails_in: Literal["initial", "step", "implication"] | None = None

    @model_validator(mode="after")
    def _has_one_purpose(self) -> Self:
        if (self.steps is None) == (self.inductive is None):
            raise ValueError("give either `steps` or `inductive`")
        if self.fails_in and not self.inductive:
            raise ValueError("`fails_in` goes with `inductive`")
        return self


@dataclass(frozen=True)
class Part:
    name: str
    config: Config
    steps: int
    failure: str = ""  # What a counterexample means, if not that the properties are violated.
    only_last: bool = False  # Whether the states before the last are known to be right.
    witness: str = ""  # The state predicate that the run looks for, as a counterexample.


@dataclass(frozen=True)
class Parts:
    root_text: str  # Of MODULE, which extends the question's root.
    parts: tuple[Part, ...]
    reach: str


def split(question: Question) -> Parts:
    options = validated(ApalacheOptions, dict(question.options), f"{question.origin}: options")
    for keyword in ("PROPERTY", "CONSTRAINT", "ACTION_CONSTRAINT"):
        if question.config.names(keyword):
            raise BadInputError(f"{question.origin}: a config for Apalache cannot have {keyword}")
    # As definitions, numbers can be the sizes of Gen, which has no use for a constant.
    numbers = {n: value for n, value in question.config.constants.items() if type(value) is int}
    definitions = [f"Pgtla{name} == {value}" for name, value in numbers.items()]
    config = question.config.assigned({}, {name: f"Pgtla{name}" for name in numbers})
    config = config.with_section("CHECK_DEADLOCK", ["FALSE"])
    if options.steps is not None:
        parts = [Part("bounded", config, options.steps)]
        reach = f"bounded to {options.steps} steps"
    else:
        if not config.names("INIT"):
            raise BadInputError(f"{question.origin}: an induction needs INIT and NEXT")
        definitions.append(f"PgtlaStart == {options.any_state} /\\ {options.inductive}")
        parts = _induction(config, str(options.inductive))
        parts = [part for part in parts if options.fails_in in (None, part.name)]
        reach = "inductive for these sizes"
    for witness in question.witnesses:
        definitions.append(f"PgtlaNever{witness} == ~{witness}")
        search = config.with_section("INVARIANT", [f"PgtlaNever{witness}"])
        if options.inductive:
            search = search.with_section("INIT", ["PgtlaStart"])
        parts.append(Part(f"witness-{witness}", search, options.steps or 0, witness=witness))
    lines = [f"---- MODULE {MODULE} ----", f"EXTENDS {question.root}", *definitions, "====", ""]
    return Parts("\n".join(lines), tuple(parts), reach)


def _induction(config: Config, inductive: str) -> list[Part]:
    itself = config.with_section("INVARIANT", [inductive])
    start = ["PgtlaStart"]
    implied = " and ".join(config.checked)
    return [
        Part("initial", itself, 0, f"an initial state does not satisfy {inductive}"),
        Part(
            "step",
            itself.with_section("INIT", start),
            1,
            f"a step does not keep {inductive}",
            only_last=True,
        ),
        Part(
            "implication",
            config.with_section("INIT", start),
            0,
            f"{inductive} does not imply {implied}",
        ),
    ]
