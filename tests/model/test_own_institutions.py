"""Users' institutions and venues, from the scenario file to the workers."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import model_validator

import simulator
from simulator import Forecaster, InputError, Institution, Venue, key, load_scenario
from simulator._utils.sections import settings_of
from simulator.model.lookup import INSTITUTIONS
from simulator.model.scenario.schema import BUILT_IN
from simulator.studies.sweep.design import Design
from tests.helpers import ROOT, SMALL, simulated, small, write

DELPHI = f"{ROOT}/examples/delphi.py:Delphi"
MOMENTUM = f"{ROOT}/examples/momentum.py:Momentum"


class Bookmaker(Venue):
    class Settings(simulator.Section):
        tick: float = key(0.1, "Cents that a contract moves the price.", gt=0)

        @model_validator(mode="after")
        def _small(self):
            if self.tick > 5:
                raise ValueError("the tick is too large.")
            return self

    def place(self, account, option, buy, price, quantity):
        quote = self.quotes[option]
        room = price - quote.last if buy else quote.last - price
        trades = self.trade_with_maker(account, option, buy, quote.last, min(quantity, room / self.settings.tick))
        for trade in trades:
            move = trade.quantity * self.settings.tick
            quote.move_to(quote.last + move if buy else quote.last - move)
        return trades


def test_each_built_in_kind_has_the_keys_that_its_class_declares():
    assert list(INSTITUTIONS) == list(BUILT_IN)
    for name, kind in INSTITUTIONS.items():
        by_name, by_class = (small(seasons=2, arms__it={"kind": each}).arms["it"] for each in (name, kind))
        assert by_name.model_dump(exclude={"kind"}) == by_class.model_dump(exclude={"kind"})


def test_delphi_in_one_round_is_an_independent_poll():
    forecasts = simulator.simulate(small(arms__poll={"kind": DELPHI, "size": 20, "rounds": 1}))[0].forecasts
    pd.testing.assert_frame_equal(forecasts, simulated()[0].forecasts)


def test_delphi_recalls_its_panel_and_shows_the_first_rounds_median():
    class Follower(Forecaster):
        def lean(self, visit, belief, others, herding):
            return [np.log(p / (1 - p)) for p in others]

    population = {"agent": Follower, "rounding": 0, "threshold": 0, "attrition": 0, "activity": 8}
    arms = {"delphi": {"kind": DELPHI, "size": 15, "rounds": 2}}
    tournament, _ = simulator.simulate(
        small(arms=arms, population=population, questions__ordered=0, questions__multi_option=0)
    )
    for question in tournament.questions.itertuples():
        days = (question.deadline - question.opened).days + 1
        second_round = question.opened + pd.Timedelta(days=np.ceil(days / 2))
        forecasts = tournament.forecasts[tournament.forecasts["question"] == question.question]
        blind = forecasts[forecasts["time"] < second_round].groupby("forecaster")["probability"].last()
        later = forecasts[forecasts["time"] >= second_round]
        assert np.allclose(later["probability"], blind.median())
        assert set(blind.index) <= set(later["forecaster"][later["time"].dt.normalize() == second_round])
    assert (
        not tournament.forecasts.assign(time=lambda rows: rows["time"].dt.date)
        .duplicated(["forecaster", "question", "time"])
        .any()
    )


def test_those_who_have_quit_are_not_recalled():
    model = simulator.TournamentModel(small(arms={"d": {"kind": DELPHI, "size": 20}}, population__attrition=1))
    model.run_model()
    quits = {agent.name: day for agent, day in model.arms["d"].crowd.quits.items()}
    last = model.results()[0].forecasts.groupby("forecaster")["time"].max()
    assert all((time - pd.Timestamp("2001-01-01")).days <= quits[name] for name, time in last.items())


def test_a_venue_alone_makes_a_market():
    scenario = small(arms={"poll": {"size": 5}, "shop": {"kind": Bookmaker, "size": 12, "tick": 0.5, "grants": 0}})
    assert (scenario.polls, scenario.markets) == (["poll"], ["shop"])
    result = simulator.run(scenario, aggregators="mean")
    tournament = result.tournament
    assert "last-price" in set(result.scores["aggregator"][result.scores["arm"] == "shop"])

    trades = tournament.trades.merge(tournament.questions[["question", "outcome"]])
    bought = trades["quantity"].where(trades["seller"] == "market maker", -trades["quantity"])
    profit = bought * ((trades["option"].astype(str) == trades["outcome"]) - trades["price"])
    assert tournament.accounts["net_worth"].sum() == pytest.approx(12 * 100 + profit.sum())
    assert tournament.accounts["net_worth"].min() >= 0
    net = bought[trades["option"] == "yes"].groupby(trades["question"]).sum()
    closing = tournament.prices.groupby("question")["price"].last()
    assert len(net) > 5 and np.allclose(closing[net.index], 0.5 + 0.005 * net)


def test_elite_teams_promote_from_a_users_poll():
    arms = {"delphi": {"kind": DELPHI, "size": 20}, "elite": {"kind": "elite", "share": 0.1}}
    traits = simulator.simulate(small(seasons=2, arms=arms))[1].traits
    assert traits["forecaster"][traits["arm"] == "elite"].str[:6].tolist() == ["delphi", "delphi"]


def test_settings_survive_extends_overrides_and_the_run_folder(ptsim):
    write("base/s.yaml", "questions: {count: 4, season_days: 20}\narms: {d: {kind: delphi.py:Delphi, size: 5}}")
    shutil.copy(ROOT / "examples/delphi.py", "base")
    write("s.yaml", "extends: base/s.yaml\narms: {d: {rounds: 4}}\naggregators: mean")
    code, printed = ptsim("run", "s.yaml", "--set", "arms.d.herding=2", "--out", "run", "--no-report")
    assert code == 0, printed
    stored = load_scenario("run/scenario.yaml")
    assert stored == load_scenario("s.yaml", {"arms.d.herding": 2})
    arm = load_scenario(stored, {"arms.d.size": 7}).arms["d"]
    assert (arm.rounds, arm.herding, arm.size) == (4, 2, 7)
    assert stored.file_references() == [f"{Path('base').resolve()}/delphi.py:Delphi"]


class Untyped(simulator.Poll):
    class Settings:
        rounds = 3


class Unchecked(simulator.Poll):
    class Settings:
        @model_validator(mode="after")
        def _check(self):
            return self


class Needy(simulator.Poll):
    class Settings:
        rounds: int


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"kind": DELPHI, "round": 2}, "arms.a: unknown key 'round'. Did you mean 'rounds'"),
        ({"kind": DELPHI, "rounds": "many"}, "arms.a.rounds: .*integer"),
        ({"kind": DELPHI, "rounds": 0}, "arms.a.rounds: .*greater than or equal to 1"),
        ({"kind": DELPHI, "cash": 5}, "unknown key 'cash'"),
        ({"kind": Bookmaker, "tick": 6}, "arms.a: the tick is too large"),
        ({"kind": Bookmaker, "merge_into": 2}, "merge_into is more than parallel"),
        ({"kind": Needy}, "arms.a.rounds: it has no default"),
        ({"kind": Untyped}, "arms.a.kind: Untyped.Settings cannot be used: give 'rounds' a type"),
        ({"kind": Unchecked}, "arms.a.kind: .*simulator.Section"),
        ({"kind": MOMENTUM}, "arms.a.kind: .*must be a subclass of simulator.Institution"),
        ({"kind": "absent.py:Delphi"}, "arms.a.kind: .*there is no file"),
        ({"kind": ["poll"]}, "arms.a.kind: expected a name"),
    ],
)
def test_a_wrong_arm_is_named_by_its_key(arm, message):
    with pytest.raises(InputError, match=message):
        load_scenario({"arms": {"a": arm}})


def test_a_subclass_adds_to_its_parents_settings():
    class Parent(simulator.Teams):
        class Settings:
            first: int = 1

    class Child(Parent):
        class Settings:
            second: int = 2
            team_size: int = 3

    settings = settings_of(Child)(sharing=0.5)
    assert (settings.first, settings.second, settings.team_size, settings.sharing) == (1, 2, 3, 0.5)


class Unfinished(Institution):
    pass


class Overconfident(Institution):
    def receive(self, visit, released):
        self.submit(visit, [1.5] * visit.notes.question.width)


class Dear(Venue):
    def place(self, account, option, buy, price, quantity):
        self.quotes[option].move_to(150)
        return []


class Crashing(Venue):
    def place(self, account, option, buy, price, quantity):
        return self.absent


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Unfinished, "Unfinished failed.*abstract.*receive"),
        (Overconfident, "Overconfident failed in receive.*between 0 and 1"),
        (Dear, "Dear failed.*between 0 and 100 cents"),
        (Crashing, "Crashing failed in place.*absent"),
    ],
)
def test_a_failing_institution_is_named(kind, message):
    with pytest.raises(InputError, match=f"In arm 'a', {message}"):
        simulator.simulate(small(arms={"a": {"kind": kind, "size": 10}}))


def test_a_sample_knows_which_settings_are_whole_numbers():
    scenario = {"arms": {"d": {"kind": DELPHI}}, "population": {"agent": MOMENTUM}}
    ranges = {"arms.d.rounds": [1, 9], "arms.d.herding": [0, 1], "population.settings.lookback": [1, 20]}
    cells = Design({"scenario": scenario, "sample": {"count": 8, "ranges": ranges}}).cells
    assert sorted(int(8 * cell.arms["d"].herding) for cell in cells) == list(range(8))
    assert len({cell.arms["d"].rounds for cell in cells}) > 4
    assert len({cell.population.settings["lookback"] for cell in cells}) > 4


def test_a_sweep_reaches_users_settings_on_two_workers():
    arms = {"delphi": {"kind": DELPHI, "size": 8}, "shop": {"kind": Bookmaker, "size": 8, "tick": 0.5}}
    scenario = SMALL | {"arms": arms, "population": {"agent": MOMENTUM}, "aggregators": "mean"}
    grid = {"arms.delphi.rounds": [1, 4], "population.settings.strength": [0, 3]}
    results = simulator.sweep({"scenario": scenario, "grid": grid}, workers=2).results
    regret = results.set_index([*grid, "arm", "aggregator"])["regret"]
    for side in (("delphi", "mean"), ("shop", "last-price")):
        assert regret[(1, 0, *side)] != regret[(4, 3, *side)]
    last_cell = dict(zip(grid, (4, 3), strict=True))
    here = simulator.run(scenario, last_cell | {"evaluation.silence": "even-odds"}).scores
    for row in here.itertuples():
        assert regret[4, 3, row.arm, row.aggregator] == pytest.approx(row.regret)


def test_every_arm_has_learnt_before_any_is_told_of_the_close():
    slopes = []

    class Watcher(simulator.Poll):
        def close(self, question, outcome):
            super().close(question, outcome)
            slopes.append([agent.learnt_slope for agent in self.model.arms["later"].agents])

    model = simulator.TournamentModel(small(arms={"first": {"kind": Watcher}, "later": {}}, population__learning=3))
    model.run_model()
    assert slopes[-2] != slopes[-1] == [agent.learnt_slope for agent in model.arms["later"].agents]
