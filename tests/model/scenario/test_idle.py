"""A key that can have no effect is refused, and so is a file with nothing in it."""

from pathlib import Path

import pandas as pd
import pytest

import simulator
from simulator import InputError, load_scenario
from simulator.model.scenario.idle import idle_keys
from simulator.model.scenario.loading import build_scenario, bundled
from simulator.studies.sweep.design import Design
from tests.helpers import write

PRIOR = "questions: {count: 12, by_date: 1.0, prior: [0.9, 0.95]}\narms: {p: {size: 3}}\n"
RETURNS = {"participation": {"activity": 2, "skew": 1.2}}
MARKET = {"parallel": 3, "merge_day": 4, "merge_into": 2, "grant_step": 90, "attention": 3}
ELITE = {"kind": "elite", "share": 0.5, "trained": 1}
# Every key that can be idle differs from its default here, and is in use.
BUSY = {
    "questions": {
        **{"count": 12, "season_days": 10, "batch_days": 2, "median_days": 4, "duration_sigma": 0.3},
        **{"by_date": 0.2, "base_rate": 0.6, "numeric": 0.2, "bins": 4, "meta": True},
        **{"multi_option": 0.2, "ordered": 0.2, "max_options": 3, "prior": [0.3, 0.7]},
    },
    "population": {
        **{"activity": 30, "anchoring": 0.8, "threshold": 0.2},
        **{"time_sense": 0.1, "overprecision": 3, "susceptibility": 4, "learning": 2},
    },
    "training": {"skill": 3, "noise": 0.1, "bias": 3, "susceptibility": 0.1},
    "manipulators": {
        "count": 1,
        "budget": 9,
        "target": 0.1,
        "forecast_cost": 3,
        "activity": 60,
        "arms": ["poll", "cda"],
    },
    "arms": {
        "poll": {"size": 4, "trained": 1, "shows_crowd": True, "herding": 1, **RETURNS},
        "team": {"kind": "team", "size": 4, "team_size": 2, "sharing": 1, "herding": 1, "encouragement": 2},
        "cda": {"kind": "cda", "size": 6, "market_maker": {"contracts": 2, "step": 20}, **MARKET, **RETURNS},
    },
}
# Between them, these bring about every cause. Those that share a line do not hide each other.
SWITCHES = [
    {"questions.one_shot": True},
    {"questions.by_date": 0, "questions.numeric": 1, "arms.cda.grants": 0},
    {"questions.by_date": 1, "questions.numeric": 0, "arms.poll.shows_crowd": False, "arms.cda.merge_day": None},
    {"questions.multi_option": 0.5, "questions.ordered": 0.5, "arms.poll.trained": 0, "arms.cda.merge_day": 10},
    {"questions.multi_option": 0, "questions.ordered": 0, "evidence.lure": 0, "manipulators.arms": []},
    {"manipulators.count": 0, "arms.team.team_size": 1, "arms.cda.parallel": 1, "arms.cda.merge_into": 1},
    {"manipulators.arms": ["cda"], "arms.poll": None, "arms.team": None, "arms.cda.market_maker.contracts": 0},
    {"seasons": 2, "questions.meta": False, "arms.cda": None, "manipulators": {}, "arms.best": ELITE},
]
EVALUATION = {"folds": 2, "test_share": 0.5, "first_fit": 2, "refit_growth": 1, "snapshots": 1, "kelly": 1, "fee": 0.5}


def with_defaults(scenario, keys):
    content = scenario.model_dump()
    for dotted in keys:
        *path, name = dotted.split(".")
        section = content
        for part in path:
            section = section[part]
        del section[name]
    return build_scenario(content)


def test_no_key_is_idle_where_all_are_in_use():
    assert idle_keys(build_scenario(BUSY)) == {}


@pytest.mark.parametrize("switch", SWITCHES, ids=str)
def test_idle_keys_change_nothing_in_the_simulation(switch):
    scenario = build_scenario(BUSY, switch)
    idle = idle_keys(scenario)
    assert with_defaults(scenario, idle) != scenario
    stated, _ = simulator.simulate(scenario)
    plain, _ = simulator.simulate(with_defaults(scenario, idle))
    for table in ("questions", "forecasts", "orders", "trades", "accounts"):
        pd.testing.assert_frame_equal(getattr(stated, table), getattr(plain, table))


@pytest.mark.parametrize(("protocol", "one_shot"), [(None, False), (None, True), ("holdout", False)])
def test_idle_keys_change_no_score(protocol, one_shot):
    questions = {"count": 14, "season_days": 20, "median_days": 3, "batch_days": 1, "one_shot": one_shot}
    evaluation = EVALUATION | {"protocol": protocol}
    content = {"questions": questions, "arms": {"poll": {"size": 5}}, "aggregators": "platt", "evaluation": evaluation}
    scenario = build_scenario(content)
    idle = [name for name in idle_keys(scenario) if name.startswith("evaluation")]
    assert len(idle) >= 4
    pd.testing.assert_frame_equal(simulator.run(scenario).scores, simulator.run(with_defaults(scenario, idle)).scores)


