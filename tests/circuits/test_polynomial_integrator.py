import numpy as np
import pytest
from scipy.integrate import solve_ivp

import neurocereb as nc
from neurocereb.circuits import PolynomialIntegrator
from neurocereb.circuits.polynomials import parse

SYSTEMS = {
    "predators": (
        {"hare": "hare*(1 - fox)", "fox": "fox*(hare - 1)/2"},
        lambda _, s: [s[0] * (1 - s[1]), s[1] * (s[0] - 1) / 2],
        {"hare": 3, "fox": 3},
        {"hare": 2, "fox": 1},
    ),
    "brusselator": (
        {"x": "1 + x**2*y - 4*x", "y": "3*x - x**2*y"},
        lambda _, s: [1 + s[0] ** 2 * s[1] - 4 * s[0], 3 * s[0] - s[0] ** 2 * s[1]],
        {"x": 4, "y": 5},
        {"x": 1, "y": 1},
    ),
    "constant": (
        {"t": "0.1", "c": "0"},
        lambda _, s: [0.1, 0],
        {"t": 2, "c": 1},
        {"t": 0, "c": -1},
    ),
}


@pytest.mark.parametrize(("equations", "slope", "ranges", "start"), SYSTEMS.values(), ids=SYSTEMS)
def test_it_follows_scipy(equations, slope, ranges, start):
    solution = PolynomialIntegrator(equations, ranges=ranges).solve(start, 10)
    times = solution.times
    exact = solve_ivp(slope, times[[0, -1]], list(start.values()), t_eval=times, rtol=1e-10).y.T
    assert times[-1] >= 10
    # The Brusselator's spike is steep, so 0.2% of the time is allowed too.
    allowed = 0.002 * np.array([*ranges.values()]) + 0.02 * np.abs(
        np.gradient(exact, times, axis=0)
    )
    assert (np.abs(solution.values - exact) < allowed).all()


def test_a_variable_that_starts_at_zero_in_a_product_stays_there():
    integrator = PolynomialIntegrator({"x": "x*y", "y": "-y"}, ranges={"x": 1, "y": 1})
    assert not integrator.solve({"x": 0, "y": 1}, 20).values[:, 0].any()


def test_equations_are_read_as_people_write_them():
    expanded = {(): 0.5, (0,): -1.0, (0, 0): 0.5}
    for text in (
        "(x - 1)^2 / 2",
        " (1-x)**2 * a**-1\n",
        "+.5 + -x + x*x/a",
        "x^2/2 - x + 2^-1 + y - y",
    ):
        assert parse(text, ["x", "y"], {"a": 2}) == expanded


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sin(x)", "not a polynomial"),
        ("1/x", "not a polynomial"),
        ("x^0.5", "not a polynomial"),
        ("__import__('os').getcwd()", "not a polynomial"),
        ("xx", "Did you mean 'x'"),
        ("2x", "Cannot read"),
        ("x/0", "Cannot read"),
        ("x^999999999", "degree above 6"),
        ("9^9^9^9", "Cannot read"),
        ("1e999*x", "not finite"),
        ("-x + 1e-6*x^2", r"x\*x term .* too little"),
        ("x", "leaves its range of 1 at time 0.75"),
    ],
)
def test_what_cannot_be_solved_is_refused(text, message):
    with pytest.raises(nc.InputError, match=message):
        PolynomialIntegrator({"x": text}, ranges={"x": 1}).solve({"x": 0.5}, 5)


def test_an_unstable_step_is_refused():
    with pytest.raises(nc.InputError, match=r"at most 0\.25"):
        PolynomialIntegrator({"x": "-10*x"}, ranges={"x": 1}, step=0.3)
