import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, ttest_1samp

from simulator.evaluation.methods import Key
from simulator.evaluation.scores import table_of
from simulator.evaluation.statistics import Comparer
from simulator.studies.benchmark.result import average_skill, p_of_average_skill, skill_of


def skill(own, of_the_mean):
    questions = np.tile(np.arange(len(own)), 2)
    labels = np.repeat(["own", "mean"], len(own))
    scores = {"replicate": 1, "arm": "poll", "aggregator": labels, "question": questions, "group": questions}
    table = pd.DataFrame(scores).assign(weight=1.0, brier=np.concatenate([own, of_the_mean]))
    return skill_of(Comparer(table, table_of("methods", [])), Key("poll", "own"), Key("poll", "mean"))


@pytest.mark.parametrize("seed", range(5))
def test_each_limit_is_the_skill_that_a_t_test_just_rejects(seed):
    rng = np.random.default_rng(seed)
    of_the_mean = rng.uniform(0, 1, 30)
    own = of_the_mean * rng.uniform(0.3, 1.4, 30)
    found = skill(own, of_the_mean)
    assert found.value == pytest.approx(1 - own.sum() / of_the_mean.sum())
    assert found.low < found.value < found.high
    for limit in (found.low, found.high):
        assert ttest_1samp(own - (1 - limit) * of_the_mean, 0).pvalue == pytest.approx(0.05)


def test_there_is_no_interval_where_none_can_be_trusted():
    few = skill(np.linspace(0.1, 0.2, 9), np.linspace(0.2, 0.4, 9))
    assert few.value == pytest.approx(0.5) and np.isnan(few.low)
    one_upset = np.array([2.0, *[0.001] * 19])
    assert np.isnan(skill(one_upset[::-1], one_upset).low)
    assert np.isnan(skill(np.ones(20), np.zeros(20)).value)


def test_the_sides_of_the_average_add_up_in_squares():
    skills = pd.DataFrame({"skill": [0.1, 0.3], "skill_low": [0.07, 0.26], "skill_high": [0.16, 0.38]})
    assert average_skill(skills) == pytest.approx((0.2, 0.2 - 0.05 / 2, 0.2 + 0.1 / 2))


def test_the_p_of_an_average_adds_sets_errors_in_squares_and_arms_errors_in_full():
    skills, errors = np.array([0.1, 0.2, -0.03]), np.array([0.02, 0.06, 0.03])
    scores = pd.DataFrame({"dataset": ["a", "a", "b"], "skill": skills, "p": 2 * norm.sf(abs(skills) / errors)})
    # Set a has a skill of 0.15 with an error of 0.04.
    assert p_of_average_skill(scores) == pytest.approx(2 * norm.sf(0.12 / 0.05))
