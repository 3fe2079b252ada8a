"""Against snnTorch and Norse themselves. They need PyTorch: run `make test-frameworks`."""

from itertools import product

import nir
import numpy as np
import pytest

import neurocereb as nc

pytestmark = pytest.mark.frameworks


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def run(torch, module, spikes):
    state, rows = None, []
    with torch.no_grad():
        for row in torch.tensor(spikes, dtype=torch.float32):
            out, state = module(row[None], state)
            rows.append((out[0] if isinstance(out, tuple) else out).numpy().ravel())
    return np.array(rows) > 0


def network(kind):
    circuit = nc.Circuit("net", dt=5e-4, seed=3)
    cell = nc.LIF(nc.Uniform(5e-3, 0.02), 2e-3, nc.Uniform(-0.055, -0.05), -0.07, -0.07)
    fibres, hidden = circuit.input("fibres", 12), circuit.population("hidden", 16, cell)
    last = circuit.population("last", 5, nc.LIF(np.inf if kind == "chain" else 0.01))
    circuit.connect(fibres, hidden, nc.Normal(1e-3, 4e-3), delay=1e-3)
    circuit.connect(hidden, last, nc.Normal(0.1, 0.2))
    if "loop" in kind:
        circuit.connect(last, last, nc.Normal(0, 0.1))
        circuit.connect(hidden, hidden, nc.Normal(0, 3e-3))
    if "skip" in kind:
        circuit.connect(fibres, last, nc.Normal(0, 0.1), delay=1.5e-3)
    circuit.output(last)
    return circuit


@pytest.mark.parametrize(
    ("framework", "kind"),
    [
        *product(["snntorch", "norse"], ["chain", "loop"]),
        ("snntorch", "skip"),
        ("snntorch", "loop and skip"),
    ],
)
def test_a_framework_runs_our_export_with_the_spikes_of_float(torch, tmp_path, framework, kind):
    circuit, spikes = network(kind), np.random.default_rng(0).random((400, 12)) < 0.2
    latency = nc.export_for(framework, circuit, tmp_path / "net.nir")
    graph = nir.read(tmp_path / "net.nir")
    if framework == "norse":
        module = pytest.importorskip("norse.torch").from_nir(graph, dt=1e-4)
    else:
        module = pytest.importorskip("snntorch.import_nir").import_from_nir(graph)
    ours = nc.simulate(circuit, 0.2, {"fibres": spikes}, "float").spikes["last"].to_dense()
    assert ours.sum() > 50
    np.testing.assert_array_equal(run(torch, module, spikes)[:-latency], ours[latency:])


@pytest.mark.parametrize("reset", ["zero", "subtract"])
@pytest.mark.parametrize("kind", ["Leaky", "RLeaky", "Synaptic", "RSynaptic"])
def test_each_of_snntorchs_cells_is_reset_as_it_is_there(torch, kind, reset):
    snntorch = pytest.importorskip("snntorch")
    torch.manual_seed(0)
    options = {"beta": 0.9} | ({"alpha": 0.7} if "Synaptic" in kind else {})
    options |= {"linear_features": 8} if kind[0] == "R" else {}
    layer, cell = torch.nn.Linear(6, 8), getattr(snntorch, kind)(reset_mechanism=reset, **options)
    spikes, ones = np.random.default_rng(0).random((300, 6)) < 0.5, np.ones(8)
    with torch.no_grad():
        layer.weight *= 3
        rows = torch.tensor(spikes, dtype=torch.float32)
        theirs = np.array([cell(layer(row[None]))[0].numpy()[0] for row in rows])

    def affine(linear):
        return nir.Affine(linear.weight.detach().numpy(), linear.bias.detach().numpy())

    node = nir.LIF(ones * 1e-3, ones * 10, ones * 0, ones)
    if "Synaptic" in kind:
        node = nir.CubaLIF(
            ones * 1e-4 / 0.3, ones * 1e-3, ones * 10, ones * 0, ones, w_in=ones / 0.3
        )
    nodes = {
        "x": nir.Input(np.array([6])),
        "w": affine(layer),
        "cell": node,
        "y": nir.Output(np.array([8])),
    }
    edges = [("x", "w"), ("w", "cell"), ("cell", "y")]
    if kind[0] == "R":
        nodes["loop"], edges = affine(cell.recurrent), [*edges, ("cell", "loop"), ("loop", "cell")]
    circuit = nc.from_nir(nir.NIRGraph(nodes, edges), "snntorch", reset=reset)
    ours = nc.simulate(circuit, 0.03, {"x": spikes}, "float").spikes["cell"].to_dense()
    assert theirs.sum() > 100
    np.testing.assert_array_equal(ours[1:], theirs[:-1])
