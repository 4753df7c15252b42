"""How often the tests cry wolf, and whether anything beats chance on coin flips: docs/studies/intervals.md."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from pages import fill, interval, run_parts
from scipy.stats import binomtest

import simulator
from simulator import Tournament
from simulator.evaluation.differences import Comparer, Estimate, mean_estimate
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.result import stack

PAGE, RUNS, SEED = "studies/intervals.md", 250, 3000
QUESTIONS = {"count": 40, "season_days": 60, "median_days": 20}
POLL, TEAM, MARKET = (
    {"kind": "poll", "size": 30},
    {"kind": "team", "size": 60, "team_size": 6},
    {"kind": "cda", "size": 30},
)
SIMULATED = {
    "two polls of 30": (POLL, POLL, ["mean", "gjp"]),
    "two team polls, 10 teams of 6": (TEAM, TEAM, ["mean"]),
    "two auctions of 30": (MARKET, MARKET, ["last-price"]),
}
Pairs = dict[str, tuple[Estimate, Estimate]]


def compared(tournament: Tournament, methods: list[str], seed: int) -> Pairs:
    tables = stack({1: evaluate(tournament, methods, seed=seed, details=False)})
    comparer = Comparer(tables["question_scores"], tables["methods"])
    return {
        name: (comparer.difference(("a", name), ("b", name)), comparer.paired(("a", name), ("b", name)))
        for name in methods
    }


def simulated(first: dict[str, Any], second: dict[str, Any], methods: list[str], run: int) -> Pairs:
    scenario = {"seed": SEED, "questions": QUESTIONS, "arms": {"a": first, "b": second}}
    return compared(simulator.simulate(scenario, run)[0], methods, run)


@cache
def real_crowd(name: str) -> Tournament:
    return simulator.read(name, where=["difficulty=3"] if name == "general-knowledge" else [])


def split(name: str, size: int, run: int) -> Pairs:
    """Two disjoint random groups from one real crowd."""
    crowd = real_crowd(name)
    people = np.random.default_rng(run).permutation(crowd.forecasts["forecaster"].cat.categories)[: 2 * size]
    arm = crowd.forecasts["forecaster"].astype(str).map(dict(zip(people, "ab" * size, strict=True)))
    return compared(Tournament(crowd.questions, crowd.forecasts.assign(arm=arm)[arm.notna()]), ["mean", "median"], run)


def rate(hits: list[bool]) -> str:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return interval(100 * sum(hits) / len(hits), 100 * low, 100 * high, 1)


def false_alarms() -> None:
    jobs = {name: partial(simulated, *arms) for name, arms in SIMULATED.items()}
    jobs |= {
        f"{name}, split {size} and {size}": partial(split, name, size)
        for name, size in (("general-knowledge", 30), ("replicats", 12))
    }
    rows = []
    with ProcessPoolExecutor() as pool:
        for name, job in jobs.items():
            for method, pairs in pd.DataFrame(pool.map(job, range(1, RUNS + 1), chunksize=10)).items():
                rows.append(
                    (
                        name,
                        method,
                        rate([ours.p < 0.05 for ours, _ in pairs]),
                        rate([paired.p < 0.05 for _, paired in pairs]),
                    )
                )
        fill(
            PAGE,
            "false-alarms",
            pd.DataFrame(rows, columns=["arms", "method", "ptsim rejects, %", "the paired t-test rejects, %"]),
        )
        estimates = [
            pairs["mean"][0]
            for pairs in pool.map(partial(simulated, POLL, TEAM, ["mean"]), range(1, RUNS + 1), chunksize=10)
        ]
    truth = np.mean([estimate.value for estimate in estimates])
    covered = rate([estimate.low <= truth <= estimate.high for estimate in estimates])
    fill(
        PAGE,
        "coverage",
        (
            "Between a poll of 30 and teams of 60, whose long-run difference is "
            f"{truth:.3f}, the 95% interval covers it in {covered}% of runs."
        ),
    )


def coin_flip_scores(run: int) -> pd.Series:
    tournament = simulator.simulate(
        {
            "seed": SEED,
            "questions": {"count": 100, "one_shot": True, "multi_option": 0, "ordered": 0},
            "arms": {"a": POLL},
        },
        run,
    )[0]
    coins = tournament.questions.assign(outcome=np.random.default_rng(run).choice(["yes", "no"], 100))
    scores = evaluate(Tournament(coins, tournament.forecasts), "all", details=False).question_scores
    return scores.groupby("aggregator")["brier"].mean()


def coin_flips() -> None:
    with ProcessPoolExecutor() as pool:
        runs = pd.DataFrame(pool.map(coin_flip_scores, range(1, 21)))
    best = mean_estimate(runs[name := runs.mean().idxmin()].to_numpy())
    fill(
        PAGE,
        "coin-flips",
        (
            f"Of {runs.shape[1]} methods, the lowest mean Brier score is `{name}`'s, "
            f"{interval(best.value, best.low, best.high)}. Chance is 0.5."
        ),
    )


if __name__ == "__main__":
    run_parts(false_alarms, coin_flips)
