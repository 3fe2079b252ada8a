import numpy as np
import pytest

import neurocereb as nc
from neurocereb.authoring.feed import Feed


def draw(stimulus, n_steps=1000, size=4, start=0, seed=0):
    circuit = nc.Circuit()
    circuit.input("mossy", size)
    return Feed(circuit, {"mossy": stimulus}, range(start, start + n_steps), seed).spikes()["mossy"]


def test_poisson_follows_each_kind_of_rate():
    np.testing.assert_allclose(
        draw(nc.Poisson([0, 50, 200, 1000]), 50_000).rates, [0, 50, 200, 1000], rtol=0.06
    )
    by_function = draw(nc.Poisson(lambda time: 100 * (time >= 0.5)), size=400)
    by_table = draw(nc.Poisson(np.repeat([[0], [100]], 500, axis=0)), size=400)
    assert by_function == by_table
    assert by_function.steps.min() == 500
    assert len(by_function) == pytest.approx(20_000, rel=0.03)


def test_the_seed_decides_poisson_spikes():
    assert draw(nc.Poisson(50), seed=1) == draw(nc.Poisson(50), seed=1) != draw(nc.Poisson(50))


def test_regular_and_given_times_fall_in_their_steps():
    assert draw(nc.Regular(100, 0.003, 0.033), size=1).steps.tolist() == [3, 13, 23]
    assert draw(nc.Regular([0, 30, 1000, 7])).counts.tolist() == [0, 30, 1000, 7]
    spikes = draw(nc.SpikeTimes([0.043, 0.003, 0.0059], [0, 3, 1]))
    assert (spikes.steps.tolist(), spikes.neurons.tolist()) == ([3, 5, 43], [3, 1, 0])


@pytest.mark.parametrize(
    "stimulus",
    [
        nc.Poisson(80),
        nc.Poisson(lambda time: 300 * time),
        nc.Regular([3, 70, 333, 1000], start=0.0105),
        nc.SpikeTimes(np.arange(0, 1, 0.007)),
    ],
)
def test_a_stimulus_is_the_same_however_the_run_is_cut(stimulus):
    parts = [
        draw(stimulus, n, start=start).to_dense() for start, n in ((0, 1), (1, 336), (337, 663))
    ]
    np.testing.assert_array_equal(np.vstack(parts), draw(stimulus).to_dense())


def test_a_recording_plays_from_the_start_of_the_run():
    recorded = draw(nc.Poisson(80), start=500)
    for form in (recorded, recorded.to_dense(), recorded.to_dense().astype(float).tolist()):
        np.testing.assert_array_equal(draw(form, start=7).to_dense(), recorded.to_dense())


@pytest.mark.parametrize(
    ("stimulus", "message"),
    [
        (np.zeros((4, 1000)), r"shape \(4, 1000\), but steps x size is \(1000, 4\)"),
        (np.full((1000, 4), 2), "must be 0 or 1"),
        (np.full((1000, 4), np.nan), "nan"),
        (nc.Poisson(2000), "2000 Hz must lie between"),
        (nc.Poisson(-1), "-1 Hz"),
        (nc.Poisson([1, 2]), r"shape \(2,\)"),
        (nc.SpikeTimes([0.0011, 0.0012]), "spikes twice in step 1"),
        (nc.SpikeTimes([0.1], [4]), "outside 0 to 3"),
        (nc.Spikes([1500], [0], 4, 2000), "step 1500 of a 1000-step run"),
        (nc.Spikes([1], [0], 4, 10, dt=1e-4), "dt = 0.0001"),
    ],
)
def test_a_bad_stimulus_names_its_input(stimulus, message):
    with pytest.raises(nc.InputError, match=f"'mossy'.*{message}"):
        draw(stimulus)
