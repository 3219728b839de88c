"""Reads Horn clauses in Prolog's notation, with the extensions of Towell and Shavlik's theories of DNA."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ...data.errors import DataError, quoted
from ...data.formats.text import read_text
from .logic import AtLeast, Condition, Not, Rule, Test, Theory

MOST_TOKENS, DEEPEST_BRACKETS = 200_000, 30
_OPERATORS = {"=": "=", "==": "=", "<": "<", "<=": "<=", "=<": "<=", ">": ">", ">=": ">=", "!=": "!=", "\\=": "!="}
_TOKEN = re.compile(
    r"""(?P<space>\s+|[%#].*)
      | (?P<text>"[^"\n]*"|['`][^'\n]*'|[\u2018\u201c][^\u2019\u201d\n]*[\u2019\u201d])
      | (?P<word>(?:@<\w+>|[^\s,;:=<>!\\(){}%#'"`.\u2018\u201c]|\.(?=\w))+)
      | (?P<mark>::-|:-|[=<>!\\]=|=<|\\\+|.)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # "word", "text" (which was in quotes), "mark" or "end"
    text: str
    line: int


def read_rules(path: str | os.PathLike[str]) -> Theory:
    """The rules in a file. One that is malformed, or part of a cycle, raises a `DataError` with its line."""
    return parse_rules(read_text(path), os.fspath(path))


def parse_rules(text: str, name: str = "the rules") -> Theory:
    """
    >>> theory = parse_rules("wet :- rain.  wet :- sprinkler=on, not covered.")
    >>> [str(head) for head in theory.conclusions], len(theory.rules)
    (['wet'], 2)
    """
    parser = _Parser(name)
    parser.push(_tokens(_without_heading(unicodedata.normalize("NFC", text))))
    while parser.next.kind != "end":
        parser.statement()
    if not parser.rules:
        raise DataError(f"{name} has no rules; one looks like this: promoter :- contact, conformation.")
    return Theory(parser.rules, name, parser.first_position)


def _without_heading(text: str) -> str:
    """Before the first rule, a line that ends with a colon is a heading. It and all above it are passed over."""
    lines, heading = text.split("\n"), 0
    for number, line in enumerate(lines, 1):
        code = re.split("[%#]", line)[0].rstrip()
        if ":-" in code:
            break
        if code.endswith(":"):
            heading = number
    return "\n" * heading + "\n".join(lines[heading:])


def _tokens(text: str) -> Iterator[Token]:
    line = last = 1
    for match in _TOKEN.finditer(text):
        if match.lastgroup != "space":
            last = line
            yield Token(str(match.lastgroup), match[0][1:-1] if match.lastgroup == "text" else match[0], line)
        line += match[0].count("\n")
    yield Token("end", "", last)


def _positions(first: int) -> Iterator[int]:
    """Biologists have no position 0."""
    return (position for position in range(first, first + MOST_TOKENS) if position)


class _Parser:
    """Recursive descent, over a stack of the tokens that are still to come."""

    def __init__(self, name: str) -> None:
        self.name, self.pushed = name, 0
        self.stack: list[Token] = []
        self.last = Token("end", "", 1)
        self.rules: list[Rule] = []
        self.first_position: int | None = None

    def push(self, tokens: Iterator[Token]) -> None:
        taken = [token for token, _ in zip(tokens, range(self.pushed, MOST_TOKENS + 1))]
        self.pushed += len(taken)
        if self.pushed > MOST_TOKENS:
            raise DataError(f"{self.name} comes to more than {MOST_TOKENS:,} words and marks, which is the limit")
        self.stack += reversed(taken)

    @property
    def next(self) -> Token:
        return self.stack[-1]

    def take(self) -> Token:
        self.last = self.stack.pop()
        return self.last

    def accept(self, *texts: str) -> bool:
        return self.next.kind in ("word", "mark") and self.next.text in texts and bool(self.take())

    def expect(self, *texts: str) -> str:
        if not self.accept(*texts):
            raise self.unexpected(" or ".join(map(repr, texts)))
        return self.last.text

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.name}, line {self.last.line}: {problem}")

    def unexpected(self, wanted: str) -> DataError:
        found = "the end of the file" if self.next.kind == "end" else quoted(self.next.text)
        if self.next.kind == "mark" and self.next.text in "'\"`\u2018\u201c":
            found = "a quote that is not closed"
        hint = "; write each alternative as a rule of its own" if self.next[:2] == ("mark", ";") else ""
        if self.last.kind == "end" or self.last[:2] == ("mark", "."):  # nothing of this rule has been read
            self.last = self.next
            return self.error(f"expected {wanted}, and found {found}{hint}")
        return self.error(f"expected {wanted} after {quoted(self.last.text)}, and found {found}{hint}")

    def word(self, wanted: str) -> str:
        if self.next.kind not in ("word", "text"):
            raise self.unexpected(wanted)
        return self.take().text

    def integer(self) -> int:
        if not re.fullmatch(r"[+-]?\d{1,9}", self.next.text):
            raise self.unexpected("a whole number")
        return int(self.take().text)

    def statement(self) -> None:
        if self.accept(":-"):
            self.directive()
        elif [token.text.lower() for token in self.stack[-1:-4:-2]] == ["for", "from"]:
            self.loop()
        else:
            head, *others = self.test("the head of a rule")
            if others or not isinstance(head, Test) or (head.operator and head.position is None):
                raise self.error("a rule's head is one name; to conclude a class, write its label: 'yes' :- ...")
            is_fixed, parts = self.expect(":-", "::-") == "::-", self.conditions(".", 0)
            self.rules.append(Rule(head, AtLeast(len(parts), parts), is_fixed))

    def directive(self) -> None:
        """:- first_position(-50)."""
        if not self.accept("first_position"):
            raise self.error("this rule has no head before ':-'")
        self.expect("(")
        self.first_position = self.integer()
        self.expect(")")
        self.expect(".")

    def loop(self) -> None:
        """For i from ((-30 to -1) and (1 to 30)) {rules in which @<i> is the position}"""
        variable, ranges, body = f"<{[self.take() for _ in range(3)][1].text}>", [], []
        while not self.accept("{"):
            if not self.accept("(", ")", "and"):
                first, _, last = self.integer(), self.expect("to"), self.integer()
                ranges.append(range(first, last + 1))
        while not self.accept("}"):
            if self.next.kind == "end":
                raise self.unexpected("'}'")
            body.append(self.take())
        numbers = (str(number) for span in ranges if body for number in span)
        self.push(token._replace(text=token.text.replace(variable, number)) for number in numbers for token in body)

    def conditions(self, closing: str, depth: int) -> tuple[Condition, ...]:
        parts = self.condition(depth)
        while self.expect(",", closing) == ",":
            parts += self.condition(depth)
        return tuple(parts)

    def condition(self, depth: int) -> list[Condition]:
        """Several, where brackets or a run of letters stand for them."""
        if depth > DEEPEST_BRACKETS:
            raise self.error(f"conditions are nested more than {DEEPEST_BRACKETS} deep, which is the limit")
        if self.accept("not", "\\+"):
            parts = tuple(self.condition(depth + 1))
            return [Not(parts[0] if len(parts) == 1 else AtLeast(len(parts), parts))]
        if self.accept("("):
            return list(self.conditions(")", depth + 1))
        if [token[:2] for token in self.stack[-2:-1]] == [("word", "of")]:
            count, _, _ = self.integer(), self.take(), self.expect("(")
            parts = self.conditions(")", depth + 1)
            if not 1 <= count <= len(parts):
                raise self.error(
                    f"'{count} of' has {len(parts)} conditions, so it takes a count from 1 to {len(parts)}"
                )
            return [AtLeast(count, parts)]
        return self.test("a condition")

    def test(self, wanted: str) -> list[Condition]:
        bare = Test(re.sub(r"^@\+", "@", self.word(wanted)), line=self.last.line)
        if self.accept(*_OPERATORS):
            operator, value = _OPERATORS[self.last.text], self.word("a value")
            test = Test(bare.name, operator.lstrip("!"), value, bare.line)
            return [Not(test) if operator == "!=" else test]
        if bare.position is None or self.next.kind not in ("word", "text") or self.next.line > bare.line:
            return [bare]
        letters = self.word("letters")  # "p-14 t" is p-14=t, and @-3 `TAA' is three tests
        if not letters.isalpha() or not bare.position:
            raise self.error(f"expected letters at a position other than 0, and found {bare} {quoted(letters)}")
        return [
            Test(f"{bare.name[0]}{i}", "=", letter, bare.line) for i, letter in zip(_positions(bare.position), letters)
        ]
