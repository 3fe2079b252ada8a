import numpy as np
import pytest
import scipy.stats

import neurocereb as nc


def connected(pattern, size=200, positions=None, weight=1.0, sources=slice(None)):
    circuit = nc.Circuit()
    cells = circuit.population("p", size, nc.LIF(0.01), positions=positions)
    made = circuit.connect(cells[sources], cells, weight, pattern)
    counts = np.zeros((size, size), int)
    np.add.at(counts, (made.targets, made.sources), 1)
    assert counts.max() <= 1
    return counts, made


def test_all_to_all_and_one_to_one():
    assert connected(None)[0].all()
    np.testing.assert_array_equal(connected(nc.OneToOne())[0], np.eye(200))
    np.testing.assert_array_equal(connected(nc.AllToAll(autapses=False))[0], 1 - np.eye(200))


@pytest.mark.parametrize("count", [1, 15, 60, 149])
def test_fixed_indegree_is_exact_and_even(count):
    counts, _ = connected(nc.FixedIndegree(count, autapses=False), sources=slice(50, None))
    assert (counts.sum(axis=1) == count).all()
    assert not counts.diagonal().any()
    assert not counts[:, :50].any()
    assert scipy.stats.chisquare(counts[:, 50:].sum(axis=0)).pvalue > 1e-3


@pytest.mark.parametrize("p", [0, 1e-30, 0.01, 0.5, 1])
def test_probability(p):
    counts, _ = connected(nc.Probability(p))
    for half in (counts[:100], counts[100:]):
        assert half.sum() == pytest.approx(p * half.size, abs=4 * (p * (1 - p) * half.size) ** 0.5)


def test_within_distance_matches_brute_force():
    places = np.random.default_rng(0).random((200, 2))
    near = np.linalg.norm(places[:, None] - places, axis=-1) <= 0.2
    np.testing.assert_array_equal(connected(nc.WithinDistance(0.2), positions=places)[0], near)
    thinned, _ = connected(nc.WithinDistance(0.2, p=0.5), positions=places)
    assert not thinned[~near].any()
    assert thinned.sum() / near.sum() == pytest.approx(0.5, abs=0.04)


def test_grid_neighbours_are_all_within_one_spacing():
    counts, _ = connected(nc.WithinDistance(0.1, autapses=False), positions=np.arange(200) * 0.1)
    assert counts.sum() == 2 * 199


def test_explicit_chooses_entries_of_a_weight_matrix():
    mask, weights = np.eye(4, k=1), np.arange(16.0).reshape(4, 4)
    assert connected(nc.Explicit(mask), 4, weight=weights)[1].weights.tolist() == [1, 6, 11]


@pytest.mark.parametrize(
    ("distribution", "reference"),
    [
        (nc.Uniform(-1, 3), scipy.stats.uniform(-1, 4)),
        (nc.Normal(2, 0.5), scipy.stats.norm(2, 0.5)),
        (nc.Normal(2, 0.5, low=2), scipy.stats.halfnorm(2, 0.5)),
        (nc.LogNormal(2, 0.5), scipy.stats.lognorm(0.5, scale=2)),
    ],
)
def test_distributions(distribution, reference):
    weights = connected(None, 50, weight=distribution)[1].weights
    assert scipy.stats.kstest(weights, reference.cdf).pvalue > 1e-3


def test_nearby_sources_are_near_distinct_and_of_the_counts_given():
    circuit = nc.Circuit()
    ends = circuit.input("pre", 500), circuit.population("post", 2000, nc.LIF(0.01))
    made = circuit.connect(*ends, 0.1, nc.Nearby([2, 7], among=10))
    assert set(np.bincount(made.targets)) == {2, 7}
    assert len(set(zip(made.targets, made.sources, strict=True))) == made.size
    assert np.abs(made.sources - made.targets / 4)[(made.targets - 20) % 2000 < 1960].max() < 6
    with pytest.raises(nc.InputError, match="at most the 10 nearby"):
        circuit.connect(*ends, 0.1, nc.Nearby(11, among=10))


def test_staggered_values_cover_their_range_in_any_run():
    cells = nc.Circuit().population("cells", 200, nc.LIF(0.01, bias=nc.Staggered(10, 20)))
    runs = cells.cell.bias.reshape(-1, 8)
    assert np.abs(runs.mean(axis=1) - 15).max() < 1  # Random ones would reach about 2.5.
    assert np.ptp(runs, axis=1).min() > 8
