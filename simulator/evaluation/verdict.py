"""The finding in plain sentences (which institution won, and then which method), and what it calls each."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import combinations
from math import comb, isnan
from typing import get_args

import numpy as np
import pandas as pd

from simulator._utils.errors import counted
from simulator._utils.formatting import corrected_p_in_words, in_words, with_interval_in_words
from simulator.evaluation.methods import AVERAGE, BEST, BEST_ON_TRAINING, PUBLISHED, Key
from simulator.evaluation.scores import KEYS, Evaluation
from simulator.evaluation.settings import Silence
from simulator.evaluation.statistics import (
    QUESTIONS_FOR_A_CLAIM,
    SIGNIFICANCE,
    Comparer,
    Estimate,
    holm,
    keys_of,
    rank_correlations,
)

_MEANS = {"mean": "mean", "geometric": "geometric mean", "harmonic": "harmonic mean", "logodds": "log-odds mean"}
_PROTOCOLS = {
    "walk-forward": "questions that had already resolved",
    "prior-season": "earlier seasons",
    "holdout": "questions that were set aside for that",
    "kfold": "other questions than those that they are scored on",
}
METHODS = {
    **_MEANS,
    **{f"weighted-{variant}": f"weighted {title}" for variant, title in _MEANS.items()},
    **{f"mhk-{variant}": f"opinion dynamics ({variant})" for variant in _MEANS},
    "mean": "simple mean",
    "median": "median",
    "team-median": "mean of team medians",
    "trimmed": "trimmed mean",
    "hd-trimmed": "densest-window mean",
    "recency-median": "recency-weighted median",
    "neyman": "Neyman pool",
    "gjp-decay": "Good Judgment decay",
    "gjp-weights": "Good Judgment weights",
    "gjp-extremize": "Good Judgment extremizing",
    "gjp": "Good Judgment algorithm",
    "extremized-logodds": "extremized log-odds mean",
    "platt": "Platt-scaled pool",
    "beta-pool": "beta pool",
    "contribution": "contribution-weighted mean",
    "select-crowd": "select crowd",
    "ridge": "ridge regression",
    "irt": "item-response pool",
    "revealed": "revealed aggregator",
    "pivot": "pivoted mean",
    "meta-weighted": "meta-weighted mean",
    "knowledge-weighted": "knowledge-weighted mean",
    "hk": "classic opinion dynamics",
    "mlp": "neural network",
    "lstm": "recurrent network",
    "pretrained": "pretrained network",
    "auto": "automatic pool",
    "quantile-mean": "quantile mean",
    "quantile-median": "quantile median",
    "widened": "widened quantile mean",
    "cooke": "Cooke model",
    "last-price": "last price",
    "smoothed-price": "smoothed price",
    "extremized-price": "extremized price",
    PUBLISHED.label: "published forecast",
    AVERAGE: "average person",
    BEST: "best person, in hindsight",
    BEST_ON_TRAINING: "best person on past questions",
}

# The median question needs this many scored days to have a beginning, a middle and an end.
DAYS_FOR_A_LIFE = 3

FEWEST_WORLDS = 10

MOST_RIVALS_NAMED = 3
_TREATMENTS = {
    "skip": "counting only where every arm had a forecast",
    "even-odds": "scoring an arm at even odds where it had no forecast",
}

Naming = Callable[[Key], str]


def label_title(label: str) -> str:
    """Return a built-in method's name for a reader. Any other label stays as it is, as all do in tables and files."""
    return METHODS.get(label, label)


def method_title(result: Evaluation, label: str) -> str:
    """Return `label_title`, unless the user gave a built-in method's label to another."""
    return label_title(label) if result.names.get(label, label) == label else label


def key_title(result: Evaluation, key: Key) -> str:
    """Return a method's name for a reader, after its arm if there are several."""
    title = method_title(result, key.aggregator)
    return f"{key.arm}: {title}" if result.methods["arm"].nunique() > 1 else title


