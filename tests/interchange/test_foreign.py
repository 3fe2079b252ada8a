"""Other frameworks' NIR files."""

import nir
import numpy as np
import pytest
from scipy.signal import correlate
from support import shared_file

import neurocereb as nc
from neurocereb.interchange.foreign.linear import linear_map

DT = 1e-4
SUBTRACT, ZERO = ({"dialect": "snntorch", "reset": reset} for reset in ("subtract", "zero"))
EXPORTS = {
    "snntorch_leaky_zero": ZERO,
    "snntorch_bias_beta": ZERO,
    "snntorch_conv": {"dt": DT},
    "snntorch_leaky_subtract": SUBTRACT,
    "snntorch_synaptic_zero": ZERO,
    "snntorch_synaptic_zero_nodelay": {"dialect": "snntorch", "reset": "zero-now"},
    "snntorch_synaptic_subtract": SUBTRACT,
    "snntorch_rleaky_subtract": SUBTRACT,
    "snntorch_rsynaptic_subtract": SUBTRACT,
    "norse_lifbox": {"dt": 1e-6},
    "norse_li_readout": {"dialect": "norse"},
    "norse_lif": {"dialect": "norse"},
}


def padded(circuit, spikes):
    inputs = dict.fromkeys(circuit.inputs, np.pad(spikes, ((0, circuit.latency), (0, 0))))
    return (len(spikes) + circuit.latency) * circuit.dt, inputs


def output(circuit, spikes, backend="float"):
    result, (name,) = nc.simulate(circuit, *padded(circuit, spikes), backend), circuit.outputs
    return result.state.get(f"{name}.v", result.spikes[name].to_dense())[circuit.latency :]


def export(name):
    circuit = nc.load(shared_file(f"nir_exports/{name}.nir"), **EXPORTS[name])
    return circuit, np.load(shared_file(f"nir_exports/{name}.npz"))


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_frameworks_own_output(name):
    circuit, run = export(name)
    np.testing.assert_allclose(output(circuit, run["input"]), run["output"], atol=1e-6)
    ours, theirs = output(circuit, run["input"], "native"), run["output"]
    assert np.abs(ours).sum() == pytest.approx(np.abs(theirs).sum(), rel=0.05)


@pytest.mark.parametrize(
    "name",
    [
        name
        if name in ("snntorch_rsynaptic_subtract", "norse_li_readout")
        else pytest.param(name, marks=pytest.mark.long)
        for name in EXPORTS
    ],
)
def test_the_exact_backends_agree_on_an_export(name):
    circuit, run = export(name)
    verdict = nc.verify(circuit, *padded(circuit, run["input"]))
    assert verdict, str(verdict)


def test_the_papers_files():
    trace = np.loadtxt(shared_file("nir_paper/lif_exact.csv"), delimiter=",")
    circuit = nc.load(shared_file("nir_paper/lif_norse.nir"), dt=DT)
    for backend in ("float", "native"):
        assert np.flatnonzero(output(circuit, trace[:, :1], backend)).tolist() == [
            460,
            510,
            710,
            760,
        ]
    assert output(nc.load(shared_file("nir_paper/lif_rockpool.nir"), dt=DT), trace[:, :1]).any()
    assert nc.load(shared_file("nir_paper/braille_noDelay_bias_zero.nir"), dt=DT).latency == 2
    with pytest.raises(nc.FileError, match="edge input -> lif in 'lif1' names 'lif'"):
        nc.load(shared_file("nir_paper/braille_noDelay_bias_zero_subgraph.nir"), dt=DT)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nir_exports/norse_lif", {}, "Give dt=.*dialect="),
        ("nir_exports/norse_lif", {"dt": 1e-3}, "under the step of 0.001 s"),
        ("nir_exports/snntorch_conv", {"dialect": "snntorch"}, "Give reset="),
        ("nir_exports/snntorch_conv", {"dialect": "snnTorch"}, "Did you mean 'snntorch'"),
        ("nir_paper/lif_norse", {"dialect": "norse"}, "Give dt="),
    ],
)
def test_nothing_is_guessed(name, options, message):
    with pytest.raises(nc.FileError, match=message):
        nc.load(shared_file(f"{name}.nir"), **options)


def lif(size, leak=0.0):
    ones = np.ones(size)
    return nir.LIF(tau=ones * 8 * DT, r=ones * 8, v_leak=ones * leak, v_threshold=ones)


def graph(edges, size=6, **nodes):
    ends = {"input": nir.Input(np.array([size])), "output": nir.Output(np.array([size]))}
    pairs = [tuple(edge.split(">")) for edge in edges.split()]
    return nir.NIRGraph(ends | nodes, pairs, type_check=False)


