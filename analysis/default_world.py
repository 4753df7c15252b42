"""Fit the default world to the evidence, and write the plausible worlds into the package.

It takes half an hour on two cores. Copy the best values that it prints into the defaults, to which a test holds them.
`pretrained` learned from these worlds and every study rests on them, so measure all again after --write.
"""

from pathlib import Path

from pages import fill, pinned_down, write

from simulator._utils.sections import dump
from simulator.model.scenario.loading import BUNDLED, build_scenario
from simulator.runs.store import open_store
from simulator.runs.workers import Workers
from simulator.studies.twin.published import WORLD, PublishedProblem
from simulator.studies.twin.search import Matching
from simulator.studies.twin.study import plausible_values

# The centres of the priors: round values from a pilot search, which do not move when the defaults do.
START = {
    "evidence": {"early": 0.75, "remainder": 0.04, "overlap": 0.85, "lure": 0.5},
    "population.skill": {"distribution": "beta", "a": 2.5, "b": 4},
    "population.specialisation": 1,
    "population.drift": 0.8,
    "population.neglect": 0.9,
    "population.calibration": {"distribution": "lognormal", "median": 1.15, "sigma": 0.3},
    "population.bias": {"distribution": "normal", "mean": 0.15, "sd": 0.3},
    "population.noise": {"distribution": "lognormal", "median": 1, "sigma": 0.5},
    "population.time_sense": {"distribution": "beta", "a": 2, "b": 1.5},
    "population.conformity": {"distribution": "beta", "a": 6, "b": 0.8},
    "population.horizon": {"distribution": "lognormal", "median": 85, "sigma": 0.7},
    "population.risk_aversion": {"distribution": "lognormal", "median": 10, "sigma": 0.6},
    "arms.team.sharing": 0.15,
    "arms.team.herding": 0.5,
}
# The fit uses this seed and the next two. The studies use others.
SEED = 900
ROUNDS = 6
REPLICATES = 240
HEADING = "# The worlds that the evidence cannot rule out, a column each. analysis/default_world.py writes this file.\n"

if __name__ == "__main__":
    problem = PublishedProblem(build_scenario("markets-vs-polls-evidence", START), WORLD)
    problem.replicates = REPLICATES
    search = Matching(problem, SEED, open_store(Path("runs/default-world"), "twin"), Workers()).search(ROUNDS)
    write(BUNDLED / "worlds" / "plausible.yaml", HEADING + dump(plausible_values(problem, search)))
    parameters = problem.free.table(search.best, search.sets)
    print(parameters.to_string())
    fill("studies/evidence.md", "parameters", pinned_down(parameters))
