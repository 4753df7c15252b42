"""The result of a run or a comparison."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from simulator._utils.formatting import Displayed, as_quantities, with_interval
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.caveats import SIMULATED, caveats, failures
from simulator.evaluation.methods import INDIVIDUALS
from simulator.evaluation.scores import Evaluation
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import ENOUGH_REPLICATES, mean_estimate
from simulator.evaluation.verdict import verdict

# MERGED Published figures beside the simulated ones.

# The sign that a simulated figure's distance from a published one may have, however large it is.
SIDES = {"": 0, "at least": 1, "at most": -1}
_DEFINITION = ["source", "figure", "published", "bound", "tolerance"]


def beside_published(figures: pd.DataFrame) -> pd.DataFrame:
    """A row for each figure that was measured, from a table with a row for each replicate of it."""
    rows = []
    for _, own in figures.dropna(subset="simulated").groupby("figure", sort=False):
        mean = mean_estimate(own["simulated"].to_numpy())
        ends = (mean.low, mean.high) if len(own) >= ENOUGH_REPLICATES else (np.nan, np.nan)
        rows.append([*own[_DEFINITION].iloc[0], own["simulated"].mean(), *ends])
    table = pd.DataFrame(rows, columns=[*_DEFINITION, "simulated", "simulated_low", "simulated_high"])
    gap = table["simulated"] - table["published"]
    is_within = (abs(gap) <= table["tolerance"]) | (table["bound"].map(SIDES) * gap > 0)
    can_tell = table["tolerance"].notna() & table["simulated_low"].notna()
    return table.assign(matches=is_within.astype("boolean").where(can_tell))


def for_reading(published: pd.DataFrame) -> pd.DataFrame:
    """The figures as text. Counts need no decimals."""
    values = published["published"].map("{:g}".format)
    is_count = abs(published["published"]) >= 10
    simulated = with_interval(published, "simulated", 3).mask(is_count, with_interval(published, "simulated", 0))
    has_range = (published["bound"] == "") & published["tolerance"].notna()
    ranges = (" ± " + published["tolerance"].map("{:g}".format)).where(has_range, "")
    table = {
        "Figure": published["figure"],
        "Published": (published["bound"] + " " + values + ranges).str.strip(),
        "Simulated [95%]": simulated.str.replace("+", ""),
        "Matches": published["matches"].map({True: "yes", False: "no"}).fillna(""),
    }
    return pd.DataFrame(table)


# MERGED The result of a run or a comparison.

# A tournament, with its truth if it was simulated.
Replicate = tuple[Tournament, Truth | None]


@dataclass(eq=False, repr=False, kw_only=True)
class Result(Evaluation, Displayed):
    """What `run` and `compare` found.

    Every table is long, and has the same columns whatever was asked for; one that does not apply has no rows.
    Brier scores run from 0 to 2.

    Attributes
    ----------
    scores : DataFrame
        One row an arm and aggregator, with its difference from the `baseline`.
    question_scores : DataFrame
        The same by replicate and question, with each question's weight.
    silence_scores : DataFrame
        Where there are several arms, each question's Brier score with their `silence` left out, and at even odds.
    predictions : DataFrame
        Each aggregator's `probability` by question, date and option, beside the `outcome`, in the first replicate.
        On a numeric question the option is a level, and the quantile there is `value`.
    leaderboard, teams, activity : DataFrame
        Who did best, and how much each arm took part.
    calibration_sums : DataFrame
        Where there are several replicates, what the figures of calibration need from each.
    published : DataFrame
        The scenario's published figures, each beside its `simulated` mean and that mean's 95% interval. It `matches`
        if it is within the `tolerance`, which takes 5 replicates to tell. `figures` has each replicate's values.
    worlds : DataFrame
        With plausible worlds, the `value` of each `key` in each replicate.
    parameters : DataFrame
        What the first replicate's last fits learned.
    draws, uncertainty : DataFrame
        The scores under `bootstrap` and `initialisations`, and their summary.
    methods : DataFrame
        What ran on each arm, whether it reads forecasts or prices, and any error.
    fitted : dict
        The first replicate's last fits, by arm and aggregator. Each can be saved, or scored on other questions.
    tournament : Tournament
        The first replicate's data. For a simulation, `truth` is its truth.
    description : str
        That of the scenario or the named data set.
    reading_log : list of str
        The notes that say how real data was read. They come last in `caveats()`.

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> result = simulator.run(scenario, aggregators=["mean", "median"])
    >>> result.aggregator_scores["aggregator"].tolist()
    ['mean', 'median']
    >>> result.to_latex().splitlines()[1]
    '\\\\toprule'
    """

    title: str
    settings: Settings
    seed: int
    tournament: Tournament
    truth: Truth | None
    # Replicates are large, so those after the first are loaded or simulated again when they are needed.
    load_replicate: Callable[[int], Replicate] | None = None
    folder: Path | None = None
    description: str = ""
    reading_log: list[str] = field(default_factory=list)

    @property
    def simulated(self) -> bool:
        return self.truth is not None or bool(self.tournament.origin)

    @property
    def judge(self) -> str:
        return self.settings.judge

    @cached_property
    def published(self) -> pd.DataFrame:
        return beside_published(self.figures)

    def tournaments(self) -> Iterator[Replicate]:
        """Every replicate's tournament and truth."""
        yield self.tournament, self.truth
        if self.load_replicate:
            yield from map(self.load_replicate, range(2, self.replicates + 1))

    def heading(self) -> str:
        replicates = f", {self.replicates} replicates" if self.replicates > 1 else ""
        simulated = "simulated, " if self.simulated else ""
        return f"{self.title} ({simulated}{self.protocol}{replicates}); lower Brier is better"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The main scores, best first, with the individuals last."""
        is_person = self.scores["aggregator"].isin(INDIVIDUALS)
        rows = self.scores.assign(is_person=is_person).sort_values(["is_person", "brier"], ignore_index=True)
        is_baseline = (rows["arm"] == self.baseline.arm) & (rows["aggregator"] == self.baseline.aggregator)
        difference = with_interval(rows, "difference", digits)
        table = {
            "Arm": rows["arm"],
            "Aggregator": rows["aggregator"],
            "Brier (0 to 2)": rows["brier"],
            "Accuracy": rows["accuracy"],
            "CRPS": as_quantities(rows["crps"]),
            "WIS": as_quantities(rows["wis"]),
            "90% held": rows["coverage_90"],
            "Regret": rows["regret"],
            "Difference [95%]": difference.mask(is_baseline, "baseline").mask(rows["error"] != "", "FAILED"),
            "p (Holm)": rows["p_holm"],
        }
        return pd.DataFrame(table).dropna(axis=1, how="all")

    def findings(self) -> list[str]:
        return [*failures(self), *verdict(self)]

    def caveats(self) -> list[str]:
        limits = [SIMULATED] if self.simulated else []
        on_the_comparison = [note for note in caveats(self) if note not in self.reading_log]
        return [*limits, *on_the_comparison, *self.reading_log]
