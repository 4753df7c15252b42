"""A day of `Poll` or `Teams` as one compiled loop."""

from math import nan
from typing import Any, NamedTuple

import numpy as np

from simulator._utils.arrays import Array
from simulator._utils.compiling import Compiled, copy_into, row_type, rule
from simulator.model import judgement
from simulator.model.compiled.minds import (
    FORECASTER,
    MANIPULATOR,
    ZERO_INTELLIGENCE,
    CompiledAgenda,
    Minds,
    believe,
    look,
)
from simulator.model.forecaster import Forecaster, pay_for_forecast, pushed_forecast, random_forecasts
from simulator.model.institutions import Institution, Teams, has_news, mean_of_others, post
from simulator.model.others import expect_forecast
from simulator.model.questions import Question, Season
from simulator.model.records import NO_TEAM
from simulator.model.scenario.schema import MAX_OPTIONS

_BOARD = row_type(totals=(float, MAX_OPTIONS), forecasters=int, last_post=float)


class _Poll(NamedTuple):
    """What a poll has besides its people's minds."""

    # By visitor.
    tells: Array
    forecasts: Array
    guesses: Array
    # By visit, the forecast of an agent who does not try to be right.
    scripted: Array
    # By question, the chances that others hold each piece; and by question and team, the board and its evidence.
    holds: Array
    boards: Array
    shared: Array
    in_teams: bool
    in_company: bool
    shares: bool
    asks_for_meta: bool
    herding: float
    forecast_cost: float
    first_question: int


@rule
def _share(seen: Array, tells: Array, shared: Array) -> None:
    for piece in range(len(seen)):
        shared[piece] |= seen[piece] & tells[piece]
        seen[piece] |= shared[piece]


@rule
def _guess_others(minds: Minds, poll: _Poll, visit: Any, known: float, guess: Array) -> None:
    """`Forecaster.guess_others`."""
    visitor = minds.visitors[visit.visitor]
    question = minds.questions[visitor.question]
    person = minds.people[visitor.person]
    notes = minds.notes[visit.visitor]
    noted = poll.guesses[visit.visitor]
    holds = poll.holds[visitor.question]
    day = judgement.felt_day(person.traits, question)
    expect_forecast(
        question, holds, minds.pieces[visitor.question], minds.seen[visit.visitor], day, minds.scratch, guess
    )
    judgement.misjudge(person, question, known, guess, minds.errors[visit.row], noted[: notes.guess])
    copy_into(noted, guess)
    notes.guess = len(guess)
    judgement.state_guess(person.traits, guess)


@Compiled
def _run_day(minds: Minds, poll: _Poll, visits: Array, day: int, questions_left: int, rows: Array) -> int:
    """`Poll.receive` or `Teams.receive` for each visit. Write the forecasts in `rows`, and return how many it used."""
    scratch = minds.scratch
    written = 0
    for visit in visits:
        visitor = minds.visitors[visit.visitor]
        question = minds.questions[visitor.question]
        person = minds.people[visitor.person]
        notes = minds.notes[visit.visitor]
        board = poll.boards[visitor.question, person.board]
        if question.is_closed or (poll.in_teams and visit.prompted and not has_news(board, notes)):
            continue
        notes.last_visit = visit.time

        look(minds, visit, day)
        if poll.shares:
            _share(minds.seen[visit.visitor], poll.tells[visit.visitor], poll.shared[visitor.question, person.board])
        belief = scratch.belief[: question.belief_length]
        known = believe(minds, visit, belief)

        length = question.forecast_length
        noted = poll.forecasts[visit.visitor]
        last = noted[: notes.forecast]
        others = scratch.others[:length]
        if poll.in_company and mean_of_others(board, last, others):
            judgement.lean(person, question, belief, others, poll.herding * judgement.deference(person.traits, known))

        forecast = scratch.forecast[:length]
        if person.kind != FORECASTER:
            copy_into(forecast, poll.scripted[visit.row, :length])
        elif not judgement.report(person, question, belief, last, forecast):
            continue
        if person.kind == MANIPULATOR and not pay_for_forecast(
            person, poll.forecast_cost, not len(last), questions_left
        ):
            continue
        post(board, visit.time, last, forecast)
        copy_into(noted, forecast)
        notes.forecast = length

        guess = scratch.guess[:length]
        has_guess = poll.asks_for_meta and not question.numeric
        if has_guess:
            _guess_others(minds, poll, visit, known, guess)
        for entry in range(length):
            row = rows[written]
            written += 1
            row.time = visit.time
            row.question = poll.first_question + visitor.question
            row.option = entry
            row.forecaster = person.name
            row.team = person.team
            row.probability = forecast[entry]
            row.meta = guess[entry] if has_guess else nan
    return written


