from pathlib import Path

import pytest

import simulator
from tests.helpers import write

HEADER = "forecaster,question,probability,date\n"
SMALL_CROWD = (
    "ann,q,0.9,2024-01-01\nbob,q,0.9,2024-01-02\ncy,q,0.85,2024-01-03\ndi,q,0.9,2024-01-04\ned,q,0.1,2024-01-05"
)


@pytest.mark.parametrize(
    ("method", "mean"),
    [("gjp", 0.73), ("gjp(min_kept=2)", 0.5), ("gjp(min_kept=1)", 0.1), ("gjp(decay=0.2)", 0.1)],
)
def test_unfitted_gjp_keeps_a_small_crowd_whole(method, mean):
    found = simulator.aggregate(write("f.csv", HEADER + SMALL_CROWD), method, resamples=0).probabilities
    assert found["probability"][0] == pytest.approx(mean**1.5 / (mean**1.5 + (1 - mean) ** 1.5))


def test_a_closed_question_is_marked_and_ages_are_shown():
    rows = "ann,new,0.2,2024-01-01\nbob,new,0.4,2024-01-21\ncy,new,0.9,2024-01-31\nann,old,0.6,2023-01-31"
    questions = write("q.csv", "question,outcome,closed\nnew,,2024-01-31\nold,,2023-03-01")
    result = simulator.aggregate(write("f.csv", HEADER + rows), "mean", questions=questions, as_of="2024-01-31")
    assert result.probabilities["status"].tolist() == ["open", "closed, awaiting outcome"]
    assert result.probabilities["median_age_days"].tolist() == [10, 365]


def test_a_plug_in_that_exits_is_an_error(ptsim):
    write("quits.py", "import sys\ndef f(p): sys.exit(0)")
    code, printed = ptsim("aggregate", write("f.csv", HEADER + SMALL_CROWD), "-a", "quits.py:f", "--out", "out.csv")
    assert (code, Path("out.csv").exists()) == (2, False)
    assert "SystemExit" in printed
