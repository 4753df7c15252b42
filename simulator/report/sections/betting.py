"""Whether a poll knows something that a market does not."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.formatting import Displayed, with_interval, with_interval_in_words
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import QUESTIONS_FOR_A_CLAIM, SIGNIFICANCE, holm
from simulator.evaluation.titles import label_title, the_label
from simulator.report.betting.bets import BANKROLL, Blender, Terms, growth, mean_profit, most_at_once, question_bets
from simulator.report.betting.pairing import (
    has_options,
    hindsight_in_the_day,
    market_notes,
    paired_days,
    pays_fixed_odds,
)
from simulator.report.drawing import (
    GREY,
    Axes,
    Figure,
    arm_colour,
    axes_for,
    colours,
    dots,
    height_for,
    intervals,
    panels,
    short,
)
from simulator.report.section import Section
from simulator.report.views import Unsupported, calendar_of, choose, scored_arms, scored_days, scored_keys, view

# MERGED What blending and betting found, as tables and in sentences.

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


# MERGED Every pool of a result against every market's price.


def _polls_and_markets(result: Result) -> tuple[list[str], list[str]]:
    arms = scored_arms(result) if result.tournament.markets else []
    markets = [arm for arm in arms if arm in result.tournament.markets]
    polls = [arm for arm in arms if arm not in markets]
    if not (polls and markets and has_options(result).any()):
        raise Unsupported("This needs a poll and a market that were scored on the same questions with options.")
    return polls, markets


def _pools(result: Result, blender: Blender) -> dict[Key, list[Array]]:
    days = scored_days(result)
    keys = [key for key in scored_keys(result) if key.arm == blender.poll]
    return {key: [days.forecast(key)[pairs.rows] for pairs in blender.parts] for key in keys}


def _blend_row(blender: Blender, pool: list[Array]) -> dict[str, Any]:
    weight, gain = blender.blend(blender.price, pool)
    _, beyond = blender.blend(blender.recalibrated_price, pool)
    price_brier = blender.score(blender.price)
    paired = blender.question_weight > 0
    return {
        "n_questions": paired.sum(),
        "n_groups": len(np.unique(blender.calendar.group[paired])),
        "price_brier": price_brier,
        "pool_brier": blender.score(pool),
        "blend_brier": price_brier - gain.value,
        "weight": weight,
        "gain": gain.value,
        "gain_low": gain.low,
        "gain_high": gain.high,
        "p": gain.p,
        "gain_recalibrated": beyond.value,
        "gain_recalibrated_low": beyond.low,
        "gain_recalibrated_high": beyond.high,
    }


def _blends(result: Result, blenders: list[Blender]) -> pd.DataFrame:
    rows = []
    for blender in blenders:
        for key, pool in _pools(result, blender).items():
            rows.append({"market": blender.market} | key._asdict() | _blend_row(blender, pool))
    table = pd.DataFrame(rows, columns=BLENDS)
    return table.assign(p_holm=holm(table["p"].to_numpy(float)))


def _return_row(bets: pd.DataFrame, at_once: float) -> dict[str, Any]:
    staked = np.average(bets["staked"], weights=bets["weight"])
    estimate = mean_profit(bets)
    profit = estimate.value
    return {
        "n_questions": len(bets),
        "n_groups_bet_on": bets["group"][bets["staked"] > 0].nunique(),
        "staked": staked,
        "profit": profit,
        "profit_low": estimate.low,
        "profit_high": estimate.high,
        "p": estimate.p,
        "return_on_stakes": 100 * profit / staked if staked else np.nan,
        "growth": growth(bets),
        "most_at_once": at_once,
        "return_on_funds": 100 * profit * bets["weight"].sum() / (BANKROLL * at_once),
    }


def _returns_and_bets(result: Result, blenders: list[Blender], terms: Terms) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not blenders:
        return pd.DataFrame(columns=RETURNS), pd.DataFrame(columns=BETS)
    calendar = calendar_of(result)
    rows = []
    tables = []
    for blender in blenders:
        at_once = most_at_once(calendar, blender.parts)
        without_a_poll = question_bets(calendar, blender.parts, blender.recalibrated_price, terms)
        control = {"profit_without_poll": np.average(without_a_poll["profit"], weights=without_a_poll["weight"])}
        for key, pool in _pools(result, blender).items():
            labels = {"market": blender.market} | key._asdict()
            bets = question_bets(calendar, blender.parts, pool, terms)
            rows.append(labels | _return_row(bets, at_once) | control)
            tables.append(bets.assign(**labels))
    returns = pd.DataFrame(rows, columns=RETURNS)
    returns["p_holm"] = holm(returns["p"].to_numpy(float))
    return returns, pd.concat(tables, ignore_index=True)[BETS]


@view
def betting_of(result: Result, settings: Settings | None = None) -> Betting:
    """On the terms in these settings, by default the result's own."""
    settings = settings or result.settings
    terms = Terms(settings.kelly, settings.spread, settings.fee)
    polls, markets = _polls_and_markets(result)
    refusal = hindsight_in_the_day(result)
    if refusal:
        notes = [refusal]
        blenders = []
    else:
        notes = [note for market in markets for note in market_notes(result, polls, market)]
        matched = [(poll, market) for market, poll in product(markets, polls) if paired_days(result, poll, market)]
        blenders = [Blender(result, poll, market) for poll, market in matched]

    open_to_bets = [blender for blender in blenders if pays_fixed_odds(result, blender.market)]
    returns, bets = _returns_and_bets(result, open_to_bets, terms)
    return Betting(
        blends=_blends(result, blenders),
        returns=returns,
        bets=bets,
        terms=terms,
        notes=notes,
        replicates=result.replicates,
    )


