"""Fit the bundled twins again, and with --write put them in the package.

`pretrained` learns from their worlds, so train it again afterwards. A small set leaves a twin's parameters loose, and
any change to the search gives it another of the fits that the data allows.
"""

from pages import write
from twins import timed_twin

from simulator._utils.sections import dump, read_mapping
from simulator.model.scenario.loading import BUNDLED

REAL_SETS = {"expert-panel": "metaculus-pros", "open-platform": "predictionbook"}


def bundle(name: str, real_set: str) -> None:
    """Write a set's twin into its bundled scenario, whose words, size and methods stay."""
    fit = timed_twin(real_set)
    print(fit.statistics.to_string())
    twin = fit.scenario
    path = BUNDLED / f"{name}.yaml"
    old = read_mapping(path)
    ((arm, keys),) = old["arms"].items()
    scenario = {key: old[key] for key in ("description", "caveat")}
    scenario |= {key: twin[key] for key in ("questions", "evidence", "population")}
    scenario["arms"] = {arm: twin["arms"]["poll"] | {"size": keys["size"]}}
    scenario["aggregators"] = old["aggregators"]
    scenario["plausible"] = {key.replace("arms.poll.", f"arms.{arm}."): row for key, row in twin["plausible"].items()}
    write(path, f"# The twin of {real_set}. analysis/bundled_twins.py writes this file.\n{dump(scenario)}")


if __name__ == "__main__":
    for name, real_set in REAL_SETS.items():
        bundle(name, real_set)