def arm_kind(result: Evaluation, arm: str) -> str:
    """Return whether an arm is a market, a platform, teams or a poll."""
    reads = set(result.methods["reads"][result.methods["arm"] == arm])
    if "prices" in reads:
        return "market"
    if "aggregates" in reads:
        return "platform"
    return "teams" if (result.teams["arm"] == arm).any() else "poll"


def the_arm(result: Evaluation, arm: str) -> str:
    """Name an arm within a sentence: the market, or the poll "trained"."""
    kind = arm_kind(result, arm)
    return f"the {kind}" if arm in (kind, kind.removesuffix("s")) else f'the {kind} "{arm}"'


def the_label(label: str) -> str:
    """Name a method within a sentence: the median, or "mine"."""
    return f"the {METHODS[label]}" if label in METHODS else f'"{label}"'


def the_method(result: Evaluation, key: Key) -> str:
    """Name a method within a sentence, with its arm if there are several."""
    label = key.aggregator
    method = the_label(label) if result.names.get(label) == label else f'"{label}"'
    return f"{method} ({key.arm})" if result.methods["arm"].nunique() > 1 else method


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def about_protocol(protocol: str) -> str:
    """Return the sentence that says what a protocol lets methods learn from."""
    return f"Methods that learn do so only from {_PROTOCOLS[protocol]} ({protocol})."


def standard_label(names: Mapping[str, str], daily: bool) -> str:
    """Return the usual one of the labels that ran on an arm, or else the first. `names` has each one's aggregator."""
    pools = ("gjp", "auto", "mean") if daily else ("auto", "gjp", "mean")
    usual = [name for name in ("last-price", *pools) if names.get(name) == name]
    return [*usual, *names][0]


def standard_methods(result: Evaluation) -> list[Key]:
    """Return the one method that stands for each arm: a market's last price, and a poll's judge.

    It does not depend on the scores, since a best method would flatter the arms on which many were tried. A lone poll
    is in no contest, so it has the usual method. So has one on which the judge did not run.
    """
    daily = bool(result.question_scores["days"].median() >= DAYS_FOR_A_LIFE)
    by_arm = result.aggregator_scores.groupby("arm", sort=False)["aggregator"]
    keys = []
    for arm, labels in by_arm:
        names = {label: result.names[label] for label in labels}
        is_judged = len(by_arm) > 1 and result.judge in names and "last-price" not in names
        keys.append(Key(str(arm), result.judge if is_judged else standard_label(names, daily)))
    return keys


def contenders(result: Evaluation) -> list[Key]:
    """Return the methods that may be named best.

    Poll methods run on traders' orders are left out, unless they are the baseline or there is no poll to run them on.
    """
    methods = result.methods
    scored = keys_of(result.aggregator_scores)
    markets = methods["arm"][methods["reads"] == "prices"]
    pools = methods[methods["reads"] == "forecasts"]
    on_orders = pools["arm"].isin(markets)
    if on_orders.all():
        return scored
    left_out = set(keys_of(pools[on_orders])) - {result.baseline}
    return [key for key in scored if key not in left_out]


def institutions_baseline(result: Evaluation) -> Key:
    """Return what the other arms are set against: the standard method of the baseline's arm."""
    own = [key for key in standard_methods(result) if key.arm == result.baseline.arm]
    return own[0] if own else result.baseline


