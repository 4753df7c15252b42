import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

import simulator
from simulator import Tournament
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.plan import Plan
from simulator.evaluation.resampling import effects_on_price
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import correlation_p, holm, jackknife_variance, mean_estimate, welch
from simulator.evaluation.verdict import verdict
from tests.helpers import from_matrix, one_expert, scores_of, simulated, small


def test_separate_samples_are_compared_as_in_scipy():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 3, 5), rng.normal(0, 1, 12)
    assert welch(first, second).p == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue)


def test_one_crowd_is_paired_by_question_as_in_scipy():
    result = simulator.compare(simulated()[0], "mean,median", baseline="poll/mean", weighting="equal")
    briers = result.question_scores.query("arm == 'poll'").pivot(index="question", columns="aggregator", values="brier")
    expected, row = stats.ttest_rel(briers["median"], briers["mean"]), scores_of(result).loc["poll", "median"]
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(tuple(expected.confidence_interval()))
    assert row["p"] == row["p_paired"] == pytest.approx(expected.pvalue)


def test_groups_give_statsmodels_clustered_errors():
    rng = np.random.default_rng(0)
    values, groups = rng.normal(size=60), rng.integers(12, size=60)
    fit = sm.OLS(values, np.ones(60)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    estimate = mean_estimate(values, groups)
    assert [estimate.low, estimate.high, estimate.p] == pytest.approx([*fit.conf_int()[0], fit.pvalues[0]])


def test_holm_agrees_with_statsmodels():
    p = np.array([0.01, 0.04, 0.03, 0.5, 0.002])
    assert holm(np.append(p, np.nan))[:-1] == pytest.approx(multipletests(p, method="holm")[1])


def test_enough_replicates_become_the_unit():
    result = simulator.run(small(replicates=5, aggregators="mean", evaluation__weighting="equal"))
    means = result.question_scores.pivot_table("brier", "replicate", ["arm", "aggregator"])
    expected = stats.ttest_rel(means["poll", "mean"], means["market", "last-price"])
    assert scores_of(result)["p"]["poll", "mean"] == pytest.approx(expected.pvalue)


def test_identical_arms_are_rarely_called_different():
    crowd = {
        "questions": {"count": 100, "one_shot": True},
        "population": {"coverage": 1},
        "arms": {"all": {"size": 600}},
    }
    tournament, rng = simulator.simulate(crowd)[0], np.random.default_rng(0)
    forecasts, rows = tournament.forecasts, []
    for seed in range(100):
        people = rng.choice(forecasts["forecaster"].cat.categories, 50, replace=False)
        drawn = forecasts[forecasts["forecaster"].isin(people)]
        arms = drawn.assign(arm=np.where(drawn["forecaster"].isin(people[:25]), "a", "b"))
        evaluation = evaluate(Tournament(tournament.questions, arms), "mean", seed=seed, details=False)
        rows.append(evaluation.scores.set_index("arm").loc["b", ["p", "p_paired"]])
    ours, paired = (np.array(rows, float) < 0.05).mean(axis=0)
    assert ours <= 0.09
    assert paired > 0.15


def test_the_forecaster_bootstrap_matches_a_plain_one():
    rng = np.random.default_rng(0)
    matrix, y = rng.random((15, 20)), rng.integers(2, size=20)
    spread = simulator.compare(
        from_matrix(matrix, y), "mean,mlp(epochs=2)", bootstrap=400, initialisations=3, folds=2
    ).uncertainty
    plain = [2 * ((matrix[rng.integers(15, size=15)].mean(axis=0) - y) ** 2).mean() for _ in range(4000)]
    assert spread[["procedure", "draws"]].to_numpy().tolist() == [["bootstrap", 400], ["initialisations", 3]]
    assert spread["brier_sd"][0] == pytest.approx(np.std(plain), rel=0.15)
    assert spread["brier_sd"][1] > 0


def finding(matrix, outcomes, methods):
    result = simulator.compare(from_matrix(matrix, outcomes), methods)
    return " ".join(verdict(result)), result


def test_the_verdict_says_how_sure():
    training = one_expert()[0].training
    sure, _ = finding(training.matrix(), training.rows.outcome, "mean,ridge")
    unsure, _ = finding(np.random.default_rng(2).random((3, 20)), [0, 1] * 10, "mean,median")
    assert "The ridge regression won" in sure and "a clear difference" in sure
    assert "could be luck" in unsure and "clearly won" in unsure


def test_four_questions_carry_no_claim():
    text, result = finding([[0.7, 0.71, 0.7, 0.72], [0.8] * 4], [1] * 4, "mean,neyman")
    assert "too few questions" in text and "clear difference" not in text
    assert result.scores[["difference_low", "p", "p_holm", "p_paired"]].isna().all(axis=None)


def test_a_dozen_questions_get_an_interval_but_carry_no_claim():
    text, _ = finding([[0.7, 0.71, 0.72] * 4, [0.8] * 12], [1] * 12, "mean,neyman")
    assert "95% interval" in text and "Under 20 independent questions are too few" in text


def test_copies_of_a_few_questions_are_still_few():
    crowd = from_matrix(np.tile([[0.7, 0.71, 0.7, 0.72], [0.8] * 4], 10), [1] * 40)
    grouped = Tournament(crowd.questions.assign(group=np.arange(40) % 4), crowd.forecasts)
    assert simulator.compare(grouped, "mean,neyman").scores["p"].isna().all()


def test_a_tie_is_called_a_tie():
    text, _ = finding([[1, 0, 0.5], [0, 1, 0.5]], [1, 0, 1], "mean,median")
    assert "the simple mean tied with the median." in text
    beside_a_worse_one, _ = finding([[0.9, 0.2, 0.6], [0.7, 0.4, 0.8]], [1, 1, 1], "mean,median,harmonic")
    assert "the simple mean tied with the median." in beside_a_worse_one


def test_a_traders_moves_are_shared_by_day_and_fade_as_others_follow():
    days = pd.date_range("2024-01-01", periods=4)
    questions = pd.DataFrame({"question": ["q"], "outcome": "yes", "closed": days[3]})
    prices = pd.DataFrame({"question": "q", "time": days[:2], "price": [0.7, 0.6]})
    orders = pd.DataFrame({"question": "q", "forecaster": list("abc"), "time": days[[0, 1, 1]], "price": 0.5})
    plan = Plan(Tournament(questions, prices=prices, orders=orders), Settings(), "market")
    timelines = plan.timelines["market", "prices"], plan.timelines["market", "forecasts"]
    effects = effects_on_price(*timelines, plan.cases, plan.scored, part=np.arange(3))
    faded = 0.2 * 0.97**2
    assert effects == pytest.approx(np.array([[0.2, faded, faded], [0, -0.05, -0.05], [0, -0.05, -0.05]]))


def test_a_correlation_has_scipys_p_value():
    first, noise = np.random.default_rng(0).normal(size=(2, 15))
    second = first + 2 * noise
    assert correlation_p(first, second) == pytest.approx(stats.pearsonr(first, second).pvalue)
    ranks = stats.rankdata([first, second], axis=1)
    assert correlation_p(*ranks) == pytest.approx(stats.spearmanr(first, second).pvalue)
    assert correlation_p(first, 3 * first) == pytest.approx(0)


def test_the_jackknife_gives_a_mean_its_usual_variance():
    values = np.random.default_rng(0).normal(size=12)
    without_each = (values.sum() - values) / 11
    jackknife = jackknife_variance(without_each[:, None], np.ones(1))
    assert jackknife == pytest.approx((stats.sem(values) ** 2, 0, 11))
