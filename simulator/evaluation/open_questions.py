"""A tournament as of one day: what is open, and what can be learned from."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simulator.aggregators.contract import check_unseen, fit, predict
from simulator.aggregators.snapshot import Snapshot
from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.errors import InputError, counted
from simulator.evaluation.baseline import Key
from simulator.evaluation.calendar import Calendar, in_days, parse_day
from simulator.evaluation.cases import scored_cases
from simulator.evaluation.methods import Method
from simulator.evaluation.numeric_methods import for_questions_of
from simulator.evaluation.plan import crowds
from simulator.evaluation.protocols import Fold, training_panel
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.ranking.boards import leaderboards
from simulator.evaluation.scores import table_of
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline
from simulator.spelling import option

AWAITING = "closed, awaiting outcome"
SECONDS_A_DAY = 86_400
WHERE = ["arm", "aggregator", "question", "option"]
_SETTINGS = Settings()


def _fit_and_predict(method: Method, snapshot: Snapshot) -> tuple[Any, Array]:
    try:
        aggregator = method.create()
        fit(aggregator, snapshot)
        check_unseen(aggregator, snapshot.standing.rows.question, snapshot.origin)
        probabilities = predict(aggregator, snapshot) if len(snapshot.standing) else np.zeros(0)
    except (Exception, SystemExit) as error:
        raise InputError(f"The aggregator {method.label} failed: {type(error).__name__}: {error}") from error
    return aggregator, probabilities


def _clock() -> float:
    return time.time() / SECONDS_A_DAY


def without_the_future(tournament: Tournament) -> Tournament:
    """Leave out rows dated after tomorrow, such as planned expiries. Data that is mostly ahead of the clock stays."""
    tables = {name: getattr(tournament, name) for name in ("forecasts", "aggregates", "prices")}
    # Tomorrow has begun in some time zones.
    ahead = {name: in_days(table["time"]) > _clock() + 1 for name, table in tables.items()}
    count = sum(map(np.count_nonzero, ahead.values()))
    if not count or count > sum(map(len, tables.values())) / 2:
        return tournament
    note = f"Left out, for being dated in the future: {counted(count, 'row')}. A later {option('as_of')} counts them."
    kept: dict[str, Any] = {name: table[~ahead[name]] for name, table in tables.items()}
    return replace(tournament, **kept, orders=pd.DataFrame(), notes=(*tournament.notes, note))


class OpenQuestions:
    """`now` is a moment of the day `today`. `known` marks the questions whose outcome can be learned from, and
    `waiting` those to forecast.
    """

    def __init__(self, tournament: Tournament, as_of: str | None) -> None:
        calendar = Calendar(tournament)
        if as_of and not calendar.timed:
            raise InputError(f"{option('as_of', as_of)} needs times, and this data has none.")
        self.tournament = tournament
        self.as_of = as_of
        self.calendar = calendar
        self.examples, _ = scored_cases(calendar, _SETTINGS)
        self.timelines = crowds(tournament, calendar, orders=False)

        if as_of:
            self.today = parse_day(as_of)
            self.last_day_used = self.today
            # A question that is open all through the day is still open in its last second.
            self.now = self.today + 1 - 1 / SECONDS_A_DAY
        else:
            self.now = calendar.end if tournament.in_rounds else max(_clock(), calendar.end)
            self.today = int(self.now)
            # An outcome that is filled in counts, even on a question whose deadline is yet to come.
            outcomes_known = calendar.known_from[calendar.is_resolved].max(initial=0)
            self.last_day_used = int(max(self.today, calendar.first.max(), outcomes_known))
        self.known = calendar.known_from <= self.last_day_used
        self.waiting = ~self.known & ~calendar.voided & (calendar.first <= self.last_day_used)

    @cached_property
    def snapshots(self) -> dict[tuple[str, str], Snapshot]:
        """By arm and by what is read there."""
        return {key: self._snapshot(timeline) for key, timeline in self.timelines.items()}

    def _snapshot(self, timeline: Timeline) -> Snapshot:
        day = self.last_day_used
        fold = Fold(self.known, self.known, np.zeros(0, bool), self.today)
        training = training_panel(timeline, self.examples, fold, _SETTINGS.snapshots)
        stands = (timeline.day <= day) & (timeline.until > day)
        answered = np.intersect1d(np.flatnonzero(self.waiting), timeline.question[stands])
        return timeline.snapshot(answered, np.full(len(answered), day), self.known, training)

    def labels(self, question: Array, option: Array) -> pd.DataFrame:
        """The ids of questions and the names of their options, from positions."""
        names = np.asarray(self.tournament.option_names(question, option))
        return pd.DataFrame({"question": self.calendar.ids[question], "option": names})

    def _describe(self, snapshot: Snapshot) -> pd.DataFrame:
        """One row for each that the snapshot asks about."""
        panel = snapshot.standing
        question = pd.Index(self.calendar.ids).get_indexer(panel.rows.question)
        ages = pd.Series(self.today - np.floor(panel.entries.time)).groupby(panel.entries.row)
        return self.labels(question, panel.rows.option).assign(
            n_forecasters=panel.sizes,
            status=np.where(self.calendar.closed[question] < self.now, AWAITING, "open"),
            median_age_days=ages.median() if snapshot.timed else np.nan,
            newest_age_days=ages.min() if snapshot.timed else np.nan,
            text=self.tournament.questions["text"].to_numpy()[question],
        )

    def _pooled(self, methods: list[Method]) -> Iterator[tuple[Key, Snapshot, Any, Array]]:
        """Each method on each arm that it suits, with what it was shown, its fit and its probabilities."""
        methods = for_questions_of(self.tournament, methods)
        for (arm, reads), snapshot in self.snapshots.items():
            for method in methods:
                if method.runs_on(arm, reads):
                    yield Key(arm, method.label), snapshot, *_fit_and_predict(method, snapshot)

    def probabilities(self, methods: list[Method]) -> dict[tuple[str, ...], float]:
        """The probabilities of `forecasts`, under the same labels, without the cost of its table."""
        options = dict(zip(self.calendar.ids, self.calendar.options, strict=True))
        found: dict[tuple[str, ...], float] = {}
        for key, snapshot, _, probabilities in self._pooled(methods):
            rows = snapshot.standing.rows
            for question, position, probability in zip(rows.question, rows.option, probabilities, strict=True):
                found[(*key, question, options[question][position])] = probability
        return found

    def forecasts(self, methods: list[Method]) -> tuple[pd.DataFrame, dict[Key, Any]]:
        """The probabilities by arm, aggregator, question and option, and the fits that gave them.

        On a numeric question the option is a level, and the probability is the quantile there, as it was pooled.
        """
        tables = []
        fitted = {}
        for key, snapshot, aggregator, probabilities in self._pooled(methods):
            fitted[key] = aggregator
            tables.append(self._describe(snapshot).assign(**key._asdict(), probability=probabilities))
        if not tables:
            raise InputError(
                "None of these aggregators runs on this data: prices need a price method, and forecasts another."
            )
        return pd.concat(tables).set_index(WHERE), fitted

    def leaderboard(self, settings: Settings) -> pd.DataFrame:
        """Each poll's people, by their skill on the questions whose outcome is known."""
        boards = []
        for arm in self.tournament.polls:
            answers = Answers.of(self.tournament, arm, settings, self.known)
            people, _ = leaderboards(answers, self.tournament, arm, settings)
            boards.append(people.assign(arm=arm))
        return table_of("leaderboard", boards).drop(columns=["replicate", "net_worth"])
