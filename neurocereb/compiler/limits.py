"""What the chip cannot hold. Each function yields one sentence for each violation."""

from collections.abc import Iterator, Sequence

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF, Cell, parameters
from neurocereb.authoring.currents import Current
from neurocereb.authoring.projections import Projection
from neurocereb.authoring.units import first_offender
from neurocereb.chips.formats import (
    ACCUMULATOR_RANGE,
    BIAS_MAX,
    CELL_RANGES,
    DECAY_UNIT,
    MOST_CURRENTS,
)
from neurocereb.compiler.program import Compartments

RELAYED_DELAY_MAX = 65_536


def integer_cell_violations(name: str, cell: Cell) -> Iterator[str]:
    for key, values in parameters(cell).items():
        if not (fits := within(values, CELL_RANGES[key])).all():
            yield (
                f"{first_offender(fits, values, f'{name}.{key}')} is outside the chip's range, "
                "{} to {}.".format(*CELL_RANGES[key])
            )


def physical_cell_violations(cell: LIF, cells: Compartments, dt: float) -> Iterator[str]:
    name, integers, slowest = cells.name, cells.cell, DECAY_UNIT * dt
    if len(cells.taus) >= MOST_CURRENTS:
        yield (
            f"{name} has {len(cells.taus) + 1} synaptic time constants with its own tau_syn, and "
            f"the most is {MOST_CURRENTS}. Let some projections share one."
        )
    for key in ("refractory", "theta_jump"):
        if np.max(getattr(integers, key, 0)) > CELL_RANGES[key][1]:
            what = "adaptation" if key == "theta_jump" else key
            yield f"{name}.{what} = {np.max(getattr(cell, what)):g} is too large to hold. Lower it."
    for key, tau, remedy in (
        ("tau_mem", cell.tau_mem, "tau_mem=inf for no leak"),
        ("tau_adapt", np.where(cell.adaptation, cell.tau_adapt, 0), "a shorter tau_adapt"),
        *(
            ("tau_syn", np.asarray(each), "a shorter tau_syn")
            for each in (cell.tau_syn, *cells.taus)
        ),
    ):
        if not (fits := (tau <= slowest * (1 + 1e-9)) | np.isinf(tau)).all():
            yield (
                f"{first_offender(fits, tau, f'{name}.{key}')} s is too slow for a "
                f"{dt * 1e3:g} ms step: the chip's slowest leak is {slowest:g} s. "
                f"Use {remedy}, or a longer dt."
            )
    if not (fits := within(integers.bias_mant, CELL_RANGES["bias_mant"])).all():
        yield (
            f"{first_offender(fits, cell.bias, f'{name}.bias')} V/s, with v_leak, moves v by "
            "thousands of thresholds in a step. Weaken it, or raise v_threshold."
        )
    if not (fits := within(integers.v_init, CELL_RANGES["v_init"])).all():
        yield (
            f"{first_offender(fits, cell.v_init, f'{name}.v_init')} V is more thresholds away "
            "from v_reset than 24 bits can hold. Start nearer to v_reset."
        )


def current_violations(cells: Compartments, currents: Sequence[Current]) -> Iterator[str]:
    if not currents:
        return
    reach = np.zeros(cells.size)
    for current in currents:
        reach[current.cells] += current.limit
    reach *= cells.scale.per_current if cells.scale else 1
    if (reach + np.abs(cells.cell.bias_mant << cells.cell.bias_exp) > BIAS_MAX).any():
        yield (
            f"The bias of {cells.name}, with {' and '.join(each.name for each in currents)} at the "
            f"limit, is beyond the chip's largest, {BIAS_MAX}. Lower one of them."
        )


def projection_violations(projection: Projection, weights: Array, delays: Array) -> Iterator[str]:
    name = projection.name
    if not (fits := within(weights, ACCUMULATOR_RANGE)).all():
        yield (
            f"{first_offender(fits, projection.weights, f'{name}.weight')} is beyond the 16 bits "
            f"that a cell of {projection.target} can receive in a step. Weaken it."
        )
    if not (fits := delays <= RELAYED_DELAY_MAX).all():
        yield (
            f"{first_offender(fits, projection.delays, f'{name}.delay')} s is over "
            f"{RELAYED_DELAY_MAX:,} steps, the most that is relayed. Delays are in seconds."
        )


def within(values: Array, bounds: tuple[float, float]) -> Array:
    return np.asarray((values >= bounds[0]) & (values <= bounds[1]))