@pytest.mark.parametrize("command", ["run", "power", "bootstrap", "benchmark"])
def test_every_command_names_the_key_its_cause_and_a_remedy(command, ptsim):
    write("prior.yaml", PRIOR)
    code, printed = ptsim(command, "prior.yaml")
    assert code == 2
    assert "prior.yaml: questions.prior can have no effect, as every question is by a date or numeric." in printed
    assert "Remove it, or lower questions.by_date" in printed


@pytest.mark.parametrize("remedy", [{"questions.by_date": 0.9}, {"questions.prior": [0.1, 0.9]}])
def test_an_override_can_be_the_remedy(remedy):
    write("prior.yaml", PRIOR)
    assert idle_keys(load_scenario("prior.yaml", remedy)) == {}


@pytest.mark.parametrize(
    "overrides",
    [
        {"arms.independent.herding": 1},
        {"arms.independent": {"herding": 1}},
        {"arms.market.market_maker.step": 9},
        {"training.noise": 0},
        {"questions.base_rate": 0.25},
        {"evaluation.test_share": 0.2},
        {"questions.one_shot": True, "population.activity.median": 9},
    ],
)
def test_an_idle_override_is_refused(overrides):
    for scenario in ("quickstart", load_scenario("quickstart")):
        with pytest.raises(InputError, match="can have no effect"):
            load_scenario(scenario, overrides)


def test_a_change_may_leave_an_inherited_key_idle():
    assert "questions.season_days" in idle_keys(load_scenario("quickstart", {"questions.one_shot": True}))
    assert "questions.prior" in idle_keys(load_scenario({"extends": "expert-panel", "questions": {"by_date": 1}}))


def test_what_asks_for_nothing_or_describes_people_is_accepted():
    questions = {"by_date": 1, "multi_option": 0, "prior": [0.1, 0.9]}
    scenario = {"questions": questions, "population": {"risk_aversion": 3}, "arms": {"poll": {"herding": 0}}}
    assert load_scenario(scenario).population.risk_aversion == 3


def test_a_users_class_may_use_any_trait():
    class Mine(simulator.Forecaster):
        pass

    assert load_scenario({"population": {"agent": Mine, "overprecision": 2}}).population.overprecision == 2


def test_a_scenario_that_was_written_out_whole_keeps_its_idle_keys():
    scenario = build_scenario(BUSY, {"questions.one_shot": True})
    write("scenario.yaml", scenario.to_yaml())
    assert load_scenario("scenario.yaml") == load_scenario(scenario.model_dump()) == scenario


def test_a_twin_of_questions_with_several_options_opens():
    twin = {"description": "A twin of data", "questions": {"multi_option": 1.0, "ordered": 0.0, "prior": [0.2, 0.9]}}
    assert load_scenario(twin).questions.prior == (0.2, 0.9)


def test_a_sweep_may_vary_an_idle_key_but_not_fix_one():
    scenario = {"arms": {"poll": {"size": 5}}}
    assert len(Design({"scenario": scenario, "grid": {"arms.poll.herding": [0.2, 0.9]}}).cells) == 2
    fixed = {"scenario": scenario, "set": {"arms.poll.herding": 0.9}}
    assert len(Design(fixed | {"grid": {"arms.poll.shows_crowd": [False, True]}}).cells) == 2
    with pytest.raises(InputError, match="herding can have no effect"):
        Design(fixed | {"grid": {"arms.poll.size": [4, 6]}})


def test_a_batch_may_vary_an_idle_key():
    write("prior.yaml", PRIOR)
    with pytest.raises(InputError, match="can have no effect"):
        simulator.TournamentModel("prior.yaml", seed=2)
    model = simulator.TournamentModel({"arms": {"poll": {"size": 2}}}, **{"arms.poll.herding": 0.9})
    assert model.design.arms["poll"].herding == 0.9


def test_no_bundled_scenario_has_an_idle_key():
    assert [name for name in bundled() if idle_keys(load_scenario(name))] == []


@pytest.mark.parametrize("nothing", ["", "\n  \n", "# questions: {count: 5}\n", "---\n", "{}", "\ufeff"])
@pytest.mark.parametrize("line", ["run empty.yaml", "run child.yaml", "sweep empty.yaml", "sweep grid.yaml"])
def test_an_empty_file_is_refused(nothing, line, ptsim):
    Path("empty.yaml").write_text(nothing, "utf-8")
    write("child.yaml", "extends: empty.yaml\nseed: 2")
    write("grid.yaml", "scenario: empty.yaml\ngrid: {seed: [1, 2]}")
    code, printed = ptsim(*line.split())
    assert code == 2
    assert "empty.yaml is empty" in printed


@pytest.mark.parametrize("nothing", ["", "null", "''"])
def test_an_empty_extends_is_refused(nothing):
    write("child.yaml", f"extends: {nothing}\nseed: 2")
    with pytest.raises(InputError, match=r"child\.yaml: extends is empty"):
        load_scenario("child.yaml")
