"""A positive pathway that proposes actions, and a negative pathway that vetoes them.

Everything is binary and happens once in a tick, in these steps:

    0 the inputs; 1 mossy and state; 2 granule and nucleus; 3 purkinje; 4 allowed;
    5 action, idle and olive.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LoihiLIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.learning import Via
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.patterns import AllToAll, FixedIndegree, OneToOne
from neurocereb.authoring.randomness import Choice
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.units import require
from neurocereb.backends.result import Result
from neurocereb.circuits.wiring import gate
from neurocereb.errors import InputError

TICK, TRACE_TAU = 16, 3
"""Steps. The traces of one tick have died away by the next."""
REQUIRED = 128
"""A fibre is in a granule cell's active set if its absence inhibits the cell this much."""
EVEN = 192
"""The weight for a likelihood of a half."""
MOST_EPOCHS = 8
"""The longest that surely ends between an action and the next tick's senses."""
HASTE = 150
"""In a sequence the nucleus fires after this many 256ths of the usual wait."""


def _trace(lag: int, size: float = 32) -> dict[str, Any]:
    """A source trace that has this size `lag` steps after the spike."""
    return {"x1_impulse": round(size * np.exp(lag / TRACE_TAU)), "x1_tau": TRACE_TAU}


@dataclass(frozen=True)
class Pathways:
    """Learns which of `actions` to take, given binary `senses`, from what is done and what hurts.

    The nucleus proposes an action by naive Bayes or, in a `sequence`, from state cells that hold
    the last action. It forgets over 128 * `slowness` cases. Each granule cell learns the most of
    its fibres that fire together in a `likely` share of cases, and Purkinje cells veto by those.
    """

    senses: int
    actions: int = 1
    granule: int = 256
    likely: float = 1 / 8
    slowness: int = 1
    sequence: bool = False

    def __post_init__(self) -> None:
        rule = "must be 1, 2, 4 or 8"
        require(self.slowness in (1, 2, 4, 8), self.slowness, "Pathways.slowness", rule)
        rule = "must be from 1 to 7 sixteenths"
        require(16 * self.likely in range(1, 8), self.likely, "Pathways.likely", rule)

    def build(self, name: str = "pathways", seed: int = 0) -> Circuit:
        circuit, count = Circuit(name, seed=seed), self.actions
        clock, sense = circuit.input("clock", 1), circuit.input("sense", self.senses)
        for name in ("go", "stop", "hurt"):
            circuit.input(name, count)
        # Each sense has a cell that fires when it is on, and then one for when it is off.
        mossy = circuit.population("mossy", 2 * self.senses, gate())
        circuit.connect(sense, mossy, np.kron([[1], [-1]], np.eye(self.senses)))
        circuit.connect(clock, mossy[self.senses :], 1)
        nucleus = LoihiLIF(du=4095, dv=0, vth=HASTE) if self.sequence else gate()
        circuit.population("nucleus", count, nucleus)
        for name in ("purkinje", "allowed", "action"):
            circuit.population(name, count, gate())
        _sum(circuit, "allowed", nucleus=(1, 2), purkinje=(-1, 1))
        _sum(circuit, "action", go=(2, 5), allowed=(1, 1), stop=(-1, 5))
        self._negative_pathway(circuit)
        (self._state_cells if self.sequence else self._naive_bayes)(circuit)
        circuit.output("action")
        return circuit

    def inputs(self, senses: Any, go: Any = 0, stop: Any = 0, hurt: Any = 0) -> dict[str, Spikes]:
        """Spikes for a tick of each row of `senses`. The others are cases x actions.

        `go` forces an action, and `stop` prevents it. Both teach. `hurt` only teaches the veto.
        """
        senses = np.atleast_2d(senses)
        shape, spikes = (len(senses), self.actions), {}
        given = {"clock": np.ones((len(senses), 1), bool), "sense": senses}
        for name, values in {"go": go, "stop": stop, "hurt": hurt}.items():
            if np.shape(values) not in ((), shape):
                raise InputError(f"{name} has shape {np.shape(values)}, but must be {shape}.")
            given[name] = np.broadcast_to(values, shape)
        for name, values in given.items():
            own = Spikes.from_dense(values)
            events = own.events._replace(steps=TICK * own.steps)
            spikes[name] = Spikes.trusted(events, own.size, TICK * len(senses), own.dt, 0)
        return spikes

    def duration(self, cases: int) -> float:
        return cases * TICK * 1e-3

    def fired(self, result: Result, name: str = "action") -> Array:
        """Cases x cells."""
        ticks = result.spikes[name].to_dense().reshape(result.n_steps // TICK, TICK, -1)
        return np.asarray(ticks.any(axis=1))

    def active_sets(self, weights: Any) -> Array:
        """Granule x mossy cells, from `Result.weights`."""
        return np.roll(weights["absence"] <= -REQUIRED, self.senses, axis=1)

    def _negative_pathway(self, circuit: Circuit) -> None:
        count, mossy = self.actions, circuit["mossy"]
        granule = circuit.population("granule", self.granule, gate())
        circuit.connect("clock", granule, REQUIRED, delay=2e-3)
        # A fibre's opposite inhibits the cell. That grows when the cell fires with the fibre, and
        # fades in every tick, so it lasts if the cell fires with the fibre often enough.
        rule = LoihiRule(f"2^-2*y0*(x1 - 32) + {16 * self.likely:.0f}*2^-1*u4", **_trace(1))
        dendrites = FixedIndegree(min(5, mossy.size))
        weights = Choice(range(-48, 0))
        circuit.connect(mossy, granule, weights, dendrites, plasticity=rule, name="absence")
        # One olive cell fires when an action was wrongly allowed, and one when wrongly vetoed.
        olive = circuit.population("olive", 2 * count, gate(2))
        _sum(circuit, olive[:count], allowed=(2, 1), stop=(1, 5), hurt=(1, 5))
        _sum(circuit, olive[count:], purkinje=(2, 2), go=(1, 5))
        errors = Via(olive, weight=np.kron([32, -32], np.eye(count)))
        perceptron = LoihiRule("2^-5*u0*y2*x1", **_trace(4))
        circuit.connect(
            granule, "purkinje", 128, plasticity=perceptron, modulator=errors, name="veto"
        )
        circuit.connect(granule, "purkinje", -128, name="basket")

    def _naive_bayes(self, circuit: Circuit) -> None:
        """A weight settles at 2 * EVEN * p / (p + 1/2), which is close to a logarithm of p."""
        circuit.population("idle", self.actions, gate())
        _sum(circuit, "idle", go=(-2, 5), allowed=(-1, 1), stop=(1, 5))
        circuit.connect("clock", "idle", 1, delay=5e-3)
        # The engine rounds all weights of an epoch with one random number, so their errors add up.
        # Each share of the fibres has epochs of another length, and so numbers of its own.
        shares = np.array_split(range(2 * self.senses), min(-(-self.senses // 3), MOST_EPOCHS))
        for name, teacher, sign in (("evidence", "action", 1), ("doubt", "idle", -1)):
            # y3 stays 0. The engine drops five bits of a product this wide, which slows the term.
            # The last term gives back what the two products lose by rounding down.
            decay = f"2^-7*y0*w*(y3 + {16 // self.slowness})"
            dw = f"-2^-7*y0*x1*(w {-2 * sign * EVEN:+}) - {decay} + 2^-7*y0"
            for epoch, cells in enumerate(shares, 1):
                rule = LoihiRule(dw, t_epoch=epoch, **_trace(4, 32 / self.slowness))
                learning: Any = {"plasticity": rule, "teacher": teacher, "name": f"{name}{epoch}"}
                circuit.connect(circuit["mossy"][cells], "nucleus", sign * EVEN, **learning)
        # Two cells make the prior as steep as the log odds. At first it allows everything.
        circuit.connect("clock", circuit.population("state", 2, gate()), 1)
        circuit.connect("clock", "nucleus", -EVEN, delay=2e-3)
        self._prior(circuit, 3 * EVEN // 4, "6*2^-7")

    def _state_cells(self, circuit: Circuit) -> None:
        state = circuit.population("state", self.actions, gate())
        circuit.connect(state, state, 1, OneToOne(), TICK * 1e-3)
        circuit.connect("action", state, 2 * np.eye(self.actions) - 1, delay=(TICK - 4) * 1e-3)
        _sum(circuit, "nucleus", go=(HASTE + 1, 2))  # That empties it.
        self._prior(circuit, 0, "2^-4")

    def _prior(self, circuit: Circuit, weight: int, gain: str) -> None:
        """A weight settles in proportion to the chance of the action, in a tick of that state."""
        dw = f"{gain}*y0*x1 - 2^-7*x0*w*(y3 + {32 // self.slowness})"
        rule = LoihiRule(dw, **_trace(4, 32 / self.slowness))
        circuit.connect(
            "state", "nucleus", weight, AllToAll(), plasticity=rule, teacher="action", name="prior"
        )


def _sum(circuit: Circuit, target: Any, **sources: tuple[int, int]) -> None:
    """Connect each source one to one, with its weight and its delay in steps."""
    for name, (weight, steps) in sources.items():
        circuit.connect(name, target, weight, OneToOne(), steps * circuit.dt)
