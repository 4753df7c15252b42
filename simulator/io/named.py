"""Public data sets by name: downloaded once, checked, cached and credited."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import pooch

from simulator.errors import InputError
from simulator.io.originals import ORIGINALS
from simulator.io.reading.formats.files import Table, read_bytes
from simulator.io.reading.formats.r_data import read_r_objects


def read_r(path: Path) -> Any:
    """The one object in an R data file."""
    objects = read_r_objects(str(path), read_bytes(path))
    return next(iter(objects.values()))


def _replication_markets(folder: Path) -> dict[str, Table]:
    names = {"forecasts": "Survey", "questions": "Study", "prices": "Market"}
    return {table: folder / f"All {name} Data.csv" for table, name in names.items()}


def _general_knowledge(folder: Path) -> dict[str, Table]:
    blocks = []
    for level in range(1, 6):
        by_claim = (read_r(folder / f"{kind}_GK_{level}.RData") for kind in ("E", "ID", "THETA"))
        for claim, (judgments, judges, truth) in enumerate(zip(*by_claim, strict=True), 1):
            facts = {"question": f"GK_{level}_{claim:03d}", "outcome": truth, "difficulty": level}
            blocks.append(pd.DataFrame({"forecaster": judges, "probability": judgments, **facts}))
    return {"forecasts": pd.concat(blocks, ignore_index=True)}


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


def fetch(name: str) -> Path:
    """The folder with a set's checked files: under PTSIM_DATA if they are there, else in the cache."""
    files = {
        file: (f"{address}/{quote(file)}", checksum)
        for address, group in ORIGINALS[name].items()
        for file, checksum in group.items()
    }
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
