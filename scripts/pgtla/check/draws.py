"""What a simulation of a claim runs: its models at large bounds, with features drawn at random."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random

from pgtla.check.plans import changed_by_user, plan_claims, same_kind
from pgtla.claims.conditions import Atom, Condition
from pgtla.claims.features import (
    Feature,
    FeaturesFile,
    Simulation,
    extended_names,
    features_for,
)
from pgtla.claims.schema import Claim
from pgtla.engines.interface import Question
from pgtla.errors import BadInputError, nearest
from pgtla.paths import library_folders
from pgtla.tla.configs import read_config
from pgtla.tla.library import Library
from pgtla.tla.modules import root_and_extended
from pgtla.tla.scopes import Model
from pgtla.tla.settings import allowed_words, settings_of, with_defaults
from pgtla.tla.temporal import needs_cycles
from pgtla.tla.values import Value

_LEAST_DENSITY = 0.75  # In each batch, the chance of a feature is drawn from this to 1.


@dataclass(frozen=True)
class Switch:
    """A feature or a repair that a batch has on."""

    conditions: tuple[Condition, ...]
    values: Mapping[str, Value] = field(default_factory=dict)
    is_repair: bool = False


@dataclass(frozen=True)
class Subject:
    """A model of a claim, at the bounds of one simulation."""

    claim: Claim
    question: Question
    file: FeaturesFile
    simulation: Simulation
    settings: Mapping[str, str]  # those of --set, which no draw changes
    kept: Mapping[str, Value] = field(default_factory=dict)  # nor those that the claim `keeps`

    @property
    def has_own_bounds(self) -> bool:
        """Whether no features file covers it."""
        return self.file.file == self.claim.file

    @property
    def excluded(self) -> set[str]:
        checked = set(self.question.config.checked)
        breaking = {feature.name for feature in self.file.feature if checked & {*feature.breaks}}
        return {*self.claim.without, *breaking}

    @property
    def own_repairs(self) -> list[Condition]:
        """Those of the known fault that the claim is about."""
        return self.usable([f.repair for f in self.file.fault if self.claim.id in f.claims])

    def usable(self, conditions: Sequence[Condition]) -> list[Condition]:
        """Those that speak only of the model's own settings, in words that its ASSUMEs allow."""
        constants, modules = self.question.config.constants, extended_names(self.question.modules)
        return [
            each
            for each in conditions
            if each.applies(constants, modules) and all(map(self._is_known, each.atoms))
        ]

    def _is_known(self, atom: Atom) -> bool:
        words = self._words.get(atom.name) if isinstance(atom.value, str) else None
        return not words or atom.value in words

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        return allowed_words(self.question.modules)

    def draw(self, random: Random) -> "Draw":
        faults = (fault for fault in self.file.fault if self.claim.id not in fault.claims)
        repairs = [Switch((r,), is_repair=True) for r in self.usable([f.repair for f in faults])]
        draw = Draw(self, _one_of_each(self.simulation.draw, random), tuple(repairs))
        density = random.uniform(_LEAST_DENSITY, 1)
        switches = [
            self._switch(feature, random, density)
            for feature in random.sample(self.file.feature, len(self.file.feature))
            if random.random() < density * feature.chance
            and feature.name not in self.excluded
            and self.usable(feature.on)
        ]
        if (whole := draw.adding(*switches)).is_allowed:
            return whole
        for switch in switches:
            draw = more if (more := draw.adding(switch)).is_allowed else draw
        return draw

    def _switch(self, feature: Feature, random: Random, density: float) -> Switch:
        usable = self.usable(feature.on)
        conditions = [each for each in usable if random.random() < density] or [
            random.choice(usable)
        ]
        return Switch(tuple(conditions), _one_of_each(feature.draw, random))


def _one_of_each(choices: Mapping[str, Sequence[Value]], random: Random) -> dict[str, Value]:
    return {name: random.choice(values) for name, values in choices.items()}