class Contrasts:
    """The tests between a result's methods, on one table of scores by question.

    The pairs of institutions are a family of their own, so that listing more methods changes nothing about them.
    """

    def __init__(self, result: Evaluation, question_scores: pd.DataFrame) -> None:
        self._methods = keys_of(result.aggregator_scores)
        self._institutions = standard_methods(result)
        self._baseline = result.baseline
        self._comparer = Comparer(question_scores, result.methods)
        self.has_few_questions = question_scores.groupby(["replicate", "group"]).ngroups < QUESTIONS_FOR_A_CLAIM

    def gap(self, key: Key, reference: Key) -> Estimate:
        return self._comparer.difference(key, reference)

    def _holm(self, pairs: list[tuple[Key, Key]]) -> dict[frozenset[Key], float]:
        corrected = holm(np.array([self.gap(*pair).p for pair in pairs]))
        return dict(zip(map(frozenset, pairs), corrected, strict=True))

    @cached_property
    def _between_institutions(self) -> dict[frozenset[Key], float]:
        return self._holm(list(combinations(self._institutions, 2)))

    @cached_property
    def _against_the_baseline(self) -> dict[frozenset[Key], float]:
        return self._holm([(key, self._baseline) for key in self._methods if key != self._baseline])

    def _are_institutions(self, key: Key, other: Key) -> bool:
        return key in self._institutions and other in self._institutions

    def comparisons(self, key: Key, other: Key) -> int:
        """Count the comparisons in the family that this pair is in."""
        if self._are_institutions(key, other):
            return comb(len(self._institutions), 2)
        return max(1, len(self._methods) - 1)

    def corrected_p(self, key: Key, other: Key) -> float:
        """Return a pair's p-value: Holm's between institutions and against the baseline, else Bonferroni's."""
        pair = frozenset((key, other))
        if self._are_institutions(key, other):
            return self._between_institutions[pair]
        if self._baseline in pair:
            return self._against_the_baseline[pair]
        return min(self.gap(key, other).p * self.comparisons(key, other), 1.0)

    def beats(self, key: Key, rival: Key) -> bool:
        """Whether it has less error, by more than luck explains."""
        if self.has_few_questions:
            return False
        return self.gap(key, rival).value < 0 and self.corrected_p(key, rival) < SIGNIFICANCE


class Contest:
    """The tests that a lead must pass to be claimed: its contrasts `as_scored`, and under each treatment of silence."""

    def __init__(self, result: Evaluation) -> None:
        self.result = result
        self.as_scored = Contrasts(result, result.question_scores)

    def brier(self, key: Key) -> float:
        return self.result.scores_by_key.at[key, "brier"]

    def best_first(self, keys: list[Key]) -> list[Key]:
        return sorted(keys, key=lambda key: round(self.brier(key), 12))

    @cached_property
    def by_silence(self) -> dict[str, Contrasts]:
        """The contrasts under each treatment of silence; none if the result has no `silence_scores`."""
        table = self.result.silence_scores
        treatments = get_args(Silence) if len(table) else ()
        return {name: Contrasts(self.result, table[table["silence"] == name]) for name in treatments}

    def is_unchecked(self, key: Key, other: Key) -> bool:
        """Return whether silence could explain their difference, and the result has no scores by which to tell."""
        return key.arm != other.arm and not self.by_silence

    def failing_treatment(self, key: Key, rival: Key) -> str | None:
        """Return a treatment of silence under which it does not beat the rival. Within an arm there is none."""
        if key.arm == rival.arm:
            return None
        return next((name for name, contrasts in self.by_silence.items() if not contrasts.beats(key, rival)), None)

    def corrected_p(self, key: Key, other: Key) -> float:
        """Return a pair's largest corrected p under any treatment of silence, or 1 if those disagree on the lead."""
        if key.arm == other.arm:
            return self.as_scored.corrected_p(key, other)
        every = [self.as_scored, *self.by_silence.values()]
        gaps = [contrasts.gap(key, other).value for contrasts in every]
        largest = float(np.max([contrasts.corrected_p(key, other) for contrasts in every]))
        return 1.0 if min(gaps) < 0 < max(gaps) and np.isfinite(largest) else largest


def _briers(result: Evaluation, rivals: list[Key]) -> pd.DataFrame:
    """A column for each rival, and a row for each replicate in which all were scored."""
    scores = result.question_scores.assign(weighted=lambda rows: rows["weight"] * rows["brier"])
    sums = scores.groupby([*KEYS, "replicate"])[["weighted", "weight"]].sum()
    briers = sums["weighted"] / sums["weight"]
    return pd.DataFrame({number: briers[key] for number, key in enumerate(rivals)}).dropna()


def _shares_won(briers: pd.DataFrame) -> pd.Series:
    """Rivals that tie share the win."""
    wins = briers.eq(briers.min(axis=1), axis=0)
    return wins.div(wins.sum(axis=1), axis=0).mean()


