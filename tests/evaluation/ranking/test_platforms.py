"""The platforms' scores, against cases worked out by hand and against plain loops."""

from math import log

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import Tournament
from tests.helpers import from_matrix

START = pd.Timestamp("2024-01-01")
GAP = np.nan


def at(days):
    return START + pd.to_timedelta(days, "D")


def timed(rows, closed=10, deadline=10, **question):
    """One question that opens on day 0 and comes true. A row is a name, a day and a probability; None withdraws."""
    forecasts = pd.DataFrame(rows, columns=["forecaster", "day", "probability"]).astype({"probability": float})
    forecasts = forecasts.assign(question="q", time=at(forecasts["day"]), withdrawn=forecasts["probability"].isna())
    dates = {"opened": START, "closed": at(closed), "deadline": at(deadline)}
    return Tournament(pd.DataFrame([{"question": "q", "outcome": "yes", **dates, **question}]), forecasts)


def board(data, **options):
    return simulator.rank(data, **options).leaderboard.set_index("forecaster")


def test_peer_and_baseline_run_between_the_moments_of_forecasts():
    scores = board(timed([("ann", 0, 0.8), ("bob", 2.5, 0.4), ("cy", 5.25, 0.2)]))
    # ann is alone for 2.5 days, has bob beside her for 2.75, and both for 4.75.
    assert scores["peer"].to_dict() == pytest.approx(
        {"ann": 27.5 * log(2) + 47.5 * 1.5 * log(2), "bob": -27.5 * log(2), "cy": -47.5 * 1.5 * log(2)}
    )
    assert scores["baseline"].to_dict() == pytest.approx(
        {"ann": 100 * np.log2(1.6), "bob": 75 * np.log2(0.8), "cy": 47.5 * np.log2(0.4)}
    )


def test_an_early_close_a_withdrawal_and_a_weight_each_scale_the_score():
    rows = [("ann", -3, 1), ("bob", 0, 0.5), ("bob", 1, None), ("bob", 3, 0.25), ("bob", 6, 1)]
    scores = board(timed(rows, closed=4, weight=0.5))
    assert scores["baseline"].to_dict() == pytest.approx({"ann": 0.5 * 40, "bob": 0.5 * -10})
    assert scores["peer"]["ann"] == pytest.approx(0.5 * (10 * log(2) + 10 * log(4)))


def test_a_forecast_withdrawn_within_the_day_still_earns_its_prize():
    scores = board(timed([("ann", 0, 0.4), ("bob", 1.25, 0.8), ("bob", 1.75, None)]), score="peer")
    assert scores.loc["bob", ["rank", "peer", "prize_share", "questions"]].tolist() == pytest.approx(
        [1, 5 * log(2), 1, 0]
    )


def test_prizes_go_by_the_squares_of_positive_totals():
    # Log scores in units of ln 2 are 0, -1 and -5, so the peer scores are as 3 : 1.5 : -4.5.
    assert board(from_matrix([[1], [1 / 2], [1 / 32]], [1]))["prize_share"].tolist() == pytest.approx([0.8, 0.2, 0])


def test_nobody_wins_a_prize_or_a_place_by_rounding_error():
    scores = board(timed([(name, day, 0.7) for name, day in zip("abc", (0.1, 1.7, 3.3), strict=True)]))
    assert scores["prize_share"].tolist() == [0, 0, 0]
    assert scores["rank"].tolist() == [1, 1, 1]


def test_as_of_scores_one_moment_in_full():
    tournament = timed([("ann", 0, 0.8), ("ann", 9, 0.1), ("bob", 2.5, 0.4), ("cy", 8, 0.9)])
    scores = board(tournament, as_of="2024-01-05")
    assert scores["peer"].to_dict() == pytest.approx({"ann": 100 * log(2), "bob": -100 * log(2)})


@pytest.mark.parametrize(("ordered", "brier"), [(False, 0.375), (True, (0.5 + 0.125) / 2)])
def test_several_options(ordered, brier):
    questions = pd.DataFrame({"question": ["q"], "options": [("a", "b", "c")], "outcome": "a", "ordered": ordered})
    forecasts = {"forecaster": np.repeat(["ann", "bob"], 3), "option": list("abcabc"), "question": "q"}
    scores = board(Tournament(questions, pd.DataFrame(forecasts).assign(probability=[0.5, 0.25, 0.25, 1, 0, 0])))
    assert scores["baseline"].to_dict() == pytest.approx({"ann": 100 * log(1.5) / log(3), "bob": 100})
    assert scores["peer"]["ann"] == pytest.approx(100 * log(0.5))
    assert scores["relative_brier"]["ann"] == pytest.approx(brier / 2)
    assert scores["lean"].isna().all()


