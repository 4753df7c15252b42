"""The scores of a run or a comparison, over all its replicates."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator.aggregators.auto import reliance
from simulator.aggregators.registry import BUILT_IN
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.errors import InputError, listing
from simulator.evaluation.differences import ENOUGH_QUESTIONS, ENOUGH_REPLICATES, Comparer, Key, holm
from simulator.evaluation.evaluate import Evaluation
from simulator.evaluation.lineup import BEST, YARDSTICKS
from simulator.evaluation.resampling import summarise_draws
from simulator.scenario.methods import Settings

MEASURES = ["brier", "log", "spherical", "absolute", "accuracy", "regret", "never_known", "lost"]
ACTIVITY = ["forecasters_per_question", "days_without_trade"]
# These are kept for the first replicate alone.
DETAILS = ("predictions", "parameters", "draws")


def stack(evaluations: dict[int, Evaluation]) -> dict[str, pd.DataFrame]:
    """Join replicates' tables, with a `replicate` column."""
    tables = {}
    for name in dict.fromkeys(name for evaluation in evaluations.values() for name in evaluation.tables):
        parts = {number: each.tables[name] for number, each in evaluations.items() if name in each.tables}
        if name in DETAILS:
            tables[name] = next(iter(parts.values()))
        else:
            tables[name] = pd.concat(parts, names=["replicate"]).reset_index("replicate").reset_index(drop=True)
    if "draws" in tables:
        tables["uncertainty"] = summarise_draws(tables["draws"])
    if "question_scores" not in tables:
        raise InputError(f"Every aggregator failed. The first: {tables['methods']['error'].iloc[0]}")
    return tables


def replicate_means(question_scores: pd.DataFrame) -> pd.DataFrame:
    """Each measure's weighted mean over questions, by replicate, arm and aggregator."""
    scores = question_scores.set_index(["replicate", "arm", "aggregator"])
    weighted = scores.reindex(columns=MEASURES).mul(scores["weight"], axis=0)
    totals = weighted.groupby(scores.index.names).sum(min_count=1)
    weights = scores["weight"].groupby(scores.index.names)
    return totals.div(weights.sum(), axis=0).assign(n_questions=weights.size())


def summarise(tables: dict[str, pd.DataFrame], baseline: Key) -> pd.DataFrame:
    """One row an arm and aggregator: days averaged within questions, then questions by weight, then replicates."""
    keys, methods = ["arm", "aggregator"], tables["methods"]
    means = replicate_means(tables["question_scores"]).groupby(keys).mean()
    status = methods.groupby(keys, sort=False).agg(unfitted=("unfitted", "mean"), error=("error", "max"))
    scores = means.reindex(status.index)
    scores.loc[status["error"] != ""] = np.nan
    failed = status["error"].get(baseline, "") != ""

    comparer, rows = Comparer(tables["question_scores"], methods), list[dict[str, float]]()
    for key, error in status["error"].items():
        if error or failed:
            rows.append({})
            continue
        difference, paired = comparer.difference(key, baseline), comparer.paired(key, baseline)
        row = {"difference": difference.value, "difference_low": difference.low, "difference_high": difference.high}
        tested = key != baseline and key[1] not in YARDSTICKS
        rows.append(row | ({"p": difference.p, "p_paired": paired.p} if tested else {}))
    columns = ["difference", "difference_low", "difference_high", "p", "p_paired"]
    tests = pd.DataFrame(rows, status.index, columns, dtype=float)
    tests.insert(4, "p_holm", holm(tests["p"].to_numpy()))
    scores.insert(0, "n_questions", scores.pop("n_questions").fillna(0).round().astype(int))
    scores.insert(2, "brier_half", scores["brier"] / 2)
    split = [scores.pop("never_known"), scores.pop("lost")]
    activity = tables.get("activity", methods).reindex(columns=["arm", *ACTIVITY]).groupby("arm").mean()
    return pd.concat([scores, tests, *split, status], axis=1).reset_index().join(activity, on="arm")


