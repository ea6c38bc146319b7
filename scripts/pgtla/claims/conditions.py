"""Conditions on a model's settings, which can be asked of a config or made true in one."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pgtla.tla.values import Value, parse_value

_FORMS = {
    "extends": r"extends (?P<name>\w+)",
    "not": r"not (?P<name>\w+)",
    "in": r'(?P<value>"[^"]*"|TRUE|FALSE) in (?P<name>\w+)',
    "not in": r'(?P<value>"[^"]*") not in (?P<name>\w+)',
    ">=": r"(?P<name>\w+) >= (?P<value>\d+)",
    "<=": r"(?P<name>\w+) <= (?P<value>\d+)",
    "=": r'(?P<name>\w+) = (?P<value>\d+|"[^"]*")',
    "": r"(?P<name>\w+)",
}
_AND = re.compile(r' and (?=(?:[^"]*"[^"]*")*[^"]*$)')  # Not within quotes.


@dataclass(frozen=True)
class Atom:
    form: str
    name: str  # of a setting, or for `extends` of a module
    value: Value = None

    def applies(self, constants: Mapping[str, Value], modules: Collection[str]) -> bool:
        return self.name in (modules if self.form == "extends" else constants)

    def is_true(self, constants: Mapping[str, Value], modules: Collection[str]) -> bool:
        if not self.applies(constants, modules):
            return False
        return self.form == "extends" or self._accepts(constants[self.name])

    def _accepts(self, value: Value) -> bool:
        if self.form in ("in", "not in"):
            return isinstance(value, frozenset) and (self.value in value) == (self.form == "in")
        if self.form in (">=", "<="):
            size = len(value) if isinstance(value, frozenset) else value
            if type(size) is not int:
                return False
            return bool(size >= self.value if self.form == ">=" else size <= self.value)
        return bool(value == self.value) if self.form == "=" else bool(value) == (self.form == "")

    def made(
        self, truth: bool, constants: Mapping[str, Value], preferred: Mapping[str, Value]
    ) -> dict[str, Value]:
        """The change, if any, that gives it this truth: to the preferred value if that does."""
        if self.form == "extends" or self.name not in constants:
            return {}
        old = constants[self.name]
        if self.form in ("in", "not in") and isinstance(old, frozenset):
            is_member = truth == (self.form == "in")
            return {self.name: old | {self.value} if is_member else old - {self.value}}
        near = [self.value + step for step in (0, -1, 1)] if type(self.value) is int else []
        values: list[Value] = [old, preferred.get(self.name), self.value, *near]
        values += [True, False, 1, 0, frozenset()]
        fitting = (v for v in values if type(v) is type(old) and self._accepts(v) == truth)
        return {self.name: next((v for v in fitting if type(v) is not int or v >= 0), old)}


@dataclass(frozen=True)
class Condition:
    """Atoms joined by `and`."""

    text: str
    atoms: tuple[Atom, ...]

    def applies(self, constants: Mapping[str, Value], modules: Collection[str]) -> bool:
        """Whether the model has all that it speaks of."""
        return all(atom.applies(constants, modules) for atom in self.atoms)

    def is_true(self, constants: Mapping[str, Value], modules: Collection[str]) -> bool:
        return all(atom.is_true(constants, modules) for atom in self.atoms)


def parse_condition(text: object) -> Condition:
    if not isinstance(text, str):
        raise ValueError("a condition is a string")
    return Condition(text, tuple(map(_atom, _AND.split(" ".join(text.split())))))


def _atom(text: str) -> Atom:
    for form, pattern in _FORMS.items():
        if found := re.fullmatch(pattern, text):
            value = found.groupdict().get("value")
            return Atom(form, found["name"], parse_value(value) if value else None)
    raise ValueError(
        f'`{text}` is none of X, not X, "word" in X, "word" not in X, X >= 1, X <= 1, X = 1, '
        'X = "word" and extends MODULE'
    )
