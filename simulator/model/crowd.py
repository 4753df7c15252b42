"""An arm's people: who is a member, and how much they take part."""

from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simulator.model.forecaster import Forecaster, Manipulator
from simulator.model.others import Others
from simulator.model.people import Person, Traits, draw_people, one_by_one, varied_skills
from simulator.model.records import Records
from simulator.model.scenario.schema import BaseArm
from simulator.model.visits import Roster

if TYPE_CHECKING:
    from simulator.model.agenda import Agenda
    from simulator.model.tournament import TournamentModel

# Manipulators sit this far apart, a prime number of seats, which spreads them over teams and markets.
_MANIPULATORS_APART = 7919


class AgentClass(NamedTuple):
    """The class of one type of person."""

    kind: type[Forecaster]
    settings: Any


class Crowd:
    """An arm's people: who is a member, and how much they take part.

    The model drives it, so an institution's own methods have nothing that they must do for it.
    """

    # How this season's visits are carried out.
    agenda: "Agenda"

    def __init__(self, model: "TournamentModel", name: str, arm: BaseArm) -> None:
        self.model = model
        self.name = name
        self.arm = arm
        self.streams = model.streams.within("arm", name)
        self.records = Records(name)
        self.members: dict[int, Forecaster] = {}
        self.rosters: dict[str, Roster] = {}
        # The moment at which each of this season's agents quits, or infinity.
        self.quits: dict[Forecaster, float] = {}
        self._manipulators: list[Forecaster] = []

    @property
    def agents(self) -> list[Forecaster]:
        return [agent for roster in self.rosters.values() for agent in roster.agents]

    @cached_property
    def others(self) -> Others:
        return Others.of(self.model.design, self.arm, self.streams.within("imagined people"))

    def _enrol(self, agent_class: AgentClass, name: str, seat: int, person: Person) -> Forecaster:
        kind, settings = agent_class
        # These come before `__init__`, so that a subclass's can read them without having to pass them on.
        agent = kind.__new__(kind)
        agent.arm = self.name
        if hasattr(kind, "Settings"):
            agent.settings = settings
        kind.__init__(agent, self.model, name, person.traits, self.streams)
        agent.seat = seat
        self.records.people[name] = person
        return agent

    def recruit(self, season: int) -> None:
        """Fill the empty seats with newcomers."""
        people = draw_people(self.model.design, self.arm.size, self.arm.trained, self.streams.within("people", season))
        suffix = f"-s{season}" if season > self.arm.first_season else ""
        for seat, person in enumerate(one_by_one(people)):
            if seat not in self.members:
                agent_class = self.model.agent_classes[people["type_number"][seat]]
                self.members[seat] = self._enrol(agent_class, f"{self.name}-{seat + 1:04d}{suffix}", seat, person)

    def promote(self, source: "Crowd", names: list[str]) -> None:
        """Take these members from another arm, for as long as there are free seats."""
        agents = {agent.name: agent for agent in source.members.values()}
        free_seats = [seat for seat in range(self.arm.size) if seat not in self.members]
        for name, seat in zip(names, free_seats, strict=False):
            agent = source.members.pop(agents[name].seat)
            agent.arm = self.name
            agent.seat = seat
            self.members[seat] = agent
            self.records.people[name] = source.records.people[name]

    def dismiss_leavers(self) -> None:
        """Free the seats of those who quit last season."""
        for agent in list(self.members.values()):
            if self.quits[agent] < inf:
                del self.members[agent.seat]
                agent.remove()

    def _member_roster(self, season: int) -> Roster:
        roster = Roster.of([self.members[seat] for seat in sorted(self.members)], first_person=0)
        members = roster.members
        traits = members["traits"]
        participation = self.arm.participation
        whether, when = self.streams("attrition", season).random((len(members), 2)).T
        is_quitting = whether < traits["attrition"] * participation.attrition
        members["quits"] = np.where(is_quitting, (season - 1 + when) * self.model.design.questions.days, inf)
        members["daily_visits"] = np.minimum(traits["activity"] ** participation.skew * participation.activity / 100, 1)
        members["coverage"] = traits["coverage"] * participation.coverage
        drift = self.model.design.population.drift
        members["skill"] = varied_skills(traits["skill"], drift, self.streams.within("drift", season))
        return roster

    def _manipulator_roster(self) -> Roster:
        plan = self.model.design.manipulators
        person = Person("manipulator", trained=False, traits=Traits._make([0.0] * len(Traits._fields)))
        for number in range(len(self._manipulators), plan.count):
            name = f"{self.name}-manipulator-{number + 1}"
            seat = number * _MANIPULATORS_APART % self.arm.size
            self._manipulators.append(self._enrol(AgentClass(Manipulator, None), name, seat, person))
        roster = Roster.of(self._manipulators, first_person=len(self.members))
        roster.members["quits"] = inf
        roster.members["daily_visits"] = plan.activity / 100
        roster.members["coverage"] = 1
        return roster

    def start_season(self, season: int) -> None:
        self.rosters = {"members": self._member_roster(season)}
        plan = self.model.design.manipulators
        if plan.count and (plan.arms is None or self.name in plan.arms):
            self.rosters["manipulators"] = self._manipulator_roster()
        for roster in self.rosters.values():
            self.quits.update(zip(roster.agents, roster.members["quits"].tolist(), strict=True))
        for agent in self.agents:
            agent.rank_seeking = agent.traits.competitiveness if self.arm.incentive == "rank" else 0.0
            agent.start_season()
