"""The stages paper's analyses: simple means, weighted means, opinion dynamics and networks."""

from itertools import pairwise

import numpy as np
import pandas as pd

from simulator.aggregators.mhk.aggregator import Mhk
from simulator.aggregators.registry import BUILT_IN
from simulator.arrays import Array
from simulator.evaluation.baseline import Key
from simulator.evaluation.methods import AVERAGE, BEST, BEST_ON_TRAINING
from simulator.report.drawing import GREY, HALF_BRIER, Section, dots, legend, panels, short, wrapped
from simulator.report.study import Study

STAGES = ("simple", "weighted", "dynamic", "neural")
RESAMPLES, STEPS_SHOWN, MOST_SCATTERS, MOST_PATHS = 2000, 100, 12, 120


def staged_methods(study: Study, arm: str) -> dict[str, list[str]]:
    """The arm's labels by stage, if it has more than simple means."""
    labels = study.scores["aggregator"][study.scores["arm"] == arm]
    stage_of = {label: BUILT_IN[name].stage for label in labels if (name := study.result.names[label]) in BUILT_IN}
    found = {
        stage: members for stage in STAGES if (members := [label for label in stage_of if stage_of[label] == stage])
    }
    return found if set(found) - {"simple"} else {}


def _main_arm(study: Study) -> str | None:
    return next((arm for arm in study.polls if staged_methods(study, arm)), None)


def _bounds(study: Study, arm: str, label: str, rule: str) -> tuple[float, float, float]:
    level, spread = study.result.comparer.difference(Key(arm, label), None, rule), study.table("uncertainty")
    for row in (
        spread[(spread["arm"] == arm) & (spread["aggregator"] == label)].to_dict("records")
        if study.result.replicates == 1
        else ()
    ):
        mean, sd = row[f"{rule}_mean"], row[f"{rule}_sd"]
        return (
            (level.value, row[f"{rule}_low"], row[f"{rule}_high"])
            if row["procedure"] == "bootstrap"
            else (mean, mean - sd, mean + sd)
        )
    return level.value, level.low, level.high


def _stage_draws(study: Study, arm: str, labels: list[str], counts: Array) -> tuple[float, Array]:
    """A stage's mean Brier score (0 to 1), and its draws over claims and over any forecasters or weights drawn."""
    scores, draws = study.table("question_scores"), study.table("draws")
    scores = scores[(scores["arm"] == arm) & scores["aggregator"].isin(labels)]
    totals = (scores["brier"] * scores["weight"]).groupby(scores["group"]).sum()
    weights = scores.groupby("group")["weight"].sum()
    resampled = counts @ totals / (counts @ weights)
    if len(draws := draws[(draws["arm"] == arm) & draws["aggregator"].isin(labels)]):
        shifts = draws.groupby("draw")["brier"].mean()
        resampled = resampled + np.resize(shifts - shifts.mean(), len(counts))
    return totals.sum() / weights.sum() / 2, resampled / 2


def stage_differences(study: Study, arm: str) -> pd.DataFrame:
    groups = study.table("question_scores")["group"].nunique()
    counts = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    draws = {stage: _stage_draws(study, arm, labels, counts) for stage, labels in staged_methods(study, arm).items()}
    rows = [
        (
            later,
            earlier,
            draws[later][0] - draws[earlier][0],
            *np.quantile(draws[later][1] - draws[earlier][1], [0.025, 0.975]),
        )
        for earlier, later in pairwise(draws)
    ]
    return pd.DataFrame(rows, columns=["stage", "against", "difference", "difference_low", "difference_high"])


def stages(study: Study) -> Section | None:
    if not (arm := _main_arm(study)):
        return None
    members = [(stage, label) for stage, labels in staged_methods(study, arm).items() for label in labels]
    members += [("regression", key[1])] if (key := study.find(arm, "ridge")) else []
    table, everyone = (
        pd.DataFrame(members, columns=["stage", "aggregator"]),
        study.result.scores.set_index(["arm", "aggregator"]),
    )
    figure, axes = panels(2, 1.0 + 0.22 * len(table), sharey=True)
    for panel, rule, name, scale, axis in zip(
        axes, ("brier", "accuracy"), ("brier_half", "accuracy"), (0.5, 1), (HALF_BRIER, "Accuracy"), strict=True
    ):
        bounds = scale * np.array([_bounds(study, arm, label, rule) for label in table["aggregator"]])
        table[[name, f"{name}_low", f"{name}_high"]] = bounds
        dots(panel, table["aggregator"], bounds[:, 0], bounds[:, 1], bounds[:, 2], [study.colours[arm]] * len(table))
        for boundary in np.flatnonzero(table["stage"] != table["stage"].shift())[1:]:
            panel.axhline(boundary - 0.5, color="#bbbbbb", linewidth=0.6)
        for label, dashes, width in ((AVERAGE, "--", 1), (BEST, ":", 3), (BEST_ON_TRAINING, "-", 0.7)):
            if (arm, label) in everyone.index:
                panel.axvline(
                    everyone[name][arm, label],
                    color=GREY,
                    linestyle=dashes,
                    linewidth=width,
                    label=label + " (hindsight)" * (label == BEST),
                )
        panel.set(xlabel=axis)
    legend(figure)
    drawn = len(study.table("draws")) > 0
    bars = (
        "the middle 95% of resampled crowds for means and MHK and one standard deviation over "
        "initialisations for networks, where those were run, and otherwise "
    ) * drawn
    text = (
        f"Arm {arm}. Bars are {bars}95% intervals over questions. A stage's score is "
        "the mean of its methods', so none is picked in hindsight. "
        "Differences between stages (0 to 1 scale) are paired, and resample "
        f"claims{' as well as forecasters or starting weights' * drawn}. "
        "They do not refit; ptsim bootstrap does."
    )
    return Section(
        "Stages of crowd wisdom",
        text,
        {"stage_differences": stage_differences(study, arm), "stages": table},
        {"stages": figure},
    )


