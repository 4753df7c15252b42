"""The model as a Mesa user meets it."""

import pickle

import mesa
import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError, TournamentModel
from simulator.model.scenario.loading import bundled
from tests.helpers import ROOT, SMALL, simulated, small, write

YES_OR_NO = {"questions.ordered": 0, "questions.multi_option": 0}


def stepped(days, *arguments, **options):
    model = TournamentModel(*arguments, **options)
    for _ in range(days):
        model.step()
    return model


def values_of(table, keys, column):
    return table.astype(dict.fromkeys(keys, str)).groupby(keys)[column].last(skipna=False).sort_index()


def test_it_steps_a_day_at_a_time_and_stops_at_its_end():
    model = stepped(1, SMALL)
    assert (len(model.agents), model.date, model.running) == (60, pd.Timestamp("2001-01-02"), True)
    model.run_model()
    model.step()
    assert (model.day, model.steps, model.season, model.running) == (40, 40, 1, False)
    assert len(model.datacollector.get_model_vars_dataframe()) == 40
    for name, table in model.results()[0].tables().items():
        pd.testing.assert_frame_equal(table, simulated()[0].tables()[name])


@pytest.mark.parametrize("one_shot", [False, True])
def test_it_can_be_inspected_before_the_first_step(one_shot):
    model = TournamentModel(SMALL, {"questions.one_shot": one_shot})
    tournament, truth = model.results()
    assert model.agents.groupby("arm").count() == {"poll": 20, "team": 20, "market": 20}
    assert {agent.account.cash for agent in model.arms["market"].agents} == {10_000}
    assert len(truth.traits) == 60 and "0 questions" in repr(tournament)
    tables = [*tournament.tables().values(), model.standing_forecasts(), model.books(), model.consensus()]
    assert all(table.empty for table in tables)


def test_todays_state_agrees_with_the_records():
    model = stepped(20, SMALL)
    tournament, _ = model.results()
    still_open = tournament.questions["question"][tournament.questions["outcome"].isna()]
    assert sorted(question.name for question in model.open_questions) == still_open.tolist()

    keys = ["arm", "question", "option", "forecaster"]
    standing = values_of(tournament.forecasts[tournament.forecasts["question"].isin(still_open)], keys, "probability")
    assert values_of(model.standing_forecasts(), keys, "probability").to_dict() == standing.to_dict()
    consensus = values_of(model.consensus(), keys[:3], "probability").drop("market")
    assert consensus.to_dict() == pytest.approx(standing.groupby(keys[:3]).mean().to_dict())

    prices = tournament.prices[tournament.prices["question"].isin(still_open)]
    contract = ["question", "option"]
    for column in ("price", "bid", "ask"):
        assert values_of(model.quotes(), contract, column).equals(values_of(prices, contract, column))
    best_bids = model.books().query("buy").groupby(contract)["price"].max()
    assert len(best_bids) and best_bids.to_dict() == values_of(prices, contract, "bid").dropna().to_dict()


def test_the_default_collector_scores_each_arm_at_the_close():
    model = stepped(40, SMALL, YES_OR_NO)
    tournament, _ = model.results()
    happened = tournament.questions.set_index("question")["outcome"] == "yes"
    last = values_of(tournament.forecasts, ["arm", "question", "forecaster"], "probability")
    closing = {
        "team": last["team"].groupby("question").mean(),
        "market": values_of(tournament.prices, ["question"], "price").fillna(0.5),
    }
    final = model.datacollector.get_model_vars_dataframe().iloc[-1]
    assert (final["open_questions"], final["resolved_questions"]) == (0, 16)
    for arm, forecast in closing.items():
        assert final[f"closing_brier.{arm}"] == pytest.approx(2 * ((forecast - happened) ** 2).mean())


def test_a_collector_of_ones_own_records_each_step_once():
    class Watched(TournamentModel):
        def __init__(self):
            super().__init__(SMALL)
            self.datacollector = mesa.DataCollector({"day": "day"}, {"arm": "arm"})

        def step(self):
            super().step()
            self.datacollector.collect(self)

    model = Watched()
    model.run_model()
    assert model.datacollector.get_model_vars_dataframe()["day"].tolist() == list(range(1, 41))
    assert len(model.datacollector.get_agent_vars_dataframe()) == 40 * 60


def test_batch_run_ends_with_every_agent_after_the_last_day():
    reporters = {"name": "name", "cash": lambda agent: agent.account.cash / 100}
    parameters = {"scenario": [SMALL], "replicate": 1, "agent_reporters": [reporters]}
    rows = pd.DataFrame(mesa.batch_run(TournamentModel, parameters, display_progress=False))
    last_day = rows[rows["name"].str.startswith("market")]
    assert set(last_day["resolved_questions"]) == {16}
    assert last_day["cash"].tolist() == simulated()[0].accounts["net_worth"].tolist()


