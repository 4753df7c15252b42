"""The result of a benchmark: skill on each data set, and the average and the worst case of each kind."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from simulator.diagnostics.skill import BASELINE, SKILL, average_skill, p_of_average_skill
from simulator.display import Displayed
from simulator.errors import counted, listing
from simulator.evaluation.differences import QUESTIONS_FOR_A_CLAIM, SIGNIFICANCE
from simulator.evaluation.methods import PUBLISHED
from simulator.evaluation.titles import the_label
from simulator.formatting import cells, corrected_p_in_words, with_interval

SCORED = "scored"
FAILED = "failed"
DOES_NOT_APPLY = "does not apply"
ABOUT_SKILL = (
    "Skill is 1 less a method's Brier score over that of the plain mean of the same crowd. At +0.05 its error is 5% "
    "smaller than the mean's, and below 0 it is worse."
)
ABOUT_INTERVALS = (
    "The 95% intervals set each method against the mean, not against another method. They allow for the luck of the "
    "questions, and the average's holds for these sets, not for crowds in general. They are not corrected for the "
    "number of methods. The p in the finding is."
)
# Running unfitted on a few early questions is usual, and not worth a note.
_MUCH_UNFITTED = 0.25
_AVERAGE = ["average", "average_low", "average_high"]
_AVERAGES = ["kind", "aggregator", "sets_scored", "sets", *_AVERAGE, "worst", "worst_dataset"]


def _with_pools_named(scores: pd.DataFrame) -> pd.DataFrame:
    """A platform's own pools all have one label, and are told apart by their arms."""
    is_published = scores["aggregator"] == PUBLISHED.label
    return scores.assign(aggregator=scores["aggregator"].mask(is_published, scores["arm"] + " (published)"))


def _first_problem(statuses: pd.Series) -> str:
    return next((status for status in statuses if status != SCORED), SCORED)


def _over_datasets(own: pd.DataFrame, sets: int) -> dict[str, object]:
    """One method's average and worst case. Over fewer sets than the others' they would mislead, so there are none."""
    scored = own.dropna(subset="skill")
    row: dict[str, object] = {"sets_scored": len(scored), "sets": sets}
    if len(scored) < sets:
        return row
    worst = scored.loc[scored["skill"].idxmin()]
    row |= dict(zip(_AVERAGE, average_skill(scored), strict=True))
    return row | {"worst": worst["skill"], "worst_dataset": worst["dataset"]}


def _against_the_mean(skill: float) -> str:
    return f"{abs(skill):.1%} {'better' if skill > 0 else 'worse'} than the mean"