def _decider(result: Evaluation, lead: pd.Series, the_lead: str) -> str:
    parameters = result.worlds.pivot(index="replicate", columns="key", values="value").loc[lead.index]
    parameters = parameters.loc[:, parameters.nunique() > 1]
    if parameters.empty or lead.nunique() == 1:
        return ""
    key, correlation, p = next(rank_correlations(parameters, lead).itertuples())
    trend = f"{the_lead} {'grows' if correlation > 0 else 'shrinks'} as it rises"
    strength = f"rank correlation {correlation:.2f}, {corrected_p_in_words(p)}"
    if p < SIGNIFICANCE:
        return f"The parameter that decides most is {key}: {trend} ({strength})."
    return f"No parameter clearly decides it. The likeliest is {key}: {trend}, which could be luck ({strength})."


def across_worlds(result: Evaluation, ranked: list[Key], name: Naming) -> list[str]:
    """Say how often each rival won across plausible worlds, and on which parameter that depends.

    The rivals come best first. There is nothing to say unless each replicate drew a world.
    """
    if result.worlds.empty or len(ranked) < 2:
        return []
    briers = _briers(result, ranked)
    if len(briers) < FEWEST_WORLDS:
        return [f"To say who wins across plausible worlds, set replicates to {FEWEST_WORLDS} or more."]
    shares = _shares_won(briers)
    most_first = shares.sort_values(ascending=False, kind="stable")
    wins = in_words((f"{name(ranked[place])} in {most_first[place]:.0%}" for place in most_first.index), len(ranked))
    # The closest rival on average need not be the one that most often takes the win.
    rival = shares.iloc[1:].idxmax()
    the_lead = f"the lead of {name(ranked[0])} over {name(ranked[rival])}"
    sentences = [
        f"Across {len(briers)} plausible worlds, the least error went to {wins}.",
        "Each world had one tournament, so those shares include its luck.",
        _decider(result, briers[rival] - briers[0], the_lead),
    ]
    return [" ".join(filter(None, sentences))]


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


def _difference(contest: Contest, key: Key, reference: Key, gap: Estimate) -> str:
    """A difference with its interval, and whether it is clear. If only its interval says so, the reason follows."""
    as_scored = contest.as_scored
    difference = f"difference of {_in_words(gap)}"
    if isnan(gap.margin):
        return f"a {difference}. There are too few questions to tell that from luck."
    if as_scored.has_few_questions:
        return f"a {difference}. Under {QUESTIONS_FOR_A_CLAIM} independent questions are too few to rule out luck."
    p = corrected_p_in_words(contest.corrected_p(key, reference))
    if gap.p >= SIGNIFICANCE:
        return f"a {difference}, with {p}."
    better, worse = (key, reference) if gap.value < 0 else (reference, key)
    if not as_scored.beats(better, worse):
        return f"a {difference}, but with {p} as one of {as_scored.comparisons(key, reference)} comparisons."
    if contest.is_unchecked(key, reference):
        return f"a {difference}, which may come from days on which an arm had no forecast."
    treatment = contest.failing_treatment(better, worse)
    if treatment:
        return f"a {difference}. {_on_silence(contest, key, reference, treatment)}"
    return f"a clear {difference}, with {p}."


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
    return f"{sentence}: {_difference(contest, key, reference, gap)}"


def _objection(contest: Contest, best: Key, rival: Key) -> str:
    """Why a lead is no win. Empty if it is one."""
    if not contest.as_scored.beats(best, rival):
        return "could be luck"
    if contest.is_unchecked(best, rival):
        return "cannot be checked against silent days, of which this result has no record"
    if contest.failing_treatment(best, rival):
        return "depends on how silence is scored"
    return ""


