"""Who gains and who loses in a market."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.diagnostics.crowds import traded_calendar
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.quotes import rows_while_open
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.differences import ENOUGH_QUESTIONS, mean_estimate
from simulator.evaluation.result import Result
from simulator.markets.exchange import MAKER

BUSIEST_SHARE = 0.05
SKILL_THIRDS = ("lowest third", "middle third", "highest third")
HALF_A_CENT = 0.005
MANIPULATOR = "manipulator"


@view
def scored_questions(result: Result) -> Array:
    return np.isin(traded_calendar(result).ids, scored_days(result).questions)


@view
def _gains(result: Result, arm: str) -> pd.DataFrame:
    """A row for each side of each trade on a resolved question, with its `profit` if contracts pay a dollar."""
    calendar = traded_calendar(result)
    trades = rows_while_open(result.tournament, "trades", arm, calendar, calendar.is_resolved)
    question = trades["question"].to_numpy()
    came_true = trades["option"] == calendar.outcome[question]
    profit = trades["quantity"] * (came_true - trades["price"])
    shared = trades[["question"]].assign(season=calendar.season[question])
    buyers = shared.assign(forecaster=trades["buyer"].astype(str), profit=profit)
    sellers = shared.assign(forecaster=trades["seller"].astype(str), profit=-profit)
    return pd.concat([buyers, sellers], ignore_index=True)


def _accounts(result: Result, arm: str) -> pd.DataFrame:
    accounts = result.tournament.accounts
    return accounts[accounts["arm"] == arm].astype({"forecaster": str})


def _traits(result: Result, arm: str) -> pd.DataFrame:
    """No rows, for real data."""
    if result.truth is None:
        return pd.DataFrame(columns=["type", "skill"])
    traits = result.truth.traits
    return traits[traits["arm"] == arm].set_index("forecaster")


@view
def trades_dollar_contracts(result: Result, arm: str) -> bool:
    """Whether there are trades, and they explain any accounts. In a pool, or with fees, they do not.

    Net worth less the profit from trades is what a trader was given, and all of one type are given the same.
    """
    gains = _gains(result, arm)
    profit = gains.groupby(["forecaster", "season"])["profit"].sum()
    accounts = _accounts(result, arm).join(profit, on=["forecaster", "season"])
    given = accounts["net_worth"] - accounts["profit"].fillna(0)
    kind = accounts["forecaster"].map(_traits(result, arm)["type"])
    alike = given.groupby([accounts["season"], kind], dropna=False)
    return not gains.empty and bool((alike.max() - alike.min() < HALF_A_CENT).all())


def _groupings(result: Result, arm: str, trades: pd.Series) -> dict[str, pd.Series]:
    """Ways to sort those who traded, given how many trades each made."""
    people = trades.drop(MAKER, errors="ignore")
    traits = _traits(result, arm).reindex(people.index)
    groupings = {"type": traits["type"].fillna("trader")}
    if MAKER in trades:
        groupings["type"][MAKER] = MAKER

    skill = traits["skill"][traits["type"] != MANIPULATOR].dropna().sort_values()
    if skill.nunique() >= len(SKILL_THIRDS):
        third = (skill.rank() - 0.5) / len(skill) * len(SKILL_THIRDS)
        groupings["skill"] = third.astype(int).map(dict(enumerate(SKILL_THIRDS)))

    busiest = round(BUSIEST_SHARE * len(people))
    if busiest:
        place = people.rank(method="first", ascending=False).sort_values()
        groupings["activity"] = (place <= busiest).map({True: f"busiest {BUSIEST_SHARE:.0%}", False: "the rest"})
    return groupings


def _of_group(gains: pd.DataFrame, questions: Array) -> dict[str, float]:
    by_person = gains.groupby("forecaster")["profit"].sum()
    by_question = gains.groupby("question")["profit"].sum().reindex(questions, fill_value=0)
    estimate = mean_estimate(by_question.to_numpy() * len(questions) / len(by_person))
    margin = estimate.margin if len(questions) >= ENOUGH_QUESTIONS else np.nan
    return {
        "traders": len(by_person),
        "share_who_gained": (by_person > HALF_A_CENT).mean(),
        "total": by_person.sum(),
        "profit": estimate.value,
        "profit_low": estimate.value - margin,
        "profit_high": estimate.value + margin,
    }


def _groups(result: Result, arm: str, sides: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.Index]]:
    """Each group's labels and members, among those who took these sides."""
    for by, group_of in _groupings(result, arm, sides["forecaster"].value_counts()).items():
        # Everyone together gains exactly nothing.
        if group_of.nunique() < 2:
            continue
        for group, members in group_of.groupby(group_of, sort=False):
            yield {"arm": arm, "by": by, "group": str(group)}, members.index


def _of_arm(result: Result, arm: str) -> list[dict[str, object]]:
    gains = _gains(result, arm)
    gains = gains[scored_questions(result)[gains["question"]]]
    questions = np.unique(gains["question"])
    rows: list[dict[str, object]] = []
    for labels, members in _groups(result, arm, gains):
        theirs = gains[gains["forecaster"].isin(members)]
        rows.append({**labels, **_of_group(theirs, questions)})
    return rows


@view
def profits(result: Result) -> pd.DataFrame:
    """Each group's dollars on the scored questions: in `total`, and a trader, with a 95% interval over questions."""
    rows = []
    for arm in result.tournament.markets:
        if trades_dollar_contracts(result, arm):
            rows += _of_arm(result, arm)
    if not rows:
        raise Unsupported("This needs a market's trades, with buyers and sellers, in contracts that pay a dollar.")
    return pd.DataFrame(rows)


@view
def final_wealth(result: Result) -> pd.DataFrame:
    """Each group's mean net worth after the last season, in the markets whose trades do not give profits."""
    rows = []
    for arm in result.tournament.markets:
        if trades_dollar_contracts(result, arm):
            continue
        accounts = _accounts(result, arm)
        last = accounts[accounts["season"] == accounts["season"].max()]
        net_worth = last.set_index("forecaster")["net_worth"]
        sides = _gains(result, arm).merge(last[["forecaster", "season"]])
        # Manipulators are given other sums than the rest, so their wealth cannot be compared.
        sides = sides[sides["forecaster"].map(_traits(result, arm)["type"]) != MANIPULATOR]
        for labels, members in _groups(result, arm, sides):
            rows.append({**labels, "traders": len(members), "net_worth": net_worth[members].mean()})
    return pd.DataFrame(rows)
