"""Functions, instances, classes and fits stand wherever a name can."""

import importlib
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import Aggregator, InputError
from tests.helpers import from_matrix, scores_of, simulated, write

# Three people on two questions, of which the first came true.
CROWD = from_matrix([[0.9, 0.4], [0.6, 0.2], [0.3, 0.0]], [1, 0])
ONE_SHOT = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
DESIGN = {"scenario": ONE_SHOT, "replicates": 2, "grid": {"arms.crowd.size": [5, 9]}}


def highest(probabilities):
    return probabilities.max()


def quantile(probabilities, level=0.5):
    return np.quantile(probabilities, level)


@dataclass
class Quantile(Aggregator):
    level: float = 1.0

    def pool(self, panel):
        return [np.quantile(row, self.level) for row in np.split(panel.entries.probability, panel.starts[1:])]


class Counting(Aggregator):
    """Its answer shows how often this one object has been fitted."""

    def __init__(self):
        self.fits = []

    def fit(self, history):
        self.fits.append(history.now)

    def pool(self, panel):
        return np.full(len(panel), len(self.fits) / 10)


@pytest.mark.parametrize(
    "given, label",
    [
        (highest, "highest"),
        (max, "max"),
        (lambda probabilities: probabilities.max(), "lambda"),
        (partial(quantile, level=1), "quantile"),
        (Quantile, "Quantile"),
        (Quantile(level=1), "Quantile"),
        ({"top": Quantile(level=1)}, "top"),
        ([{"name": quantile, "level": 1}], "quantile"),
        ([{"name": Quantile(level=0), "level": 1}], "Quantile"),
    ],
)
def test_compare_takes_an_object_and_labels_it_by_its_name(given, label):
    # The highest forecasts are 0.9 and 0.4, which score 0.02 and 0.32.
    assert scores_of(simulator.compare(CROWD, given))["brier"]["poll", label] == pytest.approx(0.17)


def test_two_objects_of_one_name_need_labels():
    with pytest.raises(InputError, match=r"'Quantile' is taken.*dict"):
        simulator.compare(CROWD, [Quantile(0), Quantile(1)])
    scores = scores_of(simulator.compare(CROWD, {"low": Quantile(0), "high": Quantile(1)}))
    assert scores["brier"]["poll"][["low", "high"]].tolist() == pytest.approx([0.49, 0.17])


def test_each_fold_gets_a_copy_of_an_instance():
    mine = Counting()
    result = simulator.run(ONE_SHOT, {"questions.multi_option": 0, "questions.ordered": 0}, aggregators=[mine])
    assert set(result.predictions.query("aggregator == 'Counting'")["probability"]) == {0.1}
    assert mine.fits == []


def test_a_fit_is_scored_as_it_stands_and_never_on_its_own_questions():
    trained = simulator.run(ONE_SHOT, aggregators=["platt"])
    fit = trained.fitted["crowd", "platt"]
    simulator.save_aggregator(fit, "platt.npz")
    given = {"object": fit, "loaded": simulator.load_aggregator("platt.npz"), "file": "platt.npz", "refit": "platt"}
    brier = scores_of(simulator.run(ONE_SHOT, {"seed": 2}, aggregators=given))["brier"]["crowd"]
    assert brier["object"] == brier["loaded"] == brier["file"] != brier["refit"]
    assert "knows that outcome" in scores_of(simulator.compare(trained, {"again": fit}))["error"]["crowd", "again"]


def test_compare_takes_a_result_with_all_its_replicates():
    scenario = ONE_SHOT | {"replicates": 3}
    direct = simulator.run(scenario, aggregators=[highest])
    again = simulator.compare(simulator.run(scenario, aggregators=["median"]), [highest])
    assert again.replicates == 3
    pd.testing.assert_frame_equal(again.scores, direct.scores)


def test_aggregate_takes_objects():
    still_open = from_matrix([[0.9], [0.6], [0.3]], [None])
    found = simulator.aggregate(still_open, [highest, Quantile(0)], resamples=0).probabilities
    assert dict(zip(found["aggregator"], found["probability"], strict=True)) == {"highest": 0.9, "Quantile": 0.3}


def test_validate_takes_objects_as_the_method_and_as_rivals():
    found = simulator.validate(Quantile(0.5), {"mine": quantile}, replicates=2)
    assert found.passed
    assert found.worlds.query("rival == 'mine'")["difference"].tolist() == pytest.approx([0] * 12)


def test_a_sweep_reaches_the_parameters_of_an_instance():
    design = {"scenario": ONE_SHOT, "grid": {"aggregators.Quantile.level": [0.5, 1]}}
    results = simulator.sweep(design, aggregators=[Quantile(0), "median", highest], workers=1).results
    brier = results.groupby(["aggregator", "aggregators.Quantile.level"])["brier"].mean()
    assert brier["Quantile", 0.5] == pytest.approx(brier["median", 0.5])
    assert brier["Quantile", 1] == pytest.approx(brier["highest", 1])


@pytest.mark.parametrize("sizes", [range(5, 10, 4), (5, 9), np.array([5, 9])])
def test_a_grid_takes_any_sequence(sizes):
    results = simulator.sweep({"scenario": ONE_SHOT, "grid": {"arms.crowd.size": sizes}}, aggregators="mean", workers=1)
    assert results.results["arms.crowd.size"].unique().tolist() == [5, 9]


