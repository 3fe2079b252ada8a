"""The rule language of Lava's learning engine. Rules are parsed here, and never evaluated.

A rule is a sum of terms. A term multiplies numbers, one event (x0, y0 or uk), and factors.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from neurocereb.errors import InputError

TRACES = ("x1", "x2", "y1", "y2", "y3")
VARIABLES = ("w", "d", "t")
WIDTHS = {"x0": 1, "y0": 1} | dict.fromkeys(TRACES, 7) | dict.fromkeys(VARIABLES, 9)
"""The bits that the engine allows for each factor."""
MANTISSA_BITS, PRODUCT_BITS = 4, 15
EXPONENT_RANGE = (-7, 8)
MOST_CHARACTERS = 2000

NUMBER = r"2\^[+-]?\d{1,3}|\d{1,9}"
NAME = r"[xy]\d|[wdt]"
OFFSET = rf"(?:\d{{1,9}}\*)?(?:{NUMBER})"
BRACKET = re.compile(
    rf"(?P<sgn>sgn)?\((?:(?P<before>[+-]?{OFFSET})(?=[+-]))?(?P<minus>[+-]?)(?P<name>{NAME})"
    rf"(?P<after>[+-]{OFFSET})?\)"
)


@dataclass(frozen=True)
class Factor:
    """`name + offset`, or only the sign of that."""

    name: str
    offset: int = 0
    sign_only: bool = False

    def __str__(self) -> str:
        inner = f"{self.name}{self.offset:+}" if self.offset else self.name
        return f"sgn({inner})" if self.sign_only else f"({inner})" if self.offset else inner


@dataclass(frozen=True)
class Term:
    """At each `event`, add `mantissa * 2**exponent` times the factors.

    x0 is a spike of the source, y0 one of the teacher, and uk every 2**k epochs.
    """

    event: str
    mantissa: int
    exponent: int
    factors: tuple[Factor, ...] = ()

    @property
    def shift(self) -> int:
        """The low bits that the engine drops, without notice, to fit a wide product."""
        return max(0, sum(WIDTHS[f.name] for f in self.factors) + MANTISSA_BITS - PRODUCT_BITS)

    def __str__(self) -> str:
        sign = "-" if self.mantissa < 0 else "+"
        parts = [f"{abs(self.mantissa)}*2^{self.exponent}", self.event, *map(str, self.factors)]
        return f"{sign} {'*'.join(parts)}"


def write(terms: Iterable[Term]) -> str | None:
    return " ".join(map(str, terms)).removeprefix("+ ") or None


def parse(text: str | None, what: str) -> tuple[Term, ...]:
    if text is None:
        return ()
    if not isinstance(text, str) or not text.strip() or len(text) > MOST_CHARACTERS:
        raise InputError(f"{what} must be a rule of 1 to {MOST_CHARACTERS} characters, or None.")
    terms = []
    for source in _split("".join(text.split()), "+-"):
        try:
            terms.append(_term(source))
        except InputError as error:
            raise InputError(f"{what}: the term {source.removeprefix('+')!r} {error}") from None
    return tuple(terms)


def _split(text: str, separators: str) -> list[str]:
    """Cut before each separator that is outside brackets and is not an exponent's sign."""
    cuts, depth = [0], 0
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character in separators and index and not depth and text[index - 1] not in "^*":
            cuts.append(index)
    return [text[start:stop] for start, stop in zip(cuts, [*cuts[1:], None], strict=True)]


def _term(source: str) -> Term:
    mantissa, exponent = -1 if source[0] == "-" else 1, 0
    events: list[str] = []
    factors = []
    for part in _split(source[source[0] in "+-" :], "*"):
        part = part.removeprefix("*")
        if number := re.fullmatch(rf"({NUMBER})|\(([+-]?{OFFSET})\)", part):
            own_mantissa, own_exponent = _number(number[1] or number[2])
            mantissa, exponent = mantissa * own_mantissa, exponent + own_exponent
        elif re.fullmatch(r"u\d", part) or (part in ("x0", "y0") and not events):
            events.append(part)
        else:
            factor, sign = _factor(part)
            factors.append(factor)
            mantissa *= sign
    if len(events) != 1:
        raise InputError("must have one of x0, y0 and u0 to u9, with any u before x0 and y0.")
    while abs(mantissa) > 7 and mantissa % 2 == 0 and exponent < EXPONENT_RANGE[1]:
        mantissa, exponent = mantissa // 2, exponent + 1
    if not (-8 <= mantissa <= 7 and EXPONENT_RANGE[0] <= exponent <= EXPONENT_RANGE[1]):
        raise InputError(
            f"has the coefficient {mantissa}*2^{exponent}, but the engine's are m*2^e with m from "
            "-8 to 7 and e from -7 to 8."
        )
    if abs(mantissa) * prod(map(_largest, factors)) >= 2**31:
        raise InputError("can overflow the engine's 32-bit product. Use fewer factors.")
    return Term(events[0], mantissa, exponent, tuple(factors))


def _number(text: str) -> tuple[int, int]:
    sign, digits = -1 if text[0] == "-" else 1, text.lstrip("+-")
    whole, power, exponent = digits.partition("2^")
    return sign * int(whole.rstrip("*") or 1), int(exponent) if power else 0


def _factor(text: str) -> tuple[Factor, int]:
    """The factor, and the sign that `(3 - x1)` gives to its term as `-(x1 - 3)`."""
    found = BRACKET.fullmatch(text if "(" in text else f"({text})")
    if not found or found["name"] not in WIDTHS or (found["before"] and found["after"]):
        raise InputError(
            f"has {text!r}. Use whole numbers, powers such as 2^-3, {', '.join(WIDTHS)}, "
            "(name + number) and sgn(name + number)."
        )
    mantissa, exponent = _number(found["before"] or found["after"] or "0")
    sign, offset = -1 if found["minus"] == "-" else 1, mantissa * 2.0**exponent
    if offset % 1 or abs(offset) > 1024:
        raise InputError(f"has {text!r}, whose number must be whole and at most 1024.")
    if sign < 0 and (found["sgn"] or not (found["before"] or found["after"])):
        raise InputError(f"has {text!r}, where Lava would lose the minus. Put it before the term.")
    if found["sgn"] and found["name"] not in VARIABLES:
        raise InputError(f"has {text!r}, but sgn applies only to w, d and t.")
    return Factor(found["name"], sign * int(offset), bool(found["sgn"])), sign


def _largest(factor: Factor) -> int:
    usual = 257 if factor.name in VARIABLES else 2 ** WIDTHS[factor.name]
    return 1 if factor.sign_only else min(usual + abs(factor.offset), 2 ** WIDTHS[factor.name])
