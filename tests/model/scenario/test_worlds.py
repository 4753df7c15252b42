"""The fitted, the plausible and the untuned worlds."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import spearmanr

import simulator
from simulator import InputError, TournamentModel, load_scenario
from simulator.model.people import varied_skills
from simulator.model.scenario.worlds import world_of
from simulator.model.streams import Streams
from simulator.studies.twin.published import WORLD
from tests.helpers import write

PLAUSIBLE = {"worlds": "plausible"}
TINY = {
    "questions": {"count": 10, "one_shot": True},
    "arms": {"a": {"size": 6}, "b": {"size": 6}},
    "aggregators": "mean",
}


def test_the_defaults_are_the_best_fit_of_100_plausible_worlds_or_more():
    plausible = load_scenario(PLAUSIBLE).plausible
    assert plausible.keys() == WORLD.keys()
    assert all(len(set(values.others)) >= 80 and len(values.others) >= 100 for values in plausible.values())


def test_each_replicate_has_a_world_of_its_own_whatever_the_design():
    noises = [
        [world_of(load_scenario(design | PLAUSIBLE), number).population.noise for number in range(1, 21)]
        for design in ({}, TINY)
    ]
    assert noises[0] == noises[1]
    assert len(set(noises[0])) == 20
    assert TournamentModel(TINY | PLAUSIBLE, replicate=3).design.population.noise == noises[0][2]


@pytest.mark.parametrize("value", [0.123, load_scenario({}).evidence.early])
def test_a_stated_key_is_the_same_in_every_world(value):
    in_the_file = load_scenario({"evidence": {"early": value}} | PLAUSIBLE)
    overridden = load_scenario(load_scenario(PLAUSIBLE), {"evidence.early": value})
    for scenario in (in_the_file, overridden):
        world = world_of(scenario, 1)
        assert world.evidence.early == value
        assert world.evidence.lure != scenario.evidence.lure


def test_every_team_arm_gets_the_worlds_sharing():
    arms = {"x": {"kind": "team"}, "y": {"kind": "team"}, "z": {"kind": "team", "sharing": 0.9}}
    scenario = load_scenario({"arms": arms} | PLAUSIBLE)
    x, y, z = (arm.sharing for arm in world_of(scenario, 1).arms.values())
    assert scenario.arms["x"].sharing != x == y
    assert z == 0.9


def test_a_stored_scenario_draws_the_same_worlds():
    scenario = load_scenario({"evidence": {"early": 0.3}} | PLAUSIBLE)
    again = load_scenario(write("scenario.yaml", scenario.to_yaml()))
    assert world_of(again, 7) == world_of(scenario, 7)


def test_the_untuned_world_has_the_old_defaults_where_nothing_is_stated():
    overrides = {"worlds": "untuned", "population.skill.a": 2, "arms.extra": {"kind": "team"}, "evidence.lure": 0.1}
    for source in ("quickstart", load_scenario("quickstart")):
        scenario = load_scenario(source, overrides)
        population = scenario.population
        assert (population.neglect, population.drift, population.specialisation) == (0, 0, 0)
        assert (population.skill.a, population.skill.b, population.activity.median) == (2, 0.8, 2)
        assert (scenario.evidence.early, scenario.evidence.lure) == (0.85, 0.1)
        assert scenario.arms["extra"].sharing == scenario.arms["team"].sharing == 0.13


@pytest.mark.parametrize("skill", [0, 0.1, 0.7, 1])
def test_skill_varies_around_its_usual_level(skill):
    varied = varied_skills(np.full(20_000, skill), 1.2, Streams(1))
    assert varied.mean() == approx(skill, abs=0.006)
    assert (varied.std() > 0.1) == (0 < skill < 1)


def test_the_finding_gives_each_arms_share_of_worlds_and_the_parameter_that_decides():
    # Only the trained can see past the lure, and only they are kept from most of the evidence.
    lures = np.linspace(0.01, 6, 24).round(2).tolist()
    shuffled = np.random.default_rng(0).permutation(np.linspace(0.5, 0.6, 24)).tolist()
    scenario = TINY | {
        "worlds": "plausible",
        "replicates": 24,
        "evidence": {"lure": 1, "overlap": 0.55},
        "population": {"skill": 0.9},
        "training": {"susceptibility": 0, "skill": 0.1},
        "arms": {"a": {"size": 6}, "b": {"size": 6, "trained": 1}},
        "plausible": {
            "evidence.overlap": {"best": 0.55, "others": shuffled},
            "evidence.lure": {"best": 1, "others": lures},
        },
    }
    result = simulator.run(scenario, {"questions.count": 30}, out="run", report=False)
    scores = result.question_scores.query("aggregator == 'mean'").pivot_table("brier", "replicate", "arm")
    lure = pd.read_csv("run/worlds.csv").query("key == 'evidence.lure'")["value"]
    assert sorted(lure) == lures

    finding = next(each for each in simulator.load_result("run").findings() if each.startswith("Across 24"))
    share_of_a = (scores["a"] < scores["b"]).mean()
    assert 0 < share_of_a < 1
    assert f'"a" in {share_of_a:.0%}' in finding
    assert "The parameter that decides most is evidence.lure" in finding
    assert f"{abs(spearmanr(lure, scores['a'] - scores['b']).statistic):.2f}, " in finding


def test_plausible_worlds_with_nothing_to_vary_are_refused():
    own = {"evidence": {"lure": 1}, "plausible": {"evidence.lure": {"best": 1, "others": [0.5, 2]}}}
    with pytest.raises(InputError, match="fixes every key"):
        load_scenario(own | PLAUSIBLE, {"evidence.lure": 3})
