import numpy as np
import pytest
from support import TESTS, json_of, python

import neurocereb as nc
from neurocereb.backends.lava import stock

# Lava forks, so it gets a process of its own.
GRAPH = """
import json, numpy as np, neurocereb as nc
from scipy.sparse import csr_matrix
from neurocereb.backends.lava import stock
from lava.magma.core.learning.learning_rule import Loihi2FLearningRule
from lava.proc.dense.process import DelayDense
from lava.proc.io.sink import RingBuffer
from lava.utils.weightutils import SignMode

random, steps = np.random.default_rng(0), 80
source = stock.RingBuffer(data=(random.random((6, 35)) < 0.3).astype(int))
first = stock.LIF(shape=(8,), du=1500, dv=300, vth=400, bias_mant=random.integers(0, 900, 8), bias_exp=1, name="first")
second = stock.ATRLIF(shape=(5,), theta_0=120, name="second")
third = stock.LIF(shape=(4,), du=4095, dv=100, vth=300, v=5000, name="third")
rule = Loihi2FLearningRule(dw="2^1*x0 - 2^-3*y0*x1", x1_impulse=16, x1_tau=6, rng_seed=5)
learner = stock.LearningDense(weights=random.integers(20, 90, (4, 8)), learning_rule=rule, sign_mode=SignMode.EXCITATORY)
for sender, connection, receiver in (
    (source, stock.Dense(weights=random.integers(-99, 300, (8, 6))), first),
    (first, DelayDense(weights=random.integers(0, 40, (5, 8)), delays=random.integers(0, 5, (5, 8)), weight_exp=1, num_weight_bits=6), second),
    (second, stock.Sparse(weights=csr_matrix(random.integers(-30, 1, (8, 5)))), first),
    (first, learner, third),
):
    sender.s_out.connect(connection.s_in)
    connection.a_out.connect(receiver.a_in)
third.s_out.connect(learner.s_in_bap)
sinks = {cells.name: RingBuffer(shape=cells.s_out.shape, buffer=steps) for cells in (first, second, third)}
for cells in (first, second, third):
    cells.s_out.connect(sinks[cells.name].a_in)

ours = nc.simulate(nc.from_lava(second), steps * 1e-3)
first.run(stock.RunSteps(steps), stock.Loihi2SimCfg(select_tag="fixed_pt"))
theirs = {name: sink.data.get().T for name, sink in sinks.items()} | {"weights": learner.weights.get()}
first.stop()
mine = {name: each.to_dense() for name, each in ours.spikes.items()} | {"weights": ours.weights[learner.name]}
print(json.dumps({key: [int(own.sum()), bool((own == mine[key]).all())] for key, own in theirs.items()}))
"""


def test_a_lava_graph_keeps_every_spike_and_weight(tmp_path):
    (tmp_path / "graph.py").write_text(GRAPH)
    for name, (total, same) in json_of(python(tmp_path / "graph.py", **TESTS)).items():
        assert total > 20, name
        assert same, name


def test_an_open_port_becomes_an_input():
    dense, cells = stock.Dense(weights=np.eye(2) * 90, name="in 1"), stock.LIF(shape=(2,), vth=50)
    dense.a_out.connect(cells.a_in)
    assert list(nc.from_lava(cells).inputs) == ["in_1_in"]


def test_what_would_differ_is_refused():
    from lava.proc.lif.process import LIFReset

    with pytest.raises(nc.InputError, match="is a LIFReset"):
        nc.from_lava(LIFReset(shape=(1,)))
    dense = stock.Dense(weights=np.full((1, 2), 3), weight_exp=-1)
    dense.a_out.connect(stock.LIF(shape=(1,)).a_in)
    with pytest.raises(nc.InputError, match="weight_exp = -1"):
        nc.from_lava(dense)
