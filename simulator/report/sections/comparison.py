"""Methods' scores, side by side."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.errors import option
from simulator._utils.formatting import in_words
from simulator.aggregators.registry import BUILT_IN
from simulator.evaluation.baseline import Key
from simulator.evaluation.methods import AVERAGE, BEST, BEST_ON_TRAINING, INDIVIDUALS
from simulator.evaluation.result import Result, for_reading
from simulator.evaluation.scores import KEYS
from simulator.evaluation.statistics import Comparer, Estimate, holm
from simulator.evaluation.titles import (
    about_protocol,
    arm_kind,
    key_title,
    label_title,
    method_title,
    the_arm,
    the_method,
)
from simulator.evaluation.verdict import Contest, institutions_baseline, standard_methods
from simulator.model.scenario.schema import Figure
from simulator.report.drawing import (
    BRIER,
    GREY,
    HALF_BRIER,
    MARKERS,
    Axes,
    add_legend,
    arm_colour,
    axes_for,
    dots,
    height_for,
    intervals,
    key_label,
    nth,
    panels,
    share_legend,
    short,
)
from simulator.report.section import Section, people_apart
from simulator.report.views import (
    Unsupported,
    choose,
    featured,
    find,
    people_last,
    scored_days,
    scored_keys,
    scored_polls,
    view,
)

# MERGED Methods by their stage of crowd wisdom: simple means, weighted means, opinion dynamics and networks.

STAGES = ("simple", "weighted", "dynamic", "neural")


def _labels_by_stage(result: Result, arm: str) -> dict[str, list[str]]:
    by_stage: dict[str, list[str]] = {stage: [] for stage in STAGES}
    for key in scored_keys(result):
        entry = BUILT_IN.get(result.names[key.aggregator])
        if key.arm == arm and entry and entry.stage in STAGES:
            by_stage[entry.stage].append(key.aggregator)
    return {stage: labels for stage, labels in by_stage.items() if labels}


def staged_arms(result: Result) -> list[str]:
    """The polls that have more than simple means."""
    arms = [arm for arm in scored_polls(result) if set(_labels_by_stage(result, arm)) - {"simple"}]
    if not arms:
        raise Unsupported("This needs a poll that was scored with a weighted-*, mhk-*, mlp or lstm aggregator.")
    return arms


def _with_bounds(result: Result, key: Key, rule: str) -> tuple[float, float, float]:
    level = result.comparer.difference(key, None, rule)
    return level.value, level.low, level.high


@view
def stage_scores(result: Result, arm: str) -> pd.DataFrame:
    """Each method's Brier score (0 to 1) and accuracy, in order of stage. Bounds are over questions or replicates."""
    members = [(stage, label) for stage, labels in _labels_by_stage(result, arm).items() for label in labels]
    ridge = find(result, arm, "ridge")
    if ridge:
        members.append(("regression", ridge.aggregator))
    table = pd.DataFrame(members, columns=["stage", "aggregator"])
    for name, rule, scale in (("brier_half", "brier", 0.5), ("accuracy", "accuracy", 1)):
        bounds = [_with_bounds(result, Key(arm, label), rule) for label in table["aggregator"]]
        table[[name, f"{name}_low", f"{name}_high"]] = scale * np.array(bounds)
    return table


def stage_differences(result: Result, arm: str) -> pd.DataFrame:
    """Each stage's mean Brier score (0 to 1) less that of the one before, with a 95% interval, paired by question."""
    by_stage = _labels_by_stage(result, arm)
    stage_of = {label: stage for stage, labels in by_stage.items() for label in labels}
    scores = result.question_scores[result.question_scores["arm"] == arm]
    scores = scores.assign(aggregator=scores["aggregator"].map(stage_of), brier=scores["brier"] / 2)
    by_question = scores.groupby(["replicate", *KEYS, "question", "group"], as_index=False)
    comparer = Comparer(by_question[["weight", "brier"]].mean(), result.methods)

    rows = []
    for earlier, later in pairwise(by_stage):
        gap = comparer.difference(Key(arm, later), Key(arm, earlier))
        rows.append((later, earlier, gap.value, gap.low, gap.high))
    return pd.DataFrame(rows, columns=["stage", "against", "difference", "difference_low", "difference_high"])


