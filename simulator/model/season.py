"""A season's questions as arrays, which compiled loops read."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from simulator.arrays import Array
from simulator.compiling import Compiled, row_type, rule
from simulator.model.posteriors import add_up, chances_given, estimate_given
from simulator.model.quantities import quantiles_of
from simulator.model.questions import Future, Question
from simulator.scenario.schema import MAX_BINS, MAX_OPTIONS

_QUANTITY = row_type(centre=float, spread=float, lower=float, upper=float, edges=(float, MAX_BINS))
_COPIED = {
    **dict.fromkeys(["opened", "deadline", "today", "width"], int),
    **dict.fromkeys(["binary", "by_date", "unordered", "numeric"], bool),
    "chance_of_no": float,
}
# A row has the attributes of a `Question` that rules read, and the lengths of a list of sums, a belief and a forecast.
QUESTION = row_type(
    **_COPIED,
    is_closed=bool,
    sums_length=int,
    belief_length=int,
    forecast_length=int,
    prior=(float, MAX_OPTIONS),
    cuts=(float, MAX_BINS),
    tilts=(float, MAX_BINS),
    quantity=_QUANTITY,
)
# Room for the lists that one visit works on.
_LISTS = ("sums", "belief", "others", "forecast", "guess", "posterior", "log_odds")
_SCRATCH = row_type(**dict.fromkeys(_LISTS, (float, MAX_BINS)))
POSTERIOR = row_type(time=float, question=np.int32, option=np.int32, probability=float)


def scratch_row() -> Any:
    return np.zeros(1, _SCRATCH)[0]


def question_rows(questions: Sequence[Question]) -> Array:
    rows = np.zeros(len(questions), QUESTION)
    for name in _COPIED:
        rows[name] = [getattr(question, name) for question in questions]
    rows["sums_length"] = [len(question.prior) + 1 for question in questions]
    rows["belief_length"] = np.where(rows["numeric"], 2, rows["width"])
    rows["forecast_length"] = [len(question.entries) for question in questions]
    priors = rows["prior"]
    cuts = rows["cuts"]
    tilts = rows["tilts"]
    quantities = rows["quantity"]
    for row, question in enumerate(questions):
        priors[row, : len(question.prior)] = question.prior
        cuts[row, : len(question.cuts)] = question.cuts
        tilts[row, : question.width] = question.tilts
        if quantity := question.quantity:
            edges = quantity.edges + [0.0] * (MAX_BINS - len(quantity.edges))
            quantities[row] = quantity.centre, quantity.spread, quantity.lower, quantity.upper, edges
    return rows


class Evidence(NamedTuple):
    """By the question's number: its row, its pieces with a row for each sum, and the day that each is released."""

    questions: Array
    pieces: Array
    release: Array


@rule
def exact_belief(question: Any, sums: Array, day: float, belief: Array) -> None:
    """Fill in the posterior: probabilities or, on a numeric question, a belief about the quantity."""
    if question.numeric:
        estimate_given(question.quantity, sums, belief)
    else:
        chances_given(question, sums, sqrt(1 - sums[-1]), day, belief)


@Compiled
def _write_posteriors(
    evidence: Evidence, closed: Array, last_days: Array, known_from: Array, known: Array, scratch: Any, rows: Array
) -> int:
    """Write each closed question's posterior on the days that it changed, and return the number of rows."""
    written = 0
    for place, number in enumerate(closed):
        question = evidence.questions[number]
        sums = scratch.sums[: question.sums_length]
        posterior = scratch.forecast[: question.forecast_length]
        for day in range(question.opened, last_days[place] + 1):
            # On a question by a date, each day on which nothing happens is news too.
            is_news = day == question.opened or question.by_date
            for piece in range(len(known)):
                known[piece] = known_from[number, piece] <= day
                is_news |= known_from[number, piece] == day
            if not is_news:
                continue
            add_up(known, evidence.pieces[number], sums)
            exact_belief(question, sums, float(day), posterior)
            if question.numeric:
                quantiles_of(posterior, posterior)
            for entry, value in enumerate(posterior):
                row = rows[written]
                written += 1
                row.time = day
                row.question = number
                row.option = entry
                row.probability = value
    return written


class Season:
    """A season's questions in order of number, with their futures. `first` questions came before them."""

    def __init__(self, drawn: Sequence[tuple[Question, Future]], first: int) -> None:
        self.first = first
        self.questions = [question for question, _ in drawn]
        self._futures = dict(drawn)
        # In the order in which they closed.
        self.closed: dict[Question, None] = {}
        rows = question_rows(self.questions)
        release = np.array([question.release for question in self.questions], np.int32)
        pieces = np.zeros((len(rows), rows["sums_length"].max(), release.shape[1]))
        for number, (_, future) in enumerate(drawn):
            pieces[number, : future.pieces.shape[1]] = future.pieces.T
        self.evidence = Evidence(rows, pieces, release)
        self._opening: dict[int, list[Question]] = defaultdict(list)
        self._with_news: dict[int, list[Question]] = defaultdict(list)
        self._closing: dict[int, list[Question]] = defaultdict(list)
        for question, future in sorted(drawn, key=lambda pair: pair[0].opened):
            self._opening[question.opened].append(question)
            self._closing[future.closes].append(question)
            for day in set(question.release.tolist()):
                self._with_news[day].append(question)

    def opening_on(self, day: int) -> list[Question]:
        return self._opening.get(day, [])

    def closing_on(self, day: int) -> list[Question]:
        return self._closing.get(day, [])

    def widest(self, length: str) -> int:
        """The most that this field is on any question."""
        return int(self.evidence.questions[length].max())

    def start_day(self, day: int, open_questions: Sequence[Question]) -> None:
        """Bring the open questions up to this day, with the evidence that is out."""
        self.evidence.questions["today"] = day
        for question in open_questions:
            object.__setattr__(question, "today", day)
        for question in self._with_news.pop(day, ()):
            if self.is_open(question):
                self._futures[question].release(question, day)

    def is_open(self, question: Question) -> bool:
        """Whether a question that has opened, in any season, has yet to close."""
        return question in self._futures and question not in self.closed

    def close(self, question: Question) -> int:
        """Show that a question has closed, and return its outcome."""
        self.evidence.questions["is_closed"][question.number] = True
        self.closed[question] = None
        return self._futures[question].close(question)

    def posteriors(self, known_from: Array) -> Array:
        """The closed questions' posteriors whenever they changed, given the day on which each piece became known."""
        closed = np.array([question.number for question in self.closed], int)
        last_days = np.array([question.closed for question in self.closed], int)
        asked = self.evidence.questions
        rows = np.empty((last_days + 1 - asked["opened"][closed]) @ asked["forecast_length"][closed], POSTERIOR)
        known = np.zeros(known_from.shape[1], bool)
        written = _write_posteriors(self.evidence, closed, last_days, known_from, known, scratch_row(), rows)
        rows["question"][:written] += self.first
        return rows[:written]
