"""`aggregate`: probabilities for the questions that are still open."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from simulator.aggregators.auto import Auto, reliance
from simulator.aggregators.contract import check_unseen, fit, predict
from simulator.arrays import Array
from simulator.data.tournament import BINARY, Tournament
from simulator.errors import InputError
from simulator.evaluation.calendar import Calendar, parse_day
from simulator.evaluation.cases import scored_cases
from simulator.evaluation.individuals import Individuals
from simulator.evaluation.lineup import Contender, MethodsLike, line_up
from simulator.evaluation.plan import crowds
from simulator.evaluation.protocols import Fold, training_panel
from simulator.evaluation.timeline import Timeline
from simulator.experiments.resample import resampled
from simulator.experiments.sources import Source, read
from simulator.progress import track
from simulator.scenario.methods import Settings
from simulator.spelling import command, option

KEYS = ["arm", "aggregator", "question", "option"]
AWAITING = "closed, awaiting outcome"


@dataclass(eq=False)
class Aggregation:
    probabilities: pd.DataFrame
    leaderboard: pd.DataFrame
    notes: list[str]
    fitted: dict[tuple[str, str], Any]


class Outlook:
    """A tournament as of one day: what is open, and what can be learned from."""

    def __init__(self, tournament: Tournament, as_of: str | None) -> None:
        self.calendar = calendar = Calendar(tournament)
        self.examples = scored_cases(calendar, Settings())[0]
        if as_of is None:
            self.today = parse_day(date.today().isoformat())
            self.day = int(
                max(self.today, calendar.first.max(), calendar.end, *calendar.known_from[calendar.is_resolved])
            )
        elif calendar.timed:
            self.today = self.day = parse_day(as_of)
        else:
            raise InputError(f"{option('as_of', as_of)} needs times, and this data has none.")
        # Data that runs ahead of the clock has its own present.
        self.now = self.today if as_of else max(self.today, calendar.end)
        self.known = calendar.known_from <= self.day
        self.waiting = ~self.known & ~calendar.voided & (calendar.first <= self.day)
        self.timelines = crowds(tournament, calendar, orders=False)

    def _forecast(self, timeline: Timeline, contender: Contender) -> tuple[pd.DataFrame, Any]:
        fold = Fold(self.known, self.known, np.zeros(0, bool), self.today + 1)
        training = training_panel(timeline, self.examples, fold, Settings().snapshots)
        stands = (timeline.day <= self.day) & (timeline.until > self.day)
        asked = np.intersect1d(np.flatnonzero(self.waiting), timeline.question[stands])
        snapshot = timeline.snapshot(asked, np.full(len(asked), self.day), self.known, training)
        instance, rows = contender.make(), snapshot.standing.rows
        try:
            fit(instance, snapshot)
            check_unseen(instance, rows.question, snapshot.origin)
            probability = predict(instance, snapshot) if len(asked) else np.zeros(0)
        except (Exception, SystemExit) as error:
            raise InputError(f"The aggregator {contender.label} failed: {type(error).__name__}: {error}") from error

        question = np.repeat(asked, self.calendar.widths[asked])
        options = zip(self.calendar.options[question], rows.option, strict=True)
        entries = snapshot.standing.entries
        ages = pd.Series(self.now - np.floor(entries.time)).groupby(entries.row).median()
        table = {
            "question": rows.question,
            "option": [names[position] for names, position in options],
            "probability": probability,
            "n_forecasters": snapshot.standing.sizes,
            "status": np.where(self.calendar.closed[question] <= self.now, AWAITING, "open"),
            "median_age_days": ages.to_numpy() if timeline.timed else np.nan,
        }
        return pd.DataFrame(table), instance

    def forecasts(self, contenders: list[Contender]) -> tuple[pd.DataFrame, dict[tuple[str, str], Any]]:
        tables, fitted = [], {}
        for (arm, reads), timeline in self.timelines.items():
            for contender in (contender for contender in contenders if contender.reads == reads):
                table, fitted[arm, contender.label] = self._forecast(timeline, contender)
                tables.append(table.assign(arm=arm, aggregator=contender.label))
        if not tables:
            raise InputError(
                "None of these aggregators runs on this data: prices need a price method, and forecasts another."
            )
        return pd.concat(tables).set_index(KEYS), fitted

    def leaderboard(self) -> pd.DataFrame:
        known = self.known[self.examples.question]
        polls = {arm: line for (arm, reads), line in self.timelines.items() if reads == "forecasts" and known.any()}
        boards = {
            arm: Individuals(line, self.examples, Settings().log_floor).leaderboards(known)[0]
            for arm, line in polls.items()
        }
        return pd.concat(boards, names=["arm"]).reset_index("arm").reset_index(drop=True) if boards else pd.DataFrame()


def _interval(probability: Array, draws: Array) -> tuple[Array, Array]:
    """From the draws' standard deviation on the arcsine scale, which needs few draws and stays within 0 to 1."""
    angles = pd.DataFrame(np.arcsin(np.sqrt(draws)))
    margin = (stdtrit(angles.count() - 1, 0.975) * angles.std()).to_numpy()
    low, high = (np.sin((np.arcsin(np.sqrt(probability)) + side * margin).clip(0, np.pi / 2)) ** 2 for side in (-1, 1))
    return np.minimum(low, probability), np.maximum(high, probability)


