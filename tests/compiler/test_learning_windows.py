"""Each physical rule's measured window against its equation, unrounded and in integers.

One cell is paired at each interval, many times over, since the engine rounds by chance.
"""

import numpy as np
import pytest
from support import python

import neurocereb as nc
from neurocereb.backends.simulator import OverflowWarning

BACKENDS = pytest.mark.parametrize(("backend", "tolerance"), [("ideal", 0.005), ("native", 0.08)])
SILENT = nc.LIF(0.01, v_threshold=20)


def change_per_pairing(rule, lags, backend, sign=1, reward=None, rest=1.5):
    """The source fires at 0.2 s, the teacher `lags` later, and any modulator as `reward` says."""
    size, circuit = len(lags), nc.Circuit()
    post = circuit.population("post", size, SILENT)
    times = {"pre": np.full(size, 0.2), "teacher": 0.2 + np.asarray(lags)}
    options = {}
    if reward:
        times["dopamine"] = 0.2 + np.asarray(reward[0]) + np.zeros(size)
        options["modulator"] = nc.Via(
            circuit.input("dopamine", size), nc.OneToOne(), weight=reward[1]
        )
    pre, teacher = circuit.input("pre", size), circuit.input("teacher", size)
    circuit.connect(
        pre, post, sign * 0.5, nc.OneToOne(), plasticity=rule, teacher=teacher, name="p", **options
    )
    changes = []
    with nc.Simulator(circuit, backend) as simulator:
        for _ in range(1 if backend == "ideal" else 300):
            inputs = {k: nc.SpikeTimes(simulator.time + t, range(size)) for k, t in times.items()}
            start = simulator.weights["p"].diagonal()
            changes.append(
                sign * (simulator.run(rest + 1e-3, inputs).weights["p"].diagonal() - start)
            )
            simulator.set_weights("p", sign * 0.5)
            simulator.run(3 * rest * bool(reward) + 1e-3, dict.fromkeys(times, nc.Poisson(0)))
    return np.mean(changes, axis=0)


def assert_window(measured, expected, tolerance):
    np.testing.assert_allclose(measured, expected, atol=tolerance * np.abs(expected).max())


@BACKENDS
@pytest.mark.parametrize("sign", [1, -1])
def test_stdp(backend, tolerance, sign):
    lags = np.array([-60, -30, -10, -1, 1, 5, 15, 40]) * 1e-3
    rule = nc.STDP(a_plus=0.02, a_minus=0.013, tau_plus=0.017, tau_minus=0.034, w_max=1)
    expected = np.where(lags > 0, 0.02 * np.exp(-lags / 0.017), -0.013 * np.exp(lags / 0.034))
    assert_window(change_per_pairing(rule, lags, backend, sign, rest=0.5), expected, tolerance)


@BACKENDS
def test_hebbian_with_decay(backend, tolerance):
    lags = np.array([-150, -30, -5, 5, 30]) * 1e-3
    rule = nc.Hebbian(rate=0.05, tau=0.02, tau_decay=20, w_max=1)
    expected = 0.05 * np.exp(-np.abs(lags) / 0.02 - 0.3 / 20) + 0.5 * np.expm1(-0.5 / 20)
    assert_window(change_per_pairing(rule, lags, backend, rest=0.5), expected, tolerance)


@BACKENDS
@pytest.mark.parametrize(("kind", "direction"), [(nc.Marr, 1), (nc.Albus, -1), (nc.Ito, -1)])
def test_climbing_fibre_rules_peak_at_100_ms(backend, tolerance, kind, direction):
    lags = np.array([-50, 0, 20, 100, 250, 600]) * 1e-3
    eligibility = 4 * (2 ** (-lags / 0.1) - 4 ** (-lags / 0.1)) * (lags > 0)
    expected = 0.04 * (direction * eligibility + (kind is nc.Ito) * 0.2 / np.log(2))
    measured = change_per_pairing(kind(rate=0.04, w_max=1), lags, backend)
    assert_window(measured, expected, tolerance)
    assert np.argmax(direction * measured) == 3


@BACKENDS
def test_oja(backend, tolerance):
    lags = np.array([-50, 3, 20, 100]) * 1e-3
    expected = 0.04 * (np.exp(-lags / 0.02) * (lags > 0) - 0.5 / 2)
    rule = nc.Oja(rate=0.04, w_max=1, unit=2)
    assert_window(change_per_pairing(rule, lags, backend, rest=0.5), expected, tolerance)


@BACKENDS
def test_marr_loses_what_its_baselines_say(backend, tolerance):
    lags = np.array([-50, 5, 20, 100]) * 1e-3
    rule = nc.Marr(rate=0.04, w_max=1, peak=0, baseline=5, source_baseline=15)
    expected = 0.04 * (np.exp(-lags / 0.02) * (lags > 0) - 0.02 * (5 + 15))
    assert_window(change_per_pairing(rule, lags, backend, rest=0.5), expected, tolerance)


@BACKENDS
def test_a_climbing_fibre_rule_without_a_delay(backend, tolerance):
    lags = np.array([-10, 0, 10, 50]) * 1e-3
    measured = change_per_pairing(
        nc.Albus(rate=0.03, peak=0, tau=0.025, w_max=1), lags, backend, rest=0.5
    )
    assert_window(measured, -0.03 * np.exp(-lags / 0.025) * (lags >= 0), tolerance)


