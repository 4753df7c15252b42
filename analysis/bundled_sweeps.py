"""What the bundled sweeps find: docs/studies/sweeps.md. Name sweeps to run only those."""

import sys

import pandas as pd
from pages import fill

import simulator
from simulator.diagnostics.sweeps import method_means, method_rows

PAGE = "studies/sweeps.md"
# For each sweep: the table's rows, its columns, and the methods shown.
TABLES = {
    "crowd-size": ("arms.poll.size", "method", ["poll/mean", "poll/gjp", "auction/last-price", "lmsr/last-price"]),
    "overlap": (["questions.prior", "population.skill"], "aggregators.gjp-extremize.a", ["gjp-extremize"]),
    "teams": ("arms.team.team_size", "arms.team.herding", ["mean"]),
    "learning-curve": (
        "questions.count",
        "method",
        ["mean", "geometric", "neyman", "platt", "ridge", "mhk-logodds", "mlp", "lstm"],
    ),
    "manipulation": (
        "manipulators.budget",
        "method",
        ["poll/mean", "poll/median", "poll/gjp", "team/mean", "auction/last-price", "lmsr/last-price"],
    ),
}


def regret_table(name: str, found: simulator.SweepResult) -> pd.DataFrame:
    down, across, methods = TABLES[name]
    cells = method_means(method_rows(found.results), found.keys)
    cells = cells[cells["method"].isin(methods)]
    margin = cells["regret_high"] - cells["regret"]
    text = cells["regret"].map("{:.3f}".format) + margin.map(" ± {:.3f}".format)
    table = cells.assign(text=text).pivot(index=down, columns=across, values="text")
    if across == "method":
        return table[methods].reset_index()
    parameter = across.split(".")[-1]
    return table.rename(columns=lambda level: f"{parameter} = {level:g}").reset_index()


if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        found = simulator.sweep(name, out=f"runs/{name}", report=False)
        fill(PAGE, name, regret_table(name, found), 1)
