"""Many runs, stored as they finish so that the same command resumes."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from simulator._utils.output import clear_leftovers, staged, write_table, write_text
from simulator._utils.progress import track
from simulator.evaluation.evaluate import evaluate
from simulator.model.scenario.schema import Scenario
from simulator.runs.folder import is_result
from simulator.runs.manifest import check_folder, own_files, publish, read_manifest, write_manifest
from simulator.runs.shipping import Parcel, by_contents, code_fingerprint, fingerprint, pack, substituted, unpack
from simulator.runs.workers import Job, Workers

# MERGED Finished runs, kept as they end so that the same command resumes.

# A table of scores as JSON text, which is compact and keeps every digit.
Stored = str


def as_stored(scores: pd.DataFrame) -> Stored:
    return json.dumps(scores.to_dict("split", index=False))


@dataclass
class Store:
    """Finished runs by fingerprint: one file each in `folder`, or in memory without one."""

    folder: Path | None = None
    _memory: dict[str, Stored] = field(default_factory=dict)

    def fingerprint_of(self, parts: list[Any], parcel: Parcel) -> str:
        """Of a run that depends on these parts, on the users' files that they name, and on this version of ptsim."""
        return fingerprint(by_contents(parts, parcel), code_fingerprint(), lasting=self.folder is not None)

    def get(self, key: str) -> dict[str, Any] | None:
        try:
            text = (self.folder / f"{key}.json").read_bytes() if self.folder else self._memory[key]
            return json.loads(text)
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
            stored = self.get(key)
            if stored:
                columns = [*labels, *stored["columns"]]
                rows += [[*labels.values(), *row] for row in stored["data"]]
        return pd.DataFrame(rows, columns=columns)


def open_store(out: str | Path | None, kind: str, create: bool = True) -> Store:
    """The store in a new folder, or in one that the same command began."""
    if out is None:
        return Store()
    folder = Path(out)
    if is_result(folder):
        read_manifest(folder, kind)
    else:
        check_folder(folder, overwrite=False)
        if create:
            write_manifest(folder, kind)
    clear_leftovers(folder / "runs")
    return Store(folder / "runs")


def lacks_rows_of(new: Path, old: Path) -> bool:
    def rows(file: Path) -> set[bytes]:
        # The first column numbers the cells, and changes when the design grows.
        return {line.partition(b",")[2] for line in file.read_bytes().splitlines()}

    return old.is_file() and not rows(old) <= rows(new)


def numbered(path: Path) -> Path:
    candidates = (path.with_stem(f"{path.stem}-{n}") for n in count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def replace_results(draft: Path, folder: Path, table: str) -> None:
    """Put a draft in place of a folder's last results. Their main `table` stays, numbered, if it has other rows."""
    earlier = folder / table
    # The copy is not in the manifest, so no later result removes it.
    if lacks_rows_of(draft / table, earlier):
        shutil.copyfile(earlier, draft / numbered(earlier).name)
    publish(draft, folder, own_files(folder))


def write_results(path: Path, results: pd.DataFrame) -> None:
    """Earlier results that the new ones do not include move aside, under a number."""
    with staged(path) as draft:
        write_table(draft, results)
        if lacks_rows_of(draft, path):
            with staged(numbered(path)) as copy:
                shutil.copyfile(path, copy)


# MERGED Many scored runs: shared where they can be, stored as they finish, and never computed twice.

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