@dataclass(eq=False)
class Result:
    """`scores` is the summary; `tables` holds the rest by name. `tournament` and `truth` are the first replicate's."""

    title: str
    protocol: str
    baseline: Key
    settings: Settings
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    tournament: Tournament
    truth: Truth | None = None
    fitted: dict[Key, Any] = field(default_factory=dict)
    folder: Path | None = None

    @cached_property
    def scores(self) -> pd.DataFrame:
        return summarise(self.tables, self.baseline)

    @cached_property
    def comparer(self) -> Comparer:
        return Comparer(self.tables["question_scores"], self.tables["methods"])

    @property
    def replicates(self) -> int:
        return self.tables["methods"]["replicate"].nunique()

    @cached_property
    def names(self) -> dict[str, str]:
        """The aggregator behind each label."""
        return dict(zip(self.tables["methods"]["aggregator"], self.tables["methods"]["name"], strict=True))

    def contenders(self) -> pd.DataFrame:
        """The scores of the methods that ran, without the yardsticks."""
        return self.scores[~self.scores["aggregator"].isin(YARDSTICKS) & self.scores["brier"].notna()]

    def caveats(self) -> list[str]:
        """What a reader must know to trust the table."""
        scores, notes = self.scores, list(self.notes)
        markets = [arm for arm in self.tournament.markets if arm in set(scores["arm"])]
        if self.replicates >= ENOUGH_REPLICATES:
            notes.append(
                f"Intervals are t-intervals over {self.replicates} replicates, each with new questions and people."
            )
        elif scores["arm"].nunique() > 1:
            notes.append("Intervals pair by question and, between arms, also resample forecasters (whole teams).")
            resampled = set(self.tables["methods"].reindex(columns=["arm", "variance"]).dropna()["arm"])
            if set(markets) & resampled:
                notes.append("For the luck of who traded in a market, the mean of its recent orders is resampled.")
            if left_out := [arm for arm in scores["arm"].unique() if arm not in resampled]:
                notes.append(f"The intervals leave out who took part in {listing(left_out)}: it cannot be resampled.")
        else:
            notes.append("Intervals pair by question (by group where there is one), and hold for this crowd.")
        if scores["difference_low"].isna().all():
            notes[len(self.notes) :] = [f"An interval or a test needs {ENOUGH_QUESTIONS} independent questions."]
        if (scores["arm"].isin(markets) & ~scores["aggregator"].map(self.names).str.endswith("price")).any():
            notes.append("On a market arm, poll methods treat each trader's latest order as a forecast.")
        for row in scores[scores["days_without_trade"].notna()].drop_duplicates("arm").itertuples():
            notes.append(
                f"{row.arm}: {row.forecasters_per_question:.1f} traders per question; "
                f"{row.days_without_trade:.0%} of question-days without a trade."
            )
        for arm, unfitted in scores[scores["unfitted"] > 0].groupby("arm", sort=False):
            share, labels = unfitted["unfitted"].max(), listing(unfitted["aggregator"], 30)
            notes.append(
                f"{arm}: unfitted on up to {share:.0%} of question-days, with too little to learn from: {labels}."
            )
        if sided := [label for label, name in self.names.items() if name in BUILT_IN and BUILT_IN[name].sided]:
            notes.append(f"These depend on which side is called yes: {listing(sided)}.")
        for (arm, label), fit in (
            self.tables["parameters"].groupby(["arm", "aggregator"]) if "parameters" in self.tables else ()
        ):
            if self.names[label] == "auto":
                notes.append(
                    f"{arm}/{label} last relied on {reliance(dict(zip(fit['parameter'], fit['value'], strict=True)))}."
                )
        if BEST in self.names:
            notes.append(
                f"{BEST} is picked in hindsight. On a day without their forecast, an individual counts as average."
            )
        failures = scores[scores["error"] != ""]
        return notes + [f"FAILED {row.arm}/{row.aggregator}: {row.error}" for row in failures.itertuples()]
