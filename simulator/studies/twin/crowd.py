"""Fitting a scenario to a real crowd's statistics."""

from functools import partial

import numpy as np

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.errors import InputError
from simulator.model.tournament import simulate
from simulator.scenario.schema import Scenario
from simulator.scenario.worlds import Design
from simulator.spelling import option
from simulator.studies.twin.matching import Problem
from simulator.studies.twin.scenario import free_parameters, scenario_of
from simulator.studies.twin.search import Evidence
from simulator.studies.twin.shape import questions_used, shape_of
from simulator.studies.twin.statistics import TOLERANCES, Statistics

# The replicates of a twin make about this many visits, were everyone to take up every question.
VISITS = 2_000_000
FEWEST_REPLICATES = 12
MOST_REPLICATES = 40


def _measure(as_of: str | None, scenario: Scenario, replicate: int) -> dict[str, float]:
    tournament, truth = simulate(scenario, replicate)
    if scenario.polls and not tournament.polls:
        return {}
    return Statistics(tournament, truth, as_of).measure()


class CrowdProblem(Problem):
    def __init__(self, tournament: Tournament, as_of: str | None, shows_crowd: bool) -> None:
        if tournament.numeric.any():
            raise InputError(
                f"A twin is fitted to questions with options. Leave out the rest: {option('where', 'numeric=no')}."
            )
        self._tournament = tournament
        statistics = Statistics(tournament, None, as_of)
        used = questions_used(statistics)
        self.real = statistics.measure()
        self._real_shape = shape_of(statistics, used, self.real, shows_crowd)
        self.shape = self._real_shape.scaled()
        self.free = free_parameters(self.shape)

        self.fitted = [name for name in TOLERANCES if np.isfinite(self.real.get(name, np.nan))]
        self.evidence = Evidence(
            values=np.array([self.real[name] for name in self.fitted]),
            tolerances=np.array([TOLERANCES[name] for name in self.fitted]),
            sides=np.zeros(len(self.fitted)),
            errors=statistics.sampling_errors(self.fitted, used),
        )
        # A date means nothing in a simulation, but days before the close do.
        is_date = as_of is not None and as_of[:4].isdigit()
        self.measure = partial(_measure, as_of if self.shape.schedule and not is_date else None)
        visits = Scenario(**self.scenario(np.zeros(len(self.free.names)))).rough_visits()
        self.replicates = int(np.clip(VISITS // visits, FEWEST_REPLICATES, MOST_REPLICATES))

    def scenario(self, scores: Array) -> Design:
        return scenario_of(self.shape, self.free.values(scores))

    def stand_in(self, scores: Array) -> Design:
        return scenario_of(self.shape.stand_in(), self.free.values(scores))

    def notes(self) -> list[str]:
        tournament = self._tournament
        real = self._real_shape
        notes = [*tournament.notes, "Brier scores run from 0 to 1."]
        if real.describe() == self.shape.describe():
            notes.append("Counts, coverage, rounding and durations are copied from the data where it has them.")
        else:
            notes.append(
                f"The twin is scaled from {real.describe()} to {self.shape.describe()}. "
                "A question keeps about its number of forecasters and of updates."
            )
        if real.timed_market:
            venue = "a market scoring rule, as the data shows no order book" if real.market_maker else "an order book"
            notes.append(f"The twin's market is {venue}.")
        if not tournament.polls and tournament.orders.empty:
            notes.append(f"Prices do not say who traded, so the twin's {self.shape.people} traders are an assumption.")
        if len(tournament.polls) > 1 or len(tournament.markets) > 1:
            choice = option("where", "arm=NAME")
            notes.append(f"Only the first poll and the first market have a twin. Choose others with {choice}.")
        return notes
