import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.benchmarks.baselines import MEANS, plain_mhk
from simulator.aggregators.mhk import Dynamics, open_minded_gradient


def test_three_agents_by_hand():
    # Distances: 0.04 from the first to the second, 0.25 on to the third, 0.49 from first to third.
    dynamics = Dynamics(np.array([[0.2], [0.4], [0.9]]), "mean")
    alpha, eps = np.array([0.5, 0.25, 0.5]), np.array([0.1, 0.3, 0.1])
    assert dynamics.opinions(alpha, eps, 1)[:, 0] == pytest.approx([0.3, 0.5125, 0.9])
    assert dynamics.opinions(alpha, eps, 2)[:, 0] == pytest.approx([0.40625, 0.578125, 0.9])
    assert dynamics.opinions(0 * alpha, np.full(3, 0.1), 1, classic=True)[:, 0] == pytest.approx([0.3, 0.3, 0.9])


@pytest.mark.parametrize("variant", MEANS)
def test_it_agrees_with_the_plain_equations(variant):
    rng = np.random.default_rng(0)
    x, alpha, eps = rng.uniform(0.01, 0.99, (60, 50)), rng.random(60), rng.random(60) / 3
    assert Dynamics(x, variant).pool(alpha, eps, 100) == pytest.approx(plain_mhk(x, alpha, eps, variant), abs=1e-5)


@pytest.mark.parametrize("variant", MEANS)
def test_it_agrees_with_the_outside_baseline_at_full_size(variant, data):
    if not (file := data.parent / "baselines" / "plain_mhk.py").is_file():
        pytest.skip("there is no baselines/plain_mhk.py beside PTSIM_DATA")
    baseline = runpy.run_path(file)
    x, alpha, eps = baseline["workload"]()
    assert Dynamics(x, variant).pool(alpha, eps, 100) == pytest.approx(
        baseline["mhk"](x, alpha, eps, variant), abs=1e-5
    )


def with_gaps(x, alpha, eps, variant, least):
    """One iteration, an opinion at a time."""
    f, inverse = MEANS[variant]
    new = x.copy()
    for i, own in enumerate(x):
        peers = [
            other
            for j, other in enumerate(x)
            if j != i and np.isfinite(own - other).sum() >= least and np.nanmean((own - other) ** 2) <= eps[i]
        ]
        for q in np.flatnonzero(np.isfinite(own)):
            if heard := [other[q] for other in peers if np.isfinite(other[q])]:
                new[i, q] = alpha[i] * own[q] + (1 - alpha[i]) * inverse(f(np.array(heard)).mean())
    return new


@given(st.integers(0, 999), st.sampled_from(list(MEANS)))
def test_gaps_are_handled_as_defined(seed, variant):
    rng = np.random.default_rng(seed)
    x, alpha, eps = rng.uniform(0.01, 0.99, (9, 7)), rng.random(9), rng.choice([0.05, 0.15, 0.4, 1], 9)
    x[1:][rng.random((8, 7)) < 0.4] = np.nan
    expected = x
    for _ in range(4):
        expected = with_gaps(expected, alpha, eps, variant, 2)
    assert Dynamics(x, variant, 2).pool(alpha, eps, 4) == pytest.approx(np.nanmean(expected, axis=0), abs=1e-5)


@pytest.mark.parametrize("variant", MEANS)
def test_the_gradient_agrees_with_finite_differences(variant):
    rng = np.random.default_rng(0)
    x, alpha = rng.uniform(0.05, 0.95, (6, 1)), rng.uniform(0.3, 0.9, 6)

    def loss(alpha):
        return (plain_mhk(x, alpha, np.ones(6), variant, 10)[0] - 1) ** 2 / 2

    arguments = x[:, 0].astype("f"), np.array([0, 6]), alpha.astype("f"), np.ones(1), np.ones(1)
    gradient = open_minded_gradient(*arguments, list(MEANS).index(variant), 10)[1]
    assert gradient == pytest.approx(
        [(loss(alpha + step) - loss(alpha - step)) / 2e-5 for step in 1e-5 * np.eye(6)], abs=1e-4
    )
