"""Four differential equations solved by Golgi and granule cells, against SciPy."""

import numpy as np
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

from neurocereb.circuits import Integrator

COUPLED = [[0, 1, 0, 0], [-22, 0, 2, 0], [0, 0, 0, 1], [2, 0, -22, 0]]
# A, B, the initial state, each variable's range, and the duration.
SYSTEMS = {
    "damped": ([[0, 1], [-40, -0.8]], None, [1, 0], [1.1, 7], 8),
    "driven": ([[0, 1], [-40, -2]], [0, 40], [0, 0], [2.5, 12], 8),
    "coupled": (COUPLED, None, [1, 0, 0, 0], [1.1, 5, 1.1, 5], 16),
    "slow decay": ([[-0.01]], None, [1], [1], 300),
}


def force(time):
    return np.sin(4 * time)


def by_scipy(a, b, initial, times):
    def slope(time, x):
        return np.dot(a, x) + np.multiply(b or 0, force(time))

    return solve_ivp(slope, (0, times[-1]), initial, t_eval=times, rtol=1e-10, atol=1e-12).y.T


figure = Figure(figsize=(10, 5), layout="constrained")
for axes, (name, system) in zip(figure.subplots(2, 2).flat, SYSTEMS.items(), strict=True):
    a, b, initial, ranges, duration = system
    options = {"initial": initial, "ranges": ranges, "duration": duration, "tolerance": 0.002}
    integrator = Integrator(a, b, input_ranges=1 if b else None, **options)
    solution = integrator.solve(force if b else None)

    exact = by_scipy(a, b, initial, solution.times)
    error = np.abs((solution.values - exact) / ranges).max()
    print(f"{name}: within {error:.1e} of each range")
    assert error <= integrator.tolerance
    axes.plot(solution.times, exact[:, ::2], color="0.8", linewidth=4)
    axes.plot(solution.times, solution.values[:, ::2], linewidth=1)
    axes.set(title=f"{name}: error {error:.0e} of the range", xlabel="time (s)", ylabel="x")
figure.suptitle("Decoded from spikes (colour) and SciPy (grey)")
figure.savefig("linear_systems.png")
