"""`power`: how large a tournament must be to detect a difference."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from simulator.claims import claims_out
from simulator.diagnostics.methods import rows_of
from simulator.display import Displayed
from simulator.errors import InputError
from simulator.evaluation.baseline import Key, choose_key
from simulator.evaluation.differences import ENOUGH_QUESTIONS, mean_estimate
from simulator.evaluation.method_spec import Aggregators
from simulator.evaluation.methods import INDIVIDUALS, parse_methods, resolve_methods
from simulator.execution.batch import Batch
from simulator.execution.store import open_store, write_results
from simulator.execution.workers import Workers
from simulator.model.checks import check_scenario
from simulator.scenario.arms import EliteArm
from simulator.scenario.loading import ScenarioLike, load_scenario, with_aggregators
from simulator.scenario.schema import Scenario
from simulator.spelling import option
from simulator.studies.power_top import TARGET, TopPower, find_the_best

LEVEL = 0.05
_SIZES = ["forecasters", "questions"]


@dataclass(eq=False, repr=False)
class Power(Displayed):
    """What `power` found.

    Attributes
    ----------
    first, second : Key
        The two sides, each an arm and an aggregator.
    planned : int
        The scenario's own number of questions.
    table : DataFrame
        For each size, the share of tournaments in which the test rejects, and in which each side wins.
    notes : list of str

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> found = simulator.power(scenario, aggregators="median", questions=[12, 24], replicates=2, workers=1)
    >>> found.table["questions"].tolist()
    [12, 24]
    """

    first: Key
    second: Key
    planned: int
    table: pd.DataFrame
    notes: list[str]

    def heading(self) -> str:
        return "Power of a two-sided 5% test; the difference is in Brier score (0 to 2)"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        return self.table.drop(columns=["difference_low", "difference_high", "replicates"]).dropna(axis=1, how="all")

    def findings(self) -> list[str]:
        table, first, second = self.table, self.first, self.second
        nearest = table.loc[(table["questions"] - self.planned).abs().idxmin()]
        sentences = [
            f"With {nearest['questions']:.0f} questions and {nearest['forecasters']:.0f} forecasters, "
            f"{first} less {second} is {nearest['difference']:+.3f} in Brier score "
            f"(0 to 2; 95% interval {nearest['difference_low']:+.3f} to {nearest['difference_high']:+.3f}). "
            f"{first} wins {nearest['first_wins']:.0%} of single seasons and {second} {nearest['second_wins']:.0%}."
        ]
        for varied, fixed in (("questions", "forecasters"), ("forecasters", "questions")):
            if table[varied].nunique() > 1:
                for size, rows in table.groupby(fixed):
                    sentences.append(f"With {size} {fixed}, {_size_needed(rows[varied], rows['power'], varied)}.")
        return sentences

    def caveats(self) -> list[str]:
        return self.notes


def _size_needed(sizes: pd.Series, power: pd.Series, unit: str) -> str:
    if power.iloc[0] >= TARGET:
        return f"{sizes.iloc[0]} {unit} already give 80% power ({power.iloc[0]:.0%})"
    if power.max() < TARGET:
        return f"80% power is not reached: {sizes.iloc[-1]} {unit} give {power.iloc[-1]:.0%}"
    # Power's probit is nearly straight against the root of the size.
    probit = np.maximum.accumulate(stats.norm.ppf(power.clip(0.01, 0.99)))
    root = np.interp(stats.norm.ppf(TARGET), probit, np.sqrt(sizes))
    return f"80% power takes about {root**2:.0f} {unit}"


def _sides(scenario: Scenario, between: Sequence[str] | None) -> tuple[Key, Key]:
    polls, markets = scenario.polls, scenario.markets
    methods = resolve_methods(scenario.aggregators)
    how_to_name = f"Name two with {option('between')}, each as ARM/AGGREGATOR."
    if between:
        if len(between) != 2 or not all(isinstance(side, str) for side in between):
            raise InputError(f"power compares two sides. {how_to_name}")
        first, second = (choose_key(side, polls, markets, methods) for side in between)
    else:
        second = choose_key(scenario.evaluation.baseline, polls, markets, methods)
        candidates = [Key(arm, method.label) for arm in polls for method in methods]
        candidates += [Key(arm, "last-price") for arm in markets]
        first = next((key for key in candidates if key != second), second)
    if first == second:
        raise InputError(f"power needs two different sides. {how_to_name}")
    return first, second


def _only_the_sides(scenario: Scenario, first: Key, second: Key) -> dict[str, Any]:
    """Overrides that leave out the methods and the arms that the comparison does not need."""
    specs = {spec.label: spec for spec in parse_methods(scenario.aggregators)}
    labels = [label for label in dict.fromkeys([first.aggregator, second.aggregator]) if label not in INDIVIDUALS]
    overrides: dict[str, Any] = {
        "aggregators": [specs.get(label, label) for label in labels],
        "evaluation.baseline": str(second),
    }
    compared = {first.arm, second.arm}
    needs_other_arms = scenario.manipulators.arms or any(isinstance(scenario.arms[arm], EliteArm) for arm in compared)
    if not needs_other_arms:
        overrides |= {f"arms.{arm}": None for arm in scenario.arms if arm not in compared}
    return overrides


def paired_t_power(difference: float, standard_error: float, questions: float) -> float:
    """The closed form: a two-sided 5% t-test's power."""
    df = questions - 1
    critical = stats.t.ppf(1 - LEVEL / 2, df)
    shift = abs(difference) / standard_error if standard_error else 0
    return float(stats.nct.sf(critical, df, shift) + stats.nct.sf(critical, df, -shift))


