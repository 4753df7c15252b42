from functools import cache

import pandas as pd
import pytest

import simulator
from simulator._utils.formatting import as_latex, as_markdown
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.scores import TABLES
from tests.helpers import SMALL, from_matrix, predictions_of, simulated

CROWD = from_matrix([[0.9, 0.4], [0.6, 0.2], [0.3, 0.0]], [1, 0])
TABLE = pd.DataFrame({"Method": ["a_b & <c>|50%"], "Brier": [-0.1234], "p": [0.00001]})


@cache
def rich():
    published = {"A paper": [{"of": "poll/mean", "value": 0.3}]}
    overrides = {"evaluation.bootstrap": 3, "replicates": 2, "worlds": "plausible", "published": published}
    return simulator.run(SMALL, overrides, aggregators="mean,median,logodds,platt")


@pytest.mark.parametrize("name", [*TABLES, "scores", "uncertainty"])
def test_a_table_has_the_same_columns_whatever_was_asked_for(name):
    plain = simulator.compare(CROWD, "mean")
    assert len(getattr(rich(), name))
    assert list(getattr(plain, name)) == list(getattr(rich(), name))


def test_the_scores_alone_are_the_same_and_come_with_no_leaderboard():
    tournament, truth = simulated()
    whole, alone = (evaluate(tournament, "mean,gjp", truth=truth, scores_only=only) for only in (False, True))
    pd.testing.assert_frame_equal(alone.scores, whole.scores)
    assert len(whole.leaderboard) and len(whole.predictions)
    assert alone.leaderboard.empty and alone.predictions.empty


def test_predictions_have_real_dates_and_give_back_the_score():
    questions = pd.DataFrame({"question": ["q"], "outcome": "yes", "opened": "2024-02-28", "closed": "2024-03-02"})
    times = ["2024-02-28 10:00", "2024-03-01 10:00"]
    forecasts = pd.DataFrame({"forecaster": "ann", "question": "q", "time": times, "probability": [0.5, 0.8]})
    result = simulator.compare(simulator.Tournament(questions, forecasts), "mean")
    rows = predictions_of(result, "poll", "mean")
    assert rows["date"].tolist() == pd.date_range("2024-02-28", "2024-03-01").tolist()
    assert 2 * ((rows["probability"] - rows["outcome"]) ** 2).mean() == pytest.approx(1.08 / 3)
    assert result.scores["brier"][0] == pytest.approx(1.08 / 3)


def test_the_repr_fits_on_a_screen():
    text = repr(rich())
    assert len(text.splitlines()) <= 20 and len(text) < 2500
    assert f"{rich().aggregator_scores['brier'].min():.3f}" in text


def test_a_label_stays_text_in_a_notebook():
    page = simulator.compare(CROWD, {"<script>x</script>": max})._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_latex():
    assert as_latex(TABLE).splitlines() == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"Method & Brier & p \\",
        r"\midrule",
        r"a\_b \& \textless{}c\textgreater{}\textbar{}50\% & $-$0.123 & \textless{}0.001 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_markdown():
    assert as_markdown(TABLE, digits=2).splitlines() == [
        "| Method | Brier | p |",
        "| --- | ---: | ---: |",
        r"| a_b \& \<c>\|50% | -0.12 | <0.001 |",
    ]
