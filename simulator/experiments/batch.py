"""Many scored runs: shared where they can be, stored as they finish, and never computed twice."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.result import stack, summarise
from simulator.experiments.inputs import plugin_references
from simulator.experiments.shipping import Parcel, code_fingerprint, fingerprint, pack, substituted, unpack
from simulator.experiments.workers import Job, Workers
from simulator.output import write_text
from simulator.progress import track
from simulator.scenario.methods import Settings
from simulator.scenario.schema import Scenario

# A table of scores as JSON text, which is compact and keeps every digit.
Stored = str
_NO_EFFECT = {"extends", "description", "caveat", "replicates"}


def scored(tournament: Tournament, truth: Truth | None, design: dict[str, Any], thorough: bool) -> Stored:
    settings = Settings(**design["evaluation"])
    evaluation = evaluate(tournament, design["aggregators"], settings, truth, design["seed"], thorough, thorough)
    return json.dumps(summarise(stack({1: evaluation}), evaluation.baseline).to_dict("split", index=False))


def _simulate_and_score(designs: list[dict[str, Any]], replicate: int, parcel: Parcel, thorough: bool) -> list[Stored]:
    from simulator.model.tournament import simulate

    designs = substituted(designs, unpack(parcel))
    tournament, truth = simulate(Scenario(**designs[0]), replicate)
    return [scored(tournament, truth, design, thorough) for design in designs]


@dataclass
class Store:
    """Finished runs by fingerprint: one file each in `folder`, or in memory without one."""

    folder: Path | None = None
    _memory: dict[str, Stored] = field(default_factory=dict)

    def get(self, key: str) -> dict[str, Any] | None:
        try:
            return json.loads((self.folder / f"{key}.json").read_bytes() if self.folder else self._memory[key])
        except (OSError, KeyError, ValueError):
            return None

    def is_done(self, key: str) -> bool:
        """A run in which a method failed is tried again, as the cause may have passed."""
        table = self.get(key)
        return table is not None and not any(row[table["columns"].index("error")] for row in table["data"])

    def put(self, key: str, result: Stored) -> None:
        if self.folder:
            write_text(self.folder / f"{key}.json", result)
        else:
            self._memory[key] = result

    def fill(self, jobs: Sequence[tuple[list[str], Job]], workers: Workers, *shared: Any) -> dict[str, str]:
        """Run jobs, each giving one result a key. Return the errors by key."""
        errors: dict[str, str] = {}
        # If storing fails or is interrupted, the workers close now and not when Python exits.
        with closing(workers.run([job for _, job in jobs], *shared)) as finished:
            for number, results, error in track(finished, "Runs", len(jobs)):
                keys = jobs[number][0]
                if error:
                    errors |= dict.fromkeys(keys, error)
                    continue
                for key, result in zip(keys, results, strict=True):
                    self.put(key, result)
        return errors

    def table(self, labelled: Sequence[tuple[str, dict[str, Any]]]) -> pd.DataFrame:
        """The stored scores of these keys, each after its labels."""
        rows, columns = [], []
        for key, labels in labelled:
            if stored := self.get(key):
                columns = [*labels, *stored["columns"]]
                rows += [[*labels.values(), *row] for row in stored["data"]]
        return pd.DataFrame(rows, columns=columns)


class Batch:
    """Replicates 1 to `replicates` of each scenario. `thorough` adds yardsticks and intervals between arms."""

    def __init__(self, cells: Sequence[Scenario], replicates: int, store: Store, thorough: bool = True) -> None:
        self.store = store
        self.replicates = range(1, replicates + 1)
        self.keys: dict[tuple[int, int], str] = {}
        files = pack(sorted({reference for cell in cells for reference in plugin_references(cell)}))
        contents = {reference: (Path(reference).name, parcel) for reference, parcel in files.items()}
        sharing: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)
        designs = [cell.model_dump(mode="json", exclude=_NO_EFFECT) for cell in cells]
        for cell, design in enumerate(designs):
            whole = fingerprint(substituted(design, contents), thorough, code_fingerprint())
            world = fingerprint(
                {name: part for name, part in design.items() if name not in ("aggregators", "evaluation")}
            )
            for replicate in self.replicates:
                key = f"{whole}-{replicate}"
                self.keys[cell, replicate] = key
                if not store.is_done(key):
                    sharing[world, replicate][key] = cell
        self.jobs: list[tuple[list[str], Job]] = [
            (
                list(pending),
                partial(_simulate_and_score, [designs[cell] for cell in pending.values()], replicate, files, thorough),
            )
            for (_, replicate), pending in sharing.items()
        ]
        self.sizes = [cells[next(iter(pending.values()))].rough_visits() for pending in sharing.values()]
        self.errors: dict[str, str] = {}

    def run(self, workers: Workers, labels: Sequence[dict[str, Any]]) -> pd.DataFrame:
        """All the scores, each row after its cell's labels and `replicate`."""
        self.errors = self.store.fill(self.jobs, workers)
        finished = (
            (key, labels[cell] | {"replicate": r}) for (cell, r), key in self.keys.items() if key not in self.errors
        )
        return self.store.table(list(finished))

    def failures(self, labels: Sequence[dict[str, Any]]) -> list[str]:
        return [
            (
                f"{', '.join(f'{name}={value}' for name, value in labels[cell].items())}, "
                f"replicate {replicate}: {self.errors[key]}"
            )
            for (cell, replicate), key in self.keys.items()
            if key in self.errors
        ]
