import time

import gymnasium
import numpy as np
import pytest

import neurocereb as nc


def mirror(encoder, decoder, size=40, period=0.1, **options):
    """Cells that repeat their fibres, between an encoder and a decoder."""
    circuit = nc.Circuit()
    fibres, cells = circuit.input("fibres", size), circuit.population("cells", size, nc.LIF(1e-3))
    circuit.connect(fibres, cells, 2.0, nc.OneToOne())
    circuit.expose([encoder], [decoder], period, **options)
    return circuit


def servo():
    """Pushes a position towards zero, and learns while it does."""
    circuit = nc.Circuit("servo")
    sense, motor = circuit.input("sense", 20), circuit.population("motor", 20, nc.LIF(0.01, 2e-3))
    rule = nc.STDP(a_plus=0.02, a_minus=0.02, w_max=2)
    circuit.connect(sense, motor, 1.2, nc.OneToOne(), plasticity=rule, name="reflex")
    circuit.connect(circuit.input("background", 5), motor, 0.1)
    circuit.noise(motor, nc.WhiteNoise(0.5))
    encoder = nc.RateEncoder(sense, low=[0, 0], high=[1, 1])
    circuit.expose(
        [encoder], [nc.DifferenceDecoder(motor[10:], motor[:10], scale=0.02, tau=0.02)], 0.01
    )
    return circuit


def servo_loop(backend="native", circuit=None, **options):
    position = [0.8]

    def body(action, time):
        position[0] += 0.01 * action[0]
        return [position[0], -position[0]]

    return nc.Loop(circuit or servo(), body, backend, {"background": nc.Poisson(30)}, **options)


def test_rate_coding_carries_each_channel_and_keeps_to_its_limits():
    encoder = nc.RateEncoder("fibres", [-1, 0], [1, 10])
    decoder = nc.RateDecoder("cells", scale=[2 / 200, 10 / 200], offset=[-1, 0], pools=2)
    controller = nc.Controller(mirror(encoder, decoder, limits=(-0.9, [1, 8])))
    for given, expected in [([0.3, 2.5], [0.3, 2.5]), ([-np.inf, 50], [-0.9, 8])]:
        controller.step(given)
        np.testing.assert_allclose(controller.step(given), expected, rtol=0.02)


def test_population_coding_picks_the_nearest_fibre_and_a_tie_keeps_the_winner():
    controller = nc.Controller(
        mirror(nc.PopulationEncoder("fibres", 0, 10), nc.WinnerDecoder("cells", 11), 11)
    )
    assert [controller.step(value).item() for value in (7.1, 0, 9.8)] == [7, 0, 10]
    controller.simulator.silence("cells")
    assert controller.step(3).item() == 10


def test_latency_coding_fires_earlier_for_more():
    circuit = mirror(
        nc.LatencyEncoder("fibres", [0] * 3, 1), nc.RateDecoder("cells"), 3, period=0.021
    )
    loop = nc.Loop(circuit, lambda action, time: [0.25, 1, 0.5], record=["cells"])
    spikes = loop.run(0.042).result.spikes["cells"]
    assert (spikes.steps.tolist(), spikes.neurons.tolist()) == (
        [1, 11, 16, 22, 32, 37],
        [1, 2, 0] * 2,
    )


@pytest.mark.parametrize(("sensory", "motor"), [(0, 0), (3, 0), (2, 4)])
def test_delays_are_whole_periods(sensory, motor):
    circuit = mirror(nc.RateEncoder("fibres", 0, 1), nc.RateDecoder("cells"))
    loop = nc.Loop(
        circuit,
        lambda action, time: time > 0.45,
        sensory_delay=0.1 * sensory,
        motor_delay=0.1 * motor,
    )
    trajectory = loop.run(1.5)
    assert np.flatnonzero(trajectory.observations)[0] == 5
    assert np.flatnonzero(trajectory.actions)[0] == 5 + sensory + motor


@pytest.mark.parametrize("backend", ["brian2", "lava"])
def test_the_same_loop_runs_live_with_the_same_trajectory(backend):
    ours = servo_loop(sensory_delay=0.02).run(0.8)
    with servo_loop(backend, sensory_delay=0.02) as loop:
        halves = [loop.run(0.4) for _ in range(2)]
    assert abs(ours.observations[-1, 0]) < 0.4
    np.testing.assert_array_equal(
        np.vstack([each.observations for each in halves]), ours.observations
    )
    np.testing.assert_array_equal(halves[1].result.weights["reflex"], ours.result.weights["reflex"])


def test_the_interface_is_saved_with_the_circuit(tmp_path):
    nc.save(servo(), tmp_path / "servo.nir")
    loaded = servo_loop(circuit=nc.load(tmp_path / "servo.nir"))
    np.testing.assert_array_equal(loaded.run(0.5).actions, servo_loop().run(0.5).actions)


def test_verify_replays_a_loop_with_its_interventions_and_from_trained_weights():
    training = servo_loop()
    training.run(1)
    with pytest.raises(nc.InputError, match="keep_replay=True"):
        nc.verify(training, 0.1)
    loop = servo_loop(circuit=training.simulator.to_circuit(plastic=True), keep_replay=True)
    loop.run(0.2)
    loop.simulator.silence("motor", slice(0, 3))
    loop.controller.reset()
    verdict = nc.verify(loop, 0.3, must_learn=True)
    assert (verdict.equivalent, verdict.faithful, verdict.steps) == (True, True, 500)

    live = servo_loop(record=["motor"], keep_replay=True)
    fired = len(live.run(0.5).result.spikes["motor"])
    assert nc.verify(live.simulator.replay, backends=["native"]).spikes == fired


@pytest.mark.parametrize(
    ("name", "senses", "decoder"),
    [
        ("CartPole-v1", 4, nc.WinnerDecoder("cells", 2)),
        ("Pendulum-v1", 3, nc.RateDecoder("cells")),
        ("FrozenLake-v1", 16, nc.WinnerDecoder("cells", 4)),
    ],
)
def test_gymnasium_environments_run_through_their_episodes(name, senses, decoder):
    def trajectory():
        circuit = mirror(nc.RateEncoder("fibres", [-1] * senses, 1), decoder, 48, period=0.02)
        return nc.Loop(circuit, gymnasium.make(name), seed=3).run(10)

    first = trajectory()
    assert first.observations.shape == (500, senses)
    assert len(first.returns) >= 2
    np.testing.assert_array_equal(first.observations, trajectory().observations)


def test_pacing_waits_for_the_clock_and_counts_misses(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.append(now.pop() + seconds))
    controller = nc.Controller(
        mirror(nc.RateEncoder("fibres", 0, 1), nc.RateDecoder("cells")), realtime=True
    )
    for work in (0, 0.05, 0.35, 0.02):
        now[0] += work
        controller.step(0.5)
    assert (now[0], controller.missed_deadlines) == (pytest.approx(0.65), 1)


@pytest.mark.parametrize(
    ("observation", "message"),
    [([1, 2], "take 1 values"), (np.nan, "not all numbers"), ("x", "must be numbers")],
)
def test_a_bad_observation_is_refused_and_takes_no_time(observation, message):
    controller = nc.Controller(mirror(nc.RateEncoder("fibres", 0, 1), nc.RateDecoder("cells")))
    with pytest.raises(nc.InputError, match=message):
        controller.step(observation)
    assert controller.simulator.step == 0
