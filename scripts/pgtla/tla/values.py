"""TLA+ values as Python values: parsed from TLC's output, printed, and stored as JSON.

TLA+                      Python
1, TRUE, "a"              int, bool, str
a model value             ModelValue, a str
<<1, 2>>                  tuple (TLC prints every function on 1..n, and the empty one, so)
{1, 2}, 1..2              frozenset
[a |-> 1], (2 :> 1)       Function, a hashable dict
"""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

# The shape of a value depends on the spec, so its readers cannot be checked statically.
Value: TypeAlias = Any
State: TypeAlias = dict[str, Value]


class ModelValue(str):
    """A value that is equal only to itself, printed without quotes."""

    __slots__ = ()


class Function(dict[Value, Value]):
    """A record or function. It can be in a set, so do not change it."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def as_mapping(function: Value) -> dict[Value, Value]:
    """A function as a dict, whether or not TLC printed it as a tuple."""
    return dict(enumerate(function, 1)) if isinstance(function, tuple) else dict(function)


_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|-?\w+|<<|>>|\|->|:>|@@|\.\.|/\\|\S', re.DOTALL)
_INTEGER = re.compile(r"-?[0-9]+")
_NAME = re.compile(r"[0-9_]*[A-Za-z]\w*", re.ASCII)
_ESCAPED = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r", "\f": "\\f"}
_UNESCAPED = {escape: character for character, escape in _ESCAPED.items()}
_END = "the end"


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = [_END, *reversed(_TOKEN.findall(text))]

    def take(self) -> str:
        return self.tokens.pop() if len(self.tokens) > 1 else _END

    def accept(self, token: str) -> bool:
        found = self.tokens[-1] == token
        if found:
            self.take()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise ValueError(f"expected {token}, found {self.tokens[-1]}")

    def value(self) -> Value:
        token = self.take()
        if _INTEGER.fullmatch(token):
            if not self.accept(".."):
                return int(token)
            return frozenset(range(int(token), int(self.take()) + 1))
        if token[0] == '"' and len(token) > 1:
            return re.sub(r"\\.", lambda match: _UNESCAPED.get(match[0], match[0]), token[1:-1])
        if token == "<<":
            return tuple(self.elements(">>"))
        if token == "{":
            return frozenset(self.elements("}"))
        if token == "[":
            return self.pairs(self.take, "|->", ",", "]")
        if token == "(":
            return self.pairs(self.value, ":>", "@@", ")")
        if token in ("TRUE", "FALSE"):
            return token == "TRUE"
        if _NAME.fullmatch(token):
            return ModelValue(token)
        raise ValueError(f"expected a value, found {token}")

    def elements(self, closing: str) -> list[Value]:
        if self.accept(closing):
            return []
        elements = [self.value()]
        while self.accept(","):
            elements.append(self.value())
        self.expect(closing)
        return elements

    def pairs(self, key: Callable[[], Value], arrow: str, separator: str, closing: str) -> Function:
        """Those of a record or a function."""
        pairs = Function()
        while not pairs or self.accept(separator):
            argument = key()
            self.expect(arrow)
            pairs[argument] = self.value()
        self.expect(closing)
        return pairs


def parse_value(text: str) -> Value:
    """Read a value as TLC prints it. Raises ValueError."""
    parser = _Parser(text)
    value = parser.value()
    parser.expect(_END)
    return value


def parse_state(text: str) -> State:
    """Read a conjunction of `variable = value`. A value with no finite form stays as text."""
    state: State = {}
    parts = re.split(r"^(?:/\\ )?(\w+) =\s", text, flags=re.MULTILINE)
    for name, value in zip(parts[1::2], parts[2::2], strict=True):
        try:
            state[name] = parse_value(value)
        except ValueError:
            state[name] = ModelValue(" ".join(value.split()))
    return state


def in_order(values: Value) -> list[Value]:
    """The elements of a set in a fixed order: numbers by size, the rest by their text."""
    return sorted(values, key=lambda v: (0, v, "") if type(v) is int else (1, 0, format_value(v)))


def _is_record(function: dict[Value, Value]) -> bool:
    return all(type(key) is str and _NAME.fullmatch(key) for key in function)


def format_value(value: Value) -> str:
    """A Python value as a TLA+ expression. Lists and tuples both become sequences."""
    match value:
        case bool():
            return "TRUE" if value else "FALSE"
        case int() | ModelValue():
            return str(value)
        case str():
            return '"' + "".join(_ESCAPED.get(character, character) for character in value) + '"'
        case tuple() | list():
            return "<<" + ", ".join(map(format_value, value)) + ">>"
        case frozenset() | set():
            return "{" + ", ".join(map(format_value, in_order(value))) + "}"
        case dict() if not value:
            return "<<>>"
        case dict() if _is_record(value):
            return "[" + ", ".join(f"{k} |-> {format_value(value[k])}" for k in sorted(value)) + "]"
        case dict():
            pairs = (f"{format_value(k)} :> {format_value(value[k])}" for k in in_order(value))
            return "(" + " @@ ".join(pairs) + ")"
    raise TypeError(f"no TLA+ value for {value!r}")


def to_json(value: Value) -> Any:
    """A value in the notation of Apalache's trace format (ITF), plus `#model`."""
    match value:
        case ModelValue():
            return {"#model": str(value)}
        case tuple():
            return [to_json(element) for element in value]
        case frozenset():
            return {"#set": [to_json(element) for element in in_order(value)]}
        case dict() if _is_record(value):
            return {name: to_json(field) for name, field in value.items()}
        case dict():
            return {"#map": [[to_json(key), to_json(item)] for key, item in value.items()]}
    return value


def from_json(data: Any) -> Value:
    if type(data) is list:
        return tuple(map(from_json, data))
    if type(data) is not dict:
        return data
    if "#model" in data:
        return ModelValue(data["#model"])
    if "#set" in data:
        return frozenset(map(from_json, data["#set"]))
    if "#map" in data:
        return Function(map(from_json, data["#map"]))
    return Function({name: from_json(field) for name, field in data.items()})
