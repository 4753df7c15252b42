"""`auto` against every other method in the worlds of `ptsim validate`: docs/studies/auto.md."""

import pandas as pd
from pages import fill, interval, run_parts

import simulator
from simulator.evaluation.differences import mean_estimate
from simulator.execution.batch import Batch
from simulator.execution.store import Store
from simulator.execution.workers import Workers
from simulator.scenario.sweep import Design

PAGE = "studies/auto.md"
# auto was developed on seeds 500 and 7000 to 7149.
SEED = 4242
RIVALS = ["mean", "ridge", "pretrained"]


def against_everyone() -> None:
    regrets = simulator.validate("auto", "all", replicates=2, seed=SEED, workers=None).regrets
    average = regrets.groupby("aggregator")["regret"].mean().nsmallest(10)
    fill(PAGE, "everyone", pd.DataFrame({"method": average.index, "average regret": average.to_numpy()}), 4)


def row_of(world: str, regret: pd.DataFrame) -> dict[str, object]:
    row = {"world": world, "auto's regret": regret["auto"].mean()}
    for rival in RIVALS:
        gap = mean_estimate((regret["auto"] - regret[rival]).to_numpy())
        row[f"less {rival}"] = interval(gap.value, gap.low, gap.high, 4)
    return row


def against_the_closest() -> None:
    """These need more replicates to be told apart."""
    design = Design("worlds", {"seed": SEED + 1, "aggregators": ["auto", *RIVALS]})
    runs = Batch(design.cells, 20, Store(), thorough=False).run(Workers(), design.labels)
    regret = runs.pivot(index=["name", "replicate"], columns="aggregator", values="regret")
    rows = [row_of(world, regret.loc[world]) for world in runs["name"].unique()]
    rows.append(row_of("all worlds", regret.groupby("replicate").mean()))
    fill(PAGE, "worlds", pd.DataFrame(rows), 4)


if __name__ == "__main__":
    run_parts(against_everyone, against_the_closest)
