"""Reading a NeuronGroup's equations, threshold and reset as a LIF with synaptic currents."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy
from brian2.parsing.statements import parse_statement
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str

from neurocereb.arrays import Array, compact
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.units import step_of
from neurocereb.errors import InputError


class Kick(NamedTuple):
    """Adding 1 to a variable delivers `volts` to v in all, with this time constant."""

    volts: Array
    tau: Array


def statements(code: str) -> list[tuple[str, str, Any]]:
    lines = (each.split("#")[0].strip() for each in code.replace(";", "\n").splitlines())
    return [
        (*parts[:2], str_to_sympy(parts[2])) for parts in map(parse_statement, filter(None, lines))
    ]


def symbols(expression: Any) -> set[str]:
    """The names in it. A function that SymPy does not know, such as a TimedArray, counts as `t`."""
    unknown = expression.atoms(sympy.core.function.AppliedUndef)
    return {each.name for each in expression.free_symbols} | ({"t"} if unknown else set())


def evaluate(expression: Any, owner: Any, namespace: Mapping[str, Any], **given: Any) -> Array:
    """Its value in SI units, for each of the cells or synapses of `owner`."""
    free, values = sorted(expression.free_symbols, key=str), []
    for name in map(str, free):
        if name not in given and name in owner.variables:
            given[name] = _state(owner, name, namespace)
        elif name not in given:
            given[name] = owner.resolve_all([name], namespace)[name].get_value()
        values.append(np.asarray(given[name], float))
    with np.errstate(all="ignore"):
        result = sympy.lambdify(free, expression, "numpy")(*values)
    return np.broadcast_to(np.asarray(result, float), len(owner))


class CellReader:
    """`dropped` lists all that our cell leaves out, and `shunts` the terms that it makes linear.

    `written` names the variables that synapses add to.
    """

    def __init__(self, group: Any, namespace: Mapping[str, Any], written: set[str]) -> None:
        self.group, self.namespace = group, namespace
        pairs = group.equations.get_substituted_expressions(group.variables)
        # Brian2 writes the flag (unless refractory) into the equation.
        codes = {name: each.code.replace("int(not_refractory)", "1") for name, each in pairs}
        self.slopes = {name: str_to_sympy(code) for name, code in codes.items()}
        self.varying = {*self.slopes, *written, "t", *group.equations.stochastic_variables}
        self.dropped: list[str] = []
        self.shunts: list[str] = []
        self.v, threshold = self._threshold()
        self.currents = [
            name for name in self.slopes if name != self.v and self._is_current(name, written)
        ]
        self._synaptic, self._decays = sympy.Integer(0), self._current_decays()
        self.cell = self._after_spike(self._membrane(threshold))

    def kick(self, variable: str, mean_v: float) -> Kick:
        """A conductance is taken as a current, with the driving force that it has at `mean_v`."""
        if variable == self.v:  # Brian2 adds it before the next step's decay, and we do after.
            return Kick(np.exp(-self.group.clock.dt_ / self.cell.tau_mem), np.zeros(()))
        if variable not in self.currents:
            return Kick(np.zeros(()), np.zeros(()))
        rest = dict.fromkeys(self.currents, 0.0) | {self.v: mean_v}
        gains = [self._value(self._synaptic.diff(_symbol(each)), **rest) for each in self.currents]
        inverse, column = np.linalg.inv(self._decays), self.currents.index(variable)
        volts, moment = (
            np.einsum("kn,nk->n", gains, each[..., column])
            for each in (-inverse, inverse @ inverse)
        )
        return Kick(
            volts, compact(np.round(np.divide(moment, volts, 0 * volts, where=volts != 0), 12))
        )

    def _value(self, expression: Any, **given: Any) -> Array:
        return evaluate(expression, self.group, self.namespace, **given)

    def _drop(self, what: str, term: Any = None) -> None:
        named = "" if term is None else f"the term {sympy_to_str(term)} of "
        self.dropped.append(f"{self.group.name}: {named}{what}")

    def _threshold(self) -> tuple[str, Array]:
        """The name of the voltage, and its threshold."""
        name, text = self.group.name, self.group.events.get("spike")
        if text is None:
            read = {each for key, own in self.slopes.items() for each in symbols(own) - {key}}
            if len(last := [key for key in self.slopes if key not in read]) != 1:
                raise InputError(
                    f"{name} has no threshold, and no one variable that is its voltage."
                )
            return last[0], np.asarray(np.inf)
        test = str_to_sympy(text)
        high = getattr(test, "gts", None)
        if not isinstance(high, sympy.Symbol) or high.name not in self.slopes:
            raise InputError(f"{name}: the threshold {text!r} must be a variable above a value.")
        moving = symbols(test.lts) & self.varying
        if moving:
            self._drop(f"the threshold {text!r} moves with {', '.join(sorted(moving))}")
        return high.name, self._value(test.lts, t=0)

    def _is_current(self, name: str, written: set[str]) -> bool:
        """Whether synapses feed it, at once or through others, and v does not."""
        reached, count = {name}, 0
        while count < (count := len(reached)):
            reached |= {
                s for key in reached & self.slopes.keys() for s in symbols(self.slopes[key])
            }
        idle = not np.any(self._value(_symbol(name))) and symbols(
            self.slopes[name]
        ) & self.varying == {name}
        return self.v not in reached and bool(
            reached & written or (idle and self._decays_only(name))
        )

    def _decays_only(self, name: str) -> bool:
        reset = statements(self.group.event_codes.get("spike", ""))
        return self.slopes[name].subs(_symbol(name), 0) == 0 and all(
            each[0] != name for each in reset
        )

    def _current_decays(self) -> Array:
        """cells x currents x currents: the matrix of their linear equations."""
        decays = np.zeros((len(self.group), len(self.currents), len(self.currents)))
        for row, name in enumerate(self.currents):
            for term in sympy.Add.make_args(self.slopes[name].expand()):
                own = sorted(symbols(term) & self.varying)
                rate = term / _symbol(own[0]) if own else term
                if len(own) != 1 or own[0] not in self.currents or symbols(rate) & self.varying:
                    self._drop(f"d{name}/dt", term)
                    continue
                decays[:, row, self.currents.index(own[0])] += self._value(rate)
                if own[0] != name:
                    self._drop(f"d{name}/dt, whose rise is merged into one decay", term)
            if (decays[:, row, row] >= 0).any():
                raise InputError(f"{self.group.name}: d{name}/dt has no term that makes it decay.")
            if (
                np.any(self._value(_symbol(name)))
                or "unless refractory" in self.group.equations[name].flags
            ):
                self._drop(f"{name} does not start at 0, or is held while refractory")
        return decays

    def _membrane(self, threshold: Array) -> LIF:
        slope, offset, what = np.zeros(len(self.group)), np.zeros(len(self.group)), f"d{self.v}/dt"
        for term in sympy.Add.make_args(
            self.slopes[self.v].expand(power_exp=False, multinomial=False)
        ):
            own = symbols(term) & self.varying
            linear = len(own) == 1 and not symbols(term / _symbol(min(own))) & self.varying
            if not own:
                offset += self._value(term)
            elif linear and own == {self.v}:
                slope += self._value(term / _symbol(self.v))
            elif own & {*self.currents} and own <= {self.v, *self.currents}:
                self._synaptic += term
                self.shunts += (
                    []
                    if linear
                    else [f"{self.group.name}: the term {sympy_to_str(term)} of {what}"]
                )
            else:
                self._drop(what, term)
        if (slope > 0).any():
            raise InputError(f"{self.group.name}: {what} grows with {self.v}, so it has no leak.")
        tau = np.divide(-1, slope, np.full(len(slope), np.inf), where=slope < 0)
        rest, bias = (
            np.where(slope < 0, offset / np.where(slope < 0, -slope, 1), 0),
            offset * (slope == 0),
        )
        return LIF(
            tau, v_threshold=threshold, v_leak=rest, bias=bias, v_init=self._value(_symbol(self.v))
        )

    def _after_spike(self, cell: LIF) -> LIF:
        group, dt = self.group, self.group.clock.dt_
        if np.isinf(cell.v_threshold).any():
            return replace(cell, v_threshold=np.inf)
        changes: dict[str, Any] = {}
        for name, operator, value in statements(group.event_codes.get("spike", "")):
            new = {"=": value, "+=": _symbol(name) + value, "-=": _symbol(name) - value}.get(
                operator
            )
            if name != self.v or new is None or changes:
                self._drop(f"the reset {name} {operator} {sympy_to_str(value)}")
            elif not symbols(new) & self.varying:
                changes = {"v_reset": self._value(new)}
            elif not symbols(new - _symbol(name)) & self.varying:
                changes = {
                    "v_reset": cell.v_threshold + self._value(new - _symbol(name)),
                    "reset": "subtract",
                }
        if not changes:
            raise InputError(
                f"{group.name}: the reset must set {self.v}, or lower it, by a constant."
            )
        period = group._refractory
        if isinstance(period, str):
            expression = str_to_sympy(period)
            if symbols(expression) & self.varying or not isinstance(expression, sympy.Expr):
                self._drop(f"the refractory condition {period!r}")
                expression = sympy.Integer(0)
            period = self._value(expression)
        # Brian2 counts the step of the spike as the first of the period.
        steps = np.maximum(step_of(np.asarray(period, float), dt) - 1, 0)
        if steps.any() and "unless refractory" not in group.equations[self.v].flags:
            self._drop(f"{self.v} goes on changing while refractory, without (unless refractory)")
        return replace(cell, refractory=steps * dt, **changes)


def _state(owner: Any, name: str, namespace: Mapping[str, Any]) -> Any:
    view = owner.state(name, use_units=False)
    return view.get_item(slice(None), namespace=namespace) if hasattr(view, "get_item") else view


def _symbol(name: str) -> Any:
    return str_to_sympy(name)
