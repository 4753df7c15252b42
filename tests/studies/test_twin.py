from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import simulator
from simulator import InputError, Tournament
from simulator.runs.store import Store
from simulator.studies.twin import crowd, published, search
from simulator.studies.twin.crowd import Schedule, Shape, questions_used, scenario_of, shape_of
from simulator.studies.twin.statistics import EARLY_AND_TRUE, Statistics
from tests.helpers import from_matrix, simulated

YES_OR_NO = {"ordered": 0, "multi_option": 0}


ONE_POLL = {
    "questions": {"count": 12, "one_shot": True, **YES_OR_NO},
    "arms": {"poll": {"size": 8}},
    "aggregators": ["mean"],
}


@pytest.fixture(autouse=True)
def _few_replicates(monkeypatch):
    monkeypatch.setattr(crowd, "FEWEST_REPLICATES", 4)
    monkeypatch.setattr(crowd, "MOST_REPLICATES", 4)
    monkeypatch.setattr(published, "REPLICATES", 6)
    monkeypatch.setattr(search, "SETS_A_PARAMETER", 2)


def shape_from(tournament):
    statistics = Statistics(tournament, None, None)
    return shape_of(statistics, questions_used(statistics), statistics.measure(), shows_crowd=False)


def starting_scenario(of):
    return simulator.load_scenario(scenario_of(of, {}))


def test_a_twin_moves_toward_its_crowd():
    design = {
        "questions": {"count": 150, "one_shot": True, "ordered": 0, "multi_option": 0},
        "arms": {"a": {"size": 20}},
    }
    tournament = simulator.simulate(design | {"population": {"bias": 1.0, "coverage": 0.3}})[0]
    twin = simulator.twin(tournament, "twin.yaml", rounds=3)
    statistics = twin.statistics.set_index("statistic")
    assert statistics["twin"]["mean forecast"] == pytest.approx(statistics["real"]["mean forecast"], abs=0.04)
    assert not statistics["fitted"]["Brier of the median"]
    assert not twin.parameters["pinned_down"].all()
    assert simulator.load_scenario("twin.yaml").population.bias.mean > 0.4


def test_a_timed_twin_learns_that_questions_close_early():
    questions = {"count": 60, "season_days": 60, "median_days": 40, "by_date": 1, "base_rate": 0.7}
    tournament, _ = simulator.simulate({"questions": questions, "arms": {"poll": {"size": 8}}})
    twin = simulator.twin(tournament, rounds=3)
    early = twin.statistics.set_index("statistic").loc[EARLY_AND_TRUE]
    assert early["fitted"]
    # The search starts from a half for both, where 0.15 come true early.
    assert twin.scenario["questions"]["by_date"] > 0.8
    assert twin.scenario["questions"]["base_rate"] == approx(0.7, abs=0.1)
    assert early["twin"] > 0.4


def test_prices_alone_have_a_twin():
    tournament, _ = simulated()
    twin = simulator.twin(Tournament(tournament.questions, prices=tournament.prices.assign(bid=None)), rounds=0)
    statistics = twin.statistics.set_index("statistic")
    assert {name: arm["kind"] for name, arm in twin.scenario["arms"].items()} == {"market": "lmsr"}
    assert statistics["fitted"]["brier_last_third"]
    assert not statistics["fitted"]["move_correlation"]
    assert statistics["twin"].notna()["brier_last_third"]
    assert "bias spread" not in set(twin.parameters["parameter"])
    assert any("traders are an assumption" in note for note in twin.notes)


def test_a_market_with_a_book_stays_one_and_keeps_its_traders():
    tournament, _ = simulated()
    market = starting_scenario(shape_from(replace(tournament, forecasts=tournament.forecasts[:0]))).arms["market"]
    assert market.kind == "cda"
    assert market.size == tournament.orders["forecaster"].nunique()


def test_one_price_a_question_is_refused():
    questions = from_matrix([[0.5] * 12], [0, 1] * 6).questions
    with pytest.raises(InputError, match="prices with their times"):
        simulator.twin(Tournament(questions, prices=questions[["question"]].assign(price=0.5)))


