from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit

import simulator
from simulator import Tournament
from simulator.studies.tables import facts
from tests.helpers import SMALL, from_matrix, simulated


def at(day):
    return pd.Timestamp("2024-01-01") + pd.Timedelta(days=day)


def values(source, **options):
    return facts(source, **options).set_index("fact")["value"].to_dict()


def questions_of(*rows):
    """Each row has a name, an outcome, and the days of the close and the deadline."""
    table = pd.DataFrame(rows, columns=["question", "outcome", "closed", "deadline"])
    return table.assign(opened=at(0), closed=table["closed"].map(at), deadline=table["deadline"].map(at))


def prices_of(question, path, market="1"):
    """One price a day, at noon; None for a day without trades."""
    rows = [(question, market, at(day + 0.5), price) for day, price in enumerate(path) if price is not None]
    return pd.DataFrame(rows, columns=["question", "market", "time", "price"])


def test_questions_by_hand():
    questions = questions_of(
        ("a", "yes", 10, 30),
        ("b", "yes", 22, 30),
        ("c", "no", 5, 30),
        ("a week is not over a week", "yes", 23, 30),
        ("e", "no", 30, 30),
        ("open", None, 1, 30),
        ("three options", "x", 1, 30),
    )
    questions["options"] = [None] * 6 + [("x", "y", "z")]
    expected = {"share_true": 3 / 5, "share_early": 3 / 5, "true_if_early": 2 / 3, "true_if_on_time": 1 / 2}
    assert values(Tournament(questions)) == approx(expected)


@pytest.mark.parametrize("missing", ["closed", "deadline"])
def test_early_closing_needs_both_dates(missing):
    questions = questions_of(("a", "yes", 10, 30), ("b", "no", 30, 30))
    assert values(Tournament(questions.drop(columns=missing))) == {"share_true": 0.5}


def test_a_poll_by_hand():
    rows = [
        ("ann", "a", 1, 0.5, False),
        ("ann", "a", 2, 0.5, False),
        ("ann", "a", 3, 0.8, False),
        ("bob", "a", 1, 0.6, False),
        ("bob", "a", 2, 0.4, False),
        ("bob", "a", 11, 1.0, False),  # after the close
        ("cat", "a", 1, 0.1, False),
        ("cat", "a", 2, np.nan, True),
        ("ann", "b", 1, 0.3, False),  # alone, so no crowd
        ("ann", "b", 2, 0.2, False),
    ]
    forecasts = pd.DataFrame(rows, columns=["forecaster", "question", "time", "probability", "withdrawn"])
    questions = questions_of(("a", "yes", 10, 10), ("b", "no", 10, 10))
    found = values(Tournament(questions, forecasts.assign(time=forecasts["time"].map(at))))
    assert found["updates_toward_no"] == approx(2 / 3)
    assert found["disagreement"] == approx(0.08**0.5)
    assert found["brier_ratio"] == approx(0.16 / 0.2)


def test_a_market_by_hand():
    questions = questions_of(("a", "yes", 6, 6), ("b", "no", 6, 6))
    prices = [prices_of("a", [0.5, 0.7, None, 0.6, 0.8, 0.7, 0.99]), prices_of("b", [None, None, None, 0.4, None, 0.2])]
    found = values(Tournament(questions, prices=pd.concat(prices)))
    assert found["brier_first_third"] == approx((0.17 + 0.16) / 2)
    assert found["brier_middle_third"] == approx((0.125 + 0.16) / 2)
    assert found["brier_last_third"] == approx((0.065 + 0.04) / 2)
    assert found["move_correlation"] == approx(-1)
    assert "slope" not in found


def test_parallel_markets_are_averaged_until_one_is_withdrawn():
    first = prices_of("a", [0.4], "1")
    second = prices_of("a", [0.8, None, np.nan], "2")
    prices = pd.concat([first, second]).assign(withdrawn=[False, False, True])
    found = values(Tournament(questions_of(("a", "yes", 3, 3)), prices=prices))
    assert [found[f"brier_{third}_third"] for third in ("first", "middle", "last")] == approx([0.16, 0.16, 0.36])


def test_the_slope_joins_two_observed_frequencies():
    outcomes = ["yes", "no", "no", "no", "yes", "yes", "yes", "yes", "no"]
    questions = pd.DataFrame({"question": list("abcdefghi"), "outcome": outcomes})
    prices = questions[["question"]].assign(price=[0.5] * 4 + [0.6] * 5)
    intercept = logit(1 / 4)
    slope = (logit(4 / 5) - intercept) / logit(0.6)
    expected = {"share_true": 5 / 9, "slope": slope, "intercept": intercept}
    assert values(Tournament(questions, prices=prices)) == approx(expected, abs=1e-5)


def test_nothing_is_said_of_open_questions():
    tournament, _ = simulated()
    assert facts(replace(tournament, questions=tournament.questions.assign(outcome=None))).empty


def test_an_untimed_poll_has_no_updates():
    assert set(values(from_matrix([[0.9, 0.2], [0.6, 0.1]], [1, 0]))) == {"share_true", "disagreement", "brier_ratio"}


def test_a_run_gives_the_mean_of_its_replicates():
    scenario = SMALL | {"arms": {"poll": {"size": 5}}, "aggregators": ["mean"], "replicates": 2}
    each = [values(simulator.simulate(scenario, number)[0])["disagreement"] for number in (1, 2)]
    assert values(simulator.run(scenario))["disagreement"] == approx(np.mean(each))


REAL = {
    "gjp": {"share_true": 0.25, "share_early": 0.19, "true_if_early": 0.90, "true_if_on_time": 0.10},
    "scicast": {"share_true": 0.33, "brier_first_third": 0.19, "brier_last_third": 0.096, "move_correlation": -0.17},
    "predictionbook": {"share_true": 0.33, "updates_toward_no": 0.53, "disagreement": 0.15, "brier_ratio": 0.80},
    "spf-recession": {"updates_toward_no": 0.58, "disagreement": 0.14, "brier_ratio": 0.74},
    "afl-tips": {"brier_ratio": 0.98},
}


@pytest.mark.parametrize("name", REAL)
def test_real_tournaments(data, name):
    found = values(data / name)
    assert {fact: found[fact] for fact in REAL[name]} == approx(REAL[name], abs=0.005)