# MERGED Methods' scores, side by side.

GJP_STEPS = {
    "mean": "Simple mean",
    "gjp-decay": "Decay only",
    "gjp-weights": "Weights only",
    "gjp-extremize": "Extremizing only",
    "gjp": "Full algorithm",
}
RULES = ("brier", "log", "spherical", "absolute", "crps", "wis")


def score_of(result: Result, key: Key, rule: str = "brier") -> float:
    return _scores_by_key(result).at[key, rule]


@view
def _scores_by_key(result: Result) -> pd.DataFrame:
    return result.scores.set_index(["arm", "aggregator"])


@view
def ranking(result: Result) -> pd.DataFrame:
    """The scores, best first, with the individuals last."""
    return people_last(result.scores.sort_values("brier", kind="stable"))


def published_brier(result: Result, key: Key) -> float:
    """The Brier score that the scenario gives as published for this method, or NaN."""
    exact = result.published[result.published["bound"] == ""]
    return exact.set_index("figure")["published"].get(Figure(of=str(key), value=0).name, np.nan)


def _difference_columns(gap: Estimate) -> dict[str, float]:
    return {"difference": gap.value, "difference_low": gap.low, "difference_high": gap.high}


def institutions(result: Result) -> pd.DataFrame:
    """Each arm under its standard method, best first, against the baseline's arm. `people` is a mean."""
    keys = standard_methods(result)
    if len(keys) < 2:
        raise Unsupported("This needs two arms or more.")
    baseline = institutions_baseline(result)
    contest = Contest(result)
    people = result.activity.groupby("arm")["people"].mean().round()
    rows = []
    for key in contest.best_first(keys):
        row = {
            "arm": key.arm,
            "kind": arm_kind(result, key.arm),
            "people": people[people > 1].get(key.arm),
            "aggregator": key.aggregator,
            "brier": contest.brier(key),
        }
        if key != baseline:
            row |= _difference_columns(contest.as_scored.gap(key, baseline))
            row["p_corrected"] = contest.corrected_p(key, baseline)
        rows.append(row)
    return pd.DataFrame(rows)


def spreads(result: Result) -> dict[str, pd.DataFrame]:
    """A table for each procedure that was run: how far it moves each method's Brier score in the first replicate."""
    return {
        str(procedure): rows[["arm", "aggregator", "draws", "brier_sd", "brier_low", "brier_high"]]
        for procedure, rows in result.uncertainty.groupby("procedure")
    }


def described_methods(result: Result) -> pd.DataFrame:
    """What each built-in method among the scores does, with the `name` by which to ask for it."""
    rows = [(label, name, BUILT_IN[name].summary) for label, name in result.names.items() if name in BUILT_IN]
    return pd.DataFrame(rows, columns=["aggregator", "name", "description"])


@view
def gjp_steps(result: Result) -> pd.DataFrame:
    """Each part of gjp alone and all together, with the 95% margin of the difference from the baseline."""
    scored_days(result).require_daily()
    if result.baseline not in scored_keys(result):
        raise Unsupported(f"This needs a baseline that is an aggregator with a score, and {result.baseline} is not.")
    rows = []
    for arm in scored_polls(result):
        for name, step in GJP_STEPS.items():
            key = find(result, arm, name)
            if key:
                gap = result.comparer.difference(key, result.baseline)
                rows.append((arm, step, score_of(result, key), gap.margin, published_brier(result, key)))
    table = pd.DataFrame(rows, columns=["arm", "step", "brier", "margin", "published"])
    if table["step"].nunique() < 2:
        raise Unsupported(f"This needs a poll that was scored with two or more of {', '.join(GJP_STEPS)}.")
    return table


