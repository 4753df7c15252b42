"""The protocol of an arm: what happens when its members visit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.arrays import Array
from simulator.data.columns import META
from simulator.data.question_types import SUM_TOLERANCE
from simulator.errors import InputError
from simulator.model.crowd import Crowd
from simulator.model.forecaster import Forecaster, Visit
from simulator.model.quantities import check_quantiles
from simulator.model.questions import Question
from simulator.model.records import NO_TEAM, by_option
from simulator.scenario.arms import BaseArm

if TYPE_CHECKING:
    from simulator.model.tournament import TournamentModel


def _check_probabilities(forecast: list[float]) -> None:
    if len(forecast) > 1 and abs(sum(forecast) - 1) > SUM_TOLERANCE:
        raise InputError(f"A forecast's probabilities must sum to 1, not {sum(forecast):g}.")
    for probability in forecast:
        if not 0 <= probability <= 1:
            raise InputError(f"Probabilities must lie between 0 and 1, not {probability}.")


class Institution(ABC):
    """The rules of an arm. Subclass it, write `receive`, and give the class as an arm's `kind`.

    The model recruits the members and plans their visits. It calls `start_season`; each day, `open` for each new
    question, `start_day`, `receive` for each visit, `end_day`, and `close` for each question that ends; and then
    `end_season`. A nested class `Settings` declares keys for the arm, beside those of the class that it extends.

    Attributes
    ----------
    name : str
    settings
        The arm's checked keys.
    model : TournamentModel
    agents : list of Forecaster
        This season's members.
    dice : numpy.random.Generator
    takes_numbers : bool
        Set it in a subclass that is right on numeric questions too. Otherwise a scenario that has some is refused.

    Examples
    --------
    >>> import simulator
    >>> class FirstImpressions(simulator.Institution):
    ...     def receive(self, visit, released):
    ...         if visit.notes.forecast is None:
    ...             belief = self.consider(visit, released)
    ...             self.submit(visit, visit.agent.report(visit, belief))
    >>> scenario = {"questions": {"count": 2, "season_days": 20}, "arms": {"once": {"kind": FirstImpressions}}}
    >>> tournament, _ = simulator.simulate(scenario)
    >>> tournament.polls
    ['once']
    """

    Settings: Any = BaseArm
    takes_numbers = False
    # What the planning of visits needs to know: how much evidence is told, and how many visits can be prompted.
    sharing = 0.0
    encouragement = 0.0

    def __init__(self, model: "TournamentModel", name: str, settings: Any) -> None:
        self.model = model
        self.name = name
        self.settings = settings
        self.crowd = Crowd(model, name, settings)

    @property
    def agents(self) -> list[Forecaster]:
        return self.crowd.agents

    @cached_property
    def dice(self) -> np.random.Generator:
        """This arm's own random stream."""
        return self.crowd.streams("institution")

    @abstractmethod
    def receive(self, visit: Visit, released: Array) -> None:
        """Take an agent through its steps. `released` marks the pieces of evidence that are out."""

    def start_season(self, season: int) -> None:  # noqa: B027
        """Called before a season's first day, with its members in place."""

    def open(self, question: Question) -> None:  # noqa: B027
        """Called on a question's first day."""

    def start_day(self, day: int) -> None:  # noqa: B027
        """Called before the day's visits."""

    def end_day(self, day: int) -> None:  # noqa: B027
        """Called after the day's visits."""

    def close(self, question: Question, outcome: int) -> None:  # noqa: B027
        """Called after a question's last day, with the index of the option that came true."""

    def end_season(self, season: int) -> None:  # noqa: B027
        """Called after a season's last day."""

    def consider(self, visit: Visit, released: Array) -> list[float]:
        """Have the visitor look at the evidence, and return their new belief."""
        visit.agent.look(visit, released)
        belief = visit.agent.believe(visit)
        visit.notes.belief = belief
        return belief

    def submit(self, visit: Visit, forecast: list[float] | None, *, team: str | None = None) -> None:
        """Record a forecast on one of today's visits, with the agent's extra fields. None lets the last one stand."""
        if forecast is None:
            return
        time, agent, notes, _, _, _ = visit
        question = notes.question
        model = self.model
        # A forecast that was dated earlier than it was made could hold later evidence, or the outcome.
        if int(time) != model.day or not model._drawn_seasons[-1].is_open(question):
            raise InputError("A forecast can be submitted only on the day of its visit, before its question closes.")
        length = len(question.entries)
        if len(forecast) != length:
            raise InputError(f"A forecast on {question.name} is a list of {length}, not {forecast!r:.60}.")
        if question.numeric:
            check_quantiles(forecast)
        else:
            _check_probabilities(forecast)
        notes.forecast = list(forecast)
        extra = agent.report_extra(visit, forecast)
        guess = None
        if model.asks_for_meta and not question.numeric and META not in (extra or ()):
            guess = by_option(META, agent.guess_others(visit, self.crowd.others), length)

        asked = model.number_of(question)
        author = model.name_numbers[agent.name]
        team_number = NO_TEAM if team is None else model.name_numbers[str(team)]
        records = self.crowd.records
        rows = records.events["forecasts"].pending
        for entry, number in enumerate(notes.forecast):
            rows.append((time, asked, entry, author, team_number, number, guess[entry] if guess else nan))
        if extra:
            records.note_extra(extra, length)

    def recall(self, visits: Iterable[Visit]) -> None:
        """Have these visitors come again, with the same luck: today if called before the day's visits, else tomorrow.

        It passes over those who have quit or are coming anyway, and questions that have closed.
        """
        for visit in visits:
            if self.model._drawn_seasons[-1].is_open(visit.notes.question):
                self.crowd.agenda.recall(visit)

    def standing_forecasts(self, question: Question) -> dict[Forecaster, list[float]]:
        """Each member's latest forecast on an open question."""
        return self.crowd.agenda.forecasts(question)

    def consensus(self, question: Question) -> list[float] | None:
        """The mean of the standing forecasts on an open question, entry by entry, or None if there are none."""
        forecasts = list(self.standing_forecasts(question).values())
        return np.mean(forecasts, axis=0).tolist() if forecasts else None
