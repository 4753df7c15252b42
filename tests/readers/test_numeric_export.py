"""Exports of numeric questions read back the same."""

import pandas as pd
import pytest

import simulator
from simulator import Tournament, read
from tests.helpers import scores_of
from tests.readers.quantities import MIXED, questions
from tests.readers.tables import file


def assert_same(one, other):
    for name in ("questions", "forecasts", "aggregates", "prices"):
        pd.testing.assert_frame_equal(one.tables()[name], other.tables()[name], rtol=1e-12)


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_export_reads_back(format):
    listed = "question,scale,unit,lower,upper,open_upper / rain,,,,, / hue,,,,, / q,log,kg,0.5,30,yes"
    tournament = read(file(MIXED), questions(f"{listed} / when,,,2024-01-01 06:30,,"))
    simulator.export(tournament, "plain", format=format)
    assert_same(read("plain"), tournament)


def test_a_market_on_bins_reads_back():
    listed = pd.DataFrame({"question": ["q"], "outcome": "12", "scale": "linear", "edges": [(10, 20.5)]})
    bins = ["up to 10", "10 to 20.5", "above 20.5"]
    tournament = Tournament(listed, prices=pd.DataFrame({"question": "q", "option": bins, "price": [0.2, 0.5, 0.3]}))
    simulator.export(tournament, "plain")
    assert_same(read("plain"), tournament)


def test_a_simulated_run_is_exported_and_filtered():
    arms = {"poll": {"size": 4}, "market": {"kind": "lmsr", "size": 4}}
    scenario = {"questions": {"count": 6, "numeric": 0.5, "one_shot": True}, "arms": arms, "replicates": 2}
    result = simulator.run(scenario, out="run", report=False)
    simulator.export("run", "plain")
    pd.testing.assert_frame_equal(read("plain").questions, result.tournament.questions)
    expected = scores_of(simulator.compare(result.tournament, "mean"))["crps"]
    assert scores_of(simulator.compare("plain", "mean"))["crps"].tolist() == pytest.approx(expected.tolist())
    others = simulator.compare("run", "mean", where="numeric=no")
    assert not any(others.load_replicate(number)[0].numeric.any() for number in (1, 2))
