"""A made-up forecast hub: every model gives 23 quantiles of a weekly count, at four horizons in 50 places."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq
from scipy.special import ndtri

from simulator.data.distributions import USUAL_LEVELS

Layout = Literal["csv", "parquet", "folder"]
TARGET = "wk inc hosp"
PLACES = 50
HORIZONS = 4
FIRST_ROUND = np.datetime64("2030-01-05")
UNQUOTED = arrow_csv.WriteOptions(quoting_style="none")


def _questions(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """In order of round. `truth` is the logarithm of the count, which wanders from week to week."""
    week, place, horizon = np.unravel_index(np.arange(count), (count, PLACES, HORIZONS))
    steps = rng.normal(0, 0.15, (week.max() + HORIZONS, PLACES))
    paths = rng.normal(6, 1, PLACES) + steps.cumsum(axis=0)
    columns = {
        "reference_date": (FIRST_ROUND + 7 * week).astype(str),
        "target": TARGET,
        "horizon": horizon,
        "location": [f"{number + 1:02d}" for number in place],
        "target_end_date": (FIRST_ROUND + 7 * (week + horizon)).astype(str),
        "truth": paths[week + horizon, place],
    }
    return pd.DataFrame(columns)


def _output(questions: pd.DataFrame, rng: np.random.Generator) -> pa.Table:
    """One model's. It has its own noise, and states less of it than it has."""
    noise = rng.uniform(0.1, 0.3) * np.sqrt(1 + questions["horizon"].to_numpy())
    centre = rng.normal(questions["truth"], noise)
    spread = rng.uniform(0.5, 1) * noise
    values = np.exp(centre[:, None] + spread[:, None] * ndtri(USUAL_LEVELS))
    rows = questions.drop(columns="truth").loc[questions.index.repeat(len(USUAL_LEVELS))]
    levels = np.tile(USUAL_LEVELS, len(questions))
    rows = rows.assign(output_type="quantile", output_type_id=levels, value=values.ravel())
    return pa.Table.from_pandas(rows, preserve_index=False)


def _write_rounds(output: pa.Table, folder: Path) -> None:
    folder.mkdir(parents=True)
    rows = PLACES * HORIZONS * len(USUAL_LEVELS)
    for start in range(0, len(output), rows):
        day = output["reference_date"][start]
        arrow_csv.write_csv(output.slice(start, rows), folder / f"{day}-{folder.name}.csv", UNQUOTED)


def write_hub(folder: Path, layout: Layout, *, models: int = 50, questions: int = 5000, seed: int = 1) -> list[str]:
    """Write a hub into `folder`, and return the arguments with which a command reads it.

    The layout `folder` has a file for each model and round. The others are one collected table.
    """
    rng = np.random.default_rng(seed)
    asked = _questions(questions, rng)
    oracle = asked[["location", "target_end_date", "target"]].assign(oracle_value=np.exp(asked["truth"]).round())
    oracle_file = folder / "target-data" / "oracle-output.csv"
    oracle_file.parent.mkdir(parents=True)
    oracle.drop_duplicates().to_csv(oracle_file, index=False)

    outputs = {f"team{number + 1:02d}-model": _output(asked, rng) for number in range(models)}
    if layout == "folder":
        for model, output in outputs.items():
            _write_rounds(output, folder / "model-output" / model)
        return [str(folder)]
    named = [output.add_column(0, "model_id", pa.repeat(model, len(output))) for model, output in outputs.items()]
    file = folder / f"model-output.{layout}"
    if layout == "csv":
        arrow_csv.write_csv(pa.concat_tables(named), file, UNQUOTED)
    else:
        pq.write_table(pa.concat_tables(named), file)
    return [str(file), "--questions", str(oracle_file)]