def _closed_form(runs: pd.DataFrame) -> float:
    margins = runs["difference_high"] - runs["difference"]
    errors = margins / stats.t.ppf(1 - LEVEL / 2, runs["n_questions"] - 1)
    return paired_t_power(runs["difference"].mean(), np.sqrt((errors**2).mean()), runs["n_questions"].mean())


def _at_one_size(runs: pd.DataFrame, one_crowd: bool) -> dict[str, float]:
    difference = mean_estimate(runs["difference"].to_numpy())
    detected = int((runs["p"] < LEVEL).sum())
    interval = stats.binomtest(detected, len(runs)).proportion_ci(method="wilson")
    return {
        "power": detected / len(runs),
        "power_low": interval.low,
        "power_high": interval.high,
        "closed_form": _closed_form(runs) if one_crowd else np.nan,
        "first_wins": (runs["difference"] < 0).mean(),
        "second_wins": (runs["difference"] > 0).mean(),
        "difference": difference.value,
        "difference_low": difference.low,
        "difference_high": difference.high,
        "replicates": len(runs),
    }


def _check_every_run(results: pd.DataFrame, failures: list[str], sides: tuple[Key, Key], runs: int) -> None:
    """The runs that a method survives are no fair sample, so none may be left out."""
    compared = 0 if results.empty else rows_of(results, sides[0])["difference"].count()
    if compared == runs:
        return
    reasons = list(failures)
    if not results.empty:
        reasons += [f"{side}: {error}" for side in sides for error in rows_of(results, side)["error"] if error]
    reason = reasons[0] if reasons else f"{sides[0]} had no score. Use more forecasters or more questions."
    raise InputError(f"{runs - compared:,} of {runs:,} runs FAILED to compare the two sides. The first: {reason}")


def _table(results: pd.DataFrame, first: Key, second: Key) -> pd.DataFrame:
    runs = rows_of(results, first)
    rows = []
    for (people, questions), at_this_size in runs.groupby(_SIZES):
        size = {"questions": questions, "forecasters": people}
        rows.append(size | _at_one_size(at_this_size, one_crowd=first.arm == second.arm))
    markets = results.dropna(subset="days_without_trade").rename(
        columns={"forecasters_per_question": "traders_per_question"}
    )
    thinness = markets.groupby(_SIZES)[["traders_per_question", "days_without_trade"]].mean()
    return pd.DataFrame(rows).join(thinness, on=_SIZES)


def _notes(scenario: Scenario, first: Key, second: Key, fewest_questions: int) -> list[str]:
    notes = scenario.notes
    notes.append("Each replicate has new questions and new people, and is scored and tested as a single run would be.")
    if fewest_questions <= ENOUGH_QUESTIONS:
        notes.append(f"A test needs {ENOUGH_QUESTIONS} whole questions. With fewer, nothing is detected.")
    other_size = scenario.arms[second.arm].size
    if other_size != scenario.arms[first.arm].size:
        notes.append(f"forecasters is the size of {first.arm}; {second.arm} has {other_size}.")
    return notes


