"""Options with names such as `10 to 20`, which are a histogram's bins where the outcome is a number."""

import re

import numpy as np
import pandas as pd

from simulator.readers.quantities import is_quantity, typed_number
from simulator.readers.sheet import Sheet, Sheets, filled, folded, is_blank, per_value
from simulator.readers.tables.numeric.forms import is_among

_EDGE = r"([-+]?inf|\d{4}-\d\d-\d\d|[-+]?[$€£]?\d[\d,.]*%?)"
_RANGE = re.compile(rf"(?:between |from )?{_EDGE} ?(?:-|to|and|\.\.) ?<?{_EDGE}")
_BRACKETED = re.compile(rf"[\[(]{_EDGE}[,;] ?{_EDGE}[\])]")
_BELOW = re.compile(
    rf"(?:<=?|≤|under|below|up to|less than|fewer than|at most|before) ?{_EDGE}|{_EDGE} or (?:less|fewer)"
)
_ABOVE = re.compile(rf"(?:>=?|≥|over|above|more than|at least|after) ?{_EDGE}|{_EDGE}(?:\+| or more)")


def edges_in(name: str) -> tuple[str, str] | None:
    """A bin's edges, of which an open one is blank.

    >>> edges_in("10 to 20"), edges_in("<10"), edges_in("20+"), edges_in("low")
    (('10', '20'), ('', '10'), ('20', ''), None)
    """
    name = folded(name)
    if np.isfinite(typed_number(name)):
        return name, name
    if match := _RANGE.fullmatch(name) or _BRACKETED.fullmatch(name):
        return match[1], match[2]
    if match := _BELOW.fullmatch(name):
        return "", match[1] or match[2]
    if match := _ABOVE.fullmatch(name):
        return match[1] or match[2], ""
    return None


def with_named_bins(sheet: Sheet, sheets: Sheets) -> Sheet:
    """Give edges to the rows of such questions. Once one has a number as its outcome, open ones go with it."""
    edges = {name: edges_in(name) for name in filled(sheet["option"])}
    if "question" not in sheet or not any(pair and pair[0] != pair[1] for pair in edges.values()):
        return sheet
    outcomes: dict[str, str] = {}
    for other in sheets.values():
        stated = other.keep(~is_blank(other["outcome"]))
        outcomes |= zip(map(folded, stated["question"]), stated["outcome"], strict=True)

    pairs = pd.DataFrame({"question": sheet["question"], "option": sheet["option"]}).drop_duplicates().astype(object)
    resolved = set()
    still_open = set()
    for question, names in pairs.groupby("question")["option"].agg(set).items():
        outcome = outcomes.get(folded(str(question)))
        if not all(map(edges.get, names - {""})) or len(names) < 2:
            continue
        if outcome is None:
            still_open.add(str(question))
        elif is_quantity(outcome) and folded(outcome) not in map(folded, names):
            resolved.add(str(question))
    if not resolved:
        return sheet
    is_binned = is_among(sheet["question"], resolved | still_open)
    lower, upper = per_value(sheet["option"], lambda name: edges.get(name) or ("", "")).T
    sheet = sheet.with_values("bin_lower", np.where(is_binned, lower, ""))
    return sheet.with_values("bin_upper", np.where(is_binned, upper, ""))
