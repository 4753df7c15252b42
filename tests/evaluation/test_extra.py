"""The user's own columns reach aggregators by name, as of the moment, and no others do."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import Aggregator, InputError, Tournament
from tests.helpers import daily, scores_of

QUESTIONS = pd.DataFrame({"question": ["q"], "outcome": "yes", "opened": "2024-03-01", "closed": "2024-03-05"})
FORECASTS = pd.DataFrame(
    [
        ("bob", "q", "2024-03-01 10:00", 0.2, 30, "yes"),
        ("ann", "q", "2024-03-03 09:00", 0.8, 30, "yes"),
        ("ann", "q", "2024-03-01 09:00", 0.6, 10, "yes"),
    ],
    columns=["forecaster", "question", "time", "probability", "words", "stray"],
)
PEOPLE = pd.DataFrame(
    [("ann", None, 1), ("ann", "2024-03-02 12:00", 3), ("bob", None, 1), ("bob", "2024-03-09", 99), ("cy", None, 5)],
    columns=["forecaster", "time", "stars"],
)


def crowd(extra=("words", "stars")):
    return Tournament(QUESTIONS, FORECASTS, forecasters=PEOPLE, extra=extra)


def by_words(probabilities, words):
    return np.average(probabilities, weights=words)


def by_stars(probabilities, stars):
    return np.average(probabilities, weights=stars)


def test_a_forecast_brings_its_own_value():
    # (10 x 0.6 + 30 x 0.2) / 40, until Ann's longer forecast makes it (0.8 + 0.2) / 2.
    assert daily(simulator.compare(crowd(), by_words), "poll", "by_words") == pytest.approx([0.3, 0.3, 0.5, 0.5])


def test_a_parameter_with_a_default_gets_the_column_if_it_is_carried_and_not_set():
    def either(probabilities, words=None):
        return np.average(probabilities, weights=words)

    assert daily(simulator.compare(crowd(), either), "poll", "either")[0] == pytest.approx(0.3)
    assert daily(simulator.compare(crowd(["stars"]), either), "poll", "either")[0] == pytest.approx(0.4)
    assert daily(simulator.compare(crowd(), partial(either, words=None)), "poll", "either")[0] == pytest.approx(0.4)


def test_the_reader_asks_about_dates_that_may_put_attributes_in_the_future():
    def read(day, extra="stars"):
        people = pd.DataFrame({"forecaster": ["ann", "bob"], "stars": [3, 1], "valid_from": day})
        return simulator.read(FORECASTS.drop(columns="stray"), QUESTIONS, forecasters=people, extra=extra)

    with pytest.raises(InputError, match="'valid_from' holds dates from after"):
        read("2024-03-02")
    assert read("2024-03-01").forecasters["stars"].tolist() == [3, 1]
    assert read("2024-03-02", ["stars", "valid_from"]).forecasters["time"].isna().all()


def test_an_attribute_holds_from_its_time_and_no_sooner():
    # Ann's three stars count from the second day; Bob's 99 come after the close.
    assert daily(simulator.compare(crowd(), by_stars), "poll", "by_stars") == pytest.approx([0.4, 0.5, 0.65, 0.65])


def test_a_snapshot_holds_only_what_was_named_and_known():
    seen = []

    class Spy(Aggregator):
        def predict(self, snapshot):
            seen.append(snapshot)
            return [0.5]

    simulator.compare(crowd(), Spy)
    first, last = seen[0], seen[-1]
    assert first.forecasts["words"].tolist() == [10, 30]
    assert first.forecasters.to_numpy().tolist() == [["ann", 1], ["bob", 1]]
    assert last.forecasters.to_numpy().tolist() == [["ann", 3], ["bob", 1]]
    assert last.attributes.extra["stars"].max() == 3
    assert "stray" not in last.forecasts


def test_a_column_that_was_not_named_is_out_of_reach():
    error = scores_of(simulator.compare(crowd(["stars"]), by_words))["error"]["poll", "by_words"]
    assert "no column 'words'" in error and "extra" in error


@pytest.mark.parametrize("name, problem", [("colour", "must be in either"), ("time", "a standard one")])
def test_a_name_must_be_one_further_column(name, problem):
    with pytest.raises(InputError, match=problem):
        crowd([name])


def test_resampled_people_keep_their_own_columns():
    people = pd.DataFrame({"forecaster": list("abcdef"), "tenths": range(1, 7)})
    forecasts = people.assign(question="q", probability=people["tenths"] / 10, percent=people["tenths"] * 10)
    tournament = Tournament(
        QUESTIONS[["question"]], forecasts.drop(columns="tenths"), forecasters=people, extra=["tenths", "percent"]
    )

    def from_columns(probabilities, tenths, percent):
        return np.mean(tenths / 20 + percent / 200)

    found = simulator.aggregate(tournament, ["mean", from_columns], resamples=8).probabilities
    mean, rebuilt = found[["probability", "low", "high"]].to_numpy()
    assert rebuilt == pytest.approx(mean)
    assert mean[1] < mean[0]


def test_a_run_folder_keeps_the_columns():
    simulator.compare(crowd(), "mean", out="stored", report=False)
    again = simulator.compare("stored", [by_words, by_stars])
    assert daily(again, "poll", "by_words") == pytest.approx([0.3, 0.3, 0.5, 0.5])
    assert daily(again, "poll", "by_stars") == pytest.approx([0.4, 0.5, 0.65, 0.65])
