"""One crowd's forecasts, indexed so that any moment's snapshot is quick to cut."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from simulator.aggregators.panel import Entries, Panel, Rows
from simulator.aggregators.snapshot import Log, Snapshot
from simulator.arrays import Array, ranges, ratio, read_only, starts_of
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import Calendar, in_days
from simulator.evaluation.cases import Cases
from simulator.scoring.layout import Layout
from simulator.scoring.standardised import standardised

# Days lie well within this of zero, so an item and a day fit in one sortable number.
NEVER = 10**7


class Timeline:
    """Arrays here have one element a row of the forecasts table, in its order.

    A row stands at the end of each day from `day` up to, but not including, `until`.
    """

    def __init__(self, tournament: Tournament, table: pd.DataFrame, calendar: Calendar) -> None:
        question, option = tournament.locate(table)
        time = in_days(table["time"])
        in_time = ~(time > calendar.closed[question])
        table, self.question, self.option = table[in_time], question[in_time], option[in_time]
        self.calendar, self.timed = calendar, bool(np.isfinite(time).any())
        self.time = np.nan_to_num(time[in_time])
        self.day = np.floor(self.time).astype(int) if self.timed else np.full(len(table), -NEVER + 1)
        self.withdrawn = table["withdrawn"].to_numpy()
        self.probability = np.where(self.withdrawn, np.nan, table["probability"])

        # People and teams are numbered as they first appear, so that a snapshot shows no later arrivals.
        code = table["forecaster"].cat.codes.to_numpy()
        self._by_time = np.lexsort([self.option, self.question, code, self.time])
        self._position = np.argsort(self._by_time)
        person, codes = pd.factorize(code[self._by_time])
        self.person = person[self._position]
        self.names = read_only(table["forecaster"].cat.categories.to_numpy(object)[codes])
        team, self.team_names = pd.factorize(table["team"].array[self._by_time])
        self.team = team[self._position]
        self._arrived = np.append(0, np.maximum.accumulate(person) + 1)

        self.width, index = calendar.widths[self.question], np.arange(len(table))
        new_pair = (np.diff(self.question, prepend=-1) != 0) | (np.diff(code, prepend=-1) != 0)
        self.pair, self.pair_start = np.cumsum(new_pair) - 1, np.flatnonzero(new_pair)
        self._earlier = np.where(index - self.width >= self.pair_start[self.pair], index - self.width, -1)
        self.until = np.full(len(table), NEVER)
        self.until[self._earlier[self._earlier >= 0]] = self.day[self._earlier >= 0]
        self.until[self.withdrawn] = self.day[self.withdrawn]
        made = np.append(0, np.cumsum((self.option == 0) & ~self.withdrawn))
        self._count = made[1:] - made[self.pair_start][self.pair]

        self._first_item = starts_of(calendar.widths)
        item = self._first_item[self.question] + self.option
        stands = self._by_time[(self.until > self.day)[self._by_time]]
        self._by_item = stands[np.argsort(item[stands], kind="stable")]
        self._keys = (item * 2 * NEVER + self.day)[self._by_item]
        self._until_by_item = self.until[self._by_item]
        self.log = self._log(self._by_time)

    def _log(self, rows: Array) -> Log:
        position = np.full(len(self.time) + 1, -1)
        position[rows] = np.arange(len(rows))
        columns = self.person, self.calendar.ids[self.question], self.option, self.probability, self.time
        return Log(*(column[rows] for column in (*columns, position[self._earlier])))

    @cached_property
    def forecasts(self) -> Array:
        """The first row of each forecast."""
        return np.flatnonzero(self.option == 0)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.width[self.forecasts], self.calendar.ordered[self.question[self.forecasts]])

    @cached_property
    def hit(self) -> Array:
        return 1.0 * (self.option == self.calendar.outcome[self.question])

    def spans(self, cases: Cases) -> tuple[Array, Array]:
        """The cases on which each forecast stands, as [begin, end)."""
        return cases.span(*(values[self.forecasts] for values in (self.question, self.day, self.until)))

    def totals(self, cases: Cases, values: Array | None = None) -> Array:
        """For each case, the sum of one value a standing forecast; by default their number."""
        opening, closing = (np.bincount(edge, values, len(cases) + 1) for edge in self.spans(cases))
        return np.cumsum(opening - closing)[:-1]

    @cached_property
    def _records(self) -> tuple[Array, Array]:
        """For each person and question: their mean daily Brier score standardised within the question, and 1 if any."""
        first, last = self.calendar.first[self.question], self.calendar.last[self.question]
        days = (np.minimum(self.until, last + 1) - np.maximum(self.day, first)).clip(0)[self.forecasts]
        loss, pair = self.layout.brier(np.nan_to_num(self.probability), self.hit), self.pair[self.forecasts]
        total, question = np.bincount(pair, days), self.question[self.pair_start]
        counts = (total > 0) & self.calendar.is_resolved[question]
        brier = ratio(np.bincount(pair, days * loss), total, 0)
        records = np.zeros(len(brier))
        records[counts] = standardised(brier[counts], question[counts])
        return records, counts.astype(float)

    @cached_property
    def _record_matrices(self) -> list[sparse.csr_array]:
        cell, shape = (
            (self.person[self.pair_start], self.question[self.pair_start]),
            (len(self.names), len(self.calendar)),
        )
        return [sparse.csr_array((values, cell), shape) for values in self._records]

    def known(self, allowed: Array, day: float) -> Array:
        """The questions whose outcome may be shown on this day."""
        return allowed & (self.calendar.known_from <= day if self.timed else self.calendar.is_resolved)

    def _track(self, rows: Array, known: Array) -> list[Array]:
        """The sum and the count of each author's standardised scores on known questions."""
        totals = [(matrix @ (1.0 * known))[self.person[rows]] for matrix in self._record_matrices]
        if known[self.question[rows]].any():
            # Untimed training questions are themselves known, so their own group comes off the record.
            question, person = self.question[self.pair_start], self.person[self.pair_start]
            cell = pd.factorize(self.calendar.group[question] * len(self.names) + person)[0]
            own = [np.bincount(cell, values * known[question])[cell[self.pair[rows]]] for values in self._records]
            totals = [total - part for total, part in zip(totals, own, strict=True)]
        return totals

    def panel(
        self, question: Array, day: Array, allowed: Array, learned_by: float | None = None, weights: Array | None = None
    ) -> Panel:
        """What stood on these question-days, which must come in order of day.

        With `learned_by` it is a training panel, with outcomes and with maturity as of that moment.
        `weights` has one for each of the calendar's questions.
        """
        calendar, widths = self.calendar, self.calendar.widths[question]
        day = day if self.timed else 0 * day
        q, d, option = np.repeat(question, widths), np.repeat(day, widths), ranges(0 * widths, widths)
        base = (self._first_item[q] + option) * 2 * NEVER
        begin, end = np.searchsorted(self._keys, base - NEVER), np.searchsorted(self._keys, base + d, "right")
        index, row = ranges(begin, end - begin), np.repeat(np.arange(len(q)), end - begin)
        stands = self._until_by_item[index] > d[row]
        rows, row = self._by_item[index[stands]], row[stands]

        total, count = np.zeros((2, len(rows)))
        season_resolved = np.zeros(len(q), int)
        for today in np.unique(day):
            known, these = self.known(allowed, today), np.searchsorted(d, [today, today + 1])
            theirs = slice(*np.searchsorted(row, these))
            total[theirs], count[theirs] = self._track(rows[theirs], known)
            season_resolved[slice(*these)] = (calendar.season[q[slice(*these)], None] == calendar.season[known]).sum(
                axis=1
            )

        training = learned_by is not None
        facts = Rows(
            question=calendar.ids[q],
            option=option,
            width=calendar.widths[q],
            ordered=calendar.ordered[q],
            group=calendar.group[q],
            now=d + 1.0,
            deadline=calendar.deadline[q],
            season_resolved=season_resolved,
            outcome=1.0 * (option == calendar.outcome[q]) if training else np.full(len(q), np.nan),
            matured=~(calendar.deadline[q] > (learned_by or 0)) & training,
            weight=np.ones(len(q)) if weights is None else weights[q],
        )
        columns = (self.person, self.team, self.probability, self.time, self._count)
        entries = Entries(row, *(c[rows] for c in columns), ratio(total, count, 0), count, self._position[rows])  # type: ignore[call-arg]
        return Panel(facts, entries, self.names[: self._arrived[self._logged(day.max(initial=-NEVER))]])

    def _logged(self, day: float) -> int:
        return int(np.searchsorted(self.log.time, day + 1)) if self.timed else len(self.log)

    def snapshot(self, question: Array, day: Array, allowed: Array, training: Panel) -> Snapshot:
        """The view at the end of one day, for these open questions. Untimed data has one view for all days."""
        today = day.max(initial=-NEVER)
        return self.view(today, self.panel(question, day, allowed), training, self.known(allowed, today))

    def view(self, today: float, standing: Panel, training: Panel, known: Array) -> Snapshot:
        logged = self._logged(today)
        shown = self.calendar.first <= today if self.timed else np.ones(len(known), bool)
        asked, names = self.calendar.asked(shown, known), self.names[: self._arrived[logged]]
        log = self.log.take(slice(logged))
        return Snapshot(today + 1.0, self.timed, standing, training, log, asked, self.calendar.origin, names)

    def hindsight(self, training: Panel, known: Array) -> Snapshot:
        """For fits that ignore time: the known questions whole, and nothing of the others.

        Late forecasts on a test question would give its outcome away.
        """
        kept = known[self.question[self._by_time]]
        entries = training.entries.take(slice(None), source=(np.cumsum(kept) - 1)[training.entries.source])
        training = Panel(training.rows, entries, training.names)
        nothing, log = training.where(np.zeros(len(training), bool)), self._log(self._by_time[kept])
        asked = self.calendar.asked(known, known)
        return Snapshot(np.inf, True, nothing, training, log, asked, self.calendar.origin, self.names)
