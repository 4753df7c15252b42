"""The open questions' probabilities as they would have stood on each earlier day."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simulator.aggregators.contract import MIN_GROUPS, depends_on, is_another_world
from simulator.arrays import Array
from simulator.errors import InputError
from simulator.evaluation.calendar import NEVER, Calendar, as_dates, day_of, days_back
from simulator.evaluation.cases import Cases
from simulator.evaluation.methods import Method
from simulator.evaluation.numeric_methods import for_questions_of
from simulator.evaluation.open_questions import WHERE, OpenQuestions
from simulator.evaluation.protocols import Fold, forward_folds, refit_days
from simulator.evaluation.replay import Replay
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline
from simulator.spelling import option

COLUMNS = [*WHERE, "date", "probability"]


@dataclass
class _Schedule:
    cases: Cases
    examples: Cases
    folds: list[Fold]
    settings: Settings


def _first_day_in_use(aggregator: Any, calendar: Calendar) -> float:
    """A fit that is already finished could not have been used before the outcomes that it learned from were known."""
    if is_another_world(aggregator, calendar.origin):
        return -NEVER
    learned_from = pd.Index(calendar.ids).isin(getattr(aggregator, "trained_on_", ()))
    return calendar.known_from[learned_from].max(initial=-NEVER)


class PastDays:
    """`final` is the last day on which anything was new. Changes are measured from the end of the day `since`."""

    def __init__(self, present: OpenQuestions, since: str, refit_growth: float) -> None:
        self.present = present
        self.calendar = present.calendar
        self.notes: list[str] = []
        outcomes_known = self.calendar.known_from[self.calendar.known_from <= present.today]
        self.final = int(min(present.today, outcomes_known.max(initial=self.calendar.end)))
        self.since = self._parse_since(since)

        self._settings = Settings(first_fit=MIN_GROUPS, refit_growth=refit_growth)
        self._known_from = np.where(present.examples.has_days, self.calendar.known_from, np.inf)
        every_day = np.arange(self.calendar.first.min(), self.final + 1)
        self._refits = sorted({*refit_days(self._known_from, every_day, self._settings), self.since})

    def _parse_since(self, text: str) -> int:
        days = days_back(text.strip().lower())
        day = self.final - days if days else day_of(text)
        if day is None:
            raise InputError(f"{option('since', text)}: give a date as 2024-06-30, or a number of days as 7d.")
        if day >= self.present.today:
            today = np.datetime64(self.present.today, "D")
            raise InputError(f"{option('since', text)} must be before {today}, the day of the probabilities.")
        return day

    def _cases(self, aggregator: Any) -> Cases:
        """The days to ask about. A method that looks across questions is shown all that were open."""
        calendar, waiting = self.calendar, self.present.waiting
        sees_everything = depends_on(aggregator) == "snapshot"
        # Today's answer is also the final day's, unless the method can tell how much time has passed since.
        last_day = self.final if sees_everything and self.final < self.present.today else self.final - 1
        start = max(calendar.first[waiting].min(), _first_day_in_use(aggregator, calendar))
        first = np.maximum(calendar.first, min(start, NEVER)).astype(int)
        last = np.minimum(calendar.last, last_day)
        # With no close, a question is open beyond the data's last row.
        last[waiting & np.isnan(calendar.closed)] = last_day
        shown = ~calendar.voided if sees_everything else waiting
        return Cases(calendar, first, np.where(shown, last, first - 1), "equal")

    def _replayed(self, arm: str, timeline: Timeline, method: Method) -> pd.DataFrame:
        cases = self._cases(method.create())
        answered = timeline.totals(cases) > 0
        wanted = answered & self.present.waiting[cases.question]
        if not wanted.any():
            return pd.DataFrame(columns=COLUMNS)
        asked = answered & np.isin(cases.day, cases.day[wanted])
        folds = forward_folds(cases, asked, self._known_from, self._refits)
        replay = Replay(timeline, _Schedule(cases, self.present.examples, folds, self._settings))
        replay.run([method], arm, asked)
        run = replay.runs[0]
        if run.error:
            self.notes.append(f"{arm}/{method.label} has no history, as it failed on an earlier day: {run.error}")
            return pd.DataFrame(columns=COLUMNS)

        rows = cases.rows(np.flatnonzero(wanted))
        case = cases.layout.case[rows]
        table = self.present.labels(cases.question[case], cases.layout.option[rows])
        dates = as_dates(cases.day[case])
        return table.assign(arm=arm, aggregator=method.label, date=dates, probability=run.forecast[rows])

    def history(self, methods: list[Method], current: pd.DataFrame) -> pd.DataFrame:
        """A row a day for each of the `current` probabilities."""
        closed_by_then = self.calendar.ids[self.calendar.closed <= self.final]
        final = current["probability"].reset_index().assign(date=as_dates(np.array(self.final)))
        parts = [final[~final["question"].isin(closed_by_then)]]
        methods = for_questions_of(self.present.tournament, methods)
        for (arm, reads), timeline in self.present.timelines.items():
            if timeline.timed:
                parts += [self._replayed(arm, timeline, method) for method in methods if method.runs_on(arm, reads)]
        table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        place = current.index.get_indexer(pd.MultiIndex.from_frame(table[WHERE]))
        table = table.assign(place=place)[place >= 0].drop_duplicates(["place", "date"], keep="last")
        return table.sort_values(["place", "date"], ignore_index=True)[COLUMNS]

    def change(self, history: pd.DataFrame, current: pd.DataFrame) -> Array:
        """Each current probability less that of the day `since`; NaN where there was none."""
        then = history[history["date"] == as_dates(np.array(min(self.since, self.final)))]
        earlier = then.set_index(WHERE)["probability"].reindex(current.index)
        return (current["probability"] - earlier).to_numpy()