def test_a_large_sparse_poll_keeps_its_forecasters_a_question():
    large = Shape(3000, YES_OR_NO, Schedule(np.full(3000, 400), 4000), False, people=2000, answers=8, unevenness=3)
    scenario = starting_scenario(large.scaled())
    assert (scenario.questions.count, scenario.arms["poll"].size) == (300, 200)
    assert (scenario.questions.median_days, scenario.questions.season_days) == (100, 1000)
    coverage = scenario.population.coverage
    assert 200 * coverage.median * np.exp(coverage.sigma**2 / 2) == approx(8, rel=0.01)


@pytest.mark.parametrize(("days", "timed_market", "expected"), [(2, False, 14), (50, False, 50), (900, True, 900)])
def test_a_twins_pace(days, timed_market, expected):
    real = Shape(100, YES_OR_NO, Schedule(np.full(100, days), 1000), False, answers=8, timed_market=timed_market)
    assert real.scaled().schedule.median == approx(expected)


def with_figures(*figures, **keys):
    return ONE_POLL | {"published": {"A paper": list(figures)}} | keys


def test_a_fit_to_published_figures_moves_the_open_keys_and_holds_the_stated_ones():
    figure = {"measure": "absolute", "of": "poll/average-individual", "value": 0.55, "tolerance": 0.02}
    held = {"specialisation": 1, "drift": 1, "calibration": 1, "bias": 0}
    scenario = with_figures(figure, {"of": "poll/mean", "value": 0.3}, population=held, evidence={"lure": 0.2})
    before = simulator.twin(scenario, rounds=0).statistics["twin"][0]
    twin = simulator.twin(scenario, "twin.yaml", rounds=3)
    assert before > 0.65
    assert twin.statistics["twin"][0] == approx(0.55, abs=0.06)
    assert twin.statistics["fitted"].tolist() == [True, False]
    assert "population.time_sense.a" not in twin.sets
    assert "evidence.lure" not in twin.sets and "population.skill.a" in twin.sets

    written = simulator.load_scenario("twin.yaml", {"worlds": "plausible"})
    assert written.evidence.lure == 0.2
    assert written.replicates > 1
    assert written.plausible["population.skill.a"].others == approx(twin.sets["population.skill.a"].tolist(), rel=1e-3)
    assert len(twin.sets) >= 100


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (ONE_POLL, "no `published` figures"),
        (with_figures({"of": "poll/mean", "value": 0.3}), "No published figure has a tolerance"),
        (with_figures({"of": "pol/mean", "value": 0.3, "tolerance": 0.1}), "there is no arm 'pol'"),
        (with_figures({"of": "poll/gjp", "value": 0.3, "tolerance": 0.1}), "list 'gjp' under aggregators"),
        (with_figures({"measure": "slope", "of": "poll", "value": 1, "tolerance": 0.1}), "gives no slope of poll"),
    ],
)
def test_figures_that_cannot_be_fitted_are_refused(scenario, message):
    with pytest.raises(InputError, match=message):
        simulator.twin(scenario, "twin.yaml")
    assert not list(Path().iterdir())


def test_an_interrupted_fit_resumes_and_ends_the_same(monkeypatch):
    tournament, _ = simulator.simulate(ONE_POLL)
    stored = []
    put = Store.put

    def put_until_interrupted(store, key, result):
        if len(stored) == 12:
            stored.append("interrupted")
            raise KeyboardInterrupt
        stored.append(key)
        put(store, key, result)

    whole = simulator.twin(tournament, rounds=1)
    monkeypatch.setattr(Store, "put", put_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        simulator.twin(tournament, "twin.yaml", rounds=1)
    resumed = simulator.twin(tournament, "twin.yaml", rounds=1)
    assert len(stored) == len(set(stored)) > 13
    assert resumed.scenario == whole.scenario
    assert [path.name for path in Path().iterdir()] == ["twin.yaml"]