def test_batch_run_varies_keys_and_seeds_on_several_processes():
    scenario = small(arms={"delphi": {"kind": f"{ROOT}/examples/delphi.py:Delphi", "size": 6}})
    parameters = {"scenario": [scenario], "arms.delphi.rounds": [1, 3], "seed": [4, 5]}
    rows = mesa.batch_run(TournamentModel, parameters, number_processes=2, display_progress=False)
    assert len({row["closing_brier.delphi"] for row in rows}) == 4
    for row in rows:
        alone = stepped(40, scenario, {"arms.delphi.rounds": row["arms.delphi.rounds"], "seed": row["seed"]})
        assert row["closing_brier.delphi"] == pytest.approx(np.mean(alone.closing_briers["delphi"]))


def test_seed_and_rng_take_the_place_of_the_scenarios_seed():
    def seed_with(**options):
        return TournamentModel(small(seed=3), **options).design.seed

    assert [seed_with(), seed_with(seed=np.int64(7)), seed_with(rng=7)] == [3, 7, 7]
    assert [seed_with(rng=None, replicate=2), seed_with(rng=None, seed=7)] == [3, 7]
    assert seed_with(rng=np.random.default_rng(1)) == seed_with(rng=np.random.default_rng(1)) != 3
    with pytest.raises(InputError, match="not both"):
        seed_with(seed=1, rng=1)
    with pytest.raises(InputError, match="Did you mean 'seasons'"):
        seed_with(season=2)


TINY = {"questions": {"count": 4, "one_shot": True}, "arms": {"poll": {"size": 6}}}
iterations_are_deprecated = pytest.mark.filterwarnings("ignore:The `iterations` keyword")


def three_runs(**parameters):
    return mesa.batch_run(TournamentModel, parameters, iterations=3, display_progress=False)


@iterations_are_deprecated
@pytest.mark.parametrize(
    "parameters",
    [
        {"scenario": [TINY]},
        {"scenario": [TINY], "seed": None},
        {"scenario": [simulator.load_scenario(simulator.load_scenario(TINY), {"questions.count": 5})]},
        {"scenario": [TINY | {"seed": 5}], "rng": None},
        {"scenario": "quickstart", "overrides": [TINY]},
    ],
)
def test_unseeded_iterations_differ_and_record_their_seeds(parameters):
    rows = three_runs(**parameters)
    assert len({row["seed"] for row in rows}) == 3
    last = rows[-1]
    again = stepped(1, last["scenario"], last.get("overrides"), seed=last["seed"])
    assert np.mean(again.closing_briers["poll"]) == pytest.approx(last["closing_brier.poll"])


@iterations_are_deprecated
@pytest.mark.parametrize(
    ("stated", "seed"), [({"seed": 4}, 4), ({"overrides": [{"seed": 4}]}, 4), ({"replicate": 2}, 1)]
)
def test_iterations_with_a_stated_seed_or_replicate_are_the_same(stated, seed):
    rows = three_runs(scenario=[TINY], **stated)
    assert {row["seed"] for row in rows} == {seed}
    assert len({row["closing_brier.poll"] for row in rows}) == 1


def test_a_seed_that_is_inherited_or_equals_the_default_is_stated():
    write("base.yaml", "seed: 1")
    scenario = simulator.load_scenario({"extends": "base.yaml", **TINY})
    assert TournamentModel(scenario, {"questions.count": 5}).design.seed == 1


def test_no_bundled_scenario_states_a_seed_for_the_user():
    assert not [name for name in bundled() if "seed" in simulator.load_scenario(name).model_fields_set]


def test_run_and_simulate_keep_the_default_seed():
    assert simulator.run(TINY).seed == 1
    unseeded, _ = simulator.simulate(TINY)
    seeded, _ = simulator.simulate(TINY | {"seed": 1})
    pd.testing.assert_frame_equal(unseeded.forecasts, seeded.forecasts)


def test_a_pickled_model_carries_on():
    model = pickle.loads(pickle.dumps(stepped(10, SMALL)))
    model.run_model()
    pd.testing.assert_frame_equal(model.results()[0].trades, simulator.simulate(SMALL)[0].trades)


def test_simulate_takes_overrides_and_a_replicate():
    changed, _ = simulator.simulate(SMALL, {"questions.count": 3}, replicate=2)
    same, _ = simulator.simulate(simulator.load_scenario(SMALL, {"questions.count": 3}), 2)
    first, _ = simulator.simulate(SMALL, overrides={"questions.count": 3})
    assert len(changed.questions) == 3
    assert changed.forecasts.equals(same.forecasts)
    assert not changed.forecasts.equals(first.forecasts)
