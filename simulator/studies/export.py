"""A tournament as plain tables that `compare` reads back."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from simulator.errors import InputError
from simulator.evaluation.settings import Settings
from simulator.io.options import DateOrder, Names, ReadOptions, Scale, Table
from simulator.io.paths import TABLES
from simulator.io.publishing import draft_of, is_vacant, publish
from simulator.io.sources import Source, open_source
from simulator.output import write_table
from simulator.spelling import option

FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")
EXCEL_ROWS = 1_048_575


def _options_text(options: tuple[str, ...]) -> str:
    return json.dumps(options, ensure_ascii=False) if any("|" in name for name in options) else "|".join(options)


def export(
    source: Source,
    out: str | Path,
    *,
    replicate: int = 1,
    format: str = "csv",
    questions: Table | None = None,
    prices: Table | None = None,
    orders: Table | None = None,
    forecasters: Table | None = None,
    extra: Names = (),
    columns: Mapping[str, str] | None = None,
    where: Names = (),
    scale: Scale | None = None,
    dates: DateOrder | None = None,
    forecast_columns: str | None = None,
    sheet: str | None = None,
    keep_far_dates: bool = False,
) -> str:
    """Write forecasts, questions, prices and orders into a new folder. Return the command that scores them."""
    options = replace(ReadOptions.among(locals()), format=None)
    out = Path(out)
    if not is_vacant(out):
        raise InputError(f"{out} exists. Export into a new or empty folder.")
    if format not in FORMATS:
        raise InputError(f"{option('format')} must be one of {', '.join(FORMATS)}.")
    data = open_source(source, options)
    tournament, _ = data.replicate(replicate)
    tables = tournament.tables()
    asked = tournament.questions
    status = asked["voided"].map({True: "voided", False: None})
    tables["questions"] = asked.assign(options=asked["options"].map(_options_text), status=status).drop(
        columns="voided"
    )
    if format == "xlsx" and max(len(tables[name]) for name in TABLES) > EXCEL_ROWS:
        raise InputError(f"An Excel sheet holds {EXCEL_ROWS:,} rows at most. Use {option('format', 'csv')}.")
    with draft_of(out) as draft:
        for name in TABLES:
            table = tables[name]
            if len(table):
                filled = [column for column in table if column == "price" or table[column].notna().any()]
                write_table(draft / f"{name}.{format}", table[filled])
        publish(draft, out)

    command = ["ptsim", "compare", str(out)]
    if data.seed != 1:
        command += ["--seed", str(data.seed)]
    for name, value in Settings(**data.settings).model_dump(exclude_defaults=True).items():
        command += ["--set", f"{name}={value}"]
    return shlex.join(command)
