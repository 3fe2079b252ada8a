"""A placed circuit in SANA-FE, which simulates its spikes and their cost on Loihi 1 by itself.

SANA-FE is under the GPL, and serves only as an oracle here and in the tests.
"""

import numpy as np
import sanafe

import neurocereb as nc


def counter(threshold, bias=0, start=0):
    """A cell without leak or current, in whole weights, which both simulators compute alike."""
    return nc.LoihiLIF(4095, 0, threshold, bias_mant=bias, bias_exp=6, v_init=64 * start)


def balanced(size, indegree, drive, seed=0):
    circuit, random = nc.Circuit("balanced", seed=seed), np.random.default_rng(seed)
    cell = counter(1000, random.integers(1, 2 * drive, size), random.integers(0, 1000, size))
    cells, split = circuit.population("cells", size, cell), size * 4 // 5
    circuit.connect(cells[:split], cells, 4, nc.FixedIndegree(indegree))
    circuit.connect(cells[split:], cells, -17, nc.FixedIndegree(indegree // 4))
    return circuit


def converging(size, readers, drive, seed=0):
    """An expansion, of which half stays at rest, and a few cells that read much of it."""
    circuit, random = nc.Circuit("converging", seed=seed), np.random.default_rng(seed)
    cell = counter(1000, random.integers(1, 2 * drive, 256), random.integers(0, 1000, 256))
    mossy = circuit.population("mossy", 256, cell)
    granule = circuit.population("granule", size, counter(100))
    circuit.connect(mossy, granule[: size // 2], 60, nc.Nearby(4, 16))
    purkinje = circuit.population("purkinje", readers, counter(3000, 1))
    circuit.connect(granule, purkinje, 2, nc.FixedIndegree(size // 4))
    return circuit


def simulate(fit):
    """Spikes, joules and seconds in a mean step, with every cell on the core that `fit` chose."""
    program, board, network = fit.program, sanafe.load_loihi(), sanafe.Network()
    groups = {}
    for name, cells in program.populations.items():
        groups[name] = group = network.create_neuron_group(
            name,
            cells.size,
            {"threshold": int(cells.cell.vth)},
            default_synapse_hw_name="loihi_sparse_synapse",
            soma_hw_name="loihi_lif",
        )
        values = np.broadcast_arrays(cells.cell.bias_mant, cells.cell.v_init, np.zeros(cells.size))
        for neuron, core, bias, start, _ in zip(
            group, fit.placement.cores[name], *values, strict=True
        ):
            neuron.set_attributes(model_attributes={"bias": int(bias), "potential": start / 64})
            neuron.map_to_core(board.tiles[core // 4].cores[core % 4])
    for block in program.blocks:
        pairs = list(zip(block.sources.tolist(), block.targets.tolist(), strict=True))
        weights = np.broadcast_to(block.weights * 2.0**block.weight_exp, block.size).tolist()
        groups[block.source].connect_neurons_sparse(
            groups[block.target], {"weight": weights}, pairs
        )
    chip = sanafe.SpikingChip(board)
    chip.load(network)
    found = chip.sim(fit.steps, timing_model="detailed", processing_threads=1)
    totals = found["neurons_fired"], found["energy"]["total"], found["sim_time"]
    return [each / fit.steps for each in totals]
