"""The twin's search, on problems whose posterior is known."""

import numpy as np
from pytest import approx

from simulator.studies.twin.search import Evidence, Search

# The third parameter moves no figure.
SLOPES = np.array([[3.0, 1, 0], [0, 2, 0], [1, -1, 0]])


def searched(figures_at, evidence, parameters, rounds=5, luck=1.0):
    dice = np.random.default_rng(5)

    def explore(scores):
        figures = figures_at(scores)
        of_replicates = luck * dice.normal(size=(len(scores), 1, figures.shape[-1]))
        return figures + of_replicates + 0.05 * dice.normal(size=figures.shape)

    search = Search(evidence, parameters, seed=1)
    search.run(rounds, explore, figures_at)
    return search


def exact(values, tolerance, sides=0):
    values = np.array(values, float)
    return Evidence(values, np.full(len(values), tolerance), np.full(len(values), sides), np.zeros((1, len(values))))


def test_a_linear_problem_gives_its_normal_posterior_whatever_the_replicates_luck():
    real = np.array([4.0, -1, 2])
    search = searched(lambda scores: scores @ SLOPES.T, exact(real, 0.5), 3)
    covariance = np.linalg.inv(SLOPES.T @ SLOPES / 0.25 + np.eye(3))
    assert search.best == approx(covariance @ SLOPES.T @ real / 0.25, abs=0.08)
    assert search.sets.std(axis=0) == approx(np.sqrt(np.diag(covariance)), rel=0.2)
    assert len(search.sets) >= 100


def test_sampling_error_widens_the_sets_and_leaves_the_best_fit():
    errors = np.array([[0.4], [-0.4]])
    evidence = Evidence(np.array([1.0]), np.array([0.03]), np.zeros(1), errors)
    search = searched(lambda scores: scores[..., :1], evidence, 2)
    assert search.best[0] == approx(1, abs=0.02)
    assert search.sets[:, 0].std() == approx(0.4, rel=0.2)


def test_a_bound_rules_out_only_one_side():
    sets = searched(lambda scores: scores[..., :1], exact([0.5], 0.05, sides=1), 2).sets[:, 0]
    assert sets.min() > 0.3 and sets.max() > 1.5


def test_a_last_step_that_makes_the_fit_worse_is_taken_back():
    def settle(scores):
        # The rounds see a rising line, on which 0.5 is near 0.5. Over many replicates the figure is least there.
        return 0.7 + 5 * abs(scores - 0.5)

    search = Search(exact([0.5], 0.05), 1, seed=1)
    search.run(3, lambda scores: scores, settle)
    assert search.best[0] == approx(0.5, abs=0.02)


def test_a_last_step_corrects_a_level_that_the_rounds_got_wrong():
    search = Search(exact([0.5], 0.05), 1, seed=1)
    search.run(3, lambda scores: scores, lambda scores: scores + 0.2)
    assert search.best[0] == approx(0.3, abs=0.02)


def test_sets_follow_a_curved_valley():
    def figures_at(scores):
        return scores[..., :1] + 0.4 * scores[..., 1:] ** 2

    search = searched(figures_at, exact([0.5], 0.1), 2, rounds=8)
    assert search.sets[:, 1].std() > 0.6
    assert figures_at(search.sets).std() < 0.15