def _sizes(name: str, given: int | Iterable[int] | None) -> list[int]:
    if given is None:
        return []
    sizes = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(size, int | np.integer) for size in sizes):
        raise InputError(f"{option(name)} takes whole numbers, as in [40, 80].")
    return sorted(set(map(int, sizes)))


def _detect_a_difference(
    design: Scenario,
    between: Sequence[str] | None,
    counts: list[int],
    crowd_sizes: list[int],
    replicates: int,
    out: str | Path | None,
    workers: Workers,
) -> Power:
    first, second = _sides(design, between)
    fixed = _only_the_sides(design, first, second)
    cells = []
    labels = []
    for people, count in product(crowd_sizes or [0], counts):
        sizes = {f"arms.{side.arm}.size": people for side in (first, second)} if people else {}
        cell = load_scenario(design, fixed | sizes | {"questions.count": count})
        cells.append(cell)
        labels.append({"questions": count, "forecasters": cell.arms[first.arm].size})

    batch = Batch(cells, replicates, open_store(out, "power"))
    results = batch.run(workers, labels)
    _check_every_run(results, batch.failures(labels), (first, second), len(batch.keys))
    table = _table(results, first, second)
    if out:
        write_results(Path(out, "power.csv"), table)
    notes = _notes(cells[0], first, second, min(counts))
    return Power(first, second, design.questions.count, table, notes)


@claims_out
def power(
    scenario: ScenarioLike,
    between: Sequence[str] | None = None,
    *,
    top: int | None = None,
    arm: str | None = None,
    questions: int | Iterable[int] | None = None,
    forecasters: int | Iterable[int] | None = None,
    replicates: int = 100,
    overrides: Mapping[str, Any] | None = None,
    aggregators: Aggregators = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Power | TopPower:
    """Run whole tournaments at several sizes, with new people each time, and count how often a 5% test rejects.

    With `top`, count instead how many of the best people a season's leaderboard finds.

    Parameters
    ----------
    scenario : path, str, dict or Scenario
        As for `run`.
    between : pair of str, optional
        The two sides, each ``"ARM/AGGREGATOR"``. By default, the first method and the baseline.
    top : int, optional
        Ask how many questions it takes to find this many best people.
    arm : str, optional
        The poll in which to find them. By default, the first.
    questions : int or sequence of int, optional
        Numbers of questions. By default, half to four times the scenario's.
    forecasters : int or sequence of int, optional
        Sizes of each side's arm.
    replicates : int
        Tournaments at each size.
    overrides, aggregators : optional
        As for `run`.
    out, workers, scheduler : optional
        As for `sweep`.

    Returns
    -------
    Power or TopPower

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"one_shot": True}, "arms": {"crowd": {"size": 20}}}
    >>> found = simulator.power(scenario, aggregators=[max], questions=[20], replicates=3, workers=1)
    >>> str(found.first), found.table["replicates"].tolist()
    ('crowd/max', [3])
    """
    design = load_scenario(scenario, with_aggregators(overrides, aggregators))
    check_scenario(design)
    planned = design.questions.count
    crowd_sizes = _sizes("forecasters", forecasters)
    counts = _sizes("questions", questions)
    if not counts:
        counts = [planned] if crowd_sizes else sorted({max(2, planned // 2), planned, 2 * planned, 4 * planned})
    if min(replicates, *counts) < 2:
        raise InputError(f"{option('replicates')} and {option('questions')} must be 2 or more.")

    pool = Workers(workers, scheduler)
    if top is not None:
        if between:
            raise InputError(f"{option('top')} and {option('between')} ask different questions. Give one of them.")
        return find_the_best(
            design, arm, top, counts=counts, crowd_sizes=crowd_sizes, replicates=replicates, out=out, workers=pool
        )
    if arm is not None:
        raise InputError(f"{option('arm')} goes with {option('top')}. To compare arms, use {option('between')}.")
    return _detect_a_difference(design, between, counts, crowd_sizes, replicates, out, pool)
