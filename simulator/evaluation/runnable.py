"""Which methods a tournament can serve, given its question types and meta-predictions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, column_option, counted, listing, option
from simulator.aggregators.contract import Aggregator, Saved
from simulator.aggregators.numeric import AutoQuantiles, ByThreshold, ByType
from simulator.aggregators.registry import BUILT_IN
from simulator.data.columns import META
from simulator.data.question_types import Binary
from simulator.data.tournament import Tournament
from simulator.evaluation.methods import Method

# MERGED Whether a tournament has meta-predictions that its methods can use.

# Standard errors.
_SURE = 3
# On a few questions, those who take one side may rightly expect the rest to take the other.
_FEWEST_QUESTIONS = 5


def _given(tournament: Tournament) -> pd.DataFrame:
    forecasts = tournament.forecasts
    return forecasts[forecasts[META].notna() & ~forecasts["withdrawn"]]


def _are_reversed(guesses: pd.Series, expected: pd.Series) -> bool:
    """Whether they fall as what is expected of them rises, beyond doubt, and turning them round halves their error."""
    if guesses.nunique() < 2 or expected.nunique() < 2:
        return False
    as_given = ((guesses - expected) ** 2).mean()
    turned_round = ((1 - guesses - expected) ** 2).mean()
    correlation = guesses.corr(expected)
    # Fisher's transformation.
    z = np.arctanh(np.clip(correlation, -0.999, 0.999)) * np.sqrt(max(len(guesses) - 3, 0))
    return bool(turned_round < as_given / 2 and z < -_SURE)


def _wrong_side(given: pd.DataFrame) -> str:
    """A true guess lies somewhere near the person's own forecast and the crowd's. Say where the guesses do not."""
    own = given["probability"]
    crowd = own.groupby([given["arm"], given["question"]], observed=True).transform("mean")
    expected = (own + crowd) / 2
    if _are_reversed(given[META], expected):
        return "the forecasts"
    for words, chosen in {"below": own < 0.5, "above": own > 0.5}.items():
        is_widespread = given["question"][chosen].nunique() >= _FEWEST_QUESTIONS
        if is_widespread and _are_reversed(given[META][chosen], expected[chosen]):
            return f"the forecasts {words} 50%"
    return ""


def _describes_people(given: pd.DataFrame) -> bool:
    """Whether people differ, but each has one value on all of their several questions."""
    people = given.groupby(["arm", "forecaster"], observed=True)[[META, "question"]].nunique()
    return bool(people[META].max() == 1 and people["question"].median() >= 3 and given[META].nunique() > 1)


def _problem(tournament: Tournament) -> str:
    """Why the column cannot be taken for guesses at the others' mean, if it cannot."""
    given = _given(tournament)
    guesses = given[META]
    if guesses.empty:
        return f"'{META}' is blank throughout."
    if guesses.dtype != float:
        words = guesses[pd.to_numeric(guesses, errors="coerce").isna()]
        return f"'{META}' must hold probabilities, and has text such as '{[*words, *guesses][0]!s:.40}'."
    if not guesses.between(0, 1).all():
        return (
            f"'{META}' must hold probabilities from 0 to 1, and runs from {guesses.min():g} to {guesses.max():g}. "
            f"Percentages in a table are converted with {option('extra', f'{META}:probability')}."
        )
    if tournament.origin:
        # A simulated agent may be as contrary as its author likes.
        return ""
    if _describes_people(given):
        return (
            f"'{META}' is the same on all of each person's questions, so it is no guess at the others' mean on each. "
            "Give a long table, with a row for each forecast and its guess."
        )
    question, _ = tournament.locate(given)
    is_yes_or_no = np.array([isinstance(kind, Binary) for kind in tournament.types])[question]
    where = _wrong_side(given[is_yes_or_no])
    if where:
        return (
            f"'{META}' seems to be about the other side of the question: beside {where}, 1 - {META} is far closer to "
            "what people said. It must be about the same answer as the forecast on its row. If it is always about "
            f"yes, pass {option('extra', f'{META}:share')}; otherwise turn those values round."
        )
    return ""


def lack_of_meta(labels: list[str]) -> str:
    return (
        f"{listing(labels)} cannot run without meta-predictions, each person's guess at the others' mean probability. "
        f"In a table, name their column with {column_option(META)}; in a Tournament, list '{META}' in its extra; "
        "in a scenario, set questions.meta to true."
    )


