"""`auto` in the worlds of `ptsim validate`, and under manipulation: docs/studies/auto.md."""

import pandas as pd
from auto_crowds import old_auto
from pages import fill, mean_with_interval, run_parts

from simulator.runs.store import Store, scenario_runs
from simulator.runs.workers import Workers
from simulator.studies.sweep.design import Design

PAGE = "studies/auto.md"
# auto was developed on seed 9100.
SEED = 4243
REPLICATES = 20


def runs_of(design: Design, replicates: int) -> pd.DataFrame:
    runs = scenario_runs(design.cells, design.labels, replicates, Store(), thorough=False)
    runs.compute(Workers())
    return runs.table()


def row_of(world: str, regret: pd.DataFrame) -> dict[str, object]:
    row = {"world": world, "auto's regret": regret["auto"].mean()}
    for rival in ("mean", "ridge", "0.1.0"):
        row[f"less {rival}"] = mean_with_interval(regret["auto"] - regret[rival], 4)
    return row


def worlds() -> None:
    methods = {"auto": "auto", "mean": "mean", "ridge": "ridge", "0.1.0": old_auto()}
    runs = runs_of(Design("worlds", {"seed": SEED, "aggregators": methods}), REPLICATES)
    regret = runs.pivot(index=["name", "replicate"], columns="aggregator", values="regret")
    rows = [row_of(world, regret.loc[world]) for world in runs["name"].unique()]
    rows.append(row_of("all worlds", regret.groupby("replicate").mean()))
    fill(PAGE, "worlds", pd.DataFrame(rows), 4)


def manipulation() -> None:
    """The bundled sweep as it stands, with other aggregators."""
    design = Design("manipulation", {"aggregators": {"mean": "mean", "auto": "auto", "0.1.0": old_auto()}})
    runs = runs_of(design, design.replicates)
    regret = runs.pivot(index=["arm", "manipulators.budget", "replicate"], columns="aggregator", values="regret")
    rows = []
    for arm in ("poll", "team"):
        for budget in runs["manipulators.budget"].unique()[1:]:
            rise = regret.loc[arm, budget] - regret.loc[arm, 0]
            rises = rise[["mean", "auto", "0.1.0"]].mean().to_dict()
            paired = mean_with_interval(rise["auto"] - rise["mean"], 4)
            rows.append({"arm": arm, "budget": f"{budget:,}"} | rises | {"auto less mean": paired})
    fill(PAGE, "manipulation", pd.DataFrame(rows), 4)


if __name__ == "__main__":
    run_parts(worlds, manipulation)
