"""Leaderboards and the best individual."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator import Tournament
from tests.helpers import from_matrix, scores_of, write

GAP = np.nan


def leaderboard(data, **options):
    return simulator.compare(data, "mean", **options).leaderboard.set_index("forecaster")


def test_the_worst_on_a_few_easy_questions_does_not_come_first():
    hard, easy = np.tile([[0.7], [0.55], [0.5], [GAP]], 15), np.tile([[0.99], [0.99], [0.99], [0.95]], 5)
    board = leaderboard(from_matrix(np.hstack([hard, easy]), [1] * 20))
    assert board.index[0] == "p0000"
    assert board["brier"].idxmin() == "p0003"
    assert board["skill"]["p0003"] < 0


def test_a_lead_counts_only_for_the_days_on_which_it_stood():
    rows = "ann,q,0.8,2024-01-01\nbob,q,0.4,2024-01-01\nlate,q,1,2024-01-10"
    questions = write("q.csv", "question,outcome,opened,closed\nq,1,2024-01-01,2024-01-10")
    board = leaderboard(write("f.csv", f"forecaster,question,probability,date\n{rows}"), questions=questions)
    # ann scores 0.08 and bob 0.72. The crowd averages 0.4 for nine days, and 0.8 / 3 on the last.
    crowd = (9 * 0.4 + 0.8 / 3) / 10
    assert board["versus_crowd"].to_dict() == pytest.approx(
        {"ann": 0.08 - crowd, "late": -0.8 / 3, "bob": 0.72 - crowd}
    )
    assert board.index.tolist() == ["ann", "late", "bob"]
    assert board["coverage"].tolist() == pytest.approx([1, 0.1, 1])


def test_a_team_gains_nothing_by_choosing_easy_questions():
    hard, easy = np.tile([[0.7], [0.5], [GAP]], 5), np.tile([[0.99], [0.99], [0.95]], 5)
    crowd = from_matrix(np.hstack([hard, easy]), [1] * 10)
    forecasts = crowd.forecasts.assign(team=crowd.forecasts["forecaster"])
    teams = simulator.compare(Tournament(crowd.questions, forecasts), "mean").teams
    assert teams["team"].tolist() == ["p0000", "p0002", "p0001"]


def test_the_best_individual_on_hard_questions_is_still_better_than_average():
    brier = scores_of(simulator.compare(from_matrix([[0.5, GAP], [0.3, 1]], [1, 1]), "mean"))["brier"]["poll"]
    assert brier[["best-individual", "average-individual"]].tolist() == pytest.approx([0.5 / 2, 0.74 / 2])


@given(st.integers(0, 999))
def test_the_best_individual_is_never_worse_than_average(seed):
    rng = np.random.default_rng(seed)
    matrix = np.where(rng.random((5, 8)) < 0.5, rng.random((5, 8)), GAP)
    brier = scores_of(simulator.compare(from_matrix(matrix, [1] * 8), "mean"))["brier"]["poll"]

    errors = pd.DataFrame(2 * (1 - matrix) ** 2).dropna(axis=1, how="all")
    with_absences = errors.fillna(errors.mean()).mean(axis=1)[errors.notna().mean(axis=1) >= 0.5]
    if with_absences.min() <= brier["average-individual"] + 1e-12:
        assert brier["best-individual"] == pytest.approx(with_absences.min())
    else:
        assert "best-individual" not in brier
