import numpy as np
import pytest

import simulator
from tests.helpers import predictions_of, scores_of, simulated, small

MARKETS = {"auction": {"kind": "cda", "size": 20}, "lmsr": {"kind": "lmsr", "size": 20}}


def test_traders_end_with_exactly_what_was_paid_in():
    arm = {"kind": "cda", "size": 24, "parallel": 4, "merge_day": 12, "merge_into": 2}
    tournament = simulator.simulate(small(arms={"m": arm}))[0]
    worth, trades = tournament.accounts["net_worth"], tournament.trades
    assert round(100 * worth.sum()) == 24 * 32_500
    assert worth.min() >= 0 and worth.nunique() > 10
    assert trades.groupby(trades["time"] >= "2001-01-13")["market"].nunique().tolist() == [4, 2]


def test_forecasters_carry_over_and_leavers_are_replaced():
    tournament = simulator.simulate(
        small(seasons=2, arms={"a": {"size": 40}}, population__attrition=0.5, population__coverage=1)
    )[0]
    people = tournament.forecasts.groupby(tournament.forecasts["question"].str[:2])["forecaster"].agg(
        lambda names: set(names.astype(str))
    )
    assert 10 < len(people["s1"] & people["s2"]) < 30
    assert 35 <= len(people["s2"]) <= 40


def test_the_best_are_promoted_to_elite_teams():
    arms = {"poll": {"size": 100}, "elite": {"kind": "elite", "share": 0.05}}
    people = {"skill": {"distribution": "beta", "a": 0.4, "b": 0.8}, "drift": 0}
    tournament, truth = simulator.simulate(small(seasons=2, arms=arms, questions__count=30, population=people))
    skill = truth.traits.groupby("arm")["skill"]
    assert skill.size()["elite"] == 5
    assert skill.mean()["elite"] > skill.mean()["poll"] + 0.2
    second = tournament.forecasts[tournament.forecasts["question"].str.startswith("s2")]
    assert second.groupby("forecaster", observed=True)["arm"].nunique().max() == 1


def test_showing_the_crowd_makes_people_agree():
    def disagreement(shown):
        forecasts = simulator.simulate(small(arms={"a": {"size": 30, "shows_crowd": shown}}))[0].forecasts
        return forecasts.groupby(["question", "option"], observed=True)["probability"].std().mean()

    assert disagreement(True) < 0.85 * disagreement(False)


def test_a_seeding_maker_quotes_from_the_first_day():
    prices = simulator.simulate(small(arms__market__market_maker={"contracts": 1000}))[0].prices
    first_day = prices[prices["option"] == "yes"].groupby("question", observed=True).head(1)
    assert first_day[["bid", "ask"]].notna().all(axis=None)
    assert simulated()[0].prices.groupby("question", observed=True).head(1)["ask"].isna().any()


def test_zero_intelligence_does_worse_everywhere():
    scenario = small(arms={"poll": {"size": 20}} | MARKETS, aggregators="mean")
    usual, random = (
        scores_of(simulator.run(scenario, {"population.agent": agent})) for agent in ("forecaster", "zero-intelligence")
    )
    for key in (("poll", "mean"), ("auction", "last-price"), ("lmsr", "last-price")):
        assert random["regret"][key] > usual["regret"][key]


def test_manipulators_push_toward_their_target_within_their_budget():
    scenario = small(
        arms={"poll": {"size": 20}} | MARKETS, aggregators="mean", manipulators={"count": 3, "target": 0.05}
    )
    none, rich = (simulator.run(scenario, {"manipulators.budget": budget}) for budget in (0, 2000))
    for key in (("poll", "mean"), ("auction", "last-price"), ("lmsr", "last-price")):
        free, pushed = (predictions_of(result, *key).query("option in ('yes', 'a')") for result in (none, rich))
        assert pushed["probability"].mean() < free["probability"].mean() - 0.02
    forecasts = simulator.simulate(simulator.load_scenario(scenario, {"manipulators.budget": 7}))[0].forecasts
    made = forecasts[forecasts["forecaster"].str.contains("manipulator")].drop_duplicates(["forecaster", "time"])
    assert made.groupby("forecaster", observed=True).size().tolist() == [7, 7, 7]


def test_one_shot_questions_have_no_times_in_any_arm():
    result = simulator.run(small(questions__one_shot=True))
    assert result.protocol == "kfold"
    assert result.tournament.forecasts["time"].isna().all()
    assert np.isfinite(result.scores["regret"]).all()


def test_pooled_knowledge_lies_between_the_crowd_and_the_oracle():
    scores = scores_of(simulator.run(small(arms={"few": {"size": 4}, "many": {"size": 80}}, aggregators="mean")))
    few, many = scores.loc["few", "mean"], scores.loc["many", "mean"]
    assert many["never_known"] < few["never_known"] < few["regret"]
    assert many["regret"] == pytest.approx(many["never_known"] + many["lost"], abs=0.02)
