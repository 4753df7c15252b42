"""What every arm does: keep members, open and close questions, and receive the day's visits."""

from abc import ABC, abstractmethod
from collections import defaultdict
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.arrays import Array
from simulator.errors import InputError
from simulator.model.agents import Manipulator, agent_class
from simulator.model.forecaster import Forecaster, Traits, Visit
from simulator.model.people import draw_people
from simulator.model.questions import Question
from simulator.model.records import Records
from simulator.model.visits import Roster, plan_visits, trait_arrays
from simulator.scenario.arms import BaseArm

if TYPE_CHECKING:
    from simulator.model.tournament import TournamentModel


class Institution(ABC):
    sharing = encouragement = 0.0

    def __init__(self, model: "TournamentModel", name: str, rules: BaseArm) -> None:
        self.model, self.name, self.size = model, name, rules.size
        self.trained, self.first_season, self.participation = (rules.trained, rules.first_season, rules.participation)
        self.streams = model.streams.within("arm", name)
        self.records = Records(name)
        self.members: dict[int, Forecaster] = {}
        self._manipulators: list[Forecaster] = []
        self._rosters: dict[str, Roster] = {}
        self._agenda: dict[int, list[Visit]] = defaultdict(list)
        self._first_seen: dict[Question, Array] = {}

    @abstractmethod
    def receive(self, visit: Visit, released: Array) -> None:
        """Take an agent through its steps."""

    @property
    def agents(self) -> list[Forecaster]:
        return [agent for roster in self._rosters.values() for agent in roster.agents]

    def _enrol(self, kind: type[Forecaster], name: str, seat: int, person: dict[str, Any]) -> Forecaster:
        agent = kind(self.model, name, Traits(*(person[trait] for trait in Traits._fields)), self.streams)
        agent.seat = seat
        self.records.traits.append({"forecaster": name, **{k: v for k, v in person.items() if k != "agent"}})
        return agent

    def recruit(self, season: int) -> None:
        """Fill the empty seats with newcomers."""
        people = draw_people(self.model.design, self.size, self.trained, self.streams.within("people", season))
        classes = {name: agent_class(name) for name in people["agent"].unique()}
        for seat, person in enumerate(people.to_dict("records")):
            if seat not in self.members:
                name = f"{self.name}-{seat + 1:04d}" + (f"-s{season}" if season > self.first_season else "")
                self.members[seat] = self._enrol(classes[person["agent"]], name, seat, person)

    def start_season(self, season: int) -> None:
        self.recruit(season)
        agents, days = [self.members[seat] for seat in sorted(self.members)], self.model.design.questions.days
        traits, part = trait_arrays(agents), self.participation
        quitting, when = self.streams("attrition", season).random((len(agents), 2)).T
        quits = np.where(quitting < traits["attrition"] * part.attrition, (season - 1 + when) * days, np.inf)
        daily = np.minimum(traits["activity"] ** part.skew * part.activity / 100, 1)
        self._rosters = {"members": Roster(agents, traits, traits["coverage"] * part.coverage, daily, quits)}

        plan = self.model.design.manipulators
        if plan.count and (plan.arms is None or self.name in plan.arms):
            person = dict.fromkeys(Traits._fields, 0.0) | {"type": "manipulator", "trained": False}
            self._manipulators = self._manipulators or [
                self._enrol(Manipulator, f"{self.name}-manipulator-{n + 1}", n * 7919 % self.size, person)
                for n in range(plan.count)
            ]
            ones = np.ones(plan.count)
            self._rosters["manipulators"] = Roster(
                self._manipulators, trait_arrays(self._manipulators), ones, ones * plan.activity / 100, ones * np.inf
            )
        for agent in self.agents:
            agent.start_season()

    def end_season(self, season: int) -> None:
        roster = self._rosters["members"]
        for agent, quits in zip(roster.agents, roster.quits, strict=True):
            if np.isfinite(quits):
                self.members.pop(agent.seat).remove()

    def open(self, question: Question) -> None:
        self._first_seen[question] = np.full(len(question.release), question.closed + 1)
        for group, roster in self._rosters.items():
            streams = self.streams.within(group, question.season, question.number)
            population = self.model.design.population
            for visit in plan_visits(question, roster, population, streams, self.sharing, self.encouragement):
                self._agenda[int(visit.time)].append(visit)

    def run_day(self, day: int, released: dict[Question, Array]) -> None:
        seen: dict[Question, list[Array]] = defaultdict(list)
        for visit in sorted(self._agenda.pop(day, ()), key=itemgetter(0)):
            notes = visit.notes
            try:
                self.receive(visit, released[notes.question])
            except (Exception, SystemExit) as error:
                if type(visit.agent).__module__.startswith("simulator."):
                    raise
                raise InputError(f"The agent class {type(visit.agent).__name__} failed: {error!r}") from error
            seen[notes.question].append(notes.seen)
        for question, masks in seen.items():
            first_seen = self._first_seen[question]
            first_seen[np.logical_or.reduce(masks) & (first_seen > day)] = day

    def close(self, question: Question, outcome: int) -> None:
        self.records.note_posteriors(question, self._first_seen.pop(question))
