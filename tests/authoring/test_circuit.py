import pickle

import brian2
import numpy as np
import pytest
import scipy.sparse
from support import POISSON, granular_layer

import neurocereb as nc

CELL = nc.LIF(10e-3)


@pytest.fixture
def circuit():
    circuit = nc.Circuit("test")
    circuit.input("mossy", 3)
    circuit.population("granule", 5, CELL)
    circuit.population("chip", 2, nc.LoihiLIF(100, 100, 10))
    return circuit


def dense(circuit, projection, values="weights"):
    matrix = np.zeros((circuit[projection.target].size, circuit[projection.source].size))
    matrix[projection.targets, projection.sources] = getattr(projection, values)
    return matrix


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda c: c.population("granule", 1, CELL), "'granule' is already used"),
        (lambda c: c.input("a/b", 1), "'a/b' cannot be a name"),
        (lambda c: c.input("v", 1), "'v' is reserved"),
        (lambda c: c.input("fibres", 0), "fibres.size"),
        (lambda c: c.input("fibres", 2.5), "fibres.size"),
        (lambda c: c.input("fibres", 10**12), "fibres.size.*limit"),
        (lambda c: c.population("p", 2, nc.LIF(np.nan)), "p.tau_mem = nan"),
        (lambda c: c.population("p", 2, nc.LIF(-1)), "p.tau_mem = -1"),
        (lambda c: c.population("p", 2, nc.LIF("slow")), "p.tau_mem must be a number"),
        (lambda c: c.population("p", 2, nc.LIF(1, bias=[0, np.inf])), r"p.bias\[1\] = inf"),
        (lambda c: c.population("p", 2, nc.LIF([1, 2, 3])), r"p.tau_mem has shape \(3,\)"),
        (lambda c: c.population("p", 2, nc.LIF(1, v_reset=1)), "p.v_threshold.*above v_reset"),
        (lambda c: c.population("p", 2, nc.LIF(5 * brian2.mV)), "p.tau_mem.*dimension.*seconds"),
        (lambda c: c.population("p", 2, nc.LIF([brian2.mV] * 2)), "p.tau_mem.*dimension"),
        (lambda c: c.population("p", 2, nc.LoihiLIF(1.5, 1, 1)), "p.du = 1.5"),
        (lambda c: c.population("p", 2, nc.LIF), "p needs a cell"),
        (lambda c: c.connect("mosy", "granule", 1), "'mosy'. Did you mean 'mossy'"),
        (lambda c: c.connect("granule", "mossy", 1), "mossy is an input"),
        (lambda c: c.connect("mossy", "granule", np.nan), "mossy_to_granule.weight = nan"),
        (lambda c: c.connect("mossy", "granule", np.ones((3, 5))), r"\(5, 3\). Transpose"),
        (lambda c: c.connect("mossy", "granule", brian2.nA), "weight.*dimension.*volts"),
        (lambda c: c.connect("mossy", "granule", 1, delay=5e-4), "delay = 0.0005 s is under one"),
        (lambda c: c.connect("mossy", "granule", 1, nc.OneToOne()), "3 sources and 5 targets"),
        (lambda c: c.connect("mossy", "granule", 1, nc.FixedIndegree(4)), "exceeds the 3 sources"),
        (lambda c: c.connect("mossy", "granule", 1, nc.Probability(2)), "p = 2"),
        (lambda c: c.connect("mossy", "granule", 1, nc.WithinDistance(1)), "needs positions"),
        (lambda c: c.connect("mossy", "granule", 1, "all"), "must be a pattern"),
        (lambda c: c.connect("mossy", "chip", 0.5), "mossy_to_chip.weight = 0.5.*whole"),
        (lambda c: c.connect(nc.Circuit().input("mossy", 3), "chip", 1), "another circuit"),
        (lambda c: c["granule"][7], "Cannot index granule"),
        (lambda c: c["granule"][2:9], "runs past granule's 5 cells"),
        (lambda c: c["granule"][[1, 1]], "names a cell twice"),
        (lambda c: c.output("mossy"), "whole population"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_changes_nothing(circuit, mistake, message):
    before = circuit.members()
    with pytest.raises(nc.NeurocerebError, match=message) as caught:
        mistake(circuit)
    assert "(test_circuit.py, line " in str(caught.value)
    assert circuit.members() == before


def test_brian2_quantities_become_si():
    ms, mv = brian2.ms, brian2.mV
    circuit = nc.Circuit(dt=0.5 * ms)
    cells = circuit.population("p", 2, nc.LIF([10, 20] * ms, v_threshold=15 * mv, bias=mv / ms))
    synapses = circuit.connect(cells, cells, nc.Uniform(2 * mv, 2 * mv), delay=3 * ms)
    assert circuit.dt == 5e-4
    np.testing.assert_allclose(cells.cell.tau_mem, [0.01, 0.02])
    np.testing.assert_allclose(
        [cells.cell.bias, synapses.weights, synapses.delays], [1, 2e-3, 3e-3]
    )


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_matrices_land_on_the_sliced_cells(circuit, form):
    weights, delays = form([[1.0, 0], [-2, 3]]), form([[1e-3, 0], [2e-3, 3e-3]])
    made = circuit.connect(circuit["mossy"][1:], circuit["granule"][[4, 0]], weights, delay=delays)
    expected = np.zeros((5, 3))
    expected[4, 1], expected[0, 1], expected[0, 2] = 1, -2, 3
    np.testing.assert_array_equal(dense(circuit, made), expected)
    np.testing.assert_array_equal(dense(circuit, made, "delays"), np.abs(expected) * 1e-3)


def test_changing_an_array_afterwards_does_not_change_the_circuit(circuit):
    weights = np.arange(1.0, 16).reshape(5, 3)
    made = circuit.connect("mossy", "granule", weights)
    weights[:] = 0
    assert made.weights.sum() == 120


def test_wiring_depends_on_the_seed_and_not_on_other_projections():
    def sources(seed, extra):
        circuit = nc.Circuit(seed=seed)
        cells = circuit.population("p", 50, CELL)
        if extra:
            circuit.connect(cells, cells, 1, nc.Probability(0.5), name="extra")
        return circuit.connect(cells, cells, 1, nc.FixedIndegree(3)).sources

    np.testing.assert_array_equal(sources(1, False), sources(1, True))
    assert not np.array_equal(sources(1, False), sources(2, False))


def test_instances_have_their_own_names_and_wiring():
    whole = nc.Circuit("whole")
    mossy = whole.input("mossy", 64)
    left = whole.include("left", granular_layer(), {"mossy": mossy[:32]})
    whole.include("right", granular_layer(), {"mossy": mossy[32:]})
    whole.include("spare", granular_layer())
    assert left["granule"] is whole["left.granule"]
    assert list(whole.inputs) == ["mossy", "spare.mossy"]
    first, second = (whole.projections[f"{side}.mossy_to_granule"] for side in ("left", "right"))
    assert first.sources.max() < 32 <= second.sources.min()
    assert not np.array_equal(first.sources, second.sources - 32)

    outer = nc.Circuit("outer")
    outer.include("brain", whole, {"mossy": outer.input("mossy", 64)})
    result = nc.simulate(outer, 0.2, POISSON | {"brain.spare.mossy": nc.Poisson(0)})
    assert len(result.spikes["brain.left.granule"]) > 100
    assert len(result.spikes["brain.spare.granule"]) == 0


def test_a_failed_instance_leaves_nothing_behind(circuit):
    before = circuit.members()
    with pytest.raises(nc.InputError, match=r"zone\.mossy has 32 fibres, but is fed by 3"):
        circuit.include("zone", granular_layer(), {"mossy": "mossy"})
    assert circuit.members() == before


def test_a_lesion_takes_its_projections_and_spares_the_original():
    whole = granular_layer()
    assert list(whole.without("golgi").projections) == ["mossy_to_granule"]
    assert len(whole.projections) == 3


def test_a_circuit_and_its_program_can_be_sent_to_another_process():
    circuit = granular_layer()
    expected = nc.simulate(circuit, 0.1, POISSON).spikes
    for each in (circuit, nc.compile(circuit)):
        assert nc.simulate(pickle.loads(pickle.dumps(each)), 0.1, POISSON).spikes == expected
