"""Sections that compare methods' scores."""

from simulator import plots
from simulator.diagnostics import comparison
from simulator.diagnostics.views import Unsupported
from simulator.evaluation.methods import INDIVIDUALS
from simulator.evaluation.published import for_reading
from simulator.evaluation.result import Result
from simulator.evaluation.standard import institutions_baseline, standard_methods
from simulator.evaluation.titles import about_protocol, the_arm, the_method
from simulator.formatting import in_words
from simulator.plots.drawing import height_for
from simulator.report.figures import panels, share_legend
from simulator.report.section import Section, people_apart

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


def institutions(result: Result) -> Section:
    table = comparison.institutions(result)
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


def ranking(result: Result) -> Section:
    table = comparison.ranking(result)[["arm", "aggregator", *_LEVELS, *_TESTS]].dropna(axis=1, how="all")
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
    tables = {"ranking": table, "methods": comparison.described_methods(result)}
    section = Section("Methods", text, tables, parts={"ranking": people_apart(table)})

    # If the baseline failed there are no differences, and if everything failed there are no scores.
    measures = [measure for measure in ("brier", "difference") if measure in table]
    if measures:
        section.figures["ranking"], axes = panels(len(measures), height_for(table["brier"].count()), sharey=True)
        for measure, ax in zip(measures, axes, strict=True):
            plots.plot_scores(result, ax, measure=measure)
    return section


def gjp_steps(result: Result) -> Section:
    table = comparison.gjp_steps(result)
    figure, (ax,) = panels(1)
    plots.plot_gjp_steps(result, ax)
    share_legend(figure)
    text = (
        "The Good Judgment Project's algorithm has three parts: it keeps recent forecasts (decay), weighs people by "
        "their record, and pushes the result away from even odds (extremizing). "
        f"Drawn here: {in_words(map(str.lower, table['step'].unique()), len(comparison.GJP_STEPS))}. "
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


def spreads(result: Result) -> Section:
    tables = comparison.spreads(result)
    if not tables:
        raise Unsupported("This needs bootstrap or initialisations.")
    text = (
        "How far each method's Brier score (0 to 2) moves on the same questions: with its forecasters drawn anew, "
        "without refitting, or with a network trained again from other starting weights."
    )
    return Section("Other crowds and other starting weights", text, tables)


def scoring_rules(result: Result) -> Section:
    table = comparison.scoring_rules(result)
    text = (
        "Does the order hold under other ways to score a forecast? The first row of each table is the baseline. "
        "Corrected p allows for the number of methods within one rule, and not for trying several rules. "
        "The CSV file also has the uncorrected p, and that of the plain paired t-test."
    )
    if result.unit:
        text += " The Brier score covers every question. The last two rules cover only the numeric ones."
    return Section("Scoring rules", text, {"scoring_rules": table}, parts={"scoring_rules": table["rule"].map(_RULES)})
