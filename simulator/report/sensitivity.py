"""Sections that vary one thing in hindsight: a parameter, or the size of the crowd."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simulator.aggregators.gjp import gjp
from simulator.aggregators.means import Mean, extremize
from simulator.aggregators.prices import SmoothedPrice
from simulator.arrays import Array
from simulator.report.drawing import BRIER, DASHES, MARKERS, Section, legend, log_x, panels
from simulator.report.study import Study

DECAY, SMOOTHING, EXTREMIZING = ("Share of recent forecasts kept", "Price smoothing (decay)", "Extremizing exponent a")
DRAWS = 12


def _variants(study: Study, arm: str) -> Iterator[tuple[str, float, Array]]:
    panel, timeline = study.panels[arm], study.timelines[arm]
    if arm in study.polls:
        values = study.gjp_values(arm)
        plain = gjp(panel, **values | {"a": 1})
        for decay in (0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1) if timeline.timed else ():
            yield DECAY, decay, gjp(panel, **values | {"decay": decay, "min_kept": 1})
    else:
        plain, everything = (
            Mean().pool(panel),
            timeline.view(study.calendar.end, panel, panel, study.calendar.is_resolved),
        )
        for decay in (0, 0.2, 0.4, 0.6, 0.8, 1) if timeline.timed else ():
            yield SMOOTHING, decay, SmoothedPrice(decay).smooth(everything, panel)
    for a in (0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3):
        yield EXTREMIZING, a, extremize(plain, a)


def sensitivity(study: Study) -> Section | None:
    rows = [
        (arm, name, value, panel.brier(forecast))
        for arm, panel in study.panels.items()
        for name, value, forecast in _variants(study, arm)
    ]
    if not rows:
        return None
    table = pd.DataFrame(rows, columns=["arm", "parameter", "value", "brier"])
    figure, axes = panels(table["parameter"].nunique(), 2.8)
    for (name, part), panel in zip(table.groupby("parameter", sort=False), axes, strict=True):
        for arm, curve in part.groupby("arm", sort=False):
            panel.plot(
                curve["value"],
                curve["brier"],
                marker=MARKERS[study.arms.index(arm) % len(MARKERS)],
                color=study.colours[arm],
                label=arm,
            )
        panel.set(xlabel=name, ylabel=BRIER)
    legend(figure)
    text = (
        "Polls under gjp with one parameter varied and the rest as last fitted, or "
        "unfitted; prices smoothed or extremized. These curves are "
        "in hindsight"
        + ", on four days of each question" * study.daily
        + ": their lowest points are not out-of-sample scores."
    )
    return Section("Sensitivity to decay and extremizing", text, {"sensitivity": table}, {"sensitivity": figure})


def crowd_size(study: Study) -> Section | None:
    rng, rows = np.random.default_rng(0), []
    for arm, panel in ((arm, panel) for arm, panel in study.panels.items() if arm in study.polls):
        people, values = (
            np.unique(panel.entries.forecaster),
            study.gjp_values(arm) if study.find(arm, "gjp") else None,
        )
        for size in np.unique(np.geomspace(1, len(people), 7).round().astype(int)) if len(people) > 3 else ():
            for _ in range(1 if size == len(people) else DRAWS):
                few, answered = panel.with_crowd(
                    np.bincount(rng.choice(people, size, replace=False), minlength=len(panel.names))
                )
                pooled = {"mean": Mean().pool(few)} | ({"gjp": gjp(few, **values)} if values else {})
                for method, probabilities in pooled.items():
                    forecast = panel.layout.even_odds()
                    forecast[answered] = probabilities
                    rows.append((arm, method, size, panel.brier(forecast)))
    if not rows:
        return None
    draws = pd.DataFrame(rows, columns=["arm", "method", "forecasters", "brier"]).groupby(
        ["arm", "method", "forecasters"], sort=False
    )
    table = draws["brier"].agg(brier="mean", sd="std").reset_index()
    figure, (axes,) = panels(1)
    for (arm, method), curve in table.groupby(["arm", "method"], sort=False):
        marker = MARKERS[study.arms.index(arm) % len(MARKERS)]
        axes.plot(
            curve["forecasters"],
            curve["brier"],
            linestyle=DASHES[method == "mean"],
            marker=marker,
            color=study.colours[arm],
            label=f"{arm}/{method}",
        )
    log_x(axes)
    axes.set(xlabel="Forecasters drawn from the poll", ylabel=BRIER)
    legend(figure)
    text = (
        f"Each point averages {DRAWS} random subsamples, with gjp's parameters as last fitted. "
        "A question that nobody in a subsample answered gets even odds."
    )
    return Section("Accuracy against crowd size", text, {"crowd_size": table}, {"crowd_size": figure})
