"""Many scored runs: shared where they can be, stored as they finish, and never computed twice."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from simulator.evaluation.evaluate import evaluate
from simulator.execution.shipping import Parcel, fingerprint, pack, substituted, unpack
from simulator.execution.store import Store, Stored, as_stored
from simulator.execution.workers import Job, Workers
from simulator.scenario.schema import Scenario

NO_EFFECT = {"extends", "description", "caveat", "replicates", "published"}
_SCORING_ONLY = {"aggregators", "evaluation"}


def _simulate_and_score(designs: list[dict[str, Any]], replicate: int, parcel: Parcel, thorough: bool) -> list[Stored]:
    """The designs differ only in how they are scored."""
    from simulator.model.others import asks_for_meta
    from simulator.model.tournament import simulate

    scenarios = [Scenario(**design) for design in substituted(designs, unpack(parcel))]
    # Some may have methods that need meta-predictions, which the rest must not be given.
    worlds = {asks_for_meta(scenario): scenario for scenario in scenarios}
    simulated = {has_meta: simulate(scenario, replicate) for has_meta, scenario in worlds.items()}
    results = []
    for scenario in scenarios:
        tournament, truth = simulated[asks_for_meta(scenario)]
        evaluation = evaluate(
            tournament,
            scenario.aggregators,
            scenario.evaluation,
            truth,
            seed=scenario.seed,
            between_arms=thorough,
            details=thorough,
            scores_only=True,
        )
        results.append(as_stored(evaluation.scores))
    return results


class Batch:
    """Replicates 1 to `replicates` of each scenario. `thorough` adds individuals and intervals between arms."""

    def __init__(self, cells: Sequence[Scenario], replicates: int, store: Store, thorough: bool = True) -> None:
        self.store = store
        self.keys: dict[tuple[int, int], str] = {}
        self.errors: dict[str, str] = {}
        parcel = pack(sorted({reference for cell in cells for reference in cell.file_references()}))
        designs = [cell.model_dump(exclude=NO_EFFECT) for cell in cells]

        pending_by_simulation: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)
        for cell, design in enumerate(designs):
            whole = store.fingerprint_of([design, thorough], parcel)
            simulated = {name: part for name, part in design.items() if name not in _SCORING_ONLY}
            world = fingerprint(simulated, lasting=False)
            for replicate in range(1, replicates + 1):
                key = f"{whole}-{replicate}"
                self.keys[cell, replicate] = key
                if not store.is_done(key):
                    pending_by_simulation[world, replicate][key] = cell

        self.jobs: list[tuple[list[str], Job]] = []
        self.sizes: list[float] = []
        for (_, replicate), pending in pending_by_simulation.items():
            sharing = list(pending.values())
            job = partial(_simulate_and_score, [designs[cell] for cell in sharing], replicate, parcel, thorough)
            self.jobs.append((list(pending), job))
            self.sizes.append(cells[sharing[0]].rough_visits())

    def run(self, workers: Workers, labels: Sequence[dict[str, Any]]) -> pd.DataFrame:
        """All the scores, each row after its cell's labels and `replicate`."""
        self.errors = self.store.fill(self.jobs, workers)
        finished = []
        for (cell, replicate), key in self.keys.items():
            if key not in self.errors:
                finished.append((key, labels[cell] | {"replicate": replicate}))
        return self.store.table(finished)

    def failures(self, labels: Sequence[dict[str, Any]]) -> list[str]:
        failures = []
        for (cell, replicate), key in self.keys.items():
            if key in self.errors:
                where = ", ".join(f"{name}={value}" for name, value in labels[cell].items())
                failures.append(f"{where}, replicate {replicate}: {self.errors[key]}")
        return failures
