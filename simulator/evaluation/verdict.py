"""The finding, in plain sentences."""

from math import isnan

from simulator.errors import listing
from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import QUESTIONS_FOR_A_CLAIM, Estimate
from simulator.evaluation.scores import Evaluation

SIGNIFICANCE = 0.05
# A lead below this would print as 0.000.
VISIBLE = 0.0005


def _lead(gap: Estimate, rival: str, share_of: float | None = None) -> str:
    """`gap` is the winner's score less the rival's."""
    if gap.value == 0:
        return f"It ties with {rival}"
    amount = f"{-gap.value:.3f}" if abs(gap.value) >= VISIBLE else "less than 0.001"
    if share_of and abs(gap.value) >= VISIBLE:
        amount += f" or {-gap.value / share_of:.0%}"
    if isnan(gap.margin):
        return f"It leads {rival} by {amount}"
    return f"It leads {rival} by {amount} (95% interval {-gap.high:z.3f} to {-gap.low:z.3f})"


def _against_the_baseline(gap: Estimate, baseline: str, brier: float, p_holm: float, tries: int, groups: int) -> str:
    lead = _lead(gap, f"the baseline ({baseline})", share_of=brier - gap.value)
    if gap.value == 0:
        return f"{lead}."
    if isnan(gap.margin) or groups < QUESTIONS_FOR_A_CLAIM:
        return f"{lead}, but there are too few questions to tell that from luck."
    if p_holm < SIGNIFICANCE:
        return f"{lead}: more than luck explains."
    if gap.high < 0:
        return f"{lead}, but as the best of {tries} tries that could be luck."
    return f"{lead}: the data cannot tell the two apart."


def verdict(result: Evaluation) -> list[str]:
    """Which method won, by how much, and how sure that is."""
    ranking = result.aggregator_scores.sort_values("brier", key=lambda brier: brier.round(12), kind="stable")
    if ranking.empty:
        return ["No aggregator could be scored."]
    best, *others = map(Key, ranking["arm"], ranking["aggregator"])
    top = ranking.iloc[0]
    sentences = [
        f"{best} has the lowest Brier score: {top['brier']:.3f} on the 0 to 2 scale "
        f"({top['brier_half']:.3f} on 0 to 1), over {top['n_questions']} questions."
    ]

    if best != result.baseline and not isnan(top["difference"]):
        gap = result.comparer.difference(best, result.baseline)
        groups = result.question_scores.groupby(["replicate", "group"]).ngroups
        baseline = str(result.baseline)
        sentences.append(_against_the_baseline(gap, baseline, top["brier"], top["p_holm"], len(others), groups))

    gaps = {str(rival): result.comparer.difference(best, rival) for rival in others if rival != result.baseline}
    if gaps:
        runner_up = next(iter(gaps))
        sentences.append(f"{_lead(gaps[runner_up], runner_up)}.")
    close = [rival for rival, gap in gaps.items() if not gap.high < 0]
    if close:
        sentences.append(f"The data cannot tell it apart from {listing(close, 4)}.")
    return sentences