@dataclass(frozen=True)
class Draw:
    """The settings of one batch."""

    subject: Subject
    bounds: Mapping[str, Value] = field(default_factory=dict)
    switches: tuple[Switch, ...] = ()

    def adding(self, *switches: Switch) -> "Draw":
        return replace(self, switches=(*self.switches, *switches))

    def without(self, switch: Switch) -> "Draw":
        return replace(self, switches=tuple(each for each in self.switches if each is not switch))

    @property
    def is_allowed(self) -> bool:
        """Turning one feature on can turn on another, which the claim may exclude."""
        excluded = self.subject.excluded
        return not excluded or excluded.isdisjoint(self._features_in(self._drawn))

    @property
    def question(self) -> Question:
        drawn = self._drawn
        return replace(drawn, config=changed_by_user(drawn.config, self.subject.settings, "tlc"))

    @property
    def features(self) -> list[str]:
        return self._features_in(self.question)

    @property
    def repairs(self) -> list[str]:
        """Those that are on, though the claim's own check has them off."""
        modules = extended_names(self.subject.question.modules)
        own, now = self.subject.question.config.constants, self.question.config.constants
        repairs = (s.conditions[0] for s in self.switches if s.is_repair)
        return [r.text for r in repairs if r.is_true(now, modules) and not r.is_true(own, modules)]

    def _features_in(self, question: Question) -> list[str]:
        return self.subject.file.features_on(question.config, question.modules)

    @property
    def _drawn(self) -> Question:
        subject, question = self.subject, self.subject.question
        large = _with(question.config.constants, self.bounds)
        defaults = {name: each.default for name, each in settings_of(question.modules).items()}
        constants = dict(large)
        for condition in [*subject.own_repairs, *(c for f in subject.file.feature for c in f.on)]:
            constants |= condition.atoms[0].made(False, constants, defaults)
        for switch in self.switches:
            constants = _with(constants, switch.values)
            for atom in (atom for condition in switch.conditions for atom in condition.atoms):
                constants |= atom.made(True, constants, large)
        return replace(
            question, config=question.config.assigned(_with(constants, subject.kept), {})
        )


def _with(constants: Mapping[str, Value], values: Mapping[str, Value]) -> dict[str, Value]:
    """A feature serves several models, so it may name a setting that this one lacks."""
    return {name: same_kind(values.get(name, old), old) for name, old in constants.items()}


def subjects_of(claim: Claim, settings: Mapping[str, str]) -> list[Subject]:
    """The simulations that features files give the claim, or else its checks at their largest.

    A finite behaviour refutes no liveness property, so those are left out.
    """
    checks = [check for plan in plan_claims([claim], deep=True) for check in plan.checks]
    questions = [q for check in checks if (q := _safety_of(check.question)).config.checked]
    subjects = [
        subject
        for question in questions
        for subject in _covered(claim, question, settings)
        if Draw(subject).is_allowed
    ]
    if not subjects:
        own = FeaturesFile(simulation=[Simulation(model=[])], file=claim.file)
        subjects = [Subject(claim, q, own, own.simulation[0], settings) for q in questions]
    distinct = {
        (s.question.root, id(s.simulation), Draw(s).question.config.text): s for s in subjects
    }
    return list(distinct.values())


def _safety_of(question: Question) -> Question:
    config = question.config
    if config.names("PROPERTY"):
        model = Model(question.modules, config)
        safety = [name for name in config.names("PROPERTY") if not needs_cycles(model, name)]
        config = config.with_section("PROPERTY", safety)
    return replace(question, config=config, witnesses=())


def _covered(claim: Claim, question: Question, settings: Mapping[str, str]) -> Iterator[Subject]:
    if (file := features_for(claim, question.modules)) is None:
        return
    for name in claim.without:
        if name not in file.names:
            raise BadInputError(
                f"{claim.file}: claim {claim.id}: {file.file.name} has no feature '{name}'."
                + nearest(name, file.names)
            )
    own = question.config.constants
    for name in {*claim.keeps} - own.keys():
        raise BadInputError(
            f"{claim.file}: claim {claim.id}: {question.root} has no setting {name}."
            + nearest(name, own)
        )
    kept = {name: own[name] for name in claim.keeps}
    for simulation in file.simulations_of(question.modules):
        moved = _moved(question, file, simulation)
        if moved is None:
            continue
        constants = moved.config.constants
        for name in (simulation.set | simulation.draw).keys() - constants.keys():
            raise BadInputError(
                f"{file.file}: {moved.root} has no setting {name}.{nearest(name, constants)}"
            )
        config = moved.config.assigned(_with(constants, simulation.set), {})
        yield Subject(claim, replace(moved, config=config), file, simulation, settings, kept)


def _moved(question: Question, file: FeaturesFile, simulation: Simulation) -> Question | None:
    """The question, asked of a simulation's own config. None if that lacks what it names."""
    if simulation.config is None:
        return question
    origin = file.file.parent / simulation.config
    root, config = read_config(origin)
    modules = Library(library_folders("proofs")).closure(root, origin)
    old = question.config
    overrides = {
        name: new for name, new in old.overrides.items() if name not in simulation.needless
    }
    defined = {name for module in root_and_extended(modules) for name in module.definitions}
    if not {*old.checked} <= {*config.checked} or not {*overrides.values()} <= defined:
        return None
    settings = settings_of(modules)
    kept = {name: value for name, value in old.constants.items() if name in settings}
    config = config.assigned(kept | dict(config.constants), overrides)
    config = with_defaults(config, modules).checking_only(old.checked)
    return replace(question, modules=modules, config=config, origin=origin)