@BACKENDS
@pytest.mark.parametrize("dopamine", [1.0, -0.6])
def test_dopamine_of_either_sign_reads_the_eligibility(backend, tolerance, dopamine):
    lags, waits = np.array([5, 5, 5, 25, -10]) * 1e-3, np.array([0.05, 0.4, 1.0, 0.05, 0.05])
    rule = nc.Dopamine(rate=0.05, tau=0.02, tau_eligibility=0.5, w_max=1)
    expected = 0.05 * dopamine * np.exp(-lags / 0.02 - (waits - lags) / 0.5) * (lags > 0)
    measured = change_per_pairing(rule, lags, backend, reward=(waits, dopamine))
    assert_window(measured, expected, tolerance)


@BACKENDS
@pytest.mark.parametrize(("fast", "slow"), [(0.5, 2.0), (20.0, 160.0)])
def test_fast_and_slow_weights_pull_on_each_other(backend, tolerance, fast, slow):
    if backend == "ideal" and slow > 10:
        fast, slow = fast / 40, slow / 40
    circuit = nc.Circuit()
    rule = nc.FastSlow(nc.Albus(rate=0.02, w_max=1), fast, slow)
    post = circuit.population("post", 1, SILENT)
    circuit.connect(circuit.input("pre", 1), post, 0.9, plasticity=rule, tags={"d": 0.1}, name="p")
    with nc.Simulator(circuit, backend) as simulator:
        results = [simulator.run(fast, {"pre": nc.Poisson(0)}) for _ in range(3)]
    rest, gap = (
        (0.9 * fast + 0.1 * slow) / (fast + slow),
        np.exp(-np.arange(1, 4) * (1 + fast / slow)),
    )
    assert_window(
        [each.weights["p"].item() for each in results], rest + (0.9 - rest) * gap, tolerance
    )
    assert_window(
        [each.tags["p"]["d"].item() for each in results], rest + (0.1 - rest) * gap, tolerance
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_each_projection_stops_at_its_own_w_max_and_reports_its_losses(sign):
    circuit = nc.Circuit()
    pre, post = circuit.input("pre", 1), circuit.population("post", 1, SILENT)
    for name, w_max in {"a": 1.0, "b": 0.7}.items():
        circuit.connect(
            pre,
            post,
            sign * 0.1,
            plasticity=nc.Marr(rate=0.05, w_max=w_max),
            teacher=pre,
            name=name,
        )
    losses = {each.parameter: each for each in nc.compile(circuit).losses}
    weights = nc.simulate(circuit, 5, {"pre": nc.Regular(20)}).weights
    for name, w_max in {"a": 1.0, "b": 0.7}.items():
        assert sign * weights[name].item() == pytest.approx(losses[f"{name}.w_max"].realised)
        assert losses[f"{name}.w_max"].realised == pytest.approx(w_max, rel=0.04)
        assert losses[f"{name}.dw[y0*x1]"].error < 0.02


def driven(rule):
    circuit = nc.Circuit()
    pre, post = circuit.input("pre", 200), circuit.population("post", 8, SILENT)
    circuit.connect(pre, post, 0.1, plasticity=rule, teacher=circuit.input("olive", 8), name="p")
    return circuit


@pytest.mark.parametrize("rate", [20.0, 80.0])
def test_fast_irregular_fibres_learn_as_in_ideal_by_default(rate):
    circuit = driven(nc.Marr(rate=3e-4, w_max=1))
    inputs = {"pre": nc.Poisson(rate), "olive": nc.Poisson(20.0)}
    rounded, exact = (
        nc.simulate(circuit, 4.0, inputs, backend).weights["p"].mean() - 0.1
        for backend in ("native", "ideal")
    )
    assert rounded == pytest.approx(exact, rel=0.08)


def test_fibres_above_max_rate_are_reported():
    inputs = {"pre": nc.Poisson([150.0] * 3 + [10.0] * 197), "olive": nc.Poisson(1.0)}
    with pytest.warns(OverflowWarning, match="In p, cells fired above the rule's max_rate"):
        result = nc.simulate(driven(nc.Marr(rate=3e-4, w_max=1)), 2.0, inputs)
    assert result.overflows == {"p.x": 3}
    assert not nc.simulate(driven(nc.Marr(rate=3e-4, w_max=1, max_rate=200)), 2.0, inputs).overflows


@pytest.mark.parametrize("backend", ["brian2", "ideal"])
def test_brian2_has_nothing_to_say_about_plastic_synapses(backend):
    script = f"""
import neurocereb as nc
circuit = nc.Circuit()
pre, post = circuit.input("pre", 2), circuit.population("post", 2, nc.LIF(0.01))
circuit.connect(pre, post, 0.1, plasticity=nc.STDP(a_plus=0.01, a_minus=0.01, w_max=1))
nc.simulate(circuit, 0.01, {{"pre": nc.Poisson(10.0)}}, "{backend}")
"""
    done = python("-c", script)
    assert (done.returncode, done.stderr) == (0, "")
