"""How sure people are on numeric questions, and what trading bins costs a market: the tables in docs/model.md."""

from itertools import pairwise

import numpy as np
import pandas as pd
from pages import fill, run_parts

import simulator
from simulator.data.distributions import chances_below
from simulator.data.numeric import bin_names
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.statistics import mean_estimate

REPLICATES = 5
BINS = (3, 6, 12, 24)
ARMS = {"poll": "poll", "auction": "cda", "lmsr": "lmsr", "pool": "parimutuel"}
SCENARIO = {
    "questions": {"count": 30, "season_days": 90, "median_days": 40, "numeric": 1},
    "population": {"bias": {"distribution": "normal", "mean": 0, "sd": 0.3}, "bias_on_numbers": 1},
    "arms": {name: {"kind": kind, "size": 80} for name, kind in ARMS.items()},
    "aggregators": "mean",
    "evaluation": {"silence": "even-odds"},
}
COLUMNS = {
    "the oracle, in bins": ("oracle", "last-price"),
    "poll's mean": ("poll", "mean"),
    "auction": ("auction", "last-price"),
    "LMSR": ("lmsr", "last-price"),
    "pari-mutuel": ("pool", "last-price"),
}


def oracle_as_prices(tournament: simulator.Tournament, truth: simulator.Truth) -> pd.DataFrame:
    """A market in which every bin's price is always exact."""
    quantiles = truth.oracle.pivot(index=["question", "time"], columns="quantile", values="value")
    edges = tournament.questions.set_index("question")["edges"][quantiles.index.get_level_values("question")]
    cumulative = chances_below(quantiles.columns.to_numpy(), quantiles.to_numpy(), np.array(list(edges)))
    rows = []
    for (question, time), own_edges, below in zip(quantiles.index, edges, cumulative, strict=True):
        for name, (low, high) in zip(bin_names(own_edges), pairwise([0, *below, 1]), strict=True):
            rows.append((question, time, name, high - low))
    prices = pd.DataFrame(rows, columns=["question", "time", "option", "price"])
    return prices.assign(arm="oracle", market="1", withdrawn=False)


def regrets(bins: int, replicate: int) -> dict[str, float]:
    scenario = simulator.load_scenario(SCENARIO, {"questions.bins": bins})
    tournament, truth = simulator.simulate(scenario, replicate)
    prices = pd.concat([tournament.prices, oracle_as_prices(tournament, truth)])
    knowledge = pd.concat([truth.knowledge, truth.oracle.assign(arm="oracle")])
    tournament = simulator.Tournament(tournament.questions, tournament.forecasts, prices)
    truth = simulator.Truth(truth.oracle, knowledge, truth.traits)
    result = evaluate(tournament, "mean", scenario.evaluation, truth, between_arms=False, details=False)
    regret = result.scores.set_index(["arm", "aggregator"])["regret"]
    return {column: regret[key] for column, key in COLUMNS.items()}


def with_margin(values: pd.Series) -> str:
    estimate = mean_estimate(values.to_numpy())
    return f"{estimate.value:.4f} ± {estimate.margin:.4f}"


def share_held(overprecision: float) -> float:
    """How often the 90% intervals of the poll's members in `estimates` hold the outcome."""
    changes = {"population.overprecision": overprecision, "arms.teams": None, "arms.market": None}
    result = simulator.run("estimates", changes | {"replicates": REPLICATES}, aggregators="mean")
    return result.scores.set_index("aggregator")["coverage_90"]["average-individual"]


def intervals() -> None:
    held = {str(overprecision): f"{share_held(overprecision):.0%}" for overprecision in (1, 1.7, 3)}
    fill("model.md", "intervals", pd.DataFrame([{"`overprecision`": "90% intervals that hold the truth"} | held]))


def markets() -> None:
    rows = {}
    for bins in BINS:
        runs = pd.DataFrame([regrets(bins, replicate) for replicate in range(1, REPLICATES + 1)])
        rows[bins] = runs.apply(with_margin)
    fill("model.md", "bins", pd.DataFrame(rows).T.reset_index(names="bins"))


if __name__ == "__main__":
    run_parts(intervals, markets)