def test_workers_get_objects_that_they_cannot_import():
    level = 1

    class Local(Quantile):
        pass

    given = {"closure": lambda probabilities: np.quantile(probabilities, level), "local": Local(level)}
    here, there = (simulator.sweep(DESIGN, aggregators=given, workers=workers).results for workers in (1, 2))
    pd.testing.assert_frame_equal(here, there)
    assert set(there["error"]) == {""}


def test_power_takes_objects():
    by_name = simulator.power(ONE_SHOT, aggregators=["median"], questions=[12], replicates=3, workers=1)
    by_object = simulator.power(ONE_SHOT, aggregators=[quantile], questions=[12], replicates=3, workers=1)
    pd.testing.assert_frame_equal(by_object.table, by_name.table)


def test_stored_runs_are_not_reused_once_a_value_that_the_function_reads_has_changed():
    names = {"np": np, "LEVEL": 0.5}
    exec("def mine(probabilities): return np.quantile(probabilities, LEVEL)", names)
    again = partial(simulator.sweep, DESIGN, aggregators=[names["mine"]], out="sweep", workers=1, report=False)
    first = again()
    assert again().reused == 4
    names["LEVEL"] = 1
    changed = again()
    assert changed.reused == 0
    assert changed.results["brier"].tolist() != first.results["brier"].tolist()


def test_stored_runs_follow_a_module_that_the_function_imports_as_it_runs(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write(tmp_path / "my_pools.py", "pool = max")

    def mine(probabilities):
        from my_pools import pool

        return pool(probabilities)

    again = partial(simulator.sweep, DESIGN, aggregators=[mine], out="sweep", workers=1, report=False)
    again()
    assert again().reused == 0
    write(tmp_path / "my_pools.py", "pool = min")
    again()
    importlib.reload(sys.modules["my_pools"])
    reloaded = again()
    del sys.modules["my_pools"]
    expected = simulator.sweep(DESIGN, aggregators={"mine": min}, workers=1)
    assert reloaded.results["brier"].tolist() == expected.results["brier"].tolist()


def test_a_script_resumes_its_sweep_in_another_process():
    script = f"""
import simulator
class Mine(simulator.Aggregator):
    def pool(self, panel):
        return panel.mean(panel.entries.probability)
print(simulator.sweep({DESIGN}, aggregators=[Mine()], out="sweep", workers=1, report=False).reused)
"""
    write("study.py", script)
    reused = [subprocess.check_output([sys.executable, "study.py"], text=True).strip() for _ in range(2)]
    assert reused == ["0", "4"]


def test_an_object_that_cannot_travel_still_runs_here():
    lock = threading.Lock()

    def locked(probabilities):
        with lock:
            return probabilities.max()

    with pytest.raises(InputError, match=r"locked cannot be sent to workers.*workers=1"):
        simulator.sweep(DESIGN, aggregators=[locked], workers=2)
    assert simulator.sweep(DESIGN, aggregators=[locked], workers=1).failures == []


def test_a_run_of_objects_opens_but_its_scenario_asks_for_them_again():
    result = simulator.run(ONE_SHOT, aggregators=[highest], out="run", report=False)
    pd.testing.assert_frame_equal(simulator.load_result("run").scores, result.scores)
    with pytest.raises(InputError, match="highest was an object in Python"):
        simulator.run("run/scenario.yaml")
    pd.testing.assert_frame_equal(simulator.run("run/scenario.yaml", aggregators=[highest]).scores, result.scores)


@pytest.mark.parametrize(
    "given, text",
    [
        (date(2001, 1, 20), "2001-01-20"),
        (pd.Timestamp("2001-01-20"), "2001-01-20"),
        (np.datetime64("2001-01-20"), "2001-01-20"),
        (timedelta(days=3), "3d"),
    ],
)
def test_a_date_may_be_an_object(given, text):
    poll = simulator.Tournament(simulated()[0].questions, simulated()[0].forecasts.query("arm == 'poll'"))
    by_object, by_text = (simulator.compare(poll, "mean", as_of=as_of).predictions for as_of in (given, text))
    pd.testing.assert_frame_equal(by_object, by_text)


@pytest.mark.parametrize(
    "call, named",
    [
        (lambda: simulator.compare(CROWD, as_of=pd.Timestamp("2001-01-20 09:30")), "as_of"),
        (lambda: simulator.compare(CROWD, folds=1), "folds"),
        (lambda: simulator.compare(CROWD, [42]), "aggregators"),
        (lambda: simulator.aggregate(CROWD, resamples=-1), "resamples"),
        (lambda: simulator.aggregate(CROWD), "as_of"),
        (lambda: simulator.validate([highest, quantile]), "against"),
        (lambda: simulator.power(ONE_SHOT, ["crowd/mean"]), "between"),
        (lambda: simulator.power(ONE_SHOT, questions=[2.5]), "questions"),
        (lambda: simulator.run(ONE_SHOT, ["mean"]), "aggregators"),
        (lambda: simulator.sweep(DESIGN, workers=0), "workers"),
    ],
)
def test_an_error_names_the_argument_and_no_flag(call, named):
    with pytest.raises(InputError, match=named) as raised:
        call()
    assert "--" not in str(raised.value)
