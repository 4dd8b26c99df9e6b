"""SyntaxGym's predictions, such as `(6;%match%) < (6;%mismatch%)`.

The meaning is that of `prediction.py` in syntaxgym 0.6.0. From the tightest to the loosest, the
operators are `+ -`, then `< > =`, then `& |`. Each level groups from the left, so `&` binds no
tighter than `|`. `(*;%name%)` is the whole sentence. Brackets may be round or square.
"""

import operator
import re
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmcompare.errors import shortened

Surprisals = Mapping[tuple[int, str], float]  # in bits, by region number and condition

_MAX_DEPTH = 50
_ROUNDING_BITS = 1e-4
_CLOSING = {"(": ")", "[": "]"}
_REGION = re.compile(r"\(\s*(\d{1,9}|\*)\s*;\s*%([^%]+)%\s*\)")
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_SYMBOL = re.compile(rf"{_REGION.pattern}|{_NUMBER.pattern}|\S")


def _below(left: float, right: float) -> bool:
    """An n-gram often gives two regions the same surprisal, and rounding must not decide then."""
    return left < right - _ROUNDING_BITS


def _above(left: float, right: float) -> bool:
    return _below(right, left)


def _about_equal(left: float, right: float) -> bool:
    """Compare within SyntaxGym's tolerances."""
    return bool(np.isclose(left, right, rtol=1e-5, atol=1e-3))


#: From the loosest to the tightest: the type of the operands, and the operators.
_LEVELS: Sequence[tuple[type, Mapping[str, Callable[[Any, Any], Any]]]] = (
    (bool, {"&": operator.and_, "|": operator.or_}),
    (float, {"<": _below, ">": _above, "=": _about_equal}),
    (float, {"+": operator.add, "-": operator.sub}),
)


@dataclass(frozen=True)
class Formula:
    """A prediction. Text that is not one raises ValueError."""

    text: str

    def __post_init__(self) -> None:
        self.holds(defaultdict(float))

    @property
    def regions(self) -> list[tuple[int | None, str]]:
        return [_region(found) for found in _REGION.finditer(self.text)]

    def holds(self, surprisals: Surprisals) -> bool:
        symbols = deque([*(found[0] for found in _SYMBOL.finditer(self.text)), ""])
        value = _expression(symbols, surprisals, level=0, depth=0)
        if symbols[0]:
            raise _expected("an operator", symbols)
        if not isinstance(value, bool):
            raise ValueError("it compares nothing; use <, > or =")
        return value


def _region(found: re.Match[str]) -> tuple[int | None, str]:
    """Return a region's number, which is None for the whole sentence, and its condition."""
    return None if found[1] == "*" else int(found[1]), found[2].strip()


def _expression(symbols: deque[str], surprisals: Surprisals, level: int, depth: int) -> float:
    """Evaluate by recursive descent, using up the symbols.

    `pyparsing.infix_notation` is no substitute. It takes exponential time on nested brackets or,
    with its cache, runs out of stack long before our limit on their depth.
    """
    if level == len(_LEVELS):
        return _operand(symbols, surprisals, depth)
    operand_type, operators = _LEVELS[level]
    value = _expression(symbols, surprisals, level + 1, depth)
    while symbols[0] in operators:
        symbol = symbols.popleft()
        right = _expression(symbols, surprisals, level + 1, depth)
        if not (isinstance(value, operand_type) and isinstance(right, operand_type)):
            needed = "a comparison" if operand_type is bool else "a surprisal or number"
            raise ValueError(f"{symbol} needs {needed} on each side")
        value = operators[symbol](value, right)
    return value


def _operand(symbols: deque[str], surprisals: Surprisals, depth: int) -> float:
    if symbols[0] in _CLOSING:
        if depth == _MAX_DEPTH:
            raise ValueError(f"its brackets are more than {_MAX_DEPTH} deep")
        closing = _CLOSING[symbols.popleft()]
        value = _expression(symbols, surprisals, 0, depth + 1)
        if symbols[0] != closing:
            raise _expected(repr(closing), symbols)
        symbols.popleft()
        return value
    if found := _REGION.fullmatch(symbols[0]):
        symbols.popleft()
        number, condition = _region(found)
        if number is not None:
            return float(surprisals[number, condition])
        return float(sum(bits for (_, name), bits in surprisals.items() if name == condition))
    sign = symbols.popleft() if symbols[0] in ("+", "-") else ""
    if not _NUMBER.fullmatch(symbols[0]):
        raise _expected("a number" if sign else "a number or a region such as (2;%name%)", symbols)
    return float(sign + symbols.popleft())


def _expected(wanted: str, symbols: deque[str]) -> ValueError:
    rest = shortened("".join(symbols), 30)
    place = f"before {rest!r}" if rest else "at the end"
    return ValueError(f"expected {wanted} {place}")
