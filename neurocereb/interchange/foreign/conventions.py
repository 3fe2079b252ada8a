"""What a framework means by NIR's cells: its step, its integration, and its reset."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import nir
import numpy as np

from neurocereb.arrays import Array, compact
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.units import Unit, require, to_positive
from neurocereb.compiler.discretise import decay_share, first_step_gain, time_constant
from neurocereb.errors import InputError, unknown
from neurocereb.interchange.foreign.linear import Shape, values

SPIKING, SILENT = nir.LIF | nir.CubaLIF | nir.IF, nir.LI | nir.CubaLI | nir.I
DIALECTS = ("nir", "snntorch", "norse", "dirac")
FRAMEWORKS = ("snntorch", "norse")
RESETS = ("zero", "subtract", "zero-now", "zero-late", "subtract-now", "subtract-late")
SNNTORCH_STEP, NORSE_STEP = 1e-4, 1e-6
"""Norse steps by 1 ms, and its exporter multiplies all time constants by 1 ms as well."""
NO_MEMORY = 1 / 200
"""In steps, a time constant that keeps nothing."""


class Response(NamedTuple):
    """The shares that a step takes off v and off its current, and what one input adds to v."""

    leak: Array
    fade: Array
    jump: Array


@dataclass(frozen=True)
class Conventions:
    dialect: str
    dt: float
    reset: str

    @classmethod
    def of(
        cls, nodes: Collection[Any], dialect: str | None, dt: Any, reset: str | None
    ) -> "Conventions":
        for kind, given, known in (("dialect", dialect, DIALECTS), ("reset", reset, RESETS)):
            if given not in (None, *known):
                raise unknown(kind, given, known)
        pairs = [
            (getattr(n, key), n.r) for n in nodes for key in ("tau", "tau_mem") if hasattr(n, key)
        ]
        if dt is None and dialect == "snntorch":
            dt = SNNTORCH_STEP
        if dt is None and dialect == "norse" and all(np.max(tau) <= 1e-3 for tau, _ in pairs):
            dt = NORSE_STEP
        if dt is None:
            raise InputError(
                "it does not state its time step. Give dt= (--dt)"
                + ("." if dialect else ", or the framework that wrote it as dialect= (--dialect).")
            )
        if dialect == "snntorch" and not reset and any(isinstance(n, SPIKING) for n in nodes):
            raise InputError(
                "snnTorch writes the same file for every reset_mechanism. Give reset= (--reset): "
                '"subtract", which is its default, or "zero".'
            )
        if not dialect and pairs and all(np.allclose(tau, r, atol=0) for tau, r in pairs):
            raise InputError(
                'r equals tau, as it does where a spike is a Dirac pulse. Give dialect="dirac" for '
                'that, or dialect="nir" if a spike is the value 1 for one step.'
            )
        return cls(dialect or "nir", to_positive(dt, Unit.SECOND, "dt"), reset or "zero")

    def response(self, name: str, node: Any, shape: Shape) -> Response:
        def read(key: str) -> Array:
            return values(node, key, name, shape, allow_inf=key != "w_in")

        dt, dirac, none = self.dt, self.dialect == "dirac", np.zeros(())
        if isinstance(node, nir.IF | nir.I):
            # The frameworks add an input to v as it is, and the equation adds dt times as much.
            return Response(none, none + 1, read("r") * (dt if self.dialect == "nir" else 1))
        has_current = isinstance(node, nir.CubaLIF | nir.CubaLI)
        key = "tau_mem" if has_current else "tau"
        tau, leak = read(key), self._share(read(key), f"{name}.{key}")
        with np.errstate(invalid="ignore"):  # snnTorch writes beta = 1 as an infinite tau and r.
            jump = np.nan_to_num(read("r") / tau * (1 if dirac else dt), nan=1)
        if not has_current:
            return Response(leak, none + 1, jump)
        fade = self._share(read("tau_syn"), f"{name}.tau_syn")
        require(fade > 0, read("tau_syn"), f"{name}.tau_syn", "must be finite")
        if dirac:
            jump = jump * first_step_gain(tau, read("tau_syn"), dt)
        elif self.dialect != "norse":  # There an input makes the current jump by its whole size.
            jump = jump * fade
        return Response(leak, fade, jump * read("w_in"))

    def cell(self, name: str, node: Any, shape: Shape, leak: Array, lag: int, looped: bool) -> LIF:
        """Without its current. It starts so that it is where the original starts `lag` steps on."""

        def read(key: str, default: float = 0) -> Array:
            absent = getattr(node, key, None) is None
            return np.asarray(default) if absent else compact(values(node, key, name, shape))

        threshold, rest, v_reset = read("v_threshold", np.inf), read("v_leak"), read("v_reset")
        kept = np.maximum(1 - leak, 1e-9) ** lag
        start = np.where(rest < threshold, rest, rest + (v_reset - rest) / kept)
        kind, _, timing = self.reset.partition("-")
        if not timing and self.dialect == "snntorch":
            # Only its Leaky, without recurrence, is zeroed before the next step's input is added.
            timing = (
                "now" if kind == "zero" and isinstance(node, nir.LIF) and not looped else "late"
            )
        late = timing == "late" and isinstance(node, SPIKING)
        return LIF(
            tau_mem=compact(np.maximum(time_constant(leak, self.dt), NO_MEMORY * self.dt)),
            v_threshold=threshold,
            v_leak=rest,
            v_reset=v_reset,
            v_init=start,
            refractory=self.dt * (late and kind == "zero"),
            reset="subtract-late" if late and kind == "subtract" else kind,
        )

    def _share(self, tau: Array, what: str) -> Array:
        require(tau > 0, tau, what, "must be above zero")
        if self.dialect == "dirac":
            return decay_share(tau, self.dt)
        # Files hold these in 32 bits, so a time constant of one step can be a little less.
        require(
            tau > self.dt * (1 - 1e-5), tau, what, f"is under the step of {self.dt:g} s. Check dt"
        )
        return np.where(self.dt / tau > 1 - 1e-6, 1, self.dt / tau)