# MERGED The figure of pools against a market's price.

_LABELS = {"gain": "Blend's gain in Brier score (0 to 2)", "profit": "Profit on a bankroll of 100"}


def plot_betting(
    result: Result | Betting,
    ax: Axes | None = None,
    *,
    measure: Literal["gain", "profit"] = "gain",
    market: str | None = None,
) -> Axes:
    """Show what each pool adds to a market's price, with 95% intervals that each hold for one pool alone.

    Parameters
    ----------
    result : Result or Betting
        With a poll and a market, or what `bet` made of one.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    measure : {"gain", "profit"}
        What blending the pool with the price gains, or what betting it against the price makes on a question.
    market : str, optional
        By default, the first.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> arms = {"poll": {"size": 20}, "market": {"kind": "lmsr", "size": 20}}
    >>> result = simulator.run({"questions": {"count": 12, "one_shot": True}, "arms": arms}, aggregators="mean")
    >>> simulator.plots.plot_betting(result, measure="profit").get_xlabel()
    'Profit on a bankroll of 100'
    """
    betting = result if isinstance(result, Betting) else betting_of(result)
    name = choose("measure", measure, _LABELS)
    table = betting.blends if name == "gain" else betting.returns
    if table.empty:
        raise Unsupported(" ".join(betting.notes))
    market = choose("market", market, table["market"].unique())
    table = table[table["market"] == market]
    if isinstance(result, Betting):
        colour = table["arm"].map(colours(table["arm"])).tolist()
    else:
        colour = [arm_colour(result, arm) for arm in table["arm"]]

    ax = axes_for(ax, height=height_for(len(table)))
    dots(ax, table["arm"] + ": " + table["aggregator"].map(label_title), table[name], colour)
    intervals(ax, table[f"{name}_low"], table[f"{name}_high"], colour)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    ax.set(title=f"Against {short(market)}", xlabel=_LABELS[name])
    return ax


# MERGED The section on whether a poll knows something that a market does not.

_WHY = (
    "A pool is a poll's combined forecast. If it knows something more, blending it with the market's price should "
    "lower the error, and betting on it should pay."
)
_HOW = (
    "The Kelly stake is the one that makes a bankroll grow fastest. Each day's pool meets the first price that is as "
    "recent as itself, and bets are taken to be too small to move it. Intervals hold for these particular crowds."
)


def _figure(result: Result, betting: Betting) -> Figure:
    pools = betting.blends.groupby("market", sort=False).size()
    figure, axes = panels(2 * len(pools), height_for(pools.max()), columns=2)
    for market, left, right in zip(pools.index, axes[::2], axes[1::2], strict=True):
        plot_betting(result, left, measure="gain", market=market)
        if (betting.returns["market"] == market).any():
            plot_betting(result, right, measure="profit", market=market)
            right.tick_params(labelleft=False)
        else:
            right.remove()
    return figure


def pool_against_price(result: Result) -> Section:
    betting = betting_of(result)
    if betting.blends.empty:
        return Section(QUESTION, " ".join(betting.notes))
    paragraphs = [_WHY, *betting.findings(), *betting.notes, f"{betting.heading()}. {_HOW}"]
    text = "\n".join(paragraphs)
    tables = {"blends": betting.blends, "returns": betting.returns}
    parts = {
        "blends": "Blending a pool with the price of " + betting.blends["market"].astype(str),
        "returns": "Betting against the price of " + betting.returns["market"].astype(str),
    }
    return Section(QUESTION, text, tables, {"betting": _figure(result, betting)}, parts)
