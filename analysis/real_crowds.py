"""The suite on the four real sets, and the exam of `auto` and `pretrained`: docs/studies/real-crowds.md."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from pages import REAL_SETS, fill, interval, run_parts

import simulator
from simulator import Aggregator, Tournament
from simulator.aggregators.factory import create
from simulator.evaluation.evaluate import evaluate
from simulator.formatting import with_interval

PAGE = "studies/real-crowds.md"
SHUFFLES = range(1, 6)
EXAMINED = ("auto", "pretrained", "ridge", "platt", "contribution", "neyman")
NO_HISTORY = "pretrained, no history"
ALSO_SWAPPED = ("auto", NO_HISTORY)
BESIDE_THE_MARKET = ["last-price", "mean", "geometric", "platt", "ridge", "auto"]


class NoHistory(Aggregator):
    def pool(self, panel):
        return create("pretrained").pool(panel)


def poll_of(name: str, swapped: bool = False) -> Tournament:
    data = simulator.read(name)
    if not swapped:
        return Tournament(data.questions, data.forecasts)
    questions = data.questions.assign(outcome=data.questions["outcome"].map({"yes": "no", "no": "yes"}))
    return Tournament(questions, data.forecasts.assign(probability=1 - data.forecasts["probability"]))


def suite_on(name: str) -> pd.DataFrame:
    return simulator.compare(name, "all").scores.set_index("aggregator")


def suite() -> None:
    with ProcessPoolExecutor() as pool:
        scores = dict(zip(REAL_SETS, pool.map(suite_on, REAL_SETS), strict=True))
    table = pd.DataFrame({name: rows["brier_half"] for name, rows in scores.items()})
    best_first = table.mean(axis=1, skipna=False).sort_values().index
    fill(PAGE, "suite", table.loc[best_first].reset_index(names="method"))

    rows = scores["replication-markets"].loc[BESIDE_THE_MARKET]
    shown = {
        "Brier (0 to 2)": rows["brier"],
        "correct of 103": (103 * rows["accuracy"]).round(),
        "less the market (95% interval)": with_interval(rows, "difference"),
    }
    fill(PAGE, "market", pd.DataFrame(shown).reset_index(names="method"))


def skills(name: str, swapped: bool) -> tuple[pd.Series, pd.DataFrame]:
    """Each method's skill, and its draws over resampled groups of questions."""
    crowd = poll_of(name, swapped)
    methods = {method: method for method in ("mean", *EXAMINED)} | {NO_HISTORY: NoHistory}
    runs = pd.concat(evaluate(crowd, methods, seed=seed, details=False).question_scores for seed in SHUFFLES)
    totals = runs.pivot_table("brier", "group", "aggregator", "sum")
    counts = np.random.default_rng(0).multinomial(len(totals), np.full(len(totals), 1 / len(totals)), 2000)
    draws = pd.DataFrame(counts @ totals.to_numpy(), columns=totals.columns)
    return 1 - totals.sum() / totals["mean"].sum(), 1 - draws.div(draws["mean"], axis=0)


def skill_table(swapped: bool) -> pd.DataFrame:
    """A row a method and a column a set, each cell a skill with its interval."""
    with ProcessPoolExecutor() as pool:
        by_set = dict(zip(REAL_SETS, pool.map(partial(skills, swapped=swapped), REAL_SETS), strict=True))
    all_skills, all_draws = zip(*by_set.values(), strict=True)
    by_set["mean of the four"] = sum(all_skills) / 4, sum(all_draws) / 4
    table = pd.DataFrame(index=[*EXAMINED, NO_HISTORY])
    for name, (skill, draws) in by_set.items():
        table[name] = [interval(skill[method], *draws[method].quantile([0.025, 0.975]), 2) for method in table.index]
    return table


def exam() -> None:
    swapped = skill_table(swapped=True).loc[list(ALSO_SWAPPED)].add_suffix(", swapped", axis=0)
    fill(PAGE, "exam", pd.concat([skill_table(swapped=False), swapped]).reset_index(names="method"))


def auto_time() -> None:
    seconds = []
    for name in REAL_SETS:
        started = time.perf_counter()
        simulator.compare(name, "auto")
        seconds.append(time.perf_counter() - started)
    sentence = f"Reading a set and scoring `auto` on five folds takes {min(seconds):.0f} to {max(seconds):.0f} s."
    fill(PAGE, "auto-time", sentence)


if __name__ == "__main__":
    run_parts(suite, exam, auto_time)
