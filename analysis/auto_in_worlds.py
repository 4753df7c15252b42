"""`auto` against every other method in the worlds of `ptsim validate`: docs/studies/auto.md."""

import pandas as pd
from pages import fill, interval

import simulator
from simulator.evaluation.differences import mean_estimate
from simulator.execution.batch import Batch, Store
from simulator.execution.workers import Workers
from simulator.scenario.sweep import Design

PAGE = "studies/auto.md"
# auto was developed on seeds 500 and 7000 to 7149.
SEED = 4242


def main() -> None:
    everyone = simulator.validate("auto", "all", replicates=2, seed=SEED, workers=None).regrets.mean().sort_values()
    fill(
        PAGE,
        "everyone",
        everyone.head(10).rename("average regret").reset_index().rename(columns={"index": "method"}),
        4,
    )

    # The closest rivals need more replicates to be told apart.
    design = Design("worlds", {"seed": SEED + 1, "aggregators": "auto,pretrained,ridge,mean"})
    runs = Batch(design.cells, 20, Store(), thorough=False).run(Workers(), design.labels)
    regret = runs.pivot(index=["name", "replicate"], columns="aggregator", values="regret")
    worlds = {label["name"]: regret.loc[label["name"]] for label in design.labels} | {
        "all worlds": regret.groupby("replicate").mean()
    }
    rows = []
    for world, table in worlds.items():
        gaps = {
            rival: mean_estimate((table["auto"] - table[rival]).to_numpy()) for rival in ("mean", "ridge", "pretrained")
        }
        rows.append(
            {"world": world, "auto's regret": table["auto"].mean()}
            | {f"less {rival}": interval(gap.value, gap.low, gap.high, 4) for rival, gap in gaps.items()}
        )
    fill(PAGE, "worlds", pd.DataFrame(rows), 4)


if __name__ == "__main__":
    main()
