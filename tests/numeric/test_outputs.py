from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator.evaluation.methods import Key
from simulator.report.sections.calibration import shares_below
from tests.numeric.crowds import crowd, normals, timed_and_mixed, tournament_of


def test_aggregate_gives_quantiles_beside_probabilities():
    tournament = timed_and_mixed(still_open=2)
    result = simulator.aggregate(tournament, "quantile-mean", since="3d", resamples=5, out="open.csv", page="open.html")
    table = pd.read_csv("open.csv").set_index(["question", "quantile"])
    medians = tournament.forecasts.query("question == 'q011' and quantile == 0.5").groupby("time")["value"].mean()
    row = table.loc[("q011", 0.5)]
    assert row[["value", "change"]].tolist() == pytest.approx([medians.iloc[1], medians.iloc[1] - medians.iloc[0]])
    assert row["low"] < row["value"] < row["high"] < row["value"] + 1
    assert table["probability"].count() == 2
    assert result.summary()["quantile"].dropna().unique().tolist() == [0.05, 0.5, 0.95]
    assert f"{row['value']:.5g}" in Path("open.html").read_text()
    days = result.history.query("question == 'q011' and quantile == 0.5")
    assert days["value"].iloc[0] == pytest.approx(medians.iloc[0])


def test_aggregate_writes_dates_as_dates_and_logs_in_own_units():
    quantiles = [[[20_089 + day for day in (0, 10, 20, 30, 40)], [1, 2, 10, 20, 30]], [[20_089 + 40] * 5, [1000] * 5]]
    tournament = tournament_of(quantiles, [None, None], scale=["date", "log"])
    table = simulator.aggregate(tournament, "quantile-mean", resamples=0).probabilities
    assert table["value"][table["quantile"] == 0.5].tolist() == ["2025-01-31", pytest.approx(100)]


def test_a_stored_result_opens_the_same_and_has_its_report():
    result = simulator.compare(timed_and_mixed(), "mean,gjp,quantile-median", out="run")
    stored = simulator.load_result("run")
    pd.testing.assert_frame_equal(stored.scores, result.scores)
    sections = {section.title: section for section in simulator.report_sections(stored)}
    assert {"Numbers and dates", "Calibration", "Scoring rules"} <= set(sections)
    by_rule = sections["Scoring rules"].tables["scoring_rules"].query("aggregator == 'gjp'").set_index("rule")
    wis = result.scores.set_index("aggregator")["wis"]
    assert by_rule.at["wis", "difference"] == pytest.approx(wis["gjp"] - wis["mean"])
    murphy = sections["Murphy decomposition"].tables["decomposition"]
    assert murphy["brier"].tolist() == pytest.approx(result.aggregator_scores["choice_brier"].tolist())


def test_a_report_on_numeric_questions_alone_leaves_out_what_needs_options():
    result = simulator.compare(tournament_of(*crowd(5, 12)), "mean,gjp")
    titles = [section.title for section in simulator.report_sections(result)]
    assert "Numbers and dates" in titles
    assert not {"Calibration", "Discrimination", "Sensitivity to decay and extremizing"} & set(titles)


def test_the_calibration_of_quantiles_by_hand():
    outcomes = [-3, -1, -0.1, 0, 0.1, 0.2, 1, 1.5, 2, 3]
    result = simulator.compare(tournament_of(normals(np.zeros((1, 10)), np.ones((1, 10))), outcomes), "quantile-mean")
    shares = shares_below(result, Key("poll", "quantile-mean"))
    assert shares["share_below"].tolist() == pytest.approx([0.1, 0.1, 0.2, 0.35, 0.6, 0.7, 0.8])
    assert ((shares["low"] < shares["share_below"]) & (shares["share_below"] < shares["high"])).all()


def test_a_twin_is_refused():
    with pytest.raises(simulator.InputError, match="numeric=no"):
        simulator.twin(tournament_of(*crowd(5, 12)))


def test_aggregate_names_the_unit_and_keeps_times_of_day_that_matter():
    rows = [("ann", "launch", "2027-03-01 09:00", "2027-03-01 18:00", None), ("ann", "rain", 10, 20, "mm")]
    table = pd.DataFrame(rows, columns=["forecaster", "question", "p10", "p90", "unit"])
    pooled = simulator.aggregate(table, "quantile-mean", resamples=0).probabilities
    assert pooled["value"].tolist() == ["2027-03-01 09:00", "2027-03-01 18:00", 10, 20]
    assert pooled["unit"].fillna("").tolist() == ["", "", "mm", "mm"]
