"""Which reader a file or a folder needs."""

from pathlib import Path

from simulator.data.tournament import Tournament
from simulator.errors import InputError, listing
from simulator.io.named import NAMED
from simulator.io.reading.formats.archives import File, as_folder, entries, unpacked_name
from simulator.io.reading.formats.files import Table, read_sheet, tables_among
from simulator.io.reading.platforms.gjp import is_gjp, read_gjp
from simulator.io.reading.platforms.metaculus import is_metaculus, read_metaculus
from simulator.io.reading.platforms.stages import read_ratings
from simulator.io.reading.sheet import Hints
from simulator.io.reading.tables.assemble import read_tables
from simulator.spelling import option

TABLES = ("forecasts", "questions", "prices", "orders")
_METACULUS_STEMS = {"forecast_data": "forecasts", "question_data": "questions"}


def read_files(tables: dict[str, Table], hints: Hints) -> Tournament:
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
        return read_files(found | extra, hints)
    return None


def read_path(path: Path, extra: dict[str, Table], hints: Hints) -> Tournament:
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
    return read_files({"forecasts": path} | extra, hints)
