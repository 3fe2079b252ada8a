import numpy as np
import pytest
from scipy.integrate import solve_ivp

import neurocereb as nc
from neurocereb.circuits import Integrator

ROTATION = [[0, 3], [-3, 0]]
SYSTEMS = {
    "damped": ([[0, 1], [-40, -0.8]], None, None, [1, 0], [1.1, 7], 10),
    "driven": ([[0, 1], [-40, -2]], [0, 40], lambda t: np.sin(4 * t), [0, 0], [2.5, 12], 10),
    "coupled": (
        [[0, 1, 0, 0], [-22, 0, 2, 0], [0, 0, 0, 1], [2, 0, -22, 0]],
        *(None, None, [1, 0, 0, 0], [1.1, 5, 1.1, 5], 30),
    ),
    "slow decay": ([[-0.01]], None, None, [1], [1], 300),
    "two inputs": ([[-2]], [[1, -1]], lambda t: [1.0, np.cos(t)], [-0.5], [1], 10),
}


def error(integrator, a, b, u, initial, ranges):
    solution = integrator.solve(u)

    def slope(time, x):
        return np.dot(a, x) + (0 if b is None else np.dot(b, u(time)))

    span = 0, solution.times[-1]
    exact = solve_ivp(slope, span, initial, "DOP853", solution.times, rtol=1e-11, atol=1e-12).y.T
    assert len(exact) == round(integrator.duration / integrator.tick)
    return np.abs((solution.values - exact) / ranges).max()


@pytest.mark.parametrize("name", SYSTEMS)
def test_against_scipy(name):
    a, b, u, initial, ranges, duration = SYSTEMS[name]
    options = {"initial": initial, "ranges": ranges, "duration": duration, "tolerance": 0.002}
    integrator = Integrator(a, b, input_ranges=None if b is None else 1, **options)
    assert error(integrator, a, b, u, initial, ranges) <= 0.002


@pytest.mark.parametrize("seed", range(8))
def test_the_error_bound_holds_for_random_systems(seed):
    rng = np.random.default_rng(seed)
    n, tolerance = rng.integers(1, 6), 10.0 ** -rng.integers(1, 7)
    spin = rng.normal(0, 5, (n, n))
    a, initial = spin - spin.T - np.diag(rng.random(n)), rng.normal(size=n)
    limit = np.linalg.norm(initial)
    options = {"duration": 4, "tolerance": tolerance, "tick": 0.008}
    integrator = Integrator(a, initial=initial, ranges=limit, **options)
    assert error(integrator, a, None, None, initial, limit) <= integrator.error_bound <= tolerance


def test_an_irregular_clock_gives_the_same_values_even_in_an_instance():
    integrator = Integrator(ROTATION, initial=[1, 0], ranges=1.1, duration=4)
    host = nc.Circuit()
    host.include("left", integrator.circuit, {"mossy": host.input("clock", 1)})
    values = integrator.decode(nc.simulate(host, 1.5, {"clock": nc.Poisson(300)}), "left.").values
    assert len(values) > 100
    np.testing.assert_array_equal(values, integrator.solve().values[: len(values)])


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        ([[1, 0], [0, 0]], {}, "Variable 0 leaves its range"),
        (ROTATION, {"initial": [2, 0]}, "Variable 0 leaves its range"),
        (ROTATION, {"tolerance": 1e-14}, "cannot be solved to 1e-14"),
        ([[0, 0], [0, 9]], {}, "cannot be solved to 0.01"),
        ([[0, 1e4], [0, 0]], {}, "several times its range in one tick"),
        (ROTATION, {"tick": 0.005}, "at least 8"),
        (ROTATION, {"ranges": [1, 1, 1]}, "each of 2 values"),
        ([[0, np.nan], [0, 0]], {}, r"A\[0, 1\] = nan"),
        ([[0, 1]], {}, "A has shape"),
    ],
)
def test_what_cannot_be_solved_is_refused(a, options, message):
    with pytest.raises(nc.InputError, match=message):
        Integrator(a, **({"initial": [1, 0], "ranges": 1.1, "duration": 10} | options))


@pytest.mark.parametrize(
    ("u", "message"),
    [
        (2.0, "beyond input_ranges"),
        (1.0, "leaves its range"),
        (lambda t: np.sin(200 * t), "too much"),
    ],
)
def test_an_input_that_breaks_the_promise_is_refused(u, message):
    options = {"initial": [0], "ranges": 0.9, "input_ranges": 1, "duration": 2, "tolerance": 1e-3}
    with pytest.raises(nc.InputError, match=message):
        Integrator([[-20]], [[20]], **options).solve(u)
