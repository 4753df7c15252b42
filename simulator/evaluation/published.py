"""Published figures beside the simulated ones."""

import numpy as np
import pandas as pd

from simulator.evaluation.differences import ENOUGH_REPLICATES, mean_estimate
from simulator.formatting import with_interval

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
