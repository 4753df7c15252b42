"""Polls: independent, with the crowd on show, in teams, and in elite teams."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.arrays import Array
from simulator.compiling import Vector, rule
from simulator.model.forecaster import Forecaster, Notes, Visit
from simulator.model.institution import Institution
from simulator.model.promotion import ranking
from simulator.model.questions import Question
from simulator.scenario.arms import EliteArm, PollArm, TeamArm

if TYPE_CHECKING:
    from simulator.model.tournament import TournamentModel


@dataclass(slots=True)
class Board:
    """What a team, or a whole poll, has posted on one question."""

    evidence: Array
    totals: list[float]
    forecasters: int = 0
    last_post: float = -1.0

    @classmethod
    def blank(cls, question: Question) -> "Board":
        return cls(np.zeros(len(question.release), bool), [0.0] * len(question.entries))


@rule
def mean_of_others(board: Board, own: Vector, mean: Vector) -> bool:
    """Fill in the mean of the forecasts on a board but one's own, if there are any. `own` may be empty."""
    others = board.forecasters - (len(own) > 0)
    if not others:
        return False
    for entry in range(len(mean)):
        mean[entry] = (board.totals[entry] - (own[entry] if len(own) else 0.0)) / others
    return True


@rule
def post(board: Board, time: float, old: Vector, new: Vector) -> None:
    """Put a forecast on a board, in place of its author's old one, which may be empty."""
    if not len(old):
        board.forecasters += 1
    for entry in range(len(new)):
        board.totals[entry] = board.totals[entry] + new[entry] - (old[entry] if len(old) else 0.0)
    board.last_post = time


@rule
def has_news(board: Board, notes: Notes) -> bool:
    """Whether a teammate has posted since this person's last visit."""
    return board.last_post > notes.last_visit


def _report_in_company(
    arm: Institution, visit: Visit, belief: list[float], board: Board, team: str | None = None
) -> None:
    """Lean toward the others on the board, report, and post the forecast there."""
    agent = visit.agent
    last = visit.notes.forecast or []
    others = [0.0] * len(board.totals)
    if mean_of_others(board, last, others):
        belief = agent.lean(visit, belief, others, arm.settings.herding)
    forecast = agent.report(visit, belief)
    if forecast is not None:
        arm.submit(visit, forecast, team=team)
        post(board, visit.time, last, forecast)


class Poll(Institution):
    """An opinion poll, in which members forecast alone or see the mean of the others: the kind `poll`.

    A subclass that overrides one of `Institution`'s methods calls ``super()`` in it.

    Examples
    --------
    >>> import simulator
    >>> class ClosedOnSundays(simulator.Poll):
    ...     def receive(self, visit, released):
    ...         if self.model.date.day_name() != "Sunday":
    ...             super().receive(visit, released)
    >>> simulator.load_scenario({"arms": {"poll": {"kind": ClosedOnSundays, "shows_crowd": True}}}).polls
    ['poll']
    """

    Settings = PollArm

    def __init__(self, model: "TournamentModel", name: str, settings: Any) -> None:
        super().__init__(model, name, settings)
        self._boards: dict[Question, Board] = {}

    def open(self, question: Question) -> None:
        self._boards[question] = Board.blank(question)

    def close(self, question: Question, outcome: int) -> None:
        del self._boards[question]

    def receive(self, visit: Visit, released: Array) -> None:
        belief = self.consider(visit, released)
        if self.settings.shows_crowd:
            _report_in_company(self, visit, belief, self._boards[visit.notes.question])
        else:
            self.submit(visit, visit.agent.report(visit, belief))


class Teams(Institution):
    """A poll in teams, whose members share evidence and see each other's forecasts: the kind `team`.

    A subclass that overrides one of `Institution`'s methods calls ``super()`` in it.

    Attributes
    ----------
    teams : dict
        The name of each agent's team this season.

    Examples
    --------
    >>> import simulator
    >>> model = simulator.TournamentModel({"arms": {"pairs": {"kind": "team", "size": 4, "team_size": 2}}})
    >>> list(model.arms["pairs"].teams.values())
    ['pairs-team-001', 'pairs-team-001', 'pairs-team-002', 'pairs-team-002']
    """

    Settings = TeamArm

    def __init__(self, model: "TournamentModel", name: str, settings: Any) -> None:
        super().__init__(model, name, settings)
        self.sharing = settings.sharing
        self.encouragement = settings.encouragement
        self.teams: dict[Forecaster, str] = {}
        self._boards: dict[Question, dict[str, Board]] = {}

    def start_season(self, season: int) -> None:
        team_size = self.settings.team_size
        self.teams = {agent: f"{self.name}-team-{agent.seat // team_size + 1:03d}" for agent in self.agents}

    def open(self, question: Question) -> None:
        self._boards[question] = defaultdict(partial(Board.blank, question))

    def close(self, question: Question, outcome: int) -> None:
        del self._boards[question]

    def receive(self, visit: Visit, released: Array) -> None:
        time, agent, notes, _, _, prompted = visit
        team = self.teams[agent]
        board = self._boards[notes.question][team]
        if prompted and not has_news(board, notes):
            return
        notes.last_visit = time
        agent.look(visit, released)
        if self.sharing:
            board.evidence |= notes.seen & notes.tells
            notes.seen |= board.evidence
        notes.belief = agent.believe(visit)
        _report_in_company(self, visit, notes.belief, board, team)


class EliteTeams(Teams):
    """Takes no newcomers, but the top of each other poll's leaderboard from the season before."""

    Settings = EliteArm

    def promote(self, source: Institution, outcomes: dict[Question, int]) -> None:
        stayers = {agent.name for agent in source.crowd.members.values()}
        best_first = [name for name in ranking(source, outcomes) if name in stayers]
        places = ceil(self.settings.share * source.settings.size)
        self.crowd.promote(source.crowd, best_first[:places])
