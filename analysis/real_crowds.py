"""The suite on the four real sets, and the exam of `auto` and `pretrained`: docs/studies/real-crowds.md."""

import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from pages import REAL_SETS, fill, interval, run_parts

import simulator
from simulator import Aggregator, Tournament
from simulator.aggregators.factory import create
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.methods import Method, resolve_methods
from simulator.formatting import with_interval

PAGE, SHUFFLES = "studies/real-crowds.md", range(1, 6)
EXAMINED = ("auto", "pretrained", "ridge", "platt", "contribution", "neyman")
NO_HISTORY = "pretrained, no history"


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
    return simulator.compare(name, "all").scores


def suite() -> None:
    with ProcessPoolExecutor() as pool:
        scores = dict(zip(REAL_SETS, pool.map(suite_on, REAL_SETS), strict=True))
    table = pd.DataFrame({name: rows.set_index("aggregator")["brier_half"] for name, rows in scores.items()})
    fill(PAGE, "suite", table.loc[table.mean(axis=1, skipna=False).sort_values().index].reset_index(names="method"))
    rows = (
        scores["replication-markets"]
        .set_index("aggregator")
        .loc[["last-price", "mean", "geometric", "platt", "ridge", "auto"]]
    )
    shown = {
        "Brier (0 to 2)": rows["brier"],
        "correct of 103": (103 * rows["accuracy"]).round(),
        "less the market (95% interval)": with_interval(rows, "difference"),
    }
    fill(PAGE, "market", pd.DataFrame(shown).reset_index(names="method"))


def skills(name: str, swapped: bool) -> tuple[pd.Series, pd.DataFrame]:
    """Each method's skill, and its draws over resampled groups of questions."""
    crowd, methods = (
        poll_of(name, swapped),
        [*resolve_methods(["mean", *EXAMINED]), Method(NO_HISTORY, "", NoHistory, "forecasts")],
    )
    runs = pd.concat(evaluate(crowd, methods, seed=seed, details=False).question_scores for seed in SHUFFLES)
    totals = runs.pivot_table("brier", "group", "aggregator", "sum")
    counts = np.random.default_rng(0).multinomial(len(totals), np.full(len(totals), 1 / len(totals)), 2000)
    draws = pd.DataFrame(counts @ totals.to_numpy(), columns=totals.columns)
    return 1 - totals.sum() / totals["mean"].sum(), 1 - draws.div(draws["mean"], axis=0)


def exam() -> None:
    rows = []
    with ProcessPoolExecutor() as pool:
        for swapped in (False, True):
            results = dict(zip(REAL_SETS, pool.map(skills, REAL_SETS, [swapped] * 4), strict=True))
            results["mean of the four"] = tuple(sum(parts) / 4 for parts in zip(*results.values(), strict=True))
            for method in (*EXAMINED, NO_HISTORY):
                cells = {
                    name: interval(skill[method], *draws[method].quantile([0.025, 0.975]), 2)
                    for name, (skill, draws) in results.items()
                }
                rows += [{"method": method + ", swapped" * swapped} | cells] * (
                    not swapped or method in ("auto", NO_HISTORY)
                )
    fill(PAGE, "exam", pd.DataFrame(rows))
    seconds = []
    for name in REAL_SETS:
        started = time.perf_counter()
        simulator.compare(name, "auto")
        seconds.append(time.perf_counter() - started)
    fill(
        PAGE,
        "auto-time",
        f"Reading a set and scoring `auto` on five folds takes {min(seconds):.0f} to {max(seconds):.0f} s.",
    )


if __name__ == "__main__":
    run_parts(suite, exam)
