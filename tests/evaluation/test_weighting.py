"""Questions that close early, and what may not change a question's score."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

import simulator
from simulator import Tournament
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import mean_estimate
from tests.helpers import scores_of, small, write

EARLY_CLOSE = """arm,forecaster,question,probability,date
exact,a,q1,0.5,2030-01-01
exact,a,q2,0.5,2030-01-01
exact,a,q2,0,2030-01-02
shaded,b,q1,0.8,2030-01-01
shaded,b,q2,0.8,2030-01-01
shaded,b,q2,0,2030-01-02"""
START, DAY = pd.Timestamp("2030-01-01"), pd.Timedelta(days=1)
HAZARD, LIFE = 0.03, 20
SHIFTS = (-1, -0.5, -0.1, 0, 0.1, 0.5, 1)


@pytest.mark.parametrize("dates", ["deadline,closed", "closed,resolved"])
@pytest.mark.parametrize(("weighting", "expected"), [(None, [0.2, 0.272]), ("equal", [0.3125, 0.2])])
def test_a_question_weighs_the_share_of_its_scheduled_life(dates, weighting, expected):
    questions = f"question,outcome,opened,{dates}\nq1,1,2030-01-01,2030-01-04,2030-01-01\nq2,0,2030-01-01,2030-01-04,"
    result = simulator.compare(
        write("f.csv", EARLY_CLOSE), "mean", questions=write("q.csv", questions), weighting=weighting
    )
    assert result.aggregator_scores["brier"].tolist() == pytest.approx(expected)


def hazard_world(deadlines=True):
    """A thousand questions whose event can happen on any day, in the exact proportions. Each shift is a forecaster."""
    chances = HAZARD * (1 - HAZARD) ** np.arange(LIFE)
    last_day = np.repeat(np.arange(LIFE), np.diff(np.round(1000 * np.cumsum(chances)), prepend=0).astype(int))
    happened = np.arange(1000) < len(last_day)
    last_day = np.append(last_day, np.full(1000 - len(last_day), LIFE - 1))
    questions = pd.DataFrame(
        {
            "question": [f"q{number:03d}" for number in range(1000)],
            "outcome": np.where(happened, "yes", "no"),
            "opened": START,
            "deadline": START + LIFE * DAY if deadlines else pd.NaT,
            "closed": START + (last_day + 1) * DAY,
        }
    )
    rows = pd.MultiIndex.from_product([questions["question"], range(LIFE), SHIFTS], names=["question", "day", "shift"])
    rows = rows.to_frame(index=False)
    exact = 1 - (1 - HAZARD) ** (LIFE - rows["day"])
    forecasts = rows.assign(
        forecaster=rows["shift"].astype(str),
        time=START + (rows["day"] + 0.5) * DAY,
        probability=expit(logit(exact) + rows["shift"]),
    )
    return Tournament(questions, forecasts)


def by_shift(result):
    return result.leaderboard.set_index("forecaster")["brier"].rename(float)


@pytest.mark.parametrize("deadlines", [True, False])
def test_no_shift_of_the_exact_probability_wins(deadlines):
    assert by_shift(simulator.compare(hazard_world(deadlines), "mean")).index[0] == 0


def test_early_closing_is_found_where_longer_questions_come_true_more_often():
    rng = np.random.default_rng(0)
    life = rng.integers(5, 61, 400)
    event = rng.geometric(HAZARD, 400)
    length = np.minimum(life, event)
    ids = np.arange(400).astype(str)
    outcome = np.where(event <= life, "yes", "no")
    questions = pd.DataFrame({"question": ids, "outcome": outcome, "closed": START + length * DAY})
    chance = 1 - (1 - HAZARD) ** life
    forecasts = pd.DataFrame({"question": ids, "forecaster": "ann", "time": START, "probability": chance})
    scores = simulator.compare(Tournament(questions, forecasts), "mean").question_scores
    assert scores["weight"].tolist() == pytest.approx((scores["days"] / length.mean()).tolist())


def test_early_closing_without_its_dates_stops():
    world = hazard_world()
    closed = world.forecasts["question"].astype(str).map(world.questions.set_index("question")["closed"])
    with pytest.raises(simulator.InputError, match="no closing dates"):
        simulator.compare(
            Tournament(world.questions.drop(columns="closed"), world.forecasts[world.forecasts["time"] < closed])
        )


def test_under_the_papers_rule_leaning_to_yes_pays():
    result = simulator.compare(hazard_world(), "mean", weighting="equal")
    assert by_shift(result)[[0, 0.5]].tolist() == pytest.approx([0.454, 0.410], abs=0.002)
    assert any("rewards leaning" in note for note in result.notes)


@pytest.mark.parametrize(("weighting", "leans"), [("scheduled", False), ("equal", True)])
def test_a_fit_uses_the_same_weights(weighting, leans):
    world = hazard_world()
    exact = Tournament(world.questions, world.forecasts[world.forecasts["forecaster"] == "0.0"])
    result = simulator.compare(exact, "platt", protocol="holdout", test_share=0.02, weighting=weighting)
    fit = result.fitted["poll", "platt"]
    recalibrated = expit(fit.slope_ * logit(0.3) + fit.intercept_)
    assert recalibrated > 0.38 if leans else recalibrated == pytest.approx(0.3, abs=0.02)


def test_the_weighted_test_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=400), rng.uniform(0.1, 1, 400)
    fit = sm.WLS(values, np.ones(400), weights).fit(cov_type="HC1")
    estimate = mean_estimate(values, weights=weights)
    assert (estimate.value, estimate.variance**0.5) == pytest.approx((fit.params[0], fit.bse[0]), rel=1e-3)


def test_the_weighted_test_holds_its_level_where_a_few_questions_weigh_most():
    rng = np.random.default_rng(0)
    p_values = [mean_estimate(rng.normal(size=40), weights=rng.random(40) ** 4).p for _ in range(2000)]
    assert np.mean(np.less(p_values, 0.05)) < 0.07


QUIET_TAIL = "ann,q1,0.2,2024-01-01\nbob,q1,0.2,2024-01-01\nann,q1,0.9,2024-01-20\nbob,q1,0.9,2024-01-20"


@pytest.mark.parametrize("other", ["", "\ncy,q2,0.5,2025-01-05"])
def test_forecasts_stand_through_a_quiet_tail(other):
    forecasts = write("f.csv", f"forecaster,question,probability,date\n{QUIET_TAIL}{other}")
    questions = write("q.csv", "question,outcome,closed\nq1,1,2024-12-31\nq2,,")
    brier = scores_of(simulator.compare(forecasts, "mean", questions=questions))["brier"]
    assert brier["poll", "mean"] == pytest.approx((19 * 1.28 + 347 * 0.02) / 366)


@given(st.sampled_from(["forecasts", "prices"]), st.integers(-30, 60), st.sampled_from(["yes", "no", None]))
def test_a_row_on_another_question_changes_no_score(table, day, outcome):
    questions = pd.DataFrame({"question": ["q", "other"], "outcome": ["yes", outcome]})
    questions = questions.assign(opened=[START, pd.NaT], closed=[START + 20 * DAY, pd.NaT])
    rows = pd.DataFrame({"question": ["q", "q", "other"], "time": [START + days * DAY for days in (5, 10, day)]})
    rows = rows.assign(forecaster="ann", probability=[0.4, 0.9, 0.5], price=[0.4, 0.9, 0.5])
    scores = simulator.compare(Tournament(questions, **{table: rows}), "mean").question_scores
    assert scores.query("question == 'q'")["brier"].iloc[0] == pytest.approx((5 * 0.72 + 10 * 0.02) / 15)


@cache
def hazard_world_with_its_oracle():
    """One forecaster gives the exact probability, from the third day on."""
    world = hazard_world()
    exact = world.forecasts.query("forecaster == '0.0'")
    oracle = exact[["question", "option", "probability"]].assign(time=exact["time"].dt.floor("D"))
    truth = simulator.Truth(oracle, oracle.assign(arm=world.polls[0]), pd.DataFrame())
    return Tournament(world.questions, exact[exact["time"] > START + 2 * DAY]), truth


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weighting": "equal"},
        {"weighting": "equal", "silence": "even-odds"},
        {"as_of": "final"},
        {"as_of": "5d"},
        {"as_of": "2030-01-08"},
    ],
    ids=str,
)
def test_regret_has_the_differences_of_the_brier_score_where_outcomes_come_in_exact_proportions(settings):
    def leaning(probabilities):
        return expit(logit(probabilities.mean()) + 0.5)

    tournament, truth = hazard_world_with_its_oracle()
    evaluation = evaluate(tournament, ["mean", leaning], Settings(**settings), truth, details=False)
    scores = evaluation.scores.set_index("aggregator")[["brier", "regret", "lost"]]
    brier, regret, lost = scores.loc["leaning"] - scores.loc["mean"]
    assert abs(brier) > 0.005
    assert regret == pytest.approx(brier, abs=0.001)
    assert lost == pytest.approx(regret)


def test_regret_stays_a_distance_where_no_question_closes_early():
    scenario = small(arms={"poll": {"size": 5}}, evaluation__weighting="equal")
    result = simulator.run(scenario, {"questions.multi_option": 0, "questions.ordered": 0}, aggregators="mean")
    days = result.predictions
    distance = 2 * (days["probability"] - days["oracle"]) ** 2
    assert scores_of(result)["regret"]["poll", "mean"] == pytest.approx(
        distance.groupby(days["question"]).mean().mean()
    )
