"""Polynomials as a user writes them. They are parsed, and never evaluated as code."""

import ast
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from neurocereb.errors import InputError, unknown

Polynomial = dict[tuple[int, ...], float]
"""Each term's coefficient, by the sorted numbers of the variables that it multiplies."""

MOST_CHARACTERS, HIGHEST_DEGREE, MOST_TERMS = 500, 6, 200


def parse(text: str, variables: Sequence[str], parameters: Mapping[str, float]) -> Polynomial:
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise InputError(f"An equation must be text of at most {MOST_CHARACTERS} characters.")
    names: dict[str, Polynomial] = {name: {(): value} for name, value in parameters.items()}
    names |= {name: {(index,): 1.0} for index, name in enumerate(variables)}
    try:
        tree = ast.parse(" ".join(text.replace("^", "**").split()), mode="eval")
        found = _expand(tree.body, names)
    except InputError as error:
        raise InputError(f"In {text!r}: {error}") from None
    except (SyntaxError, ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(f"Cannot read {text!r}: {getattr(error, 'msg', error)}.") from None
    if not all(map(math.isfinite, found.values())):
        raise InputError(f"In {text!r}: a coefficient is not finite.")
    return {term: value for term, value in found.items() if value}


def _expand(node: ast.expr, names: Mapping[str, Polynomial]) -> Polynomial:
    match node:
        case ast.Constant(int() | float() as value):
            return {(): float(value)}
        case ast.Name(name):
            if name not in names:
                raise unknown("variable or parameter", name, names)
            return names[name]
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
            return _combine(
                {},
                ast.Add() if isinstance(sign, ast.UAdd) else ast.Sub(),
                _expand(operand, names),
                node,
            )
        case ast.BinOp(left, operator, right):
            return _combine(_expand(left, names), operator, _expand(right, names), node)
    raise _not_polynomial(node)


def _combine(
    left: Polynomial, operator: ast.operator, right: Polynomial, node: ast.expr
) -> Polynomial:
    number = right.get((), 0.0) if right.keys() <= {()} else None
    match operator:
        case ast.Add() | ast.Sub():
            sign = 1 if isinstance(operator, ast.Add) else -1
            return {term: left.get(term, 0) + sign * right.get(term, 0) for term in left | right}
        case ast.Mult():
            return _product(left, right)
        case ast.Div() if number is not None:
            return {term: value / number for term, value in left.items()}
        case ast.Pow() if number is not None and left.keys() == {()}:
            return {(): math.pow(left[()], number)}
        case ast.Pow() if number is not None and number >= 0 and number.is_integer():
            power: Polynomial = {(): 1.0}
            for _ in range(min(int(number), HIGHEST_DEGREE + 1)):
                power = _product(power, left)
            return power
    raise _not_polynomial(node)


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    product: Polynomial = defaultdict(float)
    for one, first in left.items():
        for other, second in right.items():
            product[tuple(sorted(one + other))] += first * second
    if len(product) > MOST_TERMS or max(map(len, product)) > HIGHEST_DEGREE:
        raise InputError(f"it has over {MOST_TERMS} terms, or a degree above {HIGHEST_DEGREE}.")
    return dict(product)


def _not_polynomial(node: ast.expr) -> InputError:
    return InputError(
        f"{ast.unparse(node)!r} is not a polynomial. Use + - * and whole powers, and divide only "
        "by numbers."
    )
