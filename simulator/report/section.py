"""One part of a report."""

from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure


@dataclass(eq=False)
class Section:
    """One part of a report.

    Attributes
    ----------
    title, text : str
        Its heading and its caption.
    tables : dict of DataFrame
        By the names of their CSV files.
    figures : dict of Figure
        By the names of their SVG files.
    """

    title: str
    text: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Later figures are drawn from the same tables, and must not see a user's changes.
        self.tables = {name: table.copy() for name, table in self.tables.items()}
