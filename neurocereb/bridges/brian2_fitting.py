"""Fitting our linear cells to a Brian2 network that has more, by simulating both."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import brian2
import numpy as np
from scipy.optimize import least_squares

from neurocereb.arrays import Array
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.units import to_steps
from neurocereb.backends.brian2.backend import own_settings
from neurocereb.backends.simulator import simulate
from neurocereb.bridges.brian2_network import NetworkReader, Tuning
from neurocereb.errors import NeurocerebWarning

MOST_LESIONS, WATCHED_CELLS, MOST_ROUNDS = 3, 50, 25
QUIET_RATE = 0.5
"""Hertz. Rates are compared as ratios, and below this a ratio means little."""
RELUCTANCE = 0.02
"""How much the fit minds leaving its first estimate, beside a ratio of rates."""


@dataclass(frozen=True)
class _Run:
    """The original, `without` one Synapses or whole."""

    without: Any
    inputs: Mapping[str, Spikes]
    rates: Mapping[str, float]
    mean_v: Mapping[str, float]


def fitted(
    network: Any, reader: NetworkReader, duration: float
) -> tuple[Circuit, dict[str, tuple[float, float]]]:
    """The circuit, and rates there and here.

    Shunting inhibition has no driving force at rest, so each conductance starts with the one at
    the mean v. The strengths are then fitted to the rates with and without each inhibition.
    """
    whole = _observe(network, reader, duration, None)
    inhibitory = (
        link.owner
        for link in reader.links
        if isinstance(link.owner, brian2.Synapses)
        and (
            link.amounts.mean()
            * reader.cells[link.target.name]
            .kick(link.variable, whole.mean_v[link.target.name])
            .volts.mean()
        )
        < 0
    )
    lesions = list({each.name: each for each in inhibitory}.values())[:MOST_LESIONS]
    runs = [whole, *(_observe(network, reader, duration, each) for each in lesions)]
    knobs = [
        (name, variable)
        for name, cells in reader.cells.items()
        if np.isfinite(cells.cell.v_threshold).all()
        for variable in (None, *sorted({k.variable for k in reader.links if k.target.name == name}))
    ]

    def tunings(values: Array) -> dict[str, Tuning]:
        turned, found = dict(zip(knobs, values - 1, strict=True)), {}
        for name, cells in reader.cells.items():
            cell = cells.cell
            factors = {
                key: float(np.exp(x)) for (own, key), x in turned.items() if own == name and key
            }
            bias = 0.0
            if (name, None) in turned:
                climb = (cell.v_threshold - cell.v_reset) / np.minimum(cell.tau_mem, 1)
                bias = turned[name, None] * float(np.mean(climb)) / 4
            found[name] = Tuning(whole.mean_v[name], factors, bias)
        return found

    def compared(values: Array) -> dict[str, tuple[float, float]]:
        found = {}
        for run in runs:
            circuit = reader.circuit(tunings(values), run.without)
            spikes = simulate(circuit, duration, run.inputs, "float").spikes
            for name, rate in run.rates.items():
                key = reader.names[name] + (
                    f" without {run.without.name}" if run.without is not None else ""
                )
                found[key] = rate, float(spikes[reader.names[name]].rates.mean())
        return found

    def misses(values: Array) -> Array:
        theirs, ours = np.log(np.reshape(list(compared(values).values()), (-1, 2)) + QUIET_RATE).T
        return np.concatenate([ours - theirs, RELUCTANCE * (values - 1)])

    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", NeurocerebWarning
        )  # Of the integers, which these runs lack.
        best = np.ones(len(knobs))
        if knobs:
            # Rates are counts, so a step must be wide enough to change them.
            options: Any = {"diff_step": 0.04, "max_nfev": MOST_ROUNDS, "ftol": 0.02, "xtol": 0.005}
            best = least_squares(misses, best, bounds=(-3, 5), **options).x
        return reader.circuit(tunings(best)), compared(best)


def _observe(network: Any, reader: NetworkReader, duration: float, without: Any) -> _Run:
    """The network is put back as it was."""
    n_steps, start = to_steps(duration, reader.dt), round(float(network.t_) / reader.dt)
    spiking = [
        each for each in (*reader.sources, *reader.groups) if "spike" in getattr(each, "events", ())
    ]
    with own_settings():
        spikes = {each.name: brian2.SpikeMonitor(each) for each in spiking}
        voltages = {
            name: brian2.StateMonitor(
                cells.group,
                cells.v,
                np.unique(np.linspace(0, len(cells.group) - 1, WATCHED_CELLS, dtype=int)),
            )
            for name, cells in reader.cells.items()
        }
        added = [*spikes.values(), *voltages.values()]
        network.store(__name__)
        network.add(added)
        try:
            if without is not None:
                without.active = False
            network.run(n_steps * reader.dt * brian2.second, namespace=dict(reader.namespace))
        finally:
            if without is not None:
                without.active = True
            network.remove(added)
            network.restore(__name__, restore_random_state=True)
            del network._stored_state[__name__]
    inputs = {
        reader.names[name]: Spikes(
            np.rint(own.t_[:] / reader.dt) - start, own.i[:], len(own.source), n_steps, reader.dt
        )
        for name, own in spikes.items()
        if name not in reader.cells
    }
    rates = {
        k: len(own.i) / len(own.source) / duration for k, own in spikes.items() if k in reader.cells
    }
    mean_v = {
        k: float(np.mean(getattr(own, f"{reader.cells[k].v}_"))) for k, own in voltages.items()
    }
    return _Run(without, inputs, rates, mean_v)
