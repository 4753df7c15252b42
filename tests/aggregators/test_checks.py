"""Each of validate's checks fails a method with a plausible fault, and passes an honest one."""

import zlib
from collections import defaultdict
from itertools import chain, cycle

import numpy as np
import pytest

import simulator
from simulator import Aggregator, InputError


def checks_of(method):
    return simulator.validate(method, replicates=0).checks.set_index("check")


def failed(method):
    return checks_of(method).query("result == 'FAIL'").index.tolist()


def toward(panel, base_rate):
    return 0.8 * panel.mean(panel.entries.probability) + 0.2 * base_rate


def stretches_without_clipping(probabilities):
    return 0.5 + 3 * (probabilities.mean() - 0.5)


def resamples_without_a_seed(probabilities):
    return np.random.default_rng().choice(probabilities, 50).mean()


def takes_the_last_three(probabilities):
    return probabilities[-3:].mean()


class FavoursTheBestTwo(Aggregator):
    def learn(self, training):
        errors = abs(training.entries.probability - training.rows.outcome[training.entries.row])
        first, second = np.argsort(training.by_forecaster(errors))[:2]
        self.best_ = training.names[[first, second]]

    def pool(self, panel):
        is_best = np.isin(panel.column("forecaster"), self.best_ if self.fitted_ else [])
        return panel.mean(panel.entries.probability, 1.0 + is_best)


def weighs_by_confidence(probabilities):
    if len(probabilities) < 4:
        return probabilities.mean()
    return np.average(probabilities, weights=abs(probabilities - 0.5))


@pytest.mark.parametrize(
    ("method", "check", "detail"),
    [
        (stretches_without_clipping, "range", "it returned"),
        (resamples_without_a_seed, "determinism", "Seed any randomness"),
        (takes_the_last_three, "row order", "the answers changed"),
        (FavoursTheBestTwo, "gaps", "With a lone forecaster: ValueError"),
        (weighs_by_confidence, "extremes", "With everyone at 0.5: ZeroDivisionError"),
    ],
)
def test_a_fault_fails_its_own_check_alone(method, check, detail):
    failures = checks_of(method).query("result == 'FAIL'")
    assert failures.index.tolist() == [check]
    assert detail in failures["detail"][check]


def test_a_fit_kept_on_the_class_looks_ahead():
    class Shared(Aggregator):
        def learn(self, training):
            Shared.base_rate = training.rows.outcome.mean()

        def pool(self, panel):
            return toward(panel, Shared.base_rate if self.fitted_ else 0.5)

    assert failed(Shared) == ["no look-ahead"]


def test_a_cache_of_outcomes_looks_ahead_each_time_that_it_is_checked():
    outcomes = {}

    class Remembers(Aggregator):
        def learn(self, training):
            for question, outcome in zip(training.rows.question, training.rows.outcome, strict=True):
                outcomes.setdefault(question, outcome)

        def pool(self, panel):
            return toward(panel, np.array([outcomes.get(question, 0.5) for question in panel.rows.question]))

    assert "no look-ahead" in failed(Remembers)
    assert "no look-ahead" in failed(Remembers)


def test_looking_ahead_is_named_even_where_runs_differ():
    class Accumulates(Aggregator):
        outcomes = []  # noqa: RUF012

        def learn(self, training):
            self.outcomes.extend(training.rows.outcome)

        def pool(self, panel):
            return toward(panel, np.mean([0.5, *self.outcomes]))

    assert failed(Accumulates) == ["determinism", "no look-ahead"]


def test_a_new_fit_must_not_draw_on_a_later_one():
    seen = {}

    class WarmStart(Aggregator):
        def learn(self, training):
            seen.update(zip(training.rows.question, training.rows.outcome, strict=True))
            self.base_rate_ = np.mean(list(seen.values()))

        def pool(self, panel):
            return toward(panel, self.base_rate_ if self.fitted_ else 0.5)

    assert "no look-ahead" in failed(WarmStart)


@pytest.mark.parametrize(("step", "tosses_alike"), [("learn", 2), ("pool", 4)])
def test_a_coin_that_falls_alike_at_first_is_not_looking_ahead(step, tosses_alike):
    # Each check has new ids, so each meets a coin of its own.
    coins = defaultdict(lambda: chain([0] * tosses_alike, cycle([1, 1, 0])))

    def toss(panel):
        check, _ = panel.rows.question[0].split("-", 1)
        return next(coins[check])

    class Tosses(Aggregator):
        def learn(self, training):
            self.side_ = toss(training) if step == "learn" else 0.5

        def pool(self, panel):
            if step == "pool":
                return toward(panel, toss(panel))
            return toward(panel, self.side_ if self.fitted_ else 0.5)

    assert checks_of(Tosses)["result"]["no look-ahead"] == "skipped"


def test_answers_cached_by_question_are_found_out():
    cache = {}

    class Caches(Aggregator):
        def pool(self, panel):
            keys = zip(panel.rows.question, panel.rows.option, panel.rows.now, strict=True)
            means = panel.mean(panel.entries.probability)
            return [cache.setdefault(key, mean) for key, mean in zip(keys, means, strict=True)]

    assert "an earlier run with the same ids" in checks_of(Caches)["detail"]["determinism"]


class SeededByQuestion(Aggregator):
    def pool(self, panel):
        return toward(panel, np.array([zlib.crc32(question.encode()) / 2**32 for question in panel.rows.question]))


def by_record_and_count(probabilities, record, count):
    return np.average(probabilities, weights=count * np.exp(-record))


@pytest.mark.parametrize("method", [SeededByQuestion, by_record_and_count])
def test_an_honest_method_passes(method):
    assert checks_of(method)["result"].tolist() == ["pass"] * 6 + ["note"]


def by_years(probabilities, years):
    return np.average(probabilities, weights=years)


class FromThePanel(Aggregator):
    def pool(self, panel):
        return panel.mean(panel.column("years"))


class FromATable(Aggregator):
    def fit(self, history):
        self.years_ = history.forecasters["years"]


@pytest.mark.parametrize("method", [by_years, FromThePanel, FromATable])
def test_a_method_that_needs_a_column_is_told_so(method):
    with pytest.raises(InputError, match=r"needs a column 'years'.* simulator.compare with extra='years'"):
        simulator.validate(method)


def test_a_method_that_fails_only_in_a_world_fails():
    def product_of_odds(probabilities):
        if len(probabilities) > 14:
            raise OverflowError("too many factors")
        return probabilities.mean()

    checks = simulator.validate(product_of_odds, against="mean", replicates=1).checks.set_index("check")
    assert checks.query("result == 'FAIL'")["detail"].to_dict() == {"worlds": "OverflowError: too many factors"}
