"""What a reader must know to trust a table of scores."""

from collections import defaultdict
from math import isnan

from simulator._utils.errors import listing
from simulator._utils.formatting import in_words
from simulator.aggregators.registry import BUILT_IN
from simulator.evaluation.baseline import Key
from simulator.evaluation.methods import BEST
from simulator.evaluation.scores import ABOUT_RANGES, KEYS, SHARE_OF_RANGE, UNSTATED, Evaluation
from simulator.evaluation.statistics import ENOUGH_QUESTIONS, ENOUGH_REPLICATES
from simulator.evaluation.titles import capitalised, method_title, the_method

ABOUT_THE_BEST_PERSON = "The best person is picked in hindsight, and counts as average on days without their forecast."
SIMULATED = "These people are simulated, so the results follow from a model's assumptions."


def _on_intervals(result: Evaluation, markets: set[str]) -> list[str]:
    arms = result.methods["arm"][result.methods["reads"] != "aggregates"].unique()
    if result.replicates >= ENOUGH_REPLICATES:
        return [f"Intervals are over {result.replicates} replicates, each with new questions and people."]
    if result.scores["difference_low"].isna().all():
        return [f"An interval or a test needs {ENOUGH_QUESTIONS} independent questions."]
    if len(arms) <= 1:
        return ["Intervals allow for the luck of the questions, and hold for this crowd only."]

    notes = ["Intervals allow for the luck of the questions and, between arms, of who took part."]
    resampled = set(result.methods["arm"][result.methods["variance"].notna()])
    if markets & resampled:
        notes.append("The luck of who traded in a market is estimated roughly, from the traders' orders.")
    left_out = [arm for arm in arms if arm not in resampled]
    if left_out:
        notes.append(f"For {listing(left_out)}, the luck of who took part cannot be measured, and is left out.")
    return notes


def _on_markets(result: Evaluation, markets: set[str]) -> list[str]:
    notes = []
    if (result.methods["arm"].isin(markets) & (result.methods["reads"] == "forecasts")).any():
        notes.append("On a market arm, poll methods treat each trader's latest order as a forecast.")
    for row in result.scores.dropna(subset="days_without_trade").drop_duplicates("arm").itertuples():
        people = 0 if isnan(row.forecasters_per_question) else row.forecasters_per_question
        notes.append(
            f"In {row.arm}, {people:.1f} people placed orders on the average question, which went "
            f"{row.days_without_trade:.0%} of its days without a trade."
        )
    return notes


def _on_fits(result: Evaluation) -> list[str]:
    arms_by_remark = defaultdict(list)
    for arm, unfitted in result.scores[result.scores["unfitted"] > 0].groupby("arm", sort=False):
        share = unfitted["unfitted"].max()
        titles = listing((method_title(result, label) for label in unfitted["aggregator"]), 30)
        remark = f"used their defaults for up to {share:.0%} of their forecasts: {titles}"
        arms_by_remark[remark].append(arm)
    notes = [
        f"With too little to learn from in {in_words(arms, 12)}, these methods {remark}."
        for remark, arms in arms_by_remark.items()
    ]
    sided = [label for label, name in result.names.items() if name in BUILT_IN and BUILT_IN[name].sided]
    if sided:
        titles = listing(method_title(result, label) for label in sided)
        notes.append(f"These depend on which side is called yes: {titles}.")
    for (arm, label), fit in result.parameters.groupby(KEYS):
        if result.names[label] == "auto":
            parameters = dict(zip(fit["parameter"], fit["value"], strict=True))
            notes += _on_auto(the_method(result, Key(arm, label)), parameters)
    return notes


def _on_auto(method: str, parameters: dict[str, float]) -> list[str]:
    from simulator.aggregators.auto import reliance  # It loads SciPy's optimisers.

    pools = reliance(parameters)
    return [f"{capitalised(method)} blends several fits, and last relied on {pools}."] if pools else []


def _on_numbers(result: Evaluation) -> list[str]:
    if result.unit is None:
        return []
    notes = [ABOUT_RANGES]
    if result.unit == SHARE_OF_RANGE:
        notes.append("The questions' units differ, so CRPS and WIS are shares of each question's range.")
    elif result.unit == UNSTATED:
        notes.append("CRPS and WIS are in the questions' own units, taken to be the same. If not, add a 'unit' column.")
    else:
        notes.append(f"The unit of CRPS and WIS: {result.unit}.")
    if result.scores["choice_brier"].notna().any():
        notes.append("The Brier score covers all questions. Accuracy covers those with options alone.")
    return notes


def _on_published(result: Evaluation) -> list[str]:
    measured = result.figures.groupby("figure", sort=False)["simulated"].count()
    missing = measured.index[measured == 0]
    if not len(missing):
        return []
    return [f"This run lacks the arm, the method or the questions for these published figures: {listing(missing, 3)}."]


def _on_missing_arms(result: Evaluation) -> list[str]:
    present = result.methods.groupby("arm", sort=False)["replicate"].nunique()
    return [
        f"{arm} had too few forecasts to be scored in {result.replicates - count} of {result.replicates} replicates. "
        "Its scores and differences rest on the others."
        for arm, count in present[present < result.replicates].items()
    ]


def failures(result: Evaluation) -> list[str]:
    failed = result.scores[result.scores["error"] != ""]
    return [f"FAILED {Key(row.arm, row.aggregator)}: {row.error}" for row in failed.itertuples()]


def caveats(result: Evaluation) -> list[str]:
    markets = set(result.methods["arm"][result.methods["reads"] == "prices"])
    notes = [*result.notes, *_on_intervals(result, markets), *_on_markets(result, markets), *_on_fits(result)]
    notes += _on_numbers(result)
    notes += _on_missing_arms(result)
    notes += _on_published(result)
    published = result.methods["arm"][result.methods["reads"] == "aggregates"].unique()
    if len(published):
        notes.append(f"The platform's own aggregates are scored as it published them: {listing(published)}.")
    if BEST in result.names:
        notes.append(ABOUT_THE_BEST_PERSON)
    return notes + failures(result)
