"""How a tournament unfolded, in a few statistics that real and simulated ones share.

They cover the resolved yes/no questions, each counting alike. Brier scores here run from 0 to 1.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from simulator._utils.arrays import Array, positions_within, starts_of
from simulator.data.question_types import Binary
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.result import Result
from simulator.report.section import Section
from simulator.report.sections.markets import CONTRACT, daily_change, daily_quotes, rows_while_open
from simulator.report.views import Unsupported

FACTS = {
    "share_true": "Share of questions that come true",
    "share_early": "Share that close over a week early",
    "true_if_early": "Share true among those",
    "true_if_on_time": "Share true among the rest",
    "brier_first_third": "Price's Brier score, first third of life",
    "brier_middle_third": "Price's Brier score, middle third",
    "brier_last_third": "Price's Brier score, last third",
    "slope": "Slope of the outcome on the price's log-odds",
    "intercept": "Intercept of that fit",
    "move_correlation": "Correlation of one daily price move with the next",
    "updates_toward_no": "Share of updates that move toward no",
    "disagreement": "Standard deviation of last forecasts within a question",
    "brier_ratio": "Their mean's Brier score over the average person's",
}
THIRDS = ("brier_first_third", "brier_middle_third", "brier_last_third")
EARLY_DAYS = 7
POINTS_A_LIFE = 10
CLIP = 0.01
# A correlation over two pairs is always 1 or -1.
FEWEST_PAIRS = 3
ROUNDING_ERROR = 1e-12


def _mean(values: Array | pd.Series) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def _known(found: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}


def _move_correlation(daily: pd.DataFrame) -> float:
    """The mean over contracts of the correlation of one price move with the next, on days when the price changed."""
    moves = daily[CONTRACT].assign(move=daily_change(daily, "price"))
    moves = moves[moves["move"].abs() > 0]
    pairs = moves.assign(previous=moves.groupby(CONTRACT, observed=True)["move"].shift()).dropna()
    by_contract = pairs.groupby(CONTRACT, observed=True)[["move", "previous"]]
    centred = pairs[["move", "previous"]] - by_contract.transform("mean")
    squares = (centred**2).assign(product=centred["move"] * centred["previous"])
    sums = squares.groupby(by_contract.ngroup()).sum()
    scale = np.sqrt(sums["move"] * sums["previous"])
    enough = (by_contract.size().to_numpy() >= FEWEST_PAIRS) & (scale > ROUNDING_ERROR)
    return _mean(sums["product"][enough] / scale[enough])


def _brier_by_thirds(question: Array, brier: Array, days: Array) -> dict[str, float]:
    life = np.repeat(days, days)
    third = ((positions_within(days) + 0.5) / life * len(THIRDS)).astype(int)
    found = {}
    for number, name in enumerate(THIRDS):
        in_third = (third == number) & (life >= len(THIRDS))
        found[name] = _mean(pd.Series(brier[in_third]).groupby(question[in_third]).mean())
    return found


def _logistic_fit(price: Array, came_true: Array) -> dict[str, float]:
    """Regress the outcome on the price's log-odds. If one threshold parts the outcomes, there is no finite fit."""
    log_odds = logit(price.clip(CLIP, 1 - CLIP))
    yes = log_odds[came_true]
    no = log_odds[~came_true]
    if not (len(yes) and len(no) and yes.min() < no.max() and no.min() < yes.max()):
        return {}
    design = np.column_stack([log_odds, np.ones(len(log_odds))])

    def loss(coefficients: Array) -> tuple[float, Array]:
        fitted = design @ coefficients
        gradient = (expit(fitted) - came_true) @ design / len(fitted)
        return np.mean(np.logaddexp(0, fitted) - came_true * fitted), gradient

    slope, intercept = minimize(loss, [1, 0], jac=True, tol=1e-9).x
    return {"slope": slope, "intercept": intercept}


