"""A formula is a prediction of SyntaxGym's, such as `(6;%match%) < (6;%mismatch%)`.

The meaning is that of `prediction.py` in syntaxgym 0.6.0. From the tightest to the loosest, the
operators are `+ -`, then `< > =`, then `& |`. Each level groups from the left, so `&` binds no
tighter than `|`. `(*;%name%)` is the whole sentence. Brackets may be round or square.
"""

import math
import operator
import re
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from lmcompare.errors import shortened

Surprisals = Mapping[tuple[int, str], float]  # in bits, by region number and condition

_MAX_DEPTH = 50
_ROUNDING_BITS = 1e-4
_CLOSING = {"(": ")", "[": "]"}
_REGION = re.compile(r"\(\s*(\d{1,9}|\*)\s*;\s*%([^%]+)%\s*\)")
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_SYMBOL = re.compile(rf"{_REGION.pattern}|{_NUMBER.pattern}|\S")


class Region(NamedTuple):
    number: int | None  # None for all of them
    condition: str

    def surprisal(self, surprisals: Surprisals) -> float:
        if self.number is not None:
            return surprisals[self.number, self.condition]
        own = [bits for (_, condition), bits in surprisals.items() if condition == self.condition]
        return sum(own)


_Step = Region | float | str  # an operand, or an operator's symbol


def _below(left: float, right: float) -> bool:
    """Tell whether one amount is below another by more than rounding.

    An n-gram often gives two regions the same surprisal, and rounding must not decide between them.
    """
    return left < right - _ROUNDING_BITS


def _above(left: float, right: float) -> bool:
    return _below(right, left)


def _about_equal(left: float, right: float) -> bool:
    """Compare within SyntaxGym's tolerances. An infinite amount equals only itself."""
    if math.isinf(right):
        return left == right
    tolerance = 1e-3 + 1e-5 * abs(right)
    return abs(left - right) <= tolerance


class _Level(NamedTuple):
    operators: Mapping[str, Callable[[Any, Any], Any]]
    takes: str
    gives: str


# These are the two kinds of value, as messages name them.
_AMOUNT = "a surprisal or number"
_COMPARISON = "a comparison"
# The levels go from the loosest to the tightest.
_LEVELS = (
    _Level({"&": operator.and_, "|": operator.or_}, takes=_COMPARISON, gives=_COMPARISON),
    _Level({"<": _below, ">": _above, "=": _about_equal}, takes=_AMOUNT, gives=_COMPARISON),
    _Level({"+": operator.add, "-": operator.sub}, takes=_AMOUNT, gives=_AMOUNT),
)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {}
for _level in _LEVELS:
    _OPERATORS.update(_level.operators)


class Formula:
    """A formula is a parsed prediction. Text that is not one raises ValueError."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._steps = _Parser(text).parse()
        self.regions = [step for step in self._steps if isinstance(step, Region)]

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self._steps == other._steps

    def __hash__(self) -> int:
        return hash(tuple(self._steps))

    def holds(self, surprisals: Surprisals) -> bool:
        stack: list[Any] = []
        for step in self._steps:
            if isinstance(step, Region):
                stack.append(step.surprisal(surprisals))
            elif isinstance(step, float):
                stack.append(step)
            else:
                right = stack.pop()
                left = stack.pop()
                stack.append(_OPERATORS[step](left, right))
        return bool(stack.pop())


class _Parser:
    """The parser turns a formula into postfix steps, by recursive descent.

    Each method that reads an expression or operand returns the kind of its value.

    `pyparsing.infix_notation` is no substitute. It takes exponential time on nested brackets or,
    with its cache, runs out of stack long before our limit on their depth.
    """

    def __init__(self, text: str) -> None:
        self._symbols = deque(match[0] for match in _SYMBOL.finditer(text))
        self._symbols.append("")  # the end
        self._steps: list[_Step] = []

    def parse(self) -> list[_Step]:
        kind = self._expression(level=0, depth=0)
        if self._symbols[0]:
            raise self._expected("an operator")
        if kind != _COMPARISON:
            raise ValueError("it compares nothing; use <, > or =")
        return self._steps

    def _expression(self, level: int, depth: int) -> str:
        if level == len(_LEVELS):
            return self._operand(depth)
        operators, takes, gives = _LEVELS[level]
        kind = self._expression(level + 1, depth)
        while self._symbols[0] in operators:
            symbol = self._symbols.popleft()
            right_kind = self._expression(level + 1, depth)
            if kind != takes or right_kind != takes:
                raise ValueError(f"{symbol} needs {takes} on each side")
            self._steps.append(symbol)
            kind = gives
        return kind

    def _operand(self, depth: int) -> str:
        if self._symbols[0] in _CLOSING:
            return self._bracketed(depth + 1)
        region = _REGION.fullmatch(self._symbols[0])
        if region:
            self._symbols.popleft()
            number = None if region[1] == "*" else int(region[1])
            self._steps.append(Region(number, region[2].strip()))
        else:
            self._steps.append(self._signed_number())
        return _AMOUNT

    def _signed_number(self) -> float:
        sign = ""
        if self._symbols[0] in ("+", "-"):
            sign = self._symbols.popleft()
        if not _NUMBER.fullmatch(self._symbols[0]):
            raise self._expected("a number" if sign else "a number or a region such as (2;%name%)")
        return float(sign + self._symbols.popleft())

    def _bracketed(self, depth: int) -> str:
        if depth > _MAX_DEPTH:
            raise ValueError(f"its brackets are more than {_MAX_DEPTH} deep")
        closing = _CLOSING[self._symbols.popleft()]
        kind = self._expression(0, depth)
        if self._symbols[0] != closing:
            raise self._expected(repr(closing))
        self._symbols.popleft()
        return kind

    def _expected(self, wanted: str) -> ValueError:
        rest = shortened("".join(self._symbols), 30)
        place = f"before {rest!r}" if rest else "at the end"
        return ValueError(f"expected {wanted} {place}")
