"""The finding across plausible worlds: how often each rival won, and on which parameter that depends."""

from collections.abc import Callable

import pandas as pd
from scipy.special import stdtr

from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import SIGNIFICANCE, holm
from simulator.evaluation.scores import KEYS, Evaluation
from simulator.formatting import corrected_p_in_words, in_words

FEWEST_WORLDS = 10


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
    correlations = parameters.rank().corrwith(lead.rank())
    df = len(lead) - 2
    t = abs(correlations) * (df / (1 - correlations**2).clip(1e-12)) ** 0.5
    p = holm(2 * stdtr(df, -t.to_numpy())).min()
    key = abs(correlations).idxmax()
    trend = f"{the_lead} {'grows' if correlations[key] > 0 else 'shrinks'} as it rises"
    strength = f"rank correlation {correlations[key]:.2f}, {corrected_p_in_words(p)}"
    if p < SIGNIFICANCE:
        return f"The parameter that decides most is {key}: {trend} ({strength})."
    return f"No parameter clearly decides it. The likeliest is {key}: {trend}, which could be luck ({strength})."


def across_worlds(result: Evaluation, ranked: list[Key], name: Callable[[Key], str]) -> list[str]:
    """Nothing, unless each replicate drew a plausible world. The rivals come best first."""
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
