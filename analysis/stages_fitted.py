"""What a simulated crowd needs for the networks to reach the paper's scores. `stages.py` runs it.

Scores are kept under runs/stages. Delete that folder after changing the model, the scenario or an aggregator.
"""

from typing import Any

import pandas as pd
from stages_real import as_in_the_paper, cached

import simulator

SCENARIO = "stages-of-wisdom-fitted"
# The fit used none of these.
SEEDS = range(1, 6)
# The paper's 960 claims to learn from, and more than its 240 to score.
DESIGN = {
    "questions.count": 1600,
    "evaluation.test_share": 0.4,
    "evaluation.bootstrap": 0,
    "evaluation.initialisations": 0,
}
LADDER = "mean,geometric,harmonic,logodds,weighted-logodds,mhk-logodds,mlp,lstm,ridge"
FEWER = "geometric,mlp,lstm"
CHANGES: dict[str, dict[str, Any]] = {
    "nobody reliably wrong": {"population.types": {}},
    "no lure": {"evidence.lure": 0},
    "the skill of `stages-of-wisdom`": {
        "population.skill": simulator.load_scenario("stages-of-wisdom").population.skill.model_dump()
    },
}


@cached
def crowd_scores(changes: dict[str, Any], aggregators: str, seed: int) -> pd.DataFrame:
    methods = as_in_the_paper(aggregators.split(","))
    scores = simulator.run(SCENARIO, DESIGN | changes | {"seed": seed}, aggregators=methods).scores
    return scores[["aggregator", "brier_half", "accuracy"]].assign(seed=seed)
