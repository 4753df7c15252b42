"""The run folder: everything needed to read a result again, or to try a new method on it."""

import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from simulator._utils.errors import InputError
from simulator._utils.output import files_in, write_table
from simulator.aggregators.storage import save_aggregator
from simulator.data.columns import COLUMNS, WITH_EXTRA, extra_columns
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result
from simulator.evaluation.scores import TABLES, table_of
from simulator.evaluation.settings import Settings
from simulator.runs.manifest import MANIFEST, read_manifest, write_manifest
from simulator.runs.migrations import migrate_tables, notes_on_old_rules

_ALSO_AS_CSV = ("question_scores", "leaderboard", "teams", "parameters", "uncertainty", "published", "worlds")


def is_result(source: object) -> bool:
    """Whether a source is a folder with a manifest."""
    return isinstance(source, str | Path) and Path(source, MANIFEST).is_file()


def _replicate_folder(folder: Path, number: int) -> Path:
    return folder / "replicates" / f"{number:03d}"


def save_replicate(folder: Path, number: int, tournament: Tournament, truth: Truth | None) -> None:
    """Write one replicate's tournament, and its truth if it was simulated."""
    for part, tables in (("", tournament.tables()), ("truth", truth.tables() if truth else {})):
        for name, table in tables.items():
            if len(table):
                write_table(_replicate_folder(folder, number) / part / f"{name}.parquet", table)


def read_parquet(path: Path) -> pd.DataFrame:
    """Read one of a result's tables, or say that it is damaged."""
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None


def load_replicate(folder: Path, number: int) -> tuple[Tournament, Truth | None]:
    """Read one replicate, counting from 1: its tournament, and its truth if it was simulated."""
    manifest = read_manifest(folder, "run", "compare")
    if not 1 <= number <= manifest["replicates"]:
        raise InputError(f"{folder} has replicates 1 to {manifest['replicates']}.")
    home = _replicate_folder(folder, number)
    listed = {folder / name for name in manifest["files"]}

    tables = {}
    for name in COLUMNS:
        path = home / f"{name}.parquet"
        # A table that either the list or the disk has lost must not pass for one that never was.
        if name == "questions" or path in listed or path.exists():
            tables[name] = read_parquet(path)
    extra = [column for name in WITH_EXTRA if name in tables for column in extra_columns(name, tables[name])]
    tournament = Tournament(**tables, extra=extra, origin=manifest["origins"][number - 1])
    if home / "truth" / "oracle.parquet" not in listed:
        return tournament, None
    truth = [read_parquet(home / "truth" / f"{name}.parquet") for name in ("oracle", "knowledge", "traits")]
    return tournament, Truth(*truth)


def save_result(folder: Path, result: Result, kind: str, **facts: Any) -> None:
    """Finish a new folder with the result's tables and fits, and a manifest that lists all that it holds."""
    write_table(folder / "scores.csv", result.scores)
    for name in TABLES:
        table = getattr(result, name)
        if len(table):
            write_table(folder / "evaluation" / f"{name}.parquet", table)
    for name in _ALSO_AS_CSV:
        table = getattr(result, name)
        if len(table):
            write_table(folder / f"{name}.csv", table)
    for (arm, label), aggregator in result.fitted.items():
        name = quote(re.sub(r"\s+", "", f"{arm}.{label}"), safe="=(),")[:200]
        try:
            save_aggregator(aggregator, folder / "fitted" / f"{name}.npz")
        except InputError as error:
            result.notes.append(f"{arm}/{label} was not saved. {error}")
    write_manifest(
        folder,
        kind,
        title=result.title,
        protocol=result.protocol,
        baseline=result.baseline,
        description=result.description,
        notes=result.notes,
        reading_log=result.reading_log,
        settings=result.settings.model_dump(),
        replicates=result.replicates,
        seed=result.seed,
        **facts,
        files=sorted([MANIFEST, *files_in(folder)]),
    )


def load_result(folder: str | Path) -> Result:
    """Open a folder that `run` or `compare` wrote, in this version or an earlier one.

    Parameters
    ----------
    folder : path

    Returns
    -------
    Result
        Its fits stay in the folder's `fitted/`, for `load_aggregator`.

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> result = simulator.run(scenario, out="runs/example", report=False)
    >>> simulator.load_result("runs/example").scores.equals(result.scores)
    True
    """
    folder = Path(folder)
    manifest = read_manifest(folder, "run", "compare")
    tournament, truth = load_replicate(folder, 1)
    files = [name for name in manifest["files"] if name.startswith("evaluation/")]
    stored = {Path(name).stem: read_parquet(folder / name) for name in files}
    tables = migrate_tables(stored, manifest["format"], tournament)
    notes = [*notes_on_old_rules(manifest["format"]), *manifest["notes"]]

    baseline = Key(*manifest["baseline"])
    if baseline not in zip(tables["methods"]["arm"], tables["methods"]["aggregator"], strict=True):
        raise InputError(f"{folder / MANIFEST} is damaged: the baseline {baseline} was not scored.")
    return Result(
        title=manifest["title"],
        protocol=manifest["protocol"],
        baseline=baseline,
        settings=Settings(**manifest["settings"]),
        seed=manifest["seed"],
        notes=notes,
        fitted={},
        tournament=tournament,
        truth=truth,
        load_replicate=partial(load_replicate, folder.resolve()),
        folder=folder,
        description=manifest["description"],
        reading_log=manifest["reading_log"],
        **{name: table_of(name, [tables.get(name, pd.DataFrame())]) for name in TABLES},
    )
