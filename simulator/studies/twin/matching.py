"""Moving a scenario's parameters until its simulations match the real statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.model.tournament import simulate
from simulator.progress import track
from simulator.scenario.loading import load_scenario
from simulator.studies.twin.parameters import FreeParameters
from simulator.studies.twin.scenario import scenario_of
from simulator.studies.twin.search import Point, descend, gauss_newton
from simulator.studies.twin.shape import Shape
from simulator.studies.twin.statistics import TOLERANCES, Statistics

# The replicates of a twin make about this many visits, were everyone to take up every question.
VISITS = 400_000
FEWEST_REPLICATES = 8
MOST_REPLICATES = 40


class Matching:
    """`names` are the statistics that are fitted to. Scores are the free parameters' standard normal scores."""

    def __init__(self, shape: Shape, real: dict[str, float], as_of: str | None, seed: int) -> None:
        self.shape = shape
        self.free = FreeParameters(shape.features)
        self.names = [name for name in TOLERANCES if np.isfinite(real.get(name, np.nan))]
        self.tolerance = np.array([TOLERANCES[name] for name in self.names])
        self._target = np.array([real[name] for name in self.names])
        self._seed = seed
        # A date means nothing in a simulation, but days before the close do.
        is_date = as_of is not None and as_of[:4].isdigit()
        self._as_of = as_of if shape.schedule and not is_date else None

    def scenario(self, scores: Array) -> dict[str, Any]:
        return scenario_of(self.shape, self.free.values(scores))

    def replicates(self, scenario: dict[str, Any], title: str) -> pd.DataFrame:
        """Every statistic, with a row for each replicate."""
        count = np.clip(VISITS // load_scenario(scenario).rough_visits(), FEWEST_REPLICATES, MOST_REPLICATES)
        numbers = track(range(1, int(count) + 1), title)
        return pd.DataFrame([self._simulated(scenario, number) for number in numbers])

    def search(self, rounds: int) -> tuple[Array, Array]:
        """The best scores found, and the Jacobian of the mismatches."""
        point, jacobian = gauss_newton(self._of_stand_in, len(self.free.names), rounds)
        if not rounds:
            return point.scores, jacobian

        # The stand-in has its own size, pace and luck. Measure how far that puts it from the twin, and allow for it.
        trial = self.scenario(point.scores) | {"seed": self._seed + 2}
        of_twin = self._mismatches(self.replicates(trial, "Adjusting").mean().to_dict())
        offset = of_twin - point.residuals
        adjusted = descend(lambda scores: self._of_stand_in(scores) + offset, Point(point.scores, of_twin), jacobian)
        return adjusted.scores, jacobian

    def _simulated(self, scenario: dict[str, Any], replicate: int) -> dict[str, float]:
        tournament, truth = simulate(scenario, replicate)
        if self.shape.answers and not tournament.polls:
            return {}
        return Statistics(tournament, truth, self._as_of).measure()

    def _mismatches(self, found: Mapping[Any, float]) -> Array:
        values = np.array([found.get(name, np.nan) for name in self.names])
        return np.nan_to_num((values - self._target) / self.tolerance)

    def _of_stand_in(self, scores: Array) -> Array:
        """Always on the same random draws, so that a small step makes a small difference."""
        stand_in = scenario_of(self.shape.stand_in(), self.free.values(scores)) | {"seed": self._seed + 1}
        return self._mismatches(self._simulated(stand_in, 1))