def _test(result: Result, key: Key, rule: str) -> dict[str, object]:
    row = key._asdict() | {"rule": rule, "score": score_of(result, key, rule)}
    if key == result.baseline:
        return row
    gap = result.comparer.difference(key, result.baseline, rule)
    paired = result.comparer.paired(key, result.baseline, rule)
    return row | _difference_columns(gap) | {"p": gap.p, "p_paired": paired.p}


def scoring_rules(result: Result) -> pd.DataFrame:
    """The baseline under each rule, and then each method against it, with the featured methods first.

    Holm's correction is over the methods within one rule, so that the Brier score's is that of the scores.
    """
    keys = [key for key in scored_keys(result) if key != result.baseline]
    if not keys or pd.isna(score_of(result, result.baseline)):
        raise Unsupported("This needs a score for the baseline, and a method besides.")
    keys.sort(key=lambda key: key not in featured(result))
    rules = [rule for rule in RULES if result.scores[rule].notna().any()]
    table = pd.DataFrame([_test(result, key, rule) for key in [result.baseline, *keys] for rule in rules])
    for name in ("p", "p_paired"):
        table[f"{name}_holm"] = table.groupby("rule")[name].transform(lambda values: holm(values.to_numpy()))
    return table


# MERGED Figures that compare methods' scores.

_STAGE_MEASURES = {"brier_half": HALF_BRIER, "accuracy": "Accuracy"}
_INDIVIDUAL_LINES: dict[str, dict[str, Any]] = {
    AVERAGE: {"linestyle": "--", "linewidth": 1},
    BEST: {"linestyle": ":", "linewidth": 3},
    BEST_ON_TRAINING: {"linestyle": "-", "linewidth": 0.7},
}


def plot_scores(result: Result, ax: Axes | None = None, *, measure: str = "difference") -> Axes:
    """Rank the methods by Brier score, best first. Single people are set apart below them, in grey.

    Parameters
    ----------
    result : Result
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    measure : {"difference", "brier"}
        The difference from the baseline with its 95% interval, or the score itself.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> ax = simulator.plots.plot_scores(simulator.run(scenario, aggregators=["mean", max]))
    >>> ax.figure.savefig("scores.png")
    """
    choose("measure", measure, ("difference", "brier"))
    table = ranking(result).dropna(subset="brier")
    if table.empty:
        raise Unsupported("No aggregator could be scored.")
    if table[measure].isna().all():
        raise Unsupported(f"The baseline {result.baseline} has no score. Use {option('measure', 'brier')}.")
    keys = list(map(Key, table["arm"], table["aggregator"]))
    labels = [key_title(result, key) for key in keys]
    colour = [GREY if key.aggregator in INDIVIDUALS else arm_colour(result, key.arm) for key in keys]

    ax = axes_for(ax, height=height_for(len(table)))
    dots(ax, labels, table[measure], colour)
    methods = sum(key.aggregator not in INDIVIDUALS for key in keys)
    if methods < len(keys):
        ax.axhline(methods - 0.5, color=GREY, linewidth=0.6, linestyle=":")
    if measure == "brier":
        ax.set_xlabel(f"{BRIER}\nlower is better")
    else:
        intervals(ax, table["difference_low"], table["difference_high"], colour)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_xlabel(f"Difference in Brier (0 to 2) from\n{short(key_title(result, result.baseline), 34)}")
    return ax


