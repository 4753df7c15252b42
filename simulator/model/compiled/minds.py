"""What polls and markets share: people and their notes as arrays, and the steps `look`, `believe` and `learn`."""

from typing import Any, NamedTuple

import numpy as np

from simulator._utils.arrays import Array
from simulator._utils.compiling import Compiled, copy_into, row_type, rule
from simulator.model import judgement
from simulator.model.agenda import NEVER, Agenda
from simulator.model.forecaster import MIRRORED, Forecaster, Manipulator, ZeroIntelligence
from simulator.model.institutions import Institution
from simulator.model.people import TRAITS
from simulator.model.posteriors import add_up
from simulator.model.questions import Question, Season, exact_belief, scratch_row

FORECASTER, ZERO_INTELLIGENCE, MANIPULATOR = range(3)
_KINDS = {Forecaster: FORECASTER, ZeroIntelligence: ZERO_INTELLIGENCE, Manipulator: MANIPULATOR}

# `name` is its number in the model's names. In teams, so is `team`, and `board` is the team's place in the arm.
_PERSON = row_type(
    traits=TRAITS, rank_seeking=float, learnt_slope=float, seat=int, left=float, kind=int, name=int, team=int, board=int
)
# A visitor's lists are rows of other arrays. These are their lengths, which are 0 until there is such a list.
_LENGTHS = ("belief", "first_impression", "forecast", "guess", "valued")
_NOTES = row_type(last_visit=float, known=float, **dict.fromkeys(_LENGTHS, np.int8))


class Minds(NamedTuple):
    """A season's evidence, and an arm's people with all that they have on it."""

    # By question.
    questions: Array
    pieces: Array
    release: Array
    first_seen: Array
    # By person.
    people: Array
    # By visitor.
    visitors: Array
    notes: Array
    findable: Array
    seen: Array
    races: Array
    beliefs: Array
    first_impressions: Array
    # By visit.
    errors: Array
    overprecision: float
    scratch: Any


@rule
def look(minds: Minds, visit: Any, day: int) -> None:
    """`Forecaster.look`, which finds nothing for the other kinds of agent."""
    visitor = minds.visitors[visit.visitor]
    if minds.people[visitor.person].kind != FORECASTER:
        return
    seen = minds.seen[visit.visitor]
    findable = minds.findable[visit.visitor]
    release = minds.release[visitor.question]
    first_seen = minds.first_seen[visitor.question]
    for piece in range(len(seen)):
        seen[piece] |= findable[piece] & (release[piece] <= day)
    for piece in range(len(seen)):
        first_seen[piece] = min(first_seen[piece], day if seen[piece] else NEVER)


@rule
def believe(minds: Minds, visit: Any, belief: Array) -> float:
    """`Forecaster.believe`, which fills in the belief and notes it. Return the share of the variance seen."""
    visitor = minds.visitors[visit.visitor]
    question = minds.questions[visitor.question]
    person = minds.people[visitor.person]
    notes = minds.notes[visit.visitor]
    noted = minds.beliefs[visit.visitor]
    sums = minds.scratch.sums[: question.sums_length]
    add_up(minds.seen[visit.visitor], minds.pieces[visitor.question], sums)
    race = minds.races[visit.visitor, : len(belief)]
    # A race between options is slow to work out, and only new evidence changes it.
    if question.unordered and notes.belief and notes.known == sums[-1]:
        copy_into(belief, race)
    else:
        exact_belief(question, sums, judgement.felt_day(person.traits, question), belief)
    if question.unordered:
        copy_into(race, belief)
        notes.known = sums[-1]
    known = sums[-1]
    last = noted[: notes.belief]
    judgement.believe(person, question, known, belief, minds.errors[visit.row], last, minds.overprecision)
    if not notes.belief and person.traits.learning:
        notes.first_impression = question.width
        impression = minds.first_impressions[visit.visitor, : question.width]
        judgement.note_first_impression(person, question, belief, impression)
    copy_into(noted, belief)
    notes.belief = len(belief)
    return known


@Compiled
def _learn(people: Array, visitors: Array, notes: Array, first_impressions: Array, outcome: int) -> int:
    """Have one question's visitors learn from its outcome. Return how many did."""
    learners = 0
    for place, visitor in enumerate(visitors):
        length = notes[place].first_impression
        if length:
            judgement.learn(people[visitor.person], first_impressions[place, :length], outcome)
            learners += 1
    return learners


class CompiledAgenda(Agenda):
    """An agenda that keeps people and notes in arrays. The agents show whatever its loops change of them."""

    def __init__(self, arm: Institution, season: Season) -> None:
        super().__init__(arm, season)
        plan = self.plan
        visitors = len(plan.visitors)
        self.people = self._people()
        self.minds = Minds(
            *season.evidence,
            first_seen=self.first_seen,
            people=self.people,
            visitors=plan.visitors,
            notes=np.zeros(visitors, _NOTES),
            findable=plan.findable,
            seen=self.seen,
            races=np.zeros((visitors, season.widest("belief_length"))),
            beliefs=np.zeros((visitors, season.widest("belief_length"))),
            first_impressions=np.zeros((visitors, season.widest("width"))),
            errors=plan.errors,
            overprecision=float(arm.model.design.population.overprecision),
            scratch=scratch_row(),
        )
        self._manipulators = np.flatnonzero(self.people["kind"] == MANIPULATOR)
        self._in_order = plan.visits.take(plan.visits["time"].argsort())
        self._first_day = arm.model.day
        days = self._first_day + np.arange(arm.model.design.questions.days + 1)
        self._first_of_day = np.searchsorted(self._in_order["time"], days).tolist()

    def _people(self) -> Array:
        names = self.arm.model.name_numbers
        people = np.zeros(len(self.agents), _PERSON)
        for name in MIRRORED:
            people[name] = np.array([getattr(agent, name, 0) for agent in self.agents], _PERSON[name])
        people["kind"] = [_KINDS[type(agent)] for agent in self.agents]
        people["name"] = [names[agent.name] for agent in self.agents]
        for row, agent in enumerate(self.agents):
            agent._mirror = people, row
        return people

    def visits_on(self, day: int) -> Array:
        """In order of time."""
        first, past_last = self._first_of_day[day - self._first_day : day - self._first_day + 2]
        return self._in_order[first:past_last]

    def show_spending(self) -> None:
        if len(self._manipulators):
            self._show("left", self._manipulators)

    def _show(self, name: str, persons: Array) -> None:
        for person, value in zip(persons.tolist(), self.people[name][persons].tolist(), strict=True):
            vars(self.agents[person])[name] = value

    def learn(self, question: Question, outcome: int) -> None:
        minds = self.minds
        rows = self.visitors_to(question)
        if _learn(self.people, minds.visitors[rows], minds.notes[rows], minds.first_impressions[rows], outcome):
            self._show("learnt_slope", minds.visitors["person"][rows])

    def noted(self, question: Question, name: str, lists: Array) -> dict[Forecaster, list[float]]:
        """One of the lists in the notes, for each of a question's visitors who has it."""
        rows = self.visitors_to(question)
        each = zip(self.agents_on(question), self.minds.notes[name][rows].tolist(), lists[rows].tolist(), strict=True)
        return {agent: values[:length] for agent, length, values in each if length}

    def beliefs(self, question: Question) -> dict[Forecaster, list[float]]:
        return self.noted(question, "belief", self.minds.beliefs)