def test_branches_delays_loops_and_inner_graphs_keep_their_timing():
    random = np.random.default_rng(1)
    w, b = random.normal(0.1, 0.4, (5, 6, 6)), random.normal(0.03, 0.05, (3, 6))
    lags, scale = np.array([0, 1, 1, 2, 5, 3]), random.uniform(0.5, 1.5, 6)
    inner = graph("input>a a>loop loop>a a>output", a=lif(6), loop=nir.Affine(w[1], b[1]))
    ones = np.ones(6)
    whole = graph(
        "input>first first>inner inner>second second>wait wait>b b>scale scale>c "
        "input>skip skip>synapse synapse>c c>last last>output",
        first=nir.Affine(w[0], b[0]),
        inner=inner,
        second=nir.Affine(w[2], b[2]),
        wait=nir.Delay(lags * DT),
        b=lif(6, leak=1.3),
        scale=nir.Scale(scale),
        skip=nir.Linear(w[3]),
        synapse=nir.LI(ones * 4 * DT, ones * 2, ones * 0),
        c=nir.IF(ones * 0.5 / DT, ones),
        last=nir.Linear(w[4]),
    )
    spikes, v, fired = random.random((300, 6)) < 0.3, np.zeros((3, 6)), np.zeros((3, 6))
    sent, current, expected = np.zeros((305, 6)), 0, []
    for step, row in enumerate(spikes):

        def fire(cell, change):
            v[cell] += change
            fired[cell] = v[cell] > 1
            v[cell] *= 1 - fired[cell]

        fire(0, -v[0] / 8 + w[0] @ row + b[0] + w[1] @ fired[0] + b[1])
        sent[step + lags, range(6)] = w[2] @ fired[0] + b[2]
        fire(1, (1.3 - v[1]) / 8 + sent[step])
        current += (2 * w[3] @ row - current) / 4
        fire(2, 0.5 * (scale * fired[1] + current))
        expected.append(w[4] @ fired[2])
    circuit = nc.from_nir(whole, dt=DT)
    assert circuit.latency == 4
    assert np.count_nonzero(expected) > 300
    np.testing.assert_allclose(output(circuit, spikes), expected, atol=1e-9)


def test_a_loop_that_cannot_keep_its_timing_says_so():
    weights = {key: nir.Linear(np.eye(6)) for key in ("w", "on", "back")}
    looped = graph("input>w w>a a>on on>b b>back back>a b>output", a=lif(6), b=lif(6), **weights)
    with pytest.raises(nc.FileError, match="b reaches a 1 steps later"):
        nc.from_nir(looped, **ZERO)
    with pytest.warns(nc.NeurocerebWarning, match="b reaches a 1 steps later"):
        nc.from_nir(looped, dt=DT)


def test_an_unsupported_node_is_refused_by_name():
    with pytest.raises(nc.FileError, match="'step' is a Threshold"):
        nc.from_nir(graph("input>step step>output", step=nir.Threshold(np.ones(6))), dt=DT)


def test_a_grouped_and_dilated_convolution():
    random = np.random.default_rng(0)
    kernel, image = random.normal(size=(4, 1, 2, 3)), random.normal(size=(2, 7, 9))
    node = nir.Conv2d((7, 9), kernel, (2, 1), (1, 2), (1, 2), 2, np.arange(4.0))
    matrix, shape, bias = linear_map("conv", node, image.shape)
    wide = np.zeros((4, 2, 5))
    wide[..., ::2] = kernel[:, 0]
    framed = np.pad(image, ((0, 0), (1, 1), (2, 2)))
    expected = [correlate(framed[n // 2], wide[n], "valid")[::2] + n for n in range(4)]
    np.testing.assert_allclose((matrix @ image.ravel() + bias).reshape(shape), expected)


def test_our_standard_nodes_are_read_as_dirac_pulses():
    circuit = nc.Circuit("ours")
    cells = circuit.population("cells", 20, nc.LIF(0.02, 3e-3, bias=60))
    circuit.connect(circuit.input("fibres", 8), cells, nc.Uniform(-0.2, 0.4), delay=3e-3)
    circuit.output(cells)
    bare = nc.to_nir(circuit)
    bare.metadata = {}
    with pytest.raises(nc.FileError, match='dialect="dirac"'):
        nc.from_nir(bare, dt=1e-3)
    runs = (
        nc.simulate(each, 0.3, {"fibres": nc.Poisson(50.0)}, "float").spikes
        for each in (circuit, nc.from_nir(bare, "dirac", 1e-3))
    )
    assert next(runs) == next(runs)


def test_an_export_comes_back_with_the_same_spikes(tmp_path):
    circuit, run = export("snntorch_bias_beta")
    assert nc.export_for("snntorch", circuit, tmp_path / "back.nir") == circuit.latency
    assert {type(each).__name__ for each in nir.read(tmp_path / "back.nir").nodes.values()} == {
        *("Input", "Affine", "CubaLIF", "Output")
    }
    again = nc.load(tmp_path / "back.nir", dt=DT)
    np.testing.assert_array_equal(output(again, run["input"]), run["output"])


def test_what_the_frameworks_cannot_express_is_refused(tmp_path):
    circuit = nc.Circuit("rich")
    fibres = circuit.input("fibres", 2)
    circuit.connect(fibres, circuit.population("tonic", 2, nc.LIF(0.01, bias=5)), 0.1)
    circuit.connect(fibres, circuit.population("slow", 2, nc.LIF(0.01, refractory=2e-3)), 0.1)
    circuit.connect("tonic", "slow", 0.1, name="uneven")
    with pytest.raises(
        nc.InputError, match=r"(?s)one input.*tonic has a bias.*slow has a ref.*uneven.*Two paths"
    ):
        nc.export_for("norse", circuit, tmp_path / "out.nir")
    assert not list(tmp_path.iterdir())
