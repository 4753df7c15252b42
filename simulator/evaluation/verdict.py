"""The finding, in plain sentences: which institution won, and then which method.

A difference is always one score less another's, and less the baseline's wherever that is one of the two. So it has
the same sign here as in the tables.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import isnan

from simulator.errors import counted
from simulator.evaluation.baseline import Key
from simulator.evaluation.contrasts import Contest
from simulator.evaluation.differences import QUESTIONS_FOR_A_CLAIM, SIGNIFICANCE, Estimate
from simulator.evaluation.plausible import across_worlds
from simulator.evaluation.scores import KEYS, Evaluation
from simulator.evaluation.standard import institutions_baseline, standard_methods
from simulator.evaluation.titles import arm_kind, capitalised, the_arm, the_label, the_method
from simulator.formatting import corrected_p_in_words, in_words, with_interval_in_words

MOST_RIVALS_NAMED = 3
_TREATMENTS = {
    "skip": "counting only where every arm had a forecast",
    "even-odds": "scoring an arm at even odds where it had no forecast",
}

Naming = Callable[[Key], str]


def _in_words(gap: Estimate) -> str:
    return with_interval_in_words(gap.value, gap.low, gap.high)


def _on_silence(contest: Contest, key: Key, reference: Key, treatment: str) -> str:
    """What becomes of a difference under a treatment of silence that it does not survive."""
    contrasts = contest.by_silence[treatment]
    gap = contrasts.gap(key, reference)
    if contrasts.has_few_questions or isnan(gap.margin):
        return f"But {_TREATMENTS[treatment]}, there are too few questions to tell."
    p = corrected_p_in_words(contrasts.corrected_p(key, reference))
    stand_in = " (on a number without bounds, at twice the worst arm's error)"
    how = _TREATMENTS[treatment] + (stand_in if treatment == "even-odds" and contest.result.unit else "")
    return f"But {how}, the difference is {_in_words(gap)}, with {p}."


def _how_sure(contest: Contest, key: Key, reference: Key, gap: Estimate) -> str:
    as_scored = contest.as_scored
    if isnan(gap.margin):
        return "There are too few questions to tell that from luck."
    if as_scored.has_few_questions:
        return f"Under {QUESTIONS_FOR_A_CLAIM} independent questions are too few to rule out luck."
    p = corrected_p_in_words(contest.corrected_p(key, reference))
    if gap.p >= SIGNIFICANCE:
        return f"That could be luck ({p})."
    better, worse = (key, reference) if gap.value < 0 else (reference, key)
    if not as_scored.beats(better, worse):
        return f"As one of {as_scored.comparisons(key, reference)} comparisons, that could be luck ({p})."
    if contest.is_unchecked(key, reference):
        return "That is more than luck explains, but it may come from days on which an arm had no forecast."
    treatment = contest.failing_treatment(better, worse)
    if treatment:
        return _on_silence(contest, key, reference, treatment)
    return f"That is more than luck explains ({p})."


def _describe(contest: Contest, key: Key, reference: Key, name: Naming) -> str:
    if key == contest.result.baseline:
        key, reference = reference, key
    gap = contest.as_scored.gap(key, reference)
    if isnan(gap.value):
        return f"{capitalised(name(key))} was never scored beside {name(reference)}."
    if gap.value == 0:
        return f"{capitalised(name(key))} had the same error as {name(reference)}."
    amount = "more" if gap.value > 0 else "less"
    if contest.brier(reference) > 0:
        share = abs(gap.value) / contest.brier(reference)
        amount = f"{share:,.0%} {amount}" if share >= 0.01 else f"slightly {amount}"
    sentence = f"{capitalised(name(key))} had {amount} error than {name(reference)}"
    return f"{sentence}: a difference of {_in_words(gap)}. {_how_sure(contest, key, reference, gap)}"


def _objection(contest: Contest, best: Key, rival: Key) -> str:
    """Why a lead is no win. Empty if it is one."""
    if not contest.as_scored.beats(best, rival):
        return "could be luck"
    if contest.is_unchecked(best, rival):
        return "cannot be checked against silent days until this folder is compared again"
    if contest.failing_treatment(best, rival):
        return "depends on how silence is scored"
    return ""


def _winner(contest: Contest, ranked: list[Key], kind: str, name: Naming) -> str:
    """Whether the first of these institutions or methods beat all the rest."""
    best, *rivals = ranked
    leader = capitalised(name(best))
    objections = {rival: _objection(contest, best, rival) for rival in rivals}
    unbeaten = [rival for rival in rivals if objections[rival]]
    if not unbeaten:
        return f"{leader} won, with clearly less error than any other {kind}."
    if all(contest.as_scored.gap(best, rival).value == 0 for rival in unbeaten):
        return f"No {kind} won. {leader} tied with {in_words(map(name, unbeaten), MOST_RIVALS_NAMED)}."

    names_by_objection = defaultdict(list)
    for rival in unbeaten:
        names_by_objection[objections[rival]].append(name(rival))
    leads = [
        f"the lead over {in_words(names, MOST_RIVALS_NAMED)} {objection}"
        for objection, names in names_by_objection.items()
    ]
    return f"No {kind} clearly won. {leader} had the least error, but {', and '.join(leads)}."


def _level(result: Evaluation, best: Key, name: Naming) -> str:
    row = result.scores.set_index(KEYS).loc[best]
    questions = counted(int(row["n_questions"]), "question")
    if result.replicates > 1:
        questions += f" in each of {result.replicates:,} replicates (repeats of the tournament)"
    worst = "certain and wrong, though a far miss on a number scores more" if result.unit else "certain and wrong"
    level = f"{row['brier']:.3f} for {name(best)}, over {questions}"
    return f"Error is the Brier score, from 0 (perfect) to 2 ({worst}): {level}."


def _on_institutions(result: Evaluation, contest: Contest, ranked: list[Key]) -> list[str]:
    def name(key: Key) -> str:
        return the_arm(result, key.arm)

    best, *rivals = ranked
    is_baseline = best == institutions_baseline(result)
    pairs = [(rival, best) if is_baseline else (best, rival) for rival in rivals[:MOST_RIVALS_NAMED]]
    differences = [_describe(contest, key, reference, name) for key, reference in pairs]

    arms_by_method: dict[str, list[str]] = {}
    for key in ranked:
        arms_by_method.setdefault(key.aggregator, []).append(name(key))
    uses = [f"{the_label(label)} for {in_words(arms, MOST_RIVALS_NAMED)}" for label, arms in arms_by_method.items()]
    rule = (
        "Each institution (a poll, teams or a market) is judged by one method of combining its forecasts, "
        f"chosen without looking at the scores: {'; '.join(uses)}."
    )
    if any(arm_kind(result, key.arm) in ("poll", "teams") for key in ranked):
        rule += " For another, set evaluation.judge."
    winner = _winner(contest, ranked, "institution", name)
    return [winner, " ".join([_level(result, best, name), *differences]), *across_worlds(result, ranked, name), rule]


def verdict(result: Evaluation) -> list[str]:
    """Which institution and which method won, by how much, and how sure that is."""
    scores = result.aggregator_scores
    if scores.empty:
        return ["No aggregator could be scored."]
    contest = Contest(result)
    name = partial(the_method, result)
    methods = contest.best_first(list(map(Key, scores["arm"], scores["aggregator"])))
    arms = contest.best_first(standard_methods(result))
    best, *others = methods

    if not others:
        winner = f"One method was scored: {name(best)}."
    else:
        winner = _winner(contest, methods, "method of combining forecasts", name)
    has_baseline = best != result.baseline and not isnan(contest.brier(result.baseline))
    reference = result.baseline if has_baseline else next(iter(others), None)
    is_told_already = len(arms) > 1 and best == arms[0] and reference in arms[: MOST_RIVALS_NAMED + 1]
    difference = [_describe(contest, best, reference, name)] if reference and not is_told_already else []

    if len(arms) == 1:
        return [winner, " ".join([_level(result, best, name), *difference]), *across_worlds(result, methods, name)]
    if len(arms) == len(methods):
        return _on_institutions(result, contest, arms)
    return [*_on_institutions(result, contest, arms), " ".join([winner, *difference])]
