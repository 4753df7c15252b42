"""The one method by which each arm is judged. It depends neither on the scores nor on which methods were listed.

An arm's best method, picked in hindsight, would flatter the arms on which many were tried.
"""

from collections.abc import Mapping

from simulator.evaluation.baseline import Key
from simulator.evaluation.scores import Evaluation

# The median question needs this many scored days to have a beginning, a middle and an end.
DAYS_FOR_A_LIFE = 3


def standard_label(names: Mapping[str, str], daily: bool) -> str:
    """Of the labels that ran on an arm, with the aggregator behind each. Failing a usual one, it is the first."""
    pools = ("gjp", "auto", "mean") if daily else ("auto", "gjp", "mean")
    usual = [name for name in ("last-price", *pools) if names.get(name) == name]
    return [*usual, *names][0]


def standard_methods(result: Evaluation) -> list[Key]:
    """One for each arm that has a score: a market's last price, and a poll's judge.

    A lone poll is in no contest, so it has the usual method. So has one on which the judge did not run.
    """
    daily = bool(result.question_scores["days"].median() >= DAYS_FOR_A_LIFE)
    by_arm = result.aggregator_scores.groupby("arm", sort=False)["aggregator"]
    keys = []
    for arm, labels in by_arm:
        names = {label: result.names[label] for label in labels}
        is_judged = len(by_arm) > 1 and result.judge in names and "last-price" not in names
        keys.append(Key(str(arm), result.judge if is_judged else standard_label(names, daily)))
    return keys


def institutions_baseline(result: Evaluation) -> Key:
    """What the other arms are set against: the standard method of the baseline's arm."""
    own = [key for key in standard_methods(result) if key.arm == result.baseline.arm]
    return own[0] if own else result.baseline
