import numpy as np
import pytest
from neurocereb.models.oscillator import Oscillator

import neurocereb as nc


@pytest.mark.parametrize(
    "options", [{"seed": 0}, {"seed": 71}, {"frequency": 1.37, "duration": 73}]
)
def test_every_mark_is_reached(options):
    outcome = Oscillator(**options).run()
    assert {name: each.value for name, each in outcome.metrics.items() if not each.passed} == {}
    assert len(outcome.metrics) == 6


def test_the_front_left_leg_is_3x_plus_20_in_raw_spike_counts():
    model = Oscillator(seed=5)
    spikes = model.trial(full=True).simulate().spikes["purkinje"]
    counts = np.bincount(spikes.steps[spikes.neurons < 40] // 20)
    assert len(counts) == 2500
    assert np.abs(counts - (3 * model.exact(np.arange(2500) * 0.02) + 20)).max() < 1


def test_each_variable_is_needed():
    model = Oscillator()
    for first in (0, 63, 126):
        circuit = model.integrator.circuit.copy()
        circuit.connect(circuit["brush"][0], circuit["granule"][first : first + 63], -1)
        legs = model.legs(nc.simulate(circuit, 1, model.integrator.inputs()))
        assert np.abs(legs.values[:, 0] - 3 * model.exact(legs.times) - 20).max() > 5


def test_a_wrong_circuit_misses_its_marks():
    model = Oscillator(duration=10)
    vars(model)["integrator"] = Oscillator(frequency=2.01, amplitude=5.2, duration=10).integrator
    missed = {name for name, each in model.run().metrics.items() if not each.passed}
    assert missed >= {"amplitude_error", "frequency_error", "leg_error"}
