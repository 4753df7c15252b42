"""Tables of how the open questions stand. Prices are probabilities, as in a `Tournament`."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from simulator.markets.book import NO_ASK
from simulator.markets.venue import Quotes
from simulator.model.institution import Institution
from simulator.model.markets import Market, as_probabilities
from simulator.model.questions import Question
from simulator.model.results import as_quantiles

_CONTRACT = ["arm", "market", "question", "option"]


def _table(rows: list[tuple[Any, ...]], authors: list[str], questions: Sequence[Question]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*authors, "question", "option", "probability"])
    numeric = [question.name for question in questions if question.quantity]
    if not numeric:
        return table
    level = table["option"].where(table["question"].isin(numeric)).to_numpy(float)
    return table.assign(**as_quantiles(table["probability"].to_numpy(float), level))


def standing_forecasts(arms: Sequence[Institution], questions: Sequence[Question]) -> pd.DataFrame:
    rows = []
    for arm in arms:
        for question in questions:
            for agent, forecast in arm.standing_forecasts(question).items():
                for entry, number in zip(question.entries, forecast, strict=False):
                    rows.append((arm.name, agent.name, question.name, entry, number))
    return _table(rows, ["arm", "forecaster"], questions)


def consensus(arms: Sequence[Institution], questions: Sequence[Question]) -> pd.DataFrame:
    rows = []
    for arm in arms:
        for question in questions:
            forecast = arm.consensus(question) or []
            for entry, number in zip(question.entries, forecast, strict=False):
                rows.append((arm.name, question.name, entry, number))
    return _table(rows, ["arm"], questions)


def _contracts(arms: Sequence[Institution]) -> Iterator[tuple[tuple[str, ...], Quotes]]:
    markets = [arm for arm in arms if isinstance(arm, Market)]
    for arm in markets:
        for question, venues in arm.venues.items():
            for number, venue in enumerate(venues[: arm.running], 1):
                for option, contract in zip(question.options, venue.quotes, strict=False):
                    yield (arm.name, str(number), question.name, option), contract


def quotes(arms: Sequence[Institution]) -> pd.DataFrame:
    rows = [(*where, *as_probabilities(contract)) for where, contract in _contracts(arms)]
    return pd.DataFrame(rows, columns=[*_CONTRACT, "price", "bid", "ask"])


def books(arms: Sequence[Institution]) -> pd.DataFrame:
    rows = []
    for where, contract in _contracts(arms):
        bids, asks = contract.depth(levels=NO_ASK)
        rows += [(*where, True, price / 100, quantity) for price, quantity in bids]
        rows += [(*where, False, price / 100, quantity) for price, quantity in asks]
    return pd.DataFrame(rows, columns=[*_CONTRACT, "buy", "price", "quantity"])
