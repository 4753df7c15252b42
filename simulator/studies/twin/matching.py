"""Moving a scenario's parameters until its simulations match the evidence, with workers and a store."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.errors import InputError
from simulator.execution.shipping import Parcel, pack, substituted, unpack
from simulator.execution.store import Store, Stored
from simulator.execution.workers import Workers
from simulator.scenario.schema import Scenario
from simulator.scenario.worlds import Design
from simulator.studies.twin.parameters import FreeParameters
from simulator.studies.twin.search import RULED_OUT, Evidence, Search

# Simulates one replicate of a scenario, and gives its figures by name.
Measure = Callable[[Scenario, int], dict[str, float]]


def _measure_each(measure: Measure, designs: list[Design], replicate: int, parcel: Parcel) -> list[Stored]:
    scenarios = [Scenario(**design) for design in substituted(designs, unpack(parcel))]
    return [json.dumps(measure(scenario, replicate)) for scenario in scenarios]


class Problem(ABC):
    """What a twin is fitted to. `fitted` names the figures of the `evidence`.

    The best fit is settled on `replicates` replicates, and then checked on as many others.
    """

    free: FreeParameters
    fitted: list[str]
    evidence: Evidence
    measure: Measure
    replicates: int
    # Every real figure, fitted or not.
    real: dict[str, float]

    @abstractmethod
    def scenario(self, scores: Array) -> Design:
        """The twin that has these scores."""

    def stand_in(self, scores: Array) -> Design:
        """A scenario that is quicker to simulate, and responds to the scores as the twin does."""
        return self.scenario(scores)

    @abstractmethod
    def notes(self) -> list[str]:
        """What a reader must know of how the twin was made."""


class Matching:
    """The simulations of one fit. Each stage has a seed of its own, so the twin is judged on draws that no fit saw."""

    def __init__(self, problem: Problem, seed: int, store: Store, workers: Workers) -> None:
        self.problem = problem
        self._seed = seed
        self._store = store
        self._workers = workers
        self._parcel = pack(Scenario(**problem.scenario(np.zeros(len(problem.free.names)))).file_references())
        self._replicates_explored = 0

    def _simulated(self, designs: list[list[Design]], seed: int, first_replicate: int = 1) -> pd.DataFrame:
        """A row of figures for each design. Those of one inner list share a replicate."""
        store = self._store
        measure = self.problem.measure
        keys = []
        jobs = []
        for replicate, sharing in enumerate(designs, first_replicate):
            seeded = [design | {"seed": seed} for design in sharing]
            own_keys = [store.fingerprint_of([design, replicate, measure], self._parcel) for design in seeded]
            keys += own_keys
            if any(store.get(key) is None for key in own_keys):
                jobs.append((own_keys, partial(_measure_each, measure, seeded, replicate, self._parcel)))
        errors = store.fill(jobs, self._workers)
        if errors:
            raise InputError(f"A simulation of the twin failed: {next(iter(errors.values()))}")
        return pd.DataFrame([store.get(key) for key in keys], dtype=float)

    def _explore(self, scores: Array) -> Array:
        designs = [[self.problem.stand_in(each) for each in sharing] for sharing in scores]
        found = self._simulated(designs, self._seed + 1, self._replicates_explored + 1)
        self._replicates_explored += len(scores)
        return found.reindex(columns=self.problem.fitted).to_numpy().reshape(*scores.shape[:2], -1)

    def _replicates(self, scores: Array, seed: int) -> pd.DataFrame:
        return self._simulated([[self.problem.scenario(scores)]] * self.problem.replicates, seed)

    def _settle(self, scores: Array) -> Array:
        return self._replicates(scores, self._seed + 2).mean().reindex(self.problem.fitted).to_numpy()

    def search(self, rounds: int) -> Search:
        search = Search(self.problem.evidence, len(self.problem.free.names), self._seed)
        search.run(rounds, self._explore, self._settle)
        return search

    def notes_on_misses(self, simulated: pd.DataFrame) -> list[str]:
        """Which of the fitted figures the evidence would rule out, in these replicates of the twin."""
        evidence = self.problem.evidence
        means = simulated.mean().reindex(self.problem.fitted)
        misses = abs(evidence.misses(means.to_numpy())) / evidence.standard_errors
        missed = means.index[~(misses <= RULED_OUT)]
        return [f"The twin is far from the evidence on: {'; '.join(missed)}."] if len(missed) else []

    def check(self, scores: Array) -> pd.DataFrame:
        """Every figure, with a row for each of the twin's own first replicates."""
        return self._replicates(scores, self._seed)
