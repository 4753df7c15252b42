"""What blending and betting found, as tables and in sentences."""

from dataclasses import dataclass

import pandas as pd

from simulator.diagnostics.betting.kelly import Terms
from simulator.display import Displayed
from simulator.evaluation.differences import QUESTIONS_FOR_A_CLAIM, SIGNIFICANCE
from simulator.evaluation.titles import the_label
from simulator.formatting import with_interval, with_interval_in_words

QUESTION = "Does the poll know something that the market does not?"
POOL = ["market", "arm", "aggregator"]
BLENDS = [
    *POOL,
    *("n_questions", "n_groups", "price_brier", "pool_brier", "blend_brier", "weight"),
    *("gain", "gain_low", "gain_high", "p", "p_holm"),
    *("gain_recalibrated", "gain_recalibrated_low", "gain_recalibrated_high"),
]
RETURNS = [
    *POOL,
    *("n_questions", "n_groups_bet_on", "staked", "profit", "profit_low", "profit_high", "p", "p_holm"),
    *("profit_without_poll", "return_on_stakes", "growth", "most_at_once", "return_on_funds"),
]
BETS = [*POOL, "question", "group", "weight", "staked", "profit"]


def _amount(row: pd.Series, name: str, digits: int) -> str:
    return with_interval_in_words(row[name], row[f"{name}_low"], row[f"{name}_high"], digits)


def _best(rows: pd.DataFrame, name: str) -> tuple[pd.Series, str]:
    """The row with the highest value, and what to call its pool."""
    row = rows.loc[rows[name].idxmax()]
    pool = f"{the_label(row['aggregator'])} ({row['arm']})"
    return row, pool if len(rows) == 1 else f"the best of {len(rows)} pools, {pool},"


def _doubt(row: pd.Series, name: str, groups: int) -> str:
    """Why a gain may not be claimed; nothing if it may."""
    if row[name] <= 0:
        return f"no {name}"
    if groups < QUESTIONS_FOR_A_CLAIM or pd.isna(row["p_holm"]):
        return "too few questions to tell that from luck"
    if row["p_holm"] < SIGNIFICANCE:
        return ""
    return "among so many tries, that could be luck" if row["p"] < SIGNIFICANCE else "that could be luck"


def _of_blends(market: str, blends: pd.DataFrame) -> str:
    row, pool = _best(blends, "gain")
    judgement = _doubt(row, "gain", row["n_groups"])
    if not judgement and row["gain_recalibrated_low"] > 0:
        judgement = "the poll knows something that the market does not"
    elif not judgement:
        judgement = "more than luck explains, but perhaps no more than recalibrating the price would give"
    gain = _amount(row, "gain", 4)
    return f'Blended with the price in "{market}", {pool} has a gain (a fall in Brier score) of {gain}: {judgement}.'


def _of_returns(market: str, returns: pd.DataFrame) -> str:
    if not returns["staked"].any():
        return f'No pool found a bet in "{market}" that was worth its costs.'
    row, pool = _best(returns, "profit")
    judgement = _doubt(row, "profit", row["n_groups_bet_on"])
    if not judgement:
        control = f"{row['profit_without_poll']:+z.2f}"
        judgement = f"more than luck explains. With no poll, the recalibrated price makes {control}"
    profit = _amount(row, "profit", 2)
    return f'Betting in "{market}", {pool} makes {profit} on a bankroll of 100 a question: {judgement}.'


@dataclass(eq=False, repr=False, kw_only=True)
class Betting(Displayed):
    """What `bet` found. Brier scores run from 0 to 2, and money is out of a bankroll of 100 a question.

    Attributes
    ----------
    blends : DataFrame
        One row a market and pool: the pool's `weight` in the best blend, and the `gain` in Brier score over the price
        with weights learned out of sample. `gain_recalibrated` is the same over a recalibrated price.
    returns : DataFrame
        One row a market and pool: what was `staked` on the average question, and the `profit`.
        `profit_without_poll` is what the recalibrated price makes against the price.
    bets : DataFrame
        The stakes and profits by question.
    terms
        The `kelly` fraction, the `spread` and the `fee`.

    See Also
    --------
    bet
    """

    blends: pd.DataFrame
    returns: pd.DataFrame
    bets: pd.DataFrame
    terms: Terms
    notes: list[str]
    replicates: int

    def tables(self) -> dict[str, pd.DataFrame]:
        """Those that have rows, by name."""
        tables = {"blends": self.blends, "returns": self.returns, "bets": self.bets}
        return {name: table for name, table in tables.items() if len(table)}

    def heading(self) -> str:
        kelly, spread, fee = self.terms
        replicate = " in replicate 1" if self.replicates > 1 else ""
        costs = f"a spread of {spread:g} and a fee of {100 * fee:g}% of winnings"
        return f"Pools against the price{replicate}: {kelly:g} of the Kelly stake, {costs}"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        rows = self.blends.merge(self.returns, how="left", on=POOL, suffixes=("", "_of_profit"))
        table = {
            "Market": rows["market"],
            "Pool": rows["arm"] + "/" + rows["aggregator"],
            "Weight": rows["weight"],
            "Blend's gain [95%]": with_interval(rows, "gain", digits + 1),
            "p (Holm)": rows["p_holm"],
            "Profit on 100 [95%]": with_interval(rows, "profit", max(digits - 1, 0)),
            "p (Holm) of profit": rows["p_holm_of_profit"],
        }
        return pd.DataFrame(table)

    def findings(self) -> list[str]:
        sentences = []
        for market, blends in self.blends.groupby("market", sort=False):
            sentences.append(_of_blends(str(market), blends))
            returns = self.returns[self.returns["market"] == market]
            if len(returns):
                sentences.append(_of_returns(str(market), returns))
        return sentences

    def caveats(self) -> list[str]:
        return self.notes