class Facts:
    """A tournament's FACTS, without those that its data cannot give. `among` marks the questions to use."""

    def __init__(self, tournament: Tournament, among: Array | bool = True) -> None:
        self.tournament = tournament
        self.calendar = Calendar(tournament)
        is_binary = np.array([isinstance(kind, Binary) for kind in tournament.types])
        self.used = is_binary & self.calendar.is_resolved & among
        self.came_true = self.calendar.outcome == 0

    def of(self, arm: str | None) -> dict[str, float]:
        """An arm's facts or, for None, those of the questions."""
        if arm is None:
            return self.of_questions()
        if arm in self.tournament.markets:
            return self.of_market(arm)
        return self.of_poll(arm) if arm in self.tournament.polls else {}

    def of_questions(self) -> dict[str, float]:
        calendar = self.calendar
        days_early = calendar.deadline - calendar.closed
        is_dated = self.used & np.isfinite(days_early) & ~calendar.has_deadline_only
        is_early = days_early[is_dated].round() > EARLY_DAYS
        came_true = self.came_true[is_dated]
        found = {
            "share_true": _mean(self.came_true[self.used]),
            "share_early": _mean(is_early),
        }
        if is_early.any():
            found["true_if_early"] = _mean(came_true[is_early])
            found["true_if_on_time"] = _mean(came_true[~is_early])
        return _known(found)

    def of_poll(self, arm: str) -> dict[str, float]:
        forecasts = self._rows("forecasts", arm)
        answer = ["question", "forecaster"]
        moves = forecasts[~forecasts["withdrawn"]].groupby(answer, observed=True)["probability"].diff()
        moves = moves[moves.abs() > 0]

        last = forecasts.drop_duplicates(answer, keep="last")
        last = last[~last["withdrawn"]]
        last = last[last.duplicated("question", keep=False)]
        error = last["probability"] - self.came_true[last["question"]]
        errors = error.groupby(last["question"])
        brier_of_mean = _mean(errors.mean() ** 2)
        brier_of_people = _mean((error**2).groupby(last["question"]).mean())
        found = {
            "updates_toward_no": _mean(moves < 0),
            "disagreement": _mean(errors.std()),
            "brier_ratio": brier_of_mean / brier_of_people if brier_of_people else np.nan,
        }
        return _known(found)

    def of_market(self, arm: str) -> dict[str, float]:
        daily = self.daily_prices(arm)
        averaged = daily.groupby(["question", "day"], as_index=False)["price"].mean()
        question = averaged["question"].to_numpy()
        price = averaged["price"].to_numpy()
        came_true = self.came_true[question]
        _, days = np.unique(question, return_counts=True)

        middles = (np.arange(POINTS_A_LIFE) + 0.5) / POINTS_A_LIFE
        points = (starts_of(days)[:, None] + days[:, None] * middles).astype(int).ravel()
        found = _brier_by_thirds(question, (price - came_true) ** 2, days)
        found |= _logistic_fit(price[points], came_true[points])
        found["move_correlation"] = _move_correlation(daily)
        return _known(found)

    def daily_prices(self, arm: str) -> pd.DataFrame:
        """Each contract's days from its first trade."""
        return daily_quotes(self._rows("prices", arm), self.calendar).dropna(subset="price")

    def _rows(self, table: str, arm: str) -> pd.DataFrame:
        return rows_while_open(self.tournament, table, arm, self.calendar, self.used)


def facts_of(tournament: Tournament) -> pd.DataFrame:
    """Each `fact` and its `value`, by `arm`. Facts about the questions have no arm."""
    facts = Facts(tournament)
    arms = [None, *tournament.markets, *tournament.polls]
    rows = [(arm, name, value) for arm in arms for name, value in facts.of(arm).items()]
    return pd.DataFrame(rows, columns=["arm", "fact", "value"]).astype({"arm": "str", "value": float})


def facts_section(result: Result) -> Section:
    table = facts_of(result.tournament)
    if table.empty:
        raise Unsupported("This needs resolved yes/no questions.")
    text = "On all the resolved yes/no questions, each counting alike. Brier scores here run from 0 to 1."
    if result.tournament.markets:
        text += " A slope above 1 means that prices were too timid, and an intercept below 0 that they leaned to yes."
    return Section("How the tournament unfolded", text, {"facts": table.assign(fact=table["fact"].map(FACTS))})