def _how_fitted(name: str, instance: Any) -> str:
    if not getattr(instance, "learns", False):
        return ""
    if not instance.fitted_:
        return f"{name} had too few resolved questions to learn from, and ran unfitted."
    relied = f", and relied on {reliance(instance.shares_)}" if isinstance(instance, Auto) else ""
    return f"{name} learned from {len(instance.trained_on_)} resolved questions{relied}."


def aggregate(
    source: Source,
    aggregators: MethodsLike = "auto",
    *,
    as_of: str | None = None,
    resamples: int = 30,
    seed: int = 1,
    **reading: Any,
) -> Aggregation:
    """Learn from the resolved questions and give probabilities for the open ones, now or as of a date."""
    contenders, tournament = line_up(aggregators), read(source, **reading)
    if tournament.markets and not any(contender.reads == "prices" for contender in contenders):
        contenders += line_up("last-price")
    as_of = None if as_of in (None, "now") else str(as_of)
    outlook = Outlook(tournament, as_of)
    notes, rng, draws = list(tournament.notes), np.random.default_rng(seed), []
    with threadpool_limits(1):
        table, fitted = outlook.forecasts(contenders)
        if table.empty:
            raise InputError(
                "No open question has a forecast. Leave open questions' outcomes blank, "
                f"give {option('as_of')} an earlier date, or use {command('compare')}."
            )
        for _ in track(range(resamples if tournament.polls else 0), "Resamples"):
            other = resampled(tournament, rng, fixed=~outlook.known)
            draws.append(Outlook(other, as_of).forecasts(contenders)[0]["probability"].reindex(table.index))
    table["low"], table["high"] = _interval(
        table["probability"].to_numpy(), np.reshape(draws, (len(draws), len(table)))
    )
    table = table.reset_index()
    table.loc[table["arm"].isin(tournament.markets) | (table["n_forecasters"] < 2), ["low", "high"]] = np.nan
    table.loc[table["arm"].isin(tournament.markets), "n_forecasters"] = np.nan

    notes += [note for key, instance in fitted.items() if (note := _how_fitted("/".join(key), instance))]
    if silent := int(outlook.waiting.sum()) - table["question"].nunique():
        notes.append(f"{silent} open questions have no forecast yet, and are left out.")
    closed = table["question"][table["status"] == AWAITING].nunique()
    if closed:
        notes.append(f"{closed} questions have closed and await their outcome. Their forecasts are as of the close.")
    if as_of and outlook.calendar.undated:
        notes.append("Questions with no closing date count as resolved from the day after their last forecast.")
    if draws:
        notes.append(
            f"low and high are a 95% interval from {resamples} refits on resampled forecasters and resolved questions. "
            "It covers what the method would say with another such crowd and history, not the true chance: "
            "an error that the whole crowd shares is outside it."
        )
    columns = [name for name in ("arm", "aggregator") if table[name].nunique() > 1] + ["question"]
    columns += ["option"] * bool((table["option"] != BINARY[0]).any())
    columns += ["probability", "low", "high", "n_forecasters"]
    if np.isfinite(outlook.calendar.closed).any():
        columns.append("status")
    if outlook.calendar.timed:
        columns.append("median_age_days")
    table = table[columns].astype({"n_forecasters": "Int64"})
    return Aggregation(table, outlook.leaderboard(), notes, fitted)
