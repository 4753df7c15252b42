"""Finished runs, kept as they end so that the same command resumes."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from simulator.execution.shipping import Parcel, by_contents, code_fingerprint, fingerprint
from simulator.execution.workers import Job, Workers
from simulator.io.folder import is_result
from simulator.io.manifest import read_manifest, write_manifest
from simulator.io.publishing import check_folder, own_files, publish
from simulator.output import staged, write_table, write_text
from simulator.progress import track
from simulator.scratch import clear_leftovers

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
