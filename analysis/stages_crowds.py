"""Fit the people of the two scenarios of the stages paper to its figures. Copy the values that it prints into them."""

import sys

from stages_real import as_in_the_paper

from simulator.model.scenario.loading import build_scenario
from simulator.runs.store import Store
from simulator.runs.workers import Workers
from simulator.studies.twin.published import PublishedProblem
from simulator.studies.twin.search import Matching

SEED = 101
ROUNDS = 3
REPLICATES = 16
# The centres of the priors. The second crowd knows much, and hides it under errors that its record gives away.
STARTS = {
    "stages-of-wisdom": (0.8, 2.4, 2.8, 0.7, 1.2),
    "stages-of-wisdom-fitted": (1.4, 7, 1.8, 0.9, 0.8),
}
KEYS = ("evidence.lure", "population.skill.a", "population.skill.b", "population.bias.mean", "population.noise.median")

if __name__ == "__main__":
    for name in sys.argv[1:] or STARTS:
        scenario = build_scenario(name, dict(zip(KEYS, STARTS[name], strict=True)))
        fitted = {
            source: [each for each in figures if each.tolerance] for source, figures in scenario.published.items()
        }
        methods = as_in_the_paper(spec.label for spec in scenario.aggregators)
        problem = PublishedProblem(build_scenario(scenario, {"published": fitted, "aggregators": methods}), KEYS)
        problem.replicates = REPLICATES
        search = Matching(problem, SEED, Store(), Workers()).search(ROUNDS)
        print(name, problem.free.table(search.best, search.sets), sep="\n")