def given_the_meta(methods: list[Method], tournament: Tournament) -> tuple[list[Method], list[str]]:
    """The methods to run, and notes. Those that need meta-predictions are kept to the arms that have some.

    Where there are none to use, the ones that `all` brought in are left out.
    """
    needing = [method for method in methods if META in method.columns]
    implied = [method.label for method in needing if method.implied]
    named = [method for method in methods if method.label not in implied]
    if not needing or META in tournament.forecasters:
        return methods, []
    if META not in tournament.extra:
        return named, [f"Skipped: {lack_of_meta(implied)}"] if implied else []
    problem = _problem(tournament)
    if problem and len(implied) < len(needing):
        raise InputError(problem)
    if problem:
        return named, [f"Skipped {listing(implied)}: {problem}"]

    given = _given(tournament)
    arms = tuple(given["arm"].unique())
    labels = listing([method.label for method in needing])
    notes = []
    others = [arm for arm in (*tournament.polls, *tournament.markets) if arm not in arms]
    if others:
        notes.append(f"There are no meta-predictions in {listing(others)}, so {labels} did not run there.")
    forecasts = tournament.forecasts
    blank = int(np.sum(forecasts["arm"].isin(arms) & ~forecasts["withdrawn"])) - len(given)
    if blank:
        notes.append(f"'{META}' is blank on {counted(blank, 'row')} of forecasts, and given on {len(given):,}.")
    return [replace(method, arms=arms) if method in needing else method for method in methods], notes


# MERGED How each method takes numeric questions: as quantiles, threshold by threshold, or not at all.


def _refusal(is_a_fit: bool) -> NoReturn:
    reason = ", as it was fitted on none" if is_a_fit else ""
    mend = f"Leave them out with {option('where', 'numeric=no')}"
    raise InputError(f"it does not apply to numeric questions{reason}. {mend}")


def _way(method: Method) -> str:
    if method.name in BUILT_IN and not BUILT_IN[method.name].on_numbers:
        return "never"
    aggregator = method.create()
    kind = type(aggregator)
    way = getattr(aggregator, "numeric", "never")
    reads_snapshots = getattr(kind, "predict", None) is not Aggregator.predict or kind.fit is not Aggregator.fit
    # Only a panel can be turned into thresholds.
    return "never" if way == "thresholds" and reads_snapshots else way


def applies_to_numbers(method: Method) -> bool:
    return _way(method) != "never"


def _is_for_numbers(method: Method) -> bool:
    return method.name in BUILT_IN and BUILT_IN[method.name].where.startswith("numeric.")


def given_the_types(methods: list[Method], tournament: Tournament) -> tuple[list[Method], list[str]]:
    """Without the implied methods that do not suit the questions, and a note on those."""
    if not tournament.numeric.any():
        return [method for method in methods if not (method.implied and _is_for_numbers(method))], []
    skipped = [method.label for method in methods if method.implied and not applies_to_numbers(method)]
    notes = [f"Skipped, as they do not apply to numeric questions: {listing(skipped, 30)}."] if skipped else []
    return [method for method in methods if method.label not in skipped], notes


def _by_threshold(create: Callable[[], Any]) -> ByThreshold:
    return ByThreshold(create())


def _for_both_kinds(method: Method) -> Method:
    way = _way(method)
    if way == "both":
        return method
    if way == "never":
        is_a_fit = method.name not in BUILT_IN and isinstance(method.create(), Saved)
        return replace(method, create=partial(_refusal, is_a_fit))
    for_numbers = method.create if way == "quantiles" else partial(_by_threshold, method.create)
    if method.name == "auto":
        for_numbers = AutoQuantiles
    return replace(method, create=partial(ByType.of, method.create, for_numbers))


def for_questions_of(tournament: Tournament, methods: list[Method]) -> list[Method]:
    """The methods, made ready for any numeric questions. One that does not apply to those says so when it is made."""
    return list(map(_for_both_kinds, methods)) if tournament.numeric.any() else methods


# MERGED Which of the methods a tournament can serve. Those that the user did not name are left out if it cannot.


def runnable(methods: list[Method], tournament: Tournament) -> tuple[list[Method], list[str]]:
    """The methods to run, and notes on the rest."""
    methods, on_types = given_the_types(methods, tournament)
    methods, on_meta = given_the_meta(methods, tournament)
    return methods, on_types + on_meta
