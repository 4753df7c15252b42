"""Sections on how forecasts move over a question's life."""

import warnings

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind
from statsmodels.regression.mixed_linear_model import MixedLM

from simulator.arrays import Array
from simulator.evaluation.baseline import Key
from simulator.evaluation.calendar import in_days
from simulator.report.drawing import BRIER, DASHES, Section, legend, panels, wrapped
from simulator.report.study import Study

MIN_QUESTIONS, MAX_MODEL_DAYS = 3, 30_000


def interaction(cases: pd.DataFrame, first: Array, second: Array) -> list[dict[str, object]]:
    """Is `first` less `second` different on long questions? The paper's mixed model, and a test by question."""
    gaps = cases.assign(gap=first - second).groupby("question").agg(gap=("gap", "mean"), long=("long", "first"))
    long, short = gaps["gap"][gaps["long"]], gaps["gap"][~gaps["long"]]
    with warnings.catch_warnings(action="ignore"):
        welch = ttest_ind(long, short, equal_var=False)
        rows: list[dict[str, object]] = [
            {
                "test": "by question (Welch)",
                "interaction": long.mean() - short.mean(),
                "t": welch.statistic,
                "p": welch.pvalue,
            }
        ]
        days = pd.concat(
            [
                cases.assign(brier=scores, method=m)[:: len(cases) // MAX_MODEL_DAYS + 1]
                for m, scores in enumerate((second, first))
            ]
        )
        terms = np.column_stack(
            [np.ones(len(days)), days["method"], days["long"], days["left"] / 100, days["method"] * days["long"]]
        )
        try:
            fit = MixedLM(days["brier"].to_numpy(), terms, pd.factorize(days["question"])[0]).fit()
        except np.linalg.LinAlgError:
            return rows
        return [
            *rows,
            {
                "test": "mixed effects, as in the paper",
                "interaction": fit.params[4],
                "t": fit.tvalues[4],
                "p": fit.pvalues[4],
            },
        ]


def over_time(study: Study) -> Section | None:
    median = study.cases.groupby("question")["days"].first().median()
    cases = study.cases.assign(long=study.cases["days"] > median)
    counts = cases.groupby("long")["question"].nunique()
    if not study.daily or len(counts) < 2 or counts.min() < MIN_QUESTIONS:
        return None
    daily: dict[Key, Array] = {key: study.brier(study.forecast(key)) for key in study.featured}
    figure, axes = panels(2, sharey=True)
    curves = []
    for number, (key, brier) in enumerate(daily.items()):
        tenths = cases.assign(brier=brier, life=(np.floor(cases["life"] * 10) + 0.5) / 10).groupby(
            ["long", "life", "question"]
        )
        curve = tenths["brier"].mean().groupby(["long", "life"]).mean().reset_index()
        for (long, part), panel in zip(curve.groupby("long"), axes, strict=True):
            panel.plot(
                part["life"],
                part["brier"],
                linestyle=DASHES[number % len(DASHES)],
                marker="o",
                color=study.colours[key[0]],
                label="/".join(key),
            )
            panel.set(
                title=f"{'Over' if long else 'Up to'} {median:g} days",
                xlabel="Share of the question's life",
                ylabel=BRIER,
            )
        curves.append(curve.assign(arm=key[0], aggregator=key[1]))
    legend(figure)
    tables, text = {}, "Short and long questions, split at the median duration."
    reference = next((key for key in daily if key[0] == study.result.baseline[0]), study.featured[0])
    tests = [
        {"method": "/".join(key)} | row
        for key in daily
        if key != reference
        for row in interaction(cases, daily[key], daily[reference])
    ]
    if tests:
        tables["interaction"] = pd.DataFrame(tests)
        text += (
            " A negative interaction means that the method gains on "
            f"{'/'.join(reference)} in long questions. The mixed model has an "
            "intercept for each question and counts its days as independent, so it "
            "overstates the evidence; trust the test by question."
        )
    return Section("Accuracy over time", text, tables | {"over_time": pd.concat(curves)}, {"over_time": figure})


def story(study: Study) -> Section | None:
    rows = study.rows[study.rows["option"] == 0]
    if not study.daily:
        return None
    rows = study.rows.assign(**{str(key): study.forecast(key) for key in study.featured}).loc[rows.index]
    rows = rows.dropna(axis=1, how="all")
    guide = "oracle" if "oracle" in rows else "/".join(study.featured[0])
    movement = rows.groupby("question").agg(spread=(guide, "std"), days=("day", "size"), width=("width", "first"))
    question = (movement["spread"] * np.sqrt(movement["days"]) / movement["width"]).fillna(0).idxmax()
    facts, rows = (study.tournament.questions.set_index("question").loc[question], rows[rows["question"] == question])
    table = rows[["day", *["oracle"] * ("oracle" in rows), *map("/".join, study.featured)]].assign(
        day=rows["day"] - rows["day"].min()
    )
    figure, (axes,) = panels(1, 3.4)
    if "oracle" in table:
        axes.step(table["day"], table["oracle"], where="post", color="black", linewidth=2, label="oracle")
    for number, key in enumerate(study.featured):
        axes.plot(
            table["day"],
            table["/".join(key)],
            linestyle=DASHES[number % len(DASHES)],
            color=study.colours[key[0]],
            label="/".join(key),
        )
    prices = study.tournament.prices
    prices = prices[(prices["question"] == question) & (prices["option"] == facts["options"][0])]
    for arm, quotes in prices.groupby("arm", observed=True):
        # An empty side of the book shows as 0 or 1; a market that has closed drops out.
        if arm in study.arms and (quotes["ask"] > quotes["bid"]).any():
            quotes = quotes.assign(
                day=np.floor(in_days(quotes["time"])), bid=quotes["bid"].fillna(0), ask=quotes["ask"].fillna(1)
            )
            quotes.loc[quotes["withdrawn"], ["bid", "ask"]] = -1
            standing = (
                quotes.pivot_table(["bid", "ask"], "day", "market", "last", observed=True)
                .ffill()
                .reindex(rows["day"], method="ffill")
            )
            bid, ask = (standing[side].where(standing[side] >= 0).mean(axis=1).to_numpy() for side in ("bid", "ask"))
            axes.fill_between(
                table["day"], bid, ask, color=study.colours[arm], alpha=0.15, linewidth=0, label=f"{arm}: bid to ask"
            )
            table = table.assign(**{f"{arm} bid": bid, f"{arm} ask": ask})
    name = question if pd.isna(facts["text"]) else f"{question}: {facts['text']}"
    axes.set(
        title=wrapped(name),
        xlabel="Days since the first scored day",
        ylabel=wrapped(f"Probability of {facts['options'][0]}", 35),
        ylim=(-0.02, 1.02),
    )
    legend(figure)
    return Section(
        "One question's story",
        f"{name}. It was chosen for moving most. Its outcome was {facts['outcome']}.",
        {"story": table},
        {"story": figure},
    )