@dataclass(eq=False, repr=False)
class Benchmark(Displayed):
    """What `benchmark` found. Skill is 1 less a method's Brier score over the mean's.

    Attributes
    ----------
    scores : DataFrame
        One row a `dataset`, arm and aggregator: `skill` with its 95% interval, the columns of `Result.scores`, the
        `status`, and the set's `kind` and `protocol`.
    skills : DataFrame
        One row a data set and aggregator. Where a set has several polls, their skills are averaged.
    averages : DataFrame
        One row a kind and aggregator, with its `average` and `worst` skill. Both are missing unless it was scored on
        every set of that kind.
    notes : dict
        For each data set, how it was read and what was left out.
    runs, reused : int
        How many runs there were, and how many of those were stored already.

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> found = simulator.benchmark({"small": scenario}, "median", workers=1)
    >>> found.skills[["dataset", "aggregator"]].to_numpy().tolist()
    [['small', 'mean'], ['small', 'median']]
    """

    scores: pd.DataFrame
    notes: dict[str, list[str]]
    runs: int = 0
    reused: int = 0

    @cached_property
    def skills(self) -> pd.DataFrame:
        by_method = _with_pools_named(self.scores).groupby(["kind", "dataset", "aggregator"], sort=False)
        # Arms share their questions, so their errors cannot be counted on to cancel: the limits are averaged too.
        skills = by_method[SKILL].agg(lambda values: values.mean(skipna=False))
        return skills.assign(status=by_method["status"].agg(_first_problem)).reset_index()

    @cached_property
    def averages(self) -> pd.DataFrame:
        rows = []
        for kind, of_the_kind in self.skills.groupby("kind"):
            sets = of_the_kind["dataset"].nunique()
            for label, own in of_the_kind.groupby("aggregator", sort=False):
                rows.append({"kind": kind, "aggregator": label} | _over_datasets(own, sets))
        table = pd.DataFrame(rows, columns=_AVERAGES)
        return table.sort_values(["kind", "average"], ascending=[True, False], kind="stable", ignore_index=True)

    @property
    def failures(self) -> list[str]:
        """A line for each aggregator that failed on a data set."""
        failed = self.scores[self.scores["status"] == FAILED].drop_duplicates(["dataset", "aggregator"])
        return [f"{row.aggregator} on {row.dataset}: {row.error}" for row in failed.itertuples()]

    def heading(self) -> str:
        return f"Skill over the mean on {counted(self.scores['dataset'].nunique(), 'data set')}; higher is better"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The average and the worst skill of each kind, best first."""
        rows = self.averages[self.averages["aggregator"] != BASELINE].reset_index(drop=True)
        table = {
            "Kind": rows["kind"],
            "Aggregator": rows["aggregator"],
            "Sets": rows["sets_scored"].astype(str) + " of " + rows["sets"].astype(str),
            "Average skill [95%]": with_interval(rows, "average", digits).mask(rows["average"].isna(), "no average"),
            "Worst": rows["worst"].astype(float),
            "Worst on": rows["worst_dataset"],
        }
        return pd.DataFrame(table)

    def by_dataset(self, digits: int = 3) -> pd.DataFrame:
        """Skill with its interval, with a row for each aggregator and a column for each data set."""
        skills = self.skills[self.skills["aggregator"] != BASELINE]
        text = with_interval(skills, "skill", digits).mask(skills["status"] != SCORED, skills["status"])
        table = skills.assign(text=text).pivot(index="aggregator", columns="dataset", values="text")
        table = table.reindex(index=self.best_first(), columns=self.datasets()).fillna(DOES_NOT_APPLY)
        return table.rename_axis(index="Aggregator", columns=None).reset_index(allow_duplicates=True)

    def datasets(self) -> list[str]:
        """The data sets' names, kind by kind."""
        return self.scores.sort_values("kind", kind="stable")["dataset"].unique().tolist()

    def best_first(self) -> list[str]:
        """The aggregators other than the mean, by their average on the first kind."""
        return [label for label in self.averages["aggregator"].unique() if label != BASELINE]

    def _questions_of(self, kind: str) -> int:
        return self.scores[self.scores["kind"] == kind].groupby("dataset")["n_questions"].max().sum()

    def _on_polls(self, kind: str) -> pd.DataFrame:
        """The scores of the methods that pool the same crowd as the mean does, and so fall silent when it does."""
        scores = self.scores[self.scores["kind"] == kind]
        has_the_mean = (scores["aggregator"] == BASELINE).groupby([scores["dataset"], scores["arm"]]).transform("any")
        return scores[has_the_mean & (scores["aggregator"] != BASELINE)]

    def _how_sure(self, kind: str, label: str, rivals: int) -> str:
        """Of the best method's lead over the mean, with Bonferroni's correction for the number tried."""
        scores = self._on_polls(kind)
        p = min(rivals * p_of_average_skill(scores[scores["aggregator"] == label]), 1)
        if self._questions_of(kind) < QUESTIONS_FOR_A_CLAIM:
            return ", which could be luck"
        doubt = "" if p < SIGNIFICANCE else ", which could be luck"
        return f"{doubt} ({corrected_p_in_words(p)})"

    def _findings_on(self, kind: str, rows: pd.DataFrame) -> list[str]:
        rivals = rows[rows["aggregator"].isin(self._on_polls(kind)["aggregator"])].dropna(subset="average")
        if rivals.empty:
            return []
        best = rivals.iloc[0]
        where = f"On the {best['sets']} {kind} sets" if best["sets"] > 1 else f"On the one {kind} set"
        if best["average"] <= 0:
            return [f"{where}, no pool beat the plain mean."]
        finding = f"{where}, {the_label(best['aggregator'])} did best: {_against_the_mean(best['average'])}"
        finding += " on average" if best["sets"] > 1 else ""
        if np.isnan(best["average_low"]):
            finding += ", with too few questions for an interval"
        else:
            finding += self._how_sure(kind, best["aggregator"], len(rivals))
        if best["sets"] == 1:
            return [f"{finding}."]
        safest = rivals.loc[rivals["worst"].idxmax()]
        at_worst = f"{_against_the_mean(safest['worst'])}, on {safest['worst_dataset']}"
        return [f"{finding}. The best worst case is that of {the_label(safest['aggregator'])}: {at_worst}."]

    def findings(self) -> list[str]:
        findings = [f"FAILED {failure}" for failure in self.failures]
        for kind, rows in self.averages.groupby("kind"):
            findings += self._findings_on(str(kind), rows)
        return findings

    def _on_missing_scores(self) -> list[str]:
        notes = []
        skipped = self.scores[self.scores["status"] == DOES_NOT_APPLY]
        # The first sentence says what is missing. The rest lists one set's columns.
        reasons = skipped["error"].map(lambda error: error.partition(". ")[0])
        for (label, reason), rows in skipped.groupby(["aggregator", reasons], sort=False):
            notes.append(f"{label} does not apply to {listing(rows['dataset'].unique())}: {reason}.")
        if self.averages["average"].isna().any():
            notes.append("A method has an average and a worst case only if it was scored on every set of that kind.")
        too_small = self.skills[self.skills["skill"].notna() & self.skills["skill_low"].isna()]
        if len(too_small):
            names = listing(too_small["dataset"].unique())
            notes.append(
                f"No interval, alone or in an average, where the mean's error rests on too few questions: {names}."
            )
        perfect = self.scores[(self.scores["aggregator"] == BASELINE) & (self.scores["brier"] == 0)]
        if len(perfect):
            notes.append(f"The mean made no error on {listing(perfect['dataset'].unique())}, so skill is undefined.")
        return notes

    def _on_fits(self) -> list[str]:
        notes = []
        for dataset, rows in self.scores[self.scores["unfitted"] > _MUCH_UNFITTED].groupby("dataset", sort=False):
            labels = listing(rows["aggregator"].unique(), 30)
            share = rows["unfitted"].max()
            notes.append(
                f"With too little to learn from in {dataset}, these methods used their defaults for up to "
                f"{share:.0%} of their forecasts: {labels}."
            )
        return notes

    def remarks(self) -> list[str]:
        """The caveats on the benchmark as a whole, without each data set's notes."""
        remarks = [ABOUT_SKILL, ABOUT_INTERVALS]
        if self.scores["aggregator"].isin(["last-price", PUBLISHED.label]).any():
            remarks.append(
                "Market prices and platforms' own pools are measured against the first poll's mean. "
                "They are other institutions, and are not named best: compare says which institution won."
            )
        scored = self.scores[self.scores["status"] == SCORED]
        if scored.duplicated(["dataset", "aggregator"]).any():
            remarks.append("A set with several polls counts once, by the average of the skills on each.")
        return remarks + self._on_missing_scores() + self._on_fits()

    def caveats(self) -> list[str]:
        on_datasets = [f"{name}: {note}" for name, notes in self.notes.items() for note in notes]
        return self.remarks() + on_datasets

    def _repr_html_(self) -> str:
        each = cells(self.by_dataset()).to_html(index=False, border=0)
        title = "<p><strong>Skill on each data set [95%]</strong></p>"
        return f'{super()._repr_html_()}\n<div class="tex2jax_ignore mathjax_ignore">{title}{each}</div>'