def plot_gjp_steps(result: Result, ax: Axes | None = None) -> Axes:
    """Show what each part of the Good Judgment Project's algorithm adds to a poll's simple mean.

    Bars are 95% intervals of the difference from the dashed baseline. Crosses are the scenario's published scores.

    Parameters
    ----------
    result : Result
        With times, and two or more of mean, gjp-decay, gjp-weights, gjp-extremize and gjp.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 4, "season_days": 10, "median_days": 6}, "arms": {"crowd": {"size": 9}}}
    >>> ax = simulator.plots.plot_gjp_steps(simulator.run(scenario, aggregators=["mean", "gjp"]))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['Simple mean', 'Full algorithm']
    """
    table = gjp_steps(result)
    steps = [step for step in GJP_STEPS.values() if step in set(table["step"])]
    arms = table["arm"].nunique()

    ax = axes_for(ax, width=7.5)
    for number, (arm, rows) in enumerate(table.groupby("arm", sort=False)):
        shift = 0.4 * (number - (arms - 1) / 2) / arms
        style = {"fmt": nth(MARKERS, number), "markersize": 6, "color": arm_colour(result, arm)}
        places = rows["step"].map(steps.index) + shift
        ax.errorbar(places, rows["brier"], rows["margin"], label=short(arm), **style)
        if rows["published"].notna().any():
            ax.plot(places + 0.06, rows["published"], "x", color=style["color"], label=f"{short(arm)}, published")
    baseline = result.baseline
    colour = arm_colour(result, baseline.arm)
    ax.axhline(score_of(result, baseline), color=colour, linestyle="--", label=key_label(result, baseline))
    published = published_brier(result, baseline)
    if np.isfinite(published):
        ax.axhline(published, color=colour, linestyle=":", label=f"{short(baseline.arm)}, published")
    ax.set_xticks(range(len(steps)), steps)
    ax.set(xlabel="How the poll is aggregated", ylabel=BRIER, xlim=(-0.5, len(steps) - 0.5))
    add_legend(ax, beside=True)
    return ax


def plot_stages(result: Result, ax: Axes | None = None, *, arm: str | None = None, measure: str = "brier_half") -> Axes:
    """Set simple means, weighted means, opinion dynamics and networks beside single forecasters.

    Bars are 95% intervals over questions or, from five on, over replicates.

    Parameters
    ----------
    result : Result
        With a poll that has a weighted-*, mhk-*, mlp or lstm aggregator.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    arm : str, optional
        By default, the first such poll.
    measure : {"brier_half", "accuracy"}
        The Brier score from 0 to 1, or the share of right calls.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> result = simulator.run(scenario, aggregators=["mean", "weighted-mean"])
    >>> simulator.plots.plot_stages(result, measure="accuracy").get_xlabel()
    'Accuracy'
    """
    choose("measure", measure, _STAGE_MEASURES)
    arm = choose("arm", arm, staged_arms(result))
    table = stage_scores(result, arm)
    colour = [arm_colour(result, arm)] * len(table)

    ax = axes_for(ax, width=7.5, height=height_for(len(table)))
    dots(ax, [method_title(result, label) for label in table["aggregator"]], table[measure], colour)
    intervals(ax, table[f"{measure}_low"], table[f"{measure}_high"], colour)
    first_rows = np.flatnonzero(table["stage"] != table["stage"].shift())
    for row in first_rows[1:]:
        ax.axhline(row - 0.5, color="#bbbbbb", linewidth=0.6)
    scores = result.scores[result.scores["arm"] == arm].set_index("aggregator")[measure]
    for label, style in _INDIVIDUAL_LINES.items():
        if label in scores:
            ax.axvline(scores[label], color=GREY, label=label_title(label), **style)
    ax.set_xlabel(_STAGE_MEASURES[measure])
    add_legend(ax, beside=True)
    return ax


# MERGED Sections that compare methods' scores.

_LEVELS = ["n_questions", "brier", "brier_half", "accuracy", "regret"]
_TESTS = ["difference", "difference_low", "difference_high", "p_holm"]
_RULES = {
    "brier": "Brier score (0 to 2): lower is better",
    "log": "Logarithmic score, which punishes confident misses most: higher is better",
    "spherical": "Spherical score: higher is better",
    "absolute": "Absolute error, which rewards boldness: lower is better",
    "crps": "Continuous ranked probability score: lower is better",
    "wis": "Weighted interval score: lower is better",
}


