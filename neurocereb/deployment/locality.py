"""Orders of cells in which those that exchange many spikes are close together."""

import warnings

import numpy as np
import pymetis
from scipy.sparse import csr_array, diags
from scipy.sparse.linalg import lobpcg

from neurocereb.arrays import Array
from neurocereb.deployment.wiring import Wiring, membership

EDGES_PER_CELL = 8
QUIET_SHARE = 0.05
"""Of the mean rate, which each cell is credited with: a silent one may fire in another run."""
WEIGHT_BUDGET = 2**28
"""METIS may be built to add up weights in 32 bits."""
EIGEN_STEPS, SMOOTHING_STEPS = 200, 30
FEWEST_PARTS = 16
"""Of a sheet."""


class Locality:
    """`parts` says which of `count` METIS parts, all of equal load, each cell is in.

    METIS numbers parts by recursive halving, so those with near numbers are near each other too.
    """

    def __init__(self, wiring: Wiring, rates: Array, loads: Array, count: int) -> None:
        self._graph, self._loads = _traffic_graph(wiring, rates), loads
        kind, graph = pymetis.zero_copy_dtype(), self._graph
        self._parts = np.zeros(wiring.n_senders, np.int64)
        if graph.nnz and count > 1:
            weights = np.zeros(wiring.n_senders, kind)
            weights[: wiring.n_cells] = _whole(loads)
            self._parts[:] = pymetis.part_graph(
                count,
                pymetis.CSRAdjacency(graph.indptr.astype(kind), graph.indices.astype(kind)),
                vweights=weights,
                eweights=_whole(graph.data).astype(kind),
                recursive=True,
                options=pymetis.Options(seed=0, ufactor=10, niter=4),
            ).vertex_part
        self.parts = self._parts[: wiring.n_cells]

    def in_strips(self, columns: Array) -> Array:
        """An order for cores in these `columns`, going up one and down the next.

        METIS's parts have ragged shapes, which no grid of tiles fits. So the circuit is laid out
        as a sheet, and that is cut straight.
        """
        across, up = self._sheet().T
        order = np.argsort(across, kind="stable")
        filled = np.cumsum(self._loads[order]) / self._loads.sum()
        strips = np.empty(len(order), np.int64)
        strips[order] = columns[np.minimum(filled * len(columns), len(columns) - 1).astype(int)]
        return np.lexsort((np.where(strips % 2, -up, up), strips))

    def _sheet(self) -> Array:
        """Each part's place by the two smoothest eigenvectors, and each cell's among the parts."""
        parts = membership(self._parts)
        coarse = csr_array(parts.T @ self._graph @ parts)
        coarse.setdiag(0)
        count = coarse.shape[0]
        laplacian = diags(coarse.sum(axis=1)) - coarse
        # Beyond the constant vector, which has the eigenvalue 0, these are the two lowest.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A rough answer serves, converged or not.
            _, places = lobpcg(
                laplacian / (abs(laplacian).max() or 1),
                np.random.default_rng(0).random((count, 2)),
                Y=np.ones((count, 1)),
                largest=False,
                maxiter=EIGEN_STEPS,
            )
        pull = self._graph.sum(axis=1)
        lazy = self._graph + diags(np.where(pull > 0, pull / 4, 1))
        sheet, total = parts @ _squared_up(places), lazy.sum(axis=1).reshape(-1, 1)
        for _ in range(SMOOTHING_STEPS):
            sheet = lazy @ sheet / total
        return sheet[: len(self.parts)]


def _squared_up(sheet: Array) -> Array:
    """Turned so that the smallest box holds it."""
    turns = [np.exp(1j * angle) for angle in np.radians(range(-45, 45, 3))]
    turned = [(sheet @ (1, 1j) * turn).view(float).reshape(-1, 2) for turn in turns]
    return min(turned, key=lambda each: np.ptp(each, axis=0).prod())


def _traffic_graph(wiring: Wiring, rates: Array) -> csr_array:
    """A symmetric sample of the synapses. Inputs take part, since their targets share axons."""
    pairs = wiring.incoming.tocoo()
    fan_in, fan_out = np.bincount(pairs.row), np.bincount(pairs.col, minlength=wiring.n_senders)
    chance = np.minimum(1, EDGES_PER_CELL / np.minimum(fan_in[pairs.row], fan_out[pairs.col]))
    kept = (np.random.default_rng(0).random(pairs.nnz) < chance) & (pairs.row != pairs.col)
    # One message serves all targets on a core, so the more a cell has, the less each one counts.
    worth = (rates + QUIET_SHARE * (rates.mean() or 1)) / np.sqrt(np.maximum(fan_out, 1))
    ends = pairs.row[kept], pairs.col[kept]
    graph = csr_array((worth[ends[1]] / chance[kept], ends), (wiring.n_senders,) * 2)
    return csr_array(graph + graph.T)


def _whole(values: Array) -> Array:
    return np.ceil(values * (WEIGHT_BUDGET / values.sum()))
