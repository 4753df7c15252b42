"""Anything that holds a tournament: a file, a frame, a named set, or a folder in a known format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from simulator.data.named import NAMED, fetch
from simulator.data.reading.archives import PACKED_SUFFIXES, File, as_folder, entries, unpacked_name
from simulator.data.reading.assemble import read_tables
from simulator.data.reading.files import Table, read_sheet, tables_among
from simulator.data.reading.gjp import is_gjp, read_gjp
from simulator.data.reading.metaculus import is_metaculus, read_metaculus
from simulator.data.reading.sheet import Hints
from simulator.data.reading.stages import read_ratings
from simulator.data.tournament import Tournament
from simulator.errors import InputError, listing, suggest
from simulator.experiments.folder import is_result, load_replicate
from simulator.scenario.methods import Settings
from simulator.spelling import option

Source: TypeAlias = str | Path | pd.DataFrame | Tournament
TABLES = ("forecasts", "questions", "prices", "orders")
_METACULUS_STEMS = {"forecast_data": "forecasts", "question_data": "questions"}


def is_named(source: Source) -> bool:
    """A file or a result of that name comes first; any other folder does not hide a named set."""
    return isinstance(source, str) and source in NAMED and not (Path(source).is_file() or is_result(source))


def title_of(source: Source) -> str:
    if not isinstance(source, str | Path):
        return "data"
    path = Path(source).resolve()
    if path.suffix.lower() in PACKED_SUFFIXES and tables_among([path]):
        return Path(path.stem).stem
    return path.stem


def _read_files(tables: dict[str, Table], hints: Hints) -> Tournament:
    """A platform's tables are known by their headers. Any others go to the general reader."""
    sheets = {table: read_sheet(source, table, hints) for table, source in tables.items()}
    if "forecasts" in sheets and is_metaculus(sheets["forecasts"]):
        return read_metaculus(sheets, hints)
    return read_tables(dict(sheets), hints)


def _named_tables(folder: File) -> dict[str, Table]:
    """The files that are named for what they hold, such as `forecasts.csv.gz`."""
    named: dict[str, list[File]] = {table: [] for table in TABLES}
    for file in entries(folder):
        stem = unpacked_name(file).stem
        table = _METACULUS_STEMS.get(stem, stem)
        if table in named and file.is_file():
            named[table].append(file)
    found: dict[str, Table] = {}
    for table, files in named.items():
        readable = tables_among(files) or files
        if len(readable) > 1:
            raise InputError(f"The {table} could be in {listing(readable)}. Keep one there, or name the files.")
        if readable:
            found[table] = readable[0]
    return found


def _read_folder(folder: File, extra: dict[str, Table], hints: Hints) -> Tournament | None:
    """A folder or the inside of a zip. None if its files are not named in any known way."""
    if is_gjp(folder):
        if extra:
            raise InputError(f"{folder} has the Good Judgment Project's own tables. Leave out {option(min(extra))}.")
        return read_gjp(folder, hints)
    if (folder / "ratings.npy").is_file():
        return read_ratings(folder / "ratings.npy", folder / "truths.npy", hints)
    found = _named_tables(folder)
    if "forecasts" in found or "prices" in found:
        return _read_files(found | extra, hints)
    return None


def _read_path(path: Path, extra: dict[str, Table], hints: Hints) -> Tournament:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. The named data sets are {listing(NAMED)}.")
    if path.suffix == ".npy":
        truths = extra.get("questions", path.with_name("truths.npy"))
        return read_ratings(path, Path(str(truths)), hints)
    folder = path if path.is_dir() else as_folder(path)
    tournament = _read_folder(folder, extra, hints) if folder else None
    if tournament is not None:
        return tournament
    if path.is_dir():
        raise InputError(
            f"{path} holds no run, no forecasts.csv or prices.csv, no ifps.csv and no ratings.npy. Name a file in it."
        )
    return _read_files({"forecasts": path} | extra, hints)


def _checked_hints(columns: Mapping[str, str] | None, where: str | Sequence[str], others: dict[str, Any]) -> Hints:
    known = vars(Hints())
    for name in others.keys() - known:
        raise InputError(f"There is no option '{name}'. {suggest(name, [*known, *TABLES, *Settings.model_fields])}")
    conditions = [where] if isinstance(where, str) else list(where)
    hints = Hints(dict(columns or {}), conditions, **others)
    for value, choices in ((hints.scale, ("fraction", "percent")), (hints.dates, ("day-first", "month-first"))):
        if value not in (None, *choices):
            raise InputError(f"'{value}' is not one of {listing(choices)}.")
    return hints


def read(
    source: Source,
    questions: Table | None = None,
    prices: Table | None = None,
    orders: Table | None = None,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    **hints: Any,
) -> Tournament:
    """Read a data set. `notes` on the result say what was understood and what was left out.

    `columns` maps roles to headers, and `where` holds conditions such as "round=2". The other hints
    are `scale`, `dates`, `forecast_columns` and `sheet`.
    """
    given = _checked_hints(columns, where, hints)
    others = {"questions": questions, "prices": prices, "orders": orders}
    extra = {table: value for table, value in others.items() if value is not None}
    if isinstance(source, pd.DataFrame):
        return _read_files({"forecasts": source} | extra, given)
    if isinstance(source, Tournament) or is_result(source):
        if extra or given != Hints(where=[]):
            raise InputError(
                f"A stored run is read as it is. To filter it, export it whole and use {option('where')} on that."
            )
        return source if isinstance(source, Tournament) else load_replicate(Path(source), 1)[0]
    if is_named(source):
        named = NAMED[str(source)]
        tournament = read_tables(named.tables(fetch(str(source))) | extra, given)
        return tournament.noted([f"Data: {named.credit}.", *tournament.notes])
    return _read_path(Path(source), extra, given)
