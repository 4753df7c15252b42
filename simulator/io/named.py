"""Public data sets by name: downloaded once, checked, cached and credited."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import pooch

from simulator.errors import InputError
from simulator.io.originals import EXTRA_ORIGINALS, ORIGINALS
from simulator.io.reading.formats.files import Table, read_bytes
from simulator.io.reading.formats.r_data import read_r_objects


def read_r(path: Path) -> Any:
    """The one object in an R data file."""
    objects = read_r_objects(str(path), read_bytes(path))
    return next(iter(objects.values()))


def _replication_markets(folder: Path) -> dict[str, Table]:
    names = {"forecasts": "Survey", "questions": "Study", "prices": "Market"}
    return {table: folder / f"All {name} Data.csv" for table, name in names.items()}


def _general_knowledge(folder: Path, with_meta: bool = False) -> dict[str, Table]:
    """Each file has one of a block's columns, claim by claim. `meta` is a judge's guess at the others' mean."""
    prefixes = {"forecaster": "ID", "probability": "E", "outcome": "THETA"}
    if with_meta:
        prefixes["meta"] = "P"
    claims = []
    for level in range(1, 6):
        block = {column: read_r(folder / f"{prefix}_GK_{level}.RData") for column, prefix in prefixes.items()}
        for place in range(len(block["outcome"])):
            judgments = pd.DataFrame({column: values[place] for column, values in block.items()})
            claims.append(judgments.assign(question=f"GK_{level}_{place + 1:03d}", difficulty=level))
    return {"forecasts": pd.concat(claims, ignore_index=True)}


def _replicats(folder: Path) -> dict[str, Table]:
    ratings = read_r(folder / "data_ratings.rda")
    best = ratings[(ratings["round"] == "round_2") & (ratings["element"] == "three_point_best")]
    forecasts = best[["user_name", "paper_id", "value"]].rename(columns={"value": "probability"})
    return {"forecasts": forecasts, "questions": read_r(folder / "data_outcomes.rda")}


def _forecastbench(folder: Path) -> dict[str, Table]:
    def records(name: str, key: str) -> pd.DataFrame:
        table = pd.DataFrame(json.loads((folder / f"2024-07-21{name}.json").read_bytes())[key])
        return table[table["direction"].isna()]

    forecasts = records(".ForecastBench.human_super_individual", "forecasts")
    resolutions = records("_resolution_set", "resolutions").query("resolved")
    # Questions from data series have several horizons; those from markets have one, and no date.
    dated = set(forecasts["source"][forecasts["resolution_date"].notna()])

    def ids(table: pd.DataFrame) -> pd.Series:
        horizon = (":" + table["resolution_date"]).where(table["source"].isin(dated), "")
        return table["source"] + ":" + table["id"] + horizon

    outcomes = dict(zip(ids(resolutions), resolutions["resolved_to"], strict=True))
    table = forecasts[["user_id", "forecast", "source"]].assign(question=ids(forecasts), group=forecasts["id"])
    return {"forecasts": table.assign(outcome=table["question"].map(outcomes))}


class NamedSet(NamedTuple):
    summary: str
    credit: str
    tables: Callable[[Path], dict[str, Table]]
    as_of: str | None = None
    tables_with_extra: Callable[[Path], dict[str, Table]] | None = None


NAMED = {
    "replication-markets": NamedSet(
        "A poll and a market on whether 103 findings would replicate",
        "Gordon, Viganola, Dreber, Johannesson and Pfeiffer, R package pooledmaRket (CC0)",
        _replication_markets,
        as_of="final",
    ),
    "general-knowledge": NamedSet(
        "500 science claims in five blocks, each with about 90 judges",
        "Martinie, Wilkening and Howe 2020 (CC BY), as shipped in the R package metaggR (GPL-2)",
        _general_knowledge,
        tables_with_extra=partial(_general_knowledge, with_meta=True),
    ),
    "replicats": NamedSet(
        "25 experts on 25 research claims", "The repliCATS project, R package aggreCAT (MIT)", _replicats
    ),
    "forecastbench": NamedSet(
        "Superforecasters on 578 resolved questions, sparse",
        "Karger et al. 2025, ForecastBench (CC BY-SA 4.0)",
        _forecastbench,
    ),
}


def _originals(name: str, with_extra: bool) -> dict[str, tuple[str, str]]:
    """Each file's address and checksum."""
    folders = list(ORIGINALS[name].items())
    if with_extra:
        folders += EXTRA_ORIGINALS.get(name, {}).items()
    files: dict[str, tuple[str, str]] = {}
    for address, checksums in folders:
        files |= {file: (f"{address}/{quote(file)}", checksum) for file, checksum in checksums.items()}
    return files


def fetch(name: str, with_extra: bool = False) -> Path:
    """The folder with a set's checked files: under PTSIM_DATA if they are there, else in the cache."""
    files = _originals(name, with_extra)
    local = Path(os.environ["PTSIM_DATA"], name) if os.environ.get("PTSIM_DATA") else None
    if local and all((local / file).is_file() for file in files):
        for file, (address, checksum) in files.items():
            if pooch.file_hash(str(local / file)) != checksum:
                raise InputError(f"{local / file} differs from the published file. Get it again from {address}.")
        return local
    cache = Path(os.environ.get("PTSIM_CACHE") or pooch.os_cache("ptsim"), name)
    pooch.get_logger().setLevel("WARNING")
    try:
        for file, (address, checksum) in files.items():
            pooch.retrieve(address, checksum, file, cache)
    except (OSError, ValueError) as error:
        reason = "a download failed its checksum" if type(error) is ValueError else "it could not be downloaded"
        wanted = "".join(f"\n  {file}  from  {address}" for file, (address, _) in files.items())
        raise InputError(f"{name}: {reason}. Put these files in {local or cache}:{wanted}") from None
    return cache


def named_tables(name: str, with_extra: bool) -> dict[str, Table]:
    """A set's tables, by what they hold."""
    named = NAMED[name]
    if with_extra and named.tables_with_extra:
        return named.tables_with_extra(fetch(name, with_extra=True))
    return named.tables(fetch(name))
