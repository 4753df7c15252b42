"""One arm's season of visits, carried out through the methods of agents and institutions."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import itemgetter, or_
from pathlib import Path
from traceback import walk_tb

import numpy as np

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError
from simulator.model.forecaster import Forecaster, Notes, Resolution, Visit
from simulator.model.institutions import Institution
from simulator.model.questions import Question, Season
from simulator.model.visits import plan_visits

NEVER = np.iinfo(np.int32).max


class Agenda(ABC):
    """The visits that are planned for an arm's season, with what each visitor has seen and said so far."""

    def __init__(self, arm: Institution, season: Season) -> None:
        crowd = arm.crowd
        population = arm.model.design.population
        self.arm = arm
        self.agents = crowd.agents
        self.plan = plan_visits(season, crowd.rosters, population, crowd.streams, arm.sharing, arm.encouragement)
        self.seen = np.zeros(self.plan.findable.shape, bool)
        self.first_seen = np.full(season.evidence.release.shape, NEVER, np.int32)
        crowd.records.first_seen[arm.model.season] = self.first_seen
        numbers = np.arange(len(season.questions) + 1)
        self._first_visitor = np.searchsorted(self.plan.visitors["question"], numbers).tolist()
        self._first_visit = np.searchsorted(self.plan.visits["visitor"], self._first_visitor).tolist()

    def visitors_to(self, question: Question) -> slice:
        """Their rows in the plan."""
        return slice(*self._first_visitor[question.number : question.number + 2])

    def visits_to(self, question: Question) -> slice:
        """Their rows in the plan."""
        return slice(*self._first_visit[question.number : question.number + 2])

    def agents_on(self, question: Question) -> list[Forecaster]:
        """The agent for each of its visitors."""
        return [self.agents[person] for person in self.plan.visitors["person"][self.visitors_to(question)].tolist()]

    @abstractmethod
    def open(self, question: Question) -> None: ...

    @abstractmethod
    def run_day(self, day: int) -> None: ...

    @abstractmethod
    def learn(self, question: Question, outcome: int) -> None: ...

    @abstractmethod
    def close(self, question: Question, outcome: int) -> None: ...

    @abstractmethod
    def beliefs(self, question: Question) -> dict[Forecaster, list[float]]:
        """The latest belief of each person who has one on an open question."""

    @abstractmethod
    def forecasts(self, question: Question) -> dict[Forecaster, list[float]]:
        """The latest forecast of each person who has one on an open question."""

    def recall(self, visit: Visit) -> None:
        """Only an institution's own methods are given visits to recall."""
        raise NotImplementedError


class PythonAgenda(Agenda):
    """The agenda of an arm with a user's class in it, whose methods are called for every visit."""

    def __init__(self, arm: Institution, season: Season) -> None:
        super().__init__(arm, season)
        # For each open question, the notes of all who will visit it.
        self.notes: dict[Question, dict[Forecaster, Notes]] = {}
        self._visits: dict[int, list[Visit]] = defaultdict(list)
        self._next_day = arm.model.day
        self._coming: set[Notes] | None = None
        self._listeners = [agent for agent in self.agents if type(agent).on_resolved is not Forecaster.on_resolved]

    def open(self, question: Question) -> None:
        plan = self.plan
        visitors = self.visitors_to(question)
        agents = self.agents_on(question)
        masks = zip(plan.findable[visitors], plan.tells[visitors], self.seen[visitors], strict=True)
        notes = [Notes(question, *own) for own in masks]
        self.notes[question] = dict(zip(agents, notes, strict=True))
        visits = plan.visits[self.visits_to(question)].tolist()
        errors = plan.errors[self.visits_to(question), : len(question.lure)].tolist()
        for (time, slip, visitor, _, prompted), error in zip(visits, errors, strict=True):
            place = visitor - visitors.start
            self._visits[int(time)].append(Visit(time, agents[place], notes[place], error, slip, prompted))
        self._coming = None
        self.arm.open(question)

    def recall(self, visit: Visit) -> None:
        day = self._next_day
        if self._coming is None:
            self._coming = {planned.notes for planned in self._visits[day]}
        can_come = day <= visit.notes.question.closed and day < self.arm.crowd.quits[visit.agent]
        if can_come and visit.notes not in self._coming:
            self._coming.add(visit.notes)
            self._visits[day].append(visit._replace(time=float(day), prompted=False))

    def run_day(self, day: int) -> None:
        self.arm.start_day(day)
        self._next_day = day + 1
        self._coming = None
        released = {question: question.release <= day for question in self.notes}
        seen: dict[Question, list[Array]] = defaultdict(list)
        for visit in sorted(self._visits.pop(day, ()), key=itemgetter(0)):
            notes = visit.notes
            # Its question may have closed early.
            if notes.question in released:
                self.arm.receive(visit, released[notes.question])
                seen[notes.question].append(notes.seen)
        for question, masks in seen.items():
            first_seen = self.first_seen[question.number]
            np.minimum(first_seen, day, out=first_seen, where=reduce(or_, masks))
        self.arm.end_day(day)

    def learn(self, question: Question, outcome: int) -> None:
        for agent, own in self.notes[question].items():
            if agent.traits.learning:
                agent.learn(own, outcome)

    def close(self, question: Question, outcome: int) -> None:
        visitors = self.notes.pop(question)
        self.arm.close(question, outcome)
        for agent in self._listeners:
            notes = visitors.get(agent)
            said = (notes.belief, notes.forecast, notes.orders) if notes else ()
            agent.on_resolved(Resolution(question, outcome, *said))

    def beliefs(self, question: Question) -> dict[Forecaster, list[float]]:
        return {agent: list(own.belief) for agent, own in self.notes[question].items() if own.belief is not None}

    def forecasts(self, question: Question) -> dict[Forecaster, list[float]]:
        return {agent: list(own.forecast) for agent, own in self.notes[question].items() if own.forecast is not None}


def _culprit(error: BaseException, suspects: Sequence[type]) -> str:
    """The class in whose own code the error arose. If it arose in ours, any suspect may have handed us the cause."""
    innermost_first = reversed(list(walk_tb(error.__traceback__)))
    for frame, line in innermost_first:
        owner = type(frame.f_locals.get("self"))
        if owner in suspects and not _is_ours(frame.f_globals.get("__name__", "")):
            return f"{owner.__name__} failed in {frame.f_code.co_name} ({Path(frame.f_code.co_filename).name}:{line})"
    names = dict.fromkeys(suspect.__name__ for suspect in suspects)
    return f"{' or '.join(names)} failed"


def _is_ours(module: str) -> bool:
    return module.startswith("simulator.")


class Blame:
    """A context for whatever may run a user's code in an arm. With only built-in classes, an error passes through."""

    def __init__(self, arm: str, classes: Sequence[type]) -> None:
        self.arm = arm
        self.suspects = [each for each in classes if not _is_ours(each.__module__)]

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.suspects and isinstance(error, Exception | SystemExit):
            reason = str(error) if isinstance(error, InputError) else repr(error)
            raise InputError(f"In arm '{self.arm}', {_culprit(error, self.suspects)}: {reason}") from error
