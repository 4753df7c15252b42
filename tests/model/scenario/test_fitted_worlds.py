import pandas as pd
import pytest

import simulator
from simulator.report.sections.facts import facts_of
from simulator.studies.sweep.design import Design

# Of metaculus-pros and predictionbook.
REAL = {
    "expert-panel": {"share_true": 0.33, "updates_toward_no": 0.57, "disagreement": 0.056, "brier_ratio": 0.95},
    "open-platform": {"share_true": 0.33, "updates_toward_no": 0.53, "disagreement": 0.149, "brier_ratio": 0.80},
}
ALLOWED = pd.Series({"share_true": 0.1, "updates_toward_no": 0.06, "disagreement": 0.025, "brier_ratio": 0.05})


@pytest.mark.parametrize("name", REAL)
def test_a_fitted_scenario_stays_near_its_real_set(name):
    tables = [facts_of(simulator.simulate(name, replicate)[0]) for replicate in range(1, 5)]
    simulated = pd.concat(tables).groupby("fact")["value"].mean()[ALLOWED.index]
    assert (abs(simulated - pd.Series(REAL[name])) < ALLOWED).all()


@pytest.mark.parametrize("name", REAL)
def test_a_world_of_validate_has_its_scenarios_people(name):
    design = Design("worlds")
    world = design.cells[[labels["name"] for labels in design.labels].index(name)]
    scenario = simulator.load_scenario(name)
    sizes = {"count", "season_days", "median_days"}
    assert world.questions.model_dump(exclude=sizes) == scenario.questions.model_dump(exclude=sizes)
    assert (world.population, world.evidence) == (scenario.population, scenario.evidence)
    assert [arm.herding for arm in world.arms.values()] == [arm.herding for arm in scenario.arms.values()]
