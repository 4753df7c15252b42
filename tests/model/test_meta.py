"""Simulated guesses at the others' mean."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import simulator
from simulator.model.others import Others
from simulator.model.questions import draw_question
from simulator.model.streams import Streams
from tests.model.mechanisms import EVERY_MECHANISM

SKILL = {"distribution": "beta", "a": 0.36, "b": 0.8}
FLAWLESS = {"skill": SKILL, "calibration": 1, "coverage": 1} | dict.fromkeys(
    ("specialisation", "drift", "neglect", "bias", "noise", "susceptibility", "rounding"), 0
)
YES_OR_NO = {"one_shot": True, "multi_option": 0, "ordered": 0}


def poll(count, size, **sections):
    questions = YES_OR_NO | {"count": count, "meta": True}
    return {"questions": questions, "arms": {"poll": {"size": size}}, "population": FLAWLESS} | sections


def test_asking_for_guesses_changes_no_forecast_and_no_price():
    without, _ = simulator.simulate(simulator.load_scenario(EVERY_MECHANISM, {"questions.meta": False}))
    asked, _ = simulator.simulate(EVERY_MECHANISM)
    pd.testing.assert_frame_equal(asked.forecasts.drop(columns="meta"), without.forecasts)
    pd.testing.assert_frame_equal(asked.prices, without.prices)
    on_options = asked.forecasts[asked.forecasts["quantile"].isna()]
    assert on_options["meta"].between(0, 1).all() and asked.forecasts["meta"].count() == len(on_options)
    several = on_options[on_options["option"] != "yes"]
    assert np.allclose(several.groupby(["forecaster", "question", "time"], observed=True)["meta"].sum(), 1)


@pytest.mark.parametrize("number", range(4))
def test_the_expected_forecast_matches_a_simulation_of_other_people(number):
    scenario = simulator.load_scenario(poll(1, 2, evidence={"overlap": 1.5}))
    question, future = draw_question(scenario, Streams(1, 1), 1, number)
    question.pieces[:] = future.pieces
    terms, variances = future.pieces.T
    rng = np.random.default_rng(number)
    seen = rng.random(60) < 0.6

    # Each has a skill from the population, and the pieces that the guesser has not seen are drawn anew.
    skill = rng.beta(0.36, 0.8, (20_000, 1))
    holds = rng.random((20_000, 60)) < 1 - (1 - skill) ** question.prominence
    values = np.where(seen, terms, rng.normal(size=holds.shape) * np.sqrt(variances))
    forecasts = ndtr(((holds * values).sum(axis=1) - question.cuts[0]) / np.sqrt(1 - holds @ variances))

    others = Others.of(scenario, scenario.arms["poll"], Streams(1, 1))
    assert others.expected_forecast(question, seen, 0) == pytest.approx([forecasts.mean()], abs=0.01)


@pytest.mark.parametrize("arm", [{}, {"kind": "team", "team_size": 10, "herding": 0, "sharing": 0.6}])
def test_guesses_are_calibrated_against_the_actual_mean_of_the_others(arm):
    scenario = poll(400, 0, arms={"poll": {"size": 60, **arm}})
    scenario["questions"] |= {"prior": [0.5, 0.5]}
    forecasts = simulator.simulate(scenario)[0].forecasts
    by_question = forecasts.groupby("question", observed=True)["probability"]
    others = (by_question.transform("sum") - forecasts["probability"]) / (by_question.transform("size") - 1)
    assert np.polyfit(forecasts["meta"], others, 1)[0] == pytest.approx(1, abs=0.15)
    assert np.polyfit(forecasts["probability"], others, 1)[0] < 0.8


def test_people_who_all_see_everything_expect_agreement_even_in_their_errors():
    forecasts = simulator.simulate(poll(5, 5, population={"skill": 1}))[0].forecasts
    assert np.allclose(forecasts["meta"], forecasts["probability"])


def test_a_guess_does_not_depend_on_who_else_is_in_the_poll():
    alone = simulator.simulate(poll(5, 1))[0].forecasts
    among_many = simulator.simulate(poll(5, 9))[0].forecasts.query("forecaster == 'poll-0001'")
    assert alone["meta"].tolist() == among_many["meta"].tolist()


def pivot(probabilities, meta):
    return np.clip(2 * probabilities.mean() - meta.mean(), 0, 1)


def test_guesses_are_asked_for_when_a_method_needs_them():
    def has_meta(aggregators, meta=None):
        scenario = poll(2, 2, aggregators=aggregators)
        scenario["questions"] |= {"meta": meta}
        return "meta" in simulator.simulate(scenario)[0].forecasts

    assert has_meta([pivot]) and has_meta(["mean"], meta=True)
    assert not (has_meta(["mean"]) or has_meta(["all"]) or has_meta([pivot], meta=False))


def test_pivoting_closes_more_of_the_gap_to_pooled_knowledge_as_people_hold_more_in_common():
    def share_closed(skill):
        tournament, truth = simulator.simulate(poll(60, 15, population=FLAWLESS | {"skill": skill}))
        means = tournament.forecasts.groupby("question", observed=True)[["probability", "meta"]].mean()
        known = truth.knowledge.set_index("question")["probability"].reindex(means.index)
        pivoted = (2 * means["probability"] - means["meta"]).clip(0, 1)
        return 1 - ((pivoted - known) ** 2).mean() / ((means["probability"] - known) ** 2).mean()

    assert 0 < share_closed(0.05) < share_closed(0.4) < share_closed(0.9)
