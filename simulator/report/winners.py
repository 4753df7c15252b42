"""A sweep's results, summed up by cell."""

import numpy as np
import pandas as pd

from simulator.evaluation.differences import mean_estimate
from simulator.evaluation.methods import INDIVIDUALS


def contenders(results: pd.DataFrame) -> pd.DataFrame:
    rows = results[~results["aggregator"].isin(INDIVIDUALS) & results["regret"].notna()]
    return rows.assign(
        method=rows["aggregator"] if rows["arm"].nunique() == 1 else rows["arm"] + "/" + rows["aggregator"]
    )


def means(results: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Mean regret and Brier score, with t-intervals over replicates."""
    keys = [*by, "arm", "method"]
    replicates = contenders(results).groupby([*keys, "replicate"], sort=False)[["regret", "brier"]].mean()
    rows = []
    for key, runs in replicates.groupby(keys, sort=False):
        row = dict(zip(keys, key, strict=True))
        for name in ("regret", "brier"):
            estimate = mean_estimate(runs[name].to_numpy())
            row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        rows.append(row)
    return pd.DataFrame(rows)


def winners(results: pd.DataFrame, keys: list[str], by: str | list[str] = "cell") -> pd.DataFrame:
    """Each cell's method of lowest regret, and its lead over the next, paired by replicate."""
    rows = []
    for _, runs in contenders(results).groupby(by, sort=False):
        regret = runs.groupby(["replicate", "method"])["regret"].mean().unstack()
        best, *rest = regret.mean().sort_values(kind="stable").index
        lead = mean_estimate((regret[rest[0]] - regret[best]).dropna().to_numpy() if rest else np.zeros(0))
        found = {"winner": best, "regret": regret[best].mean(), "next": rest[0] if rest else None, "lead": lead.value}
        rows.append(
            {key: runs[key].iloc[0] for key in keys}
            | found
            | {"lead_low": lead.low, "lead_high": lead.high, "clear": lead.low > 0}
        )
    return pd.DataFrame(rows)


def describe_winners(table: pd.DataFrame) -> list[str]:
    wins = table.groupby("winner")["clear"].agg(["size", "sum"]).sort_values("size", ascending=False, kind="stable")
    lines = [
        f"{method} has the lowest regret in {count} of {len(table)} cells, clearly in {clear}."
        for method, count, clear in wins.itertuples()
    ]
    return [
        *lines,
        "Clearly means that the 95% interval of its lead over the next best, paired by replicate, excludes zero.",
    ]
