"""Questions' own weights, and a platform's own aggregates."""

import pandas as pd
import pytest

import simulator
from simulator import InputError, Tournament
from tests.helpers import scores_of

DAYS = pd.date_range("2024-01-01", periods=21)
QUESTIONS = pd.DataFrame({"question": ["a", "b"], "outcome": ["yes", "no"], "opened": DAYS[0], "closed": DAYS[20]})
FORECASTS = pd.DataFrame(
    {"forecaster": ["ann", "bob"] * 2, "question": list("aabb"), "probability": [0.9, 0.7, 0.6, 0.4], "time": DAYS[0]}
)


def published(name, first_day):
    return pd.DataFrame({"arm": name, "question": ["a", "b"], "probability": [0.6, 0.1], "time": DAYS[first_day]})


@pytest.mark.parametrize(("weights", "brier", "count"), [((1, 1), 0.29, 2), ((3, 1), 0.185, 2), ((0, 2), 0.5, 1)])
def test_a_question_counts_by_its_weight(weights, brier, count):
    scores = scores_of(simulator.compare(Tournament(QUESTIONS.assign(weight=weights), FORECASTS), "mean"))
    assert scores.loc[("poll", "mean"), ["brier", "n_questions"]].tolist() == pytest.approx([brier, count])


def test_a_negative_weight_is_refused():
    with pytest.raises(InputError, match="weight must be 0 or more"):
        Tournament(QUESTIONS.assign(weight=[1, -1]), FORECASTS)


def test_an_aggregate_is_an_entrant_and_no_person(tmp_path):
    result = simulator.compare(Tournament(QUESTIONS, FORECASTS, aggregates=published("site", 1)), "mean", out="run")
    scores = scores_of(result)
    assert scores.loc[("site", "published"), ["brier", "difference"]].tolist() == pytest.approx([0.17, -0.12])
    assert scores["brier"]["poll", "mean"] == pytest.approx(0.29)
    assert set(result.question_scores["days"]) == {19}
    assert set(result.leaderboard["forecaster"]) == {"ann", "bob"}
    assert scores_of(simulator.compare("run", "mean"))["brier"]["site", "published"] == pytest.approx(0.17)


def test_a_patchy_aggregate_does_not_cut_the_days_scored_unless_asked_for():
    tournament = Tournament(QUESTIONS, FORECASTS, aggregates=published("late", 10))
    result = simulator.compare(tournament, "mean")
    assert set(result.question_scores["days"]) == {20}
    assert 'baseline="late"' in " ".join(result.caveats()).replace("'", '"')
    assert set(simulator.compare(tournament, "mean", baseline="late").question_scores["days"]) == {10}


def test_aggregates_alone_can_be_scored_and_shown():
    alone = Tournament(QUESTIONS, aggregates=published("site", 0))
    assert scores_of(simulator.compare(alone, out="run"))["brier"].to_dict() == {
        ("site", "published"): pytest.approx(0.17)
    }
    found = simulator.aggregate(alone, as_of="2024-01-10").probabilities
    assert found[["arm", "probability"]].to_numpy().tolist() == [["site", 0.6], ["site", 0.1]]
