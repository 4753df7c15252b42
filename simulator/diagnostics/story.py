"""One question, day by day."""

import numpy as np
import pandas as pd

from simulator.diagnostics.days import scored_days
from simulator.diagnostics.methods import featured
from simulator.diagnostics.views import view
from simulator.evaluation.result import Result

# Marks a closed market's quotes, so that its last real ones are not carried forward.
_CLOSED = -1


@view
def liveliest_question(result: Result) -> str:
    """The one that moved most, by the oracle or else by the first arm's forecast."""
    days = scored_days(result)
    has_oracle = np.isfinite(days.oracle).any()
    path = days.oracle if has_oracle else days.forecast(featured(result)[0])
    cases = days.cases.assign(probability=path[days.layout.starts], width=days.layout.widths)
    by_question = cases.groupby("question")
    movement = by_question["probability"].std() * np.sqrt(by_question.size()) / by_question["width"].first()
    return movement.fillna(0).idxmax()


def facts_of(result: Result, question: str) -> pd.Series:
    return result.tournament.questions.set_index("question").loc[question]


def title_of(result: Result, question: str) -> str:
    text = facts_of(result, question)["text"]
    return question if pd.isna(text) else f"{question}: {text}"


def _standing_quotes(quotes: pd.DataFrame, dates: pd.Series) -> pd.DataFrame:
    """The bid and the ask at the end of these dates, averaged over the parallel markets that are open."""
    # An empty side of the book shows as 0 or 1.
    quotes = quotes.assign(date=quotes["time"].dt.floor("D"), bid=quotes["bid"].fillna(0), ask=quotes["ask"].fillna(1))
    quotes.loc[quotes["withdrawn"], ["bid", "ask"]] = _CLOSED
    last_of_day = quotes.pivot_table(["bid", "ask"], index="date", columns="market", aggfunc="last", observed=True)
    standing = last_of_day.ffill().reindex(dates, method="ffill")
    standing = standing.mask(standing == _CLOSED)
    return pd.DataFrame({side: standing[side].mean(axis=1) for side in ("bid", "ask")})


@view
def story(result: Result, question: str, aggregator: str | None) -> pd.DataFrame:
    """One method an arm on the question's first option, beside the oracle and an order book's bid and ask."""
    days = scored_days(result)
    days.require_daily()
    is_asked = (days.cases["question"] == question).to_numpy()
    rows = days.layout.starts[is_asked]
    dates = days.cases["date"][is_asked]
    option = facts_of(result, question)["options"][0]
    prices = result.tournament.prices
    prices = prices[(prices["question"] == question) & (prices["option"] == option)]

    tables = []
    for key in featured(result, aggregator):
        labels = key._asdict() | {"question": question, "date": dates, "option": option}
        table = pd.DataFrame(labels | {"probability": days.forecast(key)[rows], "oracle": days.oracle[rows]})
        quotes = prices[prices["arm"] == key.arm]
        if (quotes["ask"] > quotes["bid"]).any():
            table = table.join(_standing_quotes(quotes, dates), on="date")
        tables.append(table)
    return pd.concat(tables, ignore_index=True).dropna(axis=1, how="all")
