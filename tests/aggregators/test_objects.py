"""Aggregators as someone in a notebook would give them."""

import statistics
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import simulator
from simulator import Aggregator, InputError
from simulator._utils.plugins import Supplied
from simulator.aggregators.contract import fit, predict
from simulator.aggregators.registry import factory
from tests.helpers import daily, from_matrix, one_expert, scores_of, small, snapshot_of

SNAPSHOT = snapshot_of(from_matrix([[0.1], [0.2], [0.9]], [None]))
CROWD = from_matrix(np.random.default_rng(0).random((4, 12)), [0, 1, 1] * 4)


def answer(given, **params):
    aggregator = factory(Supplied(given), params)()
    fit(aggregator, SNAPSHOT)
    return predict(aggregator, SNAPSHOT)[0]


def scaled(probabilities, factor=1.0):
    return factor * probabilities.mean()


@dataclass
class CallableScaled:
    factor: float = 1.0

    def __call__(self, probabilities):
        return self.factor * probabilities.mean()


@dataclass(frozen=True, slots=True)
class Slotted:
    factor: float = 1.0

    def predict(self, snapshot):
        return self.factor * snapshot.standing.mean(snapshot.standing.entries.probability)


class Plain(Aggregator):
    shift = 0.0

    def __init__(self, factor=1.0, **unused):
        self.factor = factor
        self.percent = 100 * factor

    def pool(self, panel):
        return self.percent / 100 * panel.mean(panel.entries.probability) + self.shift


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (lambda p: p.min(), 0.1),
        (max, 0.9),
        (np.median, 0.2),
        (np.mean, 0.4),
        (np.maximum.reduce, 0.9),
        (statistics.median, 0.2),
        (partial(np.quantile, q=0.25), 0.15),
        (partial(scaled, factor=2), 0.8),
        (CallableScaled(2), 0.8),
        (CallableScaled(2).__call__, 0.8),
        (Slotted, 0.4),
        (Slotted(2), 0.8),
        (Plain(2), 0.8),
        (partial(Plain, 2), 0.8),
    ],
)
def test_any_kind_of_object_pools(given, expected):
    assert answer(given) == pytest.approx(expected)


@pytest.mark.parametrize(
    "given",
    [scaled, partial(scaled, factor=2), CallableScaled(2), Slotted, Slotted(2), Plain(2), partial(Plain, factor=2)],
)
def test_a_parameter_can_be_set_and_the_users_object_stays(given):
    before = answer(given)
    assert answer(given, factor=0.5) == pytest.approx(0.2)
    assert answer(given) == before


@pytest.mark.parametrize("given", [scaled, CallableScaled(), Slotted, Slotted()])
def test_a_mistaken_parameter_is_explained(given):
    with pytest.raises(InputError, match="Did you mean 'factor'"):
        answer(given, facter=2)


def test_an_override_keeps_what_was_set_by_hand():
    method = Plain()
    method.shift = 0.05
    assert answer(method, factor=0.5) == pytest.approx(0.25)


def test_overrides_reach_objects_by_their_labels():
    scenario = small(
        arms={"poll": {"size": 5}}, questions__one_shot=True, questions__multi_option=0, questions__ordered=0
    )
    result = simulator.run(scenario, {"aggregators.half.factor": 0.5}, aggregators={"half": Plain(), "whole": scaled})
    assert daily(result, "poll", "half") == pytest.approx(np.array(daily(result, "poll", "whole")) / 2)


class BaseRate:
    """It adds to what it knows with each fit."""

    def __init__(self, prior=0.5):
        self.prior = prior
        self.outcomes_ = []

    def fit(self, history):
        self.outcomes_ += history.training.rows.outcome.tolist()

    def predict(self, snapshot):
        return np.full(len(snapshot.standing), np.mean([self.prior, *self.outcomes_]))


def test_each_fold_starts_afresh_even_from_an_instance_that_was_fitted():
    fresh, used = BaseRate(), BaseRate()
    used.fit(snapshot_of(CROWD))
    result = simulator.compare(CROWD, {"fresh": fresh, "used": used}, folds=12)
    left_out = [8.5 / 12, 7.5 / 12, 7.5 / 12] * 4
    assert daily(result, "poll", "fresh") == pytest.approx(left_out)
    assert daily(result, "poll", "used") == pytest.approx(left_out)
    assert vars(fresh) == vars(BaseRate())
    assert len(used.outcomes_) == 12


def test_an_instance_that_cannot_start_afresh_is_refused():
    class Forgetful(BaseRate):
        def __init__(self, percent):
            super().__init__(percent / 100)

    with pytest.raises(InputError, match="does not keep its 'percent'"):
        answer(Forgetful(30))
    assert answer(partial(Forgetful, 30)) == pytest.approx(0.3)


def test_an_object_that_is_never_fitted_keeps_what_it_holds():
    class Given(Aggregator):
        def pool(self, panel):
            return np.full(len(panel), self.rate_)

    method = Given()
    method.rate_ = 0.3
    assert answer(method) == 0.3


@pytest.mark.parametrize("stored", [False, True])
def test_a_finished_fit_is_used_as_it_is_and_only_on_other_questions(stored):
    finished = simulator.compare(CROWD, BaseRate, folds=12).fitted["poll", "BaseRate"]
    rate = np.mean([0.5, *finished.outcomes_])
    if stored:
        simulator.save_aggregator(finished, "fit.npz")
        finished = simulator.load_aggregator("fit.npz", BaseRate)
    others = simulator.Tournament(
        CROWD.questions.assign(question=lambda table: "new " + table["question"].astype(str)),
        CROWD.forecasts.assign(question=lambda table: "new " + table["question"].astype(str)),
    )
    assert daily(simulator.compare(others, finished), "poll", "BaseRate") == pytest.approx([rate] * 12)
    assert "was fitted on question" in scores_of(simulator.compare(CROWD, finished))["error"]["poll", "BaseRate"]
    with pytest.raises(InputError, match="already fitted"):
        answer(finished, prior=0.1)


def test_state_under_other_names_is_fitted_but_not_kept():
    class Unmarked:
        def fit(self, history):
            self.rate = history.training.rows.outcome.mean()

        def predict(self, snapshot):
            return np.full(len(snapshot.standing), self.rate)

    result = simulator.compare(CROWD, Unmarked, folds=12, out="out", report=False)
    assert daily(result, "poll", "Unmarked") == pytest.approx([8 / 11, 7 / 11, 7 / 11] * 4)
    assert not result.fitted
    assert not list(Path("out").rglob("*.npz"))


def test_renaming_reaches_every_part_of_a_snapshot():
    snapshot = one_expert(questions=4, people=2, open_questions=1)[0].renamed(str.upper)
    for ids in (snapshot.standing.names, snapshot.training.names, snapshot.forecasts["forecaster"]):
        assert set(ids) == {"P0000", "P0001"}
