"""How a page shows its tables, and the headings and terms that several sections share.

A section brings the rest in a `TableStyle` of its own. The CSV files keep the plain names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

TITLES = {
    "settings": "Settings, best first",
    "winners": "Each setting's best method",
    "cells": "Every setting and method",
    "averages": "Average skill",
    "skills": "Skill on each data set",
    "datasets": "Data sets",
}
HEADINGS = {
    "aggregator": "Method",
    "Aggregator": "Method",
    "n_questions": "Questions",
    "brier": "Brier score",
    "brier_half": "Brier (0 to 1)",
    "crps": "CRPS",
    "wis": "WIS",
    "coverage_90": "90% held",
    "p": "p",
    "p_holm": "Corrected p",
    "p_corrected": "Corrected p",
    "top_chance": "Chance of the top",
    "rank_low": "Likely ranks",
    "relative_brier": "Relative Brier",
    "adjusted_brier": "Adjusted Brier",
    "versus_crowd": "Against the crowd",
    "next": "Next best",
    "cell": "Setting number",
    "dataset": "Data set",
    "tied": "Tied with the best",
    "key": "Key varied",
    "first_order": "Alone",
    "first_order_margin": "Alone, 95% margin",
    "total_margin": "Total, 95% margin",
}
TERMS = {
    "Arm": "One group of people, who forecast under one institution: a poll, teams or a market.",
    "Method": "A way to turn a crowd's forecasts or prices into one forecast. ptsim's commands call it an aggregator.",
    "People": "Those who forecast or placed an order, which may be fewer than were enrolled.",
    "Brier score": (
        "The squared error of the probabilities, from 0 (perfect) to 2. Even odds on yes or no score 0.5. "
        "On a number, a miss far beyond the question's range can score above 2."
    ),
    "Brier (0 to 1)": "Half of the Brier score, as many papers give it.",
    "Accuracy": "How often the option that was thought likeliest came true.",
    "Regret": (
        "The Brier distance to the oracle, an ideal forecaster who has seen all the evidence so far. "
        "Only a simulation knows it. It has less luck in it than the Brier score, and lower is better."
    ),
    "Difference": "This row's score less the baseline's. In Brier scores, below 0 is better than the baseline.",
    "Difference from the best": "This row's regret less that of the best setting, in the same replicates.",
    "95% interval": "The range that the data leaves open for the figure to its left.",
    "p": "How often luck alone would give a result at least this far from 0.",
    "Corrected p": (
        "How often luck alone would give a result this far from 0, allowing for the number of comparisons. "
        "Below 0.05 is called clear."
    ),
    "CRPS": "The continuous ranked probability score: an absolute error for a whole distribution. Lower is better.",
    "WIS": "The weighted interval score, which is close to CRPS. Lower is better.",
    "90% held": "How often the outcome fell within the 90% interval. The ideal is 0.9.",
    "Coverage": "The share of all questions' days on which someone had a forecast.",
    "Against the crowd": "The Brier score less the average person's on the same days. Below 0 is better.",
    "Likely ranks": "The range in which someone's rank by true skill lies, with a chance of 95%.",
    "Lead": "How much lower the winner's regret is than the next best's.",
    "Clear": "Whether the winner leads every other method by more than luck, allowing for the number of comparisons.",
}
DECIMALS = {"net_worth": 2}
SIGNED = ("difference", "skill", "versus_crowd")
NEVER_FOLDED = ("settings", "averages")


def _in_words(name: str) -> str:
    """A name as a heading. Names that are not ptsim's own, such as a swept key, stay as they are."""
    return name.replace("_", " ").capitalize() if name.isidentifier() and name.islower() else name


@dataclass(frozen=True, eq=False)
class TableStyle:
    """How the page shows a section's tables. It adds to the shared words above, and goes before them.

    Attributes
    ----------
    titles, headings : dict
        By the name of a table, and of a column. One without an entry is named in words: `net_worth` is "Net worth".
    terms : dict
        What a heading means, which is given under the first table that has it.
    decimals : dict
        For columns that should not have three.
    signed, only_in_files : sequence
        Columns whose positive values get a plus, and columns that the page leaves to the CSV file.
    never_folded : sequence
        Tables that stay open beside a figure, however long they are.
    """

    titles: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)
    terms: Mapping[str, str] = field(default_factory=dict)
    decimals: Mapping[str, int] = field(default_factory=dict)
    signed: Sequence[str] = ()
    only_in_files: Sequence[str] = ()
    never_folded: Sequence[str] = ()

    def title(self, table: str) -> str:
        return self.titles.get(table) or TITLES.get(table) or _in_words(table)

    def heading(self, table: str, column: str, default: str = "") -> str:
        # A benchmark's other columns are named after its data sets.
        if table == "skills" and column != "Aggregator":
            return column
        if (table, column) == ("settings", "difference"):
            return "Difference from the best"
        return self.headings.get(column) or HEADINGS.get(column) or default or _in_words(column)


PLAIN = TableStyle()
