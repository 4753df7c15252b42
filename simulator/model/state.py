"""Tables of how the open questions stand. Prices are probabilities, as in a `Tournament`."""

from collections.abc import Iterator, Sequence

import pandas as pd

from simulator.markets.book import NO_ASK
from simulator.markets.venue import Quotes
from simulator.model.institution import Institution
from simulator.model.markets import Market, as_probabilities
from simulator.model.questions import Question

_CONTRACT = ["arm", "market", "question", "option"]


def standing_forecasts(arms: Sequence[Institution], questions: Sequence[Question]) -> pd.DataFrame:
    rows = []
    for arm in arms:
        for question in questions:
            for agent, forecast in arm.standing_forecasts(question).items():
                for option, probability in zip(question.options, forecast, strict=False):
                    rows.append((arm.name, agent.name, question.name, option, probability))
    return pd.DataFrame(rows, columns=["arm", "forecaster", "question", "option", "probability"])


def consensus(arms: Sequence[Institution], questions: Sequence[Question]) -> pd.DataFrame:
    rows = []
    for arm in arms:
        for question in questions:
            forecast = arm.consensus(question) or []
            for option, probability in zip(question.options, forecast, strict=False):
                rows.append((arm.name, question.name, option, probability))
    return pd.DataFrame(rows, columns=["arm", "question", "option", "probability"])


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
