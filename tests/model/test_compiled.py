"""Compiled arms against the same arms run through Python's methods."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import Account, Auction, Forecaster, Lmsr, Market, Parimutuel, Poll, Teams, TournamentModel
from simulator.model.agenda import PythonAgenda
from simulator.model.scenario.loading import build_scenario
from tests.helpers import small
from tests.model.mechanisms import EVERY_MECHANISM, WITH_NEGLECT_AND_DRIFT, WITH_RANDOM_AGENTS

KINDS = {"poll": Poll, "team": Teams, "cda": Auction, "lmsr": Lmsr, "parimutuel": Parimutuel}


def unchanged(parent):
    return type(f"Same{parent.__name__}", (parent,), {"takes_numbers": True})


def in_python(model):
    return {arm.name for arm in model.started_arms() if isinstance(arm.crowd.agenda, PythonAgenda)}


def assert_same(one, other):
    for ours, theirs in zip(one.results(), other.results(), strict=True):
        for name, table in ours.tables().items():
            pd.testing.assert_frame_equal(table, theirs.tables()[name], check_exact=True, obj=name)


@pytest.mark.parametrize(("seed", "subclassed"), [(1, "agent"), (2, "institutions"), (3, "market")])
def test_subclasses_that_change_nothing_give_the_same_tournament(seed, subclassed):
    scenario = simulator.load_scenario(EVERY_MECHANISM, WITH_NEGLECT_AND_DRIFT | WITH_RANDOM_AGENTS | {"seed": seed})
    kinds = {name: KINDS[arm.kind] for name, arm in scenario.arms.items() if name != "elite"}
    changes, expected = {
        "agent": ({"population.agent": unchanged(Forecaster)}, set(scenario.arms)),
        "institutions": ({f"arms.{name}.kind": unchanged(kind) for name, kind in kinds.items()}, set(kinds)),
        "market": ({"arms.auction.kind": unchanged(Market)}, {"auction"}),
    }[subclassed]
    compiled, plain = TournamentModel(scenario), TournamentModel(scenario, changes)
    for day in range(80):
        if day == 55:
            assert (in_python(compiled), in_python(plain)) == (set(), expected)
        if day % 25 == 5:
            for table in ("standing_forecasts", "consensus", "quotes", "books"):
                pd.testing.assert_frame_equal(getattr(compiled, table)(), getattr(plain, table)(), check_exact=True)
            assert state_of(compiled) == state_of(plain)
        compiled.step()
        plain.step()
    assert_same(compiled, plain)
    assert compiled.closing_briers == plain.closing_briers


def state_of(model):
    agents = [(each.name, each.account.cash, each.learnt_slope, getattr(each, "left", 0)) for each in model.agents]
    markets = [arm for arm in model.started_arms() if isinstance(arm, Market)]
    venues = [venue for arm in markets for parallel in arm.venues.values() for venue in parallel]
    contracts = [quotes for venue in venues for quotes in venue.quotes]
    return json.dumps([agents, [(each.bid, each.ask, each.last, each.history, each.depth()) for each in contracts]])


# Values at and near the limits, of which each scenario takes one a key.
EXTREMES = {
    "questions.one_shot": [False, False, True],
    "questions.bins": [3, 50],
    "questions.max_options": [3, 9],
    "questions.base_rate": [0.001, 0.999],
    "evidence.pieces": [1, 130],
    "evidence.early": [0, 1],
    "evidence.remainder": [0.001, 1],
    "population.skill": [0, 0.4, 1],
    "population.calibration": [-10, 0, 10],
    "population.noise": [0, 20],
    "population.rounding": [1e-300, 0.5],
    "population.conformity": [0, 1],
    "population.activity": [0, 100],
    "manipulators.budget": [0, 1e13],
    "arms.auction.cash": [0, 1e13],
    "arms.lmsr.liquidity": [1, 1e18],
    "arms.pool.grants": [0, 1e13],
    "arms.team.team_size": [1, 50],
}


@pytest.mark.parametrize("seed", range(6))
def test_the_two_agree_at_the_limits_of_the_keys(seed):
    random = np.random.default_rng(seed)
    picked = {key: values[random.integers(len(values))] for key, values in EXTREMES.items()}
    short = {"seed": seed, "seasons": 1, "questions.count": 6, "questions.season_days": 4}
    scenario = build_scenario(EVERY_MECHANISM, picked | short | {"arms.elite": None, "arms.seeded.first_season": 1})
    compiled = TournamentModel(scenario)
    plain = TournamentModel(build_scenario(scenario, {"population.agent": unchanged(Forecaster)}))
    compiled.run_model()
    plain.run_model()
    assert_same(compiled, plain)


def intervene(model):
    """What a modeller might do between two days."""
    for agent in model.agents:
        agent.traits = agent.traits._replace(conformity=0.1)
        agent.learnt_slope = 1.5
        agent.account.cash += 1000
    teams = model.arms["team"].teams
    teams.update(dict.fromkeys(list(teams)[::3], "apart"))
    trades = []
    for name in ("market", "lmsr"):
        for (venue,) in model.arms[name].venues.values():
            trades += venue.place(Account("outsider", 10**6), 0, True, 90, 1000)
    return trades


def test_changes_between_days_reach_a_compiled_arm():
    scenario = small(arms__lmsr={"kind": "lmsr", "size": 10})
    compiled = TournamentModel(scenario)
    plain = TournamentModel(scenario, {"population.agent": unchanged(Forecaster)})
    trades = []
    for model in (compiled, plain):
        for _ in range(12):
            model.step()
        trades.append(intervene(model))
    compiled = pickle.loads(pickle.dumps(compiled))
    for model in (compiled, plain):
        intervene(model)
        model.run_model()
    assert trades[0] == trades[1] != []
    assert_same(compiled, plain)
    tournament, _ = compiled.results()
    assert "outsider" in set(tournament.trades["buyer"]) and "apart" in set(tournament.forecasts["team"])
