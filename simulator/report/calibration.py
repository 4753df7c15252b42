"""Sections on calibration and discrimination."""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from simulator.aggregators.means import extremize
from simulator.aggregators.prices import ExtremizedPrice
from simulator.arrays import Array
from simulator.data.layout import Events
from simulator.evaluation.baseline import Key
from simulator.report.drawing import DASHES, GREY, Section, legend, panels, short
from simulator.report.study import Study

THIRDS = ("First third", "Middle third", "Last third")


def murphy(events: Events) -> dict[str, float]:
    """`brier = calibration - discrimination + variability`, exactly, by isotonic regression."""
    p, y, weight, _ = events
    level = np.unique(p, return_inverse=True)[1]
    mass = np.bincount(level, weight)
    recalibrated = isotonic_regression(np.bincount(level, weight * y) / mass, weights=mass).x[level]
    brier, best, constant = (float(weight @ (f - y) ** 2) for f in (p, recalibrated, np.average(y, weights=weight)))
    return {"brier": brier, "calibration": brier - best, "discrimination": constant - best, "variability": constant}


def reliability(events: Events) -> pd.DataFrame:
    """Ten bins of forecast probability."""
    p, y, weight, _ = events
    sums = (
        pd.DataFrame({"forecast": weight * p, "observed": weight * y, "share": weight})
        .groupby(np.minimum(p * 10, 9).astype(int))
        .sum()
    )
    return sums[["forecast", "observed"]].div(sums["share"], axis=0).assign(share=sums["share"] / weight.sum())


def roc(p: Array, y: Array, weight: Array) -> tuple[Array, Array]:
    """The false and the true positive rate, as the threshold falls."""
    level = np.unique(-p, return_inverse=True)[1]
    false, true = (np.append(0, np.cumsum(np.bincount(level, weight * side))) for side in (1 - y, y))
    return false / false[-1], true / true[-1]


def calibration(study: Study) -> Section:
    figure, axes = panels(len(study.arms), 2.9, sharey=True)
    tables = []
    for key, panel in zip(study.featured, axes, strict=True):
        arm, before = key[0], study.find(key[0], "last-price", "mean") or key
        curves = {label: study.forecast(Key(arm, label)) for _, label in (before, key)}
        if before == key:
            curves[f"extremized, a = {ExtremizedPrice.a}"] = study.layout.normalise(
                extremize(curves[key[1]], ExtremizedPrice.a)
            )
        panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
        for (label, forecast), dashes, fill in zip(
            curves.items(), ("--", "-"), ("white", study.colours[arm]), strict=True
        ):
            bins = reliability(study.events(forecast))
            panel.plot(
                bins["forecast"],
                bins["observed"],
                dashes,
                marker="o",
                mfc=fill,
                color=study.colours[arm],
                label=short(label, 24),
            )
            tables.append(pd.concat({(arm, label): bins}, names=["arm", "method", "bin"]))
        panel.set(title=short(arm, 28), xlabel="Forecast probability", ylabel="Observed frequency")
        panel.legend(loc="upper left", fontsize=8)
    text = "Before (dashed) and after (solid), in ten bins. A curve steeper than the diagonal is underconfident."
    return Section("Calibration", text, {"calibration": pd.concat(tables).reset_index()}, {"calibration": figure})


def decomposition(study: Study) -> Section:
    keys = map(Key, study.scores["arm"], study.scores["aggregator"])
    rows = [{"arm": key[0], "aggregator": key[1]} | murphy(study.events(study.forecast(key))) for key in keys]
    text = (
        "brier = calibration - discrimination + variability, exactly, on the "
        "0 to 2 scale. The recalibration behind it is "
        "isotonic and in hindsight, so with few questions even a calibrated forecast shows some calibration error."
    )
    return Section("Murphy decomposition", text, {"decomposition": pd.DataFrame(rows)})


def discrimination(study: Study) -> Section | None:
    periods = THIRDS if study.daily else ("All forecasts",)
    period = np.minimum(study.cases["life"].to_numpy() * len(periods), len(periods) - 1).astype(int)
    figure, axes = panels(len(periods), 2.9, sharey=True)
    rows = []
    for number, key in enumerate(study.featured):
        p, y, weight, case = study.events(study.forecast(key))
        for place, (name, panel) in enumerate(zip(periods, axes, strict=True)):
            if len(set(y[chosen := period[case] == place])) < 2:
                return None
            false, true = roc(p[chosen], y[chosen], weight[chosen])
            panel.plot(
                false, true, linestyle=DASHES[number % len(DASHES)], color=study.colours[key[0]], label="/".join(key)
            )
            panel.set(title=name, xlabel="False positive rate", ylabel="True positive rate")
            rows.append({"arm": key[0], "aggregator": key[1], "period": name, "auc": np.trapezoid(true, false)})
    legend(figure)
    text = (
        "ROC curves"
        + ", by thirds of each question's life" * study.daily
        + ". The area under one (auc) is 0.5 for guessing and 1 for a perfect ordering."
    )
    return Section("Discrimination", text, {"auc": pd.DataFrame(rows)}, {"roc": figure})