def test_a_sure_miss_counts_as_the_log_floor():
    assert board(from_matrix([[0]], [1]), log_floor=0.25)["baseline"].tolist() == pytest.approx([-100])


def test_relative_brier_is_against_each_days_median():
    scores = board(timed([("ann", 0, 0.9), ("bob", 0, 0.5), ("cy", 3.5, 0.2)], closed=4))
    # They score 0.02, 0.5 and 1.28. The median is 0.26 for three days, and 0.5 on the fourth.
    assert scores["relative_brier"].to_dict() == pytest.approx({"ann": 0.02 - 0.32, "bob": 0.5 - 0.32, "cy": 0.78 / 4})


def test_adjusted_brier_links_people_who_never_met():
    # The scores are 0.02 and 0.08 on the first question, and 0.32 and 0.5 on the second.
    scores = board(from_matrix([[0.9, GAP], [0.8, 0.6], [GAP, 0.5]], [1, 1]), score="adjusted-brier")
    assert scores["adjusted_brier"].tolist() == pytest.approx([0.2 - 0.06, 0.2, 0.2 + 0.18])


def test_adjusted_brier_is_weighted_least_squares():
    rng = np.random.default_rng(0)
    matrix = np.where(rng.random((12, 15)) < 0.5, rng.random((12, 15)), GAP)
    weight = rng.uniform(0.2, 2, 15)
    crowd = from_matrix(matrix, [1] * 15)
    person, question = np.nonzero(np.isfinite(matrix))
    design = np.hstack([np.eye(12)[person], np.eye(15)[question]])
    root = np.sqrt(weight[question])
    terms = np.linalg.lstsq(design * root[:, None], 2 * (1 - matrix[person, question]) ** 2 * root)[0]
    scores = board(Tournament(crowd.questions.assign(weight=weight), crowd.forecasts)).sort_index()
    assert scores["adjusted_brier"].tolist() == pytest.approx(terms[:12] + np.average(terms[12:], weights=weight))


def standing(rows, question, moment):
    latest = {row.forecaster: row.probability for row in rows if row.question == question and row.day < moment}
    return {name: probability for name, probability in latest.items() if not np.isnan(probability)}


@pytest.mark.parametrize("seed", range(4))
def test_the_scores_agree_with_stepping_through_time(seed):
    rng = np.random.default_rng(seed)
    made = {
        "forecaster": rng.choice(list("abcde"), 60),
        "question": rng.choice(list("xyz"), 60),
        "day": rng.integers(-4, 40, 60) / 4,
        "probability": np.where(rng.random(60) < 0.2, GAP, rng.uniform(0.05, 0.95, 60)),
    }
    made = pd.DataFrame(made).drop_duplicates(["forecaster", "question", "day"]).sort_values("day")
    asked = pd.DataFrame({"question": list("xyz"), "outcome": ["yes", "no", "yes"], "weight": [1, 0.5, 2]})
    asked = asked.assign(first=[0, 2, 1], close=[10, 6, 8], end=[10, 12, 8])
    questions = asked.assign(opened=at(asked["first"]), closed=at(asked["close"]), deadline=at(asked["end"]))
    forecasts = made.assign(time=at(made["day"]), withdrawn=made["probability"].isna())

    rows = list(made.itertuples())
    expected = {score: dict.fromkeys("abcde", 0.0) for score in ("peer", "baseline", "relative_brier")}
    for question in asked.itertuples():
        for moment in np.arange(question.first, question.close, 0.25) + 0.25:
            said = standing(rows, question.question, moment)
            right = {name: p if question.outcome == "yes" else 1 - p for name, p in said.items()}
            share = question.weight * 0.25 / (question.end - question.first)
            for name, p in right.items():
                others = [log(theirs) for other, theirs in right.items() if other != name]
                expected["peer"][name] += 100 * share * (log(p) - np.mean(others)) if others else 0
                expected["baseline"][name] += 100 * share * np.log2(2 * p)
                if moment % 1 == 0:
                    gap = 2 * (1 - p) ** 2 - np.median([2 * (1 - theirs) ** 2 for theirs in right.values()])
                    expected["relative_brier"][name] += question.weight * gap / (question.close - question.first)

    scores = board(Tournament(questions, forecasts))
    for score, values in expected.items():
        assert scores[score].to_dict() == pytest.approx(values, abs=1e-8)


def test_calibration_overconfidence_and_lean():
    scores = board(from_matrix([[0.9, 0.9, 0.1, 0.1], [0.7, 0.7, 0.7, 0.7]], [1, 0, 1, 0]))
    habits = scores[["calibration", "overconfidence", "lean"]]
    assert habits.loc["p0000"].tolist() == pytest.approx([0.4, 0.4, 0])
    assert habits.loc["p0001"].tolist() == pytest.approx([0.2, 0.2, 0.2])
