"""The replicates that a method survives are no fair sample, so no figure may rest on them alone."""

import numpy as np
import pytest

import simulator
from simulator import InputError
from tests.helpers import from_matrix

SCENARIO = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}


class FailsOnce(simulator.Aggregator):
    def predict(self, snapshot):
        if snapshot.origin.endswith("replicate 2"):
            raise ValueError("an awkward crowd")
        return snapshot.standing.mean(snapshot.standing.entries.probability)


def useless(probabilities):
    return 1 - probabilities.mean()


def test_power_stops():
    with pytest.raises(InputError, match=r"1 of 3 runs FAILED.*an awkward crowd"):
        simulator.power(SCENARIO, aggregators=[FailsOnce], questions=12, replicates=3, workers=1)


def test_it_wins_no_cell_of_a_sweep():
    design = {"scenario": SCENARIO, "replicates": 3, "grid": {"evaluation.baseline": ["crowd/useless"]}}
    found = simulator.sweep(design, aggregators=[FailsOnce, useless], workers=1)
    regret = found.results.groupby("aggregator")["regret"].mean()
    assert regret["FailsOnce"] < regret["useless"]
    assert found.summary()["winner"].tolist() == ["useless"]


def test_validate_stops_at_such_a_rival():
    with pytest.raises(InputError, match="The rival FailsOnce failed"):
        simulator.validate("mean", [FailsOnce], replicates=2)


def test_it_has_no_bootstrap_interval():
    def fails_on_repeats(probabilities):
        if len(set(probabilities)) == 1:
            raise ValueError("everyone agrees")
        return np.mean(probabilities) > 0.5

    crowd = from_matrix([[0.9, 0.4, 0.3], [0.6, 0.2, 0.1]], [1, 0, 0])
    found = simulator.bootstrap(crowd, ["mean", fails_on_repeats], resamples=8, workers=1)
    survived = found.results.query("aggregator == 'fails_on_repeats'")["brier"].count()
    assert 2 < survived < 9
    assert found.scores["brier_low"].isna().tolist() == [False, True]
    assert found.findings()[-1] == "poll/fails_on_repeats had the least error: 0.000, but it failed in some resamples."


def test_a_best_individual_is_shown_only_if_every_replicate_has_one():
    sparse = SCENARIO | {"population": {"coverage": 0.25}, "arms": {"crowd": {"size": 4}}, "replicates": 6}
    result = simulator.run(sparse, aggregators="mean")
    singly = [simulator.compare(tournament, "mean").names for tournament, _ in result.tournaments()]
    assert {"best-individual" in names for names in singly} == {True, False}
    assert "best-individual" not in result.names
