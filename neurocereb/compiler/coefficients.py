"""Writing a real coefficient in the engine's terms, which multiply by m * 2**e."""

from bisect import bisect
from functools import cache
from itertools import combinations

from neurocereb.authoring.rule_language import EXPONENT_RANGE, VARIABLES, Factor, Term

Powers = tuple[tuple[int, int], ...]
GOOD_ENOUGH = 0.01
TYPICAL_VARIABLE = 128
PADDED_UNIT = 2.0**-12


def express(event: str, amount: float, factors: tuple[str, ...]) -> tuple[list[Term], float, float]:
    """Terms that add about `amount` times the factors, what they do add, and the relative error."""
    sign, size = (1 if amount > 0 else -1), abs(amount)
    plain = tuple(map(Factor, factors))
    shift = Term(event, 1, 0, plain).shift
    powers = nearest(size * 2**shift, single=True)
    # Each term that drops bits adds a bias, so such a product gets only one.
    if not shift and abs(value(powers) / size - 1) > GOOD_ENOUGH:
        powers = nearest(size, single=False)
    realised = value(powers) / 2**shift
    best = (
        [Term(event, sign * m, e, plain) for m, e in powers],
        sign * realised,
        abs(realised / size - 1),
    )
    if len(factors) == 1 and factors[0] in VARIABLES and size < 127 * PADDED_UNIT:
        # y3 is always 0 here, so (y3 + c) is a constant that widens the product by five bits.
        # An odd one makes the floor take an even half an integer.
        constant = 2 * int(size / PADDED_UNIT / 2) + 1
        realised = constant * PADDED_UNIT
        error = abs(realised / size - 1) + 16 / (constant * TYPICAL_VARIABLE)
        if error < best[2]:
            padded = Term(event, sign, EXPONENT_RANGE[0], (*plain, Factor("y3", constant)))
            return [padded], sign * realised, error
    return best


def value(powers: Powers) -> float:
    return sum(mantissa * 2.0**exponent for mantissa, exponent in powers)


def nearest(size: float, single: bool) -> Powers:
    values, powers = _table(single)
    place = bisect(values, size)
    return min(powers[max(place - 1, 0) : place + 1], key=lambda each: abs(value(each) - size))


@cache
def _table(single: bool) -> tuple[list[float], list[Powers]]:
    """Every coefficient of one term, or of two, each with its smallest exponents."""
    exponents = range(EXPONENT_RANGE[1], EXPONENT_RANGE[0] - 1, -1)
    ones = {m * 2.0**e: (m, e) for e in exponents for m in range(1, 8)}
    options: list[Powers] = [] if single else list(combinations(ones.values(), 2))
    table = {value(each): each for each in [*options, *((one,) for one in ones.values())]}
    return sorted(table), [table[size] for size in sorted(table)]
