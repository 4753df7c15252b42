"""One part of a report."""

from dataclasses import dataclass, field

import pandas as pd

from simulator.evaluation.methods import INDIVIDUALS
from simulator.report.drawing import Figure
from simulator.report.headings import PLAIN, TableStyle


@dataclass(eq=False)
class Section:
    """One part of a report.

    Attributes
    ----------
    title, text : str
        Its heading and its caption, with a paragraph a line.
    tables : dict of DataFrame
        By the names of their CSV files.
    figures : dict of Figure
        By the names of their SVG files.
    parts : dict of Series
        For a table that the page shows as several, the title of the one that each row belongs to.
    style : TableStyle
        Its tables' own titles, headings and definitions.
    every_replicate : bool
        Whether it covers every replicate of a result. If not, the report says that it shows the first.
    """

    title: str
    text: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    parts: dict[str, pd.Series] = field(default_factory=dict)
    style: TableStyle = PLAIN
    every_replicate: bool = False

    def __post_init__(self) -> None:
        # Later figures are drawn from the same tables, and must not see a user's changes.
        self.tables = {name: table.copy() for name, table in self.tables.items()}


def people_apart(scores: pd.DataFrame) -> pd.Series:
    """The `parts` of a table of scores, which set single people apart from methods."""
    is_person = scores["aggregator"].isin(INDIVIDUALS).rename(None)
    return is_person.map({False: "Methods, best first", True: "Single people, for comparison"})
