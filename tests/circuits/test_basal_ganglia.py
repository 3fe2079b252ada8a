import numpy as np
import pytest

import neurocereb as nc
from neurocereb.circuits import (
    ActorCritic,
    BasalGanglia,
    CorticalSheet,
    Critic,
    Player,
    ReceptiveFields,
)


@pytest.mark.parametrize("channels", [2, 5, 20])
def test_only_the_most_salient_of_any_number_is_released(channels):
    saliences = np.random.default_rng(channels).permutation(
        [0.75, *np.linspace(0.6, 0, channels - 1)]
    )
    with nc.Controller(BasalGanglia(channels).build(period=0.1)) as controller:
        at_rest = controller.step(0 * saliences)[:channels]
        *_, rates = (controller.step(saliences)[:channels] for _ in range(2))
    assert at_rest.max() < 10
    assert np.flatnonzero(rates > 20).tolist() == [saliences.argmax()]


def counts(simulator, states, rewards):
    times = simulator.time + Critic.tick * np.arange(len(states))
    inputs = {"state": nc.SpikeTimes(times, states), "reward": nc.SpikeTimes(times[rewards])}
    spikes = simulator.run(Critic.tick * len(states), inputs).spikes
    return (spikes[k].to_dense().reshape(len(states), -1).sum(1) for k in ("striosome", "dopamine"))


@pytest.mark.parametrize("discount", [0.98, 0.5])
def test_dopamine_cells_count_the_td_error(discount):
    random = np.random.default_rng(1)
    states, rewards = random.integers(5, size=200), random.random(200) < 0.3
    with nc.Simulator(Critic(reward=6, discount=0.9).build(5)) as simulator:
        Critic.modulate(simulator, discount=discount)
        values, dopamine = counts(simulator, states, rewards)
    errors = 6 * rewards + discount * values - np.append(0, values[:-1])
    assert len(set(values)) > 4
    assert np.abs(dopamine - 64 - 2 * errors).max() <= 0.5 + 1e-9


def test_the_learning_rate_can_change_while_it_learns():
    def value_after(rate):
        with nc.Simulator(Critic(reward=2).build(1)) as simulator:
            Critic.modulate(simulator, learning_rate=rate)
            values, _ = counts(simulator, [0] * 20, np.ones(20, bool))
        return values[-1]

    assert 0 < 2 * value_after(0.1) < value_after(0.4)


def test_an_agent_learns_an_action_for_each_state_and_explores_as_told():
    agent = ActorCritic(ReceptiveFields.binary(3), actions=3, learning_rate=0.125, actor_pace=2)

    def share_right(trials):
        rights = []
        for state in np.arange(trials) % 3:
            rights.append(player.act(np.eye(3)[state]) == (state + 1) % 3)
            player.finish(rewarded=rights[-1])
        return np.mean(rights)

    with nc.Controller(agent.build(), inputs=agent.noise) as controller:
        player = Player(agent, controller)
        share_right(300)
        controller.simulator.set_learning(False)
        assert share_right(60) > 0.9
        agent.modulate(controller.simulator, exploration=0.5)
        assert share_right(200) < 0.85


def test_one_cell_of_each_tiling_fires_wherever_the_observation_is():
    fields = ReceptiveFields.tiles([0, 2], -1, [1, 3], across=5, tilings=3)
    agent, seen = ActorCritic(fields), set()
    with nc.Controller(agent.build(), inputs=agent.noise, record="cortex") as controller:
        player = Player(agent, controller)
        for observation in np.random.default_rng(0).uniform(-2, 4, (100, 3)):
            player.act(observation)
            cells = controller.result().spikes["cortex"].neurons
            assert (cells // 25).tolist() == [0, 1, 2]
            seen |= set(cells)
    assert len(seen) > 50


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (BasalGanglia(1), "channels"),
        (BasalGanglia(dopamine=2), "dopamine"),
        (ActorCritic(ReceptiveFields.binary(1), discount=1.5), "discount"),
        (ActorCritic(ReceptiveFields.binary(1), learning_rate=0), "learning_rate"),
        (ActorCritic(ReceptiveFields.binary(1), actor_pace=3), "actor_pace"),
        (CorticalSheet(2, 2, np.ones((2, 2))), "length of dictionary"),
        (CorticalSheet(2, 3, np.eye(2)), "size x inputs"),
    ],
)
def test_a_bad_parameter_is_named(part, message):
    with pytest.raises(nc.InputError, match=message):
        part.build()
