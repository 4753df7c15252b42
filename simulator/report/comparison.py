"""Sections that compare methods' scores."""

import numpy as np
import pandas as pd

from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import holm
from simulator.evaluation.methods import INDIVIDUALS
from simulator.report.drawing import BRIER, GREY, MARKERS, Section, dots, legend, panels
from simulator.report.study import Study

LADDER = {
    "mean": "Simple mean",
    "gjp-decay": "Decay only",
    "gjp-weights": "Weights only",
    "gjp-extremize": "Extremizing only",
    "gjp": "All three",
}


def ranking(study: Study) -> Section:
    result = study.result
    scores = result.scores.sort_values("brier", kind="stable")
    drawn = scores[scores["brier"].notna()]
    figure, (level, gap) = panels(2, 1.0 + 0.2 * len(drawn), sharey=True)
    labels = drawn["aggregator"] if len(study.arms) == 1 else drawn["arm"] + "/" + drawn["aggregator"]
    colour = [
        GREY if label in INDIVIDUALS else study.colours[arm]
        for arm, label in zip(drawn["arm"], drawn["aggregator"], strict=True)
    ]
    dots(level, labels, drawn["brier"], drawn["brier"], drawn["brier"], colour)
    dots(gap, labels, drawn["difference"], drawn["difference_low"], drawn["difference_high"], colour)
    gap.axvline(0, color=GREY, linewidth=0.8)
    level.set(xlabel=f"{BRIER}\nlower is better")
    gap.set(xlabel="Difference from the baseline\n(Brier, 0 to 2; 95% interval)")
    shown = [
        "arm",
        "aggregator",
        "n_questions",
        "brier",
        "brier_half",
        "accuracy",
        "regret",
        "difference",
        "difference_low",
        "difference_high",
        "p_holm",
    ]
    text = (
        f"The baseline is {'/'.join(result.baseline)}, and the protocol "
        f"{result.protocol}: no score comes from a fit that saw "
        "its question's outcome. brier runs from 0 to 2 and brier_half from 0 to 1. p_holm is corrected for the number "
        "of methods. Individuals are in grey."
    )
    return Section("Scores", text, {"ranking": scores[shown].dropna(axis=1, how="all")}, {"ranking": figure})


def ladder(study: Study) -> Section | None:
    scores, comparer, baseline = (
        study.scores.set_index(["arm", "aggregator"]),
        study.result.comparer,
        study.result.baseline,
    )
    keys = [(step, key) for arm in study.polls for name, step in LADDER.items() if (key := study.find(arm, name))]
    if len({step for step, _ in keys}) < 2 or baseline not in scores.index or not study.daily:
        return None
    rows = [
        {
            "arm": key[0],
            "step": step,
            "brier": scores["brier"][key],
            "margin": comparer.difference(key, baseline).margin,
        }
        for step, key in keys
    ]
    table, steps = pd.DataFrame(rows), [step for step in LADDER.values() if step in dict(keys)]
    figure, (axes,) = panels(1)
    for number, (arm, part) in enumerate(table.groupby("arm", sort=False)):
        x = part["step"].map(steps.index) + 0.4 * (number - (len(study.polls) - 1) / 2) / len(study.polls)
        axes.errorbar(
            x,
            part["brier"],
            part["margin"],
            fmt=MARKERS[number % len(MARKERS)],
            markersize=6,
            color=study.colours[arm],
            label=arm,
        )
    axes.axhline(scores["brier"][baseline], color=study.colours[baseline[0]], linestyle="--", label="/".join(baseline))
    axes.set_xticks(range(len(steps)), steps)
    axes.set(xlabel="How the poll is aggregated", ylabel=BRIER, xlim=(-0.5, len(steps) - 0.5))
    legend(figure)
    text = (
        "Each part of the gjp algorithm alone, then all together. Bars (margin) are "
        "95% intervals of the difference from the dashed baseline."
    )
    return Section("From the simple mean to the full algorithm", text, {"ladder": table}, {"ladder": figure})


def scoring_rules(study: Study) -> Section | None:
    comparer, baseline, rows = study.result.comparer, study.result.baseline, []
    means = study.scores.set_index(["arm", "aggregator"])
    for key in (Key(*key) for key in means.index if key != baseline):
        for rule in ("brier", "log", "spherical", "absolute"):
            gap, paired = comparer.difference(key, baseline, rule), comparer.paired(key, baseline, rule)
            numbers = {
                "score": means[rule][key],
                "difference": gap.value,
                "difference_low": gap.low,
                "difference_high": gap.high,
            }
            rows.append(
                {"arm": key[0], "aggregator": key[1], "rule": rule, **numbers, "p": gap.p, "p_paired": paired.p}
            )
    if not rows:
        return None
    table = pd.DataFrame(rows)
    table = table.assign(p_holm=holm(table["p"].to_numpy()), p_paired_holm=holm(table["p_paired"].to_numpy()))
    first = np.argsort([(row["arm"], row["aggregator"]) not in study.featured for row in rows], kind="stable")
    text = (
        "Lower is better for brier (0 to 2) and absolute; higher for log and "
        "spherical. Between arms, p allows for who landed "
        "in each arm. p_paired is the paper's t-test paired by question, which holds only for these particular crowds. "
        f"Holm's correction is over all {len(table)} tests."
    )
    return Section("Four scoring rules", text, {"scoring_rules": table.iloc[first]})