class CompiledPoll(CompiledAgenda):
    """The agenda of a built-in poll, in teams or not, with built-in agents."""

    def __init__(self, arm: Institution, season: Season) -> None:
        super().__init__(arm, season)
        model = arm.model
        in_teams = isinstance(arm, Teams)
        questions, pieces = season.evidence.release.shape
        self._longest = season.widest("forecast_length")
        lists = len(self.plan.visitors), self._longest
        holds = np.zeros((0, 0, 0))
        if model.asks_for_meta:
            holds = np.array([arm.crowd.others.chances_to_hold(question) for question in season.questions])
        self.poll = _Poll(
            tells=self.plan.tells,
            forecasts=np.zeros(lists),
            guesses=np.zeros(lists),
            scripted=np.zeros((len(self.plan.visits), self._longest)),
            holds=holds,
            boards=np.zeros((questions, 1), _BOARD),
            shared=np.zeros((questions, 1, pieces), bool),
            in_teams=in_teams,
            in_company=in_teams or arm.settings.shows_crowd,
            shares=bool(arm.sharing),
            asks_for_meta=model.asks_for_meta,
            herding=float(arm.settings.herding),
            forecast_cost=float(model.design.manipulators.forecast_cost),
            first_question=season.first,
        )
        self.people["team"] = NO_TEAM
        # Rows cost nothing until they are written, and this saves copying them as the log grows.
        arm.crowd.records.events["forecasts"].room_for(len(self.plan.visits) * self._longest // 2)
        self._has_scripts = (self.people["kind"] != FORECASTER).any()
        self._teams: dict[Forecaster, str] = {}
        self._board_of: dict[str, int] = {}

    def open(self, question: Question) -> None:
        """Write down beforehand what the agents who pay no heed to evidence will forecast."""
        if not self._has_scripts:
            return
        visits = self.plan.visits[self.visits_to(question)]
        kind = self.people["kind"][self.plan.visitors["person"][visits["visitor"]]]
        scripted = self.poll.scripted[self.visits_to(question), : len(question.entries)]
        scripted[kind == MANIPULATOR] = pushed_forecast(question, self.arm.model.design.manipulators.target)
        if (is_random := kind == ZERO_INTELLIGENCE).any():
            scripted[is_random] = random_forecasts(question, visits["slip"][is_random])

    def _seat(self, teams: dict[Forecaster, str]) -> None:
        """Give everyone their team's board. A modeller may move people between days."""
        self._teams = dict(teams)
        names = self.arm.model.name_numbers
        own = [teams[agent] for agent in self.agents]
        self.people["team"] = [names[str(team)] for team in own]
        self.people["board"] = [self._board_of.setdefault(team, len(self._board_of)) for team in own]
        boards, shared = self.poll.boards, self.poll.shared
        questions, had, pieces = shared.shape
        count = max(had, len(self._board_of))
        more_boards = np.zeros((questions, count), _BOARD)
        more_shared = np.zeros((questions, count, pieces), bool)
        more_boards[:, :had] = boards
        more_shared[:, :had] = shared
        self.poll = self.poll._replace(boards=more_boards, shared=more_shared)

    def run_day(self, day: int) -> None:
        if isinstance(self.arm, Teams) and self.arm.teams != self._teams:
            self._seat(self.arm.teams)
        visits = self.visits_on(day)
        log = self.arm.crowd.records.events["forecasts"]
        rows = log.room_for(len(visits) * self._longest)
        log.keep(_run_day(self.minds, self.poll, visits, day, self.arm.model.questions_left(), rows))
        self.show_spending()

    def close(self, question: Question, outcome: int) -> None:
        """A poll has nothing to settle."""

    def forecasts(self, question: Question) -> dict[Forecaster, list[float]]:
        return self.noted(question, "forecast", self.poll.forecasts)