def fitted_parameters(study: Study) -> Section | None:
    fitted, board = study.table("parameters"), study.table("leaderboard")
    if fitted["forecaster"].isna().all() or board["brier"].isna().all() or not (arm := _main_arm(study)):
        return None
    fitted = fitted[(fitted["arm"] == arm) & fitted["parameter"].isin(["weight", "alpha", "eps"])]
    pairs = fitted.merge(board[["arm", "forecaster", "brier"]], on=["arm", "forecaster"]).groupby(
        ["aggregator", "parameter"], sort=False
    )
    varying = {key: rows for key, rows in pairs if rows[["value", "brier"]].nunique().min() > 1}
    if not varying:
        return None
    figure, axes = panels(min(len(varying), MOST_SCATTERS), 1.9, columns=4)
    for ((label, name), rows), panel in zip(varying.items(), axes, strict=False):
        panel.plot(rows["brier"], rows["value"], ".", markersize=2.5, alpha=0.6, color=study.colours[arm])
        panel.set(title=short(label, 22), xlabel="Own Brier (0 to 2)", ylabel=name)
    summary = [
        (*key, rows["value"].median(), rows["value"].corr(rows["brier"]) if key in varying else np.nan)
        for key, rows in pairs
    ]
    table = pd.DataFrame(summary, columns=["aggregator", "parameter", "median", "correlation_with_brier"])
    text = (
        "Each person's parameter in the last fit, against their own Brier score. A "
        "parameter that came out the same for everyone is not drawn."
    )
    return Section(
        "Fitted weights, alpha and epsilon", text, {"fitted_parameters": table}, {"fitted_parameters": figure}
    )


def trajectories(study: Study) -> Section | None:
    keys = [
        key
        for arm in study.polls
        if (key := study.find(arm, "mhk-logodds", "mhk-geometric", "mhk-mean", "mhk-harmonic"))
    ]
    if not keys or (fitted := study.parameters(keys[0])).empty:
        return None
    (arm, label), calendar = keys[0], study.calendar
    timeline, day = study.timelines[arm], int(study.cases["day"].mode().iloc[-1])
    shown = np.isin(calendar.ids, study.cases["question"][study.cases["day"] == day])
    asked = np.flatnonzero(shown if timeline.timed else calendar.is_resolved)
    panel = timeline.panel(asked, np.full(len(asked), day), calendar.is_resolved, np.inf)
    panel = panel.where(panel.sizes > 0)
    candidates = np.flatnonzero(np.isin(panel.rows.question, calendar.ids[shown]) & (panel.rows.option == 0))[:3]
    if not len(candidates):
        return None

    model, values = (
        Mhk(**BUILT_IN[study.result.names[label]].fixed),
        fitted.pivot(index="forecaster", columns="parameter", values="value"),
    )
    model.fitted_, model.names_, model.alpha_, model.eps_ = (
        True,
        values.index.to_numpy(object),
        values["alpha"].to_numpy(),
        values["eps"].to_numpy(),
    )
    (dynamics, present), (alpha, eps, _) = model.dynamics(panel), model.settings(panel)
    paths = [dynamics.start[:, candidates]]
    for _ in range(STEPS_SHOWN):
        dynamics.start = dynamics.opinions(alpha[present], eps[present], 1)
        paths.append(dynamics.start[:, candidates])
    figure, axes = panels(len(candidates), sharey=True)
    means = {}
    for place, (row, plot) in enumerate(zip(candidates, axes, strict=True)):
        opinions, question = np.array(paths)[:, dynamics.has[:, row], place], panel.rows.question[row]
        plot.plot(
            opinions[:, :: opinions.shape[1] // MOST_PATHS + 1], color=study.colours[arm], alpha=0.25, linewidth=0.6
        )
        means[question] = opinions.mean(axis=1, dtype=float)
        plot.plot(means[question], color="black", label="mean opinion")
        plot.set(
            title=wrapped(f"{question} ({'true' if panel.rows.outcome[row] else 'false'})", 28),
            xlabel="Iteration",
            ylabel="Opinion",
        )
    legend(figure)
    table = pd.DataFrame(means).rename_axis("iteration").reset_index()
    return Section(
        "Opinion trajectories",
        f"{arm}/{label}, as last fitted, on the first scored questions.",
        {"trajectories": table},
        {"trajectories": figure},
    )
