"""The boundary at which users' numbers become checked SI floats."""

import reprlib
import sys
from enum import Enum
from numbers import Integral
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.errors import InputError

# A time this close below a step's start, in steps, counts as in it: 0.003 / 0.001 is below 3.
STEP_SLACK = 1e-3
MAX_STEPS = 2**53


class Unit(Enum):
    """A dimension, as its name and its powers of volts, seconds and metres."""

    NONE = ("plain numbers", 0, 0, 0)
    VOLT = ("volts", 1, 0, 0)
    SECOND = ("seconds", 0, 1, 0)
    HERTZ = ("hertz", 0, -1, 0)
    VOLT_PER_SECOND = ("volts per second", 1, -1, 0)
    METRE = ("metres", 0, 0, 1)


def to_si(value: Any, unit: Unit, what: str, *, allow_inf: bool = False) -> Array:
    """A float copy of `value`, which may carry Brian2 units. `what` names it in errors."""
    _check_dimension(value, unit, what)
    try:
        if value is None or isinstance(value, str | bytes) or np.iscomplexobj(value):
            raise TypeError
        numbers = np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{what} must be a number or an array of numbers, not {reprlib.repr(value)}."
        ) from None
    require(~np.isnan(numbers), numbers, what, "must be a number")
    if not allow_inf:
        require(np.isfinite(numbers), numbers, what, "must be finite")
    return numbers


def to_scalar(value: Any, unit: Unit, what: str, *, allow_inf: bool = False) -> float:
    numbers = to_si(value, unit, what, allow_inf=allow_inf)
    if numbers.ndim:
        raise InputError(f"{what} must be one number, not an array of shape {numbers.shape}.")
    return float(numbers)


def to_positive(value: Any, unit: Unit, what: str) -> float:
    number = to_scalar(value, unit, what)
    require(number > 0, number, what, "must be above zero")
    return number


def to_count(value: Any, what: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def to_steps(duration: Any, dt: float) -> int:
    """A duration as the nearest number of steps."""
    seconds = to_scalar(duration, Unit.SECOND, "duration")
    steps = seconds / dt
    require(steps >= 1 - STEP_SLACK, seconds, "duration", f"must be at least one step ({dt:g} s)")
    require(steps <= MAX_STEPS, seconds, "duration", "is more steps than can be counted")
    return round(steps)


def to_whole_steps(time: Any, step: float, what: str, least: int = 0) -> int:
    """A time that must be a whole number of `step`s, as that number."""
    seconds = to_scalar(time, Unit.SECOND, what)
    count = round(seconds / step)
    whole = abs(seconds / step - count) < STEP_SLACK and least <= count <= MAX_STEPS
    require(whole, seconds, what, f"s must be {step:g} s times a whole number of at least {least}")
    return count


def step_of(times: Array, dt: float) -> Array:
    """The step in which each time falls."""
    return np.floor(np.minimum(times / dt + STEP_SLACK, MAX_STEPS)).astype(np.int64)


def per_cell(values: Array, size: int, what: str) -> Array:
    if values.shape not in ((), (size,)):
        raise InputError(
            f"{what} has shape {values.shape}. Give one value, or one for each of {size} cells."
        )
    return values


def require(holds: Any, values: Any, what: str, rule: str) -> None:
    """Raise an error that names the first of `values` for which `holds` is false."""
    if not np.asarray(holds).all():
        raise InputError(f"{first_offender(holds, values, what)} {rule}.")


def first_offender(holds: Any, values: Any, what: str) -> str:
    """As in "granule.tau_mem[3] = 8"."""
    holds, values = np.broadcast_arrays(holds, values)
    index = np.unravel_index(np.argmin(holds), holds.shape)
    position = f"[{', '.join(map(str, index))}]" if index else ""
    return f"{what}{position} = {values[index]:.10g}"


def _check_dimension(value: Any, unit: Unit, what: str) -> None:
    # Whoever holds a Brian2 quantity has imported Brian2, so it is never imported here.
    brian2 = sys.modules.get("brian2")
    if brian2 is None:
        return
    if isinstance(value, list | tuple):
        for item in value:
            _check_dimension(item, unit, what)
    elif isinstance(value, brian2.Quantity) and not value.is_dimensionless:
        name, volts, seconds, metres = unit.value
        expected = brian2.volt.dim**volts * brian2.second.dim**seconds * brian2.metre.dim**metres
        if value.dim != expected:
            raise InputError(
                f"{what} has the wrong dimension: it must be in {name}, "
                f"not {brian2.get_unit(value.dim)!r}."
            )
