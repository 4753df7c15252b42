"""The categories of a hub's questions: their names, their order and the one that came true."""

import json

import pandas as pd

from simulator._utils.errors import InputError, column_option, listing
from simulator.readers.platforms.hub_config import HubConfig
from simulator.readers.sheet import Hints, folded
from simulator.readers.tables.shapes import ALL, stated_order


def _as_listed(seen: list[str], sequences: set[tuple[str, ...]], question: str) -> list[str]:
    """The order in the files, if every model agrees on it."""
    if any([name for name in seen if name in own] != list(own) for own in sequences):
        stated = column_option("ordered", "|".join(seen))
        raise InputError(f"The models list the categories of {question} in different orders. Give it, as in {stated}.")
    return seen


def categories(rows: pd.DataFrame, targets: pd.Series, config: HubConfig, hints: Hints) -> pd.DataFrame:
    """Each question's categories, and whether they are ordered. The tables themselves do not say."""
    stated = stated_order(hints)
    declined = hints.columns.get("ordered", "").lower() == "none"
    if "ordered" in hints.columns and stated is None and not declined:
        ways = f"{column_option('ordered', ALL)} or {column_option('ordered', 'low|middle|high')}"
        raise InputError(f"A hub's tables have no column that says what is ordered. Pass {ways}.")
    sequences = rows.drop_duplicates().groupby(["question", "forecaster"], sort=False)["option"].agg(tuple)
    found = {}
    for question, own in sequences.groupby("question"):
        seen = list(dict.fromkeys(name for names in sorted(own, key=len, reverse=True) for name in names))
        orders = [stated or [], *config.orders.get(targets[question], [])]
        order = next((order for order in orders if set(map(folded, seen)) <= set(map(folded, order))), None)
        if order is None and stated == []:
            order = _as_listed(seen, set(own), str(question))
        found[question] = (order or seen, order is not None and not declined)
    options = pd.DataFrame(found.values(), list(found), ["options", "ordered"])
    if stated and not any(names == stated for names in options["options"]):
        given = column_option("ordered", "|".join(stated))
        raise InputError(f"{given} fits no question. One has the categories {listing(options['options'].iloc[0])}.")
    return options


def with_outcomes(options: pd.DataFrame, oracle: pd.DataFrame) -> pd.DataFrame:
    """A category that no model gave a chance may still come true, and a lone category may fail to."""
    winners = oracle[oracle["value"] == 1].set_index("question")["category"]
    losers = set(zip(oracle["question"], oracle["category"], strict=True))
    listed = []
    outcomes = []
    for question, names, ordered in options.itertuples():
        outcome = winners.get(question, "")
        if outcome and folded(outcome) not in map(folded, names) and not ordered:
            names = [*names, outcome]
        if len(names) == 1:
            names = [names[0], f"not {names[0]}"]
            if not outcome and (question, names[0]) in losers:
                outcome = names[1]
        listed.append(json.dumps(names))
        outcomes.append(outcome)
    return options.assign(options=listed, outcome=outcomes)