def _winner(contest: Contest, ranked: list[Key], kind: str, name: Naming) -> str:
    """Whether the first of these institutions or methods beat all the rest."""
    best, *rivals = ranked
    objections = {rival: _objection(contest, best, rival) for rival in rivals}
    unbeaten = [rival for rival in rivals if objections[rival]]
    if not unbeaten:
        return f"{capitalised(name(best))} won, with clearly less error than any other {kind}."
    tied = [rival for rival in unbeaten if contest.as_scored.gap(best, rival).value == 0]
    if tied:
        return f"No {kind} won: {name(best)} tied with {in_words(map(name, tied), MOST_RIVALS_NAMED)}."

    names_by_objection = defaultdict(list)
    for rival in unbeaten:
        names_by_objection[objections[rival]].append(name(rival))
    leads = [
        f"the lead over {in_words(names, MOST_RIVALS_NAMED)} {objection}"
        for objection, names in names_by_objection.items()
    ]
    return f"No {kind} clearly won: {name(best)} had the least error, but {', and '.join(leads)}."


def _level(result: Evaluation, best: Key, name: Naming) -> str:
    row = result.scores_by_key.loc[best]
    questions = counted(int(row["n_questions"]), "question")
    if result.replicates > 1:
        questions += f" in each of {result.replicates:,} replicates (repeats of the tournament)"
    worst = "certain and wrong, though a far miss on a number scores more" if result.unit else "certain and wrong"
    level = f"{row['brier']:.3f} for {name(best)}, over {questions}"
    return f"Error is the Brier score, from 0 (perfect) to 2 ({worst}): {level}."


def _on_judges(result: Evaluation, ranked: list[Key]) -> str:
    """Which method stands for which arms. Arms of one kind go by that kind, if they all have the same."""
    by_kind = defaultdict(list)
    for key in ranked:
        by_kind[arm_kind(result, key.arm)].append(key)
    arms_by_method = defaultdict(list)
    for kind, keys in by_kind.items():
        if len(keys) > 1 and len({key.aggregator for key in keys}) == 1:
            arms_by_method[keys[0].aggregator].append(f"the {kind.removesuffix('s')}s")
        else:
            for key in keys:
                arms_by_method[key.aggregator].append(the_arm(result, key.arm))
    uses = [f"{the_label(label)} for {in_words(arms, MOST_RIVALS_NAMED)}" for label, arms in arms_by_method.items()]
    return f"Each is judged by one method: {'; '.join(uses)}."


def _on_institutions(contest: Contest, ranked: list[Key]) -> list[str]:
    result = contest.result

    def name(key: Key) -> str:
        return the_arm(result, key.arm)

    best, *rivals = ranked
    is_baseline = best == institutions_baseline(result)
    pairs = [(rival, best) if is_baseline else (best, rival) for rival in rivals[:MOST_RIVALS_NAMED]]
    closest, *further = [_describe(contest, key, reference, name) for key, reference in pairs]
    answer = [_winner(contest, ranked, "institution", name), closest, _on_judges(result, ranked)]
    return [" ".join(answer), *across_worlds(result, ranked, name), " ".join([_level(result, best, name), *further])]


def verdict(result: Evaluation) -> list[str]:
    """Say which institution and which method won, by how much, and how sure that is.

    The first paragraph is the answer. Any on plausible worlds comes next, and the rest is detail.

    A difference is always one score less another's, and less the baseline's wherever that is one of the two. So it has
    the same sign here as in the tables.
    """
    if result.aggregator_scores.empty:
        return ["No aggregator could be scored."]
    contest = Contest(result)
    name = partial(the_method, result)
    methods = contest.best_first(contenders(result))
    arms = contest.best_first(standard_methods(result))
    best, *others = methods

    winner = _winner(contest, methods, "method", name) if others else f"One method was scored: {name(best)}."
    has_baseline = best != result.baseline and not isnan(contest.brier(result.baseline))
    reference = result.baseline if has_baseline else next(iter(others), None)
    is_told_already = len(arms) > 1 and best == arms[0] and reference in arms[: MOST_RIVALS_NAMED + 1]
    difference = [_describe(contest, best, reference, name)] if reference and not is_told_already else []
    on_methods = " ".join([winner, *difference])

    if len(arms) == 1:
        return [on_methods, *across_worlds(result, methods, name), _level(result, best, name)]
    on_institutions = _on_institutions(contest, arms)
    return on_institutions if len(arms) == len(methods) else [*on_institutions, on_methods]