def institutions_section(result: Result) -> Section:
    table = institutions(result)
    baseline = the_arm(result, institutions_baseline(result).arm)
    text = (
        "An institution is a way to get forecasts out of people. In a poll each gives their own, in teams they also "
        "see their teammates', and in a market they trade. Each is judged here by one method, chosen without looking "
        f"at the scores. Differences are from {baseline}. Each interval is for its own comparison. Corrected p allows "
        "for all the pairs of institutions, and not for the methods below."
    )
    if len(result.silence_scores):
        text += (
            " Where an arm had no forecast, the test is made both without those days and with even odds on them. "
            "The larger p is given, or 1 if the two disagree on who is ahead."
        )
    return Section("Institutions", text, {"institutions": table})


def ranking_section(result: Result) -> Section:
    table = ranking(result)[["arm", "aggregator", *_LEVELS, *_TESTS]].dropna(axis=1, how="all")
    text = (
        "Each way of combining forecasts, best first. "
        f"Differences are from the baseline, which is {the_method(result, result.baseline)}. "
        + about_protocol(result.protocol)
    )
    if "difference_low" in table:
        text += (
            " Bars are 95% intervals, each for its own comparison. To pick among the methods, go by corrected p, "
            "which allows for all of them."
        )
        if len(standard_methods(result)) > 1:
            text += " It is for the days that were scored, and does not decide between institutions."
    if table["aggregator"].isin(INDIVIDUALS).any():
        text += " Single people are set apart at the bottom, for comparison. They are not in the contest."
    tables = {"ranking": table, "methods": described_methods(result)}
    section = Section("Methods", text, tables, parts={"ranking": people_apart(table)})

    # If the baseline failed there are no differences, and if everything failed there are no scores.
    measures = [measure for measure in ("brier", "difference") if measure in table]
    if measures:
        section.figures["ranking"], axes = panels(len(measures), height_for(table["brier"].count()), sharey=True)
        for measure, ax in zip(measures, axes, strict=True):
            plot_scores(result, ax, measure=measure)
    return section


def gjp_steps_section(result: Result) -> Section:
    table = gjp_steps(result)
    figure, (ax,) = panels(1)
    plot_gjp_steps(result, ax)
    share_legend(figure)
    text = (
        "The Good Judgment Project's algorithm has three parts: it keeps recent forecasts (decay), weighs people by "
        "their record, and pushes the result away from even odds (extremizing). "
        f"Drawn here: {in_words(map(str.lower, table['step'].unique()), len(GJP_STEPS))}. "
        "The dashed line is the baseline."
    )
    if table["published"].notna().any():
        text += " Crosses and the dotted line are the published scores."
    if table["margin"].notna().any():
        text += " Bars are 95% intervals of the difference from it, not corrected for the number of comparisons."
    return Section("From the simple mean to the full algorithm", text, {"ladder": table}, {"ladder": figure})


def published(result: Result) -> Section:
    table = result.published
    if table.empty:
        raise Unsupported("This needs a scenario with published figures.")
    text = (
        "What a real tournament showed, beside the same measure of this simulation. A figure with a tolerance is one "
        "that a model may be fitted to, so only those without one test it."
    )
    shown = for_reading(table)
    shown.insert(0, "Source", table["source"])
    return Section("Beside the published figures", text, {"published": shown}, parts={"published": shown["Source"]})


def spreads_section(result: Result) -> Section:
    tables = spreads(result)
    if not tables:
        raise Unsupported("This needs bootstrap or initialisations.")
    text = (
        "How far each method's Brier score (0 to 2) moves on the same questions: with its forecasters drawn anew, "
        "without refitting, or with a network trained again from other starting weights."
    )
    return Section("Other crowds and other starting weights", text, tables)


def scoring_rules_section(result: Result) -> Section:
    table = scoring_rules(result)
    text = (
        "Does the order hold under other ways to score a forecast? The first row of each table is the baseline. "
        "Corrected p allows for the number of methods within one rule, and not for trying several rules. "
        "The CSV file also has the uncorrected p, and that of the plain paired t-test."
    )
    if result.unit:
        text += " The Brier score covers every question. The last two rules cover only the numeric ones."
    return Section("Scoring rules", text, {"scoring_rules": table}, parts={"scoring_rules": table["rule"].map(_RULES)})
