"""A reflex in spikes balances Gymnasium's pole. It is wired by hand, and learns nothing."""

import gymnasium
import numpy as np

import neurocereb as nc

# An observation is the cart's position and speed, and the pole's angle and its rate of change.
REACH = np.array([2.4, 2.0, 0.1, 1.0])
GAINS = np.array([0.2, 0.3, 0.5, 1.0])

circuit = nc.Circuit("reflex")
sense = circuit.input("sense", 4 * 20)
motor = circuit.population("motor", 2 * 10, nc.LIF(5e-3, v_init=nc.Uniform(0, 1), bias=300))
# Each fibre fires at half its top rate for a value of 0, and a steady current takes that off.
push = 0.04 * GAINS.repeat(20)
circuit.connect(sense, motor, np.outer(np.repeat([-1, 1], 10), push))
circuit.current("balance", motor, limit=500)
circuit.expose(
    [nc.RateEncoder(sense, -REACH, REACH, max_rate=500)],
    [nc.WinnerDecoder(motor, pools=2)],
    period=0.02,
)

inputs = {"balance": np.repeat([1, -1], 10) * push.sum() * 250}
loop = nc.Loop(circuit, gymnasium.make("CartPole-v1"), inputs=inputs)

if __name__ == "__main__":
    returns = loop.run(duration=50.0).returns
    print(f"steps balanced in each episode: {returns}")
    assert np.mean(returns) > 200
