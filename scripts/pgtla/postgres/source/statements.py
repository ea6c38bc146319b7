"""The statements of a C function, and how they nest. As in `functions`, no preprocessor runs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from pgtla.postgres.source.functions import Token

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_JUMPS = ("break", "continue", "goto", "return")
_DECLARATION = re.compile(r"\w+ (?:[\w*]+ )*\w+ [=;,\[]")


class Form(Enum):
    HEAD = auto()  # the function's name and parameters
    PLAIN = auto()
    IF = auto()
    LOOP = auto()  # also a macro such as foreach
    SWITCH = auto()
    LABEL = auto()


@dataclass(eq=False)
class Statement:
    """The tokens of an if, a loop or a switch are those of its first line."""

    form: Form
    tokens: Sequence[Token]
    directives: tuple[str, ...]  # the #if and #else that it is under
    braces: tuple[int, ...]  # those that are open at its start, by their places in the function
    body: list["Statement"] = field(default_factory=list)
    otherwise: list["Statement"] = field(default_factory=list)
    parent: "Statement | None" = None

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]

    @property
    def lines(self) -> list[int]:
        return list(dict.fromkeys(token.line for token in self.tokens))

    @property
    def last_line(self) -> int:
        return max(each.tokens[-1].line for each in self.walk())

    @property
    def block(self) -> list["Statement"]:
        """The statements beside it, and itself."""
        if not self.parent:
            return [self]
        return self.parent.body if self in self.parent.body else self.parent.otherwise

    @property
    def guards(self) -> list[tuple["Statement", bool]]:
        """What it is nested in, each with whether it is in the body and not under the else."""
        if not self.parent:
            return []
        return [*self.parent.guards, (self.parent, self in self.parent.body)]

    @property
    def head(self) -> "Statement":
        """That of its function."""
        return self.parent.head if self.parent else self

    @property
    def is_jump(self) -> bool:
        return self.tokens[0].text in _JUMPS

    @property
    def is_declaration(self) -> bool:
        is_plain = self.form is Form.PLAIN and not self.is_jump
        return is_plain and bool(_DECLARATION.match(" ".join(self.words)))

    @property
    def operands(self) -> list[list[str]]:
        """The conditions that it branches on, in their order: what && and || stand between."""
        words = self.words
        if self.form is Form.IF or words[0] == "while":
            words = words[2:-1]
        elif words[0] == "for" and words.count(";") == 2:
            words = words[words.index(";") + 1 :]
            words = words[: words.index(";")]
        elif not {"&&", "||", "?"} & set(words):
            return []
        pieces: list[list[str]] = [[]]
        for word in words:
            if word in ("&&", "||"):
                pieces.append([])
            else:
                pieces[-1].append(word)
        return [_balanced(piece) for piece in pieces if piece]

    def walk(self) -> Iterator["Statement"]:
        """Itself and all that is nested in it, in the order of the text."""
        yield self
        for each in (*self.body, *self.otherwise):
            yield from each.walk()


def _balanced(words: list[str]) -> list[str]:
    """Without the parentheses that belong to a larger expression."""
    opened: list[int] = []
    for at, word in enumerate(words):
        if word == "(":
            opened.append(at)
        elif word == ")" and not opened:
            return words[:at]
        elif word == ")":
            opened.pop()
    return words[opened[-1] + 1 :] if opened else words


def parse(function: Sequence[Token]) -> Statement:
    """Its head, which has all else in its body. Braces that do not balance lose no statement."""
    parser = _Parser(function)
    head = parser.take(Form.HEAD, "{")
    head.tokens = head.tokens[:-1]
    while parser.peek():
        head.body += parser.statement()
    for each in head.walk():
        for nested in (*each.body, *each.otherwise):
            nested.parent = each
    return head


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens: list[Token] = []
        self._directives: list[tuple[str, ...]] = []
        self._braces: list[tuple[int, ...]] = []
        self._at = 0
        under: list[str] = []
        opened: list[int] = []
        for token in tokens:
            if token.text.startswith("# if"):
                under.append(token.text)
            elif token.text.startswith("# el") and under:
                under[-1] += f" {token.text}"
            elif token.text.startswith("# endif"):
                del under[-1:]
            elif not token.text.startswith("#"):
                self._tokens.append(token)
                self._directives.append(tuple(under))
                self._braces.append(tuple(opened))
                if token.text == "{":
                    opened.append(len(self._tokens))
                elif token.text == "}":
                    del opened[-1:]

    def peek(self, ahead: int = 0) -> str:
        at = self._at + ahead
        return self._tokens[at].text if at < len(self._tokens) else ""

    def take(self, form: Form, last: str) -> Statement:
        start, self._at = self._at, self._at + self._length(last)
        tokens = self._tokens[start : self._at]
        return Statement(form, tokens, self._directives[start], self._braces[start])

    def _length(self, last: str) -> int:
        """Up to and with the next such token outside brackets."""
        depth = length = 0
        while word := self.peek(length):
            length += 1
            depth -= word in _CLOSING
            if (word == last and depth <= 0) or depth < 0:
                break
            depth += word in _OPENING
        return length

    def statement(self) -> list[Statement]:
        """A block gives all of its own."""
        word = self.peek()
        if word == "{":
            return self._block()
        if word in ("", ";", "}", "else", "do"):  # A do's body always runs, and its while follows.
            self._at += 1
            return []
        if word == "case" or (word.isidentifier() and self.peek(1) == ":"):
            return [self.take(Form.LABEL, ":")]
        if (form := self._compound_form()) is None:
            return [self.take(Form.PLAIN, ";")]
        compound = self.take(form, ")")
        compound.body = self.statement()
        if form is Form.IF and self.peek() == "else":
            self._at += 1
            compound.otherwise = self.statement()
        return [compound]

    def _block(self) -> list[Statement]:
        statements = []
        self._at += 1
        while self.peek() not in ("", "}"):
            statements += self.statement()
        self._at += 1
        return statements

    def _compound_form(self) -> Form | None:
        word = self.peek()
        if self.peek(1) != "(" or word == "return":
            return None
        if word in ("if", "switch"):
            return Form.IF if word == "if" else Form.SWITCH
        following = self.peek(self._length(")"))
        is_loop = word in ("for", "while") or following == "{" or following.isidentifier()
        return Form.LOOP if is_loop else None
